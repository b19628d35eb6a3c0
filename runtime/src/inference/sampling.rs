//! Sampling that a verifier can repeat: public Gumbel noise on the logits, before their argmax.
//!
//! The greatest of `logit + temperature · noise` falls on each token with the probability that
//! `softmax(logits / temperature)` gives it. The noise follows from the seed and the position alone,
//! so the server has no choice, and a prompt's neighbours have no effect.

use rayon::prelude::*;
use vhec_compiler::quantise::Codec;
use vhec_compiler::rowwise::{Layout, Table};

use super::InferenceKey;
use crate::{Prompt, Sampling};

impl Sampling {
    /// For each id, what is added to its logit when the token at `position` is chosen.
    pub(crate) fn noise(self, position: usize, ids: usize) -> impl Iterator<Item = f64> {
        let mut words = vec![[0; 8]; ids];
        let mut hasher = blake3::Hasher::new_derive_key("vhec sampling noise 1");
        hasher.update(&self.seed.to_le_bytes()).update(&(position as u64).to_le_bytes());
        hasher.finalize_xof().fill(words.as_flattened_mut());
        words.into_iter().map(move |word| {
            let uniform = ((u64::from_le_bytes(word) >> 12) as f64 + 0.5) * f64::EPSILON;
            -self.temperature * libm::log(-libm::log(uniform))
        })
    }
}

/// Noise on integer logits, each of which stands for `step`.
pub(crate) fn in_steps(noise: f64, step: f64) -> i64 {
    ((noise / step).round() as i64).clamp(-vhec_bn254::MAX_NOISE, vhec_bn254::MAX_NOISE)
}

/// The noise on every answer of a job, if any of its prompts is sampled.
pub(crate) fn noise(key: &InferenceKey, prompts: &[Prompt], layout: &Layout) -> Option<Table<i64>> {
    let &Codec::Tokens { logits, .. } = key.codec() else { return None };
    prompts.iter().find_map(|prompt| prompt.sampling)?;
    let width = key.program().nodes[logits.node].width;
    let answers = prompts.iter().zip(&layout.sequences).flat_map(|(prompt, sequence)| {
        (prompt.ids.len()..).take(sequence.answers).map(|position| (prompt.sampling, position))
    });
    let answers: Vec<_> = answers.collect();
    let mut values = vec![0; answers.len() * width];
    values.par_chunks_mut(width).zip(answers).for_each(|(row, (sampling, position))| {
        let noise = sampling.into_iter().flat_map(|sampling| sampling.noise(position, width));
        row.iter_mut()
            .zip(noise)
            .for_each(|(out, noise)| *out = in_steps(noise, logits.scale.step));
    });
    Some(Table { width, values })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_as_often_as_the_softmax_says() {
        const DRAWS: usize = 40_000;
        let logits = [1.0, 0.0, 2.0, -3.0];
        for temperature in [0.5, 1.0, 3.0] {
            let mut counts = [0.0; 4];
            for draw in 0..DRAWS {
                let noise = Sampling { temperature, seed: draw as u64 / 200 }.noise(draw % 200, 4);
                let noisy = noise.zip(logits).map(|(noise, logit)| noise + logit).enumerate();
                counts[noisy.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0] += 1.0;
            }
            let weights = logits.map(|logit: f64| (logit / temperature).exp());
            for (count, weight) in counts.into_iter().zip(weights) {
                let expected = DRAWS as f64 * weight / weights.iter().sum::<f64>();
                assert!(
                    (count - expected).abs() < 4.0 * expected.sqrt() + 2.0,
                    "{count} for {expected}"
                );
            }
        }
    }
}
