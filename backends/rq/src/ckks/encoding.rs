//! The canonical embedding: slot `j` of a real polynomial `m` is `m(ζ^(4j + 1))`, with `ζ = e^(πi/N)`.
//!
//! All these points have `x^(N/2) = i`, so `m` folds to `N/2` complex coefficients
//! `m_k + i·m_(k + N/2)`, which a twist by `ζ^k` turns into a plain Fourier transform.

use std::f64::consts::PI;
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};
use zeroize::{Zeroize, Zeroizing};

use crate::ring::Coefficients;

pub struct Encoder {
    twists: Vec<Complex64>,
    to_coefficients: Arc<dyn Fft<f64>>,
    to_slots: Arc<dyn Fft<f64>>,
}

impl Encoder {
    pub fn new(degree: usize) -> Self {
        let (slots, mut planner) = (degree / 2, FftPlanner::new());
        Self {
            twists: (0..slots).map(|k| Complex64::cis(PI * k as f64 / degree as f64)).collect(),
            to_coefficients: planner.plan_fft_forward(slots),
            to_slots: planner.plan_fft_inverse(slots),
        }
    }

    /// The polynomial whose slots are `slot(0), slot(1), …`, not yet rounded.
    pub fn encode(&self, slot: impl Fn(usize) -> f64) -> Zeroizing<Coefficients> {
        let slots = self.twists.len();
        let mut buffer = Buffer::new((0..slots).map(|j| (slot(j) / slots as f64).into()));
        buffer.transform(&*self.to_coefficients);
        Zeroizing::new(Coefficients::from_fn(2 * slots, |power| {
            let k = power & (slots - 1);
            let folded = buffer.0[k] * self.twists[k].conj();
            if power < slots { folded.re } else { folded.im }
        }))
    }

    /// The slots' real parts.
    pub fn decode(&self, polynomial: &Coefficients) -> Zeroizing<Vec<f64>> {
        let slots = self.twists.len();
        let folded = |k| Complex64::new(polynomial.get(k), polynomial.get(slots + k));
        let mut buffer = Buffer::new((0..slots).map(|k| folded(k) * self.twists[k]));
        buffer.transform(&*self.to_slots);
        Zeroizing::new(buffer.0.iter().map(|slot| slot.re).collect())
    }
}

/// Erased on drop.
struct Buffer(Vec<Complex64>);

impl Buffer {
    fn new(values: impl Iterator<Item = Complex64>) -> Self {
        Self(values.collect())
    }

    fn transform(&mut self, fft: &dyn Fft<f64>) {
        let mut scratch = Self(vec![Complex64::ZERO; fft.get_inplace_scratch_len()]);
        fft.process_with_scratch(&mut self.0, &mut scratch.0);
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.0.iter_mut().flat_map(|z| [&mut z.re, &mut z.im]).for_each(Zeroize::zeroize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_values_at_roots_of_unity() {
        let (degree, slot) = (256, |j: usize| (j as f64).sin() * 100.0);
        let encoder = Encoder::new(degree);
        let polynomial = encoder.encode(slot);
        for (j, decoded) in encoder.decode(&polynomial).iter().enumerate() {
            let power = |k: usize| Complex64::cis(PI * ((4 * j + 1) * k) as f64 / degree as f64);
            let value: Complex64 = (0..degree).map(|k| power(k) * polynomial.get(k)).sum();
            assert!((value - slot(j)).norm() < 1e-9 && (decoded - slot(j)).abs() < 1e-12);
        }
    }
}
