//! The auditor's role: accept one manifest for a request, draw a nonce, and check the proof.
//!
//! The challenge is kept in the auditor's own ledger, and verifying reads it only from there. A worker
//! who could supply it, or seal twice, would try again until the draw missed its false chunks.

use vhec_core::require;

use super::draw::{candidates, draw};
use super::messages::ChallengeLabel;
use super::{Challenge, Ledger, Manifest, Odds, Policy, SampledResponse};
use crate::container::Container;
use crate::inference::task::{Statement, read_proof};
use crate::{Answers, Digest, Error, InferenceKey, Request, Result, Stored, Trust};

/// Answers whose sample held. They are not proved unless [`Audited::detection`] is 1.
pub struct Audited {
    pub answers: Answers,
    pub anchors: Vec<usize>,
    /// The other chunks that were checked, among so many candidates.
    pub sampled: Vec<usize>,
    pub candidates: usize,
    /// The matrix products that passed Freivalds' check, among so many sealed ones.
    pub products: Vec<usize>,
    pub sealed_products: usize,
    /// The chance that one false chunk would have been caught.
    pub detection: f64,
    /// The manifest and the response.
    pub proof_bytes: u64,
}

impl InferenceKey {
    /// A second call with the same manifest gives the same challenge. Any other manifest for the
    /// request is rejected.
    pub fn challenge(
        &self,
        request: &Request,
        manifest: &Manifest,
        policy: Policy,
        ledger: &Ledger,
    ) -> Result<Challenge> {
        let statement = Statement::new(self, request)?;
        if manifest.policy() != policy {
            return Err(Error::rejected("the manifest was sealed under another policy"));
        }
        manifest.open(request, &statement, &self.plan(policy)).map_err(Error::rejected)?;
        let mut nonce = Digest::default();
        getrandom::fill(&mut nonce).map_err(Error::refused)?;
        let fresh = Container::seal(ChallengeLabel { nonce }, manifest.parts().concat());
        let challenge = ledger.record(request, &fresh.parts().concat())?;
        if challenge.manifest.0.checksum != manifest.0.checksum {
            return Err(Error::rejected("another manifest was already accepted for this request"));
        }
        Ok(challenge)
    }

    /// `products` defaults to what was agreed. Every failure is an [`Error::Rejected`].
    pub fn verify_sample(
        &self,
        request: &Request,
        response: &SampledResponse,
        (samples, products): (u32, Option<u32>),
        ledger: &Ledger,
        trust: Trust,
    ) -> Result<Audited> {
        self.check_trust(trust)?;
        let statement = Statement::new(self, request).map_err(Error::into_rejection)?;
        let challenge = ledger.find(request).map_err(Error::into_rejection)?.ok_or_else(|| {
            Error::rejected("you have made no challenge for this request")
                .with_help("a sample convinces only whoever drew it, with `vhec challenge`")
        })?;
        let demand = Policy { samples, products: products.unwrap_or(challenge.policy().products) };
        challenge.check_demand(demand).map_err(Error::into_rejection)?;

        let plan = self.plan(challenge.policy());
        let drawn = draw(&plan, &challenge.digest(), demand);
        let check = || {
            let label = &response.0.label;
            require(
                label.challenge == challenge.digest(),
                "the response answers another challenge",
            )?;
            let proved = draw(&plan, &label.challenge, label.policy);
            require(proved == drawn, "the response proves another number of samples")?;
            let (mut tape, mut jobs) = (response.0.body(), Vec::new());
            for (part, (job, seal)) in
                challenge.manifest.open(request, &statement, &plan)?.into_iter().enumerate()
            {
                let binding = challenge.binding(&statement, part);
                plan.verify(
                    (&binding, &statement.with_noise(part, &job)),
                    &seal,
                    &drawn,
                    read_proof(&mut tape)?,
                )?;
                jobs.push(job);
            }
            require(tape.is_empty(), "the response has bytes left over").map(|()| jobs)
        };
        let answers = statement.answers(&check().map_err(Error::rejected)?);

        let candidates = candidates(&plan).len();
        let odds = Odds::new(candidates, drawn.chunks.len(), 1, 1.0);
        Ok(Audited {
            answers,
            anchors: (0..plan.chunks.len()).filter(|&chunk| plan.chunks[chunk].is_anchor).collect(),
            detection: odds.map_or(1.0, |odds| odds.detection(1)),
            sampled: drawn.chunks,
            candidates,
            products: drawn.products,
            sealed_products: plan.products.len(),
            proof_bytes: challenge.manifest.size() + response.size(),
        })
    }
}
