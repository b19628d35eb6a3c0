//! The operations that move entries about, or combine them one by one.

use itertools::izip;

use super::threads::tabulate;
use super::{Arithmetic, Matrix};
use crate::layered::Strides;
use crate::rowwise::{Table, view_sources};
use crate::vectorized;

/// Entries that stay in the nearest cache between passes.
const PIECE: usize = 1024;

pub fn slice<N: Arithmetic>(table: &Table<N>, first: usize, width: usize) -> Table<N> {
    view(table, &[width], &Strides { offset: first, steps: vec![1] })
}

pub fn embed<N: Arithmetic>(
    matrix: &impl Matrix<N>,
    inputs: &Table<N>,
    column: usize,
    width: usize,
) -> Table<N> {
    tabulate([inputs.height(), width], width, |first, out| {
        for (row, out) in (first..).zip(out.chunks_mut(width)) {
            if let Some(id) = inputs.row(row)[column].index() {
                matrix.copy_row(id, out);
            }
        }
    })
}

pub fn linear<N: Arithmetic>(
    operands: &[&Table<N>],
    factors: &[N],
    offset: N,
    height: usize,
    width: usize,
) -> Table<N> {
    let one = N::from_index(1);
    tabulate([height, width], width, |first, out| {
        vectorized!(|simd| for (piece, out) in out.chunks_mut(PIECE).enumerate() {
            out.fill(offset);
            for (operand, &factor) in operands.iter().zip(factors) {
                let terms = out.iter_mut().zip(&operand.values[first * width + piece * PIECE..]);
                if factor == one {
                    for (sum, &term) in terms {
                        *sum = sum.plus(term);
                    }
                } else {
                    for (sum, &term) in terms {
                        *sum = sum.plus(factor.times(term));
                    }
                }
            }
        })
    })
}

pub fn multiply<N: Arithmetic>(left: &Table<N>, right: &Table<N>) -> Table<N> {
    let run = left.width / right.width;
    tabulate([left.height(), left.width], left.width, |first, out: &mut [N]| {
        let left = &left.values[first * left.width..];
        let right = &right.values[first * right.width..];
        vectorized!(|simd| if run == 1 {
            for (out, left, right) in izip!(out, left, right) {
                *out = left.times(*right);
            }
        } else {
            for (out, left, right) in izip!(out.chunks_mut(run), left.chunks(run), right) {
                for (out, left) in out.iter_mut().zip(left) {
                    *out = left.times(*right);
                }
            }
        })
    })
}

pub fn view<N: Arithmetic>(table: &Table<N>, shape: &[usize], strides: &Strides) -> Table<N> {
    let width = shape.iter().product();
    // A long last axis of consecutive entries is copied whole.
    let (run, outer) = match (shape, &strides.steps[..]) {
        ([outer @ .., run @ 8..=usize::MAX], [.., 1]) => (*run, outer),
        _ => (1, shape),
    };
    let sources = view_sources(outer, strides);
    tabulate([table.height(), width], width, |first, out| {
        for (row, out) in (first..).zip(out.chunks_mut(width)) {
            let row = table.row(row);
            if run == 1 {
                out.iter_mut().zip(&sources).for_each(|(out, &source)| *out = row[source]);
            } else {
                for (out, &source) in out.chunks_mut(run).zip(&sources) {
                    out.copy_from_slice(&row[source..][..run]);
                }
            }
        }
    })
}

pub fn concat<N: Arithmetic>(parts: &[&Table<N>], height: usize) -> Table<N> {
    let width = parts.iter().map(|part| part.width).sum();
    tabulate([height, width], width, |first, out| {
        let mut column = 0;
        for part in parts {
            for (row, out) in (first..).zip(out.chunks_mut(width)) {
                copy(part.row(row), &mut out[column..][..part.width]);
            }
            column += part.width;
        }
    })
}

/// The rows of `table` that `source` names.
pub fn pick<N: Arithmetic>(
    table: &Table<N>,
    height: usize,
    source: impl Fn(usize) -> usize + Sync,
) -> Table<N> {
    tabulate([height, table.width], table.width, |first, out| {
        for (row, out) in (first..).zip(out.chunks_mut(table.width)) {
            copy(table.row(source(row)), out);
        }
    })
}

/// Spares a single entry the call that copies a slice.
#[inline(always)]
pub fn copy<N: Copy>(from: &[N], to: &mut [N]) {
    match (from, to) {
        ([from], [to]) => *to = *from,
        (from, to) => to.copy_from_slice(from),
    }
}
