//! Cuts scalars into signed digits.

use ark_ff::BigInt;

/// Whole numbers in two's complement.
pub trait Scalar {
    /// The low bits of `2 · self / 2^shift`, rounded down.
    fn doubled_from(&self, shift: u32) -> u32;
}

impl Scalar for i64 {
    #[inline(always)]
    fn doubled_from(&self, shift: u32) -> u32 {
        if shift == 0 { (*self as u32) << 1 } else { (self >> (shift - 1)) as u32 }
    }
}

impl Scalar for BigInt<4> {
    #[inline(always)]
    fn doubled_from(&self, shift: u32) -> u32 {
        let Some(first) = shift.checked_sub(1) else { return (self.0[0] as u32) << 1 };
        let (word, bit) = ((first / u64::BITS) as usize, first % u64::BITS);
        let above = self.0.get(word + 1).copied().unwrap_or(0);
        (self.0[word] >> bit | above << 1 << (u64::BITS - 1 - bit)) as u32
    }
}

/// The digits at one place of every scalar. Their magnitudes are below `size`.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub shift: u32,
    pub size: u32,
}

impl Window {
    /// The windows of the low and the high half of its magnitudes.
    pub fn halves(self) -> [Self; 2] {
        let bits = (self.size.ilog2() / 2).max(1);
        let high = Self { shift: self.shift + bits, size: self.size.div_ceil(1 << bits) };
        [Self { shift: self.shift, size: 1 << bits }, high]
    }
}

/// Windows of one width, for scalars from `−2^bits` to `2^bits − 1`.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    bits: u32,
    width: u32,
}

impl Cut {
    /// The cheapest cut for so many nonzero scalars, which take at most `distinct` values.
    pub fn new(bits: u32, scalars: usize, distinct: usize) -> Self {
        const MAX_WIDTH: u32 = 17;
        let cost = |cut: Self| cut.additions(scalars as f64, distinct as f64);
        let cheaper = |best, next| if cost(next) < cost(best) { next } else { best };
        (3..=MAX_WIDTH).map(|width| Self { bits, width }).fold(Self { bits, width: 2 }, cheaper)
    }

    /// A bucket in use saves one addition and costs two, and scanning one costs little. An addition
    /// that misses the cache costs double.
    fn additions(self, scalars: f64, distinct: f64) -> f64 {
        const CACHED_POINTS: f64 = 4096.0;
        let cost = |window: Window| {
            let size = f64::from(window.size);
            let used = distinct.min(size * (1.0 - (-scalars / size).exp()));
            (scalars + used) * (2.0 - CACHED_POINTS / used.max(CACHED_POINTS)) + size / 16.0
        };
        let lower = self.bits / self.width;
        cost(self.window(0)) * f64::from(lower) + cost(self.window(lower * self.width))
    }

    fn window(self, shift: u32) -> Window {
        Window { shift, size: (1 << (self.bits - shift).min(self.width - 1)) + 1 }
    }

    pub fn windows(self) -> Vec<Window> {
        (0..=self.bits).step_by(self.width as usize).map(|shift| self.window(shift)).collect()
    }

    /// Booth's recoding: the window's bits as a signed number, plus the sign bit of the window below.
    #[inline(always)]
    pub fn digit(self, scalar: &impl Scalar, window: Window) -> i32 {
        let spare = i32::BITS - 1 - self.width;
        (((scalar.doubled_from(window.shift) << spare).cast_signed() >> spare) + 1) >> 1
    }
}
