//! The kernel of matrix products: dot products of a few runs with a few rows of weights at once.
//!
//! A dot product is summed span by span. Within a span each lane takes every eighth term, or pair
//! of terms, and then neighbouring lanes are added. No tile or vector width changes that order.

use bytemuck::{Pod, cast_slice};
use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, i16x32, i32x16, i64x8, u64x8};

use super::Arithmetic;
use crate::simd::Simd;
use crate::{outlined, vectorized};

const SPAN: usize = 1024;
/// The most rows of weights in a tile.
pub const MOST_ROWS: usize = 4;
/// A digit lies in `-1023..=1024`. So its product with a weight is in `-2^25..2^25`, and the 64
/// products that a span gives a lane fit 32 bits.
pub const DIGIT_BITS: u32 = 11;
pub const DIGIT_OFFSET: i16 = (1 << (DIGIT_BITS - 1)) - 1;

pub trait Weight: Pod + Default + Sync {
    /// What a weight multiplies.
    type Entry: Pod + Default + Send + Sync;
    /// A vector's worth of each.
    type Weights: Pod;
    type Entries: Pod;
    type Sum: Arithmetic;
    type Factors<S: Simd>: Copy;
    type Partial<S: Simd>: Copy;
    type Lanes<S: Simd>: SimdBase<S, Element = Self::Sum>;
    const STEP: usize = size_of::<Self::Weights>() / size_of::<Self>();

    fn load_weights<S: Simd>(simd: S, weights: &Self::Weights) -> Self::Factors<S>;
    fn load_entries<S: Simd>(simd: S, entries: &Self::Entries) -> Self::Factors<S>;
    fn start<S: Simd>(simd: S) -> Self::Partial<S>;
    fn add<S: Simd>(sum: Self::Partial<S>, factors: [Self::Factors<S>; 2]) -> Self::Partial<S>;
    /// Eight lanes that sum to the dot product.
    fn finish<S: Simd>(sum: Self::Partial<S>) -> Self::Lanes<S>;
}

impl Weight for i16 {
    type Entry = i16;
    type Weights = [i16; 32];
    type Entries = [i16; 32];
    type Sum = i64;
    type Factors<S: Simd> = i16x32<S>;
    type Partial<S: Simd> = i32x16<S>;
    type Lanes<S: Simd> = i64x8<S>;

    #[inline(always)]
    fn load_weights<S: Simd>(simd: S, weights: &[i16; 32]) -> i16x32<S> {
        i16x32::from_slice(simd, weights)
    }

    #[inline(always)]
    fn load_entries<S: Simd>(simd: S, entries: &[i16; 32]) -> i16x32<S> {
        i16x32::from_slice(simd, entries)
    }

    /// Lifts each lane by 2^31, so that it can be widened without its sign.
    #[inline(always)]
    fn start<S: Simd>(simd: S) -> i32x16<S> {
        i32x16::splat(simd, i32::MIN)
    }

    #[inline(always)]
    fn add<S: Simd>(sum: i32x16<S>, [a, b]: [i16x32<S>; 2]) -> i32x16<S> {
        outlined!(sum.simd, sum + a.pairwise_dot_product(b))
    }

    #[inline(always)]
    fn finish<S: Simd>(sum: i32x16<S>) -> i64x8<S> {
        let pairs: u64x8<S> = sum.bitcast();
        outlined!(sum.simd, ((pairs & u64::from(u32::MAX)) + (pairs >> 32) - (1 << 32)).bitcast())
    }
}

macro_rules! real_weight {
    ($weight:ty, |$simd:ident, $weights:ident| $load:expr) => {
        impl Weight for $weight {
            type Entry = f64;
            type Weights = [Self; 8];
            type Entries = [f64; 8];
            type Sum = f64;
            type Factors<S: Simd> = f64x8<S>;
            type Partial<S: Simd> = f64x8<S>;
            type Lanes<S: Simd> = f64x8<S>;

            #[inline(always)]
            fn load_weights<S: Simd>($simd: S, $weights: &[Self; 8]) -> f64x8<S> {
                $load
            }

            #[inline(always)]
            fn load_entries<S: Simd>(simd: S, entries: &[f64; 8]) -> f64x8<S> {
                f64x8::from_slice(simd, entries)
            }

            #[inline(always)]
            fn start<S: Simd>(simd: S) -> f64x8<S> {
                f64x8::splat(simd, 0.0)
            }

            #[inline(always)]
            fn add<S: Simd>(sum: f64x8<S>, [a, b]: [f64x8<S>; 2]) -> f64x8<S> {
                outlined!(sum.simd, a.mul_add_precise(b, sum))
            }

            #[inline(always)]
            fn finish<S: Simd>(sum: f64x8<S>) -> f64x8<S> {
                sum
            }
        }
    };
}

real_weight!(f64, |simd, weights| f64x8::from_slice(simd, weights));
real_weight!(f32, |simd, weights| {
    let (low, high) = f32x8::from_slice(simd, weights).widen();
    low.combine(high)
});

