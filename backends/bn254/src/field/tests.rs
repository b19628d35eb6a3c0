use ark_bn254::{Fq, FqConfig, Fr, FrConfig};
use ark_ff::{AdditiveGroup, Field as _, PrimeField};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::layered::Integer;
use vhec_core::field::{Field, LANES, PackedField};
use vhec_core::simd::InstructionSet;
use vhec_core::vectorized;

use super::inverse::inverse;
use super::limbs::{Element, Modulus, combination, from_limbs, to_limbs};
use super::montgomery::Residues;
use super::words::LIMB_MASK;
use super::{Block, Scalars, random, square_roots};

/// Mostly elements whose limbs are extreme, with up to `moduli − 1` times `p` on top.
fn awkward<M: Modulus>(rng: &mut StdRng, moduli: i64) -> Block {
    let lanes = [(); LANES].map(|()| {
        let top = Element::<M>::MODULUS.0[3] >> 16;
        let limb = |rng: &mut StdRng, most: u64| {
            [0, 1, most / 2, most / 2 + 1, most, rng.random_range(0..most)][rng.random_range(0..6)]
        };
        let limbs =
            [LIMB_MASK, LIMB_MASK, LIMB_MASK, LIMB_MASK, top - 1].map(|most| limb(rng, most));
        let is_mirrored = limbs != [0; 5] && rng.random();
        let scale = if is_mirrored { -1 } else { 1 };
        combination::<M>(scale, limbs, rng.random_range(0..moduli) + i64::from(is_mirrored))
    });
    Block(std::array::from_fn(|limb| lanes.map(|limbs| limbs[limb])))
}

/// The elements of a block that must have proper limbs, and be below `3 p`.
fn settled<M: Modulus>(block: &Block) -> [Element<M>; LANES] {
    let bound = combination::<M>(0, [0; 5], 3);
    for lane in 0..LANES {
        let limbs = block.0.map(|limb| limb[lane]);
        assert!(limbs.iter().all(|&limb| limb <= LIMB_MASK));
        assert!(limbs.iter().rev().lt(bound.iter().rev()));
    }
    block.elements()
}

fn lanes<T>(lane: impl FnMut(usize) -> T) -> [T; LANES] {
    std::array::from_fn(lane)
}

#[test]
fn limbs_hold_the_element_times_two_to_the_260() {
    let edges = [Fq::ZERO, Fq::ONE, -Fq::ONE, Fq::new_unchecked((-Fq::ONE).into_bigint())];
    for element in edges.into_iter().chain(random(0, 200)) {
        let limbs = to_limbs(element);
        let push = |sum: Fq, &limb: &u64| sum * Fq::from(1u64 << 52) + Fq::from(limb);
        assert_eq!(limbs.iter().rev().fold(Fq::ZERO, push), element * Fq::from(2).pow([260]));
        for moduli in 0..15 {
            assert_eq!(from_limbs(combination::<FqConfig>(1, limbs, moduli)), element);
        }
    }
}

#[test]
fn products_of_coordinates_agree_with_arkworks() {
    let rng = &mut StdRng::seed_from_u64(1);
    for set in InstructionSet::available() {
        for _ in 0..2000 {
            let blocks = [(); 2].map(|()| awkward::<FqConfig>(rng, 9));
            let product = vectorized!(on set, |simd| {
                let a = Residues::<_, FqConfig>::load(simd, &blocks[0]);
                let b = Residues::load(simd, &blocks[1]);
                (a * b).carry().store()
            });
            let [a, b] = blocks.map(|block| block.elements::<FqConfig>());
            assert_eq!(settled(&product), lanes(|at| a[at] * b[at]), "{set:?}");
        }
    }
}

