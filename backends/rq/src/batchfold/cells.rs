//! Linear maps on a matrix of small integers, which never become field elements themselves.

use std::array::from_fn;

use rayon::prelude::*;
use vhec_core::field::LANES;
use vhec_core::simd::Simd;
use vhec_core::vectorized;

use super::{Block, Element, PRIME};
use crate::arithmetic::{Extension, Lanes, Prime, ProductSum, fma, splat};

/// `u16`, unless a cheating prover needs room for a cell that is out of range.
pub trait Cell: Copy + Default + From<u16> + Into<u32> + Into<f64> + Send + Sync {}
impl<C: Copy + Default + From<u16> + Into<u32> + Into<f64> + Send + Sync> Cell for C {}

pub const CELL_BITS: usize = 16;
/// The cells that a residue is cut into.
pub const LIMBS: usize = 3;
/// A dot product of so many cells and limbs is below `P`.
pub const MAX_DOT_LENGTH: usize = 1 << 16;
const _: () = assert!((MAX_DOT_LENGTH as u64) * (u16::MAX as u64).pow(2) < PRIME.value);

/// The vectors of a row that are worked on at a time. Rows are a multiple of this long.
pub const TILE: usize = 64;
const TILE_CELLS: usize = TILE * LANES;
const ROWS_PER_TASK: usize = 32;

/// Cuts weights into `D · LIMBS` rows of cells: row `LIMBS·t + k` is limb `k` of coordinate `t`.
pub fn limbs<const D: usize>(prime: &Prime, weights: &[[Lanes; D]]) -> Vec<u16> {
    let mut rows = vec![0; D * LIMBS * weights.len() * LANES];
    rows.par_chunks_mut(weights.len() * LANES).enumerate().for_each(|(row, cells)| {
        let (coordinate, shift) = (row / LIMBS, row % LIMBS * CELL_BITS);
        vectorized!(|simd| for (cells, block) in cells.chunks_exact_mut(LANES).zip(weights) {
            for (cell, value) in cells.iter_mut().zip(Lanes::integers(block[coordinate].load(simd)))
            {
                *cell = (prime.lift_negative(value) >> shift) as u16;
            }
        });
    });
    rows
}

/// The weighted sum that a row's dot products with [`limbs`] stand for.
pub fn recombine<const D: usize>(prime: &Prime, dots: &[u64]) -> [u64; D] {
    let widen = |sum: u128, &dot: &u64| (sum << CELL_BITS) + u128::from(dot);
    from_fn(|t| {
        (dots[t * LIMBS..][..LIMBS].iter().rfold(0, widen) % u128::from(prime.value)) as u64
    })
}

/// Each row's dot product with `weights`, of which there are at most [`MAX_DOT_LENGTH`].
pub fn weigh_rows<const D: usize>(
    field: &Extension<D>,
    cells: &[impl Cell],
    weights: &[[Lanes; D]],
) -> Vec<[u64; D]> {
    let dots = dots(cells, &limbs(&field.prime, weights), weights.len() * LANES);
    dots.chunks(D * LIMBS).map(|dots| recombine(&field.prime, dots)).collect()
}

/// For each row of `cells`, its integer dot product with each row of `limbs`.
pub fn dots<C: Cell>(cells: &[C], limbs: &[u16], length: usize) -> Vec<u64> {
    let task = |rows: &[C]| {
        vectorized!(|simd| if has_wide_registers(simd) {
            dot_rows::<_, _, 4>(simd, rows, limbs, length)
        } else {
            dot_rows::<_, _, 2>(simd, rows, limbs, length)
        })
    };
    cells.par_chunks(ROWS_PER_TASK * length).flat_map_iter(task).collect()
}

#[inline(always)]
fn has_wide_registers<S: Simd>(_: S) -> bool {
    size_of::<S::f64s>() == size_of::<Lanes>()
}