/// For each run of `entries`, its dot products with the rows of `weights`. Zeros pad each run to
/// whole vectors.
pub fn products<W: Weight>(entries: &[W::Entry], weights: &[W], columns: usize) -> Vec<W::Sum> {
    let (stride, rows) = (columns.next_multiple_of(W::STEP), weights.len() / columns);
    let whole_rows = rows.next_multiple_of(MOST_ROWS);
    if [stride, whole_rows] != [columns, rows] {
        let mut padded = vec![W::default(); whole_rows * stride];
        for (padded, row) in padded.chunks_mut(stride).zip(weights.chunks(columns)) {
            padded[..columns].copy_from_slice(row);
        }
        let sums = products(entries, &padded, stride);
        return sums.chunks(whole_rows).flat_map(|sums| &sums[..rows]).copied().collect();
    }
    let mut sums = vec![W::Sum::default(); entries.len() / columns * rows];
    let (mut runs, mut out) = (cast_slice(entries), &mut sums[..]);
    let (weights, length) = (cast_slice(weights), columns / W::STEP);
    while !runs.is_empty() {
        // The sums of a tile, and its factors, fill the registers.
        let done = vectorized!(|simd| match (has_wide_registers(simd), runs.len() / length) {
            (true, 4..) => tiles::<_, W, 4, 4>(simd, runs, weights, length, out),
            (true, 3) => tiles::<_, W, 3, 4>(simd, runs, weights, length, out),
            (true, 2) => tiles::<_, W, 2, 4>(simd, runs, weights, length, out),
            (false, 3 | 5..) => tiles::<_, W, 3, 2>(simd, runs, weights, length, out),
            (false, 2 | 4) => tiles::<_, W, 2, 2>(simd, runs, weights, length, out),
            _ => tiles::<_, W, 1, 4>(simd, runs, weights, length, out),
        });
        (runs, out) = (&runs[done * length..], &mut out[done * rows..]);
    }
    sums
}

#[inline(always)]
fn has_wide_registers<S: Simd>(_: S) -> bool {
    S::f64s::LEN == 8
}

/// The first `RUNS` runs with every row. Each has `length` vectors.
#[inline(always)]
fn tiles<S: Simd, W: Weight, const RUNS: usize, const ROWS: usize>(
    simd: S,
    runs: &[W::Entries],
    weights: &[W::Weights],
    length: usize,
    sums: &mut [W::Sum],
) -> usize {
    let (rows, span) = (weights.len() / length, SPAN / W::STEP);
    for start in (0..length).step_by(span) {
        let steps = span.min(length - start);
        let left: [_; RUNS] = pieces(&runs[start..], length, steps);
        for first in (0..rows).step_by(ROWS) {
            let right: [_; ROWS] = pieces(&weights[first * length + start..], length, steps);
            let mut partials = [[W::start(simd); ROWS]; RUNS];
            for step in 0..steps {
                for row in 0..ROWS {
                    simd.prefetch(right[row], step.wrapping_add(ROWS.wrapping_mul(length)));
                    let weights = W::load_weights(simd, &right[row][step]);
                    for run in 0..RUNS {
                        let entries = W::load_entries(simd, &left[run][step]);
                        partials[run][row] = W::add(partials[run][row], [entries, weights]);
                    }
                }
            }
            let mut totals = [W::finish(W::start(simd)); RUNS];
            for run in 0..RUNS {
                totals[run] = sum_lanes::<S, W, ROWS>(simd, partials[run]);
            }
            for (run, totals) in totals.into_iter().enumerate() {
                let sums = &mut sums[run * rows + first..][..ROWS];
                for (sum, &total) in sums.iter_mut().zip(totals.as_slice()) {
                    *sum = sum.plus(total);
                }
            }
        }
    }
    RUNS
}

#[inline(always)]
fn pieces<T, const COUNT: usize>(all: &[T], stride: usize, length: usize) -> [&[T]; COUNT] {
    let mut pieces = [&all[..length]; COUNT];
    for (index, piece) in pieces.iter_mut().enumerate() {
        *piece = &all[index * stride..][..length];
    }
    pieces
}

/// The sum of each vector's lanes, in the first lanes of the result. `ROWS` is 2 or 4.
#[inline(always)]
fn sum_lanes<S: Simd, W: Weight, const ROWS: usize>(
    simd: S,
    partials: [W::Partial<S>; ROWS],
) -> W::Lanes<S> {
    let low = neighbours(simd, W::finish(partials[0]), W::finish(partials[1]));
    let high = neighbours(simd, W::finish(partials[ROWS - 2]), W::finish(partials[ROWS - 1]));
    let halves = neighbours(simd, low, high);
    neighbours(simd, halves, halves)
}

#[inline(always)]
fn neighbours<S: Simd, V: SimdBase<S>>(simd: S, a: V, b: V) -> V {
    outlined!(simd, a.unzip_low(b) + a.unzip_high(b))
}
