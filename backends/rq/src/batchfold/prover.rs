use std::collections::BTreeSet;

use rayon::prelude::*;
use vhec_core::field::{Field, LANE_VARIABLES, LANES, PackedField};
use vhec_core::multilinear::{Evaluation, eq_blocks, eq_table};
use vhec_core::sumcheck::{Prover, Weight, Workspace};
use vhec_core::transcript::{Challenger, ProverTape};
use vhec_core::vectorized;

use super::cells::{self, Cell, MAX_DOT_LENGTH, TILE};
use super::code::Code;
use super::oracle::Oracle;
use super::{Block, Claim, Element, Shape, challenge_field};
use crate::arithmetic::reverse_bits;

/// A committed matrix, as its prover holds it.
pub struct Committed<'a, C> {
    shape: Shape,
    pub(super) cells: &'a [C],
    code: Code,
    oracle: Oracle<&'a [C]>,
}

impl<'a, C: Cell> Committed<'a, C> {
    pub fn new(tape: &mut ProverTape, shape: Shape, cells: &'a [C]) -> Self {
        let code = Code::new(shape.column_variables);
        let oracle = Oracle::commit(&code, cells, shape.columns());
        tape.write_bytes(oracle.root());
        Self { shape, cells, code, oracle }
    }

    pub fn open(self, tape: &mut ProverTape, claims: Vec<Claim>, workspace: &mut Workspace) {
        let (point, rows) = self.move_to_common_point(tape, claims, workspace);
        let (combined, claim) = self.combine(tape, point, &rows);
        let oracles = self.fold(tape, &combined, claim, workspace, |_, _| ());
        self.answer_queries(tape, &oracles);
    }

    /// Gives the common point, and each row's value there.
    pub(super) fn move_to_common_point(
        &self,
        tape: &mut ProverTape,
        claims: Vec<Claim>,
        workspace: &mut Workspace,
    ) -> (Vec<Element>, Vec<Element>) {
        let (field, shape) = (challenge_field(), &self.shape);
        let scales = tape.challenges(&field, claims.len());
        let sum = field.dot(&scales, &claims.iter().map(|claim| claim.value).collect::<Vec<_>>());
        let weights =
            claims.iter().zip(scales).map(|(claim, scale)| Weights::new(shape, claim, scale));
        let weights: Vec<_> = weights.collect();

        let rows = workspace.blocks(2 * claims.len() * shape.columns() / LANES);
        let tiles = rows.as_chunks_mut().0.par_chunks_mut(TILE * claims.len()).enumerate();
        tiles.for_each(|(tile, pairs)| {
            for (at, weights) in weights.iter().enumerate() {
                let combined =
                    cells::combine_tile(self.cells, shape.columns(), &weights.rows, tile * TILE);
                weights.pair_with(&combined, tile * TILE, pairs[at..].chunks_mut(claims.len()));
            }
        });
        let weight = Weight::One { variables: shape.column_variables };
        let point = Prover::new(&field, weight, sum, rows, &|_, _| ()).finish(tape).0.point;

        let (top, rest) =
            point.split_at(point.len().saturating_sub(MAX_DOT_LENGTH.ilog2() as usize));
        let pieces = cells::weigh_rows(&field, self.cells, &eq_blocks(&field, rest));
        let top = eq_table(&field, top);
        let rows: Vec<_> = pieces.chunks(top.len()).map(|pieces| field.dot(pieces, &top)).collect();
        tape.write(&field, &rows);
        (point, rows)
    }

    /// A random combination of the rows, and the claim on it.
    pub(super) fn combine(
        &self,
        tape: &mut ProverTape,
        point: Vec<Element>,
        rows: &[Element],
    ) -> (Vec<Block>, Evaluation<Element>) {
        let field = challenge_field();
        tape.grind(self.shape.grinding(0));
        let factors = tape.challenges(&field, self.shape.rows);
        let combined = cells::combine_rows(self.cells, self.shape.columns(), &factors);
        (combined, Evaluation { point, value: field.dot(&factors, rows) })
    }

