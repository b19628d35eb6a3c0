//! The operations on single elements that set real programs apart from integer ones.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub enum Real {
    Function(Function),
    Divide,
    /// 1 where the first operand is below the second, and 0 elsewhere.
    Less,
    /// The operand, promised to lie within bounds that have one entry a column or one for all.
    Assume(crate::ir::Bounds),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Relu,
    Floor,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
    Sigmoid,
    Erf,
    Gelu,
    /// GELU's approximation by `tanh`.
    GeluTanh,
    Silu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Integer {
    Rescale(Quantiser),
    /// `constants[first + index − low]` for the quantiser's result `index`, of 6 to 16 bits. The
    /// table's entries fit 31 bits with their sign, so that their differences fit 32.
    Lookup {
        index: Quantiser,
        first: usize,
    },
    /// Rounds down. The divisor is positive.
    Divide,
    /// Rounds down. The operand is not negative.
    Sqrt,
}

/// Divides by `2^shift`, rounds down, and saturates to `low..low + 2^bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quantiser {
    pub shift: u32,
    pub low: i64,
    pub bits: u32,
}

impl Function {
    /// By `libm`, which gives the same bits on every processor.
    pub fn apply(self, x: f64) -> f64 {
        use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
        match self {
            Self::Relu => x.max(0.0),
            Self::Floor => x.floor(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => libm::exp(x),
            Self::Log => libm::log(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tanh => libm::tanh(x),
            Self::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
            Self::Erf => libm::erf(x),
            Self::Gelu => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluTanh => {
                let inner = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * x * x * x);
                x * Self::Sigmoid.apply(2.0 * inner)
            }
            Self::Silu => x * Self::Sigmoid.apply(x),
        }
    }
}

impl Quantiser {
    pub fn high(&self) -> i64 {
        self.low + ((1 << self.bits) - 1)
    }

    #[inline(always)]
    pub fn apply(&self, x: i64) -> i64 {
        (x >> self.shift).max(self.low).min(self.high())
    }
}
