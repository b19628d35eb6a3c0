//! The kernel of attention: `sums[r][lane] += Σ_k rows[r][k] · panel[k][lane]`.
//!
//! Each sum is one chain of fused multiply-adds in the order of `k`, however the work is tiled.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::simd::Simd;
use crate::{outlined, vectorized};

pub const LANES: usize = 8;
/// The rows whose sums fill the registers of AVX2 and NEON.
pub const TILE_ROWS: usize = 6;
/// The steps that memory takes to answer.
const AHEAD: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Lanes<T = f64>(pub [T; LANES]);

/// Row `r` starts at `rows[r * stride]`, and has an entry for each of the panel's.
pub fn accumulate(
    rows: &[f64],
    stride: usize,
    panel: &[Lanes<impl Copy + Into<f64>>],
    sums: &mut [Lanes],
) {
    vectorized!(|simd| {
        let mut done = 0;
        while done < sums.len() {
            let (rows, sums) = (&rows[done * stride..], &mut sums[done..]);
            done += match sums.len() {
                1 => tile::<_, 1>(simd, rows, stride, panel, sums),
                2 | 3 => tile::<_, 2>(simd, rows, stride, panel, sums),
                4 | 5 | 8 => tile::<_, 4>(simd, rows, stride, panel, sums),
                _ => tile::<_, TILE_ROWS>(simd, rows, stride, panel, sums),
            };
        }
    })
}

#[inline(always)]
fn tile<S: Simd, const ROWS: usize>(
    simd: S,
    entries: &[f64],
    stride: usize,
    panel: &[Lanes<impl Copy + Into<f64>>],
    sums: &mut [Lanes],
) -> usize {
    let mut rows = [&entries[..panel.len()]; ROWS];
    let mut totals = [f64x8::splat(simd, 0.0); ROWS];
    for row in 0..ROWS {
        rows[row] = &entries[row * stride..][..panel.len()];
        totals[row] = f64x8::load_array(simd, sums[row].0);
    }
    for (step, lanes) in panel.iter().enumerate() {
        simd.prefetch(panel, step.wrapping_add(AHEAD));
        let mut wide = [0.0; LANES];
        for (wide, lane) in wide.iter_mut().zip(lanes.0) {
            *wide = lane.into();
        }
        let lanes = f64x8::load_array(simd, wide);
        for row in 0..ROWS {
            let entry = f64x8::splat(simd, rows[row][step]);
            totals[row] = outlined!(simd, entry.mul_add_precise(lanes, totals[row]));
        }
    }
    for row in 0..ROWS {
        sums[row].0 = totals[row].to_array();
    }
    ROWS
}