#[test]
fn packed_scalars_agree_with_arkworks_and_stay_in_bounds() {
    let rng = &mut StdRng::seed_from_u64(2);
    for set in InstructionSet::available() {
        for _ in 0..2000 {
            let [a, b, c, d] = [(); 4].map(|()| awkward::<FrConfig>(rng, 3));
            let element = Scalars.unpack(&d)[0];
            let (factor, small_factor) = (Scalars.factor(element), Scalars::small_factor(element));
            let wide = lanes(|_| [i64::MIN, -1, 0, i64::MAX, rng.random()][rng.random_range(0..5)]);
            let small = wide.map(|wide| (wide >> 32) as i32);
            let results = vectorized!(on set, |simd| [
                Scalars.add_blocks(simd, &a, &b),
                Scalars.sub_blocks(simd, &a, &b),
                Scalars.mul_add(simd, &a, &b, &c),
                Scalars.scale_add(simd, &factor, &a, &c),
                Scalars.interpolate_blocks(simd, &a, &b, &factor),
                Scalars::scale_small(simd, &small_factor, &small, &c),
                Scalars::scale_wide(simd, &small_factor, &wide, &c),
                Scalars.splat(element),
            ]);
            let [a, b, c] = [a, b, c].map(|block| Scalars.unpack(&block));
            let expected = [
                lanes(|at| a[at] + b[at]),
                lanes(|at| a[at] - b[at]),
                lanes(|at| a[at] * b[at] + c[at]),
                lanes(|at| element * a[at] + c[at]),
                lanes(|at| a[at] + element * (b[at] - a[at])),
                lanes(|at| element * Fr::from(small[at]) + c[at]),
                lanes(|at| element * Fr::from(wide[at]) + c[at]),
                [element; LANES],
            ];
            assert_eq!(results.each_ref().map(settled), expected, "{set:?}");
            assert_eq!(settled(&Scalars.pack(a)), a);
        }
    }
}

#[test]
fn inverses_agree_with_arkworks() {
    let power = |bits| Fq::new_unchecked(ark_ff::BigInt::one() << bits);
    let edges = (0..254).flat_map(|bits| [power(bits), -power(bits)]);
    for element in edges.chain(random(4, 2000)) {
        assert_eq!(Some(inverse(element)), element.inverse());
    }
    let mut elements: [Fq; LANES] = random(5, LANES).try_into().unwrap();
    let inverses = Block::new(elements).inverses::<FqConfig>().unwrap();
    assert_eq!(inverses.elements(), elements.map(inverse));
    elements[3] = Fq::ZERO;
    assert!(Block::new(elements).inverses::<FqConfig>().is_none());
}

#[test]
fn exactly_the_squares_have_roots() {
    let elements = [vec![Fq::ZERO, Fq::ONE, -Fq::ONE], random(3, 70)].concat();
    for set in InstructionSet::available() {
        let squares: Vec<_> = square_roots(set, &elements)
            .iter()
            .map(|root| root.map(|root| root.square()))
            .collect();
        let expected: Vec<_> = elements.iter().map(|x| x.sqrt().and(Some(*x))).collect();
        assert_eq!(squares, expected, "{set:?}");
    }
}

#[test]
fn a_scalar_has_one_encoding() {
    let mut bytes = Vec::new();
    Scalars.encode(-Fr::ONE, &mut bytes);
    assert_eq!(Scalars.decode(&bytes), Some(-Fr::ONE));
    assert_eq!(Scalars.decode(&bytes[1..]), None);
    assert_eq!(Scalars.decode(&super::bytes(Fr::MODULUS)), None);
}

#[test]
fn whole_numbers_of_any_size_multiply_exactly() {
    let mantissa = (1i64 << 53) - 1;
    for exponent in [0, 9, 10, 11, 100, 900] {
        let number = Integer(-mantissa as f64 * 2f64.powi(exponent));
        let expected = Fr::from(-3 * mantissa) * Fr::from(2).pow([exponent as u64]);
        assert_eq!(Scalars.times(Fr::from(3), number), expected);
    }
}
