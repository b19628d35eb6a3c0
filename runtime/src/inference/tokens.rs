//! The rules of generation, which a verifier checks beside the proof.
//!
//! The proof shows that each output is the model's choice after the inputs up to it. These rules
//! make the inputs the prompt and then those very outputs, and leave one place to stop.

use serde::{Deserialize, Serialize};
use vhec_bn254::Job;
use vhec_compiler::rowwise::{Layout, Sequence, Table};
use vhec_core::{Rejected, require};

use super::task::take;
use crate::prompts::place;
use crate::{
    ChatTemplate, Draft, Error, Prompt, Prompts, Result, Sampling, Tokenizer, TokenizerName,
    counted,
};

const MAX_TEMPERATURE: f64 = 100.0;

/// What a circuit over tokens can be asked. A key holds this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenTerms {
    /// The most tokens in a prompt and its continuation together.
    pub capacity: usize,
    pub vocabulary: usize,
    pub tokenizer: Option<TokenizerName>,
    pub chat: Option<ChatTemplate>,
    /// The model's own stop ids, which a request may replace.
    pub stop: Vec<u32>,
}

/// A prompt and what was generated after it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Generation {
    pub prompt: Vec<u32>,
    pub ids: Vec<u32>,
    /// Whether the last id is a stop id. If not, the limit was reached.
    pub stopped: bool,
    pub sampling: Option<Sampling>,
}

impl Generation {
    pub(crate) fn new(prompt: &Prompt, ids: Vec<u32>, stop: &[u32]) -> Self {
        let stopped = ids.last().is_some_and(|id| stop.contains(id));
        Self { prompt: prompt.ids.clone(), ids, stopped, sampling: prompt.sampling }
    }
}

impl TokenTerms {
    /// Tokenizes and checks `drafts`. With no `stop`, the model's own stop ids apply.
    pub fn prompts(
        &self,
        drafts: Vec<Draft>,
        stop: Option<Vec<u32>>,
        tokenizer: Option<&Tokenizer>,
    ) -> Result<Prompts> {
        let count = drafts.len();
        let finish = |(index, draft): (usize, Draft)| {
            draft.finish(self, tokenizer).map_err(|error| among(count, index, error))
        };
        let request = Prompts {
            stop: stop.unwrap_or_else(|| self.stop.clone()),
            prompts: drafts.into_iter().enumerate().map(finish).collect::<Result<_>>()?,
        };
        self.check(&request).map(|()| request)
    }

    pub(crate) fn check(&self, request: &Prompts) -> Result<()> {
        if request.prompts.is_empty() {
            return Err(Error::refused("there are no prompts"));
        }
        self.check_ids(&request.stop, "stop id")?;
        request.prompts.iter().enumerate().try_for_each(|(index, prompt)| {
            self.check_prompt(prompt).map_err(|error| among(request.prompts.len(), index, error))
        })
    }

    fn check_prompt(&self, prompt: &Prompt) -> Result<()> {
        let (length, limit, capacity) = (prompt.ids.len(), prompt.limit, self.capacity);
        if length == 0 {
            return Err(Error::refused("the prompt is empty").with_help("give at least one token"));
        }
        if limit == 0 {
            return Err(Error::refused("the limit is 0 tokens").with_help("ask for at least one"));
        }
        if let Some(Sampling { temperature, .. }) = prompt.sampling
            && !(0.0..=MAX_TEMPERATURE).contains(&temperature)
        {
            let range = format!("0 to {MAX_TEMPERATURE}");
            return Err(Error::refused(format!("the temperature is {temperature}, not {range}")));
        }
        if limit as usize > capacity.saturating_sub(length) {
            let way_out = match capacity.saturating_sub(length) {
                0 => "shorten the prompt".to_owned(),
                room => format!("shorten the prompt, or generate at most {room}"),
            };
            let (tokens, total) = (counted(length, "token"), length as u64 + u64::from(limit));
            return Err(Error::refused(format!(
                "the prompt is too long: its {tokens} and {limit} to generate make {total}, \
                 and the circuit's capacity is {capacity}"
            ))
            .with_help(way_out));
        }
        self.check_ids(&prompt.ids, "token id")
    }

    pub(crate) fn check_ids(&self, ids: &[u32], role: &str) -> Result<()> {
        ids.iter().find(|&&id| !self.knows(id)).map_or(Ok(()), |id| {
            let size = counted(self.vocabulary, "token");
            Err(Error::refused(format!("{role} {id} is not in the vocabulary of {size}")))
        })
    }

