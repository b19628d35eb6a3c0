//! How closely the integer model that is proved follows the real one, on a text.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Serialize;
use vhec_compiler::quantise::Codec;
use vhec_compiler::rowwise::{Append, Decoder, Id, Op, Primitive, Table};

use super::generate::Token;
use crate::container::checksum;
use crate::{Cache, Circuit, Digest, Error, Progress, Result, Tokenizer, counted, prompts};

/// The rows of a step, whose logits are all that is held beside the keys and values.
const STEP_ROWS: usize = 128;
const TOP: usize = 5;

/// Which part of a text is measured.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The most tokens to predict, from the text's second on.
    pub tokens: NonZeroUsize,
    /// The models start afresh after so many tokens. By default it is the circuit's capacity.
    pub context: Option<NonZeroUsize>,
}

/// Means over the predicted tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fidelity {
    pub tokens: usize,
    pub context: usize,
    pub real_perplexity: f64,
    pub integer_perplexity: f64,
    pub argmax_agreement: f64,
    /// The share of one model's five likeliest tokens that are among the other's.
    pub top5_overlap: f64,
    /// `Σ real · ln(real / integer)` over the two distributions, in nats.
    pub kl_divergence: f64,
    #[serde(skip)]
    pub digests: [(&'static str, Digest); 4],
}

impl Circuit {
    /// Both models read the text's own tokens, so a disagreement does not carry over.
    pub fn fidelity(
        &self,
        text: &[u8],
        sample: Sample,
        cache: &Cache,
        progress: Progress,
    ) -> Result<Fidelity> {
        let unfit = || Error::refused("fidelity needs a circuit over tokens that ends in `argmax`");
        let terms = self.token_terms(progress)?.ok_or_else(unfit)?;
        let lowered = self.lower()?;
        let choice = &lowered.program.nodes[lowered.program.outputs[0]];
        let Op::ArgMax { run: choices } = choice.op else { return Err(unfit()) };
        let context = sample.context.map_or(terms.capacity, usize::from);
        if context > terms.capacity {
            let message = format!("the context is {context}, and the circuit's capacity is");
            return Err(Error::refused(format!("{message} {}", terms.capacity)));
        }
        let tokenizer = self.tokenizer(progress)?.ok_or_else(|| {
            Error::refused("the circuit has no tokenizer")
                .with_help(format!("put {} beside its weights", Tokenizer::FILE))
        })?;
        let ids = first_ids(text, sample.tokens.get().saturating_add(1), tokenizer);
        let ids = ids.map_err(|error| error.at("cannot use the text"))?;
        terms.check_ids(&ids, "the text's token")?;
        if let Some(id) = ids.iter().find(|&&id| id as usize >= choices) {
            return Err(Error::refused(format!("the circuit has no logit for token {id}")));
        }

        let model = self.model(cache, progress)?;
        let &Codec::Tokens { logits, .. } = model.codec() else {
            return Err(unfit());
        };
        let parameters = self.parameters(&lowered)?;
        let mut real = Decoder::new(&lowered.program, &parameters, 1);
        let mut integer = Decoder::new(model.program(), model.parameters(), 1);
        let (tokens, mut scores) = (ids.len() - 1, Vec::new());
        for (read, next) in ids[..tokens].chunks(context).zip(ids[1..].chunks(context)) {
            real.clear(0);
            integer.clear(0);
            for (read, next) in read.chunks(STEP_ROWS).zip(next.chunks(STEP_ROWS)) {
                progress("comparing the models", scores.len() as f64 / tokens as f64);
                let exact = predict(&mut real, read, choice.operands[0], |logit| logit);
                let proved = predict(&mut integer, read, logits.node, |it| logits.scale.decode(it));
                let rows = exact.par_iter().zip(&proved).zip(next);
                scores
                    .par_extend(rows.map(|((exact, proved), &next)| compare(exact, proved, next)));
            }
        }
        let mean = |part: fn(&Score) -> f64| scores.iter().map(part).sum::<f64>() / tokens as f64;
        Ok(Fidelity {
            tokens,
            context,
            real_perplexity: mean(|score| score.real_surprise).exp(),
            integer_perplexity: mean(|score| score.integer_surprise).exp(),
            argmax_agreement: mean(|score| score.agrees.into()),
            top5_overlap: mean(|score| score.overlap),
            kl_divergence: mean(|score| score.divergence),
            digests: [
                ("circuit", self.digest()),
                ("model", model.digest()),
                ("tokenizer", tokenizer.digest()),
                ("text", checksum(&[text])),
            ],
        })
    }
}

/// At most `count` ids, and at least two. Only as much of the text is tokenized as they need.
fn first_ids(text: &[u8], count: usize, tokenizer: &Tokenizer) -> Result<Vec<u32>> {
    /// Tokens near the cut may differ from those of the whole text.
    const MARGIN: usize = 1024;
    let (text, mut bytes) = (prompts::decode(text)?, count.saturating_add(MARGIN));
    loop {
        bytes = bytes.saturating_mul(4);
        let mut ids = tokenizer.encode(&text[..text.floor_char_boundary(bytes)])?;
        if bytes >= text.len() || ids.len().saturating_sub(MARGIN) >= count {
            ids.truncate(count);
            if ids.len() < 2 {
                let found = counted(ids.len(), "token");
                return Err(Error::refused(format!("it has {found}, and a prediction needs two")));
            }
            return Ok(ids);
        }
    }
}

/// What a model expects after one token.
struct Prediction {
    log_probabilities: Vec<f64>,
    /// The circuit's own output.
    choice: f64,
    likeliest: Vec<usize>,
}

fn predict<N: Token, P: Primitive<N>>(
    decoder: &mut Decoder<N, P>,
    ids: &[u32],
    node: Id,
    decode: impl Fn(N) -> f64 + Sync,
) -> Vec<Prediction> {
    let rows = ids.iter().zip(decoder.rows(0) as u32..);
    let inputs =
        Table { width: 2, values: rows.flat_map(|(&id, at)| [id, at].map(N::from)).collect() };
    let (append, mut logits) = (Append { sequence: 0, rows: ids.len(), answers: ids.len() }, None);
    let choices = decoder.step_visiting(&[append], &inputs, &mut |id, value| {
        if id == node {
            logits = Some(value.clone());
        }
    });
    let logits = logits.expect("a step visits every node of answers");
    let rows = logits.values.par_chunks(logits.width).zip(choices.values);
    rows.map(|(row, choice)| {
        Prediction::new(row.iter().map(|&it| decode(it)).collect(), choice.real())
    })
    .collect()
}

impl Prediction {
    fn new(mut logits: Vec<f64>, choice: f64) -> Self {
        // Of equal logits the first comes first, as in `argmax`.
        let mut likeliest: Vec<usize> = Vec::new();
        for (id, &logit) in logits.iter().enumerate() {
            if likeliest.get(TOP - 1).is_none_or(|&last| logit > logits[last]) {
                likeliest.insert(likeliest.partition_point(|&other| logits[other] >= logit), id);
                likeliest.truncate(TOP);
            }
        }
        let most = logits[likeliest[0]];
        let total = most + logits.iter().map(|logit| (logit - most).exp()).sum::<f64>().ln();
        logits.iter_mut().for_each(|logit| *logit -= total);
        Self { log_probabilities: logits, choice, likeliest }
    }
}

struct Score {
    real_surprise: f64,
    integer_surprise: f64,
    agrees: bool,
    overlap: f64,
    divergence: f64,
}

fn compare(real: &Prediction, integer: &Prediction, next: u32) -> Score {
    let shared = real.likeliest.iter().filter(|id| integer.likeliest.contains(id)).count();
    let pairs = real.log_probabilities.iter().zip(&integer.log_probabilities);
    Score {
        real_surprise: -real.log_probabilities[next as usize],
        integer_surprise: -integer.log_probabilities[next as usize],
        agrees: real.choice == integer.choice,
        overlap: shared as f64 / real.likeliest.len() as f64,
        divergence: pairs.map(|(real, integer)| real.exp() * (real - integer)).sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_follows_its_definitions() {
        let of =
            |odds: [f64; 8], choice| Prediction::new(odds.map(|it| it.ln() + 900.0).into(), choice);
        let real = of([1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 4.0, 4.0], 6.0);
        let uniform = of([1.0; 8], 0.0);
        assert_eq!(
            (&real.likeliest[..], &uniform.likeliest[..]),
            (&[6, 7, 4, 5, 0][..], &[0, 1, 2, 3, 4][..])
        );
        let score = compare(&real, &uniform, 7);
        assert_eq!((score.agrees, score.overlap), (false, 0.4));
        let nats = [score.real_surprise, score.integer_surprise, score.divergence];
        for (nats, bits) in nats.into_iter().zip([2.0, 3.0, 0.25]) {
            assert!((nats - bits * std::f64::consts::LN_2).abs() < 1e-9, "{nats}");
        }
    }
}
