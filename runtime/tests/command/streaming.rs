//! `--memory`, resumed setups, and forecasts.

use std::fs;

use crate::harness::*;
use crate::setup::entries;
use crate::tiny::{self, SETUP};

/// Runs under the least limit that the refusals lead to, which leaves no room for resident weights.
fn run_in_least_memory(folder: &Folder, arguments: &str) {
    let mut limit = "1MiB".to_owned();
    for _ in 0..8 {
        let mut command = folder.command(VHEC);
        let output =
            command.args(arguments.split(' ')).args(["--memory", &limit]).output().unwrap();
        if output.status.success() {
            return assert_ne!(limit, "1MiB");
        }
        let refusal = String::from_utf8(output.stderr).unwrap();
        let (_, advice) = refusal.split_once("`--memory ").expect(&refusal);
        limit = advice.split('`').next().unwrap().to_owned();
    }
    panic!("{limit} is still refused");
}

#[test]
fn streamed_and_resident_runs_give_the_same_bytes() {
    let folder = tiny::answered();
    let files = || ["circuit.vk", "response.bin"].map(|name| folder.read(name));
    let resident = files();
    for shelf in ["models", "matrices", "steps", "commitments"] {
        fs::remove_dir_all(folder.1.path().join("vhec").join(shelf)).unwrap();
    }
    run_in_least_memory(&folder, SETUP);
    run_in_least_memory(&folder, SERVE);
    assert!(files() == resident);
}

#[test]
fn a_job_beyond_the_limit_is_refused_before_any_work() {
    let folder = tiny::folder();
    let phrases = ["setting up this model needs about", "the limit is 129.0 MiB", "`--memory "];
    folder.fails(2, &format!("{SETUP} --memory 129MiB"), &phrases);
    assert!(!folder.1.path().join("vhec/steps").exists());
    folder.fails(2, &format!("{SETUP} --memory plenty"), &["--memory"]);
}

#[test]
fn a_setup_makes_only_what_is_lost_or_damaged() {
    let folder = tiny::answered();
    let key = folder.read("circuit.vk");
    let mut kept = [entries(&folder, "steps"), entries(&folder, "matrices")].concat();
    let (lost, damaged) = (kept.pop().unwrap(), kept.pop().unwrap());
    let dates = || kept.iter().map(|path| fs::metadata(path).unwrap().modified().unwrap());
    let before: Vec<_> = dates().collect();

    // What a process that was killed while writing a matrix leaves.
    fs::rename(&lost, lost.with_extension("partial")).unwrap();
    for shelf in ["models", "commitments"] {
        entries(&folder, shelf).iter().for_each(|entry| fs::remove_file(entry).unwrap());
    }
    folder.run(0, SETUP);
    assert!(folder.read("circuit.vk") == key && lost.exists());

    let good = fs::read(&damaged).unwrap();
    fs::write(&damaged, crate::tampering::flipped(&good, 100)).unwrap();
    folder.run(0, SETUP);
    assert!(folder.read("circuit.vk") == key && fs::read(&damaged).unwrap() == good);
    assert!(dates().eq(before));
}

#[test]
fn a_large_model_is_forecast_without_its_values() {
    let folder = Folder::with(
        "weights w = \"w.safetensors\";\n\
         circuit c(ids: tokens[4]) -> tokens[4] { argmax(w.m[ids]) }",
        "",
    );
    let header = r#"{"m":{"dtype":"F16","shape":[4096,2048],"data_offsets":[0,16777216]}}"#;
    let not_numbers = vec![0xff; 1 << 24];
    let length = (header.len() as u64).to_le_bytes();
    folder.write("w.safetensors", [&length, header.as_bytes(), &not_numbers].concat());
    let estimates = &folder.json("info c.vhe")["estimates"];
    assert_eq!(estimates["weights"], 1 << 23);
    assert!((1 << 24..1 << 25).contains(&estimates["disk_bytes"].as_u64().unwrap()));
    assert!(!folder.1.path().join("vhec").exists());
    folder.fails(2, "info c.vhe --setup", &["not finite"]);
}
