//! Three 16-bit digits that cover exactly the `p` centred residues.
//!
//! Every modulus is 1 modulo 65535. With `top = (p − 1)/65535 − 65537`, the sum
//! `d0 + 2^16·d1 + top·d2` reaches `p − 1` when all digits are 65535, and `top ≤ 2^32` leaves no
//! gap. So one table of all 16-bit numbers gives an exact range for every modulus.

use fearless_simd::prelude::*;
use vhec_core::vectorized;

use crate::arithmetic::{Lanes, splat};
use crate::batchfold::cells::{CELL_BITS, Cell};
use crate::ring::Coefficients;

pub const DIGITS: usize = 3;
const LARGEST: u64 = u16::MAX as u64;

/// A centred residue is `Σ weights[k] · digit[k] − offset`.
#[derive(Clone, Copy)]
pub struct Digits {
    pub weights: [u64; DIGITS],
    pub offset: u64,
}

impl Digits {
    pub fn new(modulus: u64) -> Self {
        let top = (modulus - 1) / LARGEST - (LARGEST + 2);
        Self { weights: [1, 1 << CELL_BITS, top], offset: modulus / 2 }
    }

    /// Writes a plane of cells for each digit, in the coefficients' stored order.
    pub fn split<C: Cell>(&self, polynomial: &Coefficients, planes: &mut [C]) {
        let (offset, top) = (self.offset as f64, self.weights[2] as f64);
        let (lanes, planes) = (polynomial.lanes(), planes.as_chunks_mut::<8>().0);
        let (lows, planes) = planes.split_at_mut(lanes.len());
        let (middles, highs) = planes.split_at_mut(lanes.len());
        vectorized!(|simd| for (at, centred) in lanes.iter().enumerate() {
            let word = centred.load(simd) + offset;
            let high = (word / top).floor().min(splat(simd, LARGEST as f64));
            let (rest, high) = (Lanes::integers(word - high * top), Lanes::integers(high));
            for (lane, (rest, high)) in rest.into_iter().zip(high).enumerate() {
                lows[at][lane] = C::from(rest as u16);
                middles[at][lane] = C::from((rest >> CELL_BITS) as u16);
                highs[at][lane] = C::from(high as u16);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::arithmetic::tests::{MODULI, seeded};

    #[test]
    fn the_largest_digits_give_the_largest_residue() {
        for modulus in MODULI {
            assert_eq!(Digits::new(modulus).weights.iter().sum::<u64>() * LARGEST, modulus - 1);
        }
    }

    #[test]
    fn digits_add_up_to_the_residue() {
        for modulus in MODULI {
            let (digits, mut rng) = (Digits::new(modulus), seeded(9));
            let top = digits.weights[2];
            let edges = [0, 1, top - 1, top, LARGEST * top - 1, LARGEST * top, modulus - 1];
            let mut polynomial = Coefficients::from_fn(4096, |power| {
                let word =
                    edges.get(power).copied().unwrap_or_else(|| rng.random_range(0..modulus));
                word as f64 - digits.offset as f64
            });
            let mut planes = vec![0u16; DIGITS * 4096];
            digits.split(&polynomial, &mut planes);
            for (at, centred) in polynomial.stored_mut().iter().enumerate() {
                let terms =
                    (0..DIGITS).map(|k| digits.weights[k] * u64::from(planes[k * 4096 + at]));
                assert_eq!(terms.sum::<u64>() as f64 - digits.offset as f64, *centred);
            }
        }
    }
}
