//! A polynomial in coefficient form.

use vhec_compiler::ckks::SLOT_DEGREE;
use vhec_core::field::LANES;
use zeroize::Zeroize;

use super::Block;
use crate::arithmetic::Lanes;

/// Whole numbers, in the order that the transform wants: lane `l` of vector `t` of block `b` is
/// the coefficient of `X^(32b + 4l + t)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients(pub(super) Vec<Block>);

impl Coefficients {
    pub const PER_BLOCK: usize = SLOT_DEGREE * LANES;

    pub fn zero(degree: usize) -> Self {
        Self(vec![Block::default(); degree / Self::PER_BLOCK])
    }

    pub fn from_fn(degree: usize, mut coefficient: impl FnMut(usize) -> f64) -> Self {
        let mut polynomial = Self::zero(degree);
        for (stored, value) in polynomial.stored_mut().iter_mut().enumerate() {
            *value = coefficient(Self::power(stored));
        }
        polynomial
    }

    /// The coefficient of `X^power`.
    pub fn get(&self, power: usize) -> f64 {
        self.0[power / Self::PER_BLOCK][power % SLOT_DEGREE].0[power / SLOT_DEGREE % LANES]
    }

    /// The power of `X` at a place in the stored order.
    pub(super) fn power(stored: usize) -> usize {
        let within = stored % Self::PER_BLOCK;
        stored - within + within % LANES * SLOT_DEGREE + within / LANES
    }

    pub fn lanes(&self) -> &[Lanes] {
        self.0.as_flattened()
    }

    pub fn lanes_mut(&mut self) -> &mut [Lanes] {
        self.0.as_flattened_mut()
    }

    pub fn stored_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl Zeroize for Coefficients {
    fn zeroize(&mut self) {
        self.0.zeroize();
    }
}
