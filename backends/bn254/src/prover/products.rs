//! The two sides of each product, as the table in [`crate::descent`] gives them.

use ark_bn254::Fr;
use rayon::prelude::*;
use vhec_compiler::rowwise::{Id, Node, Op, Table};
use vhec_core::field::PackedField;

use super::cells::{AnySheet, Cells, Passes};
use super::stack::Side;
use crate::combine::{Limbs, combine};
use crate::descent::{Descent, Product};
use crate::field::Scalars;
use crate::vectors::scale_runs;

pub fn sides<'a>(
    descent: &Descent<'_>,
    Product { node, term, .. }: &Product,
    value: &impl Fn(Id) -> &'a Table<i64>,
    sheets: &[AnySheet<'_>],
) -> [Side<'a>; 2] {
    let (program, layout) = (&descent.constraints.program, &descent.job.layout);
    let (Node { op, operands, .. }, rows) = (&program.nodes[*node], &descent.weights[term.rows]);
    let (first, second) = (value(operands[0]), value(operands[operands.len() - 1]));
    let columns = || scale_runs(&term.columns, &[term.scale]);
    let elements = |values: Vec<Fr>| Side::Elements(values.into());
    match *op {
        Op::MatMul { matrix } => {
            let runs = term.columns.chunks(program.matrices[matrix][0]);
            let right = runs.flat_map(|run| sheets[matrix].times_rows(run)).collect();
            let left = Cells::from(first).times_rows(&scale_runs(rows, &[term.scale]));
            [elements(left), elements(right)]
        }
        Op::Scores => {
            let (keys, columns, mut pairs) = (second.rows().collect::<Vec<_>>(), columns(), rows);
            let with_weights = |range: std::ops::Range<usize>| {
                (pairs.split_off(..range.len()).unwrap_or_default(), &keys[range])
            };
            let tasks: Vec<_> = layout.keys().map(with_weights).collect();
            let one_row = |(weights, keys)| {
                scale_runs(&combine(&Limbs::new(weights), keys, second.width), &columns)
            };
            [
                elements(tasks.into_par_iter().map(one_row).collect::<Vec<_>>().concat()),
                Side::Integers(first),
            ]
        }
        Op::Mix => {
            let heads = weighted_runs(second, &columns(), first.width);
            let pairs: Vec<_> = layout.pairs().map(|(row, key)| (rows[row], key)).collect();
            [elements(pick(&heads, &pairs)), Side::Integers(first)]
        }
        _ if first.width == second.width => {
            let columns = columns().into_iter().map(|weight| Scalars.factor(weight)).collect();
            let left = Side::Weighted { table: first, rows: Scalars.pack_all(rows), columns };
            [left, Side::Integers(second)]
        }
        _ => {
            let runs = weighted_runs(first, &columns(), second.width);
            let rows: Vec<_> = rows.iter().copied().zip(0..).collect();
            [elements(pick(&runs, &rows)), Side::Integers(second)]
        }
    }
}

/// For each of so many runs of columns, each row's weighted sum over it.
fn weighted_runs(table: &Table<i64>, weights: &[Fr], runs: usize) -> Vec<Vec<Fr>> {
    let (cells, length) = (Cells::from(table), table.width / runs);
    let runs = weights.par_chunks(length).enumerate();
    runs.map(|(run, weights)| cells.times_columns(run * length, weights)).collect()
}

/// Row-major: each of the named rows of `columns`, times its weight.
fn pick(columns: &[Vec<Fr>], rows: &[(Fr, usize)]) -> Vec<Fr> {
    let entry = |at: usize| {
        let (weight, row) = rows[at / columns.len()];
        weight * columns[at % columns.len()][row]
    };
    (0..rows.len() * columns.len()).into_par_iter().with_min_len(1 << 11).map(entry).collect()
}
