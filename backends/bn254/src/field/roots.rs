//! Square roots of many coordinates at once.

use ark_bn254::{Fq, FqConfig};
use ark_ff::{AdditiveGroup, BigInteger, Field, PrimeField};
use bytemuck::Zeroable;
use rayon::prelude::*;
use vhec_core::field::LANES;
use vhec_core::simd::{InstructionSet, Simd};
use vhec_core::vectorized;

use super::limbs::Block;

type Residues<S> = super::montgomery::Residues<S, FqConfig>;

/// Blocks that are raised side by side, since each step waits for the one before.
const ABREAST: usize = 4;

/// The exponent is read in digits of this many bits.
const DIGIT_BITS: usize = 4;

/// A root of each element that has one.
pub fn square_roots(set: InstructionSet, squares: &[Fq]) -> Vec<Option<Fq>> {
    let roots = |squares: &[Fq]| {
        let mut padded = [[Fq::ZERO; LANES]; ABREAST];
        padded.as_flattened_mut()[..squares.len()].copy_from_slice(squares);
        let blocks = padded.map(Block::new);
        let candidates = vectorized!(on set, |simd| raise(simd, &blocks));
        candidates.into_iter().flat_map(|block| block.elements::<FqConfig>())
    };
    let checked = |(root, square): (Fq, &Fq)| (root.square() == *square).then_some(root);
    let chunks = squares.par_chunks(ABREAST * LANES);
    chunks.flat_map_iter(|squares| roots(squares).zip(squares).map(checked)).collect()
}

/// Raises to the power `(p + 1) / 4`, which gives a square's root since `p` is 3 modulo 4.
#[inline(always)]
fn raise<S: Simd>(simd: S, bases: &[Block; ABREAST]) -> [Block; ABREAST] {
    let mut exponent = Fq::MODULUS >> 2;
    exponent.add_with_carry(&1u64.into());

    let mut powers = [[Block::zeroed(); ABREAST]; 1 << DIGIT_BITS];
    powers[0] = [Block::new([Fq::ONE; LANES]); ABREAST];
    for digit in 1..powers.len() {
        powers[digit] = powers[digit - 1];
        multiply(simd, &mut powers[digit], bases);
    }
    let mut result = powers[0];
    for first in (0..Fq::MODULUS_BIT_SIZE as usize).step_by(DIGIT_BITS).rev() {
        for _ in 0..DIGIT_BITS {
            for block in &mut result {
                let root = Residues::load(simd, block);
                *block = (root * root).carry().store();
            }
        }
        let digit = (exponent.0[first / 64] >> (first % 64)) as usize % powers.len();
        multiply(simd, &mut result, &powers[digit]);
    }
    result
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, blocks: &mut [Block], factors: &[Block]) {
    for (block, factor) in blocks.iter_mut().zip(factors) {
        *block = (Residues::load(simd, block) * Residues::load(simd, factor)).carry().store();
    }
}
