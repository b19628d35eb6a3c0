//! What a circuit takes and gives: all that a client needs to know of its source.

use serde::{Deserialize, Serialize};

use crate::ranges::Interval;
use crate::tensor::size;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// As declared. [`crate::ranges::Ranges::within`] supplies the default.
    pub within: Option<f64>,
    /// Set if the one input and the one output are `tokens[n]`. Both then have the shape `[n]`.
    pub tokens: Option<Tokens>,
    /// Whether scales come from sample requests, as they always do for tokens.
    pub calibrated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// The most ids in a request, prompt and continuation together.
    pub capacity: usize,
    /// Every id, given or generated, is below this.
    pub vocabulary: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub shape: Vec<usize>,
    pub secret: bool,
    pub bounds: Bounds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// `output` (or `output0`, `output1`, …) where the source gives none.
    pub name: String,
    pub shape: Vec<usize>,
}

/// Finite bounds, both included. Each list has one entry an element, or one entry for all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl Bounds {
    /// The range of an element, counted in row-major order.
    pub fn at(&self, element: usize) -> Interval {
        let end = |ends: &[f64]| ends[if ends.len() == 1 { 0 } else { element }];
        Interval { low: end(&self.low), high: end(&self.high) }
    }

    /// The ranges that are stored: one for all, or one an element.
    pub fn stored(&self) -> impl Iterator<Item = Interval> {
        (0..self.low.len().max(self.high.len())).map(|element| self.at(element))
    }
}

impl Input {
    pub fn size(&self) -> usize {
        size(&self.shape)
    }
}

impl Output {
    pub fn size(&self) -> usize {
        size(&self.shape)
    }
}

impl Signature {
    /// Whether the circuit is for `rq`. Any other is for `bn254`.
    pub fn is_encrypted(&self) -> bool {
        self.inputs.iter().any(|input| input.secret)
    }

    /// The numbers in one request, inputs flattened in order.
    pub fn input_width(&self) -> usize {
        self.inputs.iter().map(Input::size).sum()
    }

    pub fn output_width(&self) -> usize {
        self.outputs.iter().map(Output::size).sum()
    }
}
