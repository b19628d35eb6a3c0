use ark_bn254::{Fr, G1Projective};
use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;
use vhec_core::multilinear::Evaluation;
use vhec_core::transcript::{Challenger, ProverTape};

use super::statement;
use crate::field::{Scalars, powers};
use crate::points::write_points;
use crate::reference::Reference;

/// Opens `commitment`, which is to `table`. The point has one coordinate or more, and no more than
/// the reference string has variables. Missing entries are zero.
pub fn prove(
    reference: &Reference,
    tape: &mut ProverTape,
    table: Vec<Fr>,
    commitment: G1Projective,
    claim: &Evaluation<Fr>,
) {
    tape.absorb(&statement(commitment, claim));
    let folds = folds(table, &claim.point);
    let r = commit_folds(reference, tape, &folds);
    let values: Vec<_> = folds.par_iter().map(|fold| values_at(fold, r)).collect();
    tape.write(&Scalars, values.as_flattened());
    commit_quotient(reference, tape, folds, r);
}

/// All the folds but the last, from the table on.
pub(super) fn folds(mut table: Vec<Fr>, point: &[Fr]) -> Vec<Vec<Fr>> {
    table.resize(table.len().max(1 << point.len()), Fr::ZERO);
    let mut folds = vec![table];
    for (last, &coordinate) in point[1..].iter().rev().enumerate() {
        let pairs = folds[last].as_chunks().0.par_iter().with_min_len(1 << 10);
        folds.push(pairs.map(|&[even, odd]| even + coordinate * (odd - even)).collect());
    }
    folds
}

/// Gives `r`.
pub(super) fn commit_folds(reference: &Reference, tape: &mut ProverTape, folds: &[Vec<Fr>]) -> Fr {
    let commitments: Vec<_> =
        folds[1..].par_iter().map(|fold| reference.commit_scalars(fold)).collect();
    write_points(tape, &commitments);
    tape.challenge(&Scalars)
}

/// A polynomial at `r`, `−r` and `r²`.
pub(super) fn values_at(coefficients: &[Fr], r: Fr) -> [Fr; 3] {
    let square = r.square();
    let [mut even, mut odd, mut at_square] = [Fr::ZERO; 3];
    for [low, high] in coefficients.as_chunks().0.iter().rev() {
        (even, odd) = (even * square + low, odd * square + high);
        at_square = (at_square * square + high) * square + low;
    }
    [even + r * odd, even - r * odd, at_square]
}

pub(super) fn commit_quotient(
    reference: &Reference,
    tape: &mut ProverTape,
    mut folds: Vec<Vec<Fr>>,
    r: Fr,
) {
    let (mix, mut sum) = (tape.challenge(&Scalars), folds.remove(0));
    for (fold, weight) in folds.iter().zip(powers(mix).skip(1)) {
        sum.iter_mut().zip(fold).for_each(|(sum, &coefficient)| *sum += weight * coefficient);
    }
    // Dividing by `X^degree − r²` in place leaves the remainder in the first `degree` coefficients.
    let (square, mut quotient) = (r.square(), &mut sum[..]);
    for degree in [2, 1] {
        for at in (degree..quotient.len()).rev() {
            quotient[at - degree] += square * quotient[at];
        }
        quotient = quotient.get_mut(degree..).unwrap_or_default();
    }
    write_points(tape, &[reference.commit_scalars(quotient)]);
}
