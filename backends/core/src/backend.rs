//! What the runtime asks of a proof system. Requests and responses are a backend's own bytes.

use std::time::Duration;

/// Hears the name of each step as it starts, and the share of the whole job that is done.
pub type Progress<'a> = &'a (dyn Fn(&str, f64) + Sync);

/// A proof system, bound to one circuit's key.
pub trait Backend {
    /// A response that passed [`Backend::verify`]. Nothing else makes one.
    type Verified<'a>;

    fn security(&self) -> Security;

    fn estimate(&self, rows: usize) -> Estimate;

    /// The number of rows in a request.
    fn rows(&self, request: &[u8]) -> Result<usize, Malformed>;

    /// Evaluates the circuit and proves it.
    fn prove(&self, request: &[u8], progress: Progress<'_>) -> Result<Proved, Malformed>;

    fn verify<'a>(
        &self,
        request: &'a [u8],
        response: &'a [u8],
    ) -> Result<Self::Verified<'a>, VerifyError>;
}

pub struct Proved {
    pub response: Vec<u8>,
    pub evaluate: Duration,
    pub prove: Duration,
}

/// Sizes in bytes. The first two are exact, the others approximate.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub request: u64,
    /// The part of the response that is not proof.
    pub outputs: u64,
    pub proof: u64,
    pub prover_memory: u64,
}

/// The chance that each step of the protocol lets a false claim through, per hash query.
#[derive(Clone, Debug, Default)]
pub struct Security {
    pub errors: Vec<(&'static str, f64)>,
}

impl Security {
    pub fn bits(&self) -> f64 {
        -self.errors.iter().map(|(_, error)| error).sum::<f64>().log2()
    }
}

/// A key or request that cannot be used, with the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

/// The check that a response failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Rejected(pub &'static str);

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Request(#[from] Malformed),
    #[error(transparent)]
    Rejected(#[from] Rejected),
}

/// Rejects with the name of the `check` unless it `holds`.
pub fn require(holds: bool, check: &'static str) -> Result<(), Rejected> {
    if holds { Ok(()) } else { Err(Rejected(check)) }
}
