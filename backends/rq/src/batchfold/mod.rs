//! BatchFold: commits to a matrix of small integers over `F_P`, and opens linear claims on it.
//!
//! Each row is a Reed–Solomon codeword of rate 1/2, and a Merkle leaf holds one position of all
//! rows. An opening has three steps, with challenges from the cubic extension of `F_P`:
//!
//! 1. one sumcheck over the columns moves all claims to a common point, where each row is evaluated;
//! 2. a random combination of the rows makes those evaluations one;
//! 3. BaseFold proves that one: sumcheck rounds fold the combined row, which is committed again
//!    before every four rounds and sent once it is short, and random positions are followed through.
//!
//! [`Shape`] has the soundness error, in the unique-decoding regime and with no conjecture.

pub mod cells;
mod claim;
mod code;
mod merkle;
mod oracle;
mod prover;
mod shape;
#[cfg(test)]
mod tests;
mod verifier;

pub use claim::{Claim, Mixture};
pub use prover::Committed;
pub use shape::{Shape, grinding_for};
pub use verifier::Commitment;

use crate::arithmetic::{Extension, Lanes, Prime};

/// `2^48 − 5·2^27 + 1`. It exceeds any dot product of 2^16 pairs of 16-bit numbers, has roots of
/// unity of order 2^27, and 2 is no cube modulo it.
pub const PRIME: Prime = Prime::new(0xffff_d800_0001);

pub type ChallengeField = Extension<3>;
pub type Element = [u64; 3];
pub type Block = [Lanes; 3];

pub fn challenge_field() -> ChallengeField {
    Extension::new(PRIME, 2)
}

/// `F_P` itself, for messages.
pub fn base_field() -> Extension<1> {
    Extension::new(PRIME, 1)
}
