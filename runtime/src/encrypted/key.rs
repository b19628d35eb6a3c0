//! The key of an encrypted circuit: its plan, bound to the backend that proves it.

use std::ops::Deref;

use vhec_compiler::ckks::{Plan, Schedule};
use vhec_compiler::ir::Signature;
use vhec_compiler::tensor::size;
use vhec_core::{Backend, Security};
use vhec_rq::Rq;

use crate::container::{Digest, encode};
use crate::key::unusable;
use crate::{Error, KeyFile, Request, Response, Result, Scheme, Stored};

/// Blake3's resistance to collisions, and the level for which the ring's modulus is bounded.
const PRIMITIVE_BITS: u32 = 128;

/// Public, and all that a client or a verifier needs. It holds the weights.
pub struct CircuitKey {
    file: KeyFile,
    schedule: Schedule,
    pub(crate) backend: Rq,
}

/// A job's sizes in bytes. The first two are exact, the others approximate.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub request: u64,
    /// The part of the response that is not proof.
    pub outputs: u64,
    pub proof: u64,
    pub prover_memory: u64,
}

impl Sizes {
    pub fn response(&self) -> u64 {
        self.outputs + self.proof
    }
}

impl CircuitKey {
    pub(crate) fn new(
        program: Digest,
        signature: Signature,
        schedule: Schedule,
        plan: Plan,
    ) -> Result<Self> {
        let file = KeyFile::seal(program, Scheme::Rq(schedule), signature, encode(&plan));
        Self::bind(file, schedule, plan)
    }

    pub(crate) fn open(file: KeyFile) -> Result<Self> {
        let Scheme::Rq(schedule) = file.scheme() else {
            return Err(Error::refused(
                "this circuit has no secret input, so nothing is encrypted",
            )
            .with_help("make a request with `vhec request`; `vhec verify` prints the answer"));
        };
        match postcard::take_from_bytes(file.body()) {
            Ok((plan, [])) => Self::bind(file, schedule, plan),
            _ => Err(unusable("its plan does not decode")),
        }
    }

    fn bind(file: KeyFile, schedule: Schedule, plan: Plan) -> Result<Self> {
        let backend = Rq::new(plan, file.digest()).map_err(unusable)?;
        if !file.has_sound_signature() || !agree(file.signature(), backend.plan()) {
            return Err(unusable("its signature does not fit its plan"));
        }
        Ok(Self { file, schedule, backend })
    }

    pub fn schedule(&self) -> Schedule {
        self.schedule
    }

    pub fn plan(&self) -> &Plan {
        self.backend.plan()
    }

    pub fn security(&self) -> Security {
        self.backend.security()
    }

    /// The proof's soundness, capped at what the encryption and a 256-bit hash give.
    pub fn security_bits(&self) -> u32 {
        (self.security().bits() as u32).min(PRIMITIVE_BITS)
    }

    pub fn sizes(&self, rows: usize) -> Sizes {
        let estimate = self.backend.estimate(rows);
        Sizes {
            request: estimate.request + Request::seal(self, Vec::new()).size(),
            outputs: estimate.outputs,
            proof: estimate.proof + Response::seal(self, [0; 32], Vec::new()).size(),
            // The backend counts its buffers. Add the allocator's slack and the program itself.
            prover_memory: estimate.prover_memory + estimate.prover_memory / 8 + (16 << 20),
        }
    }
}

impl Stored for CircuitKey {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::open(KeyFile::from_bytes(bytes)?)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }
}

impl Deref for CircuitKey {
    type Target = KeyFile;

    fn deref(&self) -> &KeyFile {
        &self.file
    }
}

/// A checksum that holds does not mean that vhec wrote the file, and rows are indexed by this.
fn agree(signature: &Signature, plan: &Plan) -> bool {
    let input_widths = plan.inputs.iter().map(|encrypted| encrypted.width);
    let output_widths = plan.outputs.iter().map(|output| {
        output
            .components
            .first()
            .and_then(|&id| plan.circuit.tables.get(id))
            .map(|table| table.width)
    });
    input_widths.eq(signature.inputs.iter().map(|input| input.size()))
        && output_widths.eq(signature.outputs.iter().map(|output| Some(size(&output.shape))))
}
