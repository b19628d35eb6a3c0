//! The cache, the reference string, and who may trust a key.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use crate::harness::*;
use crate::tiny::{self, SETUP};

pub fn entries(folder: &Folder, shelf: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.1.path().join("vhec").join(shelf)).unwrap();
    files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_none()).collect()
}

#[test]
fn a_local_key_is_trusted_by_its_maker_or_by_digest() {
    let mut folder = tiny::answered();
    let digest = blake3::hash(&folder.read("circuit.vk")).to_string();
    folder.run(0, VERIFY);
    let other = format!("{VERIFY} --trust {}", "0".repeat(64));
    folder.fails(1, &other, &["does not have the trusted digest"]);
    folder.fails(2, &format!("{VERIFY} --trust {}", &digest[..16]), &["64 hexadecimal digits"]);

    folder.change_user();
    folder.run(0, &format!("{VERIFY} --trust {digest}"));
    folder.run(0, "setup c.vhe --out mine");
    folder.fails(1, VERIFY, &["set up locally by someone else", &format!("--trust {digest}")]);
}

#[test]
fn a_server_elsewhere_needs_the_owners_reference_string() {
    let mut folder = tiny::answered();
    let response = folder.read("response.bin");
    folder.run(0, &format!("{SETUP} --save-reference owners.bin"));
    folder.change_user();
    folder.run(0, "setup c.vhe --out mine --save-reference mine.bin");
    folder.fails(2, SERVE, &["lacks the reference string", "--save-reference"]);
    folder.fails(
        2,
        &format!("{SERVE} --ptau mine.bin"),
        &["mine.bin: it is not the reference string"],
    );
    folder.run(0, &format!("{SERVE} --ptau owners.bin"));
    folder.run(0, SERVE);
    assert!(folder.read("response.bin") == response);
    folder.fails(1, VERIFY, &["set up locally by someone else"]);

    // Making the key oneself changes nothing: the string's maker may have kept its trapdoor.
    folder.run(0, &format!("{SETUP} --ptau owners.bin"));
    folder.fails(1, VERIFY, &["set up locally by someone else"]);
}

#[test]
fn a_saved_reference_string_is_checked_like_a_ceremony() {
    let folder = Folder::with(&PRODUCT.replace("secret ", ""), "7,8");
    folder.run(0, "setup c.vhe --out keys --save-reference saved.bin");
    folder.run(0, "setup c.vhe --out keys --ptau saved.bin");

    // The file ends with its powers, of 64 bytes each, and its hash. Exchange the last two.
    let mut saved = folder.read("saved.bin");
    let (body, hash) = saved.split_last_chunk_mut::<32>().unwrap();
    body.last_chunk_mut::<128>().unwrap().rotate_left(64);
    *hash = blake3::hash(body).into();
    folder.write("saved.bin", saved);
    folder.fails(
        2,
        "setup c.vhe --out keys --ptau saved.bin",
        &["saved.bin: the reference string"],
    );
}

#[test]
fn a_bad_ceremony_file_is_named() {
    let folder = Folder::with(&PRODUCT.replace("secret ", ""), "7,8");
    folder.write("short.ptau", b"ptau\x01\0\0\0\x03\0\0\0");
    for (file, cause) in [
        ("none", "cannot read none"),
        ("short.ptau", "short.ptau: the ceremony"),
        ("rows.csv", "rows.csv: the ceremony"),
    ] {
        folder.fails(2, &format!("setup c.vhe --out keys --ptau {file}"), &[cause]);
    }
}

#[test]
fn the_cache_is_reused_and_mended() {
    let folder = tiny::answered();
    let (key, response) = (folder.read("circuit.vk"), folder.read("response.bin"));
    for shelf in ["models", "commitments"] {
        let [entry] = &entries(&folder, shelf)[..] else { panic!("not one entry in {shelf}") };
        let (good, written) =
            (fs::read(entry).unwrap(), fs::metadata(entry).unwrap().modified().unwrap());
        folder.write("c.vhe", folder.text("c.vhe") + "// a comment\n");
        folder.run(0, SETUP);
        assert_eq!(fs::metadata(entry).unwrap().modified().unwrap(), written);

        fs::write(entry, crate::tampering::flipped(&good, 100)).unwrap();
        folder.run(0, SERVE);
        assert!(fs::read(entry).unwrap() == good);
        assert!(folder.read("circuit.vk") == key && folder.read("response.bin") == response);
    }
}

#[test]
fn processes_that_set_up_together_agree() {
    let folder = tiny::folder();
    let start = |out| {
        folder.command(VHEC).args(["setup", "c.vhe", "--out", out]).stdout(Stdio::null()).spawn()
    };
    for mut process in ["a", "b", "c"].map(|out| start(out).unwrap()) {
        assert!(process.wait().unwrap().success());
    }
    let [a, b, c] = ["a", "b", "c"].map(|out| folder.read(&format!("{out}/circuit.vk")));
    assert!(a == b && b == c);
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let folder = Folder::with(&PRODUCT.replace("secret ", ""), "7,8");
    fs::write(folder.1.path().join("vhec"), "a file").unwrap();
    folder.fails(2, PROVE, &["cannot write", "VHE_CACHE"]);
}
