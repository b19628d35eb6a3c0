//! The pieces in which a circuit is proved.

use std::fmt;

use serde::Serialize;

use super::{Circuit, Gate, TableId};

/// Tables that one proof covers together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Chunk {
    pub index: usize,
    pub tables: usize,
    pub wires: usize,
    pub layers: usize,
    /// Tables that come from the request.
    pub inputs: Vec<TableId>,
    /// Tables that are committed and range-checked.
    pub advice: Vec<TableId>,
    /// Tables that go in the response.
    pub outputs: Vec<TableId>,
}

impl Circuit {
    /// A circuit with no cut is one chunk, which every batch of rows goes through.
    pub fn chunks(&self) -> Vec<Chunk> {
        let having = |wanted: fn(&Gate) -> bool| {
            (0..self.tables.len()).filter(|&id| wanted(&self.tables[id].gate)).collect()
        };
        vec![Chunk {
            index: 0,
            tables: self.tables.len(),
            wires: self.tables.iter().map(|table| table.width).sum(),
            layers: self.layer_count(),
            inputs: having(|gate| matches!(gate, Gate::Public(_))),
            advice: having(|gate| matches!(gate, Gate::Residue { .. })),
            outputs: having(|gate| matches!(gate, Gate::Output { .. })),
        }]
    }

    /// The number of layers, counting that of the public tables and advice.
    pub fn layer_count(&self) -> usize {
        self.layers().into_iter().max().map_or(0, |top| top + 1)
    }
}

impl fmt::Display for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, tables, wires, layers, inputs, advice, outputs } = self;
        write!(f, "chunk {index}: tables {tables} (public {}, ", inputs.len())?;
        write!(f, "advice {}, output {}), ", advice.len(), outputs.len())?;
        write!(f, "wires {wires}, layers {layers}")
    }
}
