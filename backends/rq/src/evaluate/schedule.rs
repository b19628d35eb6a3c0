//! When each table is computed, and how long it is kept.

use vhec_compiler::layered::{Circuit, Gate, TableId};
use vhec_core::gkr;

use super::gates;

pub struct Schedule {
    /// Each table's round, which starts with its residues.
    pub round: Vec<usize>,
    /// For each table and each modulus it exists under, the last round that reads it.
    last_read: Vec<Vec<usize>>,
}

const BY_THE_PROVER: usize = usize::MAX;

impl Schedule {
    pub fn new(circuit: &Circuit) -> Self {
        let (round, mut last_read) = (circuit.rounds(), Vec::<Vec<usize>>::new());
        let tables = circuit.tables.iter().zip(gkr::tables_read(circuit));
        for ((table, is_proved), &round) in tables.zip(&round) {
            let (reads, moduli) = match table.gate {
                Gate::Residue { of, modulus } => (vec![of], modulus..modulus + 1),
                Gate::Output { of } => (vec![of], 0..table.moduli),
                ref gate => (gate.operands(), 0..table.moduli),
            };
            for id in reads {
                last_read[id][moduli.clone()].iter_mut().for_each(|last| *last = round.max(*last));
            }
            last_read.push(vec![if is_proved { BY_THE_PROVER } else { 0 }; table.moduli]);
        }
        Self { round, last_read }
    }

    pub fn rounds(&self) -> usize {
        self.round.iter().max().map_or(0, |last| last + 1)
    }

    /// Whether the table is read after `round`.
    pub fn outlives(&self, table: TableId, modulus: usize, round: usize) -> bool {
        self.last_read[table].get(modulus).is_some_and(|&last| last > round)
    }

    pub fn is_stored(&self, table: TableId, modulus: usize) -> bool {
        self.outlives(table, modulus, self.round[table])
    }

    /// The most bytes that evaluating in a ring of `degree` holds at once.
    pub fn peak_memory(&self, circuit: &Circuit, degree: usize) -> usize {
        let during = |round: usize| {
            let made = circuit.tables.iter().enumerate().filter(|&(id, _)| self.round[id] <= round);
            let held = made.map(|(id, table)| {
                let is_given = matches!(table.gate, Gate::Public(_) | Gate::Residue { .. });
                let is_held = |&modulus: &usize| {
                    (is_given || self.is_stored(id, modulus))
                        && self.last_read[id][modulus] >= round
                };
                let polynomials = table.width * (0..table.moduli).filter(is_held).count();
                let running =
                    if self.round[id] == round { gates::memory(circuit, table) } else { 0 };
                polynomials * degree * size_of::<f64>() + running
            });
            held.sum::<usize>()
        };
        (0..self.rounds()).map(during).max().unwrap_or(0)
    }
}
