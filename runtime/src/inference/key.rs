//! The key of a circuit with no secret input, and what a client and a verifier do with it.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use vhec_bn254::Origin;
use vhec_compiler::quantise::Codec;
use vhec_compiler::rowwise::{IntegerProgram, Layout};
use vhec_core::{Rejected, Security, require};

use super::task::{Inputs, Statement, read_proof};
use super::{Answers, Task, TokenTerms};
use crate::cache::Shelf;
use crate::container::encode;
use crate::key::unusable;
use crate::{Cache, Digest, Error, KeyFile, Request, Response, Result, Scheme, Stored};

/// About what discrete logarithms on BN254 cost.
const CURVE_BITS: u32 = 100;

/// Public and small. It holds commitments to the weights, and not the weights.
pub struct InferenceKey {
    file: KeyFile,
    terms: Terms,
    pub(crate) backend: vhec_bn254::Key,
}

/// What the proved integers mean. The backend's key follows these in the file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Terms {
    pub codec: Codec,
    pub error_bounds: Option<Vec<f64>>,
    pub tokens: Option<TokenTerms>,
}

/// Why a verifier believes that nobody can forge proofs under a key.
#[derive(Clone, Copy)]
pub enum Trust<'a> {
    /// The key is from the Hermez ceremony, or this cache's user made it from a trapdoor that was
    /// drawn and erased here.
    Own(&'a Cache),
    /// The key has this digest, and the verifier trusts whoever made it.
    Digest(Digest),
}

/// The key's answer to the request.
pub struct Accepted {
    pub answers: Answers,
    /// The response less its answers.
    pub proof_bytes: u64,
}

impl InferenceKey {
    pub(crate) fn encode_body(terms: &Terms, backend: &[u8]) -> Vec<u8> {
        [&encode(terms), backend].concat()
    }

    pub(crate) fn open(file: KeyFile) -> Result<Self> {
        if let Scheme::Rq(_) = file.scheme() {
            return Err(Error::refused("this circuit has a secret input")
                .with_help("make a request with `vhec keygen` and `vhec encrypt`"));
        }
        let (terms, backend): (Terms, _) = postcard::take_from_bytes(file.body())
            .map_err(|_| unusable("its terms do not decode"))?;
        let backend = vhec_bn254::Key::from_bytes(backend).map_err(unusable)?;
        let vocabulary = match terms.codec {
            Codec::Tokens { vocabulary, .. } => Some(vocabulary),
            Codec::Reals { .. } => None,
        };
        let agree = file.has_sound_signature()
            && terms.codec.fits(file.signature(), backend.program())
            && terms.tokens.as_ref().map(|tokens| tokens.vocabulary) == vocabulary;
        if !agree {
            return Err(unusable("its signature does not fit its program"));
        }
        Ok(Self { file, terms, backend })
    }

    pub fn program(&self) -> &IntegerProgram {
        self.backend.program()
    }

    pub fn codec(&self) -> &Codec {
        &self.terms.codec
    }

    /// How far each output can be from its exact value. A calibrated circuit has no such bounds.
    pub fn error_bounds(&self) -> Option<&[f64]> {
        self.terms.error_bounds.as_deref()
    }

    /// `None` for a circuit on reals.
    pub fn tokens(&self) -> Option<&TokenTerms> {
        self.terms.tokens.as_ref()
    }

    pub fn origin(&self) -> Origin {
        self.backend.origin()
    }

    pub fn security(&self) -> Security {
        self.backend.security()
    }

    /// The proof's soundness, capped at what the curve gives.
    pub fn security_bits(&self) -> u32 {
        (self.security().bits().round() as u32).min(CURVE_BITS)
    }

    /// About how many bytes of proof, and of the prover's memory, these sequences take.
    pub fn estimate(&self, layout: &Layout) -> (u64, u64) {
        let parts = super::parts::parts(self.program(), &layout.sequences);
        let part = |part| Layout { sequences: <[_]>::to_vec(&layout.sequences[part]) };
        parts.into_iter().map(part).fold((0, 0), |(proof, memory), part| {
            (proof + self.backend.proof_bytes(&part), self.backend.prover_memory(&part).max(memory))
        })
    }

    pub fn request(&self, task: Task) -> Result<Request> {
        let body = encode(&task);
        Inputs::checked(self, task)?;
        Ok(Request::seal(self, body))
    }

    pub(super) fn check_trust(&self, trust: Trust) -> Result<()> {
        let digest = blake3::Hash::from(self.digest());
        match trust {
            Trust::Digest(trusted) => self.check_digest(trusted),
            Trust::Own(_) if self.origin() == Origin::Hermez => Ok(()),
            Trust::Own(cache) if cache.get(Shelf::OwnKeys, &self.digest()).is_some() => Ok(()),
            Trust::Own(_) => Err(Error::rejected(
                "the key's reference string was set up locally by someone else, who could forge proofs",
            )
            .with_help(format!(
                "if you trust them, and the key's maker confirms this digest, add `--trust {digest}`; \
                 or use a key set up with `--ptau` from the Hermez ceremony"
            ))),
        }
    }

    /// Every failure is an [`Error::Rejected`].
    pub fn verify(&self, request: &Request, response: &Response, trust: Trust) -> Result<Accepted> {
        self.check_labels(request, response)?;
        self.check_trust(trust)?;
        let statement = Statement::new(self, request).map_err(Error::into_rejection)?;
        self.verify_parts(&statement, response).map_err(Error::rejected)
    }

    fn verify_parts(
        &self,
        statement: &Statement,
        response: &Response,
    ) -> Result<Accepted, Rejected> {
        let (mut tape, mut jobs, mut proof_bytes) =
            (response.0.body(), Vec::new(), response.size());
        for part in 0..statement.parts.len() {
            let before = tape.len();
            let job = statement.job(part, &mut tape)?;
            proof_bytes -= (before - tape.len()) as u64;
            let proof = read_proof(&mut tape)?;
            vhec_bn254::verify(
                &self.backend,
                &statement.binding(part),
                &statement.with_noise(part, &job),
                proof,
            )?;
            jobs.push(job);
        }
        require(tape.is_empty(), "the response has bytes left over")?;
        Ok(Accepted { answers: statement.answers(&jobs), proof_bytes })
    }
}

impl Stored for InferenceKey {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::open(KeyFile::from_bytes(bytes)?)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }
}

impl Deref for InferenceKey {
    type Target = KeyFile;

    fn deref(&self) -> &KeyFile {
        &self.file
    }
}
