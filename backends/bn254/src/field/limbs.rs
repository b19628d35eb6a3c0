//! Elements in memory, as five limbs of 52 bits.
//!
//! Limbs hold `x · 2^260` modulo `p`, where arkworks holds `x · 2^256`. Any multiple of `p` may
//! come on top, within the bounds that each user states.

use ark_ff::{BigInt, BigInteger, Fp256, MontBackend, MontConfig};
use bytemuck::{Pod, Zeroable};
use vhec_core::field::LANES;

use super::words::{LIMB_BITS, LIMB_MASK};

pub const LIMBS: usize = 5;

pub type Limbs = [u64; LIMBS];

/// One of BN254's two primes. Both are about 2^260 / 84.
pub trait Modulus: MontConfig<4> {}

impl Modulus for ark_bn254::FrConfig {}
impl Modulus for ark_bn254::FqConfig {}

pub type Element<M> = Fp256<MontBackend<M, 4>>;

/// Cuts four 64-bit words into limbs: numbers, constants or vectors alike.
macro_rules! split {
    ($words:expr) => {{
        use $crate::field::words::LIMB_MASK;
        let [a, b, c, d] = $words;
        [
            a & LIMB_MASK,
            (a >> 52 | b << 12) & LIMB_MASK,
            (b >> 40 | c << 24) & LIMB_MASK,
            (c >> 28 | d << 36) & LIMB_MASK,
            d >> 16,
        ]
    }};
}

/// Undoes [`split`], for numbers below 2^256.
macro_rules! join {
    ($limbs:expr) => {{
        let [a, b, c, d, e] = $limbs;
        [a | b << 52, b >> 12 | c << 40, c >> 24 | d << 28, d >> 36 | e << 16]
    }};
}

pub(crate) use {join, split};

/// `scale · limbs + multiple · p`, which must not be negative.
pub const fn combination<M: Modulus>(scale: i64, mut limbs: Limbs, multiple: i64) -> Limbs {
    let modulus: Limbs = split!(M::MODULUS.0);
    let (mut sum, mut at) = (0, 0);
    while at < LIMBS {
        sum = (sum >> LIMB_BITS) + scale * limbs[at] as i64 + multiple * modulus[at] as i64;
        limbs[at] = sum as u64 & LIMB_MASK;
        at += 1;
    }
    limbs
}

/// Limbs below `1.01 p`.
#[inline]
pub fn to_limbs<M: Modulus>(element: Element<M>) -> Limbs {
    let (limbs, modulus): (Limbs, Limbs) = (split!(element.0.0), split!(M::MODULUS.0));
    let excess = 16 * limbs[LIMBS - 1] / (modulus[LIMBS - 1] + 1);
    combination::<M>(16, limbs, -(excess as i64))
}

/// For limbs below `16 p`.
#[inline]
pub fn from_limbs<M: Modulus>(limbs: Limbs) -> Element<M> {
    // This multiple of `p` makes them divisible by 16.
    let [a, b, c, d, e] = combination::<M>(1, limbs, (limbs[0].wrapping_mul(M::INV) % 16) as i64);
    let mut number =
        BigInt([a >> 4 | b << 48, b >> 16 | c << 36, c >> 28 | d << 24, d >> 40 | e << 12]);
    if number >= M::MODULUS {
        number.sub_with_borrow(&M::MODULUS);
    }
    Element::new_unchecked(number)
}

/// Eight elements, limb by limb.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub(super) [[u64; LANES]; LIMBS]);

impl Block {
    #[inline]
    pub(crate) fn new<M: Modulus>(elements: [Element<M>; LANES]) -> Self {
        let lanes = elements.map(to_limbs);
        Self(std::array::from_fn(|limb| lanes.map(|limbs| limbs[limb])))
    }

    #[inline]
    pub(crate) fn elements<M: Modulus>(&self) -> [Element<M>; LANES] {
        std::array::from_fn(|lane| from_limbs(self.0.each_ref().map(|limb| limb[lane])))
    }
}
