//! Montgomery arithmetic on eight elements at once, in either field.
//!
//! Nothing here reduces fully. Operators give [`Loose`] limbs, and the caller keeps track of how
//! many times `p` they may hold. The product of numbers below `m · p` and `n · p` is below
//! `(1 + m · n / 84) · p`.

use std::marker::PhantomData;
use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use vhec_core::simd::Simd;

use super::limbs::{Block, LIMBS, Limbs, Modulus, combination};
use super::words::{LIMB_MASK, Words, has_ifma, multiply_add, multiply_low, overflow};

/// Repeats a statement for each limb. The optimiser leaves loops this long rolled up.
macro_rules! each_limb {
    (|$limb:ident| $body:expr) => {
        each_limb!($limb, $body, 0 1 2 3 4)
    };
    ($limb:ident, $body:expr, $($index:literal)*) => {
        $({
            let $limb: usize = $index;
            $body;
        })*
    };
}

/// Eight numbers whose limbs are below 2^52.
pub struct Residues<S: Simd, M>(pub [Words<S>; LIMBS], PhantomData<M>);

/// Eight numbers whose limbs await their carries: each is signed, and below 2^59 in magnitude.
pub struct Loose<S: Simd, M>([Words<S>; LIMBS], PhantomData<M>);

impl<S: Simd, M> Copy for Residues<S, M> {}

impl<S: Simd, M> Clone for Residues<S, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Simd, M: Modulus> Residues<S, M> {
    #[inline(always)]
    pub fn new(limbs: [Words<S>; LIMBS]) -> Self {
        Self(limbs, PhantomData)
    }

    #[inline(always)]
    pub fn splat(simd: S, limbs: &Limbs) -> Self {
        let mut words = [Words::splat(simd, 0); LIMBS];
        each_limb!(|limb| words[limb] = Words::splat(simd, limbs[limb]));
        Self::new(words)
    }

    /// `COUNT · p`.
    #[inline(always)]
    pub fn moduli<const COUNT: i64>(simd: S) -> Self {
        Self::splat(simd, &const { combination::<M>(0, [0; LIMBS], COUNT) })
    }

    #[inline(always)]
    pub fn load(simd: S, block: &Block) -> Self {
        let mut words = [Words::splat(simd, 0); LIMBS];
        each_limb!(|limb| words[limb] = Words::load_array(simd, block.0[limb]));
        Self::new(words)
    }

    #[inline(always)]
    pub fn store(self) -> Block {
        let [a, b, c, d, e] = self.0;
        Block([a.to_array(), b.to_array(), c.to_array(), d.to_array(), e.to_array()])
    }

    #[inline(always)]
    pub fn loose(self) -> Loose<S, M> {
        Loose(self.0, PhantomData)
    }

    /// Negates the lanes where `mask` is all ones, and keeps those where it is zero.
    #[inline(always)]
    pub fn negate_where(mut self, mask: Words<S>) -> Loose<S, M> {
        each_limb!(|limb| self.0[limb] = (self.0[limb] ^ mask) - mask);
        self.loose()
    }

    /// `(self · factor + offset) / 2^(52 · COUNT)`, for a factor of `COUNT` limbs.
    #[inline(always)]
    pub fn times_short<const COUNT: usize>(
        &self,
        factor: &[Words<S>; COUNT],
        offset: &Self,
    ) -> Loose<S, M> {
        let (simd, mut sum) = (factor[0].simd, offset.loose());
        if has_ifma(simd) {
            each_limb!(|limb| if let Some(&factor) = factor.get(limb) {
                sum = sum.step(self, factor);
            });
        } else {
            sum.steps(simd, self, factor);
        }
        sum
    }
}

impl<S: Simd, M: Modulus> Loose<S, M> {
    /// `(self + row · factor) / 2^52`, made exact by adding a multiple of `p`.
    #[inline(always)]
    fn step(self, row: &Residues<S, M>, factor: Words<S>) -> Self {
        let (simd, [a, b, c, d, e]) = (factor.simd, self.0);
        let mut columns = [a, b, c, d, e, Words::splat(simd, 0)];
        add_product(&mut columns, &row.0, factor);
        let multiple = multiply_low(columns[0], Words::splat(simd, M::INV & LIMB_MASK));
        add_product(&mut columns, &Residues::<S, M>::moduli::<1>(simd).0, multiple);
        let [cleared, a, b, c, d, e] = columns;
        Self([a + overflow(cleared), b, c, d, e], PhantomData)
    }

    /// Without IFMA a product has a thousand instructions. Unrolled, it spills most registers, and
    /// copying it into every kernel would multiply the build time.
    #[inline(never)]
    fn steps(&mut self, simd: S, row: &Residues<S, M>, factors: &[Words<S>]) {
        simd.kernel(
            #[inline(always)]
            || {
                let mut sum = Self(self.0, PhantomData);
                for &factor in factors {
                    sum = sum.step(row, factor);
                }
                *self = sum;
            },
        );
    }

    /// Subtracts `COUNT · p` from the numbers that clearly exceed it. One that was below `n · p` is
    /// then below `(n − COUNT) · p` or `(COUNT + 2^-36) · p`.
    #[inline(always)]
    pub fn shed<const COUNT: i64>(mut self) -> Self {
        /// More than the lower limbs can carry into the highest one, or borrow from it.
        const MARGIN: u64 = 1 << 8;
        let simd = self.0[0].simd;
        let (excess, zero) = (Residues::<S, M>::moduli::<COUNT>(simd).0, Words::splat(simd, 0));
        let threshold = (excess[LIMBS - 1] + MARGIN).cast_signed();
        let exceeds = self.0[LIMBS - 1].cast_signed().simd_gt(threshold);
        each_limb!(|limb| self.0[limb] -= exceeds.select(excess[limb], zero));
        self
    }

    /// For numbers that are not negative.
    #[inline(always)]
    pub fn carry(self) -> Residues<S, M> {
        let mut limbs = self.0;
        for limb in 1..LIMBS {
            limbs[limb] += overflow(limbs[limb - 1]);
            limbs[limb - 1] &= LIMB_MASK;
        }
        Residues::new(limbs)
    }
}

macro_rules! limbwise {
    ($operator:ident, $method:ident) => {
        impl<S: Simd, M: Modulus> $operator<Residues<S, M>> for Loose<S, M> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Residues<S, M>) -> Self {
                each_limb!(|limb| self.0[limb] = self.0[limb].$method(other.0[limb]));
                self
            }
        }

        impl<S: Simd, M: Modulus> $operator for Residues<S, M> {
            type Output = Loose<S, M>;

            #[inline(always)]
            fn $method(self, other: Self) -> Loose<S, M> {
                self.loose().$method(other)
            }
        }
    };
}

limbwise!(Add, add);
limbwise!(Sub, sub);

impl<S: Simd, M: Modulus> Mul for Residues<S, M> {
    type Output = Loose<S, M>;

    #[inline(always)]
    fn mul(self, other: Self) -> Loose<S, M> {
        self.times_short(&other.0, &Self::moduli::<0>(self.0[0].simd))
    }
}

#[inline(always)]
fn add_product<S: Simd>(
    columns: &mut [Words<S>; LIMBS + 1],
    row: &[Words<S>; LIMBS],
    factor: Words<S>,
) {
    each_limb!(|limb| {
        [columns[limb], columns[limb + 1]] =
            multiply_add(row[limb], factor, [columns[limb], columns[limb + 1]]);
    });
}
