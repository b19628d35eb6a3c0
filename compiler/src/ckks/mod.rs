//! The `rq` target: schedules a tensor program as CKKS operations and lowers it to a circuit.

mod plan;
#[expect(dead_code)]
mod primes;
mod summary;
mod validate;

use serde::{Deserialize, Serialize};

pub use plan::{Canary, EncryptedInput, EncryptedOutput, Plan, SLOT_DEGREE, max_modulus_bits};
pub use summary::Summary;
pub use validate::MAX_COMPONENTS;

use crate::{Diagnostic, ir};

/// Where key switches and rescales go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// Wherever the estimated cost is least, which may be nowhere.
    #[default]
    Default,
    /// After every product of ciphertexts.
    Eager,
}

/// A plan, and what the planner knows of it.
#[derive(Clone, Debug)]
pub struct Planned {
    pub plan: Plan,
    pub summary: Summary,
}

/// Chooses a ring, scales and a schedule that keep every output `within` its bound.
pub fn plan(program: &ir::Program, _: Schedule) -> Result<Planned, Diagnostic> {
    Err(Diagnostic::new(&program.span, "this build has no planner"))
}
