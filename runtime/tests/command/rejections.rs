//! Only the key's own answer to the request verifies. Anything else is exit status 1.

use crate::harness::*;
use crate::tampering::*;

const CUBIC: &str =
    "circuit c(secret x: [2] in -2..2) -> real within 0.001 { x[0] ** 3 + x[1] * x[0] }";
const ROWS: &str = "1,2\n-2,0.5\n";

#[track_caller]
fn assert_rejected(folder: &Folder, cause: &str) {
    folder.fails(1, VERIFY, &["proof rejected", cause]);
    folder.fails(1, &format!("{DECRYPT} --out results.csv"), &["proof rejected", cause]);
}

#[test]
fn a_damaged_response() {
    let folder = Folder::answered(CUBIC, ROWS, "default");
    let good = folder.read("response.bin");
    let flips = (0..=ANSWERED.end).step_by(4).chain([good.len() / 2, good.len() - 1]);
    let cuts = [0, 5, 44, 108, good.len() - 1].map(|length| good[..length].to_vec());
    let others = [[&good[..], &[0]].concat(), folder.read("request.bin")];
    for bad in flips.map(|at| flipped(&good, at)).chain(cuts).chain(others) {
        folder.write("response.bin", bad);
        assert_rejected(&folder, "response.bin");
    }
}

#[test]
fn a_changed_response_with_a_good_checksum() {
    for schedule in SCHEDULES {
        let folder = Folder::answered(CUBIC, ROWS, schedule);
        let good = folder.read("response.bin");
        let proof_bytes = folder.json(VERIFY)["proof_bytes"].as_u64().unwrap() as usize;
        let spread = |start: usize| (start..good.len()).step_by((good.len() - start) / 40 + 1);
        let flips = spread(CHECKSUM.end).chain(spread(good.len() - proof_bytes));
        let flips = flips.chain([ANSWERED.start, ANSWERED.end, good.len() - 1]);
        let cuts =
            [ANSWERED.end, good.len() / 2, good.len() - 1].map(|length| good[..length].to_vec());
        for bad in
            flips.map(|at| flipped(&good, at)).chain(cuts).chain([[&good[..], &[0]].concat()])
        {
            folder.write("response.bin", resealed(bad));
            folder.fails(1, VERIFY, &["proof rejected"]);
        }
        assert_rejected(&folder, "");
        folder.write("response.bin", resealed(good));
        folder.run(0, VERIFY);
    }
}

#[test]
fn another_request() {
    for schedule in SCHEDULES {
        let folder = Folder::answered(CUBIC, ROWS, schedule);
        folder.run(0, ENCRYPT);
        assert_rejected(&folder, "a different request");
        relabel_response(&folder);
        assert_rejected(&folder, "");
    }
}

#[test]
fn a_changed_request() {
    let folder = Folder::answered(CUBIC, ROWS, "eager");
    let good = folder.read("request.bin");
    let places =
        [KEY_DIGEST.start, KEY_DIGEST.end, 77, 78, 90, 120, good.len() / 2, good.len() - 1];
    for at in places {
        let mut bad = good.clone();
        bad[at] ^= 1;
        folder.write("request.bin", &bad);
        assert_rejected(&folder, "request.bin: the file is damaged");
        folder.fails(2, SERVE, &["request.bin: the file is damaged"]);
        folder.write("request.bin", resealed(bad));
        relabel_response(&folder);
        assert_rejected(&folder, "");
    }
}

#[test]
fn another_circuits_key() {
    let folder = Folder::answered(CUBIC, ROWS, "default");
    folder.run(0, "setup c.vhe --out . --schedule eager");
    assert_rejected(&folder, "made for a different circuit");

    // The same shapes and sizes, with every label rewritten to match.
    folder.write("c.vhe", CUBIC.replace('+', "-"));
    folder.run(0, "setup c.vhe --out .");
    assert_rejected(&folder, "made for a different circuit");
    relabel_request(&folder);
    relabel_response(&folder);
    assert_rejected(&folder, "");
}

#[test]
fn a_key_that_vhec_did_not_write_never_verifies_or_panics() {
    let folder = Folder::answered(CUBIC, ROWS, "eager");
    let good = folder.read("circuit.vk");
    for at in (CHECKSUM.end..good.len()).step_by(good.len() / 150 + 1) {
        folder.write("circuit.vk", resealed(flipped(&good, at)));
        let output = folder.command(VHEC).args(VERIFY.split(' ')).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let refused = stderr.contains("circuit.vk: ") || stderr.contains("a different circuit");
        assert!(refused && matches!(output.status.code(), Some(1 | 2)), "byte {at}: {stderr}");
    }
}
