//! Products with weight matrices, which are read as they are stored.

use std::sync::Arc;

use super::Arithmetic;
use super::dots::{DIGIT_BITS, DIGIT_OFFSET, MOST_ROWS, Weight, products};
use super::threads::{TASK_ENTRIES, each, strips};
use crate::rowwise::{IntegerMatrix, RealMatrix, Reals, Store};
use crate::vectorized;

/// A task's weights stay in the second cache while its runs pass by.
const STRIP_BYTES: usize = 3 << 17;
/// The most runs of a task.
const BLOCK_RUNS: usize = 128;

pub trait Matrix<N>: Sync {
    /// Leaves `out` alone if there is no such row.
    fn copy_row(&self, row: usize, out: &mut [N]);
    /// For each run of `columns` entries, its dot products with the rows.
    fn multiply(&self, runs: &[N], columns: usize) -> Vec<N>;
}

impl Matrix<f64> for Reals {
    fn copy_row(&self, row: usize, out: &mut [f64]) {
        if row < self.size() / out.len() {
            match self.rows(row..row + 1, out.len()) {
                RealMatrix::Single(weights) => widen((*weights).as_ref(), out),
                RealMatrix::Double(weights) => widen((*weights).as_ref(), out),
            }
        }
    }

    fn multiply(&self, runs: &[f64], columns: usize) -> Vec<f64> {
        by_bands(self, runs.len() / columns, columns, |_, band| match band {
            RealMatrix::Single(weights) => real_product(runs, (*weights).as_ref(), columns),
            RealMatrix::Double(weights) => real_product(runs, (*weights).as_ref(), columns),
        })
    }
}

/// Lays side by side the products of so many runs with each band. `multiply` is given its first row.
fn by_bands<B: 'static, N: Arithmetic>(
    store: &Arc<dyn Store<B>>,
    runs: usize,
    columns: usize,
    multiply: impl Fn(usize, B) -> Vec<N>,
) -> Vec<N> {
    let (width, mut out) = (store.size() / columns, Vec::new());
    if runs == 0 {
        return out;
    }
    for (rows, band) in store.bands(columns) {
        let part = multiply(rows.start, band);
        if rows.len() == width {
            return part;
        }
        out.resize(runs * width, N::default());
        for (out, part) in out.chunks_mut(width).zip(part.chunks(rows.len())) {
            out[rows.clone()].copy_from_slice(part);
        }
    }
    out
}

fn real_product<W>(runs: &[f64], weights: &[W], columns: usize) -> Vec<f64>
where
    W: Weight<Entry = f64, Sum = f64>,
{
    let cut = |run: &[f64], _, out: &mut [f64]| out[..columns].copy_from_slice(run);
    product(runs, weights, columns, 1, cut, |_, sums, out| out.copy_from_slice(sums))
}

impl Matrix<i64> for IntegerMatrix {
    fn copy_row(&self, row: usize, out: &mut [i64]) {
        if let Some(&multiplier) = self.multipliers.get(row) {
            widen((*self.mantissas.rows(row..row + 1, out.len())).as_ref(), out);
            out.iter_mut().for_each(|entry| *entry = entry.times(multiplier));
        }
    }

    /// Cuts the entries into as many digits as the largest needs.
    fn multiply(&self, runs: &[i64], columns: usize) -> Vec<i64> {
        let digits = (i64::bits(runs) + 2).div_ceil(DIGIT_BITS);
        let bias = (0..digits).fold(0i64, |bias, _| (bias << DIGIT_BITS) | i64::from(DIGIT_OFFSET));
        let cut = |run: &[i64], digit: usize, out: &mut [i16]| {
            let shift = digit as u32 * DIGIT_BITS;
            vectorized!(|simd| for (out, entry) in out.iter_mut().zip(run) {
                let lifted = (entry.wrapping_add(bias) as u64).wrapping_shr(shift) as i16;
                *out = (lifted & ((1 << DIGIT_BITS) - 1)).wrapping_sub(DIGIT_OFFSET);
            })
        };
        let join = |first: usize, sums: &[i64], out: &mut [i64]| {
            vectorized!(|simd| {
                for sums in sums.chunks(out.len()).rev() {
                    for (out, &sum) in out.iter_mut().zip(sums) {
                        *out = (*out << DIGIT_BITS).plus(sum);
                    }
                }
                for (out, &multiplier) in out.iter_mut().zip(&self.multipliers[first..]) {
                    *out = out.times(multiplier);
                }
            })
        };
        by_bands(&self.mantissas, runs.len() / columns, columns, |top, band| {
            let join = |first: usize, sums: &[i64], out: &mut [i64]| join(top + first, sums, out);
            product(runs, (*band).as_ref(), columns, digits as usize, cut, join)
        })
    }
}

fn widen<W: Copy + Into<N>, N>(row: &[W], out: &mut [N]) {
    out.iter_mut().zip(row).for_each(|(out, &weight)| *out = weight.into());
}

/// `cut` writes one digit of a run. `join` is given the first of some rows of weights and a run's
/// sums with them, digit by digit, and writes the results over zeros.
fn product<N: Arithmetic, W: Weight<Sum = N>>(
    runs: &[N],
    weights: &[W],
    columns: usize,
    digits: usize,
    cut: impl Fn(&[N], usize, &mut [W::Entry]) + Sync,
    join: impl Fn(usize, &[N], &mut [N]) + Sync,
) -> Vec<N> {
    let (height, width) = (runs.len() / columns, weights.len() / columns);
    let stride = columns.next_multiple_of(W::STEP);
    // Starts on a cache line, so that no vector of entries straddles two.
    let mut padded = vec![W::Entry::default(); height * digits * stride + W::STEP];
    let skipped = padded.as_ptr().align_offset(64).min(W::STEP);
    let entries = &mut padded[skipped..][..height * digits * stride];
    let share = TASK_ENTRIES.div_ceil(columns);
    let shares = entries.chunks_mut(share * digits * stride).zip(runs.chunks(share * columns));
    each(shares, |(entries, runs)| {
        for (entries, run) in entries.chunks_mut(digits * stride).zip(runs.chunks(columns)) {
            entries.chunks_mut(stride).enumerate().for_each(|(digit, out)| cut(run, digit, out));
        }
    });

    let mut out = vec![N::default(); height * width];
    let strip = (STRIP_BYTES / size_of::<W>() / columns).clamp(1, 256).next_multiple_of(MOST_ROWS);
    let mut tasks = Vec::new();
    let blocks = entries.chunks(BLOCK_RUNS * digits * stride);
    for (entries, out) in blocks.zip(out.chunks_mut(BLOCK_RUNS * width)) {
        let strips = strips(out.chunks_mut(width), strip).into_iter();
        tasks.extend(strips.enumerate().map(|(index, out)| (entries, index * strip, out)));
    }
    each(tasks.into_iter(), |(entries, first, out)| {
        let rows = out[0].len();
        let sums = products(entries, &weights[first * columns..][..rows * columns], columns);
        sums.chunks(digits * rows).zip(out).for_each(|(sums, out)| join(first, sums, out));
    });
    out
}
