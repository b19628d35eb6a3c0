//! A circuit's results: a short table for people, and all of them as CSV.

use std::path::Path;

use comfy_table::CellAlignment;
use vhec::files::{Outputs, Slot};
use vhec::{CircuitKey, Error, Result, Signature, counted};
use vhec_compiler::tensor::{Number, subscript};

use crate::report::{Report, table};

/// Up to this many rows are all shown; of more, only the first and last few.
pub const ROWS: Window = Window { whole: 40, head: 10, tail: 2 };
const COLUMNS: Window = Window { whole: 10, head: 6, tail: 2 };

pub struct Results {
    names: Vec<String>,
    /// The decimal places that each column was rounded to, if it was.
    decimals: Option<Vec<usize>>,
    values: Vec<Vec<f64>>,
}

/// The file of results that the user asked for, if any.
pub struct ResultsFile<'a> {
    option: &'static str,
    pub reserved: Option<(&'a Path, Slot)>,
}

impl<'a> ResultsFile<'a> {
    pub fn reserve(
        option: &'static str,
        path: Option<&'a Path>,
        files: &mut Outputs,
    ) -> Result<Self> {
        let reserved = path.map(|path| files.reserve(path).map(|slot| (path, slot))).transpose()?;
        Ok(Self { option, reserved })
    }

    /// Fills the file. With none, says how to get one if what was shown `is_cut`.
    pub fn deliver(
        &self,
        contents: impl FnOnce() -> Result<Vec<u8>>,
        size: &str,
        is_cut: bool,
        files: &mut Outputs,
        report: &mut Report,
    ) -> Result<()> {
        if let Some((path, slot)) = self.reserved {
            files.fill(slot, &[&contents()?])?;
            report.line(format_args!("Wrote {} ({size})", path.display()));
        } else if is_cut {
            report.line(format_args!(
                "{size}. For all of them, add `{} FILE` or `--json`.",
                self.option
            ));
        }
        Ok(())
    }
}

impl Results {
    pub fn exact(signature: &Signature, values: Vec<Vec<f64>>) -> Self {
        let names = signature.outputs.iter().flat_map(|output| {
            (0..output.size()).map(|at| format!("{}{}", output.name, subscript(&output.shape, at)))
        });
        Self { names: names.collect(), decimals: None, values }
    }

    pub fn decrypted(key: &CircuitKey, values: Vec<Vec<f64>>) -> Self {
        let outputs = key.signature().outputs.iter().zip(&key.plan().outputs);
        let decimals = outputs.flat_map(|(output, encrypted)| {
            std::iter::repeat_n(encrypted.decimals.clamp(0, 340) as usize, output.size())
        });
        Self { decimals: Some(decimals.collect()), ..Self::exact(key.signature(), values) }
    }

    pub fn deliver(
        self,
        file: &ResultsFile,
        files: &mut Outputs,
        report: &mut Report,
    ) -> Result<()> {
        report.line(self.to_table());
        let size = format!(
            "{} of {}",
            counted(self.values.len(), "row"),
            counted(self.names.len(), "output")
        );
        let is_cut = self.values.len() > ROWS.whole || self.names.len() > COLUMNS.whole;
        file.deliver(|| self.to_csv().map_err(Error::refused), &size, is_cut, files, report)?;
        report.field("output_names", &self.names);
        report.outputs = Some(self.values);
        Ok(())
    }

    fn to_table(&self) -> String {
        let line = |first: String, cell: &dyn Fn(usize) -> String| {
            let cells = COLUMNS.over(self.names.len()).map(|at| at.map_or("…".to_owned(), cell));
            std::iter::once(first).chain(cells).collect()
        };
        let rows = ROWS.over(self.values.len()).map(|row| match row {
            Some(row) => line((row + 1).to_string(), &|at| match &self.decimals {
                Some(decimals) => format!("{:.*}", decimals[at], self.values[row][at] + 0.0),
                None => Number::brief(self.values[row][at]).to_string(),
            }),
            None => vec!["…".to_owned()],
        });
        let header = line("row".to_owned(), &|at| self.names[at].clone());
        table(std::iter::once(header).chain(rows), CellAlignment::Right)
    }

    fn to_csv(&self) -> csv::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.names)?;
        for row in &self.values {
            writer.write_record(row.iter().map(|&value| Number(value).to_string()))?;
        }
        Ok(writer.into_inner().map_err(|error| error.into_error())?)
    }
}

pub struct Window {
    pub whole: usize,
    pub head: usize,
    pub tail: usize,
}

impl Window {
    /// The indices to show, with `None` for the gap.
    pub fn over(&self, count: usize) -> impl Iterator<Item = Option<usize>> + use<> {
        let (head, tail) = if count > self.whole { (self.head, self.tail) } else { (count, 0) };
        let gap = (head < count).then_some(None);
        (0..head).map(Some).chain(gap).chain((count - tail..count).map(Some))
    }
}
