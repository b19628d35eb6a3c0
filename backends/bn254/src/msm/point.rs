//! Affine points in memory and in registers.

use ark_bn254::{FqConfig, G1Affine};
use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use vhec_core::field::LANES;
use vhec_core::simd::Simd;

use crate::field::limbs::{from_limbs, join, split, to_limbs};
use crate::field::words::{Words, transpose};

/// One coordinate of eight points.
pub type Coordinates<S> = crate::field::montgomery::Residues<S, FqConfig>;

/// Any point but the identity, in one cache line. Its coordinates are joined limbs below `3 p`.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Point([u64; 8]);

impl Point {
    pub fn new(point: &G1Affine) -> Self {
        Self(bytemuck::cast([point.x, point.y].map(|coordinate| join!(to_limbs(coordinate)))))
    }

    pub fn affine(&self) -> G1Affine {
        let coordinates: [[u64; 4]; 2] = bytemuck::cast(self.0);
        let [x, y] = coordinates.map(|words| from_limbs(split!(words)));
        G1Affine::new_unchecked(x, y)
    }

    /// Starts to bring it into the cache.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse2) = simd.level().as_sse2() {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            fearless_simd::kernel!(
                #[inline(always)]
                fn prefetch(sse2: Sse2, point: &Point) {
                    _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(point).cast());
                }
            );
            prefetch(sse2, self);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = simd;
    }

    #[inline(always)]
    pub fn load<S: Simd>(simd: S, points: [&Self; LANES]) -> [Coordinates<S>; 2] {
        let mut rows = [Words::splat(simd, 0); LANES];
        for lane in 0..LANES {
            rows[lane] = Words::load_array(simd, points[lane].0);
        }
        let [x0, x1, x2, x3, y0, y1, y2, y3] = transpose(rows);
        [Coordinates::new(split!([x0, x1, x2, x3])), Coordinates::new(split!([y0, y1, y2, y3]))]
    }

    #[inline(always)]
    pub fn store<S: Simd>([x, y]: [Coordinates<S>; 2]) -> [Self; LANES] {
        let ([x0, x1, x2, x3], [y0, y1, y2, y3]) = (join!(x.0), join!(y.0));
        let mut points = [Self([0; 8]); LANES];
        for (point, row) in points.iter_mut().zip(&transpose([x0, x1, x2, x3, y0, y1, y2, y3])) {
            point.0 = row.to_array();
        }
        points
    }
}

/// Names a base or an earlier sum, or the negative of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(u32);

impl Handle {
    pub const NONE: Self = Self(u32::MAX);

    const NEGATIVE: u32 = 1;
    const SUM: u32 = 2;
    /// Nothing else names this sum, so its place is free once it is used.
    const SOLE: u32 = 4;
    const FLAGS: u32 = 3;

    #[inline(always)]
    pub fn base(index: usize, is_negative: bool) -> Self {
        Self((index as u32) << Self::FLAGS | (u32::from(is_negative) * Self::NEGATIVE))
    }

    #[inline(always)]
    pub fn sum(index: usize, is_negative: bool) -> Self {
        Self(Self::base(index, is_negative).0 | Self::SUM | Self::SOLE)
    }

    /// A handle that may be used many times.
    #[inline(always)]
    pub fn shared(self) -> Self {
        Self(self.0 & !Self::SOLE)
    }

    #[inline(always)]
    pub fn is_sole(self) -> bool {
        self.0 & Self::SOLE != 0
    }

    #[inline(always)]
    pub fn is_negative(self) -> bool {
        self.0 & Self::NEGATIVE != 0
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> Self::FLAGS) as usize
    }

    /// The point, without the sign.
    #[inline(always)]
    pub fn find<'a>(self, bases_and_sums: &[&'a [Point]; 2]) -> &'a Point {
        &bases_and_sums[usize::from(self.0 & Self::SUM != 0)][self.index()]
    }

    pub fn affine(self, bases_and_sums: &[&[Point]; 2]) -> G1Affine {
        let point = self.find(bases_and_sums).affine();
        if self.is_negative() { -point } else { point }
    }
}
