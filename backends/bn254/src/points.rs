//! Points of G1 as bytes, with exactly one encoding each.
//!
//! A point is its `x`, little-endian, with the top bit set if its `y` is odd. No point has `x = 0`,
//! so zeros stand for the identity. The curve has prime order, so every point on it is in G1.

use ark_bn254::{Fq, G1Affine, G1Projective, g1};
use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, Field, PrimeField};
use vhec_core::Rejected;
use vhec_core::simd::InstructionSet;
use vhec_core::transcript::{ProverTape, VerifierTape};

use crate::field::{self, ELEMENT_BYTES};

pub const POINT_BYTES: usize = ELEMENT_BYTES;

const ODD: u8 = 0x80;

pub fn write_points(tape: &mut ProverTape, points: &[G1Projective]) -> Vec<G1Affine> {
    let points = G1Projective::normalize_batch(points);
    tape.write_bytes(&encode_points(&points));
    points
}

pub fn read_points(tape: &mut VerifierTape<'_>, count: usize) -> Result<Vec<G1Affine>, Rejected> {
    let bytes = tape.read_slice(count.saturating_mul(POINT_BYTES))?;
    decode_points(bytes).ok_or(Rejected("a point in the proof is not on the curve"))
}

pub fn encode_points(points: &[G1Affine]) -> Vec<u8> {
    let encode = |point: &G1Affine| {
        let (x, y) = point.xy().unwrap_or_default();
        let mut bytes = field::bytes(x.into_bigint());
        bytes[POINT_BYTES - 1] |= if y.into_bigint().is_odd() { ODD } else { 0 };
        bytes
    };
    points.iter().flat_map(encode).collect()
}

/// Nothing, unless the bytes are what [`encode_points`] would write.
pub fn decode_points(bytes: &[u8]) -> Option<Vec<G1Affine>> {
    let (encodings, []) = bytes.as_chunks::<POINT_BYTES>() else { return None };
    let abscissa = |&(mut bytes): &[u8; POINT_BYTES]| {
        bytes[POINT_BYTES - 1] &= !ODD;
        field::element::<Fq>(&bytes)
    };
    let xs: Vec<Fq> = encodings.iter().map(abscissa).collect::<Option<_>>()?;
    let squares: Vec<Fq> = xs.iter().map(|&x| x.square() * x + g1::Config::COEFF_B).collect();
    let roots = field::square_roots(InstructionSet::chosen(), &squares);
    let decode = |((bytes, x), root): ((&[u8; POINT_BYTES], Fq), Option<Fq>)| {
        if *bytes == [0; POINT_BYTES] {
            return Some(G1Affine::identity());
        }
        let (root, is_odd) = (root?, bytes[POINT_BYTES - 1] & ODD != 0);
        Some(G1Affine::new_unchecked(
            x,
            if root.into_bigint().is_odd() == is_odd { root } else { -root },
        ))
    };
    encodings.iter().zip(xs).zip(roots).map(decode).collect()
}

#[cfg(test)]
mod tests {
    use ark_ec::{PrimeGroup, ScalarMul};

    use super::*;

    #[test]
    fn points_and_their_negatives_survive_encoding() {
        let mut points = G1Projective::generator().batch_mul(&field::random(0, 40));
        points.extend([-points[0], G1Affine::identity(), G1Affine::generator()]);
        assert_eq!(decode_points(&encode_points(&points)), Some(points));
        assert_eq!(decode_points(&[]), Some(Vec::new()));
    }

    #[test]
    fn nothing_else_decodes() {
        let with_top = |x: u64, top: u64| field::bytes(ark_ff::BigInt([x, 0, 0, top << 56]));
        let mut unreduced = Fq::MODULUS;
        unreduced.add_with_carry(&1u64.into());
        assert!(decode_points(&with_top(1, 0x80)).is_some());
        assert_eq!(decode_points(&with_top(1, 0)[1..]), None);
        // 4³ + 3 is no square.
        for bytes in [with_top(4, 0), with_top(0, 0x80), with_top(1, 0x40), field::bytes(unreduced)]
        {
            assert_eq!(decode_points(&bytes), None);
        }
    }
}