    /// Gives the commitments to the folds. `alter` lets a cheating prover change what is committed
    /// before the given fold.
    pub(super) fn fold(
        &self,
        tape: &mut ProverTape,
        combined: &[Block],
        Evaluation { mut point, value }: Evaluation<Element>,
        workspace: &mut Workspace,
        alter: impl Fn(usize, &mut [f64]),
    ) -> Vec<Oracle<Vec<f64>>> {
        let (field, variables) = (challenge_field(), self.shape.column_variables);
        point.reverse();
        let eq = eq_blocks(&field, &point);
        let fill = |first: usize, rows: &mut [Block]| {
            for ([values, weights], at) in rows.as_chunks_mut().0.iter_mut().zip(first..) {
                for lane in 0..LANES {
                    let from = reverse_bits(at * LANES + lane, variables);
                    for (values, source) in values.iter_mut().zip(&combined[from / LANES]) {
                        values.0[lane] = source.0[from % LANES];
                    }
                }
                *weights = eq[at];
            }
        };
        let rows = workspace.blocks(2 * eq.len());
        let mut prover = Prover::new(&field, Weight::One { variables }, value, rows, &fill);
        let mut oracles = Vec::new();
        for fold in 1..=self.shape.folds() {
            let variables = self.shape.variables_after(fold);
            let mut parts = split_for_fold(prover.rows(), variables);
            alter(fold, &mut parts);
            let oracle = Oracle::commit(&self.code, parts, 1 << variables);
            tape.write_bytes(oracle.root());
            oracles.push(oracle);
            (0..Shape::FOLD).for_each(|_| prover.round(tape, self.shape.grinding(fold)));
        }
        prover.rows().iter().step_by(2).for_each(|block| tape.write(&field, &field.unpack(block)));
        oracles
    }

    pub(super) fn answer_queries(&self, tape: &mut ProverTape, folds: &[Oracle<Vec<f64>>]) {
        tape.grind(Shape::QUERY_GRINDING);
        let queries = tape.indices(Shape::QUERIES, self.shape.column_variables + 1);
        let positions =
            |fold: usize| queries.iter().map(move |query| query >> (fold * Shape::FOLD));
        self.oracle.open(&self.code, tape, &BTreeSet::from_iter(positions(0)));
        for (fold, oracle) in (1..).zip(folds) {
            oracle.open(&self.code, tape, &BTreeSet::from_iter(positions(fold)));
        }
    }
}

/// Writes `f(X) = Σ_j X^j · f_j(X^16)` as a row of coefficients for each `f_j` and coordinate. The
/// even entries of `rows` hold `f` in bit-reversed order, so each `f_j` is a run of them.
fn split_for_fold(rows: &[Block], variables: usize) -> Vec<f64> {
    let mut parts = vec![0.0; Shape::FOLD_ROWS << variables];
    parts.par_chunks_mut(1 << variables).enumerate().for_each(|(row, coefficients)| {
        let (part, coordinate) = (row / 3, row % 3);
        for (power, coefficient) in coefficients.iter_mut().enumerate() {
            let at = (part << variables) + reverse_bits(power, variables);
            *coefficient = rows[2 * (at / LANES)][coordinate].0[at % LANES];
        }
    });
    parts
}

/// A claim's weights: one for each row, times `outer ⊗ inner` for the columns.
struct Weights {
    rows: Vec<Element>,
    outer: Vec<Element>,
    inner: Vec<Block>,
}

impl Weights {
    fn new(shape: &Shape, claim: &Claim, scale: Element) -> Self {
        let (field, point) = (challenge_field(), &claim.point[shape.row_variables()..]);
        let (outer, inner) = match &claim.mixture {
            Some(mixture) => {
                let length = shape.columns() >> point.len();
                (point, cells::combine_rows(&mixture.limbs, length, &mixture.factors))
            }
            None => {
                let (outer, inner) =
                    point.split_at(point.len() - TILE.ilog2() as usize - LANE_VARIABLES);
                (outer, eq_blocks(&field, inner))
            }
        };
        Self { rows: claim.row_weights(shape, scale), outer: eq_table(&field, outer), inner }
    }

    /// Writes a tile of combined cells and their column weights to the first pair of each row.
    fn pair_with<'a>(
        &self,
        combined: &[Block],
        first: usize,
        rows: impl Iterator<Item = &'a mut [[Block; 2]]>,
    ) {
        let field = challenge_field();
        let outer = field.factor(self.outer[first / self.inner.len()]);
        let inner = &self.inner[first % self.inner.len()..];
        vectorized!(|simd| for (row, (combined, inner)) in rows.zip(combined.iter().zip(inner)) {
            row[0] = [*combined, field.scale_add(simd, &outer, inner, &Block::default())];
        });
    }
}
