//! What a command has to say, once for people and once for scripts.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Deref;
use std::path::Path;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use comfy_table::{CellAlignment, Table, presets};
use miette::Diagnostic;
use serde::Serialize;
use serde_json::{Map, Value, json};
use vhec::{CircuitKey, Error, InferenceKey, KeyFile, Origin, Rows, counted};

#[derive(Default, Serialize)]
pub struct Report {
    ok: bool,
    #[serde(flatten)]
    fields: Map<String, Value>,
    seconds: BTreeMap<&'static str, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<Vec<f64>>>,
    #[serde(skip)]
    text: String,
    /// Errors that did not stop the command, and that make it fail.
    #[serde(skip)]
    pub failures: Vec<Error>,
}

impl Report {
    pub fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    pub fn field(&mut self, name: &str, value: impl Serialize) {
        self.fields.insert(name.to_owned(), json!(value));
    }

    /// Adds to a step's wall-clock time.
    pub fn spent(&mut self, step: &'static str, time: Duration) {
        *self.seconds.entry(step).or_default() += time.as_secs_f64();
    }

    pub fn timed<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.spent(step, start.elapsed());
        result
    }

    /// `setup 12 ms, prove 1.30 s`, for those of `steps` that ran.
    pub fn times(&self, steps: &[&str]) -> String {
        let time = |step: &&str| match *self.seconds.get(step)? {
            seconds if seconds < 1.0 => Some(format!("{step} {:.0} ms", seconds * 1e3)),
            seconds => Some(format!("{step} {seconds:.2} s")),
        };
        steps.iter().filter_map(time).collect::<Vec<_>>().join(", ")
    }

    pub fn read_rows(&mut self, rows: &Rows, path: &Path) {
        self.field("rows", rows.count());
        self.notes.extend(rows.notes().iter().map(|note| format!("{}: {note}", path.display())));
    }

    /// Returns the security bits.
    pub fn used_key(&mut self, key: &impl ReportedKey) -> u32 {
        let bits = key.describe(self);
        self.field("security_bits", bits);
        self.field("key_digest", key_digest(key));
        bits
    }

    /// `verb` is what happened to so many rows or prompts.
    pub fn concluded(
        &mut self,
        verb: &str,
        key: &impl ReportedKey,
        count: usize,
        proof_bytes: u64,
    ) {
        let bits = self.used_key(key);
        self.field("rows", count);
        self.field("proof_bytes", proof_bytes);
        self.line(format_args!(
            "{verb}: `{}` on {}, with a proof of {} at {bits}-bit security",
            key.signature().name.escape_debug(),
            counted(count, if key.signature().tokens.is_some() { "prompt" } else { "row" }),
            ByteSize(proof_bytes),
        ));
    }

    pub fn verified(&mut self, key: &impl ReportedKey, count: usize, proof_bytes: u64) {
        self.field("verified", true);
        self.concluded("Verified", key, count, proof_bytes);
    }

    /// `field` is where scripts find the size.
    pub fn wrote(&mut self, field: &str, path: &Path, bytes: u64) {
        self.field(field, bytes);
        self.line(format_args!("Wrote {} ({})", path.display(), ByteSize(bytes)));
    }

    pub fn write(mut self, stdout: &mut impl Write, json: bool) -> io::Result<()> {
        if json {
            self.ok = self.failures.is_empty();
            serde_json::to_writer(&mut *stdout, &self)?;
            return writeln!(stdout);
        }
        for note in &self.notes {
            let _ = writeln!(io::stderr(), "note: {note}");
        }
        stdout.write_all(self.text.as_bytes())
    }
}

/// A key of either backend.
pub trait ReportedKey: Deref<Target = KeyFile> {
    /// Adds the backend's own fields, and returns the security bits.
    fn describe(&self, report: &mut Report) -> u32;
}

impl ReportedKey for CircuitKey {
    fn describe(&self, report: &mut Report) -> u32 {
        report.field("backend", "rq");
        report.field("schedule", self.schedule());
        self.security_bits()
    }
}

impl ReportedKey for InferenceKey {
    fn describe(&self, report: &mut Report) -> u32 {
        report.field("backend", "bn254");
        report.field("reference", if self.origin() == Origin::Hermez { "hermez" } else { "local" });
        self.security_bits()
    }
}

pub fn key_digest(key: &KeyFile) -> String {
    blake3::Hash::from(key.digest()).to_string()
}

pub fn error_object(error: &Error) -> Value {
    let place =
        if let Error::Source(fault) = error { Some(fault.span().to_string()) } else { None };
    let help = error.help().map(|help| help.to_string());
    json!({"ok": false, "error": error.to_string(), "help": help, "place": place})
}

/// Lines up cells in columns, with no rules between them.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, alignment: CellAlignment) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((2, 0)).set_cell_alignment(alignment);
    }
    table.trim_fmt()
}
