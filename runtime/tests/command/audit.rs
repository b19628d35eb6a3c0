//! Sampled audits of a tiny GPT-2, which has two anchors and five candidates.

use serde_json::json;

use crate::harness::*;
use crate::tampering::*;
use crate::tiny::{self, REQUEST, SETUP, ids};

const SEAL: &str = "seal c.vhe --input request.bin --out .";
const CHALLENGE: &str =
    "challenge manifest.bin --key circuit.vk --input request.bin --out challenge.bin";
const ANSWER: &str = "prove c.vhe --input request.bin --challenge challenge.bin --out .";

fn audited(request: &str, policy: &str) -> Folder {
    let folder = tiny::folder();
    for command in
        [SETUP, request, &format!("{SEAL} {policy}"), &format!("{CHALLENGE} {policy}"), ANSWER]
    {
        folder.run(0, command);
    }
    folder
}

#[test]
fn a_sample_states_its_odds_and_can_be_escalated() {
    let packed = format!("{REQUEST} --prompt other --temperature 1 --seed 3");
    let folder = audited(&packed, "--samples 2");
    let few = folder.json(&format!("{VERIFY} --samples 2"));
    assert_eq!(
        (&few["sample"]["anchors"], &few["sample"]["candidates"]),
        (&json!([0, 6]), &json!(5))
    );
    assert!(
        (few["detection"].as_f64().unwrap() - 0.4).abs() < 1e-12 && few.get("verified").is_none()
    );
    let text = folder.run(0, &format!("{VERIFY} --samples 2")).stdout;
    assert!(text.contains("not a proof") && text.contains("40.000%") && !text.contains("Verified"));

    folder.fails(1, &format!("{VERIFY} --samples all"), &["another number of samples"]);
    folder.run(0, &format!("{ANSWER} --samples all"));
    let all = folder.json(&format!("{VERIFY} --samples all"));
    assert_eq!(
        (&all["sample"]["chunks"], &all["detection"]),
        (&json!([1, 2, 3, 4, 5]), &json!(1.0))
    );
    folder.run(0, SERVE);
    assert_eq!([ids(&few), ids(&all)], [(); 2].map(|()| ids(&folder.json(VERIFY))));
}

#[test]
fn a_sample_is_accepted_only_by_whoever_asked_for_it() {
    let mut folder = audited(REQUEST, "--samples 2");
    folder.fails(1, VERIFY, &["this is a sampled response"]);
    folder.fails(1, &format!("{VERIFY} --samples 1"), &["sealed for at least 2 samples"]);
    folder.fails(1, &format!("{VERIFY} --samples 2 --products 1"), &["seals no products"]);
    folder.fails(1, &format!("{CHALLENGE} --samples 3"), &["another policy"]);

    let trusting =
        format!("{VERIFY} --samples 2 --trust {}", blake3::hash(&folder.read("circuit.vk")));
    folder.change_user();
    folder.fails(1, &trusting, &["no challenge for this request"]);
    // The worker drew the first challenge itself, as far as this auditor knows.
    folder.run(0, &format!("{CHALLENGE} --samples 2"));
    folder.fails(1, &trusting, &["another challenge"]);
    let mut response = folder.read("response.bin");
    response[KEY_DIGEST].copy_from_slice(&folder.read("challenge.bin")[CHECKSUM]);
    folder.write("response.bin", resealed(response));
    folder.fails(1, &trusting, &["proof rejected"]);
}

#[test]
fn a_request_has_one_manifest_and_one_challenge() {
    let folder = audited(REQUEST, "--samples 2");
    let (manifest, challenge) = (folder.read("manifest.bin"), folder.read("challenge.bin"));
    folder.run(0, &format!("{CHALLENGE} --samples 2"));
    assert!(folder.read("challenge.bin") == challenge);

    let ledger = std::fs::read_dir(folder.1.path().join("ledger")).unwrap();
    let [entry] = &ledger.map(|entry| entry.unwrap().path()).collect::<Vec<_>>()[..] else {
        panic!()
    };
    std::fs::write(entry, &challenge[..50]).unwrap();
    folder.fails(2, &format!("{CHALLENGE} --samples 2"), &["damaged"]);
    std::fs::write(entry, &challenge).unwrap();

    // The top bit of a commitment negates it.
    let mut second = manifest.clone();
    *second.last_mut().unwrap() ^= 0x80;
    folder.write("manifest.bin", resealed(second));
    folder.fails(1, &format!("{CHALLENGE} --samples 2"), &["already accepted"]);
    folder.write("manifest.bin", resealed(manifest[..manifest.len() - 32].to_vec()));
    folder.fails(1, &format!("{CHALLENGE} --samples 2"), &["does not fit the plan"]);
    folder.write("manifest.bin", manifest);
    folder.run(0, &REQUEST.replace("sky", "sea"));
    folder.fails(1, &format!("{CHALLENGE} --samples 2"), &["a different request"]);
}

#[test]
fn a_false_boundary_at_an_anchor_has_no_proof() {
    let folder = tiny::folder();
    for command in [SETUP, REQUEST, &format!("{SEAL} --samples 0")] {
        folder.run(0, command);
    }
    let mut manifest = folder.read("manifest.bin");
    *manifest.last_mut().unwrap() ^= 0x80;
    folder.write("manifest.bin", resealed(manifest));
    folder.run(0, &format!("{CHALLENGE} --samples 0"));
    folder.run(0, ANSWER);
    folder.fails(1, &format!("{VERIFY} --samples 0"), &["does not match its commitment"]);
}

#[test]
fn a_damaged_sample_is_rejected() {
    let folder = audited(REQUEST, "--samples 1");
    let good = folder.read("response.bin");
    let changes = (CHECKSUM.end..good.len()).step_by(good.len() / 20).map(|at| flipped(&good, at));
    for bad in changes.chain([good[..CHECKSUM.end + 34].to_vec(), [&good[..], &[0]].concat()]) {
        folder.write("response.bin", resealed(bad));
        folder.fails(1, &format!("{VERIFY} --samples 1"), &["proof rejected"]);
    }
}

#[test]
fn freivalds_check_is_reported_as_what_it_is() {
    let folder = audited(REQUEST, "--samples 0 --products 3");
    let report = folder.json(&format!("{VERIFY} --samples 0"));
    assert_eq!(
        (report["sample"]["products"].as_array().unwrap().len(), &report["detection"]),
        (3, &json!(0.0))
    );
    assert!(
        folder
            .run(0, &format!("{VERIFY} --samples 0"))
            .stdout
            .contains("nothing of the steps between")
    );
}

#[test]
fn odds_come_from_counts_or_from_a_circuit() {
    let folder = tiny::folder();
    let odds = folder.json("odds --candidates 161 --samples 3 --audits 37");
    assert!((0.5..0.51).contains(&odds["detection"].as_f64().unwrap()));
    assert_eq!(odds["audits_needed"][1], json!({"confidence": 0.95, "audits": 160}));
    assert_eq!(folder.json("odds c.vhe --samples all")["samples"], 5);
    folder.fails(2, "odds --candidates 5 --samples 1 --bad 6", &["6 false chunks among 5"]);
    folder.fails(2, "odds --candidates 5 --samples 1 --confidence 95", &["between 0 and 1"]);
}
