use super::{Claims, Shape};
use crate::field::{Field, LANE_VARIABLES, LANES};
use crate::multilinear::{Evaluation, evaluate};
use crate::sumcheck::{self, Weight};
use crate::transcript::{Challenger, VerifierTape};
use crate::{Rejected, require};

const LEVEL: &str = "a level of the lookup does not hold";

/// Every entry is in the table if the returned claims hold. Columns, table and multiplicities must
/// be bound by the tape already.
pub fn verify<F: Field>(
    field: &F,
    tape: &mut VerifierTape<'_>,
    shape: &Shape,
) -> Result<Claims<F::Element>, Rejected> {
    tape.check_grinding(shape.grinding)?;
    let shift = tape.challenge(field);

    let (table_sum, leaves) = verify_tree(field, tape, shape.table)?;
    let (table, multiplicities) = leaves.into_table_claims(field, shift);

    let (mut columns, mut column_sum) = (Vec::new(), F::ZERO);
    for &variables in &shape.columns {
        let (sum, pairs) = verify_tree(field, tape, variables - 1)?;
        column_sum = field.add(column_sum, sum);

        let (offset, sum) = pairs.as_product(field, tape);
        let claim = sumcheck::verify(field, tape, Weight::Eq(&pairs.point), sum)?;
        let [low, high] = tape.read(field)?;
        require(field.mul(low, high) == claim.value, LEVEL)?;
        columns.push(column_claim(field, tape, claim.point, [low, high], field.add(shift, offset)));
    }
    require(column_sum == table_sum, "a value is outside its range or table")?;
    Ok(Claims { columns, table, multiplicities })
}

/// Gives a tree's sum, and the claim on its level of so many variables.
fn verify_tree<F: Field>(
    field: &F,
    tape: &mut VerifierTape<'_>,
    variables: usize,
) -> Result<(F::Element, LevelClaim<F>), Rejected> {
    let numerators: [_; LANES] = tape.read(field)?;
    let denominators: [_; LANES] = tape.read(field)?;
    require(!denominators.contains(&F::ZERO), "the lookup divides by zero")?;
    let sum = field.dot(&numerators, &denominators.map(|value| field.inverse(value)));

    let mut level = LevelClaim::top(field, tape, &numerators, &denominators);
    while level.point.len() < variables {
        let (merge, merged) = level.merged(field, tape);
        let claim = sumcheck::verify(field, tape, Weight::Eq(&level.point), merged)?;
        let row: [_; 4] = tape.read(field)?;
        let products = field.add(field.mul(row[0], row[1]), field.mul(row[2], row[3]));
        require(products == claim.value, LEVEL)?;
        level = LevelClaim::below(field, tape, claim.point, row, merge);
    }
    Ok((sum, level))
}

/// The values of a level's numerators `p` and denominators `q` at a point. With 0 and 1 for the
/// halves of the level below, `p = p0·q1 + p1·q0` and `q = q0·q1`.
pub(super) struct LevelClaim<F: Field> {
    pub point: Vec<F::Element>,
    numerator: F::Element,
    denominator: F::Element,
}

impl<F: Field> LevelClaim<F> {
    pub fn top(
        field: &F,
        tape: &mut impl Challenger,
        numerators: &[F::Element],
        denominators: &[F::Element],
    ) -> Self {
        let point = tape.challenges(field, LANE_VARIABLES);
        let [numerator, denominator] =
            [numerators, denominators].map(|values| evaluate(field, values, &point));
        Self { point, numerator, denominator }
    }

    /// A random `merge`, and `p + merge·q`, which sums `p0·q1 + q0·(p1 + merge·q1)`.
    pub fn merged(&self, field: &F, tape: &mut impl Challenger) -> (F::Element, F::Element) {
        let merge = tape.challenge(field);
        (merge, field.add(self.numerator, field.mul(merge, self.denominator)))
    }

    /// The claim on the level below, from the four factors of [`Self::merged`] at `point`.
    pub fn below(
        field: &F,
        tape: &mut impl Challenger,
        mut point: Vec<F::Element>,
        [p0, q1, q0, merged]: [F::Element; 4],
        merge: F::Element,
    ) -> Self {
        let (p1, half) = (field.sub(merged, field.mul(merge, q1)), tape.challenge(field));
        point.insert(0, half);
        let numerator = field.interpolate(p0, p1, half);
        Self { point, numerator, denominator: field.interpolate(q0, q1, half) }
    }

    /// Above leaves whose numerators are all 1: a random `offset`, and `offset·p + q + offset²`,
    /// which sums the single product `(q0 + offset)·(q1 + offset)`.
    pub fn as_product(&self, field: &F, tape: &mut impl Challenger) -> (F::Element, F::Element) {
        let offset = tape.challenge(field);
        (offset, field.add(field.mul(offset, field.add(self.numerator, offset)), self.denominator))
    }

    /// The claims on the table and its multiplicities, from the one on their tree's leaves.
    pub fn into_table_claims(
        self,
        field: &F,
        shift: F::Element,
    ) -> (Evaluation<F::Element>, Evaluation<F::Element>) {
        let value = field.sub(self.denominator, shift);
        let table = Evaluation { point: self.point.clone(), value };
        (table, Evaluation { point: self.point, value: self.numerator })
    }
}

/// The claim on a column, from the values of its two halves plus `shift` at `point`.
pub(super) fn column_claim<F: Field>(
    field: &F,
    tape: &mut impl Challenger,
    mut point: Vec<F::Element>,
    [low, high]: [F::Element; 2],
    shift: F::Element,
) -> Evaluation<F::Element> {
    let half = tape.challenge(field);
    point.insert(0, half);
    Evaluation { point, value: field.sub(field.interpolate(low, high, half), shift) }
}
