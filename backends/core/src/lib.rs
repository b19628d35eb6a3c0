//! The proof engine that backends share, generic over the field.
//!
//! A backend supplies a [`field::PackedField`], a witness and a commitment scheme. Each protocol
//! here reduces a claim to claims on the witness, which the backend's scheme then opens.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod backend;
pub mod field;
pub mod gkr;
pub mod hash;
pub mod lookup;
pub mod multilinear;
pub mod sumcheck;
#[cfg(test)]
mod testing;
pub mod transcript;

pub use vhec_compiler::{outlined, simd, vectorized};

pub use backend::{
    Backend, Estimate, Malformed, Progress, Proved, Rejected, Security, VerifyError, require,
};
