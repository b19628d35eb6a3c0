//! What the executor needs of a number, and how integers pass through `f64` products exactly.

/// Integers below `2^EXACT_BITS` convert to and from `f64` by an addition, which unlike a cast has
/// a vector instruction on every processor.
pub const EXACT_BITS: u32 = 51;
const ROUNDER: f64 = (3u64 << EXACT_BITS) as f64;

pub trait Arithmetic: Copy + Default + PartialOrd + Send + Sync + 'static {
    /// How a limb of a key or a value is kept.
    type Kept: Copy + Default + Into<f64> + Send + Sync;

    fn keep(limb: f64) -> Self::Kept;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn from_index(index: usize) -> Self;
    fn index(self) -> Option<usize>;

    /// The length of the greatest magnitude. A real is always one limb, and counts as 0.
    fn bits(values: &[Self]) -> u32;
    fn limb(self, limb: Limb) -> f64;
    /// `self + part · 2^shift`, for a sum of products of limbs.
    fn plus_part(self, part: f64, shift: u32) -> Self;

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

/// Some bits of an integer's magnitude, with its sign.
#[derive(Clone, Copy, Debug)]
pub struct Limb {
    pub shift: u32,
    pub bits: u32,
}

impl Limb {
    /// Limbs of `bits` that cover a magnitude of `total` bits.
    pub fn covering(total: u32, bits: u32) -> impl ExactSizeIterator<Item = Self> + Clone {
        (0..total.div_ceil(bits).max(1)).map(move |index| Self { shift: index * bits, bits })
    }

    /// Limbs of `values` whose sums of `terms` products with numbers of `other_bits` are exact.
    pub fn exact<N: Arithmetic>(values: &[N], other_bits: u32, terms: usize) -> Vec<Self> {
        let spare = EXACT_BITS - other_bits - terms.next_power_of_two().ilog2();
        Self::covering(N::bits(values), spare).collect()
    }

    #[inline(always)]
    pub fn of(self, value: i64) -> i64 {
        let magnitude = ((value.unsigned_abs() >> self.shift) & !(u64::MAX << self.bits)) as i64;
        if value < 0 { magnitude.wrapping_neg() } else { magnitude }
    }
}

#[inline(always)]
pub fn small_to_real(value: i64) -> f64 {
    f64::from_bits(ROUNDER.to_bits().wrapping_add_signed(value)) - ROUNDER
}

#[inline(always)]
pub fn small_to_integer(value: f64) -> i64 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
}

impl Arithmetic for f64 {
    type Kept = f64;

    #[inline(always)]
    fn keep(limb: f64) -> f64 {
        limb
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn from_index(index: usize) -> Self {
        index as f64
    }

    fn index(self) -> Option<usize> {
        (self >= 0.0).then_some(self as usize)
    }

    fn bits(_: &[Self]) -> u32 {
        0
    }

    #[inline(always)]
    fn limb(self, _: Limb) -> f64 {
        self
    }

    #[inline(always)]
    fn plus_part(self, part: f64, _: u32) -> Self {
        self + part
    }
}

impl Arithmetic for i64 {
    type Kept = f32;

    #[inline(always)]
    fn keep(limb: f64) -> f32 {
        limb as f32
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    fn from_index(index: usize) -> Self {
        index as i64
    }

    fn index(self) -> Option<usize> {
        self.try_into().ok()
    }

    fn bits(values: &[Self]) -> u32 {
        let mut union = 0;
        crate::vectorized!(|simd| for value in values {
            union |= value.unsigned_abs();
        });
        u64::BITS - union.leading_zeros()
    }

    #[inline(always)]
    fn limb(self, limb: Limb) -> f64 {
        small_to_real(limb.of(self))
    }

    #[inline(always)]
    fn plus_part(self, part: f64, shift: u32) -> Self {
        self.wrapping_add(small_to_integer(part).unbounded_shl(shift))
    }
}
