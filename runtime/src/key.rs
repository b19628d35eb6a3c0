//! `circuit.vk`: what both backends' keys have in common, and how other files are tied to one.

use serde::{Deserialize, Serialize};
use vhec_compiler::ckks::Schedule;
use vhec_compiler::ir::Signature;

use crate::container::{Container, Digest, Kind, Label, checksum};
use crate::{CircuitKey, Error, InferenceKey, Request, Response, Result, Stored};

/// A key of either backend.
pub enum Key {
    Encrypted(Box<CircuitKey>),
    Inference(Box<InferenceKey>),
}

/// The backend, and the choice that a server needs besides the source to arrive at the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    Rq(Schedule),
    Bn254 { reference: Digest },
}

/// A key's bytes and label. The body is the backend's.
pub struct KeyFile {
    file: Container<KeyLabel>,
    digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct KeyLabel {
    program: Digest,
    scheme: Scheme,
    signature: Signature,
}

impl Label for KeyLabel {
    const KIND: Kind = Kind::CircuitKey;
}

impl KeyFile {
    pub(crate) fn seal(
        program: Digest,
        scheme: Scheme,
        signature: Signature,
        body: Vec<u8>,
    ) -> Self {
        Self::of(Container::seal(KeyLabel { program, scheme, signature }, body))
    }

    fn of(file: Container<KeyLabel>) -> Self {
        Self { digest: checksum(&file.parts()), file }
    }

    /// The Blake3 hash of the whole file. Every other file, and the proof, is bound to it.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn signature(&self) -> &Signature {
        &self.file.label.signature
    }

    pub fn scheme(&self) -> Scheme {
        self.file.label.scheme
    }

    /// Rejects any key but the one that the verifier names.
    pub fn check_digest(&self, trusted: Digest) -> Result<()> {
        if trusted != self.digest {
            return Err(Error::rejected("the key does not have the trusted digest"));
        }
        Ok(())
    }

    pub(crate) fn body(&self) -> &[u8] {
        self.file.body()
    }

    /// Whether rows can be checked against the signature, as they may not be in a forged file.
    pub(crate) fn has_sound_signature(&self) -> bool {
        let signature = self.signature();
        let inputs = signature.inputs.iter().map(|input| &input.shape);
        let mut shapes = inputs.chain(signature.outputs.iter().map(|output| &output.shape));
        let grow = |size: u32, &length: &usize| size.checked_mul(length.try_into().ok()?);
        shapes.all(|shape| shape.iter().try_fold(1, grow).is_some())
            && signature.inputs.iter().all(|input| {
                let fits = |ends: &Vec<f64>| ends.len() == 1 || ends.len() == input.size();
                fits(&input.bounds.low) && fits(&input.bounds.high)
            })
    }

    pub(crate) fn check_request(&self, request: &Request) -> Result<()> {
        if (request.key_digest(), request.scheme()) != (self.digest(), self.scheme()) {
            return Err(different_circuit("request"));
        }
        Ok(())
    }

    /// Gives a rejection its cause. The proof itself is bound to key and request.
    pub(crate) fn check_labels(&self, request: &Request, response: &Response) -> Result<()> {
        self.check_request(request).map_err(Error::into_rejection)?;
        if response.0.label.key != self.digest() {
            return Err(different_circuit("response").into_rejection());
        }
        if response.0.label.request != request.0.checksum {
            return Err(Error::rejected("the response answers a different request")
                .with_help("name the very file that was sent"));
        }
        Ok(())
    }
}

impl Stored for KeyFile {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Container::open(bytes).map(Self::of)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }
}

impl Stored for Key {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let file = KeyFile::from_bytes(bytes)?;
        Ok(match file.scheme() {
            Scheme::Rq(_) => Self::Encrypted(CircuitKey::open(file)?.into()),
            Scheme::Bn254 { .. } => Self::Inference(InferenceKey::open(file)?.into()),
        })
    }

    fn parts(&self) -> [&[u8]; 2] {
        match self {
            Self::Encrypted(key) => key.parts(),
            Self::Inference(key) => key.parts(),
        }
    }
}

pub(crate) fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::refused(format!("the circuit key cannot be used: {cause}"))
}

pub(crate) fn different_circuit(file: &str) -> Error {
    Error::refused(format!("the {file} was made for a different circuit than this key")).with_help(
        "a key changes with the source, the weights, and the schedule or reference string; \
         use the one from the same setup",
    )
}

/// What a server says of a request whose key it does not arrive at.
pub(crate) fn foreign_request() -> Error {
    Error::refused("the request was made for a different circuit").with_help(
        "the source, the weights or the release of vhec differs from the one used at setup; \
         restore it, or run `vhec setup` again and have the client use the new key",
    )
}

pub(crate) fn malformed_request(cause: impl std::fmt::Display) -> Error {
    Error::refused(format!("the request is malformed: {cause}"))
}
