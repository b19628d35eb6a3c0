//! Products with weight matrices, which are read as they are stored.

use super::Arithmetic;
use super::arithmetic::Limb;
use super::panels::{LANES, Lanes, accumulate};
use super::threads::{each, strips, tabulate};
use crate::rowwise::{IntegerMatrix, RealMatrix};
use crate::vectorized;

/// A task's rows, by the entries that it multiplies at once, fit the second cache.
const BLOCK_ROWS: usize = 192;
/// A panel of this length fits the first cache.
const DEPTH: usize = 192;
/// Multiplications that are worth a task.
pub const TASK_PRODUCTS: usize = 1 << 17;

pub trait Matrix<N>: Sync {
    /// Leaves `out` alone if there is no such row.
    fn copy_row(&self, row: usize, out: &mut [N]);
    /// For each run of `columns` entries, its dot products with the rows.
    fn multiply(&self, runs: &[N], columns: usize) -> Vec<N>;
}

impl Matrix<f64> for RealMatrix {
    fn copy_row(&self, row: usize, out: &mut [f64]) {
        match self {
            Self::Single(weights) => widen((**weights).as_ref(), row, out),
            Self::Double(weights) => widen((**weights).as_ref(), row, out),
        }
    }

    fn multiply(&self, runs: &[f64], columns: usize) -> Vec<f64> {
        match self {
            Self::Single(weights) => product(runs, (**weights).as_ref(), columns),
            Self::Double(weights) => product(runs, (**weights).as_ref(), columns),
        }
    }
}

impl Matrix<i64> for IntegerMatrix {
    fn copy_row(&self, row: usize, out: &mut [i64]) {
        if let Some(&multiplier) = self.multipliers.get(row) {
            widen((*self.mantissas).as_ref(), row, out);
            out.iter_mut().for_each(|entry| *entry = entry.times(multiplier));
        }
    }

    fn multiply(&self, runs: &[i64], columns: usize) -> Vec<i64> {
        let (mantissas, rows) = ((*self.mantissas).as_ref(), self.multipliers.len());
        let parts = Limb::exact(runs, i16::BITS - 1, columns).into_iter().map(|limb| {
            let limbs = tabulate([runs.len(), 1], 1, |first, out| {
                vectorized!(|simd| for (out, entry) in out.iter_mut().zip(&runs[first..]) {
                    *out = entry.limb(limb);
                })
            });
            (product(&limbs.values, mantissas, columns), limb.shift)
        });
        let parts: Vec<_> = parts.collect();
        let join = |first: usize, out: &mut [i64]| {
            vectorized!(|simd| {
                for (part, shift) in &parts {
                    for (out, &part) in out.iter_mut().zip(&part[first * rows..]) {
                        *out = out.plus_part(part, *shift);
                    }
                }
                for out in out.chunks_mut(rows) {
                    for (out, &multiplier) in out.iter_mut().zip(&self.multipliers) {
                        *out = out.times(multiplier);
                    }
                }
            })
        };
        tabulate([runs.len() / columns, rows], rows, join).values
    }
}

fn widen<W: Copy + Into<N>, N>(weights: &[W], row: usize, out: &mut [N]) {
    if let Some(row) = weights.chunks(out.len()).nth(row) {
        out.iter_mut().zip(row).for_each(|(out, &weight)| *out = weight.into());
    }
}

fn product<W: Copy + Into<f64> + Sync>(runs: &[f64], weights: &[W], columns: usize) -> Vec<f64> {
    let (height, width) = (runs.len() / columns, weights.len() / columns);
    let mut out = vec![0.0; height * width];
    let block = height.div_ceil(height.div_ceil(BLOCK_ROWS).max(1)).max(1);
    let strip = (TASK_PRODUCTS / (block * columns)).max(64).next_multiple_of(LANES);
    let mut tasks = Vec::new();
    for (runs, out) in runs.chunks(block * columns).zip(out.chunks_mut(block * width)) {
        let strips = strips(out.chunks_mut(width), strip).into_iter();
        tasks.extend(strips.zip(weights.chunks(strip * columns)).map(|task| (runs, task)));
    }
    each(tasks.into_iter(), |(runs, (mut out, weights))| {
        multiply_block(runs, weights, columns, &mut out);
    });
    out
}

fn multiply_block<W: Copy + Into<f64>>(
    runs: &[f64],
    weights: &[W],
    columns: usize,
    out: &mut [&mut [f64]],
) {
    let (height, groups) = (out.len(), weights.chunks(LANES * columns));
    let mut sums = vec![Lanes::default(); groups.len() * height];
    let mut panel = [Lanes::default(); DEPTH];
    for start in (0..columns).step_by(DEPTH) {
        let panel = &mut panel[..DEPTH.min(columns - start)];
        for (group, sums) in groups.clone().zip(sums.chunks_mut(height)) {
            for (lane, weights) in group.chunks(columns).enumerate() {
                for (lanes, &weight) in panel.iter_mut().zip(&weights[start..]) {
                    lanes.0[lane] = weight.into();
                }
            }
            accumulate(&runs[start..], columns, panel, sums);
        }
    }
    for (row, out) in out.iter_mut().enumerate() {
        for (group, out) in out.chunks_mut(LANES).enumerate() {
            out.iter_mut().zip(sums[group * height + row].0).for_each(|(out, sum)| *out = sum);
        }
    }
}
