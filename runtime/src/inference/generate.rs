//! Generation with a key–value cache, the same for the real program and the integer one.

use std::sync::Arc;

use vhec_compiler::quantise::Scale;
use vhec_compiler::rowwise::{Append, Decoder, Number, Parameters, Primitive, Program, Table};

use super::Generation;
use super::parts::parts;
use super::sampling::in_steps;
use crate::{Progress, Prompt, Prompts};

/// Sees the logits behind each generated token, with its prompt's index.
pub type Watch<'a> = &'a mut dyn FnMut(usize, &[f64]);

/// A number that can hold a token id.
pub(crate) trait Token: Number + From<u32> {
    fn real(self) -> f64;
    /// For logits that each stand for `step`.
    fn add_noise(&mut self, noise: f64, step: f64);
}

impl Token for f64 {
    fn real(self) -> f64 {
        self
    }

    fn add_noise(&mut self, noise: f64, step: f64) {
        *self += noise / step;
    }
}

impl Token for i64 {
    fn real(self) -> f64 {
        self as f64
    }

    fn add_noise(&mut self, noise: f64, step: f64) {
        *self += in_steps(noise, step);
    }
}

pub(crate) struct Generator<'a, N: Number, P> {
    pub program: &'a Program<N, P>,
    pub parameters: &'a Parameters<N>,
    /// What the logits stand for.
    pub scale: Scale,
    pub watch: Option<Watch<'a>>,
}

impl<N: Token, P: Primitive<N>> Generator<'_, N, P> {
    /// `request` has been checked.
    pub fn all(&mut self, request: &Prompts, progress: Progress) -> Vec<Generation> {
        let parts = parts(self.program, &request.sequences());
        let mut generations = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let progress =
                |step: &str, share| progress(step, (index as f64 + share) / parts.len() as f64);
            let prompts = &request.prompts[part.clone()];
            generations.extend(self.together(prompts, part.start, &request.stop, &progress));
        }
        generations
    }

    /// Shows the logits of the token at `position`, and then adds any noise.
    fn prepare(&mut self, logits: &mut [N], index: usize, prompt: &Prompt, position: usize) {
        let Scale { step, offset } = self.scale;
        if let Some(watch) = &mut self.watch {
            watch(index, &logits.iter().map(|it| step * it.real() + offset).collect::<Vec<_>>());
        }
        if let Some(sampling) = prompt.sampling {
            let noise = sampling.noise(position, logits.len());
            logits.iter_mut().zip(noise).for_each(|(logit, noise)| logit.add_noise(noise, step));
        }
    }

    /// Each step reads the weights once for all unfinished prompts. `first` is the first's index.
    pub fn together(
        &mut self,
        prompts: &[Prompt],
        first: usize,
        stop: &[u32],
        progress: Progress,
    ) -> Vec<Generation> {
        let mut decoder = Decoder::new(self.program, self.parameters, prompts.len());
        let mut generated = vec![Vec::new(); prompts.len()];
        let mut unfinished: Vec<usize> = (0..prompts.len()).collect();
        let longest = prompts.iter().map(|prompt| prompt.limit).max().unwrap_or(1);
        while let Some(&leader) = unfinished.first() {
            progress("generating", generated[leader].len() as f64 / f64::from(longest));
            let (mut appends, mut values) = (Vec::new(), Vec::new());
            for &sequence in &unfinished {
                let unread = generated[sequence]
                    .last()
                    .map_or(&prompts[sequence].ids[..], std::slice::from_ref);
                let positions = decoder.rows(sequence) as u32..;
                values.extend(
                    unread.iter().zip(positions).flat_map(|(&id, at)| [id, at].map(N::from)),
                );
                appends.push(Append { sequence, rows: unread.len(), answers: 1 });
            }
            let mut visit = |id, value: &mut Arc<Table<N>>| {
                if Some(id) == self.program.logits() {
                    let Table { width, values } = Arc::make_mut(value);
                    for (&sequence, logits) in unfinished.iter().zip(values.chunks_mut(*width)) {
                        let (prompt, count) = (&prompts[sequence], generated[sequence].len());
                        self.prepare(logits, first + sequence, prompt, prompt.ids.len() + count);
                    }
                }
            };
            let next = decoder.step_visiting(&appends, &Table { width: 2, values }, &mut visit);
            for (&sequence, id) in unfinished.iter().zip(next.values) {
                generated[sequence].push(id.real() as u32);
            }
            unfinished.retain(|&sequence| !prompts[sequence].is_done(&generated[sequence], stop));
        }
        prompts
            .iter()
            .zip(generated)
            .map(|(prompt, ids)| Generation::new(prompt, ids, stop))
            .collect()
    }
}
