//! Small inputs on which encryption and proof tools are known to fail their users.

use crate::harness::*;

const WITHIN: f64 = 0.001;

fn circuit(inputs: &str, output: &str, body: &str) -> String {
    let inputs: Vec<_> = inputs.split("; ").map(|input| format!("secret {input}")).collect();
    format!("circuit c({}) -> {output} within {WITHIN} {{\n{body}\n}}", inputs.join(", "))
}

/// Proves a scalar circuit on both schedules, and compares it with `exact`.
#[track_caller]
fn proves(inputs: &str, body: &str, rows: &[impl AsRef<[f64]>], exact: impl Fn(&[f64]) -> f64) {
    let folder = Folder::with(&circuit(inputs, "real", body), &to_csv(rows));
    let expected: Vec<_> = rows.iter().map(|row| [exact(row.as_ref())]).collect();
    for schedule in SCHEDULES {
        let report = folder.json(&format!("{PROVE} --schedule {schedule}"));
        assert_close(&outputs(&report), &expected, WITHIN, &format!("{body:.80} ({schedule})"));
    }
}

const X: &str = "x: real in -2..2";
const XS: [[f64; 1]; 5] = [[-2.0], [-0.3], [0.0], [1.7], [2.0]];

#[test]
fn a_result_that_does_not_depend_on_the_secret() {
    proves(X, "x * 0", &XS, |_| 0.0);
    proves(X, "x - x", &XS, |_| 0.0);
    proves(X, "0 * x + 1", &XS, |_| 1.0);
    proves(X, "2.5", &XS, |_| 2.5);
}

#[test]
fn an_input_that_is_returned_or_ignored() {
    proves(X, "x", &XS, |v| v[0]);
    proves("x: real in 0..1; y: real in 0..9", "y + 1", &[[0.5, 7.0], [1.0, 0.0]], |v| v[1] + 1.0);
}

#[test]
fn a_small_constant_does_not_round_to_zero() {
    proves("x: real in 0..1000", "x * 0.0046", &[[0.0], [1.0], [1000.0]], |v| v[0] * 0.0046);
    let rows = [[0.0, 1e6], [1.0, 0.0], [0.123456, 654_321.0]];
    let inputs = "x: real in 0..1; y: real in 0..1e6";
    proves(inputs, "x * 1e6 + y * 1e-6", &rows, |v| v[0] * 1e6 + v[1] * 1e-6);
}

#[test]
fn a_product_does_not_wrap() {
    let rows = [[7.0, 8.0], [10.0, 10.0], [0.0, 10.0]];
    proves("x: real in 0..10; y: real in 0..10", "x * y", &rows, |v| v[0] * v[1]);
}

#[test]
fn scales_and_levels_always_match() {
    proves(X, "x * x * x * x", &XS, |v| v[0].powi(4));
    proves(X, "x ** 3 + x", &XS, |v| v[0].powi(3) + v[0]);
    let inputs = "x: real in -2..2; y: real in -2..2; z: real in -2..2";
    let rows = [[2.0, -2.0, 2.0], [0.5, 1.5, -0.25]];
    proves(inputs, "(x * y) * z + x * 2", &rows, |v| v[0] * v[1] * v[2] + v[0] * 2.0);
}

#[test]
fn a_length_need_not_be_a_power_of_two() {
    let rows = [vec![1.0; 100], (0..100).map(|at| f64::from(at) / 50.0 - 1.0).collect()];
    proves("x: [100] in -1..1", "sum(x ** 2)", &rows, |v| v.iter().map(|x| x * x).sum());
    let rows = [[1.0, 2.0, 3.0, -4.0, 5.0, 0.5]];
    proves("x: [3] in -5..5; y: [3] in -5..5", "dot(x, y)", &rows, |_| 7.5);
}

#[test]
fn any_number_of_rows() {
    for count in [1, 400, 4097, 20_000] {
        let rows: Vec<_> =
            (0..count).map(|row| [f64::from(row * 37 % 4001) / 1000.0 - 2.0]).collect();
        proves(X, "x ** 3 - x", &rows, |v| v[0].powi(3) - v[0]);
    }
}

#[test]
fn division() {
    proves(X, "x / 3", &XS, |v| v[0] / 3.0);
    let folder = Folder::with(&circuit("x: real in 0..1; y: real in -1..1", "real", "x / y"), "");
    folder.fails(2, "check c.vhe", &["c.vhe:2:", "-1..1"]);
}

