use bytemuck::Zeroable;
use rayon::prelude::*;

use super::verifier::advance;
use super::{Weight, kernels};
use crate::field::{LANE_VARIABLES, LANES, PackedField};
use crate::multilinear::{Evaluation, eq_blocks, eq_table, variables_for};
use crate::transcript::{Challenger, ProverTape};
use crate::vectorized;

/// A tile is folded and summed while it is in the cache.
const TILE_BLOCKS: usize = 256;

/// A tile's number, and its rows in the lower and the upper half of the tables.
type Tile<'a, B> = (usize, (&'a mut [B], &'a mut [B]));

/// Holds all the tables in one buffer, as rows: row `x` has block `x` of `left_0`, of `right_0`, of
/// `left_1` and so on. Binding a variable folds the upper rows onto the lower ones.
pub struct Prover<'a, F: PackedField> {
    field: F,
    rows: &'a mut [F::Block],
    width: usize,
    weight: Weight<'a, F::Element>,
    claim: Evaluation<F::Element>,
    /// The next round polynomial's constant and quadratic coefficients.
    next: [F::Element; 2],
}

impl<'a, F: PackedField> Prover<'a, F> {
    /// `rows` has a row for each block of the variables, of which there are at least three.
    /// `fill(first, tile)` writes or adjusts the rows from `first` on, just before they are read.
    pub fn new(
        field: &F,
        weight: Weight<'a, F::Element>,
        sum: F::Element,
        rows: &'a mut [F::Block],
        fill: &(dyn Fn(usize, &mut [F::Block]) + Sync),
    ) -> Self {
        let height = 1 << (weight.variables() - LANE_VARIABLES);
        let (width, claim) = (rows.len() / height, Evaluation { point: Vec::new(), value: sum });
        let mut prover = Self { field: *field, rows, width, weight, claim, next: [F::ZERO; 2] };
        prover.sum_after(fill);
        prover
    }

    /// The rows that the rounds so far have left, while three variables or more are unbound.
    pub fn rows(&self) -> &[F::Block] {
        self.rows
    }

    pub fn round(&mut self, tape: &mut ProverTape, grinding: u32) {
        let (field, [constant, quadratic]) = (self.field, self.next);
        let excess = field.sub(self.claim.value, constant);
        let rise = match self.weight.coordinate(self.claim.point.len()) {
            Some(z) => field.mul(excess, field.inverse(z)),
            None => field.sub(excess, constant),
        };
        let linear = field.sub(rise, quadratic);
        tape.write(&field, &[linear, quadratic]);
        tape.grind(grinding);
        let challenge = tape.challenge(&field);

        let (at, width) = (field.factor(challenge), self.width);
        let highs = if self.unbound() > LANE_VARIABLES {
            let rows = std::mem::take(&mut self.rows);
            let (lows, highs) = rows.split_at_mut(rows.len() / 2);
            self.rows = lows;
            &*highs
        } else {
            let [lows, highs] = self.split_lanes();
            self.rows.copy_from_slice(&lows);
            &{ highs }
        };
        advance(&field, &mut self.claim, [constant, linear, quadratic], challenge);
        self.sum_after(&|first, lows| kernels::fold(&field, lows, &highs[first * width..], &at));
    }

    /// Runs the remaining rounds. Gives the last claim, and each table's value at its point.
    pub fn finish(mut self, tape: &mut ProverTape) -> (Evaluation<F::Element>, Vec<F::Element>) {
        while self.unbound() > 0 {
            self.round(tape, 0);
        }
        let values = self.rows.iter().map(|block| self.field.unpack(block)[0]).collect();
        (self.claim, values)
    }

    fn unbound(&self) -> usize {
        self.weight.variables() - self.claim.point.len()
    }

