//! Bad source, input and paths: exit status 2, the place and the cause, and no file left behind.

use crate::harness::*;

#[test]
fn bad_source_is_shown_at_its_place() {
    let folder = Folder::with("circuit c(secret x: real in 0..1) -> real {\n    x * z\n}", "1");
    let commands = ["check c.vhe", "info c.vhe", "setup c.vhe --out new/keys", PROVE];
    for command in commands.into_iter().chain(["run c.vhe --input rows.csv --out results.csv"]) {
        folder.fails(2, command, &["c.vhe:2:9", "x * z"]);
    }
    folder.fails(2, "check missing.vhe", &["cannot read missing.vhe"]);
}

#[test]
fn missing_and_broken_weights_are_shown_at_their_line() {
    let source =
        "weights w = \"w.safetensors\";\ncircuit c(secret x: real in 0..1) -> real { x * w.a }";
    let folder = Folder::with(source, "1");
    folder.fails(2, "check c.vhe", &["c.vhe:1:", "cannot read w.safetensors"]);
    folder.write("w.safetensors", "not tensors at all");
    folder.fails(2, "check c.vhe", &["c.vhe:1:", "not a valid safetensors file"]);
}

#[test]
fn a_broken_assumption_names_its_row_or_stops_decryption() {
    let source = "circuit c(secret x: real in -1000..1000) -> real within 0.001 {
        let h = x ** 2;
        assume h in 0..4;
        h ** 4
    }";
    let folder = Folder::answered(source, "1\n2\n", "default");
    assert_close(&outputs(&folder.json(DECRYPT)), &[[1.0], [256.0]], 0.001, source);
    folder.write("rows.csv", "1\n1000\n");
    for command in ["run c.vhe --input rows.csv", PROVE] {
        folder.fails(2, command, &["row 2", "c.vhe:3:"]);
    }
    folder.run(0, ENCRYPT);
    folder.run(0, SERVE);
    folder.fails(2, &format!("{DECRYPT} --out results.csv"), &["`assume`"]);
}

#[test]
fn a_file_of_the_wrong_kind_is_named() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    let cases = [
        (
            VERIFY.replace("circuit.vk", "client.sk"),
            "client.sk: this is a secret key, not a circuit key",
        ),
        (VERIFY.replace("request.bin", "rows.csv"), "rows.csv: this is not a request"),
        (VERIFY.replace("response.bin", "lost.bin"), "cannot read lost.bin"),
        (ENCRYPT.replace("rows.csv", "client.sk"), "this is a secret key, not a file of rows"),
        (SERVE.replace("request.bin", "circuit.vk"), "this is a circuit key, not a request"),
        ("check client.sk".to_owned(), "this is a secret key, not a .vhe file"),
        (format!("{SERVE} --schedule eager"), "its schedule is `default`"),
        (format!("{SERVE} --results r.csv"), "a server cannot decrypt"),
    ];
    for (command, cause) in cases {
        folder.fails(2, &command, &[cause]);
    }
}

#[test]
fn a_damaged_key_is_not_a_rejected_proof() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    for name in ["client.sk", "circuit.vk"] {
        let mut file = folder.read(name);
        *file.last_mut().unwrap() ^= 1;
        folder.write(name, file);
        folder.fails(2, DECRYPT, &["the file is damaged"]);
    }
    folder.fails(2, VERIFY, &["circuit.vk: the file is damaged"]);
}

#[test]
fn another_secret_key_decrypts_nothing() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    folder.run(0, "keygen --key circuit.vk --secret other.sk");
    folder.fails(
        2,
        &DECRYPT.replace("client.sk", "other.sk"),
        &["not encrypted with this secret key"],
    );
    folder.run(0, "setup c.vhe --out . --schedule eager");
    folder.fails(2, ENCRYPT, &["secret key was made for a different circuit"]);
}

#[test]
fn a_secret_key_is_private_and_never_overwritten() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.path("client.sk").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    let secret = folder.read("client.sk");
    for command in [
        KEYGEN,
        &ENCRYPT.replace("request.bin", "client.sk"),
        &format!("{DECRYPT} --out client.sk"),
        &format!("{PROVE} --results client.sk"),
        "run c.vhe --input rows.csv --out client.sk",
    ] {
        folder.fails(2, command, &["never overwritten"]);
    }
    assert!(folder.read("client.sk") == secret);
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::answered(PRODUCT, "7,8", "default");
    folder.write("c.vhe", format!("use layers;\n{PRODUCT}"));
    folder.write("layers.vhe", "const N = 1;");
    for command in [
        &ENCRYPT.replace("request.bin", "./rows.csv"),
        &ENCRYPT.replace("request.bin", "circuit.vk"),
        &format!("{DECRYPT} --out response.bin"),
        &format!("{PROVE} --results c.vhe"),
        "run c.vhe --input rows.csv --out layers.vhe",
    ] {
        folder.fails(2, command, &["this command reads it"]);
    }
}

#[test]
fn an_unusable_output_path_leaves_nothing() {
    let folder = Folder::with(PRODUCT, "7,8");
    folder.fails(2, "prove c.vhe --input rows.csv --out rows.csv", &["cannot write rows.csv/"]);
    folder.fails(2, &format!("{PROVE} --results out/results.csv"), &["only public files"]);
    std::fs::create_dir_all(folder.path("out/request.bin")).unwrap();
    folder.fails(2, PROVE, &["it is a folder"]);
    assert_eq!(folder.list("out"), ["request.bin"]);
}
