//! Verifiable CKKS: a server computes on ciphertexts, and proves that its response is bit for bit
//! what the circuit gives.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod accounting;
mod arithmetic;
mod batchfold;
mod ckks;
mod evaluate;
mod prover;
mod ring;
#[cfg(test)]
mod tests;
mod verifier;
mod wire;
mod witness;

pub use ckks::{DecryptError, SecretKey};
use rayon::prelude::*;
pub use verifier::Verified;
use vhec_compiler::ckks::Plan;
use vhec_core::hash::Digest;
use vhec_core::transcript::Statement;
use vhec_core::{Backend, Estimate, Malformed, Progress, Proved, Security, VerifyError};

use crate::evaluate::Schedule;
use crate::ring::Ring;
use crate::wire::{Outputs, Request, RequestShape};
use crate::witness::Layout;

const PROTOCOL: &str = "vhec rq proof, version 1";
const LEAST_SECURITY_BITS: f64 = 128.0;

/// The backend for one circuit's key.
pub struct Rq {
    plan: Plan,
    key: Digest,
    rings: Vec<Ring>,
    schedule: Schedule,
    layout: Option<Layout>,
    request: RequestShape,
    outputs: Outputs,
}

impl Rq {
    /// `key_digest` is a hash of the whole key, the plan included. Refuses a plan that is invalid,
    /// or whose proofs would have less than 128 bits of security.
    pub fn new(plan: Plan, key_digest: Digest) -> Result<Self, Malformed> {
        plan.validate().map_err(Malformed)?;
        let moduli = plan.circuit.moduli.par_iter();
        let rings: Vec<_> = moduli.map(|&modulus| Ring::new(modulus, plan.log_degree)).collect();
        let rq = Self {
            key: key_digest,
            schedule: Schedule::new(&plan.circuit),
            layout: Layout::new(&plan),
            request: RequestShape::new(&plan, &rings),
            outputs: Outputs::new(&plan, &rings),
            rings,
            plan,
        };
        let bits = rq.security().bits();
        if bits < LEAST_SECURITY_BITS {
            let cause =
                format!("its proofs would have {bits:.1} bits of security, and 128 are needed");
            return Err(Malformed(cause));
        }
        Ok(rq)
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    fn statement<'a>(
        &'a self,
        request: &'a Digest,
        batch: usize,
        outputs: &'a [u8],
    ) -> Statement<'a> {
        Statement { protocol: PROTOCOL, key: &self.key, request, part: batch, outputs }
    }
}

impl Backend for Rq {
    type Verified<'a> = Verified<'a>;

    fn security(&self) -> Security {
        accounting::security(self)
    }

    fn estimate(&self, rows: usize) -> Estimate {
        accounting::estimate(self, rows)
    }

    fn rows(&self, request: &[u8]) -> Result<usize, Malformed> {
        Ok(Request::parse(&self.request, request)?.rows)
    }

    fn prove(&self, request: &[u8], progress: Progress<'_>) -> Result<Proved, Malformed> {
        // Inside the pool, each of the many small parallel steps spares a thread's wake-up.
        rayon::scope(|_| prover::prove(self, request, progress))
    }

    fn verify<'a>(
        &self,
        request: &'a [u8],
        response: &'a [u8],
    ) -> Result<Verified<'a>, VerifyError> {
        rayon::scope(|_| verifier::verify(self, request, response))
    }
}
