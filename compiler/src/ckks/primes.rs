//! Moduli for a ring: primes `2aN/d + 1` with `a` odd.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::SLOT_DEGREE;

/// The bit lengths that the backend's arithmetic takes.
pub const PRIME_BITS: RangeInclusive<u32> = 36..=48;

pub fn bits(modulus: u64) -> u32 {
    u64::BITS - modulus.leading_zeros()
}

/// 2N/d, the largest power of two that divides p − 1.
fn root_order(log_degree: u32) -> u64 {
    (2 << log_degree) / SLOT_DEGREE as u64
}

/// Whether the number has a modulus's form. It may still be composite.
pub fn suits(number: u64, log_degree: u32) -> bool {
    number % (2 * root_order(log_degree)) == root_order(log_degree) + 1
}

/// The primes found so far, for each ring and bit length.
#[derive(Default)]
pub struct Primes(BTreeMap<(u32, u32), Vec<u64>>);

impl Primes {
    /// The `index`-th modulus below `2^bits`, counting down.
    pub fn nth(&mut self, log_degree: u32, bits: u32, index: usize) -> u64 {
        let order = root_order(log_degree);
        let found = self.0.entry((log_degree, bits)).or_default();
        while found.len() <= index {
            let mut candidate = found.last().map_or((1 << bits) - order + 1, |last| last - 2 * order);
            while !primal_check::miller_rabin(candidate) {
                candidate -= 2 * order;
            }
            found.push(candidate);
        }
        found[index]
    }
}
