//! Secrets and noise, from a private Blake3 stream.

use std::sync::LazyLock;

use blake3::OutputReader;
use vhec_core::vectorized;
use zeroize::Zeroizing;

use crate::ring::Coefficients;

const DEVIATION: f64 = 3.2;

/// `TAILS[k] / 2^63` is the chance that a discrete Gaussian's magnitude exceeds `k`. Beyond these it
/// is below 2^-63.
static TAILS: LazyLock<[i64; 30]> = LazyLock::new(|| {
    let density = |k: usize| (-((k * k) as f64) / (2.0 * DEVIATION * DEVIATION)).exp();
    let beyond = |k: usize| 2.0 * (k + 1..64).rev().map(density).sum::<f64>();
    std::array::from_fn(|k| (beyond(k) / (1.0 + beyond(0)) * 2f64.powi(63)) as i64)
});

pub struct Sampler(Zeroizing<OutputReader>);

impl Sampler {
    /// Streams with different names are independent.
    pub fn new(key: &[u8; 32], name: [usize; 3]) -> Self {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(key));
        hasher.update(name.map(|word| (word as u64).to_le_bytes()).as_flattened());
        Self(Zeroizing::new(hasher.finalize_xof()))
    }

    fn words(&mut self, count: usize) -> Zeroizing<Vec<u64>> {
        let mut words = Zeroizing::new(vec![0u64; count]);
        self.0.fill(bytemuck::cast_slice_mut(&mut words));
        words.iter_mut().for_each(|word| *word = u64::from_le(*word));
        words
    }

    /// Coefficients −1, 0 and 1, equally likely up to 2^-64.
    pub fn ternary(&mut self, degree: usize) -> Zeroizing<Coefficients> {
        let words = self.words(degree);
        let third = |power: usize| ((u128::from(words[power]) * 3) >> 64) as i64;
        Zeroizing::new(Coefficients::from_fn(degree, |power| (third(power) - 1) as f64))
    }

    /// Every coefficient is compared with every tail, so the time tells nothing.
    pub fn noise(&mut self, degree: usize) -> Zeroizing<Coefficients> {
        let (words, tails) = (self.words(degree), *TAILS);
        let mut noise = Zeroizing::new(Coefficients::zero(degree));
        vectorized!(
            |_simd| for (value, &word) in noise.stored_mut().iter_mut().zip(words.iter()) {
                let (draw, sign) = ((word >> 1) as i64, 1 - 2 * (word & 1) as i64);
                let mut magnitude = 0;
                for tail in tails {
                    magnitude -= (draw - tail) >> 63;
                }
                *value = f64::from((sign * magnitude) as i32);
            }
        );
        noise
    }

    /// Rounds up with a chance equal to the fraction. Rounding to nearest would err alike in all
    /// coefficients for some inputs, and those errors would meet in one slot.
    pub fn round(&mut self, polynomial: &mut Coefficients) {
        let values = polynomial.stored_mut();
        let words = self.words(values.len());
        vectorized!(|_simd| for (value, &word) in values.iter_mut().zip(words.iter()) {
            let (floor, dither) =
                (value.floor(), f64::from_bits(1f64.to_bits() | word >> 12) - 1.0);
            *value = floor + (*value - floor + dither).floor();
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: usize = 1 << 18;

    /// Each value's frequency lies within five standard deviations of its `chance`.
    fn assert_distributed(mut sample: Zeroizing<Coefficients>, chance: impl Fn(f64) -> f64) {
        let mut seen = 0;
        for value in (-40..=40).map(f64::from) {
            let count = sample.stored_mut().iter().filter(|&&x| x == value).count();
            let expected = chance(value) * COUNT as f64;
            assert!((count as f64 - expected).abs() <= 5.0 * expected.sqrt(), "{count} of {value}");
            seen += count;
        }
        assert_eq!(seen, COUNT);
    }

    #[test]
    fn noise_is_gaussian() {
        let height = 1.0 / (DEVIATION * std::f64::consts::TAU.sqrt());
        let noise = Sampler::new(&[1; 32], [0; 3]).noise(COUNT);
        assert_distributed(noise, |x| height * (-0.5 * (x / DEVIATION).powi(2)).exp());
    }

    #[test]
    fn secrets_are_uniformly_ternary() {
        let secret = Sampler::new(&[2; 32], [0; 3]).ternary(COUNT);
        assert_distributed(secret, |x| if x.abs() <= 1.0 { 1.0 / 3.0 } else { 0.0 });
    }

    #[test]
    fn rounding_is_unbiased() {
        let mut values = Zeroizing::new(Coefficients::from_fn(COUNT, |_| -2.25));
        Sampler::new(&[3; 32], [0; 3]).round(&mut values);
        assert_distributed(values, |x| (1.0 - (x + 2.25).abs()).max(0.0));
    }
}
