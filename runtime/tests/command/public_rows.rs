//! Circuits on reals with no secret input, through the same roles.

use crate::harness::*;
use crate::tampering::*;

const PUBLIC: &str = "circuit c(x: real in 0..10, y: real in 0..10) -> real within 0.001 { x * y }";
const REQUEST: &str = "request --key circuit.vk --input rows.csv --out request.bin";

fn answered(source: &str, rows: &str) -> Folder {
    let folder = Folder::with(source, rows);
    for command in ["check c.vhe", "setup c.vhe --out .", REQUEST, SERVE, VERIFY] {
        folder.run(0, command);
    }
    folder
}

#[test]
fn results_hold_their_bound() {
    let source = "use std::math::{exp, sigmoid, sqrt};\nuse std::nn::{relu, softmax};\n\
        circuit c(x: [3] in -2..2, y: real in 1..4) -> (a: [3], b: real, c: [3]) within 0.001 {\n\
            (sigmoid(x) + relu(x) / y, max(exp(x)) + sqrt(y), softmax(x))\n}";
    let folder = answered(source, "-2,2,0,1\n0.3,-0.7,1.9,4\n2,2,2,2.5\n");
    let exact = outputs(&folder.json("run c.vhe --input rows.csv"));
    let proved = outputs(&folder.json(&format!("{VERIFY} --out results.csv")));
    assert_close(&proved, &exact, 0.001, source);
    assert_eq!(from_csv(&folder.text("results.csv")), proved);
    assert_eq!(outputs(&folder.json("run c.vhe --input rows.csv --as-proved")), proved);
    assert_eq!(outputs(&folder.json(PROVE)), proved);
    let info = folder.json("info c.vhe --input rows.csv");
    assert!(
        info["error_bounds"]
            .as_array()
            .unwrap()
            .iter()
            .all(|bound| bound.as_f64().unwrap() <= 0.001)
    );
}

#[test]
fn a_calibrated_network_agrees_with_its_reference() {
    let folder = Folder::empty();
    for name in ["net-32-16.safetensors", "network.vhe", "features.csv"] {
        folder.write(name, std::fs::read(example(name)).unwrap());
    }
    let source = std::fs::read_to_string(example("net-32-16.vhe")).unwrap();
    let source = source.replace("secret ", "").replace("within 0.001", "calibrated \"rows.csv\"");
    folder.write("c.vhe", source);
    folder.fails(2, "check c.vhe", &["cannot calibrate", "rows.csv"]);

    let features = folder.text("features.csv");
    folder.write("rows.csv", &features);
    let proved = folder.json(PROVE);
    let expected = from_csv(&std::fs::read_to_string(example("expected-32-16.csv")).unwrap());
    assert_close(&outputs(&proved), &expected, 0.05, "calibrated");

    folder.write("rows.csv", features.lines().take(3).collect::<Vec<_>>().join("\n"));
    assert_ne!(folder.json("setup c.vhe --out keys")["key_digest"], proved["key_digest"]);
}

#[test]
fn a_large_request_is_proved_in_parts_that_cannot_be_exchanged() {
    const PART: usize = 1 << 15;
    let rows: Vec<_> = (0..2 * PART + 1).map(|row| [(row % PART) as f64 / 4096.0, 7.0]).collect();
    let folder = answered(PUBLIC, &to_csv(&rows));
    let expected: Vec<_> = rows.iter().map(|[x, y]| [x * y]).collect();
    assert_close(&outputs(&folder.json(VERIFY)), &expected, 0.001, PUBLIC);

    // The first two parts have the same inputs and outputs, and differ only in their place.
    let good = folder.read("response.bin");
    let (head, body) = good.split_at(ANSWERED.end);
    let length = |part: &[u8]| {
        8 * PART + 8 + u64::from_le_bytes(*part[8 * PART..].first_chunk().unwrap()) as usize
    };
    let (first, rest) = body.split_at(length(body));
    let (second, last) = rest.split_at(length(rest));
    assert!(first[..8 * PART] == second[..8 * PART]);
    for parts in [[second, first, last], [first, first, last], [first, second, &[]]] {
        folder.write("response.bin", resealed([head, &parts.concat()].concat()));
        folder.fails(1, VERIFY, &["proof rejected"]);
    }
}

#[test]
fn a_changed_output_or_input_is_rejected() {
    let folder = answered(PUBLIC, "7,8\n1,2\n");
    let good = folder.read("response.bin");
    for at in ANSWERED.end..ANSWERED.end + 16 {
        folder.write("response.bin", resealed(flipped(&good, at)));
        folder.fails(1, VERIFY, &["proof rejected"]);
    }
    folder.write("response.bin", good);
    folder.write("rows.csv", "8,7\n1,2\n");
    folder.run(0, REQUEST);
    relabel_response(&folder);
    folder.fails(1, VERIFY, &["proof rejected"]);
}

#[test]
fn a_row_that_breaks_a_range_or_an_assumption_is_named() {
    let source = "circuit c(x: real in 0..10) -> real within 0.01 { let h = x * x; assume h in 0..4; h * h }";
    let folder = answered(source, "1\n");
    folder.write("rows.csv", "1\n11\n");
    folder.fails(2, REQUEST, &["row 2"]);
    folder.write("rows.csv", "1\n3\n");
    folder.run(0, REQUEST);
    for command in [SERVE, PROVE, "run c.vhe --input rows.csv --as-proved"] {
        folder.fails(2, command, &["row 2", "c.vhe:1:"]);
    }
}

#[test]
fn the_other_backends_commands_say_what_to_use() {
    let public = answered(PUBLIC, "7,8");
    public.fails(2, KEYGEN, &["no secret input", "vhec request"]);
    public.fails(2, &format!("{PROVE} --schedule eager"), &["`--schedule` is for"]);
    public.fails(2, "prove c.vhe --prompt a --out out", &["`--prompt` does not apply"]);
    public.fails(2, &format!("{SERVE} --max-tokens 2"), &["`--max-tokens` does not apply"]);

    let encrypted = Folder::answered(PRODUCT, "7,8", "default");
    encrypted.fails(2, REQUEST, &["has a secret input", "vhec encrypt"]);
    encrypted.fails(2, &format!("{PROVE} --ptau rows.csv"), &["`--ptau` is for"]);
    encrypted.fails(2, "run c.vhe --input rows.csv --as-proved", &["has a secret input"]);
    encrypted.fails(1, &format!("{VERIFY} --trust {}", "0".repeat(64)), &["trusted digest"]);

    let request = encrypted.read("request.bin");
    encrypted.write("request.bin", public.read("request.bin"));
    public.write("request.bin", request);
    for folder in [public, encrypted] {
        folder.fails(2, SERVE, &["made for a different circuit"]);
        folder.fails(1, VERIFY, &["made for a different circuit"]);
    }
}
