//! The server's role: answer each part of a request, and prove it.

use std::time::{Duration, Instant};

use vhec_bn254::Reference;
use vhec_compiler::rowwise::Layout;

use super::task::{Inputs, Statement, write_proof};
use super::tokens::write_answer;
use super::{Answers, InferenceKey, Model};
use crate::{Circuit, Error, Progress, Proved, Request, Response, Result, Stored, counted};

/// A key with the weights and the reference string behind it.
pub struct Prover {
    pub(super) key: InferenceKey,
    pub(super) model: Model,
    pub(super) reference: Reference,
}

impl Prover {
    pub fn key(&self) -> &InferenceKey {
        &self.key
    }

    /// The reference string, for a server on another machine. It holds no secret.
    pub fn reference_bytes(&self) -> Vec<u8> {
        self.reference.to_bytes()
    }

    /// Evaluates and proves. `circuit` is the one that made this prover: a row that breaks one of
    /// its `assume`s is refused.
    pub fn prove(
        &self,
        circuit: &Circuit,
        request: &Request,
        progress: Progress,
    ) -> Result<(Proved, Answers)> {
        let statement = self.admit(circuit, request)?;
        let (mut body, mut jobs, mut answer_bytes) = (Vec::new(), Vec::new(), 0);
        let (mut evaluate, parts) = (Duration::ZERO, statement.parts.len());
        for part in 0..parts {
            let progress = |step: &str, share| progress(step, (part as f64 + share) / parts as f64);
            let start = Instant::now();
            let answers = self.evaluate(&statement, part, &progress);
            evaluate += start.elapsed();

            let job = statement.job(part, &mut &answers[..]).map_err(failed)?;
            let (key, binding) = (&self.key.backend, statement.binding(part));
            let weights = self.model.parameters();
            let proof = vhec_bn254::prove(
                key,
                &self.reference,
                weights,
                &binding,
                &statement.with_noise(part, &job),
                &progress,
            );
            answer_bytes += answers.len() as u64;
            body.extend(answers);
            write_proof(&proof.map_err(failed)?, &mut body);
            jobs.push(job);
        }
        let response = Response::seal(&self.key, request.0.checksum, body);
        let (rows, proof_bytes) = (statement.sequences.len(), response.size() - answer_bytes);
        Ok((Proved { response, rows, proof_bytes, evaluate }, statement.answers(&jobs)))
    }

    pub(super) fn admit(&self, circuit: &Circuit, request: &Request) -> Result<Statement<'_>> {
        let statement = Statement::new(&self.key, request)?;
        self.make_room(&statement)?;
        if let Inputs::Rows(rows) = &statement.inputs {
            circuit.check_assumptions(rows)?;
        }
        Ok(statement)
    }

    /// One part's answers, as the response holds them.
    pub(super) fn evaluate(
        &self,
        statement: &Statement,
        part: usize,
        progress: Progress,
    ) -> Vec<u8> {
        let part = statement.parts[part].clone();
        match &statement.inputs {
            Inputs::Prompts(_, request) => {
                let (first, prompts, mut tape) = (part.start, &request.prompts[part], Vec::new());
                let generations =
                    self.model.generator().together(prompts, first, &request.stop, progress);
                generations.iter().for_each(|generation| write_answer(&generation.ids, &mut tape));
                tape
            }
            Inputs::Rows(rows) => {
                progress("evaluating", 0.0);
                let outputs = self.model.evaluate(&rows.table(part));
                outputs.values.into_iter().flat_map(i64::to_le_bytes).collect()
            }
        }
    }

    /// For the part that needs most.
    fn make_room(&self, statement: &Statement) -> Result<()> {
        let parts = statement.parts.iter().map(|part| {
            let layout = Layout { sequences: statement.sequences[part.clone()].to_vec() };
            (self.key.backend.prover_memory(&layout), layout.sequences)
        });
        let Some((bytes, sequences)) = parts.max_by_key(|part| part.0) else { return Ok(()) };
        let size = match statement.inputs {
            Inputs::Prompts(..) => counted(sequences.iter().map(|s| s.rows + 1).sum(), "token"),
            Inputs::Rows(_) => counted(sequences.len(), "row"),
        };
        self.model.make_room(bytes, format_args!("proving {size}"))
    }
}

pub(super) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::refused(format!("cannot prove: {cause}"))
}
