//! Layered circuits: what a backend evaluates and GKR proves.
//!
//! A circuit is a list of tables. A table has one *wire* per tensor element, and every wire holds
//! one field element per *lane*. Gates and wiring act on all lanes alike, so the backend chooses
//! what a lane is (on `rq`, a slot of the ring). The circuit is read once modulo each of its moduli.

mod chunks;
mod interpret;
mod print;
mod validate;
mod wiring;

use serde::{Deserialize, Serialize};

pub use chunks::Chunk;
pub use interpret::Element;
pub(crate) use validate::ensure;
pub use validate::{MAX_LAYERS, MAX_TABLES, MAX_TERMS, MAX_WIRES};
pub use wiring::{Integer, SparseEntry, Strides, Wiring};

/// An index into [`Circuit::tables`].
pub type TableId = usize;
/// An index into [`Circuit::wirings`].
pub type WiringId = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Circuit {
    /// Distinct primes.
    pub moduli: Vec<u64>,
    /// Shared, so that all components of a ciphertext use one copy of a weight matrix.
    pub wirings: Vec<Wiring>,
    /// A gate reads only earlier tables.
    pub tables: Vec<Table>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The number of wires, at least one.
    pub width: usize,
    /// The table exists modulo this many leading moduli, at least one. The operands of a linear,
    /// product or output gate exist modulo at least as many.
    pub moduli: usize,
    pub gate: Gate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gate {
    /// Known to the verifier from the request.
    Public(Port),
    /// Sent in the response, and obliged to equal `of`. No gate reads it.
    Output { of: TableId },
    /// Advice: the centred integers that `of` holds modulo `moduli[modulus]`. It is obliged to lie
    /// in that range and to equal `of` under that modulus, under which both tables exist.
    Residue { of: TableId, modulus: usize },
    /// `(Σ wiring · table + bias) / divisor`. The bias is empty or has one entry a wire, and the
    /// divisor is below 2^53 and invertible under each of the table's moduli.
    Linear { terms: Vec<(WiringId, TableId)>, bias: Vec<Integer>, divisor: u64 },
    /// `Σ factor · left · right`, wire by wire.
    Product(Vec<ProductTerm>),
}

/// `left` has the gate's width. `right` has that width too, or one wire that meets all of `left`'s.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProductTerm {
    pub factor: u32,
    pub left: TableId,
    pub right: TableId,
}

/// Where in the request a public table comes from. Ciphertexts have components 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Port {
    Input {
        input: usize,
        component: usize,
    },
    /// One wire of an encryption of `s^power` modulo `moduli[digit]` and of zero modulo the rest.
    SwitchingKey {
        power: usize,
        digit: usize,
        component: usize,
    },
}

impl Gate {
    /// The tables that this gate's arithmetic reads. Outputs and advice have none: GKR ends there.
    pub fn operands(&self) -> Vec<TableId> {
        match self {
            Self::Public(_) | Self::Output { .. } | Self::Residue { .. } => Vec::new(),
            Self::Linear { terms, .. } => terms.iter().map(|&(_, table)| table).collect(),
            Self::Product(terms) => terms.iter().flat_map(|term| [term.left, term.right]).collect(),
        }
    }
}

impl Circuit {
    /// Each table's layer: the most products on a path to it from public tables and advice.
    pub fn layers(&self) -> Vec<usize> {
        let mut layers: Vec<usize> = Vec::with_capacity(self.tables.len());
        for table in &self.tables {
            let below = table.gate.operands().into_iter().map(|id| layers[id]).max().unwrap_or(0);
            layers.push(below + usize::from(matches!(table.gate, Gate::Product(_))));
        }
        layers
    }

    /// Each table's round: the most residues on a path to it. Advice waits for the round before.
    pub fn rounds(&self) -> Vec<usize> {
        let mut rounds: Vec<usize> = Vec::with_capacity(self.tables.len());
        for table in &self.tables {
            rounds.push(match table.gate {
                Gate::Residue { of, .. } => rounds[of] + 1,
                Gate::Output { of } => rounds[of],
                ref gate => gate.operands().into_iter().map(|id| rounds[id]).max().unwrap_or(0),
            });
        }
        rounds
    }

    /// The pairs (claimed, computed) of tables that are obliged to be equal under one modulus.
    pub fn equalities(&self, under: usize) -> impl Iterator<Item = (TableId, TableId)> {
        self.tables.iter().enumerate().filter_map(move |(id, table)| match table.gate {
            Gate::Output { of } if under < table.moduli => Some((id, of)),
            Gate::Residue { of, modulus } if modulus == under => Some((id, of)),
            _ => None,
        })
    }
}
