//! Eight 64-bit words, and the one multiplication that the rest is built from: 52 by 52 bits.
//!
//! AVX-512 has instructions for it. AVX2 and NEON split the product exactly with two fused
//! multiply-adds of doubles, and portable code multiplies lane by lane.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8, u64x8};
use vhec_core::field::LANES;
use vhec_core::simd::Simd;

/// Sums wrap, so a word may stand for a negative number.
pub type Words<S> = u64x8<S>;

pub const LIMB_BITS: u32 = 52;
pub const LIMB_MASK: u64 = (1 << LIMB_BITS) - 1;

/// Adds `a · b` to `low + 2^52 · high`. The factors are below 2^52, and neither sum moves by more.
#[inline(always)]
pub fn multiply_add<S: Simd>(
    a: Words<S>,
    b: Words<S>,
    [low, high]: [Words<S>; 2],
) -> [Words<S>; 2] {
    let simd = a.simd;
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(avx512) => {
            let [low, high] = ifma(avx512, a.into(), b.into(), low.into(), high.into());
            [low.simd_into(simd), high.simd_into(simd)]
        }
        Level::Fallback(_) => {
            let (mut lows, mut highs) = ([0; LANES], [0; LANES]);
            for lane in 0..LANES {
                let product = u128::from(a[lane]) * u128::from(b[lane]);
                lows[lane] = product as u64 & LIMB_MASK;
                highs[lane] = (product >> LIMB_BITS) as u64;
            }
            [low + Words::load_array(simd, lows), high + Words::load_array(simd, highs)]
        }
        _ => {
            // Doubles from 2^104 on are 2^52 apart, and those from 2^52 on are 1 apart. So each sum
            // holds its part of the product in its low bits. The lower part may be negative.
            const UPPER: f64 = (1u128 << (2 * LIMB_BITS)) as f64;
            const LOWER: f64 = (3u64 << (LIMB_BITS - 1)) as f64;
            let (a, b) = (to_doubles(a), to_doubles(b));
            let upper = a.mul_add_precise(b, f64x8::splat(simd, UPPER));
            let lower = a.mul_add_precise(b, UPPER - upper) + LOWER;
            [low + (lower.to_bits() - LOWER.to_bits()), high + (upper.to_bits() - UPPER.to_bits())]
        }
    }
}

/// `a · b` modulo 2^52, for any `a`.
#[inline(always)]
pub fn multiply_low<S: Simd>(a: Words<S>, b: Words<S>) -> Words<S> {
    if has_ifma(a.simd) {
        multiply_add(a, b, [Words::splat(a.simd, 0); 2])[0]
    } else {
        (a * b) & LIMB_MASK
    }
}

/// What a signed word holds above its low 52 bits.
#[inline(always)]
pub fn overflow<S: Simd>(words: Words<S>) -> Words<S> {
    (words.cast_signed() >> LIMB_BITS).cast_unsigned()
}

/// Swaps rows and lanes.
#[inline(always)]
pub fn transpose<S: Simd>(mut rows: [Words<S>; LANES]) -> [Words<S>; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = rows;
        for at in 0..LANES / 2 {
            (rows[2 * at], rows[2 * at + 1]) = before[at].interleave(before[at + LANES / 2]);
        }
    }
    rows
}

#[inline(always)]
pub fn has_ifma<S: Simd>(simd: S) -> bool {
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => true,
        _ => false,
    }
}

#[inline(always)]
fn to_doubles<S: Simd>(words: Words<S>) -> f64x8<S> {
    const OFFSET: f64 = (1u64 << LIMB_BITS) as f64;
    f64x8::from_bits(words | OFFSET.to_bits()) - OFFSET
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m512i, _mm512_madd52hi_epu64, _mm512_madd52lo_epu64};

fearless_simd::kernel!(
    #[inline(always)]
    fn ifma(avx512: Avx512, a: __m512i, b: __m512i, low: __m512i, high: __m512i) -> [__m512i; 2] {
        [_mm512_madd52lo_epu64(low, a, b), _mm512_madd52hi_epu64(high, a, b)]
    }
);
