//! Runs a circuit on one batch of ciphertexts.
//!
//! Only a residue mixes slots. So the gates between two rounds of residues run block by block, in
//! the cache, and a table reaches memory only if a later round or the prover reads it.

mod gates;
mod linear;
mod residue;
mod schedule;

pub use residue::{Advisor, honest_advice};
pub use schedule::Schedule;

use crate::Rq;
use crate::batchfold::cells::Cell;
use crate::ring::Table;

/// For each modulus, each table. One that is absent or not kept is empty.
pub type Tables = Vec<Vec<Table>>;

pub struct Evaluation<C> {
    pub tables: Tables,
    /// The matrix to commit to, with the residues' digits in place.
    pub cells: Vec<C>,
}

/// Fills in all other tables, given the public ones.
pub fn evaluate<C: Cell>(rq: &Rq, mut tables: Tables, advisor: Advisor<'_, C>) -> Evaluation<C> {
    let (circuit, schedule) = (&rq.plan.circuit, &rq.schedule);
    let mut cells =
        vec![C::default(); rq.layout.as_ref().map_or(0, |layout| layout.matrix.cells())];
    for round in 0..schedule.rounds() {
        if let Some(layout) = &rq.layout {
            residue::run(rq, layout, round, &mut tables, &mut cells, advisor);
        }
        for (modulus, (ring, tables)) in rq.rings.iter().zip(&mut tables).enumerate() {
            let is_due =
                |&id: &usize| schedule.round[id] == round && modulus < circuit.tables[id].moduli;
            let due = (0..tables.len()).filter(is_due);
            gates::run(ring, circuit, due.map(|id| (id, schedule.is_stored(id, modulus))), tables);
            for (id, table) in tables.iter_mut().enumerate() {
                if !schedule.outlives(id, modulus, round) {
                    *table = Table::default();
                }
            }
        }
    }
    Evaluation { tables, cells }
}
