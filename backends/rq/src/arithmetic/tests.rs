use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::layered::Integer;
use vhec_core::field::{Field, PackedField};
use vhec_core::simd::InstructionSet;
use vhec_core::vectorized;

use super::*;
use crate::batchfold::{PRIME, challenge_field};

/// Moduli for the ring of degree 2^12, the first as large as any can be.
pub const MODULI: [u64; 3] = [281_465_715_763_201, 2_203_418_818_561, 2_209_324_308_481];

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// Reduced values, half of them at the very edge of what counts as reduced.
pub fn random_lanes(rng: &mut StdRng, prime: &Prime) -> Lanes {
    let edge = (prime.value / 4 * 3) as i64;
    Lanes(std::array::from_fn(|_| match rng.random_range(0..4) {
        0 => edge - rng.random_range(0..9),
        1 => rng.random_range(0..9) - edge,
        _ => rng.random_range(-edge..edge),
    } as f64))
}

pub fn assert_reduced(prime: &Prime, lanes: &[Lanes]) {
    for value in lanes.iter().flat_map(|lanes| lanes.0) {
        assert!(value.abs() <= 0.75 * prime.value as f64 && value.fract() == 0.0, "{value}");
    }
}

#[test]
fn scalars_agree_with_wide_integers() {
    let mut rng = seeded(1);
    for p in MODULI.into_iter().chain([PRIME.value, (1 << 36) + 31]) {
        let prime = Prime::new(p);
        for _ in 0..20_000 {
            let wide = rng.random_range(0..16 * u128::from(p).pow(2));
            assert_eq!(u128::from(prime.reduce_wide(wide)), wide % u128::from(p));
            let small = rng.random_range(-(1i64 << 53)..1 << 53) >> rng.random_range(0..50);
            let large = i128::from(small) << rng.random_range(0..70);
            for number in [small.into(), large] {
                let expected = number.rem_euclid(p.into()) as u64;
                assert_eq!(prime.residue(Integer(number as f64)), expected);
            }
        }
        assert_eq!(
            [p / 2, p / 2 + 1].map(|a| prime.centred(a)),
            [1.0, -1.0].map(|s| s * (p / 2) as f64)
        );
    }
}

#[test]
fn small_multiples_are_centred_exactly() {
    for p in MODULI {
        for multiple in -7..7 {
            let (prime, half) = (Prime::new(p), (p / 2) as f64);
            let centred = [half, -half, half - 1.0, 1.0 - half, 0.0, 1.0, -1.0, 2.0];
            let shifted = Lanes(centred.map(|value| value + f64::from(multiple) * p as f64));
            assert_eq!(
                vectorized!(|simd| Lanes::store(prime.reduce(shifted.load(simd)))).0,
                centred
            );
        }
    }
}

fn check_extension<const D: usize>(field: Extension<D>, twist: u64) {
    let (mut rng, p) = (seeded(2), u128::from(field.prime.value));
    let schoolbook = |a: [u64; D], b: [u64; D]| {
        let mut product = [0; D];
        for (i, j) in (0..D).flat_map(|i| (0..D).map(move |j| (i, j))) {
            let wrap = u128::from(if i + j < D { 1 } else { twist });
            product[(i + j) % D] += u128::from(a[i]) * u128::from(b[j]) % p * wrap;
        }
        product.map(|coordinate: u128| (coordinate % p) as u64)
    };
    for set in InstructionSet::available().repeat(500) {
        let [a, b, c] = [(); 3].map(|()| [(); D].map(|()| random_lanes(&mut rng, &field.prime)));
        let [xs, ys, zs] = [a, b, c].map(|block| field.unpack(&block));
        let at = field.factor(zs[0]);
        let results = vectorized!(on set, |simd| [
            field.add_blocks(simd, &a, &b),
            field.sub_blocks(simd, &a, &b),
            field.mul_add(simd, &a, &b, &c),
            field.scale_add(simd, &at, &a, &b),
            field.interpolate_blocks(simd, &a, &b, &at),
        ]);
        assert_reduced(&field.prime, results.as_flattened());
        for (lane, ((x, y), z)) in xs.into_iter().zip(ys).zip(zs).enumerate() {
            let expected = [
                field.add(x, y),
                field.sub(x, y),
                field.add(schoolbook(x, y), z),
                field.add(schoolbook(zs[0], x), y),
                field.interpolate(x, y, zs[0]),
            ];
            assert_eq!(results.map(|block| field.unpack(&block)[lane]), expected, "{set:?}");
            assert_eq!(field.mul(x, y), schoolbook(x, y));
            assert_eq!(field.mul(x, field.inverse(x)), Extension::<D>::ONE);
        }
    }
}

#[test]
fn extensions_agree_with_the_schoolbook_on_every_instruction_set() {
    check_extension(challenge_field(), 2);
    for prime in MODULI.map(Prime::new) {
        let twist = prime.root_of_unity(11);
        check_extension(Extension::<4>::new(prime, twist), twist);
    }
}

#[test]
fn only_canonical_encodings_are_read() {
    let (field, mut bytes) = (challenge_field(), Vec::new());
    field.encode([1, PRIME.value - 1, 0], &mut bytes);
    assert_eq!(field.decode(&bytes), Some([1, PRIME.value - 1, 0]));
    bytes[6] += 1;
    assert_eq!(field.decode(&bytes), None);
}

#[test]
fn the_network_evaluates_a_polynomial_at_its_leaves() {
    let mut rng = seeded(3);
    for bits in [1, 2, 5, 8, 9, 11] {
        let root = PRIME.root_of_unity(bits + 1);
        let coefficients: Vec<_> = (0..1 << bits).map(|_| random_lanes(&mut rng, &PRIME)).collect();
        let mut data = coefficients.clone();
        Butterflies::new(PRIME, root, bits).split(&mut data, 1, 1);
        let residue = |lanes: &Lanes| PRIME.residue(Integer(lanes.0[3]));
        for (at, value) in data.iter().enumerate().step_by(7) {
            let x = leaf_point(&PRIME, root, (1 << bits) + at, bits + 1);
            let horner = |sum, coefficient| PRIME.add(PRIME.mul(sum, x), residue(coefficient));
            assert_eq!(residue(value), coefficients.iter().rev().fold(0, horner));
        }
        Butterflies::new(PRIME, PRIME.inverse(root), bits).join(&mut data, 1, 1);
        for (back, coefficient) in data.iter().zip(&coefficients) {
            assert_eq!(residue(back), PRIME.mul(residue(coefficient), 1 << bits));
        }
    }
}
