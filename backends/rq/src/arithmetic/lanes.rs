//! Eight doubles, in memory and in registers.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use vhec_core::field::LANES;
use vhec_core::outlined;
use vhec_core::simd::Simd;

/// One register with AVX-512, two with AVX2, four with NEON.
pub type Vector<S> = fearless_simd::f64x8<S>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl zeroize::DefaultIsZeroes for Lanes {}

/// Adding this to a number below 2^51 rounds it, and leaves the integer in the low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array(simd, self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(vector: Vector<S>) -> Self {
        Self(vector.to_array())
    }

    #[inline(always)]
    pub fn widen<T: Copy + Into<f64>>(values: &[T; LANES]) -> Self {
        let mut lanes = Self::default();
        for (lane, &value) in lanes.0.iter_mut().zip(values) {
            *lane = value.into();
        }
        lanes
    }

    /// For numbers below 2^51.
    #[inline(always)]
    pub fn from_integers<S: Simd>(simd: S, values: [u64; LANES]) -> Vector<S> {
        Vector::from_bits(fearless_simd::u64x8::load_array(simd, values) + ROUNDER.to_bits())
            - ROUNDER
    }

    /// Whole numbers below 2^51. Unlike a cast, this is vectorised everywhere.
    #[inline(always)]
    pub fn integers<S: Simd>(vector: Vector<S>) -> [i64; LANES] {
        ((vector + ROUNDER).to_bits() - ROUNDER.to_bits()).cast_signed().to_array()
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector::splat(simd, value)
}

/// `a · b + c`, rounded once.
#[inline(always)]
pub fn fma<S: Simd>(a: Vector<S>, b: Vector<S>, c: Vector<S>) -> Vector<S> {
    outlined!(a.simd, a.mul_add_precise(b, c))
}
