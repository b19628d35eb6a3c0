//! A plan's figures, for people.

use serde::Serialize;

/// Counts are of ciphertexts, for one batch of rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub modulus_bits: u64,
    pub layers: usize,
    pub products: usize,
    /// One for each component that is removed.
    pub key_switches: usize,
    /// One for each prime that is divided out.
    pub rescales: usize,
    /// Each output's greatest distance from the exact result, rounding included. All hold
    /// together, except with probability 2^-40 a batch.
    pub error_bounds: Vec<f64>,
}
