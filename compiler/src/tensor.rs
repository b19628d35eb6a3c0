//! Dense real tensors, and how numbers and shapes are written for users.

use std::fmt;
use std::sync::Arc;

/// Values in row-major order. A clone shares them. A scalar has the shape `[]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    shape: Vec<usize>,
    values: Arc<Vec<f64>>,
}

impl Tensor {
    /// # Panics
    /// If `values` does not fill `shape`.
    pub fn new(shape: Vec<usize>, values: Vec<f64>) -> Self {
        Self::vector(values).reshaped(shape)
    }

    pub fn scalar(value: f64) -> Self {
        Self { shape: Vec::new(), values: Arc::new(vec![value]) }
    }

    pub fn vector(values: Vec<f64>) -> Self {
        Self { shape: vec![values.len()], values: Arc::new(values) }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Whether a clone shares the values.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.values) > 1
    }

    /// Copies the values first if they are shared.
    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        Arc::make_mut(&mut self.values).as_mut_slice()
    }

    /// # Panics
    /// If `shape` has another number of elements.
    pub fn reshaped(self, shape: Vec<usize>) -> Self {
        assert_eq!(size(&shape), self.values.len(), "the values must fill the shape");
        Self { shape, values: self.values }
    }
}

/// The number of elements in a shape, or `usize::MAX` if that overflows.
pub fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

/// The distance in row-major order between neighbours along each axis.
pub fn row_major_steps(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|axis| size(&shape[axis..])).collect()
}

/// An element's index as users write it: `[1, 2]`, or nothing for a scalar.
pub fn subscript(shape: &[usize], element: usize) -> String {
    let steps = row_major_steps(shape);
    let index: Vec<_> = steps.iter().zip(shape).map(|(step, n)| element / step % n).collect();
    if index.is_empty() { String::new() } else { format!("{index:?}") }
}

/// Displays a shape as its type: `real`, `[3]`, `[2, 3]`.
pub struct Shape<'a>(pub &'a [usize]);

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("real") } else { write!(f, "{:?}", self.0) }
    }
}

/// Displays a number exactly, with an exponent if it is very large or small.
pub struct Number(pub f64);

impl Number {
    /// Rounded to six significant digits.
    pub fn brief(value: f64) -> Self {
        Self(format!("{value:.5e}").parse().unwrap_or(value))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero drops the sign of -0.
        let text = format!("{:?}", self.0 + 0.0);
        f.pad(text.strip_suffix(".0").unwrap_or(&text))
    }
}

/// The leading values, flattened.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let shown: Vec<_> =
            self.values.iter().take(SHOWN).map(|&x| Number(x).to_string()).collect();
        let more = if self.values.len() > SHOWN { ", …" } else { "" };
        match self.shape[..] {
            [] => f.write_str(&shown[0]),
            _ => write!(f, "[{}{more}]", shown.join(", ")),
        }
    }
}
