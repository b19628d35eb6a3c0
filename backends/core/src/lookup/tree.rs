//! Builds a tree of fractions, in the row order that its sumchecks read.
//!
//! Row `x` of a level is `[p0, q1, q0, p1]`: block `x` of the numerators and denominators in the
//! level's lower (0) and upper (1) half. It adds up to block `x` of the level above.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::field::PackedField;
use crate::simd::Simd;
use crate::vectorized;

pub type Row<F> = [<F as PackedField>::Block; 4];

/// Writes the rows of a tree's lowest level, from the given one on.
pub type Fill<'a, F> = &'a (dyn Fn(usize, &mut [Row<F>]) + Sync);

const TILE_ROWS: usize = 16;

/// Builds the levels above the lowest, which has as many rows as `rows` and is not stored. The level
/// of `n` rows lies at `n..2n`. Gives the numerators and denominators of the top block.
pub fn build<F: PackedField>(field: &F, rows: &mut [Row<F>], fill: Fill<'_, F>) -> [F::Block; 2] {
    let mut height = rows.len() / 2;
    let scratch = || [(); 2].map(|()| bytemuck::zeroed_vec(TILE_ROWS.min(height)));
    let tiles = rows[height..].par_chunks_mut(TILE_ROWS).enumerate();
    tiles.for_each_init(scratch, |[lows, highs], (tile, sums)| {
        fill(tile * TILE_ROWS, lows);
        fill(height + tile * TILE_ROWS, highs);
        add_rows(*field, sums, lows, highs);
    });
    while height > 1 {
        let (above, level) = rows[height / 2..2 * height].split_at_mut(height / 2);
        height /= 2;
        above.par_chunks_mut(TILE_ROWS).enumerate().for_each(|(tile, sums)| {
            add_rows(*field, sums, &level[tile * TILE_ROWS..], &level[height + tile * TILE_ROWS..]);
        });
    }
    let mut top = [[Zeroable::zeroed(); 4]];
    add_rows(*field, &mut top, &rows[1..], &rows[1..]);
    [top[0][0], top[0][2]]
}

fn add_rows<F: PackedField>(field: F, sums: &mut [Row<F>], lows: &[Row<F>], highs: &[Row<F>]) {
    vectorized!(|simd| for (sum, (low, high)) in sums.iter_mut().zip(lows.iter().zip(highs)) {
        for (half, row) in [low, high].into_iter().enumerate() {
            [sum[3 * half], sum[2 - half]] = add_fractions(simd, &field, row);
        }
    });
}

#[inline(always)]
fn add_fractions<S: Simd, F: PackedField>(simd: S, field: &F, row: &Row<F>) -> [F::Block; 2] {
    let ([p0, q1, q0, p1], zero) = (row, &Zeroable::zeroed());
    let numerator = field.mul_add(simd, p1, q0, &field.mul_add(simd, p0, q1, zero));
    [numerator, field.mul_add(simd, q0, q1, zero)]
}

/// Turns rows `[a, b, c, d]` of leaf denominators into rows of `1/a + 1/c` and `1/b + 1/d`.
pub fn pair_unit_fractions<F: PackedField>(field: F, rows: &mut [Row<F>]) {
    vectorized!(|simd| for row in rows.iter_mut() {
        let ([a, b, c, d], zero) = (&*row, &Zeroable::zeroed());
        let (p0, p1) = (field.add_blocks(simd, a, c), field.add_blocks(simd, b, d));
        *row = [p0, field.mul_add(simd, b, d, zero), field.mul_add(simd, a, c, zero), p1];
    });
}

/// Replaces each row's `p1` by `p1 + merge·q1`.
pub fn merge_rows<F: PackedField>(field: F, rows: &mut [Row<F>], merge: F::Factor) {
    vectorized!(|simd| for [_, q1, _, p1] in rows.iter_mut() {
        *p1 = field.scale_add(simd, &merge, q1, p1);
    });
}
