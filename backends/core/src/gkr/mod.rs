//! GKR for a layered circuit under one modulus: reduces the circuit's equalities to one claim on
//! its public tables, outputs and advice.
//!
//! There is always exactly one [`Claim`], `Σ_T Σ_wire weight_T[wire] · T(wire, point) = value`, with
//! `point` ranging over the lanes. For each layer, from the top:
//!
//! 1. the equalities on that layer's tables join the claim with random weights;
//! 2. weights pass through linear gates' wiring, which needs no message;
//! 3. a sumcheck over lanes and one over wires move the claim from the layer's products to their
//!    operands at a new point. Lower tables that already have weights ride along as one more wire.
//!
//! The verifier's work follows the wiring's size, and not the number of lanes. See [`error`].

mod claim;
mod prover;
#[cfg(test)]
mod tests;
mod verifier;

pub use claim::Claim;
pub use prover::{prove, tables_read};
pub use verifier::verify;
use vhec_compiler::layered::{Circuit, Gate};

use crate::multilinear::variables_for;
use crate::sumcheck;

/// Upper bounds on the number of layers with a sumcheck, and on the rounds in each.
fn rounds(circuit: &Circuit, lane_variables: usize) -> (usize, usize) {
    let pairs = circuit.tables.iter().map(|table| match &table.gate {
        Gate::Product(terms) => terms.len() * table.width,
        _ => 0,
    });
    let layers = circuit.layers().into_iter().max().unwrap_or(0);
    (layers, lane_variables + variables_for(pairs.sum::<usize>() + 1))
}

/// The soundness error under one modulus, times the size of the field. A false equality vanishes at
/// the point or cancels under its weights; a layer has its rounds and one challenge that merges.
pub fn error(circuit: &Circuit, lane_variables: usize) -> f64 {
    let (layers, rounds) = rounds(circuit, lane_variables);
    ((layers + 1) * (lane_variables + 1) + layers) as f64 + sumcheck::error(layers * rounds)
}

/// An upper bound on the field elements sent under one modulus.
pub fn elements(circuit: &Circuit, lane_variables: usize) -> usize {
    let (layers, rounds) = rounds(circuit, lane_variables);
    layers * (sumcheck::elements(rounds) + 2)
}
