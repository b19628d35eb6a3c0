//! The worker's role: seal, and later prove what is drawn.

use std::time::{Duration, Instant};

use super::draw::draw;
use super::messages::{ManifestLabel, SampledLabel};
use super::{Challenge, Manifest, Policy, SampledResponse};
use crate::container::Container;
use crate::inference::prover::failed;
use crate::inference::task::write_proof;
use crate::{Answers, Circuit, Progress, Prover, Request, Result};

impl Prover {
    /// Answers a request, and commits to what passed between its chunks. Also gives the time that
    /// answering alone took.
    pub fn seal(
        &self,
        circuit: &Circuit,
        request: &Request,
        policy: Policy,
        progress: Progress,
    ) -> Result<(Manifest, Answers, Duration)> {
        let (statement, plan) = (self.admit(circuit, request)?, self.key.plan(policy));
        let (mut body, mut jobs, mut evaluate) = (Vec::new(), Vec::new(), Duration::ZERO);
        for part in 0..statement.parts.len() {
            let start = Instant::now();
            let answers = self.evaluate(&statement, part, progress);
            evaluate += start.elapsed();

            progress("sealing", part as f64 / statement.parts.len() as f64);
            let job = statement.job(part, &mut &answers[..]).map_err(failed)?;
            let trace = plan.trace(self.model.parameters(), &job, &mut |_, _| ());
            body.extend(answers);
            body.extend(plan.seal(&self.reference, &job, &trace).to_bytes());
            jobs.push(job);
        }
        let label = ManifestLabel { request: request.0.checksum, policy };
        Ok((Manifest(Container::seal(label, body)), statement.answers(&jobs), evaluate))
    }

    /// Proves the anchors and what the challenge draws. Nothing is kept from sealing: the sealed
    /// values are computed again from the answers.
    pub fn prove_sample(
        &self,
        circuit: &Circuit,
        request: &Request,
        challenge: &Challenge,
        demand: Policy,
        progress: Progress,
    ) -> Result<SampledResponse> {
        challenge.check_demand(demand)?;
        let (statement, plan) = (self.admit(circuit, request)?, self.key.plan(challenge.policy()));
        let parts = challenge.manifest.open(request, &statement, &plan).map_err(failed)?;
        let (draw, weights) = (draw(&plan, &challenge.digest(), demand), self.model.parameters());
        let mut body = Vec::new();
        for (part, (job, seal)) in parts.iter().enumerate() {
            let (trace, binding) =
                (plan.trace(weights, job, &mut |_, _| ()), challenge.binding(&statement, part));
            let proof = plan.prove(
                &self.reference,
                weights,
                (&binding, &statement.with_noise(part, job)),
                (seal, &trace),
                &draw,
                progress,
            );
            write_proof(&proof.map_err(failed)?, &mut body);
        }
        let label = SampledLabel { challenge: challenge.digest(), policy: demand };
        Ok(SampledResponse(Container::seal(label, body)))
    }
}
