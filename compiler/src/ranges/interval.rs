//! Interval arithmetic. An inexact end is rounded outward, so a result holds the real result.

use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use crate::ir::kernels::Element;
use crate::rowwise::Function;
use crate::tensor::Number;

/// The reals from `low` to `high`, both included. An infinite end means no bound: `low` is never
/// +∞ and `high` never −∞, so arithmetic never gives NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The hull of nothing. It takes no part in arithmetic.
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn intersect(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }
}

/// The hull.
impl FromIterator<Self> for Interval {
    fn from_iter<I: IntoIterator<Item = Self>>(intervals: I) -> Self {
        intervals.into_iter().fold(Self::EMPTY, Self::hull)
    }
}

/// The floats around `rounded + error`. Overflow makes the error NaN or infinite.
fn around(rounded: f64, error: f64) -> Interval {
    Interval {
        low: if error >= 0.0 { rounded } else { rounded.next_down() },
        high: if error <= 0.0 { rounded } else { rounded.next_up() },
    }
}

fn sum(a: f64, b: f64) -> Interval {
    // Knuth's two-sum gives the rounding error exactly.
    let b_part = (a + b) - a;
    around(a + b, (a - ((a + b) - b_part)) + (b - b_part))
}

fn product(a: f64, b: f64) -> Interval {
    if a == 0.0 || b == 0.0 {
        return Interval::ZERO;
    }
    // The error of so small a product may itself underflow.
    let tiny = (a * b).abs() < 1e-290;
    around(a * b, if tiny { f64::NAN } else { a.mul_add(b, -(a * b)) })
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { low: sum(self.low, other.low).low, high: sum(self.high, other.high).high }
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let scaled = |factor| product(factor, other.low).hull(product(factor, other.high));
        if self.low == self.high {
            scaled(self.low)
        } else {
            scaled(self.low).hull(scaled(self.high))
        }
    }
}

impl Element for Interval {
    const ZERO: Self = Self { low: 0.0, high: 0.0 };

    fn square(self) -> Self {
        let (least, most) = (self.low.max(-self.high).max(0.0), self.magnitude());
        Self { low: product(least, least).low.max(0.0), high: product(most, most).high }
    }

    fn exactly(value: f64) -> Self {
        Self::point(value)
    }

    fn apply(self, function: Function) -> Self {
        Interval::apply(self, function)
    }

    fn less(self, other: Self) -> Self {
        Self { low: (self.high < other.low).into(), high: (self.low < other.high).into() }
    }

    fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }

    fn argmax(lane: &[Self]) -> Self {
        Self { low: 0.0, high: (lane.len() - 1) as f64 }
    }

    fn softmax(_: &[Self], mask: &[Self]) -> Vec<Self> {
        mask.iter().map(|keep| Self { low: 0.0, high: (*keep != Self::ZERO).into() }).collect()
    }

    fn pick(column: impl Iterator<Item = Self>, _: Self) -> Self {
        column.collect()
    }
}

/// `low..high`, to six significant digits.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}..{}", Number::brief(self.low), Number::brief(self.high)))
    }
}
