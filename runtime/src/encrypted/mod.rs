//! The roles of a circuit with a secret input, which the `rq` backend proves.

mod key;
mod roles;

pub use key::{CircuitKey, Sizes};
pub use roles::Verified;
