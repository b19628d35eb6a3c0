//! A signature seen as the columns of one row: their names and their ranges.

use std::collections::HashMap;

use vhec_compiler::ir::{Input, Signature};
use vhec_compiler::tensor::{Number, Shape, subscript};

use crate::error::counted;
use crate::{Error, Result};

pub struct Columns<'a> {
    pub inputs: &'a [Input],
    /// Each input's first column, then the row's width.
    starts: Vec<usize>,
    pub width: usize,
    exact: HashMap<&'a str, usize>,
    /// `None` where two inputs differ only in case or punctuation.
    loose: HashMap<String, Option<usize>>,
}

impl<'a> Columns<'a> {
    pub fn of(signature: &'a Signature) -> Result<Self> {
        let inputs = &signature.inputs[..];
        let (mut starts, mut exact, mut loose) = (vec![0], HashMap::new(), HashMap::new());
        for (index, input) in inputs.iter().enumerate() {
            starts.push(starts[index] + input.size());
            exact.insert(input.name.as_str(), index);
            loose.entry(loosen(&input.name)).and_modify(|seen| *seen = None).or_insert(Some(index));
        }
        match starts[inputs.len()] {
            0 => Err(Error::refused("the circuit has no inputs, so it takes no rows")),
            width => Ok(Self { inputs, starts, width, exact, loose }),
        }
    }

    /// The columns that hold one input.
    pub fn span(&self, input: usize) -> std::ops::Range<usize> {
        self.starts[input]..self.starts[input + 1]
    }

    pub fn named_exactly(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    /// Finds `blood_pressure` as `Blood Pressure`.
    pub fn named_loosely(&self, name: &str) -> Option<usize> {
        *self.loose.get(&loosen(name))?
    }

    fn locate(&self, column: usize) -> (&Input, usize) {
        let input = self.starts.partition_point(|&start| start <= column) - 1;
        (&self.inputs[input], column - self.starts[input])
    }

    pub fn name(&self, column: usize) -> String {
        let (input, element) = self.locate(column);
        format!("{}{}", input.name, subscript(&input.shape, element))
    }

    /// Where a value is, for a message. `row` and `column` count from zero.
    pub fn place(&self, row: usize, column: usize) -> String {
        format!("row {}, column {} (`{}`)", row + 1, column + 1, self.name(column))
    }

    pub fn check(&self, column: usize, value: f64) -> Result<f64> {
        let (input, element) = self.locate(column);
        let range = input.bounds.at(element);
        if range.contains(value) {
            return Ok(value);
        }
        let range = format!("{}..{}", Number(range.low), Number(range.high));
        if value.is_nan() {
            return Err(Error::refused(format!("NaN is not in the declared range {range}"))
                .with_help("fill in the missing value, or remove the row"));
        }
        let message = format!("{} is outside the declared range {range}", Number(value));
        Err(Error::refused(message).with_help(format!(
            "scale the data as the circuit expects, or widen the range of `{}` in its source",
            input.name
        )))
    }

    pub fn check_rows(&self, values: &[f64]) -> Result<()> {
        if !values.len().is_multiple_of(self.width) {
            let message = format!("{} do not make whole rows", counted(values.len(), "number"));
            return Err(Error::refused(message).with_help(self.wanted()));
        }
        for (index, &value) in values.iter().enumerate() {
            let (row, column) = (index / self.width, index % self.width);
            self.check(column, value).map_err(|error| error.at(self.place(row, column)))?;
        }
        Ok(())
    }

    /// What a row should hold, as help.
    pub fn wanted(&self) -> String {
        const LISTED: usize = 8;
        let describe = |input: &Input| format!("{}: {}", input.name, Shape(&input.shape));
        let listed: Vec<_> = self.inputs.iter().take(LISTED).map(describe).collect();
        let more = if self.inputs.len() > LISTED { ", …" } else { "" };
        let numbers = counted(self.width, "number");
        format!("the circuit takes {numbers} a row ({}{more})", listed.join(", "))
    }
}

fn loosen(name: &str) -> String {
    name.to_lowercase().replace([' ', '\u{a0}', '_', '-', '.'], "")
}
