//! Runs a round's linear, product and output gates under one modulus, a row at a time.

use rayon::prelude::*;
use vhec_compiler::layered::{self, Circuit, Gate, ProductTerm, TableId};
use vhec_core::field::{Field, PackedField};
use vhec_core::vectorized;

use super::linear::LinearMap;
use crate::ring::{Block, Ring, SlotField, Table};

struct Step<'a> {
    table: TableId,
    width: usize,
    is_stored: bool,
    action: Action<'a>,
}

enum Action<'a> {
    Linear(LinearMap),
    Product(&'a [ProductTerm]),
    Copy(TableId),
}

/// The bytes that a gate takes while it runs: a row for each thread, and its wiring.
pub fn memory(circuit: &Circuit, table: &layered::Table) -> usize {
    let wirings = match &table.gate {
        Gate::Linear { terms, .. } => terms.as_slice(),
        _ => &[],
    };
    let wirings = wirings.iter().map(|&(wiring, _)| LinearMap::memory(&circuit.wirings[wiring]));
    rayon::current_num_threads() * table.width * size_of::<Block>() + wirings.sum::<usize>()
}

/// `due` names the tables to compute, in order, and whether each is stored in `tables`.
pub fn run(
    ring: &Ring,
    circuit: &Circuit,
    due: impl Iterator<Item = (TableId, bool)>,
    tables: &mut [Table],
) {
    let step = |(table, is_stored): (TableId, bool)| {
        let width = circuit.tables[table].width;
        let action = match &circuit.tables[table].gate {
            Gate::Linear { terms, bias, divisor } => {
                Action::Linear(LinearMap::new(*ring.prime(), circuit, terms, bias, *divisor))
            }
            Gate::Product(terms) => Action::Product(terms),
            Gate::Output { of } => Action::Copy(*of),
            Gate::Public(_) | Gate::Residue { .. } => return None,
        };
        Some(Step { table, width, is_stored, action })
    };
    let steps: Vec<_> = due.collect::<Vec<_>>().into_par_iter().filter_map(step).collect();
    let stored = steps.iter().filter(|step| step.is_stored);
    let mut results: Vec<_> =
        stored.clone().map(|step| Table::zeros(step.width, ring.height())).collect();

    let mut rows: Vec<Vec<&mut [Block]>> = (0..ring.height()).map(|_| Vec::new()).collect();
    for Table { width, blocks } in &mut results {
        rows.iter_mut().zip(blocks.chunks_mut(*width)).for_each(|(rows, row)| rows.push(row));
    }
    let scratch: usize = steps.iter().filter(|step| !step.is_stored).map(|step| step.width).sum();
    let share = ring.height().div_ceil(4 * rayon::current_num_threads());
    rows.into_par_iter().enumerate().with_min_len(share).for_each_init(
        || vec![Block::default(); scratch],
        |scratch, (at, stored)| run_row(&ring.field, &steps, tables, at, stored, scratch),
    );
    stored.zip(results).for_each(|(step, result)| tables[step.table] = result);
}

fn run_row<'a>(
    field: &SlotField,
    steps: &[Step<'_>],
    tables: &'a [Table],
    at: usize,
    stored: Vec<&'a mut [Block]>,
    mut scratch: &'a mut [Block],
) {
    let mut rows: Vec<&[Block]> = tables.iter().map(|table| table.row(at)).collect();
    let mut stored = stored.into_iter();
    for step in steps {
        let out = if step.is_stored { stored.next() } else { scratch.split_off_mut(..step.width) };
        let out = out.unwrap_or_default();
        match &step.action {
            Action::Linear(map) => map.apply(&rows, out),
            Action::Product(terms) => multiply(*field, terms, &rows, out),
            Action::Copy(of) => out.copy_from_slice(rows[*of]),
        }
        rows[step.table] = out;
    }
}

fn multiply(field: SlotField, terms: &[ProductTerm], rows: &[&[Block]], out: &mut [Block]) {
    out.fill(Block::default());
    for term in terms {
        let factor = field.prime.centred(field.number(term.factor.into())[0]);
        let operands = rows[term.left].iter().zip(rows[term.right].iter().cycle());
        vectorized!(|simd| for (sum, (&(mut left), right)) in out.iter_mut().zip(operands) {
            if factor != 1.0 {
                left = field.scale_block(simd, &left, factor);
            }
            *sum = field.mul_add(simd, &left, right, sum);
        });
    }
}
