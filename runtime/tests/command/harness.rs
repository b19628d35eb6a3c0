//! Runs `vhec` in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const VHEC: &str = env!("CARGO_BIN_EXE_vhec");
pub const SCHEDULES: [&str; 2] = ["default", "eager"];

pub const PRODUCT: &str =
    "circuit c(secret x: real in 0..10, secret y: real in 0..10) -> real within 0.001 { x * y }";

pub const PROVE: &str = "prove c.vhe --input rows.csv --out out";
pub const KEYGEN: &str = "keygen --key circuit.vk --secret client.sk";
pub const ENCRYPT: &str =
    "encrypt --key circuit.vk --secret client.sk --input rows.csv --out request.bin";
pub const SERVE: &str = "prove c.vhe --input request.bin --out .";
pub const VERIFY: &str = "verify response.bin --key circuit.vk --input request.bin";
pub const DECRYPT: &str =
    "decrypt response.bin --key circuit.vk --secret client.sk --input request.bin";

/// A working folder, and a user's caches outside it.
pub struct Folder(tempfile::TempDir, pub tempfile::TempDir);

pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    /// Holds `c.vhe` and `rows.csv`.
    pub fn with(source: &str, rows: &str) -> Self {
        let folder = Self::empty();
        folder.write("c.vhe", source);
        folder.write("rows.csv", rows);
        folder
    }

    /// Also holds the files of every role, after a request has been answered.
    pub fn answered(source: &str, rows: &str, schedule: &str) -> Self {
        let folder = Self::with(source, rows);
        for command in
            [&format!("setup c.vhe --out . --schedule {schedule}"), KEYGEN, ENCRYPT, SERVE]
        {
            folder.run(0, command);
        }
        folder
    }

    /// From now on, commands run as a user with empty caches.
    pub fn change_user(&mut self) {
        self.1 = tempfile::tempdir().unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("NO_COLOR", "1").env("LC_ALL", "C.UTF-8");
        command.env("VHE_CACHE", self.1.path().join("vhec")).env("HF_HUB_OFFLINE", "1");
        command.env("VHE_LEDGER", self.1.path().join("ledger"));
        command.env("HF_HOME", self.1.path().join("hub")).env_remove("HF_HUB_CACHE");
        command
    }

    /// Runs `vhec` with `arguments`, split as a shell would, and requires the exit status.
    #[track_caller]
    pub fn run(&self, status: i32, arguments: &str) -> Run {
        self.finish(status, self.command(VHEC).args(shlex::split(arguments).unwrap()))
    }

    #[track_caller]
    pub fn finish(&self, status: i32, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let source = fs::read_to_string(self.path("c.vhe")).unwrap_or_default();
        assert!(
            output.status.code() == Some(status) && !stderr.contains("panicked"),
            "{command:?} ended with {}\n{stderr}\n{source:.3000}",
            output.status
        );
        Run { stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(0, &format!("{arguments} --json")).stdout).unwrap()
    }

    /// Requires the status, each phrase on standard error, and that no file appears.
    #[track_caller]
    pub fn fails(&self, status: i32, arguments: &str, phrases: &[&str]) {
        let before = self.list(".");
        let Run { stdout, stderr } = self.run(status, arguments);
        for phrase in phrases {
            assert!(stderr.contains(phrase), "`{arguments}` does not say {phrase:?}:\n{stderr}");
        }
        assert_eq!((stdout.as_str(), self.list(".")), ("", before));
    }
}

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/breast-cancer").join(name)
}

pub fn to_csv(rows: &[impl AsRef<[f64]>]) -> String {
    let line = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    rows.iter().map(|row| line(row.as_ref())).collect()
}

/// The numbers below a header.
pub fn from_csv(text: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(1).map(row).collect()
}

pub fn outputs(report: &Value) -> Vec<Vec<f64>> {
    serde_json::from_value(report["outputs"].clone()).unwrap()
}

#[track_caller]
pub fn assert_close(
    found: &[Vec<f64>],
    expected: &[impl AsRef<[f64]>],
    within: f64,
    context: &str,
) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        let expected = expected.as_ref();
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within);
        assert!(
            close && found.len() == expected.len(),
            "row {}: {found:?} is not within {within} of {expected:?}\n{context}",
            row + 1
        );
    }
}
