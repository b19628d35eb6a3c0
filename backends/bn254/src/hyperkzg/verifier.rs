use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field as _};
use vhec_core::field::Field;
use vhec_core::multilinear::Evaluation;
use vhec_core::transcript::{Challenger, VerifierTape};
use vhec_core::{Rejected, require};

use super::statement;
use crate::field::{Scalars, powers};
use crate::msm::msm;
use crate::points::read_points;
use crate::reference::OpeningKey;

/// Checks that the table under `commitment` has the claimed value.
pub fn verify(
    key: &OpeningKey,
    tape: &mut VerifierTape<'_>,
    commitment: G1Projective,
    claim: &Evaluation<Fr>,
) -> Result<(), Rejected> {
    let variables = claim.point.len();
    require(variables > 0, "an opening has no variables")?;
    tape.absorb(&statement(commitment, claim));
    let folds = read_points(tape, variables - 1)?;
    let r = tape.challenge(&Scalars);
    let values = tape.read_many(&Scalars, 3 * variables)?;
    let values: &[[Fr; 3]] = values.as_chunks().0;
    let weights: Vec<Fr> = powers(tape.challenge(&Scalars)).take(variables).collect();
    let quotient: G1Projective = read_points(tape, 1)?.iter().sum();

    let square = r.square();
    let [Some(over_twice_r), Some(over_gap)] =
        [r.double(), square.square() - square].map(|x| x.inverse())
    else {
        return Err(Rejected("an opening's three points coincide"));
    };
    let even_and_odd = |[at_r, at_minus_r, _]: [Fr; 3]| {
        ((at_r + at_minus_r) * r * over_twice_r, (at_r - at_minus_r) * over_twice_r)
    };

    let next_values = values.iter().skip(1).map(|&[.., at_square]| at_square).chain([claim.value]);
    for ((&values, &coordinate), next) in
        values.iter().zip(claim.point.iter().rev()).zip(next_values)
    {
        let (even, odd) = even_and_odd(values);
        require(Scalars.interpolate(even, odd, coordinate) == next, "an opening's folds disagree")?;
    }

    // The remainder `even + odd · X + bend · (X² − r²)` takes the combined values at all three points.
    let combined = [0, 1, 2]
        .map(|at| values.iter().zip(&weights).map(|(values, weight)| values[at] * weight).sum());
    let (even, odd) = even_and_odd(combined);
    let bend = (combined[2] - even - odd * square) * over_gap;
    let combination = commitment + msm(&folds, &weights[1..]);

    // `quotient · (X³ − r²·X² − r²·X + r⁴) + remainder − combination`, by coefficient.
    let (one, scaled) = (G1Affine::generator(), quotient * square);
    let constant = scaled * square + one * (even - bend * square) - combination;
    let difference = [constant, one * odd - scaled, one * bend - scaled, quotient];
    require(key.vanishes(difference), "an opening does not match its commitment")
}