#[test]
fn thirty_squarings_are_refused_at_their_line() {
    let body = "let mut h = x;\nfor i in 0..30 {\nh = h ** 2;\n}\nh";
    let folder = Folder::with(&circuit(X, "real", body), "1");
    for command in ["check c.vhe", PROVE] {
        folder.fails(2, command, &["c.vhe:4:", "bit", "help:"]);
    }
}

#[test]
fn a_value_out_of_range_is_refused_by_row_and_column() {
    let folder = Folder::answered(&circuit("x: [2] in -1..1", "real", "sum(x)"), "0,0", "default");
    for value in ["1.5", "NaN"] {
        folder.write("rows.csv", format!("0,0\n1,-1\n0,{value}\n"));
        for command in ["run c.vhe --input rows.csv", "info c.vhe --input rows.csv", PROVE, ENCRYPT]
        {
            folder.fails(2, command, &["rows.csv: row 3, column 2", value, "-1..1"]);
        }
    }
}

#[test]
fn a_loop_of_twenty_thousand_additions() {
    let body = "let mut total = x;\nfor i in 0..20000 { total = total + x; }\ntotal";
    proves(X, body, &XS, |v| v[0] * 20_001.0);
}

#[test]
fn deep_nesting_and_recursion_get_a_diagnostic() {
    let nested = format!("{}x{}", "(".repeat(100_000), ")".repeat(100_000));
    let recursive = format!("fn f(x) {{ f(x) }}\n{}", circuit(X, "real", "f(x)"));
    for source in [circuit(X, "real", &nested), recursive] {
        Folder::with(&source, "").fails(2, "check c.vhe", &["c.vhe:"]);
    }
}

#[test]
fn info_states_a_request_size_beforehand() {
    let request_bytes = |folder: &Folder| {
        folder.json("info c.vhe --input rows.csv")["request_bytes"].as_u64().unwrap()
    };
    let summing = |width: usize| {
        Folder::with(
            &circuit(&format!("x: [{width}] in 0..1"), "real", "sum(x)"),
            &to_csv(&[vec![0.5; width]]),
        )
    };
    let narrow = summing(56);
    assert_eq!(request_bytes(&narrow), narrow.json(PROVE)["request_bytes"]);
    assert_eq!(request_bytes(&narrow), narrow.read("out/request.bin").len() as u64);
    assert!(request_bytes(&summing(5600)) > request_bytes(&narrow));
}

#[test]
fn a_linear_circuit_sends_no_evaluation_keys() {
    let folder = Folder::with(&circuit("x: [4] in 0..1", "real", "sum(x)"), "");
    let report = folder.json("info c.vhe");
    let parameters = &report["parameters"];
    let polynomial = parameters["degree"].as_u64().unwrap()
        * parameters["primes"].as_array().unwrap().len() as u64
        * 8;
    assert_eq!(parameters["key_switches"], 0);
    assert!(report["request_bytes"].as_u64().unwrap() <= 4 * polynomial + 1024);
}

#[test]
fn keys_and_responses_are_the_same_on_any_thread_count() {
    for schedule in SCHEDULES {
        let folder =
            Folder::answered(&circuit("x: [3] in -2..2", "real", "sum(x ** 4)"), "1,2,0", schedule);
        for threads in [1, 2, 7] {
            folder.run(
                0,
                &format!("setup c.vhe --out again --schedule {schedule} --threads {threads}"),
            );
            folder.run(
                0,
                &format!("prove c.vhe --input request.bin --out again --threads {threads}"),
            );
            assert!(folder.read("again/circuit.vk") == folder.read("circuit.vk"));
            assert!(folder.read("again/response.bin") == folder.read("response.bin"));
        }
    }
}

#[test]
fn only_an_edit_that_changes_the_meaning_outdates_a_key() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    folder
        .write("c.vhe", format!("// A comment.\n{}", PRODUCT.replace("x * y", "let p = x * y; p")));
    folder.run(0, SERVE);
    folder.write("c.vhe", PRODUCT.replace("x * y", "x * y + 1e-12"));
    folder.fails(2, SERVE, &["made for a different circuit"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_too_big_for_memory_is_refused_with_its_estimate() {
    let source = circuit("x: real in -1..1", "real", "sum((x + arange(4000) / 4000) ** 2)");
    let folder = Folder::with(&source, "0.5");
    let limited = format!("ulimit -v 1000000 && exec \"$0\" {PROVE} --schedule eager --threads 1");
    let run = folder.finish(2, folder.command("sh").args(["-c", &limited, VHEC]));
    assert!(run.stderr.contains("proving 1 row needs about"), "{}", run.stderr);
    assert_eq!(folder.list("."), ["c.vhe", "rows.csv"]);
}
