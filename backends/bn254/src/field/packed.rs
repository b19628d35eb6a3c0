//! `Fr` as the engine's [`PackedField`]. The numbers in its blocks are below `3 p`.

use ark_bn254::{Fr, FrConfig};
use ark_ff::MontFp;
use fearless_simd::prelude::*;
use vhec_core::field::{LANES, PackedField};
use vhec_core::outlined;
use vhec_core::simd::Simd;

use super::Scalars;
use super::limbs::{Block, Limbs, to_limbs};
use super::words::{LIMB_BITS, LIMB_MASK, Words};

type Residues<S> = super::montgomery::Residues<S, FrConfig>;
type Loose<S> = super::montgomery::Loose<S, FrConfig>;

#[derive(Clone, Copy)]
pub struct Factor(Limbs);

/// An element that is ready to multiply many small integers.
#[derive(Clone, Copy)]
pub struct SmallFactor {
    small: ShortFactor,
    wide: ShortFactor,
}

/// Multiplies integers of one or two limbs, to which a bias was added so that none is negative.
#[derive(Clone, Copy)]
struct ShortFactor {
    /// The element, times the power of two that the short product divides by.
    scaled: Limbs,
    /// Takes the bias out again.
    offset: Limbs,
}

impl ShortFactor {
    fn new(scaled: Fr, minus_bias: Fr) -> Self {
        Self { scaled: to_limbs(scaled), offset: to_limbs(scaled * minus_bias) }
    }

    #[inline(always)]
    fn scale_add<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        biased: [Words<S>; COUNT],
        addend: &Block,
    ) -> Block {
        let (scaled, offset) =
            (Residues::splat(simd, &self.scaled), Residues::splat(simd, &self.offset));
        accumulate(simd, scaled.times_short(&biased, &offset), addend)
    }
}

impl Scalars {
    pub fn small_factor(factor: Fr) -> SmallFactor {
        const LIMB: Fr = MontFp!("0x10000000000000");
        let scaled = factor * LIMB;
        SmallFactor {
            small: ShortFactor::new(scaled, MontFp!("-0x80000000")),
            wide: ShortFactor::new(scaled * LIMB, MontFp!("-0x8000000000000000")),
        }
    }

    /// `factor · small + addend`.
    #[inline(always)]
    pub fn scale_small<S: Simd>(
        simd: S,
        factor: &SmallFactor,
        small: &[i32; LANES],
        addend: &Block,
    ) -> Block {
        outlined!(simd, {
            let mut biased = [0; LANES];
            for (biased, &small) in biased.iter_mut().zip(small) {
                *biased = u64::from((small ^ i32::MIN).cast_unsigned());
            }
            factor.small.scale_add(simd, [Words::load_array(simd, biased)], addend)
        })
    }

    /// `factor · wide + addend`.
    #[inline(always)]
    pub fn scale_wide<S: Simd>(
        simd: S,
        factor: &SmallFactor,
        wide: &[i64; LANES],
        addend: &Block,
    ) -> Block {
        outlined!(simd, {
            let biased = (fearless_simd::i64x8::load_array(simd, *wide) ^ i64::MIN).cast_unsigned();
            factor.wide.scale_add(simd, [biased & LIMB_MASK, biased >> LIMB_BITS], addend)
        })
    }
}

/// For a product below `2 p`.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, product: Loose<S>, addend: &Block) -> Block {
    (product + Residues::load(simd, addend)).shed::<2>().carry().store()
}

/// For a sum below `6 p`.
#[inline(always)]
fn settle<S: Simd>(sum: Loose<S>) -> Block {
    sum.shed::<4>().shed::<2>().carry().store()
}

/// Below `6 p`.
#[inline(always)]
fn difference<S: Simd>(simd: S, a: &Block, b: &Block) -> Loose<S> {
    Residues::load(simd, a) + Residues::moduli::<3>(simd) - Residues::load(simd, b)
}

impl PackedField for Scalars {
    type Block = Block;
    type Factor = Factor;

    fn pack(&self, elements: [Fr; LANES]) -> Block {
        Block::new(elements)
    }

    fn unpack(&self, block: &Block) -> [Fr; LANES] {
        block.elements()
    }

    #[inline]
    fn factor(&self, element: Fr) -> Factor {
        Factor(to_limbs(element))
    }

    #[inline]
    fn splat(&self, element: Fr) -> Block {
        Block(to_limbs(element).map(|limb| [limb; LANES]))
    }

    #[inline(always)]
    fn add_blocks<S: Simd>(&self, simd: S, a: &Block, b: &Block) -> Block {
        outlined!(simd, settle(Residues::load(simd, a) + Residues::load(simd, b)))
    }

    #[inline(always)]
    fn sub_blocks<S: Simd>(&self, simd: S, a: &Block, b: &Block) -> Block {
        outlined!(simd, settle(difference(simd, a, b)))
    }

    #[inline(always)]
    fn mul_add<S: Simd>(&self, simd: S, a: &Block, b: &Block, addend: &Block) -> Block {
        outlined!(simd, accumulate(simd, Residues::load(simd, a) * Residues::load(simd, b), addend))
    }

    #[inline(always)]
    fn scale_add<S: Simd>(&self, simd: S, factor: &Factor, a: &Block, addend: &Block) -> Block {
        outlined!(simd, {
            accumulate(simd, Residues::load(simd, a) * Residues::splat(simd, &factor.0), addend)
        })
    }

    #[inline(always)]
    fn interpolate_blocks<S: Simd>(
        &self,
        simd: S,
        low: &Block,
        high: &Block,
        at: &Factor,
    ) -> Block {
        outlined!(simd, {
            accumulate(
                simd,
                difference(simd, high, low).carry() * Residues::splat(simd, &at.0),
                low,
            )
        })
    }
}
