//! The files of an audit, and the statements that they make.

use serde::{Deserialize, Serialize};
use vhec_bn254::{Binding, Job, Plan, Seal};
use vhec_core::{Rejected, require};

use super::Policy;
use crate::container::{Container, Label};
use crate::inference::task::Statement;
use crate::{Digest, Error, Kind, Request, Result, Stored};

/// `manifest.bin`: for each part of a request, its answers and its seal.
pub struct Manifest(pub(super) Container<ManifestLabel>);

#[derive(Serialize, Deserialize)]
pub(super) struct ManifestLabel {
    /// The request's checksum, which covers the key's digest.
    pub request: Digest,
    pub policy: Policy,
}

/// `challenge.bin`: a manifest, and the nonce that an auditor drew after accepting it.
pub struct Challenge {
    pub(super) file: Container<ChallengeLabel>,
    pub(super) manifest: Manifest,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChallengeLabel {
    pub nonce: Digest,
}

/// A proof of each part's drawn chunks. No verifier takes it for a full response.
pub struct SampledResponse(pub(super) Container<SampledLabel>);

/// Only there to give a rejection its cause.
#[derive(Serialize, Deserialize)]
pub(super) struct SampledLabel {
    pub challenge: Digest,
    pub policy: Policy,
}

impl Label for ManifestLabel {
    const KIND: Kind = Kind::Manifest;
}

impl Label for ChallengeLabel {
    const KIND: Kind = Kind::Challenge;
}

impl Label for SampledLabel {
    const KIND: Kind = Kind::SampledResponse;
}

impl Manifest {
    pub fn policy(&self) -> Policy {
        self.0.label.policy
    }

    /// Each part's job and seal.
    pub(super) fn open(
        &self,
        request: &Request,
        statement: &Statement,
        plan: &Plan<'_>,
    ) -> Result<Vec<(Job, Seal)>, Rejected> {
        require(
            self.0.label.request == request.0.checksum,
            "the manifest answers a different request",
        )?;
        let mut tape = self.0.body();
        let mut read = |part| {
            let job = statement.job(part, &mut tape)?;
            plan.read_seal(&job, &mut tape).map(|seal| (job, seal))
        };
        let parts = (0..statement.parts.len()).map(&mut read).collect::<Result<_, _>>()?;
        require(tape.is_empty(), "the manifest has bytes left over").map(|()| parts)
    }
}

impl Challenge {
    /// What was agreed when the manifest was sealed.
    pub fn policy(&self) -> Policy {
        self.manifest.policy()
    }

    /// Covers the request, the answers, the policy, the seals and the nonce.
    pub(super) fn digest(&self) -> Digest {
        self.file.checksum
    }

    pub(super) fn binding(&self, statement: &Statement, part: usize) -> Binding {
        Binding { request: self.digest(), ..statement.binding(part) }
    }

    /// An auditor may ask for more than was agreed, and never for less.
    pub(super) fn check_demand(&self, demand: Policy) -> Result<()> {
        let Policy { samples, products } = self.policy();
        if demand.samples < samples || demand.products < products {
            let agreed = format!("{samples} samples and {products} products");
            return Err(Error::refused(format!("the manifest was sealed for at least {agreed}")));
        }
        if products == 0 && demand.products > 0 {
            return Err(Error::refused("the manifest seals no products"));
        }
        Ok(())
    }
}

impl Stored for Manifest {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Container::open(bytes).map(Self)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.0.parts()
    }
}

impl Stored for Challenge {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let file = Container::open(bytes)?;
        Ok(Self { manifest: Manifest::from_bytes(file.body().to_vec())?, file })
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.file.parts()
    }
}

impl Stored for SampledResponse {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Container::open(bytes).map(Self).map_err(Error::into_rejection)
    }

    fn parts(&self) -> [&[u8]; 2] {
        self.0.parts()
    }
}
