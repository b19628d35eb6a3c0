use bytemuck::Zeroable;

use super::tiling::{Sums, Tiling};
use super::verifier::advance;
use super::{Fill, Weight, kernels};
use crate::field::{LANE_VARIABLES, LANES, PackedField};
use crate::multilinear::{Evaluation, eq_blocks, variables_for};
use crate::transcript::{Challenger, ProverTape};

/// Holds all the tables in one buffer, as rows: row `x` has block `x` of `left_0`, of `right_0`, of
/// `left_1` and so on. Binding a variable folds the upper rows onto the lower ones.
pub struct Prover<'a, F: PackedField> {
    field: F,
    rows: &'a mut [F::Block],
    width: usize,
    /// Stands in for `rows` until the first fold, if the tables are generated.
    source: Option<Fill<'a, F>>,
    weight: Weight<'a, F::Element>,
    claim: Evaluation<F::Element>,
    /// The next round polynomial's constant and quadratic coefficients.
    next: [F::Element; 2],
}

impl<'a, F: PackedField> Prover<'a, F> {
    /// `rows` has a row for each block of the variables, of which there are at least three. `fill`
    /// writes or adjusts each tile of them, just before it is first read.
    pub fn new(
        field: &F,
        weight: Weight<'a, F::Element>,
        sum: F::Element,
        rows: &'a mut [F::Block],
        fill: Fill<'_, F>,
    ) -> Self {
        let mut prover = Self::idle(field, weight, sum, rows, None);
        prover.sum_after(fill);
        prover
    }

    /// For tables of four variables or more that are cheaper to make twice than to store. `source`
    /// writes any tile of their rows, and `room` holds half of the rows.
    pub fn generating(
        field: &F,
        weight: Weight<'a, F::Element>,
        sum: F::Element,
        room: &'a mut [F::Block],
        source: Fill<'a, F>,
    ) -> Self {
        let mut prover = Self::idle(field, weight, sum, room, Some(source));
        prover.keep(prover.tiling().sum_in_passing(source));
        prover
    }

    fn idle(
        field: &F,
        weight: Weight<'a, F::Element>,
        sum: F::Element,
        rows: &'a mut [F::Block],
        source: Option<Fill<'a, F>>,
    ) -> Self {
        let width =
            rows.len() >> (weight.variables() - LANE_VARIABLES - usize::from(source.is_some()));
        let claim = Evaluation { point: Vec::new(), value: sum };
        Self { field: *field, rows, width, source, weight, claim, next: [F::ZERO; 2] }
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
        advance(&field, &mut self.claim, [constant, linear, quadratic], challenge);
        self.fold(field.factor(challenge));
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

    /// Catches the rows up with the claim, which has one more variable bound.
    fn fold(&mut self, at: F::Factor) {
        let (field, width) = (self.field, self.width);
        if let Some(source) = self.source.take() {
            let half = self.rows.len() / width;
            return self.sum_after(&|first, lows| {
                let mut highs = bytemuck::zeroed_vec(lows.len());
                source(first, lows);
                source(half + first, &mut highs);
                kernels::fold(&field, lows, &highs, &at);
            });
        }
        let highs = if self.unbound() >= LANE_VARIABLES {
            let rows = std::mem::take(&mut self.rows);
            let (lows, highs) = rows.split_at_mut(rows.len() / 2);
            self.rows = lows;
            &*highs
        } else {
            let [lows, highs] = self.split_lanes(1 << self.unbound());
            self.rows.copy_from_slice(&lows);
            &{ highs }
        };
        self.sum_after(&|first, lows| kernels::fold(&field, lows, &highs[first * width..], &at));
    }

    /// A lone row's first two runs of `half` lanes, as rows. The zeros beside them add nothing.
    fn split_lanes(&self, half: usize) -> [Vec<F::Block>; 2] {
        let lanes: Vec<_> = self.rows.iter().map(|block| self.field.unpack(block)).collect();
        [0, half].map(|start| {
            let shifted = |lanes: &[F::Element; LANES]| {
                std::array::from_fn(|lane| if lane < half { lanes[start + lane] } else { F::ZERO })
            };
            lanes.iter().map(|lanes| self.field.pack(shifted(lanes))).collect()
        })
    }

    /// The coordinates of `eq`'s point after the one that the next round binds.
    fn rest(&self) -> Option<&'a [F::Element]> {
        match self.weight {
            Weight::Eq(point) => point.get(self.claim.point.len() + 1..),
            Weight::One { .. } => None,
        }
    }

    fn tiling(&self) -> Tiling<F> {
        Tiling::new(self.field, self.width, 1 << (self.unbound() - LANE_VARIABLES), self.rest())
    }

    /// Lets `fill` bring the rows up to date, and sums the next round polynomial over them.
    fn sum_after(&mut self, fill: Fill<'_, F>) {
        if self.unbound() > LANE_VARIABLES {
            let sums = self.tiling().sum_in_place(self.rows, fill);
            return self.keep(sums);
        }
        fill(0, self.rows);
        if let Some(rest) = self.unbound().checked_sub(1) {
            let [lows, highs] = self.split_lanes(1 << rest);
            let eq = self.rest().map(|rest| eq_blocks(&self.field, rest));
            self.keep(kernels::coefficients(&self.field, self.width, &lows, &highs, eq.as_deref()));
        }
    }

    fn keep(&mut self, sums: Sums<F>) {
        self.next = sums.map(|block| self.field.sum(self.field.unpack(&block)));
    }
}

/// Proves `Σ left · right = sum` for two short tables of one length, padded with zeros. Gives the
/// last claim, and their values at its point.
pub fn prove_inner_product<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    [left, right]: [&[F::Element]; 2],
    sum: F::Element,
) -> (Evaluation<F::Element>, [F::Element; 2]) {
    let variables = variables_for(left.len());
    let pairs = field.pack_all(left).into_iter().zip(field.pack_all(right));
    let mut rows: Vec<_> = pairs.flat_map(<[F::Block; 2]>::from).collect();
    rows.resize(2 << (variables - LANE_VARIABLES), Zeroable::zeroed());
    let prover = Prover::new(field, Weight::One { variables }, sum, &mut rows, &|_, _| ());
    let (claim, values) = prover.finish(tape);
    (claim, [values[0], values[1]])
}
