//! BN254's two prime fields: `Fr`, in which proofs compute, and `Fq`, of the curve's coordinates.

mod inverse;
pub(crate) mod limbs;
pub(crate) mod montgomery;
mod packed;
mod roots;
mod scalars;
pub(crate) mod slices;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use ark_ff::{BigInt, Field, PrimeField};

pub use limbs::Block;
pub use packed::SmallFactor;
pub(crate) use roots::square_roots;
pub use scalars::Scalars;

/// The bytes of an element of either field.
pub const ELEMENT_BYTES: usize = 32;

/// The little-endian number that some bytes spell.
pub(crate) fn number(bytes: &[u8; ELEMENT_BYTES]) -> BigInt<4> {
    BigInt(bytemuck::cast::<_, [u64; 4]>(*bytes).map(u64::from_le))
}

pub(crate) fn bytes(number: BigInt<4>) -> [u8; ELEMENT_BYTES] {
    bytemuck::cast(number.0.map(u64::to_le))
}

/// `1, base, base², …`
pub fn powers<F: Field>(base: F) -> impl Iterator<Item = F> {
    std::iter::successors(Some(F::ONE), move |&power| Some(power * base))
}

/// The element that some bytes spell, unless they reach the modulus.
pub(crate) fn element<F: PrimeField<BigInt = BigInt<4>>>(bytes: &[u8; ELEMENT_BYTES]) -> Option<F> {
    F::from_bigint(number(bytes))
}

#[cfg(test)]
pub(crate) fn random<F: PrimeField>(seed: u64, count: usize) -> Vec<F> {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand::rngs::StdRng::seed_from_u64(seed);
    (0..count).map(|_| F::from_le_bytes_mod_order(&rng.random::<[u8; ELEMENT_BYTES]>())).collect()
}
