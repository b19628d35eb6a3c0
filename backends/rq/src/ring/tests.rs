use rand::RngExt;
use vhec_compiler::layered::Integer;
use vhec_core::field::{Field, PackedField};
use vhec_core::multilinear::evaluate;

use super::*;
use crate::arithmetic::reverse_bits;
use crate::arithmetic::tests::{MODULI, assert_reduced, seeded};

const DEGREE: usize = 1 << 12;

fn centred_polynomial(ring: &Ring) -> Coefficients {
    let (mut rng, half) = (seeded(4), ring.prime().value as i64 / 2);
    let edge_or_any = |_| [half, -half, rng.random_range(-half..=half)][rng.random_range(0..3)];
    let mut coefficient = edge_or_any;
    Coefficients::from_fn(DEGREE, |power| coefficient(power) as f64)
}

#[test]
fn a_slot_is_the_value_at_an_odd_power_of_the_generator() {
    for ring in MODULI.map(|modulus| Ring::new(modulus, 12)) {
        let (field, polynomial) = (ring.field, centred_polynomial(&ring));
        let slots = ring.to_slots(&polynomial);
        assert_reduced(ring.prime(), slots.as_flattened());
        for (at, slot) in field.unpack_all(&slots).into_iter().enumerate().step_by(37) {
            let exponent = reverse_bits(DEGREE / 4 + at, 11);
            let x = (0..exponent).fold(SlotField::ONE, |x, _| field.mul(x, [0, 1, 0, 0]));
            let constant = |power| field.times(SlotField::ONE, Integer(polynomial.get(power)));
            let horner = |sum, power| field.add(field.mul(sum, x), constant(power));
            assert_eq!(slot, (0..DEGREE).rev().fold(SlotField::ZERO, horner));
        }
        assert_eq!(ring.to_coefficients(slots), polynomial);
    }
}

#[test]
fn coefficient_weights_give_the_slots_multilinear_value() {
    let (ring, mut rng) = (Ring::new(MODULI[0], 12), seeded(5));
    let (field, mut polynomial) = (ring.field, centred_polynomial(&ring));
    let point = [(); 10].map(|()| [(); 4].map(|()| rng.random_range(0..MODULI[0])));
    let expected = evaluate(&field, &field.unpack_all(&ring.to_slots(&polynomial)), &point);
    let weights = field.unpack_all(&ring.coefficient_weights(&point));
    let terms = weights.iter().zip(polynomial.stored_mut());
    assert_eq!(
        field.sum(terms.map(|(&weight, value)| field.times(weight, Integer(*value)))),
        expected
    );
}
