//! What people read and what scripts parse.

use serde_json::{Value, json};

use crate::harness::*;

const STATISTICS: &str = "\
circuit statistics(secret x: [3] in 0..10) -> (total: real, squares: [3]) within 0.01 {
    let doubled = x * 2;
    (sum(doubled), x ** 2)
}";

#[test]
fn results_are_a_table_under_the_outputs_names() {
    let folder = Folder::with(STATISTICS, "1,2,3\n0.5,10,0\n");
    insta::assert_snapshot!(folder.run(0, "run c.vhe --input rows.csv").stdout, @r"
    row  total  squares[0]  squares[1]  squares[2]
      1     12           1           4           9
      2     21        0.25         100           0
    ");
}

#[test]
fn long_results_are_abridged_and_can_all_be_had() {
    let rows: Vec<_> = (0..100).map(|row| [f64::from(row) / 10.0, 2.0]).collect();
    let folder = Folder::with(PRODUCT, &to_csv(&rows));
    let run = folder.run(0, PROVE);
    assert!(
        run.stdout.lines().count() < 30 && run.stdout.contains("--results FILE"),
        "{}",
        run.stdout
    );
    assert_eq!(run.stderr, "", "progress is drawn only on a terminal");
    folder.run(0, &format!("{PROVE} --results all.csv"));
    let expected: Vec<_> = rows.iter().map(|[x, y]| [x * y]).collect();
    assert_close(&from_csv(&folder.text("all.csv")), &expected, 0.001, "all.csv");
}

#[cfg(unix)]
#[test]
fn the_printed_verify_command_works_in_a_shell() {
    let folder = Folder::with(PRODUCT, "7,8");
    for out in ["it's $HOME; *", "-dash"] {
        let arguments = ["prove", "c.vhe", "--input", "rows.csv", &format!("--out={out}")];
        let stdout = folder.finish(0, folder.command(VHEC).args(arguments)).stdout;
        let printed = stdout.lines().last().unwrap();
        let verified = folder.finish(0, folder.command("sh").args(["-c", printed]));
        assert!(verified.stdout.starts_with("Verified"));
    }
}

#[test]
fn json_has_sizes_security_and_times() {
    let folder = Folder::with(PRODUCT, "7,8");
    let report = folder.json(PROVE);
    for step in ["setup", "encrypt", "evaluate", "prove", "verify", "decrypt"] {
        assert!(report["seconds"][step].is_f64(), "{step}");
    }
    assert_eq!(report["response_bytes"], folder.read("out/response.bin").len());
    assert!(report["proof_bytes"].as_u64() < report["response_bytes"].as_u64());
    let verified =
        folder.json("verify out/response.bin --key out/circuit.vk --input out/request.bin");
    for field in ["proof_bytes", "security_bits", "key_digest", "rows"] {
        assert!(verified[field] == report[field] && !report[field].is_null(), "{field}");
    }
    assert!(verified.get("outputs").is_none());
}

#[test]
fn errors_are_json_too() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    folder.write("response.bin", "");
    folder.write("c.vhe", "circuit");
    let failure = |status, command: &str| -> Value {
        serde_json::from_str(&folder.run(status, &format!("{command} --json")).stdout).unwrap()
    };
    assert!(failure(2, "check c.vhe")["place"].as_str().unwrap().starts_with("c.vhe:1:"));
    for (status, command) in [(1, VERIFY), (2, "verify"), (2, "check c.vhe --threads 0")] {
        let report = failure(status, command);
        assert!(report["ok"] == false && report["error"].is_string(), "{report}");
    }
}

#[test]
fn info_sets_observed_ranges_beside_derived_ones() {
    let report = Folder::with(STATISTICS, "1,2,3\n0.5,4,1\n").json("info c.vhe --input rows.csv");
    let doubled = json!({"name": "doubled", "derived": [0.0, 20.0], "observed": [1.0, 8.0]});
    assert!(report["ranges"].as_array().unwrap().contains(&doubled), "{}", report["ranges"]);
    assert!(report["security_bits"].as_u64().unwrap() >= 128);
}

#[test]
fn every_stage_prints() {
    let folder = Folder::with(STATISTICS, "");
    for stage in ["ast", "ir", "dot", "ranges", "ckks", "gkr"] {
        let command = format!("compile c.vhe --emit {stage}");
        let text = folder.run(0, &command).stdout;
        assert!(text.lines().count() > 2, "{stage}: {text}");
        assert_eq!(folder.json(&command)[stage].as_str().unwrap().trim_end(), text.trim_end());
    }
    assert_eq!(folder.json("compile c.vhe --emit chunks")["chunks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_failed_test_block_is_shown_and_fails_the_command() {
    let passing = "fn f(x) { x * x }\ntest square { assert_close(f(2), 4); }\n";
    let folder = Folder::with(passing, "");
    assert!(folder.run(0, "test c.vhe").stdout.contains("1 test, 0 failed"));
    folder.write("c.vhe", format!("{passing}test wrong {{ assert_close(f(2), 5); }}"));
    let run = folder.run(2, "test c.vhe");
    assert!(run.stdout.contains("2 tests, 1 failed") && run.stderr.contains("c.vhe:3:"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(PRODUCT, "7,8");
    for arguments in ["run c.vhe --input rows.csv", "info c.vhe --json", "--help"] {
        let (_, closed) = std::io::pipe().unwrap();
        folder.finish(0, folder.command(VHEC).args(arguments.split(' ')).stdout(closed));
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::empty();
    for name in "check test info compile run setup keygen encrypt prove verify decrypt".split(' ') {
        assert!(
            folder.run(0, &format!("{name} --help")).stdout.contains(&format!("  vhec {name} "))
        );
    }
}
