//! Proves that an integer row program, with committed weights, gave these outputs on public inputs.
//!
//! [`verify`] reads as the protocol's outline.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod accounting;
pub mod combine;
mod constraints;
mod descent;
pub mod field;
pub mod hyperkzg;
mod job;
mod key;
mod lookups;
pub mod msm;
mod opening;
pub mod points;
mod prover;
pub mod reference;
mod seal;
mod sheets;
mod stack;
#[cfg(test)]
mod tests;
mod vectors;
mod verifier;

pub use constraints::describe;
pub use field::Scalars;
pub use job::{Binding, Job, MAX_NOISE};
pub use key::Key;
pub use prover::prove;
pub use reference::{OpeningKey, Origin, Reference, ReferenceError};
pub use seal::{Draw, Plan, Seal, Trace};
pub use verifier::verify;

/// Of the key's bytes, and of the protocol.
pub const VERSION: u32 = 1;
