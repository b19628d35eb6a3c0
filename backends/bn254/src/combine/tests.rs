use ark_ff::Field;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;

fn check<C: Cell>(weights: &[Fr], rows: &[Vec<C>], width: usize) {
    let rows: Vec<_> = rows.iter().map(Vec::as_slice).collect();
    let term = |(weight, &cell): (&Fr, &C)| Fr::from(cell.into()) * weight;
    let along = rows.iter().map(|row| weights.iter().zip(*row).map(term).sum());
    let across = (0..width).map(|column| {
        let cells = weights.iter().zip(&rows).filter_map(|(w, row)| Some((w, row.get(column)?)));
        cells.map(term).sum()
    });
    let (along, across): (Vec<Fr>, Vec<Fr>) = (along.collect(), across.collect());
    for set in InstructionSet::available() {
        let limbs = Limbs { set, ..Limbs::new(weights) };
        assert!(dots(&limbs, &rows) == along, "{set:?}");
        assert!(combine(&limbs, &rows, width) == across, "{set:?}");
    }
}

fn check_ragged<C: Cell>(cell: fn(i64) -> C, bits: u32) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(bits.into());
    let shapes = [[0, 0, 0], [5, 0, 3], [0, 3, 3], [1, 1, 1], [40, 37, 19], [19, 37, 40]];
    for [count, height, width] in shapes.into_iter().chain([[2100, 18, 2100], [900, 900, 300]]) {
        let base = Fr::from(rng.random::<u128>());
        let weights: Vec<_> = (0..count as u64).map(|power| base.pow([power])).collect();
        let rows = (0..height).map(|_| {
            let length = if rng.random() { width } else { rng.random_range(0..width + 3) };
            (0..length).map(|_| cell(rng.random::<i64>() >> (64 - bits))).collect()
        });
        check(&weights, &rows.collect::<Vec<_>>(), width);
    }
}

#[test]
fn ragged_cells_of_each_size_equal_the_naive_sums() {
    check_ragged(|x| x as i16, 16);
    [17, 18, 32].into_iter().for_each(|bits| check_ragged(|x| x as i32, bits));
    [1, 33, 49, 64].into_iter().for_each(|bits| check_ragged(|x| x, bits));
}

#[test]
fn the_largest_sums_are_exact() {
    let terms = 2 * MOST_TERMS + 1;
    let repeated = |word: u64| Fr::new_unchecked(BigInt([word, word, word, word >> 3]));
    let most = -Fr::new_unchecked(BigInt::one());
    for weight in [repeated(0x7fff_ffff_7fff_ffff), repeated(0x7fff_ffff_8000_0000), most] {
        for cell in [-1 << 16, (1 << 16) - 1, i64::MIN, i64::MAX] {
            let limbs = Limbs::new(&vec![weight; terms]);
            let expected = weight * Fr::from(cell) * Fr::from(terms as u64);
            assert_eq!(dot(&limbs, &vec![cell; terms]), expected);
            assert_eq!(combine(&limbs, &vec![&[cell][..]; terms], 1), [expected]);
        }
    }
}
