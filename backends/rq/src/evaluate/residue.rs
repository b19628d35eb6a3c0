//! Runs a round's residue gates: the digits of key switches and the remainders of rescales.

use rayon::prelude::*;
use vhec_compiler::layered::Gate;

use super::Tables;
use crate::Rq;
use crate::batchfold::cells::Cell;
use crate::ring::{Coefficients, Table};
use crate::witness::digits::DIGITS;
use crate::witness::{Layout, Residue};

/// Writes one wire's digit planes. A cheating prover may change the coefficients too.
pub type Advisor<'a, C> = &'a (dyn Fn(&Residue, &mut Coefficients, &mut [C]) + Sync);

pub fn honest_advice<C: Cell>(residue: &Residue, centred: &mut Coefficients, planes: &mut [C]) {
    residue.digits.split(centred, planes);
}

pub fn run<C: Cell>(
    rq: &Rq,
    layout: &Layout,
    round: usize,
    tables: &mut Tables,
    mut cells: &mut [C],
    advisor: Advisor<'_, C>,
) {
    let with_cells = |residue| (residue, cells.split_off_mut(..layout.cells_of(residue)));
    let due = layout.residues.iter().map(with_cells);
    let due: Vec<_> =
        due.filter(|(residue, _)| rq.schedule.round[residue.table] == round).collect();
    let lift = |(residue, cells): (&Residue, Option<&mut [C]>)| {
        (residue.table, lift(rq, residue, tables, cells.unwrap_or_default(), advisor))
    };
    for (id, lifted) in due.into_par_iter().map(lift).collect::<Vec<_>>() {
        tables.iter_mut().zip(lifted).for_each(|(tables, table)| tables[id] = table);
    }
}

/// The residue's table under each of its moduli.
fn lift<C: Cell>(
    rq: &Rq,
    residue: &Residue,
    tables: &Tables,
    cells: &mut [C],
    advisor: Advisor<'_, C>,
) -> Vec<Table> {
    let table = &rq.plan.circuit.tables[residue.table];
    let Gate::Residue { of, modulus: own } = table.gate else { return Vec::new() };
    let (source, rings) = (&tables[own][of], &rq.rings[..table.moduli]);
    let mut lifted: Vec<_> =
        rings.iter().map(|ring| Table::zeros(table.width, ring.height())).collect();
    let planes = cells.par_chunks_mut(DIGITS * rq.plan.degree());
    let wires = Table::wires_across(&mut lifted).into_par_iter().zip(planes).enumerate();
    wires.for_each(|(wire, (mut targets, planes))| {
        let mut write = |modulus: usize, slots: &[_]| {
            targets[modulus].blocks().zip(slots).for_each(|(block, slots)| *block = *slots);
        };
        let slots = source.wire(wire);
        write(own, &slots);
        let mut centred = rings[own].to_coefficients(slots);
        advisor(residue, &mut centred, planes);
        for (modulus, ring) in rings.iter().enumerate().filter(|&(modulus, _)| modulus != own) {
            write(modulus, &ring.to_slots(&centred));
        }
    });
    lifted
}
