//! Arithmetic modulo a prime below 2^48. Nothing branches on a value, exponents apart.

use vhec_compiler::layered::Integer;
use vhec_core::outlined;
use vhec_core::simd::Simd;

use super::lanes::{ROUNDER, Vector, fma, splat};

#[derive(Clone, Copy, Debug)]
pub struct Prime {
    pub value: u64,
    pub bits: u32,
    /// `⌊2^(bits + 62) / value⌋`.
    barrett: u64,
    /// `2^64 mod value`.
    excess: u64,
    negated: f64,
    reciprocal: f64,
}

impl Prime {
    pub const fn new(value: u64) -> Self {
        let bits = value.ilog2() + 1;
        assert!(bits <= 48);
        let barrett = ((1u128 << (bits + 62)) / value as u128) as u64;
        let (excess, float) = (value.wrapping_neg() % value, value as f64);
        Self { value, bits, barrett, excess, negated: -float, reciprocal: 1.0 / float }
    }

    #[inline]
    pub fn add(&self, a: u64, b: u64) -> u64 {
        self.lift_negative((a + b) as i64 - self.value as i64)
    }

    #[inline]
    pub fn sub(&self, a: u64, b: u64) -> u64 {
        self.lift_negative(a as i64 - b as i64)
    }

    #[inline]
    pub fn mul(&self, a: u64, b: u64) -> u64 {
        self.reduce_wide(u128::from(a) * u128::from(b))
    }

    /// For sums of up to 16 products. The quotient's estimate is at most one short.
    #[inline]
    pub fn reduce_wide(&self, wide: u128) -> u64 {
        let top = (wide >> ((self.bits - 2) & 63)) as u64;
        let quotient = ((u128::from(top) * u128::from(self.barrett)) >> 64) as u64;
        self.sub((wide as u64).wrapping_sub(quotient.wrapping_mul(self.value)), self.value)
    }

    pub fn pow(&self, base: u64, exponent: u64) -> u64 {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, |power, bit| {
            let square = self.mul(power, power);
            if (exponent >> bit) & 1 == 1 { self.mul(square, base) } else { square }
        })
    }

    /// Zero for zero.
    pub fn inverse(&self, a: u64) -> u64 {
        self.pow(a, self.value - 2)
    }

    /// The power of the least non-square that has order `2^log_order`, which must divide `p − 1`.
    pub fn root_of_unity(&self, log_order: usize) -> u64 {
        let mut non_square = 2;
        while self.pow(non_square, self.value / 2) == 1 {
            non_square += 1;
        }
        self.pow(non_square, self.value >> log_order)
    }

    /// An exactly uniform residue from a uniform word, or nothing, once in 2^16 times at most.
    #[inline]
    pub fn uniform(&self, word: u64) -> Option<u64> {
        let product = u128::from(word) * u128::from(self.value);
        (product as u64 >= self.excess).then_some((product >> 64) as u64)
    }

    /// The residue of the stream's first word that has one.
    pub fn sample(&self, stream: &mut blake3::OutputReader) -> u64 {
        loop {
            let mut word = [0; 8];
            stream.fill(&mut word);
            if let Some(residue) = self.uniform(u64::from_le_bytes(word)) {
                return residue;
            }
        }
    }

    /// For public numbers only: large ones take a slower path.
    #[inline]
    pub fn residue(&self, integer: Integer) -> u64 {
        if integer.0.abs() < -self.negated {
            self.canonical(integer.0)
        } else {
            integer.modulo(self.value)
        }
    }

    /// The representative of least magnitude.
    #[inline]
    pub fn centred(&self, a: u64) -> f64 {
        let half = self.value / 2;
        (self.add(a, half) as i64 - half as i64) as f64
    }

    /// For whole numbers below `p` in magnitude.
    #[inline]
    pub fn canonical(&self, a: f64) -> u64 {
        self.lift_negative(a as i64)
    }

    #[inline(always)]
    pub fn lift_negative(&self, a: i64) -> u64 {
        (a + ((a >> 63) & self.value as i64)) as u64
    }

    /// Reduces numbers up to 2^53. Those below `8p` come out exactly centred.
    #[inline(always)]
    pub fn reduce<S: Simd>(&self, a: Vector<S>) -> Vector<S> {
        self.subtract_multiple(a, a)
    }

    /// A reduced product, where `|a · b| ≤ 4p²`.
    #[inline(always)]
    pub fn mul_lanes<S: Simd>(&self, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        outlined!(a.simd, {
            let high = a * b;
            self.reduce(high) + fma(a, b, -high)
        })
    }

    /// `a` less the multiple of `p` nearest to `estimate`, which is below `2^51 · p`.
    #[inline(always)]
    fn subtract_multiple<S: Simd>(&self, a: Vector<S>, estimate: Vector<S>) -> Vector<S> {
        outlined!(a.simd, {
            let simd = a.simd;
            let quotient =
                fma(estimate, splat(simd, self.reciprocal), splat(simd, ROUNDER)) - ROUNDER;
            fma(quotient, splat(simd, self.negated), a)
        })
    }
}

/// An exact sum of up to 32 products, below 2^99 at every step, that is reduced once.
///
/// `high` is offset so that it keeps multiples of 2^48, and `low` collects what it rounds away.
#[derive(Clone, Copy)]
pub struct ProductSum<S: Simd> {
    high: Vector<S>,
    low: Vector<S>,
}

impl<S: Simd> ProductSum<S> {
    const OFFSET: f64 = (3u128 << 99) as f64;

    #[inline(always)]
    pub fn new(addend: Vector<S>) -> Self {
        Self { high: splat(addend.simd, Self::OFFSET), low: addend }
    }

    #[inline(always)]
    pub fn add(&mut self, a: Vector<S>, b: Vector<S>) {
        outlined!(a.simd, {
            let high = fma(a, b, self.high);
            self.low += fma(a, b, self.high - high);
            self.high = high;
        })
    }

    /// A sum of `k·p²` comes out below `(1/2 + k/16)·p`, so it is reduced for `k ≤ 4`.
    #[inline(always)]
    pub fn reduce(self, prime: &Prime) -> Vector<S> {
        let high = self.high - Self::OFFSET;
        prime.subtract_multiple(high, high + self.low) + self.low
    }
}
