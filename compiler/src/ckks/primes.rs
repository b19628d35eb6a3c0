//! Moduli for a ring: primes `65535 · a · 2N/d + 1` with `a` odd.

use std::collections::BTreeMap;

use super::SLOT_DEGREE;

/// Three 16-bit digits hold a residue.
pub const MAX_PRIME_BITS: u32 = 48;
/// If this divides p − 1, three full digits can be weighted to cover exactly p values.
const DIGIT_TOP: u64 = 65535;

pub fn bits(modulus: u64) -> u32 {
    u64::BITS - modulus.leading_zeros()
}

pub fn log2(modulus: u64) -> f64 {
    libm::log2(modulus as f64)
}

/// The bit length of the moduli's product.
pub fn total_bits(moduli: &[u64]) -> u64 {
    let (_, exponent) = moduli.iter().fold((1.0, 0), |(fraction, exponent), &modulus| {
        let (fraction, more) = libm::frexp(fraction * modulus as f64);
        (fraction, exponent + i64::from(more))
    });
    exponent.unsigned_abs()
}

/// With shorter primes, challenges from F_p^d would be too few for 128-bit soundness.
pub fn min_prime_bits(log_degree: u32) -> u32 {
    if log_degree <= 12 { 37 } else { 39 }
}

/// p − 1 is an odd multiple of this.
fn period(log_degree: u32) -> u64 {
    DIGIT_TOP * (2 << log_degree) / SLOT_DEGREE as u64
}

/// Whether the number has a modulus's form and size. It may still be composite.
pub fn suits(number: u64, log_degree: u32) -> bool {
    let period = period(log_degree);
    (min_prime_bits(log_degree)..=MAX_PRIME_BITS).contains(&bits(number))
        && number % (2 * period) == period + 1
}

/// The moduli found so far, for each ring and bit length.
#[derive(Default)]
pub struct Primes(BTreeMap<(u32, u32), Pool>);

struct Pool {
    found: Vec<u64>,
    untried: u64,
}

impl Primes {
    /// The largest modulus below `2^bits` that is not taken. Small ones are few.
    pub fn largest(&mut self, log_degree: u32, bits: u32, taken: &[u64]) -> Option<u64> {
        let period = period(log_degree);
        let pool = self.0.entry((log_degree, bits)).or_insert_with(|| {
            let odd = (((1 << bits) - 2) / period).saturating_sub(1) | 1;
            Pool { found: Vec::new(), untried: odd * period + 1 }
        });
        let mut free = pool.found.iter().copied().find(|prime| !taken.contains(prime));
        while free.is_none() && suits(pool.untried, log_degree) {
            if primal_check::miller_rabin(pool.untried) {
                pool.found.push(pool.untried);
                free = Some(pool.untried).filter(|prime| !taken.contains(prime));
            }
            pool.untried -= 2 * period;
        }
        free
    }
}