    pub(crate) fn knows(&self, id: u32) -> bool {
        (id as usize) < self.vocabulary
    }

    /// Reads an answer to each of `prompts`: a count, then so many ids.
    pub(crate) fn read_job(
        &self,
        prompts: &[Prompt],
        stop: &[u32],
        tape: &mut &[u8],
    ) -> Result<Job, Rejected> {
        let (mut sequences, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for prompt in prompts {
            let count = u32::from_le_bytes(take(tape)?);
            require(count <= prompt.limit, "the answer runs past the request's limit")?;
            let mut generated = Vec::new();
            for _ in 0..count {
                require(!prompt.is_done(&generated, stop), "the answer runs past a stop id")?;
                let id = u32::from_le_bytes(take(tape)?);
                require(self.knows(id), "a generated id is not in the vocabulary")?;
                generated.push(id);
            }
            require(prompt.is_done(&generated, stop), "the answer is cut short")?;

            let sequence = prompt.sequence(generated.len());
            let read = prompt.ids.iter().chain(&generated).take(sequence.rows);
            inputs.extend(read.zip(0..).flat_map(|(&id, position)| [i64::from(id), position]));
            outputs.extend(generated.into_iter().map(i64::from));
            sequences.push(sequence);
        }
        Ok(Job {
            layout: Layout { sequences },
            inputs: Table { width: 2, values: inputs },
            outputs: Table { width: 1, values: outputs },
            noise: None,
        })
    }
}

impl Prompts {
    /// The longest that each sequence can get.
    pub fn sequences(&self) -> Vec<Sequence> {
        self.prompts.iter().map(|prompt| prompt.sequence(prompt.limit as usize)).collect()
    }
}

impl Prompt {
    pub(crate) fn is_done(&self, generated: &[u32], stop: &[u32]) -> bool {
        generated
            .last()
            .is_some_and(|id| stop.contains(id) || generated.len() == self.limit as usize)
    }

    /// The model reads every token but the last that it generates.
    pub(crate) fn sequence(&self, generated: usize) -> Sequence {
        Sequence { rows: self.ids.len() + generated - 1, answers: generated }
    }
}

fn among(count: usize, index: usize, error: Error) -> Error {
    if count == 1 { error } else { error.at(place(index)) }
}

/// What [`TokenTerms::read_job`] reads for one prompt.
pub(crate) fn write_answer(generated: &[u32], tape: &mut Vec<u8>) {
    tape.extend((generated.len() as u32).to_le_bytes());
    tape.extend(generated.iter().flat_map(|id| id.to_le_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    const STOP: u32 = 9;

    fn read(words: &[u32]) -> Result<Job, Rejected> {
        let tape: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let prompt = Prompt { ids: vec![STOP, 4], limit: 3, sampling: None };
        let terms = TokenTerms { capacity: 8, vocabulary: 10, ..TokenTerms::default() };
        terms.read_job(&[prompt], &[STOP], &mut &tape[..])
    }

    #[test]
    fn each_generated_token_is_the_next_input() {
        let job = read(&[3, 5, 6, 7]).unwrap();
        assert_eq!(job.layout.sequences, [Sequence { rows: 4, answers: 3 }]);
        assert_eq!(job.inputs.values, [9, 0, 4, 1, 5, 2, 6, 3]);
        assert_eq!(job.outputs.values, [5, 6, 7]);
        assert_eq!(read(&[1, STOP]).unwrap().inputs.values, [9, 0, 4, 1]);
        assert_eq!(read(&[3, 5, 6, STOP]).unwrap().outputs.values, [5, 6, 9]);
    }

    #[test]
    fn generation_stops_in_one_place() {
        let cases: [(&[u32], _); 7] = [
            (&[0], "the answer is cut short"),
            (&[2, 5, 6], "the answer is cut short"),
            (&[2, STOP, STOP], "the answer runs past a stop id"),
            (&[4, 5, 6, 7, STOP], "the answer runs past the request's limit"),
            (&[u32::MAX], "the answer runs past the request's limit"),
            (&[3, 5, 6, 10], "a generated id is not in the vocabulary"),
            (&[3, 5, 6], "the response ends too soon"),
        ];
        for (words, check) in cases {
            assert_eq!(read(words).err(), Some(Rejected(check)), "{words:?}");
        }
    }
}
