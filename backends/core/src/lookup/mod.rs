//! LogUp by GKR: every entry of some columns occurs in a table. No inverse is committed.
//!
//! With the multiplicities `m` fixed before a random `shift`, the claim is
//! `Σ 1 / (entry + shift) = Σ m[i] / (table[i] + shift)`. Each side is summed by a binary tree of
//! fractions whose top block is sent, and one sumcheck a level leads from there to the leaves. Each
//! column has its own tree, so the prover's memory follows the largest column and not their sum.
//!
//! The entries must be fewer than the field's characteristic. See [`Shape::shift_error`] and
//! [`Shape::tree_error`] for the soundness error.

mod prover;
#[cfg(test)]
mod tests;
mod tree;
mod verifier;

pub use prover::{Columns, prove};
pub use verifier::verify;

use crate::field::{LANE_VARIABLES, LANES};
use crate::multilinear::Evaluation;
use crate::sumcheck;

/// The variables of each column and of the table, all at least six.
#[derive(Clone, Debug)]
pub struct Shape {
    pub columns: Vec<usize>,
    pub table: usize,
    /// Bits of work before the shift.
    pub grinding: u32,
}

/// What is left to check.
#[must_use]
#[derive(Debug, PartialEq)]
pub struct Claims<E> {
    pub columns: Vec<Evaluation<E>>,
    pub table: Evaluation<E>,
    pub multiplicities: Evaluation<E>,
}

impl Shape {
    fn trees(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().copied().chain([self.table])
    }

    /// The variables of each level's sumcheck, in all trees.
    fn levels(&self) -> impl Iterator<Item = usize> {
        self.trees().flat_map(|variables| LANE_VARIABLES..variables)
    }

    /// The shift's soundness error before grinding, times the size of the field: the degree of the
    /// difference of the two sums.
    pub fn shift_error(&self) -> f64 {
        self.trees().map(|variables| (1u64 << variables) as f64).sum()
    }

    /// The trees' soundness error, times the size of the field: the top point, and at each level
    /// the rounds and two challenges that merge claims.
    pub fn tree_error(&self) -> f64 {
        let levels: f64 = self.levels().map(|rounds| sumcheck::error(rounds) + 2.0).sum();
        (self.trees().count() * LANE_VARIABLES) as f64 + levels
    }

    /// An upper bound on the field elements sent.
    pub fn elements(&self) -> usize {
        let levels: usize = self.levels().map(|rounds| sumcheck::elements(rounds) + 4).sum();
        self.trees().count() * 2 * LANES + levels
    }
}
