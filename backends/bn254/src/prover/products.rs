//! The two sides of each product, as the table in [`crate::descent`] gives them.

use ark_bn254::Fr;
use rayon::prelude::*;
use vhec_compiler::rowwise::{Layout, Node, Op};

use super::Witness;
use super::cells::{AnySheet, Cells, Passes};
use super::narrow::Narrow;
use super::stack::{Entries, Side};
use crate::combine::{Limbs, combine};
use crate::descent::{Descent, Product};
use crate::vectors::{repeat_each, scale_runs};

pub fn sides<'a>(
    descent: &Descent<'_>,
    Product { node, term, .. }: &Product,
    witness: &'a Witness,
    sheets: &[AnySheet<'_>],
) -> [Side<'a>; 2] {
    let (program, layout) = (&descent.constraints.program, &descent.job.layout);
    let (Node { op, operands, .. }, rows) = (&program.nodes[*node], &descent.weights[term.rows]);
    let [first, second] = [0, operands.len() - 1].map(|at| witness.factor(operands[at]));
    let columns = || scale_runs(&term.columns, &[term.scale]);
    let integers = |table| Side::new(Entries::Integers(table));
    match *op {
        Op::MatMul { matrix } => {
            let left = Cells::from(&first.table()).times_rows(&scale_runs(rows, &[term.scale]));
            let runs = term.columns.chunks(program.matrices[matrix][0]);
            [left, runs.flat_map(|run| sheets[matrix].times_rows(run)).collect()]
                .map(Side::elements)
        }
        Op::Scores => {
            let heads = repeat_each(&columns(), first.width / term.columns.len());
            [
                Side::elements(weighted_keys(second, rows, layout)).weigh_columns(&heads),
                integers(first),
            ]
        }
        Op::Mix => {
            let (weights, keys): (Vec<_>, _) =
                layout.pairs().map(|(row, key)| (rows[row], key)).unzip();
            let columns = weighted_runs(second, &columns(), first.width);
            [
                Side::new(Entries::Picked { columns, rows: keys }).weigh_rows(&weights),
                integers(first),
            ]
        }
        _ if first.width == second.width => {
            [integers(first).weigh_rows(rows).weigh_columns(&columns()), integers(second)]
        }
        _ => {
            let columns = weighted_runs(first, &columns(), second.width);
            let runs = Entries::Picked { columns, rows: (0..rows.len()).collect() };
            [Side::new(runs).weigh_rows(rows), integers(second)]
        }
    }
}

/// Row-major: for each row, the sum of its keys, each times its pair's weight.
fn weighted_keys(keys: &Narrow, mut weights: &[Fr], layout: &Layout) -> Vec<Fr> {
    let table = keys.table();
    let rows: Vec<_> = table.rows().collect();
    let with_weights = |keys: std::ops::Range<usize>| {
        (weights.split_off(..keys.len()).unwrap_or_default(), &rows[keys])
    };
    let tasks: Vec<_> = layout.keys().map(with_weights).collect();
    let sums = tasks
        .into_par_iter()
        .map(|(weights, rows)| combine(&Limbs::new(weights), rows, keys.width));
    sums.collect::<Vec<_>>().concat()
}

/// For each of so many runs of columns, each row's weighted sum over it.
fn weighted_runs(value: &Narrow, weights: &[Fr], runs: usize) -> Vec<Vec<Fr>> {
    let (table, length) = (value.table(), value.width / runs);
    let runs = weights.par_chunks(length).enumerate();
    runs.map(|(run, weights)| Cells::from(&table).times_columns(run * length, weights)).collect()
}
