//! The files that belong to a circuit key: the client's secret, a request and its response.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::container::{Container, Digest, Kind, Label};
use crate::files;
use crate::{Error, KeyFile, Result, Scheme};

/// A value with a file format.
pub trait Stored: Sized {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self>;

    /// The file, in pieces to be written in order.
    fn parts(&self) -> [&[u8]; 2];

    fn size(&self) -> u64 {
        self.parts().iter().map(|part| part.len() as u64).sum()
    }

    fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(files::read(path)?).map_err(|error| error.at(path.display()))
    }

    /// Writes the whole file or nothing, and never over a secret key.
    fn write(&self, path: &Path) -> Result<()> {
        files::write(path, &self.parts())
    }
}

/// `client.sk`. Zeroed on drop.
pub struct SecretKey {
    file: Container<SecretLabel>,
    pub(crate) inner: vhec_rq::SecretKey,
}

#[derive(Serialize, Deserialize)]
struct SecretLabel {
    key: Digest,
}

impl Label for SecretLabel {
    const KIND: Kind = Kind::SecretKey;
}

impl SecretKey {
    pub(crate) fn seal(key: &KeyFile, inner: vhec_rq::SecretKey) -> Self {
        let file = Container::seal(SecretLabel { key: key.digest() }, inner.as_bytes().to_vec());
        Self { file, inner }
    }

    pub fn key_digest(&self) -> Digest {
        self.file.label.key
    }
}

impl Stored for SecretKey {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let file = Container::open(bytes)?;
        let seed = file.body().try_into();
        let seed = seed.map_err(|_| Error::refused("the secret key has the wrong length"))?;
        Ok(Self { inner: vhec_rq::SecretKey::from_bytes(seed), file })
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }

    /// Writes a file that only its owner can read, and never over another.
    fn write(&self, path: &Path) -> Result<()> {
        files::write_secret(path, &self.parts())
    }
}

/// `request.bin`: evaluation keys and encrypted rows, or public rows or prompts.
pub struct Request(pub(crate) Container<RequestLabel>);

#[derive(Serialize, Deserialize)]
pub(crate) struct RequestLabel {
    key: Digest,
    /// Lets a server that has only the source arrive at the same key.
    scheme: Scheme,
}

impl Label for RequestLabel {
    const KIND: Kind = Kind::Request;
}

impl Request {
    pub(crate) fn seal(key: &KeyFile, body: Vec<u8>) -> Self {
        Self(Container::seal(RequestLabel { key: key.digest(), scheme: key.scheme() }, body))
    }

    pub fn key_digest(&self) -> Digest {
        self.0.label.key
    }

    pub fn scheme(&self) -> Scheme {
        self.0.label.scheme
    }
}

impl Stored for Request {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Container::open(bytes).map(Self)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.0.parts()
    }
}

/// A server's work on a request.
pub struct Proved {
    pub response: Response,
    /// The rows or prompts that were answered.
    pub rows: usize,
    /// The response less its outputs.
    pub proof_bytes: u64,
    /// The part of the server's time that evaluating with no proof would also take.
    pub evaluate: Duration,
}

/// `response.bin`: outputs and their proof. Nothing in it is trusted until it verifies.
pub struct Response(pub(crate) Container<ResponseLabel>);

/// Only there to give a rejection its cause: the proof itself is bound to key and request.
#[derive(Serialize, Deserialize)]
pub(crate) struct ResponseLabel {
    pub key: Digest,
    /// The request's checksum.
    pub request: Digest,
}

impl Label for ResponseLabel {
    const KIND: Kind = Kind::Response;
}

impl Response {
    pub(crate) fn seal(key: &KeyFile, request: Digest, body: Vec<u8>) -> Self {
        Self(Container::seal(ResponseLabel { key: key.digest(), request }, body))
    }
}

impl Stored for Response {
    /// Bytes that are not a response are a rejected proof.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Container::open(bytes).map(Self).map_err(Error::into_rejection)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.0.parts()
    }
}
