//! Multi-scalar multiplication in G1: Pippenger's buckets, filled by batched affine additions.
//!
//! A 16-bit cell in a block of 2^15 costs under two additions. Time depends on the scalars, so
//! none may be secret.

mod adder;
mod buckets;
mod point;
#[cfg(test)]
mod tests;
mod windows;

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, BigInt, BigInteger, PrimeField};
use rayon::prelude::*;
use vhec_core::simd::InstructionSet;

pub use buckets::Scratch;
use buckets::Term;
use point::Point;
use windows::{Cut, Window};

/// Windows share their batches until they have this many digits between them.
const DIGITS_AT_ONCE: usize = 1 << 16;

/// `Σ scalars[i] · bases[i]`, on all threads. The longer operand's excess counts for nothing.
pub fn msm(bases: &[G1Affine], scalars: &[Fr]) -> G1Projective {
    let terms = bases.iter().zip(scalars).filter(|(base, _)| !base.is_zero());
    let (points, scalars): (_, Vec<Fr>) =
        terms.map(|(base, scalar)| (Point::new(base), scalar)).unzip();
    Bases(points).times_scalars(&scalars)
}

/// Points that are ready for many multiplications.
pub(crate) struct Bases(Vec<Point>);

impl Bases {
    /// None of them is the identity.
    pub fn new(points: &[G1Affine]) -> Self {
        Self(points.iter().map(Point::new).collect())
    }

    pub fn points(&self) -> impl ExactSizeIterator<Item = G1Affine> {
        self.0.iter().map(Point::affine)
    }

    /// On one thread. There are no more cells than points.
    pub fn times_cells(&self, cells: &[i64], scratch: &mut Scratch) -> G1Projective {
        let (nonzero, all_bits) = vhec_core::vectorized!(|_simd| {
            let (mut nonzero, mut all_bits) = (0, 0);
            for cell in cells {
                nonzero += usize::from(*cell != 0);
                all_bits |= cell.unsigned_abs();
            }
            (nonzero, all_bits)
        });
        let cut = Cut::new(nonzero, u64::BITS - all_bits.leading_zeros());
        // A magnitude is at most 2^63, so its sum with the bias may have a 65th bit.
        let bias = u128::from(cut.bias().0[0]);
        let digits = |window: Window| {
            cells.iter().map(move |&cell| {
                let shifted = (u128::from(cell.unsigned_abs()) + bias) >> window.shift;
                cut.digit(window, shifted as u64) * cell.signum() as i32
            })
        };
        sum(scratch.terms(&self.0, &cut.windows(), digits))
    }

    /// On all threads. There are no more scalars than points.
    pub fn times_scalars(&self, scalars: &[Fr]) -> G1Projective {
        self.times_scalars_on(InstructionSet::chosen(), scalars)
    }

    fn times_scalars_on(&self, set: InstructionSet, scalars: &[Fr]) -> G1Projective {
        let cut = Cut::new(scalars.len(), Fr::MODULUS_BIT_SIZE);
        let (bias, windows) = (cut.bias(), cut.windows());
        let biased = |scalar: &Fr| {
            let mut number = scalar.into_bigint();
            number.add_with_carry(&bias);
            number
        };
        let numbers: Vec<_> = scalars.par_iter().with_min_len(1 << 10).map(biased).collect();
        let digits = |window: Window| {
            numbers.iter().map(move |number| cut.digit(window, bits_from(number, window.shift)))
        };
        let share = |windows: &[Window]| {
            let mut scratch = Scratch::new(set);
            let groups = windows.chunks(DIGITS_AT_ONCE.div_ceil(scalars.len().max(1)));
            groups.flat_map(|windows| scratch.terms(&self.0, windows, digits)).collect::<Vec<_>>()
        };
        let shares = windows.par_chunks(windows.len().div_ceil(rayon::current_num_threads()));
        sum(shares.flat_map_iter(share).collect())
    }
}

#[inline(always)]
fn bits_from(BigInt(words): &BigInt<4>, shift: u32) -> u64 {
    let at = (shift / u64::BITS) as usize;
    let above = words.get(at + 1).copied().unwrap_or(0);
    ((u128::from(above) << u64::BITS | u128::from(words[at])) >> (shift % u64::BITS)) as u64
}

/// Horner's rule.
fn sum(mut terms: Vec<Term>) -> G1Projective {
    terms.sort_by_key(|term| term.shift);
    let mut sum = G1Projective::ZERO;
    for shift in (0..terms.last().map_or(0, |term| term.shift + 1)).rev() {
        sum.double_in_place();
        while let Some(term) = terms.pop_if(|term| term.shift == shift) {
            sum += term.point;
        }
    }
    sum
}
