//! Inverts by Bernstein and Yang's division steps, 52 at a time.
//!
//! Every batch of curve additions waits for an inverse, and arkworks finds one bit by bit.

use ark_ff::{Field, Zero};
use vhec_core::field::LANES;

use super::limbs::{Block, Element, LIMBS, Limbs, Modulus, combination, from_limbs, split};
use super::words::{LIMB_BITS, LIMB_MASK};

impl Block {
    /// Nothing if an element is zero.
    pub(crate) fn inverses<M: Modulus>(&self) -> Option<Self> {
        let (elements, mut product) = (self.elements::<M>(), Element::ONE);
        let mut inverses = elements.map(|element| {
            let earlier = product;
            product *= element;
            earlier
        });
        let mut inverse = (!product.is_zero()).then(|| inverse(product))?;
        for lane in (0..LANES).rev() {
            inverses[lane] *= inverse;
            inverse *= elements[lane];
        }
        Some(Self::new(inverses))
    }
}

/// Runs Euclid's algorithm on `p` and the element's Montgomery form `x`. Modulo `p`, each remainder
/// is its cofactor times `x`. The highest limbs are signed.
pub fn inverse<M: Modulus>(element: Element<M>) -> Element<M> {
    let mut remainders: [Limbs; 2] = [split!(M::MODULUS.0), split!(element.0.0)];
    let (mut cofactors, mut lead) = ([[0; LIMBS], [1, 0, 0, 0, 0]], -1);
    while remainders[1] != [0; LIMBS] {
        let [first, second] = steps(&mut lead, remainders[0][0], remainders[1][0]);
        remainders = [apply::<M>(first, &remainders), apply::<M>(second, &remainders)];
        cofactors = [apply::<M>(first, &cofactors), apply::<M>(second, &cofactors)];
    }
    // The first remainder is ±1. There were at most 15 rounds, each adding `p / 2` or less.
    let sign = if remainders[0][0] == 1 { 1 } else { -1 };
    let scaled = from_limbs::<M>(combination::<M>(sign, cofactors[0], 8));
    // That is the inverse, divided by both Montgomery factors.
    scaled * Element::new(M::R2) * Element::from(16u64)
}

/// The matrix of the next 52 steps, times 2^52. They depend on the remainders' low bits alone.
fn steps(lead: &mut i32, mut odd: u64, mut other: u64) -> [[i64; 2]; 2] {
    let (mut first, mut second, mut left) = ([1i64, 0], [0i64, 1], LIMB_BITS);
    loop {
        let zeros = (other | 1 << left).trailing_zeros();
        (other, first) = (other >> zeros, first.map(|entry| entry << zeros));
        (*lead, left) = (*lead - zeros as i32, left - zeros);
        if left == 0 {
            return [first, second];
        }
        if *lead < 0 {
            (*lead, odd, other) = (-*lead, other, odd.wrapping_neg());
            (first, second) = (second, first.map(|entry| -entry));
        }
        // `odd · (odd² − 2)` is `−1 / odd` modulo 64, so this clears up to six bits.
        let mask = (1 << left.min(*lead as u32 + 1).min(6)) - 1;
        let minus_inverse = odd.wrapping_mul(odd.wrapping_mul(odd).wrapping_sub(2));
        let multiple = other.wrapping_mul(minus_inverse) & mask;
        other = other.wrapping_add(odd.wrapping_mul(multiple));
        second = [0, 1].map(|at| second[at] + first[at] * multiple as i64);
    }
}

/// `row · numbers / 2^52`, made exact by the nearest multiple of `p`. Remainders need none.
#[inline(always)]
fn apply<M: Modulus>(row: [i64; 2], [first, second]: &[Limbs; 2]) -> Limbs {
    const SPARE: u32 = u64::BITS - LIMB_BITS;
    let modulus: Limbs = split!(M::MODULUS.0);
    let times = |factor: i64, limb: u64| i128::from(factor) * i128::from(limb.cast_signed());
    let column = |limb: usize| times(row[0], first[limb]) + times(row[1], second[limb]);
    let multiple = ((column(0) as u64).wrapping_mul(M::INV) << SPARE).cast_signed() >> SPARE;
    let (mut result, mut sum) = ([0; LIMBS], column(0) + times(multiple, modulus[0]));
    for limb in 1..LIMBS {
        sum = (sum >> LIMB_BITS) + column(limb) + times(multiple, modulus[limb]);
        result[limb - 1] = sum as u64 & LIMB_MASK;
    }
    result[LIMBS - 1] = (sum >> LIMB_BITS) as u64;
    result
}
