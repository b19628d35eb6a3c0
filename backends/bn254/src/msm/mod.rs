//! Multi-scalar multiplication in G1: Pippenger's buckets, filled by batched affine additions.
//!
//! A 16-bit cell in a block of 2^15 costs one or two additions. Time depends on the scalars, so
//! none may be secret.

mod adder;
mod buckets;
mod point;
#[cfg(test)]
mod tests;
mod windows;

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, PrimeField};
use rayon::prelude::*;
use vhec_core::simd::InstructionSet;
use vhec_core::vectorized;

pub use buckets::Scratch;
use buckets::Term;
use point::Point;
use windows::{Cut, Window};

/// Windows share their batches until they have this many buckets between them.
const BUCKETS_AT_ONCE: usize = 1 << 12;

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
        let cut = vectorized!(|_simd| cut_for(cells));
        sum(scratch.terms(&self.0, cells, cut, &cut.windows()))
    }

    /// On all threads. There are no more scalars than points.
    pub fn times_scalars(&self, scalars: &[Fr]) -> G1Projective {
        self.times_scalars_on(InstructionSet::chosen(), scalars)
    }

    fn times_scalars_on(&self, set: InstructionSet, scalars: &[Fr]) -> G1Projective {
        let cut = Cut::new(Fr::MODULUS_BIT_SIZE, scalars.len(), scalars.len());
        let numbers: Vec<_> =
            scalars.par_iter().with_min_len(1 << 10).map(|scalar| scalar.into_bigint()).collect();
        let windows = cut.windows();
        let share = |windows: &[Window]| {
            let mut scratch = Scratch::new(set);
            let groups = windows.chunks(BUCKETS_AT_ONCE.div_ceil(windows[0].size as usize));
            groups
                .flat_map(|group| scratch.terms(&self.0, &numbers, cut, group))
                .collect::<Vec<_>>()
        };
        let shares = windows.par_chunks(windows.len().div_ceil(rayon::current_num_threads()));
        sum(shares.flat_map_iter(share).collect())
    }
}

#[inline(always)]
fn cut_for(cells: &[i64]) -> Cut {
    let (mut nonzero, mut all_bits) = (0, 0);
    for &cell in cells {
        nonzero += usize::from(cell != 0);
        all_bits |= cell ^ (cell >> 63);
    }
    let bits = i64::BITS - all_bits.leading_zeros();
    if bits > u16::BITS {
        return Cut::new(bits, nonzero, nonzero);
    }
    // Cells that crowd together can share one wide window.
    let mut seen = [0u64; 1 << 10];
    for &cell in cells {
        seen[usize::from(cell as u16) / 64] |= 1 << (cell & 63);
    }
    Cut::new(bits, nonzero, seen.iter().map(|word| word.count_ones() as usize).sum())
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
