//! Converts between the reals that users see and the integers that are proved.

use serde::{Deserialize, Serialize};

use crate::ir::Signature;
use crate::rowwise::{Id, IntegerProgram, POSITION_COLUMN, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Codec {
    /// An entry for each input column and each output column.
    Reals { inputs: Vec<InputScale>, outputs: Vec<Scale> },
    /// Ids and positions are their own integers.
    Tokens { vocabulary: usize, logits: Logits },
}

/// The integer `i` stands for `step · i + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub step: f64,
    pub offset: f64,
}

/// A real becomes the nearest multiple of `step`, and that multiple lies in `low..=high`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputScale {
    pub step: f64,
    pub low: i64,
    pub high: i64,
}

/// The integer node whose argmax is the next token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logits {
    pub node: Id,
    pub scale: Scale,
}

impl Scale {
    pub const IDENTITY: Self = Self { step: 1.0, offset: 0.0 };

    pub fn decode(self, integer: i64) -> f64 {
        self.step * integer as f64 + self.offset
    }
}

impl InputScale {
    pub fn encode(self, real: f64) -> i64 {
        ((real / self.step).round() as i64).max(self.low).min(self.high)
    }
}

impl Codec {
    /// Whether the three belong together, as they may not in a damaged key.
    pub fn fits(&self, signature: &Signature, program: &IntegerProgram) -> bool {
        match self {
            Self::Reals { inputs, outputs } => {
                [signature.input_width(), program.inputs] == [inputs.len(); 2]
                    && [signature.output_width(), program.output_width()] == [outputs.len(); 2]
            }
            &Self::Tokens { vocabulary, logits } => {
                (program.inputs, program.output_width()) == (POSITION_COLUMN + 1, 1)
                    && vocabulary > 0
                    && program.logits() == Some(logits.node)
            }
        }
    }

    /// The program's inputs for these rows. The caller refuses rows that are out of range.
    pub fn encode(&self, rows: &Table<f64>) -> Table<i64> {
        let values = match self {
            Self::Reals { inputs, .. } => {
                let columns = rows.values.iter().zip(inputs.iter().cycle());
                columns.map(|(&real, scale)| scale.encode(real)).collect()
            }
            Self::Tokens { .. } => rows.values.iter().map(|&id| id as i64).collect(),
        };
        Table { width: rows.width, values }
    }

    /// What the program's outputs stand for.
    pub fn decode(&self, rows: &Table<i64>) -> Table<f64> {
        let values = match self {
            Self::Reals { outputs, .. } => {
                let columns = rows.values.iter().zip(outputs.iter().cycle());
                columns.map(|(&integer, scale)| scale.decode(integer)).collect()
            }
            Self::Tokens { .. } => rows.values.iter().map(|&id| id as f64).collect(),
        };
        Table { width: rows.width, values }
    }
}
