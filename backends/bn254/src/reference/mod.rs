//! The reference string: `τ^i · G1` for `i < 2^variables`, and the few points that a verifier needs.
//!
//! Whoever knows `τ` can open a commitment to anything.

mod cache;
mod coordinates;
mod opening_key;
mod ptau;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use ark_bn254::{Fr, G1Affine, G1Projective, G2Projective};
use ark_ec::scalar_mul::BatchMulPreprocessing;
use ark_ec::{AffineRepr, CurveGroup, PrimeGroup};
use ark_ff::PrimeField;
use rayon::prelude::*;
use vhec_core::field::Field;
use zeroize::Zeroizing;

pub use opening_key::{OpeningKey, Origin};

use crate::field::{Scalars, powers};
use crate::msm::{Bases, Scratch};

#[derive(Debug, thiserror::Error)]
pub enum ReferenceError {
    #[error(
        "a reference string has 2^{} to 2^{} points, not 2^{}",
        Reference::VARIABLES.start(), Reference::VARIABLES.end(), .0
    )]
    Size(usize),
    #[error("the ceremony file has power {found}, and this circuit needs power {needed} or more")]
    TooSmall { found: u32, needed: usize },
    #[error("the ceremony file is not usable: {0}")]
    Ceremony(&'static str),
    #[error("the ceremony file cannot be read: {0}")]
    Read(std::io::Error),
    #[error("the operating system gave no randomness: {0}")]
    Randomness(getrandom::Error),
}

pub struct Reference {
    powers: Bases,
    opening_key: OpeningKey,
}

impl Reference {
    pub const VARIABLES: RangeInclusive<usize> = 8..=20;

    /// Draws a trapdoor from the operating system, and erases it.
    pub fn local(variables: usize) -> Result<Self, ReferenceError> {
        let length = length(variables)?;
        let mut seed = Zeroizing::new([0; blake3::KEY_LEN]);
        getrandom::fill(&mut *seed).map_err(ReferenceError::Randomness)?;
        let hasher = Zeroizing::new(blake3::Hasher::new_keyed(&seed));
        let trapdoor = Zeroizing::new(Scalars.sample(&mut Zeroizing::new(hasher.finalize_xof())));
        Ok(Self::from_trapdoor(&trapdoor, length))
    }

    /// A reference string whose trapdoor everyone knows.
    #[cfg(test)]
    pub(crate) fn insecure(variables: usize) -> Self {
        Self::from_trapdoor(&Self::known_trapdoor(), 1 << variables)
    }

    #[cfg(test)]
    pub(crate) fn known_trapdoor() -> Fr {
        Scalars.sample(&mut blake3::Hasher::new().finalize_xof())
    }

    fn from_trapdoor(trapdoor: &Fr, length: usize) -> Self {
        // Sized beforehand, since a vector that grows leaves copies behind.
        let mut secrets = Zeroizing::new(Vec::with_capacity(length));
        secrets.extend(powers(*trapdoor).take(length));
        let multiples = BatchMulPreprocessing::new(G1Projective::generator(), length);
        // Its own `batch_mul` would leave each secret's bits on the heap.
        let times = |secret: &Fr| -> G1Projective {
            let (number, width) = (Zeroizing::new(secret.into_bigint()), multiples.window);
            let digit = |place: usize| (*number >> (place * width) as u32).0[0] % (1 << width);
            multiples.table.iter().enumerate().map(|(place, row)| row[digit(place) as usize]).sum()
        };
        let points =
            G1Projective::normalize_batch(&secrets.par_iter().map(times).collect::<Vec<_>>());
        let in_g2 =
            [1, 2, 3].map(|power| (G2Projective::generator() * secrets[power]).into_affine());
        Self { powers: Bases::new(&points), opening_key: OpeningKey { in_g1: points[1], in_g2 } }
    }

    /// Refuses points that are not the powers of the key's `τ`. `mix` comes from a hash that fixes both.
    fn checked(
        points: &[G1Affine],
        opening_key: OpeningKey,
        mix: Fr,
    ) -> Result<Self, &'static str> {
        if points[0] != G1Affine::generator() {
            return Err("its powers in G1 do not start at the generator");
        }
        // Tests `Σ mix^(i+1) · (points[i+1] − τ · points[i]) = 0`. Both halves follow from one sum.
        let weights: Vec<_> = powers(mix).take(points.len()).collect();
        let (powers, last) = (Bases::new(points), points.len() - 1);
        let sum = powers.times_scalars(&weights);
        let all_but_last = sum - points[last] * weights[last];
        let holds = opening_key.vanishes([sum - points[0], -(all_but_last * mix)]);
        holds
            .then_some(Self { powers, opening_key })
            .ok_or("its points are not powers of one number")
    }

    pub fn variables(&self) -> usize {
        self.powers.points().len().ilog2() as usize
    }

    pub fn origin(&self) -> Origin {
        self.opening_key.origin()
    }

    pub fn opening_key(&self) -> OpeningKey {
        self.opening_key.clone()
    }

    /// `Σ cells[i] · τ^i · G1`, on one thread. There are at most `2^variables` cells.
    pub fn commit(&self, cells: &[i64], scratch: &mut Scratch) -> G1Projective {
        assert!(cells.len() <= 1 << self.variables(), "more cells than powers");
        self.powers.times_cells(cells, scratch)
    }

    /// As [`Reference::commit`], for any coefficients and on all threads.
    pub fn commit_scalars(&self, coefficients: &[Fr]) -> G1Projective {
        assert!(coefficients.len() <= 1 << self.variables(), "more coefficients than powers");
        self.powers.times_scalars(coefficients)
    }
}

fn length(variables: usize) -> Result<usize, ReferenceError> {
    let is_supported = Reference::VARIABLES.contains(&variables);
    is_supported.then(|| 1 << variables).ok_or(ReferenceError::Size(variables))
}
