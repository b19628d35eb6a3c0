//! When each table is computed, and how long it is kept.

use vhec_compiler::layered::{Circuit, Gate, TableId};
use vhec_core::gkr;

pub struct Schedule {
    /// The most residues on a path to each table. A round starts with its residues.
    pub round: Vec<usize>,
    /// For each table and each modulus it exists under, the last round that reads it.
    last_read: Vec<Vec<usize>>,
}

const BY_THE_PROVER: usize = usize::MAX;

impl Schedule {
    pub fn new(circuit: &Circuit) -> Self {
        let mut schedule = Self { round: Vec::new(), last_read: Vec::new() };
        for (table, is_proved) in circuit.tables.iter().zip(gkr::tables_read(circuit)) {
            let (reads, moduli, delay) = match table.gate {
                Gate::Residue { of, modulus } => (vec![of], modulus..modulus + 1, 1),
                Gate::Output { of } => (vec![of], 0..table.moduli, 0),
                ref gate => (gate.operands(), 0..table.moduli, 0),
            };
            let round = reads.iter().map(|&id| schedule.round[id]).max().unwrap_or(0) + delay;
            for id in reads {
                for last in &mut schedule.last_read[id][moduli.clone()] {
                    *last = round.max(*last);
                }
            }
            schedule.round.push(round);
            schedule.last_read.push(vec![if is_proved { BY_THE_PROVER } else { 0 }; table.moduli]);
        }
        schedule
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

    /// The most polynomials, each under one modulus, that are in memory at once.
    pub fn peak_polynomials(&self, circuit: &Circuit) -> usize {
        let during = |round: usize| {
            let made = circuit.tables.iter().enumerate().filter(|&(id, _)| self.round[id] <= round);
            let held = made.map(|(id, table)| {
                let is_given = matches!(table.gate, Gate::Public(_) | Gate::Residue { .. });
                let is_held = |&modulus: &usize| {
                    (is_given || self.is_stored(id, modulus))
                        && self.last_read[id][modulus] >= round
                };
                table.width * (0..table.moduli).filter(is_held).count()
            });
            held.sum::<usize>()
        };
        (0..self.rounds()).map(during).max().unwrap_or(0)
    }
}
