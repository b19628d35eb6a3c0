//! Sumcheck for `Σ_x weight(x) · Σ_k left_k(x) · right_k(x)`, where the weight is 1 or `eq(z, x)`.
//!
//! Each round binds the top variable. `eq`'s own factor is left out of the round polynomial `q`, so
//! `q` is quadratic under either weight, and the claim fixes its constant term: a round sends two
//! elements, and nothing is checked until the caller compares the last claim with the tables.
//!
//! Soundness error: `2 / |F|` a round.

mod kernels;
mod prover;
#[cfg(test)]
mod tests;
mod tiling;
mod verifier;
mod workspace;

pub use prover::{Prover, prove_inner_product};
pub use verifier::{verify, verify_round};
pub use workspace::Workspace;

use crate::field::PackedField;

/// Works on a tile of a prover's rows, given the number of its first row.
pub type Fill<'a, F> = &'a (dyn Fn(usize, &mut [<F as PackedField>::Block]) + Sync);

/// What multiplies each term of the sum.
#[derive(Clone, Copy)]
pub enum Weight<'a, E> {
    One { variables: usize },
    Eq(&'a [E]),
}

impl<E: Copy> Weight<'_, E> {
    fn variables(&self) -> usize {
        match self {
            Self::One { variables } => *variables,
            Self::Eq(point) => point.len(),
        }
    }

    /// The coordinate of `z` that a round binds.
    fn coordinate(&self, round: usize) -> Option<E> {
        match self {
            Self::One { .. } => None,
            Self::Eq(point) => Some(point[round]),
        }
    }
}

/// The soundness error of so many rounds, times the size of the field.
pub fn error(rounds: usize) -> f64 {
    2.0 * rounds as f64
}

/// The field elements that so many rounds send.
pub fn elements(rounds: usize) -> usize {
    2 * rounds
}
