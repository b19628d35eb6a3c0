//! A plan's figures, for people.

use serde::Serialize;

use super::Plan;
use super::program::{Op, Program};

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

impl Summary {
    pub(super) fn new(program: &Program, plan: &Plan, error_bounds: Vec<f64>) -> Self {
        let (mut products, mut key_switches, mut rescales) = (0, 0, 0);
        for value in &program.values {
            match value.op {
                Op::Product(..) => products += value.width(),
                Op::Relinearise(of) => {
                    key_switches += value.width() * (program.values[of].components - 2);
                }
                Op::Rescale { .. } => rescales += value.width(),
                _ => {}
            }
        }
        let (modulus_bits, layers) = (plan.modulus_bits(), plan.circuit.layer_count());
        Self { modulus_bits, layers, products, key_switches, rescales, error_bounds }
    }
}
