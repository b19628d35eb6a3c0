//! What a request asks, and how a response's answers join it to make the statements to prove.
//!
//! A response has, for each part: its answers, the proof's length, and the proof.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use vhec_bn254::{Binding, Job};
use vhec_compiler::rowwise::{Layout, Sequence, Table};
use vhec_core::Rejected;

use super::parts::parts;
use super::sampling::noise;
use super::{Generation, InferenceKey, TokenTerms};
use crate::container::encode;
use crate::key::malformed_request;
use crate::{Digest, Error, Prompts, Request, Result, Rows};

/// The public inputs of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Prompts(Prompts),
    /// Each row's inputs, flattened in order.
    Rows(Vec<f64>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answers {
    Generations(Vec<Generation>),
    /// Each row's outputs, flattened in order.
    Rows(Vec<Vec<f64>>),
}

/// A request that fits its key.
pub(crate) struct Statement<'a> {
    key: &'a InferenceKey,
    request: Digest,
    pub inputs: Inputs<'a>,
    /// The longest that each request's sequence can get.
    pub sequences: Vec<Sequence>,
    pub parts: Vec<Range<usize>>,
}

pub(crate) enum Inputs<'a> {
    Prompts(&'a TokenTerms, Prompts),
    Rows(Rows),
}

impl From<&Rows> for Task {
    fn from(rows: &Rows) -> Self {
        Self::Rows(rows.iter().flatten().copied().collect())
    }
}

impl Task {
    pub(crate) fn of(request: &Request) -> Result<Self> {
        match postcard::take_from_bytes(request.0.body()) {
            // Postcard reads padded integers too, and one task must have one checksum.
            Ok((task, [])) if encode(&task) == request.0.body() => Ok(task),
            _ => Err(malformed_request("it does not decode")),
        }
    }
}

impl Answers {
    pub fn count(&self) -> usize {
        match self {
            Self::Generations(generations) => generations.len(),
            Self::Rows(rows) => rows.len(),
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn checked(key: &'a InferenceKey, task: Task) -> Result<Self> {
        match (task, key.tokens()) {
            (Task::Prompts(prompts), Some(terms)) => {
                terms.check(&prompts).map(|()| Self::Prompts(terms, prompts))
            }
            (Task::Rows(values), None) => Rows::new(key.signature(), values).map(Self::Rows),
            (Task::Prompts(_), None) => Err(Error::refused("the circuit takes rows, not prompts")),
            (Task::Rows(_), Some(_)) => Err(Error::refused("the circuit takes prompts, not rows")),
        }
    }
}

impl<'a> Statement<'a> {
    pub fn new(key: &'a InferenceKey, request: &Request) -> Result<Self> {
        key.check_request(request)?;
        let inputs = Inputs::checked(key, Task::of(request)?).map_err(malformed_request)?;
        let sequences = match &inputs {
            Inputs::Prompts(_, prompts) => prompts.sequences(),
            Inputs::Rows(rows) => Layout::independent(rows.count()).sequences,
        };
        let parts = parts(key.program(), &sequences);
        Ok(Self { key, request: request.0.checksum, inputs, sequences, parts })
    }

    pub fn binding(&self, part: usize) -> Binding {
        Binding { key: self.key.digest(), request: self.request, part }
    }

    /// The job to prove or verify. Its noise is large, so it is made only for that.
    pub fn with_noise(&self, part: usize, job: &Job) -> Job {
        let Inputs::Prompts(_, request) = &self.inputs else { return job.clone() };
        let prompts = &request.prompts[self.parts[part].clone()];
        Job { noise: noise(self.key, prompts, &job.layout), ..job.clone() }
    }

    /// Reads one part's answers from `tape`. The job lacks its noise.
    pub fn job(&self, part: usize, tape: &mut &[u8]) -> Result<Job, Rejected> {
        let part = self.parts[part].clone();
        match &self.inputs {
            Inputs::Prompts(terms, request) => {
                terms.read_job(&request.prompts[part], &request.stop, tape)
            }
            Inputs::Rows(rows) => {
                let width = self.key.program().output_width();
                let outputs = (0..part.len() * width).map(|_| take(tape).map(i64::from_le_bytes));
                Ok(Job {
                    outputs: Table { width, values: outputs.collect::<Result<_, _>>()? },
                    layout: Layout::independent(part.len()),
                    noise: None,
                    inputs: self.key.codec().encode(&rows.table(part)),
                })
            }
        }
    }

    /// What the jobs of all parts say, as users read it.
    pub fn answers(&self, jobs: &[Job]) -> Answers {
        match &self.inputs {
            Inputs::Prompts(_, request) => {
                let mut ids = jobs.iter().flat_map(|job| &job.outputs.values).map(|&id| id as u32);
                let sequences = jobs.iter().flat_map(|job| &job.layout.sequences);
                let generations =
                    request.prompts.iter().zip(sequences).map(|(prompt, sequence)| {
                        let generated = ids.by_ref().take(sequence.answers).collect();
                        Generation::new(prompt, generated, &request.stop)
                    });
                Answers::Generations(generations.collect())
            }
            Inputs::Rows(_) => {
                let tables = jobs.iter().map(|job| self.key.codec().decode(&job.outputs));
                Answers::Rows(tables.flat_map(|table| rows_of(&table)).collect())
            }
        }
    }
}

pub(crate) fn rows_of(table: &Table<f64>) -> Vec<Vec<f64>> {
    table.rows().map(<[f64]>::to_vec).collect()
}

const TOO_SOON: Rejected = Rejected("the response ends too soon");

pub(crate) fn take<const N: usize>(tape: &mut &[u8]) -> Result<[u8; N], Rejected> {
    let (head, rest) = tape.split_first_chunk().ok_or(TOO_SOON)?;
    *tape = rest;
    Ok(*head)
}

pub(crate) fn write_proof(proof: &[u8], tape: &mut Vec<u8>) {
    tape.extend((proof.len() as u64).to_le_bytes());
    tape.extend(proof);
}

/// The length only frames the proof: the backend rejects any that is not exactly right.
pub(crate) fn read_proof<'t>(tape: &mut &'t [u8]) -> Result<&'t [u8], Rejected> {
    let length = u64::from_le_bytes(take(tape)?).try_into().map_err(|_| TOO_SOON)?;
    tape.split_off(..length).ok_or(TOO_SOON)
}
