//! Sums and maxima, over runs of a row or over a row's keys.

use itertools::izip;

use super::rows::copy;
use super::threads::{TASK_ENTRIES, each, split, tabulate};
use super::{Arithmetic, Frame};
use crate::rowwise::{Along, Domain, Table};
use crate::vectorized;

/// A long run is reduced in this many interleaved parts, whatever the processor's vectors hold.
const PARTS: usize = 16;

pub fn sum<N: Arithmetic>(table: &Table<N>, along: Along, frame: &Frame) -> Table<N> {
    reduce(table, along, frame, N::plus)
}

pub fn max<N: Arithmetic>(table: &Table<N>, along: Along, frame: &Frame) -> Table<N> {
    reduce(table, along, frame, N::greater)
}

fn reduce<N: Arithmetic>(
    table: &Table<N>,
    along: Along,
    frame: &Frame,
    join: impl Fn(N, N) -> N + Copy + Sync,
) -> Table<N> {
    let width = table.width;
    match along {
        Along::Run(run) => tabulate([table.height(), width / run], width, |first, out| {
            let runs = table.values[first * width..].chunks(run);
            vectorized!(|simd| for (out, run) in out.iter_mut().zip(runs) {
                *out = reduce_run(run, join);
            })
        }),
        Along::Keys => {
            let rows = frame.height(Domain::Rows);
            tabulate([rows, width], table.values.len() / rows.max(1), |first, out| {
                vectorized!(|simd| for (row, out) in (first..).zip(out.chunks_mut(width)) {
                    reduce_rows(&table.values[frame.entries(row..row + 1, width)], out, join);
                })
            })
        }
    }
}

#[inline(always)]
fn reduce_run<N: Copy>(run: &[N], join: impl Fn(N, N) -> N) -> N {
    let (whole, rest) = run.as_chunks::<PARTS>();
    let (mut result, rest) = match whole.split_first() {
        None => (rest[0], &rest[1..]),
        Some((&(mut parts), later)) => {
            for entries in later {
                for part in 0..PARTS {
                    parts[part] = join(parts[part], entries[part]);
                }
            }
            (parts[1..].iter().copied().fold(parts[0], &join), rest)
        }
    };
    for &entry in rest {
        result = join(result, entry);
    }
    result
}

#[inline(always)]
fn reduce_rows<N: Copy>(rows: &[N], out: &mut [N], join: impl Fn(N, N) -> N) {
    let (first, later) = rows.split_at(out.len());
    copy(first, out);
    for row in later.chunks_exact(out.len()) {
        for (out, &entry) in out.iter_mut().zip(row) {
            *out = join(*out, entry);
        }
    }
}

pub fn argmax<N: Arithmetic>(table: &Table<N>, run: usize) -> Table<N> {
    tabulate([table.height(), table.width / run], table.width, |first, out| {
        let runs = table.values[first * table.width..].chunks(run);
        vectorized!(|simd| for (out, run) in out.iter_mut().zip(runs) {
            let most = reduce_run(run, N::greater);
            *out = N::from_index(run.iter().position(|&entry| entry == most).unwrap_or(0));
        })
    })
}

pub fn shortfall_in_runs<N: Arithmetic>(table: &Table<N>, run: usize) -> Table<N> {
    tabulate([table.height(), table.width], table.width, |first, out| {
        let runs = table.values[first * table.width..].chunks(run);
        vectorized!(|simd| for (out, run) in out.chunks_mut(run).zip(runs) {
            let most = reduce_run(run, N::greater);
            for (out, &entry) in out.iter_mut().zip(run) {
                *out = most.minus(entry);
            }
        })
    })
}

pub fn shortfall_in_keys<N: Arithmetic>(table: &Table<N>, frame: &Frame) -> Table<N> {
    let (width, maxima) = (table.width, max(table, Along::Keys, frame));
    tabulate_pairs(frame, width, |row, out| {
        let (pairs, most) = (&table.values[frame.entries(row..row + 1, width)], maxima.row(row));
        vectorized!(|simd| for (out, pair) in out.chunks_mut(width).zip(pairs.chunks(width)) {
            for (out, most, &entry) in izip!(out, most, pair) {
                *out = most.minus(entry);
            }
        })
    })
}

/// Gives each pair its row's value.
pub fn spread<N: Arithmetic>(table: &Table<N>, frame: &Frame) -> Table<N> {
    tabulate_pairs(frame, table.width, |row, out| {
        out.chunks_mut(table.width).for_each(|out| copy(table.row(row), out));
    })
}

/// `fill` writes all the pairs of a row.
fn tabulate_pairs<N: Arithmetic>(
    frame: &Frame,
    width: usize,
    fill: impl Fn(usize, &mut [N]) + Sync,
) -> Table<N> {
    let mut values = vec![N::default(); frame.height(Domain::Pairs) * width];
    let (height, tasks) = (frame.height(Domain::Rows), values.len() / TASK_ENTRIES + 1);
    let mut rows = split(&mut values, (0..height).map(|row| frame.keys(row) * width));
    let share = height.div_ceil(tasks).max(1);
    each(rows.chunks_mut(share).enumerate(), |(task, rows)| {
        (task * share..).zip(rows).for_each(|(row, out)| fill(row, out));
    });
    Table { width, values }
}
