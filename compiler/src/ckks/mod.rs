//! The `rq` target: schedules a tensor program as CKKS operations and lowers it to a circuit.

mod plan;

pub use plan::{Canary, EncryptedInput, EncryptedOutput, Plan, SLOT_DEGREE, max_modulus_bits};
