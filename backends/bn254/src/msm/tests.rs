use ark_ec::{CurveGroup, PrimeGroup, ScalarMul, VariableBaseMSM};
use ark_ff::Field;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::field::random;

fn multiples(logarithms: &[Fr]) -> Vec<G1Affine> {
    G1Projective::generator().batch_mul(logarithms)
}

/// Unrelated points, and points whose sums keep meeting themselves and their negatives.
fn families(count: usize) -> [Vec<G1Affine>; 3] {
    let related = |at| Fr::from([1, -1, 2, 1, -2, 3, -1][at % 7]);
    [random(0, count), (0..count).map(related).collect(), vec![Fr::from(5); count]]
        .map(|logarithms| multiples(&logarithms))
}

fn check_cells(points: &[G1Affine], cases: &[Vec<i64>]) {
    let bases = Bases::new(points);
    let mut scratches: Vec<_> = InstructionSet::available().into_iter().map(Scratch::new).collect();
    for (case, cells) in cases.iter().enumerate() {
        let scalars: Vec<_> = cells.iter().map(|&cell| Fr::from(cell)).collect();
        let expected = G1Projective::msm_unchecked(points, &scalars);
        for scratch in &mut scratches {
            assert_eq!(bases.times_cells(cells, scratch), expected, "case {case}");
        }
    }
}

#[test]
fn cells_of_every_width_and_count_agree_with_arkworks() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut case = |shift: u32| {
        let count = rng.random_range(0..300) >> rng.random_range(0..6);
        (0..count).map(|_| rng.random::<i64>() >> shift).collect()
    };
    let cases: Vec<_> = (0..64).map(&mut case).collect();
    families(300).iter().for_each(|points| check_cells(points, &cases));
}

#[test]
fn equal_extreme_and_sparse_cells_agree_with_arkworks() {
    let values = [0, 1, -1, 2, 0x8000, 0xffff, 0x10000, i64::MAX, i64::MIN, i64::MIN + 1];
    let mut cases: Vec<_> =
        values.iter().flat_map(|&value| [vec![value], vec![value; 2100]]).collect();
    cases.push(Vec::new());
    cases.push(values.repeat(100));
    cases.push((0..2100).map(|at| if at % 97 == 0 { at } else { 0 }).collect());
    cases.push((0..2100).map(|at| if at == 1000 { i64::MIN } else { at % 3 }).collect());
    families(2100).iter().for_each(|points| check_cells(points, &cases));
}

#[test]
fn whole_blocks_agree_with_arkworks() {
    let rng = &mut StdRng::seed_from_u64(2);
    let ranges = [0..1 << 16, 64_000..1 << 16, -1 << 19..1 << 19, -1 << 31..1 << 31];
    let cases = ranges.map(|range| (0..1 << 15).map(|_| rng.random_range(range.clone())).collect());
    check_cells(&multiples(&random(3, 1 << 15)), &cases);
}

#[test]
fn full_scalars_agree_with_arkworks() {
    let edges = [Fr::ZERO, Fr::ONE, -Fr::ONE, Fr::from(2).pow([253]), Fr::from(u64::MAX)];
    let scalars = [&edges[..], &random(4, 2995)].concat();
    for (points, most) in families(3000).iter().zip([3000, 100, 100]) {
        for count in [0, 1, 2, 3, 5, 17, most] {
            let expected = G1Projective::msm_unchecked(points, &scalars[..count]);
            for set in InstructionSet::available() {
                let found = Bases::new(points).times_scalars_on(set, &scalars[..count]);
                assert_eq!(found, expected, "{count} on {set:?}");
            }
        }
    }
}

#[test]
fn identities_and_excess_count_for_nothing() {
    let (point, scalars) = (G1Projective::generator(), random::<Fr>(5, 4));
    let bases = [G1Affine::identity(), point.into_affine(), G1Affine::identity()];
    assert_eq!(msm(&bases, &scalars), point * scalars[1]);
    assert_eq!(msm(&bases, &scalars[..1]), G1Projective::ZERO);
}

#[test]
fn the_longest_block_is_summed() {
    let (length, generator) = (1 << crate::Reference::VARIABLES.end(), G1Projective::generator());
    let multiples = std::iter::successors(Some(generator), |point| Some(*point + generator));
    let points = G1Projective::normalize_batch(&multiples.take(length).collect::<Vec<_>>());
    let rng = &mut StdRng::seed_from_u64(9);
    let cells: Vec<i64> = (0..length).map(|_| rng.random::<i64>() >> 44).collect();
    let logarithm: i128 =
        cells.iter().zip(1..).map(|(&cell, at): (_, i128)| at * cell as i128).sum();
    let sum = Bases::new(&points).times_cells(&cells, &mut Scratch::default());
    assert_eq!(sum, generator * Fr::from(logarithm));
}
