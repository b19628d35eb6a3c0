use super::Weight;
use crate::Rejected;
use crate::field::Field;
use crate::multilinear::Evaluation;
use crate::transcript::{Challenger, VerifierTape};

/// Reduces a claimed sum to a claim on `Σ_k left_k · right_k`, without the weight, at one point.
pub fn verify<F: Field>(
    field: &F,
    tape: &mut VerifierTape<'_>,
    weight: Weight<'_, F::Element>,
    sum: F::Element,
) -> Result<Evaluation<F::Element>, Rejected> {
    let mut claim = Evaluation { point: Vec::new(), value: sum };
    for _ in 0..weight.variables() {
        verify_round(field, tape, weight, &mut claim, 0)?;
    }
    Ok(claim)
}

/// Binds one more variable of `claim`, with `grinding` bits of work before the challenge.
pub fn verify_round<F: Field>(
    field: &F,
    tape: &mut VerifierTape<'_>,
    weight: Weight<'_, F::Element>,
    claim: &mut Evaluation<F::Element>,
    grinding: u32,
) -> Result<(), Rejected> {
    let [linear, quadratic] = tape.read(field)?;
    let rise = field.add(linear, quadratic);
    let constant = match weight.coordinate(claim.point.len()) {
        // The claim is (1 − z)·q(0) + z·q(1).
        Some(z) => field.sub(claim.value, field.mul(z, rise)),
        // The claim is q(0) + q(1).
        None => field.mul(field.sub(claim.value, rise), field.inverse(field.number(2))),
    };
    tape.check_grinding(grinding)?;
    advance(field, claim, [constant, linear, quadratic], tape.challenge(field));
    Ok(())
}

/// Moves a claim to the round polynomial's value at the challenge.
pub(super) fn advance<F: Field>(
    field: &F,
    claim: &mut Evaluation<F::Element>,
    [constant, linear, quadratic]: [F::Element; 3],
    challenge: F::Element,
) {
    let slope = field.add(linear, field.mul(challenge, quadratic));
    claim.value = field.add(constant, field.mul(challenge, slope));
    claim.point.push(challenge);
}
