//! A generated answer verifies only as it was proved. Anything else is exit status 1.

use crate::harness::*;
use crate::tampering::*;
use crate::tiny::{self, REQUEST, SETUP, ids};

/// A response's body starts with the first answer: a count, then so many ids.
const BODY: usize = ANSWERED.end;

/// Keeps the proof of the 4 tokens in `good`.
fn with_answer(good: &[u8], ids: &[u32]) -> Vec<u8> {
    let words = [&[ids.len() as u32], ids].concat();
    let answer: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    resealed([&good[..BODY], &answer, &good[BODY + 4 * 5..]].concat())
}

#[track_caller]
fn assert_rejected(folder: &Folder, cause: &str) {
    folder.fails(1, &format!("{VERIFY} --out answers.jsonl"), &["proof rejected", cause]);
}

#[test]
fn a_changed_token_and_an_answer_cut_short_or_run_on() {
    let folder = tiny::answered();
    let (good, answer) = (folder.read("response.bin"), ids(&folder.json(VERIFY)).remove(0));
    assert!(with_answer(&good, &answer) == good);
    let claim = |ids: &[u32], cause| {
        folder.write("response.bin", with_answer(&good, ids));
        assert_rejected(&folder, cause);
    };
    for at in 0..answer.len() {
        let mut changed = answer.clone();
        changed[at] = (changed[at] + 1) % 256;
        claim(&changed, "");
        claim(&answer[..at], "the answer is cut short");
        claim(&[&answer[..at], &[tiny::END]].concat(), "");
    }
    claim(&[&answer[..], &[0]].concat(), "runs past the request's limit");
}

/// Each of these responses has an honest proof of what the model generates, for another request.
#[test]
fn a_true_answer_to_another_request() {
    let folder = tiny::answered();
    let (request, answer) = (folder.read("request.bin"), ids(&folder.json(VERIFY)).remove(0));
    let others = [
        (REQUEST.replace("sky", "sea"), ""),
        (REQUEST.replace("4", "3"), "the answer is cut short"),
        (REQUEST.replace("4", "5"), "runs past the request's limit"),
        (format!("{REQUEST} --stop {}", answer[1]), "the answer is cut short"),
        (format!("{REQUEST} --no-stop"), ""),
    ];
    for (other, cause) in others {
        folder.run(0, &other);
        folder.run(0, SERVE);
        folder.write("request.bin", &request);
        assert_rejected(&folder, "a different request");
        relabel_response(&folder);
        assert_rejected(&folder, cause);
    }

    folder.run(0, SERVE);
    folder.run(0, &format!("{REQUEST} --stop {}", answer[1]));
    relabel_response(&folder);
    assert_rejected(&folder, "runs past a stop id");
}

#[test]
fn another_model() {
    let folder = tiny::answered();
    let (key, request) = (folder.read("circuit.vk"), folder.read("request.bin"));
    folder.write("model/model.safetensors", tiny::weights(2, ""));
    folder.fails(2, SERVE, &["made for a different circuit"]);

    folder.run(0, SETUP);
    assert_rejected(&folder, "made for a different circuit");
    relabel_request(&folder);
    relabel_response(&folder);
    assert_rejected(&folder, "");

    folder.run(0, SERVE);
    folder.write("circuit.vk", key);
    folder.write("request.bin", request);
    assert_rejected(&folder, "made for a different circuit");
    relabel_response(&folder);
    assert_rejected(&folder, "");
}

#[test]
fn another_key_of_the_same_model() {
    let mut folder = tiny::answered();
    folder.change_user();
    folder.run(0, SETUP);
    assert_rejected(&folder, "made for a different circuit");
    folder.run(0, REQUEST);
    relabel_response(&folder);
    assert_rejected(&folder, "");
}

#[test]
fn damaged_bytes() {
    let folder = tiny::answered();
    let good = folder.read("response.bin");
    folder.write("response.bin", flipped(&good, good.len() / 2));
    assert_rejected(&folder, "response.bin: the file is damaged");

    let places = (BODY..BODY + 28)
        .chain((BODY..good.len()).step_by(good.len() / 60))
        .chain([good.len() - 1]);
    let cuts =
        [BODY, BODY + 22, good.len() / 2, good.len() - 1].map(|length| good[..length].to_vec());
    for bad in places.map(|at| flipped(&good, at)).chain(cuts).chain([[&good[..], &[0]].concat()]) {
        folder.write("response.bin", resealed(bad));
        assert_rejected(&folder, "");
    }
}

#[test]
fn a_request_or_key_that_vhec_did_not_write_never_verifies_or_panics() {
    let folder = tiny::answered();
    let (key, request) = (folder.read("circuit.vk"), folder.read("request.bin"));
    for at in KEY_DIGEST.end + 33..request.len() {
        folder.write("request.bin", resealed(flipped(&request, at)));
        relabel_response(&folder);
        assert_rejected(&folder, "");
    }
    folder.write("request.bin", request);
    for at in (KEY_DIGEST.end..260).step_by(3).chain((260..key.len()).step_by(key.len() / 80)) {
        let forged = resealed(flipped(&key, at));
        folder.write("circuit.vk", &forged);
        relabel_request(&folder);
        relabel_response(&folder);
        let verify = format!("{VERIFY} --trust {}", blake3::hash(&forged));
        let output = folder.command(VHEC).args(verify.split(' ')).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_refused =
            matches!(output.status.code(), Some(1 | 2)) && !stderr.contains("panicked");
        assert!(is_refused, "byte {at}: {stderr}");
    }
}