    /// The two halves of a lone row's live lanes, as rows. The zeros beside them add nothing.
    fn split_lanes(&self) -> [Vec<F::Block>; 2] {
        let half = 1 << (self.unbound() - 1);
        let lanes: Vec<_> = self.rows.iter().map(|block| self.field.unpack(block)).collect();
        [0, half].map(|start| {
            let shifted = |lanes: &[F::Element; LANES]| {
                std::array::from_fn(|lane| if lane < half { lanes[start + lane] } else { F::ZERO })
            };
            lanes.iter().map(|lanes| self.field.pack(shifted(lanes))).collect()
        })
    }

    /// Lets `prepare` bring each tile up to date, and sums the next round polynomial over it.
    fn sum_after(&mut self, prepare: &(dyn Fn(usize, &mut [F::Block]) + Sync)) {
        let (field, width) = (self.field, self.width);
        let rest = match self.weight {
            Weight::Eq(point) => point.get(self.claim.point.len() + 1..),
            Weight::One { .. } => None,
        };
        let sums = if self.unbound() > LANE_VARIABLES {
            sum_halves(&field, self.rows, width, rest, prepare)
        } else {
            prepare(0, self.rows);
            if self.unbound() == 0 {
                return;
            }
            let ([lows, highs], eq) = (self.split_lanes(), rest.map(|z| eq_blocks(&field, z)));
            kernels::coefficients(&field, width, &lows, &highs, eq.as_deref())
        };
        self.next = sums.map(|block| field.sum(field.unpack(&block)));
    }
}

/// `eq(rest, ·)` is never built whole: it is a table within a tile times a factor for the tile.
fn sum_halves<F: PackedField>(
    field: &F,
    rows: &mut [F::Block],
    width: usize,
    rest: Option<&[F::Element]>,
    prepare: &(dyn Fn(usize, &mut [F::Block]) + Sync),
) -> [F::Block; 2] {
    let half = rows.len() / width / 2;
    let tile = (TILE_BLOCKS / width).next_power_of_two().min(half);
    let eq = rest.map(|rest| {
        let (across, within) = rest.split_at((half / tile).ilog2() as usize);
        (eq_table(field, across), eq_blocks(field, within))
    });
    let sum_tile = |(number, (lows, highs)): Tile<'_, F::Block>| {
        prepare(number * tile, lows);
        prepare(half + number * tile, highs);
        let within = eq.as_ref().map(|(_, within)| within.as_slice());
        let mut sums = kernels::coefficients(field, width, lows, highs, within);
        if let Some((across, _)) = &eq {
            let factor = field.factor(across[number]);
            vectorized!(|simd| for sum in &mut sums {
                *sum = field.scale_add(simd, &factor, sum, &Zeroable::zeroed());
            });
        }
        sums
    };
    let add = |a: [F::Block; 2], b: [F::Block; 2]| {
        vectorized!(|simd| [0, 1].map(|at| field.add_blocks(simd, &a[at], &b[at])))
    };
    let (lows, highs) = rows.split_at_mut(half * width);
    let tiles = lows.par_chunks_mut(tile * width).zip(highs.par_chunks_mut(tile * width));
    tiles.enumerate().map(sum_tile).reduce(|| [Zeroable::zeroed(); 2], add)
}

/// Proves `Σ left · right = sum` for two short tables of one length, padded with zeros. Gives the
/// point and their values there.
pub fn prove_inner_product<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    [left, right]: [&[F::Element]; 2],
    sum: F::Element,
) -> (Vec<F::Element>, [F::Element; 2]) {
    let variables = variables_for(left.len());
    let pairs = field.pack_all(left).into_iter().zip(field.pack_all(right));
    let mut rows: Vec<_> = pairs.flat_map(<[F::Block; 2]>::from).collect();
    rows.resize(2 << (variables - LANE_VARIABLES), Zeroable::zeroed());
    let prover = Prover::new(field, Weight::One { variables }, sum, &mut rows, &|_, _| ());
    let (claim, values) = prover.finish(tape);
    (claim.point, [values[0], values[1]])
}
