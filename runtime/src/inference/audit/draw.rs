//! Which chunks and products a challenge asks for.

use serde::{Deserialize, Serialize};
use vhec_bn254::{Draw, Plan};

use crate::{Digest, InferenceKey};

/// How much is drawn. A count beyond what there is means all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// Chunks, beside the anchors.
    pub samples: u32,
    /// Matrix products, for Freivalds' check. With none, their operands are not sealed.
    pub products: u32,
}

impl InferenceKey {
    pub(super) fn plan(&self, sealed: Policy) -> Plan<'_> {
        Plan::new(&self.backend, self.tokens().is_some(), sealed.products > 0)
    }
}

/// The chunks that are not anchors.
pub(super) fn candidates(plan: &Plan<'_>) -> Vec<usize> {
    (0..plan.chunks.len()).filter(|&chunk| !plan.chunks[chunk].is_anchor).collect()
}

/// A larger draw under one challenge contains each smaller one.
pub(super) fn draw(plan: &Plan<'_>, challenge: &Digest, policy: Policy) -> Draw {
    let products = (0..plan.products.len()).collect();
    Draw {
        chunks: sample("vhec draw of chunks 1", challenge, candidates(plan), policy.samples),
        products: sample("vhec draw of products 1", challenge, products, policy.products),
    }
}

/// The first few in a random order, which is that of their hashes.
fn sample(context: &str, challenge: &Digest, mut items: Vec<usize>, count: u32) -> Vec<usize> {
    let rank = |&item: &usize| {
        blake3::derive_key(context, &[challenge, &(item as u64).to_le_bytes()[..]].concat())
    };
    items.sort_by_cached_key(rank);
    items.truncate(count as usize);
    items.sort_unstable();
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Odds;

    fn drawn(seed: u32, count: u32) -> Vec<usize> {
        sample("test", blake3::hash(&seed.to_le_bytes()).as_bytes(), (1..=25).collect(), count)
    }

    #[test]
    fn a_fixed_forgery_is_caught_at_the_predicted_rate() {
        const AUDITS: u32 = 4000;
        for bad in [&[1][..], &[25], &[7, 8]] {
            let caught =
                (0..AUDITS).filter(|&seed| drawn(seed, 3).iter().any(|it| bad.contains(it)));
            let expected =
                Odds::new(25, 3, bad.len(), 1.0).unwrap().detection(1) * f64::from(AUDITS);
            assert!((caught.count() as f64 - expected).abs() < 4.0 * expected.sqrt(), "{bad:?}");
        }
    }

    #[test]
    fn draws_are_distinct_and_nested() {
        for seed in 0..50 {
            let (few, more) = (drawn(seed, 3), drawn(seed, 10));
            assert!(more.len() == 10 && more.is_sorted_by(|a, b| a < b));
            assert!(few.len() == 3 && few.iter().all(|it| more.contains(it)));
            assert!(drawn(seed, u32::MAX).into_iter().eq(1..=25));
        }
    }
}
