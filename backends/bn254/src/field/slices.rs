//! Arithmetic on slices of arkworks' `Fr`, eight elements at a time.
//!
//! Cut into limbs as they are, an element's words stand for a sixteenth of it. Scaling and adding
//! keep that factor, so only products of two such slices need a correction.

use ark_bn254::{Fr, FrConfig};
use ark_ff::{BigInt, BigInteger, MontConfig};
use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use vhec_core::field::{Field, LANES, PackedField};
use vhec_core::simd::Simd;
use vhec_core::{outlined, vectorized};

use super::limbs::{join, split};
use super::montgomery::Residues;
use super::words::Words;
use super::{Block, Scalars};

const SIXTEEN: Fr = ark_ff::MontFp!("16");

/// Of up to eight elements.
#[inline(always)]
fn sixteenths<S: Simd>(simd: S, elements: &[Fr]) -> Block {
    let mut words = [[0; LANES]; 4];
    for (lane, element) in elements.iter().take(LANES).enumerate() {
        for (words, word) in words.iter_mut().zip(element.0.0) {
            words[lane] = word;
        }
    }
    outlined!(simd, {
        let [a, b, c, d] = words;
        let words = [
            Words::load_array(simd, a),
            Words::load_array(simd, b),
            Words::load_array(simd, c),
            Words::load_array(simd, d),
        ];
        Residues::<S, FrConfig>::new(split!(words)).store()
    })
}

/// Undoes [`sixteenths`].
#[inline(always)]
fn write<S: Simd>(simd: S, block: &Block, elements: &mut [Fr]) {
    let words: [[u64; LANES]; 4] = outlined!(simd, {
        let nearly_reduced =
            Residues::<S, FrConfig>::load(simd, block).loose().shed::<2>().shed::<1>();
        let [a, b, c, d] = join!(nearly_reduced.carry().0);
        [a.into(), b.into(), c.into(), d.into()]
    });
    for (lane, element) in elements.iter_mut().take(LANES).enumerate() {
        let mut number = BigInt([words[0][lane], words[1][lane], words[2][lane], words[3][lane]]);
        if number >= FrConfig::MODULUS {
            number.sub_with_borrow(&FrConfig::MODULUS);
        }
        *element = Fr::new_unchecked(number);
    }
}

/// The longer operand's excess counts for nothing.
pub fn dot(a: &[Fr], b: &[Fr]) -> Fr {
    let mut sum = Block::zeroed();
    vectorized!(|simd| for (a, b) in a.chunks(LANES).zip(b.chunks(LANES)) {
        sum = Scalars.mul_add(simd, &sixteenths(simd, a), &sixteenths(simd, b), &sum);
    });
    Scalars.sum(Scalars.unpack(&sum)) * SIXTEEN * SIXTEEN
}

/// `sums += scale · terms`, as far as both reach.
pub fn add_scaled(sums: &mut [Fr], scale: Fr, terms: &[Fr]) {
    let factor = Scalars.factor(scale);
    vectorized!(|simd| for (sums, terms) in sums.chunks_mut(LANES).zip(terms.chunks(LANES)) {
        let sum =
            Scalars.scale_add(simd, &factor, &sixteenths(simd, terms), &sixteenths(simd, sums));
        write(simd, &sum, sums);
    });
}

/// `products *= factors`, for slices of one length.
pub fn multiply(products: &mut [Fr], factors: &[Fr]) {
    let (sixteen, zero) = (Scalars.factor(SIXTEEN), Block::zeroed());
    vectorized!(|simd| for (products, factors) in
        products.chunks_mut(LANES).zip(factors.chunks(LANES))
    {
        let product =
            Scalars.mul_add(simd, &sixteenths(simd, products), &sixteenths(simd, factors), &zero);
        write(simd, &Scalars.scale_add(simd, &sixteen, &product, &zero), products);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::field::random;

    #[test]
    fn slices_agree_with_single_elements() {
        for length in [1, 7, 8, 9, 300] {
            let [mut a, mut b] = [0, 1].map(|seed| random::<Fr>(seed, length));
            (a[0], b[0]) = (-Fr::from(3), Fr::from(1));
            let pairs = || a.iter().zip(&b);
            assert_eq!(dot(&a, &b), pairs().map(|(a, b)| a * b).sum());
            let (mut sums, mut products) = (a.clone(), a.clone());
            add_scaled(&mut sums, Fr::from(3), &b);
            assert!(sums.into_iter().eq(pairs().map(|(a, b)| Fr::from(3) * b + a)));
            multiply(&mut products, &b);
            assert!(products.into_iter().eq(pairs().map(|(a, b)| a * b)));
        }
    }
}
