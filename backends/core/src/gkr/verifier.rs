use vhec_compiler::layered::Circuit;

use super::claim::{Claim, Descent, wire_count};
use crate::field::Field;
use crate::multilinear::variables_for;
use crate::sumcheck::{self, Weight};
use crate::transcript::{Challenger, VerifierTape};
use crate::{Rejected, require};

/// The circuit's equalities under `modulus` hold if the returned claim does. Outputs and advice
/// must be bound by the tape already.
pub fn verify<F: Field>(
    field: &F,
    tape: &mut VerifierTape<'_>,
    circuit: &Circuit,
    modulus: usize,
    lane_variables: usize,
) -> Result<Claim<F::Element>, Rejected> {
    let mut descent = Descent::new(field, circuit, modulus, tape.challenges(field, lane_variables));
    while let Some(pairings) = descent.next_products(tape) {
        let Claim { point, value, .. } = &descent.claim;
        let lanes = sumcheck::verify(field, tape, Weight::Eq(point), *value)?;
        let variables = variables_for(wire_count(&pairings));
        let wires = sumcheck::verify(field, tape, Weight::One { variables }, lanes.value)?;
        let [left, right] = tape.read(field)?;
        require(field.mul(left, right) == wires.value, "a layer of the circuit does not hold")?;
        let merge = tape.challenge(field);
        descent.move_to_operands(pairings, [lanes.point, wires.point], [left, right], merge);
    }
    Ok(descent.claim)
}
