//! What is known of a real node's values before any scale is chosen.

use crate::ranges::Interval;

/// Steps and their products stay far inside the range of `f64` if magnitudes are below this.
pub const LARGEST: f64 = 1e60;

#[derive(Clone, Debug)]
pub struct Extent {
    /// What each column must be able to hold.
    pub ranges: Vec<Interval>,
    /// Where each column's zero goes, if its user lets it move.
    pub centres: Vec<f64>,
    /// The geometric mean of the rows' root mean squares, which rare outliers hardly move. Zero
    /// without a calibration.
    pub typical: f64,
    /// The least of those that is not zero.
    pub least: f64,
}

impl Extent {
    pub fn new(ranges: Vec<Interval>) -> Self {
        Self { centres: vec![0.0; ranges.len()], ranges, typical: 0.0, least: 0.0 }
    }

    pub fn hull(&self) -> Interval {
        self.ranges.iter().copied().collect()
    }

    pub fn magnitude(&self, column: usize) -> f64 {
        self.ranges[column].magnitude()
    }
}

/// The least `e` with `x ≤ 2^e`, for a positive `x`.
pub fn exponent(x: f64) -> i32 {
    let (fraction, exponent) = libm::frexp(x);
    exponent - i32::from(fraction == 0.5)
}

pub fn power(exponent: i32) -> f64 {
    libm::ldexp(1.0, exponent)
}

pub fn power_above(x: f64) -> f64 {
    power(exponent(x))
}

/// Of magnitudes, so zero if there are none.
pub fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| most.max(value.abs()))
}
