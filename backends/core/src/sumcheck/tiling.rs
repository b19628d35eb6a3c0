//! Sums a round polynomial tile by tile, so that a tile is made, folded and summed in the cache.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{Fill, kernels};
use crate::field::PackedField;
use crate::multilinear::{eq_blocks, eq_table};
use crate::vectorized;

const TILE_BLOCKS: usize = 128;

/// The round polynomial's constant and quadratic coefficients, before their lanes are added up.
pub type Sums<F> = [<F as PackedField>::Block; 2];

pub struct Tiling<F: PackedField> {
    field: F,
    width: usize,
    /// The rows in half of the tables, and in a tile.
    half: usize,
    tile: usize,
    /// `eq` is never built whole: it is a factor for each tile times one table within a tile.
    eq: Option<SplitEq<F>>,
}

struct SplitEq<F: PackedField> {
    across: Vec<F::Element>,
    within: Vec<F::Block>,
}

impl<F: PackedField> Tiling<F> {
    /// For `height` rows, weighted by `eq(rest, ·)` in each half if there is a `rest`.
    pub fn new(field: F, width: usize, height: usize, rest: Option<&[F::Element]>) -> Self {
        let half = height / 2;
        let tile = (TILE_BLOCKS / width).next_power_of_two().min(half);
        let eq = rest.map(|rest| {
            let (across, within) = rest.split_at((half / tile).ilog2() as usize);
            SplitEq { across: eq_table(&field, across), within: eq_blocks(&field, within) }
        });
        Self { field, width, half, tile, eq }
    }

    /// Lets `fill` bring each tile of `rows` up to date first.
    pub fn sum_in_place(&self, rows: &mut [F::Block], fill: Fill<'_, F>) -> Sums<F> {
        let (lows, highs) = rows.split_at_mut(self.half * self.width);
        let size = self.tile * self.width;
        let tiles = lows.par_chunks_mut(size).zip(highs.par_chunks_mut(size)).enumerate();
        self.total(tiles.map(|(number, (lows, highs))| self.sum_tile(number, lows, highs, fill)))
    }

    /// Lets `fill` write each tile, and keeps none.
    pub fn sum_in_passing(&self, fill: Fill<'_, F>) -> Sums<F> {
        let scratch = || [(); 2].map(|()| bytemuck::zeroed_vec(self.tile * self.width));
        let tiles = (0..self.half / self.tile).into_par_iter();
        self.total(
            tiles.map_init(scratch, |[lows, highs], at| self.sum_tile(at, lows, highs, fill)),
        )
    }

    fn sum_tile(
        &self,
        number: usize,
        lows: &mut [F::Block],
        highs: &mut [F::Block],
        fill: Fill<'_, F>,
    ) -> Sums<F> {
        let field = &self.field;
        fill(number * self.tile, lows);
        fill(self.half + number * self.tile, highs);
        let within = self.eq.as_ref().map(|eq| eq.within.as_slice());
        let mut sums = kernels::coefficients(field, self.width, lows, highs, within);
        if let Some(SplitEq { across, .. }) = &self.eq {
            let factor = field.factor(across[number]);
            vectorized!(|simd| for sum in &mut sums {
                *sum = field.scale_add(simd, &factor, sum, &Zeroable::zeroed());
            });
        }
        sums
    }

    fn total(&self, tiles: impl ParallelIterator<Item = Sums<F>>) -> Sums<F> {
        let add = |mut total: Sums<F>, more: Sums<F>| {
            vectorized!(|simd| for (total, more) in total.iter_mut().zip(&more) {
                *total = self.field.add_blocks(simd, total, more);
            });
            total
        };
        tiles.reduce(|| [Zeroable::zeroed(); 2], add)
    }
}
