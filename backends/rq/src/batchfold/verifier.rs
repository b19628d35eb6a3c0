use std::collections::BTreeSet;

use vhec_core::field::Field;
use vhec_core::hash::Digest;
use vhec_core::multilinear::{Evaluation, eq, evaluate};
use vhec_core::sumcheck::{self, Weight};
use vhec_core::transcript::{Challenger, VerifierTape};
use vhec_core::{Rejected, require};

use super::oracle::read_positions;
use super::{ChallengeField, Claim, Element, PRIME, Shape, challenge_field};
use crate::arithmetic::leaf_point;

/// A commitment that has yet to be opened.
#[must_use]
pub struct Commitment {
    shape: Shape,
    root: Digest,
}

/// What the prover sent while it folded the combined row.
struct Folding {
    roots: Vec<Digest>,
    challenges: Vec<Element>,
    remainder: Vec<Element>,
}

impl Commitment {
    pub fn read(tape: &mut VerifierTape<'_>, shape: Shape) -> Result<Self, Rejected> {
        Ok(Self { shape, root: tape.read_bytes()? })
    }

    /// Checks all claims, whose points and values the tape must have bound already.
    pub fn verify(self, tape: &mut VerifierTape<'_>, claims: Vec<Claim>) -> Result<(), Rejected> {
        let field = challenge_field();
        let (point, rows) = self.verify_common_point(tape, claims)?;
        tape.check_grinding(self.shape.grinding(0))?;
        let factors = tape.challenges(&field, self.shape.rows);
        let value = field.dot(&factors, &rows);
        let folding = self.verify_folding(tape, Evaluation { point, value })?;
        self.verify_queries(tape, &factors, &folding)
    }

    /// Gives the common point, and what each row is claimed to be there.
    fn verify_common_point(
        &self,
        tape: &mut VerifierTape<'_>,
        claims: Vec<Claim>,
    ) -> Result<(Vec<Element>, Vec<Element>), Rejected> {
        let (field, shape) = (challenge_field(), &self.shape);
        let scales = tape.challenges(&field, claims.len());
        let values: Vec<_> = claims.iter().map(|claim| claim.value).collect();
        let weight = Weight::One { variables: shape.column_variables };
        let last = sumcheck::verify(&field, tape, weight, field.dot(&scales, &values))?;
        let rows = tape.read_many(&field, shape.rows)?;
        let terms = claims.iter().zip(scales).map(|(claim, scale)| {
            let combined = field.dot(&claim.row_weights(shape, scale), &rows);
            field.mul(combined, claim.column_weight(shape, &last.point))
        });
        require(field.sum(terms) == last.value, "a claim on the committed witness does not hold")?;
        Ok((last.point, rows))
    }

    /// Folding binds the lowest bit of an exponent first, so it sees the point backwards.
    fn verify_folding(
        &self,
        tape: &mut VerifierTape<'_>,
        Evaluation { mut point, value }: Evaluation<Element>,
    ) -> Result<Folding, Rejected> {
        let (field, shape) = (challenge_field(), &self.shape);
        point.reverse();
        let weight = Weight::One { variables: shape.column_variables };
        let (mut claim, mut roots) = (Evaluation { point: Vec::new(), value }, Vec::new());
        for fold in 1..=shape.folds() {
            roots.push(tape.read_bytes()?);
            for _ in 0..Shape::FOLD {
                sumcheck::verify_round(&field, tape, weight, &mut claim, shape.grinding(fold))?;
            }
        }
        let (bound, rest) = point.split_at(claim.point.len());
        let remainder = tape.read_many(&field, 1 << rest.len())?;
        let sum = field.mul(eq(&field, bound, &claim.point), evaluate(&field, &remainder, rest));
        require(sum == claim.value, "the folded witness has another value")?;
        Ok(Folding { roots, challenges: claim.point, remainder })
    }

    /// Follows random positions from the rows' codewords through each fold to the remainder.
    fn verify_queries(
        &self,
        tape: &mut VerifierTape<'_>,
        factors: &[Element],
        folding: &Folding,
    ) -> Result<(), Rejected> {
        let (field, depth) = (challenge_field(), self.shape.column_variables + 1);
        tape.check_grinding(Shape::QUERY_GRINDING)?;
        let positions = BTreeSet::from_iter(tape.indices(Shape::QUERIES, depth));
        let root_of_unity = PRIME.root_of_unity(depth);
        let point_at = |position| leaf_point(&PRIME, root_of_unity, position, depth);

        let combine = |(position, rows): (usize, Vec<u64>)| {
            (position, field.sum(factors.iter().zip(rows).map(|(&f, row)| field.scale(f, row))))
        };
        let opened = read_positions(tape, &self.root, [self.shape.rows, depth], &positions)?;
        let mut values: Vec<_> = opened.into_iter().map(combine).collect();

        let folds = folding.roots.iter().zip(folding.challenges.chunks(Shape::FOLD));
        for (fold, (root, challenges)) in (1..).zip(folds) {
            let positions = values.iter().map(|(position, _)| position >> Shape::FOLD).collect();
            let size = [Shape::FOLD_ROWS, depth - fold * Shape::FOLD];
            let opened = read_positions(tape, root, size, &positions)?;
            for (position, value) in values {
                let parts = opened[&(position >> Shape::FOLD)].as_chunks().0;
                let consistent = polynomial_at(&field, parts, point_at(position)) == value;
                require(consistent, "a fold of the witness does not continue the one before")?;
            }
            let fold =
                |(at, parts): (_, Vec<_>)| (at, evaluate(&field, parts.as_chunks().0, challenges));
            values = opened.into_iter().map(fold).collect();
        }
        let on_remainder = |&(position, value): &(usize, Element)| {
            polynomial_at(&field, &folding.remainder, point_at(position)) == value
        };
        require(values.iter().all(on_remainder), "the last fold of the witness is no codeword")
    }
}

/// The value at `x` of a polynomial whose coefficients are in bit-reversed order.
fn polynomial_at(field: &ChallengeField, coefficients: &[Element], mut x: u64) -> Element {
    let mut values = coefficients.to_vec();
    while values.len() > 1 {
        let half = values.len() / 2;
        let (evens, odds) = values.split_at_mut(half);
        for (even, &mut odd) in evens.iter_mut().zip(odds) {
            *even = field.add(*even, field.scale(odd, x));
        }
        values.truncate(half);
        x = PRIME.mul(x, x);
    }
    values[0]
}
