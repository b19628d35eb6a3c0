//! Proves that an integer row program, with committed weights, gave these outputs on public inputs.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

pub mod combine;
pub mod field;
pub mod hyperkzg;
pub mod msm;
pub mod points;
pub mod reference;

pub use field::Scalars;
pub use reference::{OpeningKey, Origin, Reference, ReferenceError};
