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
use super::words::{LIMB_MASK, Words, inline_if_short, multiply_add, multiply_low, overflow};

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
        inline_if_short(
            factor[0].simd,
            #[inline(always)]
            || Columns::from(*offset).multiply(self, factor),
        )
    }

    #[inline(always)]
    pub fn square(&self) -> Loose<S, M> {
        let (limbs, simd) = (&self.0, self.0[0].simd);
        inline_if_short(
            simd,
            #[inline(always)]
            || {
                let mut columns = Columns::from(Self::moduli::<0>(simd));
                each_limb!(|row| for limb in row + 1..LIMBS {
                    columns.add_product(row + limb, limbs[row], limbs[limb]);
                });
                for column in &mut columns.0 {
                    *column += *column;
                }
                each_limb!(|limb| columns.add_product(2 * limb, limbs[limb], limbs[limb]));
                each_limb!(|limb| columns.clear(limb));
                columns.above(LIMBS)
            },
        )
    }
}

impl<S: Simd, M: Modulus> Loose<S, M> {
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
        let (this, other, simd) = (&self, &other.0, self.0[0].simd);
        inline_if_short(
            simd,
            #[inline(always)]
            || Columns::from(Self::moduli::<0>(simd)).multiply(this, other),
        )
    }
}

/// A product on its way to being reduced.
struct Columns<S: Simd, M>([Words<S>; 2 * LIMBS], PhantomData<M>);

impl<S: Simd, M: Modulus> Columns<S, M> {
    #[inline(always)]
    fn from(start: Residues<S, M>) -> Self {
        let mut columns = [Words::splat(start.0[0].simd, 0); 2 * LIMBS];
        each_limb!(|limb| columns[limb] = start.0[limb]);
        Self(columns, PhantomData)
    }

    #[inline(always)]
    fn multiply<const COUNT: usize>(
        mut self,
        long: &Residues<S, M>,
        short: &[Words<S>; COUNT],
    ) -> Loose<S, M> {
        each_limb!(|row| if let Some(&factor) = short.get(row) {
            self.add_row(row, long, factor);
        });
        each_limb!(|row| if row < COUNT {
            self.clear(row);
        });
        self.above(COUNT)
    }

    #[inline(always)]
    fn add_product(&mut self, column: usize, a: Words<S>, b: Words<S>) {
        [self.0[column], self.0[column + 1]] =
            multiply_add(a, b, [self.0[column], self.0[column + 1]]);
    }

    #[inline(always)]
    fn add_row(&mut self, column: usize, row: &Residues<S, M>, factor: Words<S>) {
        each_limb!(|limb| self.add_product(column + limb, row.0[limb], factor));
    }

    /// Adds the multiple of `p` that leaves nothing in the lowest column but a carry, and moves that.
    #[inline(always)]
    fn clear(&mut self, column: usize) {
        let simd = self.0[0].simd;
        let multiple = multiply_low(self.0[column], Words::splat(simd, M::INV & LIMB_MASK));
        self.add_row(column, &Residues::moduli::<1>(simd), multiple);
        self.0[column + 1] += overflow(self.0[column]);
    }

    #[inline(always)]
    fn above(self, cleared: usize) -> Loose<S, M> {
        let mut limbs = [self.0[0]; LIMBS];
        each_limb!(|limb| limbs[limb] = self.0[cleared + limb]);
        Loose(limbs, PhantomData)
    }
}
