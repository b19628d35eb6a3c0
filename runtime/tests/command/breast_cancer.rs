//! The three example networks, on both schedules, against their exact outputs.

use std::fs;

use crate::harness::*;

/// The example's files, and the exact outputs of one network.
fn example_folder(network: &str) -> (Folder, Vec<Vec<f64>>) {
    let (folder, weights) = (Folder::empty(), format!("net-{network}.safetensors"));
    let source = format!("net-{network}.vhe");
    for (from, to) in [
        (source.as_str(), "c.vhe"),
        ("features.csv", "rows.csv"),
        ("network.vhe", "network.vhe"),
        (&weights, &weights),
    ] {
        fs::copy(example(from), folder.path(to)).unwrap();
    }
    let expected = fs::read_to_string(example(&format!("expected-{network}.csv"))).unwrap();
    (folder, from_csv(&expected))
}

fn proves_in_one_command(network: &str, schedule: &str) {
    let (folder, expected) = example_folder(network);
    assert_close(&outputs(&folder.json("run c.vhe --input rows.csv")), &expected, 1e-6, "run");
    let report = folder.json(&format!("{PROVE} --schedule {schedule}"));
    assert_close(&outputs(&report), &expected, 0.001, "prove");
    assert_eq!(folder.list("out"), ["circuit.vk", "request.bin", "response.bin"]);
    assert!(report["security_bits"].as_u64().unwrap() >= 128);
    let proof_limit = if schedule == "eager" { 3 << 19 } else { 1 << 20 };
    assert!(report["proof_bytes"].as_u64().unwrap() <= proof_limit, "{}", report["proof_bytes"]);
    assert!(folder.read("out/response.bin").len() <= 3 << 20);
}

fn proves_with_the_roles_apart(network: &str, schedule: &str) {
    let ((server, expected), client) = (example_folder(network), Folder::empty());
    fs::rename(server.path("rows.csv"), client.path("rows.csv")).unwrap();
    server.run(0, &format!("setup c.vhe --out keys --schedule {schedule}"));
    fs::rename(server.path("keys/circuit.vk"), client.path("circuit.vk")).unwrap();

    client.run(0, KEYGEN);
    client.run(0, ENCRYPT);
    server.write("request.bin", client.read("request.bin"));
    server.run(0, "prove c.vhe --input request.bin --out answer");
    assert_eq!(server.list("answer"), ["response.bin"]);
    client.write("response.bin", server.read("answer/response.bin"));
    client.run(0, VERIFY);
    client.run(0, &format!("{DECRYPT} --out results.csv"));
    assert!(client.text("results.csv").starts_with("score[0],score[1]\n"));
    assert_close(&from_csv(&client.text("results.csv")), &expected, 0.001, "decrypt");
}

macro_rules! networks {
    ($($name:ident: $network:literal, $schedule:literal;)*) => {$(
        #[test]
        fn $name() {
            proves_in_one_command($network, $schedule);
            proves_with_the_roles_apart($network, $schedule);
        }
    )*};
}

networks! {
    net_128_64_default: "128-64", "default";
    net_128_64_eager: "128-64", "eager";
    net_64_16_default: "64-16", "default";
    net_64_16_eager: "64-16", "eager";
    net_32_16_default: "32-16", "default";
    net_32_16_eager: "32-16", "eager";
}

#[test]
fn the_corners_of_the_declared_range_do_not_overflow() {
    let (folder, _) = example_folder("32-16");
    let corner =
        |bits: u32| (0..30).map(|at| if bits >> at & 1 == 1 { 1.0 } else { -1.0 }).collect();
    let patterns = (0..200_u32).map(|n| n.wrapping_mul(0x9e37_79b9)).chain([u32::MAX]);
    folder.write("rows.csv", to_csv(&patterns.map(corner).collect::<Vec<Vec<f64>>>()));
    let exact = outputs(&folder.json("run c.vhe --input rows.csv"));
    for schedule in SCHEDULES {
        let proved = outputs(&folder.json(&format!("{PROVE} --schedule {schedule}")));
        assert_close(&proved, &exact, 0.001, schedule);
    }
}

#[test]
fn edited_weights_make_a_different_circuit() {
    let (folder, _) = example_folder("32-16");
    for command in ["setup c.vhe --out .", KEYGEN, ENCRYPT] {
        folder.run(0, command);
    }
    let mut weights = folder.read("net-32-16.safetensors");
    // The lowest bit of the last f32.
    let last = weights.len() - 4;
    weights[last] ^= 1;
    folder.write("net-32-16.safetensors", weights);
    folder.fails(2, SERVE, &["made for a different circuit"]);
}

#[test]
fn the_circuit_in_the_readme_is_the_example() {
    let (folder, expected) = example_folder("128-64");
    let readme = fs::read_to_string(example("../../README.md")).unwrap();
    folder.write("c.vhe", readme.split("```").find(|block| block.contains("secret x")).unwrap());
    assert_close(&outputs(&folder.json("run c.vhe --input rows.csv")), &expected, 1e-6, "README");
}
