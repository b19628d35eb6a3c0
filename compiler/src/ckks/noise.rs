//! Bounds on each kind of noise, as the complex modulus of one slot before dividing by the scale.
//!
//! A polynomial with N independent centred coefficients, each subgaussian with parameter σ, has
//! slots whose projection on any direction is subgaussian with parameter σ·√(N/2). A union over 32
//! directions gives `P(|slot| > t·σ·√N) ≤ 32·exp(−t²·cos²(π/32))`. A batch has at most 2^14 slots
//! and 2^25 such polynomials (two a wire), so `t = TAIL` fails with probability below 2^-40.
//!
//! A product of two random polynomials has heavier tails. Its bound is the product of theirs.

/// √(84·ln 2) / cos(π/32), rounded up.
const TAIL: f64 = 7.67;
/// Gaussian noise of σ = 3.2, its own rounding (1/12), and the message's unbiased rounding (1/4).
const FRESH_SIGMA: f64 = 3.26;
/// The error of encoding or of decoding in f64, relative to the element's greatest magnitude.
pub const FFT_ERROR: f64 = 1.0 / (1u64 << 48) as f64;

#[derive(Clone, Copy)]
pub struct Noise {
    /// The bound for coefficients with σ = 1.
    unit: f64,
}

impl Noise {
    pub const NONE: Self = Self { unit: 0.0 };

    pub fn of_ring(log_degree: u32) -> Self {
        Self { unit: TAIL * f64::from(1 << log_degree).sqrt() }
    }

    /// In a ciphertext or key from the client.
    pub fn fresh(self) -> f64 {
        self.unit * FRESH_SIGMA
    }

    /// A centred residue over its modulus, taken to be uniform in ±1/2.
    fn residue(self) -> f64 {
        self.unit / 12f64.sqrt()
    }

    /// `Σ remainder_k · s^k / p`, at the new scale.
    pub fn rescale(self, components: usize) -> f64 {
        let secret = self.unit * (2.0f64 / 3.0).sqrt();
        (0..components).fold(0.0, |sum, _| sum * secret + self.residue())
    }

    /// `Σ digit · key noise`. Each key's noise is independent, so the digits add in the 2-norm.
    pub fn key_switch(self, components: usize, moduli: impl Iterator<Item = f64>) -> f64 {
        let squares = moduli.map(|modulus| modulus * modulus).sum::<f64>();
        self.fresh() * self.residue() * (squares * (components - 2) as f64).sqrt()
    }
}
