//! Points as snarkjs stores them: each coordinate little-endian, in Montgomery form with `R = 2^256`.
//!
//! No power of a trapdoor is the identity, so reading refuses it.

use ark_bn254::{Fq, Fq2, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::PrimeField;

use crate::field::{ELEMENT_BYTES, bytes, number};

pub const G1_BYTES: usize = 2 * ELEMENT_BYTES;
pub const G2_BYTES: usize = 4 * ELEMENT_BYTES;

pub fn write_g1(point: G1Affine) -> [u8; G1_BYTES] {
    bytemuck::cast([point.x, point.y].map(|coordinate| bytes(coordinate.0)))
}

pub fn write_g2(point: G2Affine) -> [u8; G2_BYTES] {
    let coordinates = [point.x.c0, point.x.c1, point.y.c0, point.y.c1];
    bytemuck::cast(coordinates.map(|coordinate| bytes(coordinate.0)))
}

pub fn read_g1(bytes: &[u8; G1_BYTES]) -> Option<G1Affine> {
    let [x, y] = bytemuck::cast::<_, [_; 2]>(*bytes).map(coordinate);
    Some(G1Affine::new_unchecked(x?, y?)).filter(|point| !point.is_zero() && point.is_on_curve())
}

pub fn read_g2(bytes: &[u8; G2_BYTES]) -> Option<G2Affine> {
    let [x0, x1, y0, y1] = bytemuck::cast::<_, [_; 4]>(*bytes).map(coordinate);
    Some(G2Affine::new_unchecked(Fq2::new(x0?, x1?), Fq2::new(y0?, y1?)))
        .filter(|point| !point.is_zero() && point.is_on_curve())
        .filter(G2Affine::is_in_correct_subgroup_assuming_on_curve)
}

fn coordinate(bytes: [u8; ELEMENT_BYTES]) -> Option<Fq> {
    Some(number(&bytes)).filter(|number| *number < Fq::MODULUS).map(Fq::new_unchecked)
}
