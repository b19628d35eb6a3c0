//! Cuts scalars into signed digits.

use ark_ff::{BigInt, BigInteger};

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

/// Windows of one width, whose digits lie around zero. The last takes what is left, unsigned.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    bits: u32,
    width: u32,
    count: u32,
}

impl Cut {
    /// The cheapest cut for so many nonzero scalars, with magnitudes below `2^bits`.
    pub fn new(scalars: usize, bits: u32) -> Self {
        const MAX_WIDTH: u32 = 20;
        let cut = |width| Self { bits, width, count: bits / width + 1 };
        let cheaper = |best: Self, next: Self| {
            if next.additions(scalars as f64) < best.additions(scalars as f64) {
                next
            } else {
                best
            }
        };
        (3..=MAX_WIDTH).map(cut).fold(cut(2), cheaper)
    }

    /// A bucket in use saves one addition and costs two. Scanning one costs little.
    fn additions(self, scalars: f64) -> f64 {
        let cost = |window: Window| {
            let size = f64::from(window.size);
            scalars + size * (1.0 - (-scalars / size).exp()) + size / 64.0
        };
        cost(self.window(0)) * f64::from(self.count - 1) + cost(self.window(self.count - 1))
    }

    fn window(self, index: u32) -> Window {
        let shift = index * self.width;
        Window { shift, size: (1 << (self.width - 1).min(self.bits - shift)) + 1 }
    }

    pub fn windows(self) -> Vec<Window> {
        (0..self.count).map(|index| self.window(index)).collect()
    }

    /// Half a window at every place but the last. Adding it to a magnitude settles all the carries.
    pub fn bias(self) -> BigInt<4> {
        let mut bias = BigInt::zero();
        for index in 1..self.count {
            bias.add_with_carry(&(BigInt::one() << (index * self.width - 1)));
        }
        bias
    }

    /// Reads a window's digit from a biased magnitude that was shifted down to it.
    #[inline(always)]
    pub fn digit(self, window: Window, shifted: u64) -> i32 {
        let is_last = window.shift + self.width > self.bits;
        (shifted as i32 & ((1 << self.width) - 1)) - (i32::from(!is_last) << (self.width - 1))
    }
}
