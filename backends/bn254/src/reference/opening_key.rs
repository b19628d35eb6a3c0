//! The part of a reference string that a verifier needs.
//!
//! `τ · G2` fixes `τ`, and so says where the string came from. The other points are checked against
//! it whenever a key is read.

use ark_bn254::{Bn254, Fq2, Fr, G1Affine, G1Projective, G2Affine};
use ark_ec::AffineRepr;
use ark_ec::pairing::Pairing;
use ark_ff::{MontFp, Zero};
use serde::{Deserialize, Serialize};
use vhec_core::Malformed;
use vhec_core::field::Field;

use super::coordinates::{G1_BYTES, G2_BYTES, read_g1, read_g2, write_g1, write_g2};
use crate::field::Scalars;

/// `τ · G2` of Polygon Hermez's ceremony.
pub(super) const HERMEZ: G2Affine = G2Affine::new_unchecked(
    Fq2::new(
        MontFp!("0x30441fd1b5d3370482c42152a8899027716989a6996c2535bc9f7fee8aaef79e"),
        MontFp!("0x26186a2d65ee4d2f9c9a5b91f86597d35f192cd120caf7e935d8443d1938e23d"),
    ),
    Fq2::new(
        MontFp!("0x054793348f12c0cf5622c340573cb277586319de359ab9389778f689786b1e48"),
        MontFp!("0x1970ea81dd6992adfbc571effb03503adbbb6a857f578403c6c40e22d65b3c02"),
    ),
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A public ceremony, whose trapdoor nobody knows if one participant was honest.
    Hermez,
    /// Any other string. Whoever made it could have kept its trapdoor.
    Local,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpeningKey {
    /// `τ · G1`.
    pub(super) in_g1: G1Affine,
    /// `τ · G2`, `τ² · G2` and `τ³ · G2`.
    pub(super) in_g2: [G2Affine; 3],
}

impl OpeningKey {
    pub const BYTES: usize = G1_BYTES + 3 * G2_BYTES;

    pub fn origin(&self) -> Origin {
        if self.in_g2[0] == HERMEZ { Origin::Hermez } else { Origin::Local }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&write_g1(self.in_g1), self.in_g2.map(write_g2).as_flattened()].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::read(bytes).map_err(|cause| Malformed(format!("the opening key is damaged: {cause}")))
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Self, &'static str> {
        let parts = bytes.split_first_chunk().map(|(in_g1, rest)| (in_g1, rest.as_chunks()));
        let Some((in_g1, ([first, second, third], []))) = parts else {
            return Err("it has the wrong length");
        };
        let in_g1 = read_g1(in_g1).ok_or("a point is not in G1, or is the identity")?;
        let [Some(first), Some(second), Some(third)] = [first, second, third].map(read_g2) else {
            return Err("a point is not in G2, or is the identity");
        };

        // With `in_g1 = t · G1`, this tests `t · previous = next` for each of the three steps.
        let mix = mixer(bytes);
        let (at_one, generator) = (G1Projective::from(in_g1), G1Affine::generator());
        let step = at_one * mix - generator;
        let key = Self { in_g1, in_g2: [first, second, third] };
        let holds = key.vanishes([at_one, step, step * mix, -(generator * (mix * mix))]);
        holds.then_some(key).ok_or("its points are not powers of one number")
    }

    /// Whether `Σ τ^i · coefficients[i]` is the identity.
    pub fn vanishes<const COUNT: usize>(&self, coefficients: [G1Projective; COUNT]) -> bool {
        const { assert!(COUNT <= 4) };
        let powers = std::iter::once(G2Affine::generator()).chain(self.in_g2).take(COUNT);
        let product = Bn254::final_exponentiation(Bn254::multi_miller_loop(coefficients, powers));
        product.is_some_and(|product| product.is_zero())
    }
}

/// A number that whoever chose `bytes` could not foresee, to test many equations in them as one.
pub(super) fn mixer(bytes: &[u8]) -> Fr {
    let mut hasher = blake3::Hasher::new_derive_key("vhec bn254 reference string check 1");
    Scalars.sample(&mut hasher.update(bytes).finalize_xof())
}
