//! `circuit.vk`: a circuit's signature and plan, bound to the backend that proves it.

use serde::{Deserialize, Serialize};
use vhec_compiler::ckks::{Plan, Schedule};
use vhec_compiler::ir::Signature;
use vhec_compiler::tensor::size;
use vhec_core::{Backend, Security};
use vhec_rq::Rq;

use crate::container::{Container, Digest, Kind, Label, checksum, encode};
use crate::{Error, Request, Response, Result, Stored};

/// Blake3's resistance to collisions, and the level for which the ring's modulus is bounded.
const PRIMITIVE_BITS: u32 = 128;

/// Public, and all that a client or a verifier needs. It holds the weights.
pub struct CircuitKey {
    file: Container<KeyLabel>,
    digest: Digest,
    pub(crate) backend: Rq,
}

#[derive(Serialize, Deserialize)]
struct KeyLabel {
    program: Digest,
    schedule: Schedule,
    signature: Signature,
}

impl Label for KeyLabel {
    const KIND: Kind = Kind::CircuitKey;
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
        Self::bind(Container::seal(KeyLabel { program, schedule, signature }, encode(&plan)), plan)
    }

    fn bind(file: Container<KeyLabel>, plan: Plan) -> Result<Self> {
        let digest = checksum(&file.parts());
        let backend = Rq::new(plan, digest).map_err(unusable)?;
        if !agree(&file.label.signature, backend.plan()) {
            return Err(unusable("its signature does not fit its plan"));
        }
        Ok(Self { file, digest, backend })
    }

    /// The Blake3 hash of the whole file. Every other file, and the proof, is bound to it.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn signature(&self) -> &Signature {
        &self.file.label.signature
    }

    pub fn schedule(&self) -> Schedule {
        self.file.label.schedule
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
        let file = Container::open(bytes)?;
        match postcard::take_from_bytes(file.body()) {
            Ok((plan, [])) => Self::bind(file, plan),
            _ => Err(unusable("its plan does not decode")),
        }
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::refused(format!("the circuit key cannot be used: {cause}"))
}

/// A checksum that holds does not mean that vhec wrote the file, and rows are indexed by this.
fn agree(signature: &Signature, plan: &Plan) -> bool {
    let inputs_agree = signature.inputs.len() == plan.inputs.len()
        && signature.inputs.iter().zip(&plan.inputs).all(|(input, encrypted)| {
            let fits = |ends: &Vec<f64>| ends.len() == 1 || ends.len() == encrypted.width;
            input.size() == encrypted.width && fits(&input.bounds.low) && fits(&input.bounds.high)
        });
    let output_widths = plan.outputs.iter().map(|output| {
        output
            .components
            .first()
            .and_then(|&id| plan.circuit.tables.get(id))
            .map(|table| table.width)
    });
    inputs_agree
        && output_widths.eq(signature.outputs.iter().map(|output| Some(size(&output.shape))))
}