/// Keeps `ROWS · LIMBS` sums in registers.
#[inline(always)]
fn dot_rows<S: Simd, C: Cell, const ROWS: usize>(
    simd: S,
    cells: &[C],
    limbs: &[u16],
    length: usize,
) -> Vec<u64> {
    let (count, rows) = (limbs.len() / length, cells.len() / length);
    let mut totals = vec![Lanes::default(); rows.next_multiple_of(ROWS) * count];
    let mut wide_limbs = vec![[Lanes::default(); TILE]; count];
    let mut wide_cells = [[Lanes::default(); TILE]; ROWS];
    for start in (0..length).step_by(TILE_CELLS) {
        widen_tile(limbs, length, start, &mut wide_limbs);
        for (cells, totals) in cells.chunks(ROWS * length).zip(totals.chunks_mut(ROWS * count)) {
            widen_tile(cells, length, start, &mut wide_cells);
            for (group, limbs) in wide_limbs.as_chunks::<LIMBS>().0.iter().enumerate() {
                let mut sums = [[splat(simd, 0.0); LIMBS]; ROWS];
                for at in 0..TILE {
                    for (sums, cells) in sums.iter_mut().zip(&wide_cells) {
                        for (sum, limb) in sums.iter_mut().zip(limbs) {
                            *sum = fma(cells[at].load(simd), limb[at].load(simd), *sum);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    for (limb, sum) in sums.into_iter().enumerate() {
                        let total = &mut totals[row * count + group * LIMBS + limb];
                        *total = Lanes::store(total.load(simd) + sum);
                    }
                }
            }
        }
    }
    totals[..rows * count].iter().map(|total| total.0.iter().sum::<f64>() as u64).collect()
}

#[inline(always)]
fn widen_tile<C: Cell>(cells: &[C], length: usize, start: usize, tile: &mut [[Lanes; TILE]]) {
    for (wide, row) in tile.iter_mut().zip(cells.chunks(length)) {
        for (wide, &cell) in bytemuck::cast_slice_mut::<_, f64>(wide).iter_mut().zip(&row[start..])
        {
            *wide = cell.into();
        }
    }
}

/// `Σ factors[row] · row`, for the [`TILE`] blocks of columns from block `first` on.
pub fn combine_tile<C: Cell>(
    cells: &[C],
    length: usize,
    factors: &[Element],
    first: usize,
) -> [Block; TILE] {
    // Halves of 24 bits times cells add up exactly over 2^13 rows.
    const HALF: u64 = 1 << 24;
    let mut sums = [[Block::default(); 2]; TILE];
    let rows = cells.chunks(length).zip(factors).filter(|(_, factor)| **factor != [0; 3]);
    for (row, factor) in rows {
        let halves = [factor.map(|a| (a % HALF) as f64), factor.map(|a| (a / HALF) as f64)];
        let row = &row.as_chunks().0[first..];
        vectorized!(|simd| for (sums, cells) in sums.iter_mut().zip(row) {
            let cells = Lanes::widen(cells).load(simd);
            for (sum, &half) in sums.as_flattened_mut().iter_mut().zip(halves.as_flattened()) {
                *sum = Lanes::store(fma(cells, splat(simd, half), sum.load(simd)));
            }
        });
    }
    let mut tile = [Block::default(); TILE];
    vectorized!(|simd| for (block, [low, high]) in tile.iter_mut().zip(&sums) {
        for (lanes, (low, high)) in block.iter_mut().zip(low.iter().zip(high)) {
            let mut sum = ProductSum::new(low.load(simd));
            sum.add(high.load(simd), splat(simd, HALF as f64));
            *lanes = Lanes::store(sum.reduce(&PRIME));
        }
    });
    tile
}

/// `Σ factors[row] · row`.
pub fn combine_rows<C: Cell>(cells: &[C], length: usize, factors: &[Element]) -> Vec<Block> {
    let tiles = (0..length / LANES).into_par_iter().step_by(TILE);
    let tiles: Vec<_> = tiles.map(|first| combine_tile(cells, length, factors, first)).collect();
    tiles.into_flattened()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use vhec_core::field::{Field, PackedField};

    use super::*;
    use crate::arithmetic::tests::{random_lanes, seeded};
    use crate::batchfold::challenge_field;

    fn random_cells(count: usize) -> Vec<u16> {
        let mut rng = seeded(6);
        (0..count).map(|_| rng.random()).collect()
    }

    #[test]
    fn the_longest_and_largest_dot_product_is_exact() {
        let ones = vec![u16::MAX; 3 * MAX_DOT_LENGTH];
        assert_eq!(dots(&ones, &ones, MAX_DOT_LENGTH), [65_535 * 65_535 * 65_536; 9]);
    }

    #[test]
    fn rows_are_weighed_as_in_the_field() {
        let (field, mut rng, cells) = (challenge_field(), seeded(7), random_cells(37 * 1024));
        let weights = [(); 128].map(|()| [(); 3].map(|()| random_lanes(&mut rng, &PRIME)));
        let naive = |row: &[u16]| {
            let row: Vec<_> = row.iter().map(|&cell| field.number(cell.into())).collect();
            field.dot(&row, &field.unpack_all(&weights))
        };
        let expected: Vec<_> = cells.chunks(1024).map(naive).collect();
        assert_eq!(weigh_rows(&field, &cells, &weights), expected);
    }

    #[test]
    fn rows_are_combined_as_in_the_field() {
        let (field, mut rng, cells) = (challenge_field(), seeded(8), random_cells(400 * 1024));
        let mut factors = [(); 400].map(|()| [(); 3].map(|()| rng.random_range(0..PRIME.value)));
        factors[5] = [0; 3];
        let naive = |column: usize| {
            let terms = factors.iter().zip(cells.chunks(1024));
            field.sum(terms.map(|(&factor, row)| field.scale(factor, row[column].into())))
        };
        let expected: Vec<_> = (0..1024).map(naive).collect();
        assert_eq!(field.unpack_all(&combine_rows(&cells, 1024, &factors)), expected);
    }
}
