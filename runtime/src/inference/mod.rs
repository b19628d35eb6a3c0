//! The roles of a circuit with no secret input, which the `bn254` backend proves.

mod audit;
mod fidelity;
mod forecast;
mod generate;
mod key;
mod matrices;
mod model;
mod parts;
mod prover;
mod reference;
mod sampling;
mod setup;
mod source;
mod task;
mod tokens;

pub use audit::{Audited, Challenge, Ledger, Manifest, Odds, Policy, SampledResponse};
pub use fidelity::{Fidelity, Sample};
pub use forecast::Forecast;
pub use generate::Watch;
pub use key::{Accepted, InferenceKey, Trust};
pub use model::Model;
pub use prover::Prover;
pub use setup::Setup;
pub use task::{Answers, Task};
pub use tokens::{Generation, TokenTerms};
