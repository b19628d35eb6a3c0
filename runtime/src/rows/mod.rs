//! Requests as users bring them: CSV, JSON, JSON Lines or `.npy`, checked against a signature.

mod columns;
mod dialect;
mod header;
mod json;
mod npy;
mod number;
mod table;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use vhec_compiler::ir::Signature;
use vhec_compiler::rowwise::Table;

use self::columns::Columns;
use crate::container::Kind;
use crate::error::counted;
use crate::{Error, Result, files, memory};

/// One or more requests, each its inputs flattened in order, all within their declared ranges.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    values: Vec<f64>,
    width: usize,
    notes: Vec<String>,
}

impl Rows {
    /// Checks row-major `values`.
    pub fn new(signature: &Signature, values: Vec<f64>) -> Result<Self> {
        let columns = Columns::of(signature)?;
        columns.check_rows(&values)?;
        Self::checked(&columns, values, Vec::new())
    }

    pub fn read(signature: &Signature, path: &Path) -> Result<Self> {
        Self::parse(signature, &files::read(path)?, path)
    }

    /// Reads the contents of the file at `path`, whose format they show.
    pub fn parse(signature: &Signature, bytes: &[u8], path: &Path) -> Result<Self> {
        let columns = Columns::of(signature)?;
        let mut notes = Vec::new();
        let values = read_values(&columns, bytes, path, &mut notes);
        values
            .and_then(|values| Self::checked(&columns, values, notes))
            .map_err(|error| error.at(path.display()))
    }

    fn checked(columns: &Columns, values: Vec<f64>, notes: Vec<String>) -> Result<Self> {
        if values.is_empty() {
            return Err(Error::refused("there are no rows of numbers").with_help(columns.wanted()));
        }
        Ok(Self { values, width: columns.width, notes })
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width)
    }

    /// Some consecutive rows.
    pub(crate) fn table(&self, rows: Range<usize>) -> Table<f64> {
        let values = self.values[rows.start * self.width..rows.end * self.width].to_vec();
        Table { width: self.width, values }
    }

    /// What the reader left out of the file, such as a title or a column that is no input.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The values, checked again: the rows may have been read for another circuit.
    pub(crate) fn values_for(&self, signature: &Signature) -> Result<&[f64]> {
        let columns = Columns::of(signature)?;
        if self.width != columns.width {
            let message = format!("each row has {}", counted(self.width, "number"));
            return Err(Error::refused(message).with_help(columns.wanted()));
        }
        columns.check_rows(&self.values)?;
        Ok(&self.values)
    }
}

fn read_values(
    columns: &Columns,
    bytes: &[u8],
    path: &Path,
    notes: &mut Vec<String>,
) -> Result<Vec<f64>> {
    let not_rows = |what: &dyn std::fmt::Display| {
        Err(Error::refused(format!("this is {what}, not a file of rows"))
            .with_help("give the rows as CSV, JSON, JSON Lines or .npy"))
    };
    if let Some(kind) = Kind::of(bytes) {
        return not_rows(&kind);
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return not_rows(&"a zip archive (such as .xlsx or .npz)");
    }
    if bytes.starts_with(npy::MAGIC) {
        return npy::read(columns, bytes);
    }
    // A number takes at least two bytes of text, and eight of memory.
    memory::require(4 * bytes.len() as u64, "reading these rows")?;
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return not_rows(&"binary data or UTF-16 with no byte-order mark");
    }
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_json = match (extension.to_str(), text.trim_start().as_bytes()) {
        (Some("json" | "jsonl" | "ndjson"), _) => true,
        // A title in brackets does not make a CSV file JSON.
        (Some("csv"), [b'[', letter, ..]) if letter.is_ascii_alphabetic() => false,
        (_, start) => matches!(start, [b'[' | b'{', ..]),
    };
    if is_json { json::read(columns, &text) } else { table::read(columns, &text, notes) }
}
