//! What a sample is worth: the chance that it meets a false chunk.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Odds {
    /// That one obligation's cheat is caught.
    chance: f64,
}

impl Odds {
    /// For `bad` false chunks among the `candidates`, of which so many are drawn without
    /// replacement, when a share `rate` of all obligations is audited.
    pub fn new(candidates: usize, samples: usize, bad: usize, rate: f64) -> Result<Self> {
        if !(1..=candidates).contains(&bad) {
            let cause = format!("there cannot be {bad} false chunks among {candidates} candidates");
            return Err(Error::refused(cause));
        }
        if !(rate > 0.0 && rate <= 1.0) {
            return Err(Error::refused(format!(
                "the audit rate is {rate}, not above 0 and at most 1"
            )));
        }
        // The chance that every sample misses is the same with the two counts exchanged.
        let (fewer, more) = (samples.min(bad), samples.max(bad));
        let miss = |done: usize| {
            candidates.saturating_sub(more.saturating_add(done)) as f64 / (candidates - done) as f64
        };
        Ok(Self { chance: rate * (1.0 - (0..fewer).map(miss).product::<f64>()) })
    }

    /// The chance of a catch in so many obligations, each with its own draw.
    pub fn detection(self, audits: u32) -> f64 {
        1.0 - (1.0 - self.chance).powf(audits.into())
    }

    /// The fewest obligations that give this chance of a catch, which is below 1. `None` if nothing
    /// is sampled.
    pub fn audits_for(self, confidence: f64) -> Option<u64> {
        let audits = (-confidence).ln_1p() / (-self.chance).ln_1p();
        (self.chance > 0.0).then(|| (audits.ceil() as u64).max(1))
    }

    /// A penalty deters if it exceeds this many times the gain from one cheat.
    pub fn penalty_ratio(self) -> Option<f64> {
        (self.chance > 0.0).then(|| self.chance.recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_of_sampled_layerwise_proofs_come_out() {
        let odds = |samples, bad, rate| Odds::new(161, samples, bad, rate).unwrap();
        let percent = |samples, bad| 100.0 * odds(samples, bad, 1.0).detection(1);
        let figures = format!("{:.3} {:.2} {:.1}", percent(3, 1), percent(20, 1), percent(20, 8));
        assert_eq!(figures, "1.863 12.42 66.3");
        assert_eq!([0.5, 0.95].map(|it| odds(3, 1, 1.0).audits_for(it)), [Some(37), Some(160)]);
        let [always, seldom] = [1.0, 0.1].map(|rate| odds(3, 1, rate).penalty_ratio().unwrap());
        assert_eq!(format!("{always:.1} {seldom:.0}"), "53.7 537");
    }

    #[test]
    fn no_sample_catches_nothing_and_all_catch_everything() {
        let [none, all] = [0, usize::MAX].map(|samples| Odds::new(25, samples, 2, 1.0).unwrap());
        assert_eq!(
            (none.detection(9), none.audits_for(0.5), none.penalty_ratio()),
            (0.0, None, None)
        );
        assert_eq!((all.detection(1), all.audits_for(0.99)), (1.0, Some(1)));
        assert!(Odds::new(25, 3, 26, 1.0).is_err() && Odds::new(25, 3, 1, f64::NAN).is_err());
    }
}
