//! Opens a KZG commitment to a table as a multilinear polynomial.
//!
//! The table's entries are the coefficients of `f_0`. Writing `f_i(X) = even(X²) + X · odd(X²)`, the
//! next *fold* is `f_(i+1) = even + z · (odd − even)`, where `z` runs over the point from its last
//! coordinate to its first. The last fold, `f_n`, is the claimed value.
//!
//! 1. The prover commits to `f_1 … f_(n−1)`.
//! 2. At a random `r` it sends every `f_i` at `r`, `−r` and `r²`. The first two give `f_(i+1)(r²)`,
//!    which the verifier compares with the third of the next fold, or with the value.
//! 3. One commitment opens them all (the first scheme of Boneh, Drake, Fisch and Gabizon): the
//!    quotient of a random combination of the folds by `(X² − r²) · (X − r²)`.
//!
//! No degree is bounded, and a prover may know more powers of `τ` than the reference string has.
//! Step 2 makes each fold the true fold of the one before, whatever its degree, and the constant term
//! of `f_n` depends on the first `2^n` coefficients of `f_0` alone. Those are the committed table: an
//! opening says nothing of any further ones.

mod prover;
#[cfg(test)]
mod tests;
mod verifier;

use ark_bn254::{Fr, G1Projective};
use ark_ec::CurveGroup;
use vhec_core::field::Field;
use vhec_core::multilinear::Evaluation;

pub use prover::prove;
pub use verifier::verify;

use crate::field::{ELEMENT_BYTES, Scalars};
use crate::points::{POINT_BYTES, encode_points};

/// No prover knows more powers of `τ`: the largest ceremony on this curve published `2^29 − 1`.
const KNOWN_POWERS: f64 = (1u64 << 29) as f64;

/// The chance that a false claim passes, times the size of the field.
///
/// A wrong fold breaks an identity in `r` of twice the folds' degree, and a wrong value is missed by
/// fewer than `variables` combinations.
pub fn error(variables: usize) -> f64 {
    2.0 * KNOWN_POWERS + variables as f64
}

/// The length of an opening.
pub fn proof_bytes(variables: usize) -> usize {
    variables * (POINT_BYTES + 3 * ELEMENT_BYTES)
}

/// What an opening hashes before anything else.
fn statement(commitment: G1Projective, claim: &Evaluation<Fr>) -> Vec<u8> {
    let mut bytes = encode_points(&[commitment.into_affine()]);
    for &element in claim.point.iter().chain([&claim.value]) {
        Scalars.encode(element, &mut bytes);
    }
    bytes
}
