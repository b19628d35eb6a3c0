//! The field `F_p[Z] / (Z^D − twist)`. A block holds one vector a coordinate, all reduced.

use std::array::from_fn;

use vhec_compiler::layered::Integer;
use vhec_core::field::{Field, LANES, PackedField};
use vhec_core::outlined;
use vhec_core::simd::Simd;

use super::{Lanes, Prime, ProductSum, Vector, splat};

const COORDINATE_BYTES: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Extension<const D: usize> {
    pub prime: Prime,
    twist: u64,
    centred_twist: f64,
    /// `Z^p / Z`, a primitive `D`-th root of unity.
    frobenius: u64,
}

impl<const D: usize> Extension<D> {
    /// `D` divides `p − 1`, and `Z^D − twist` is irreducible. A cubic's twist is 2, which its
    /// vector product applies by an addition.
    pub fn new(prime: Prime, twist: u64) -> Self {
        assert!(D != 3 || twist == 2);
        let frobenius = prime.pow(twist, (prime.value - 1) / D as u64);
        Self { prime, twist, centred_twist: prime.centred(twist), frobenius }
    }

    /// `a` times an element of the prime field.
    #[inline]
    pub fn scale(&self, a: [u64; D], factor: u64) -> [u64; D] {
        a.map(|coordinate| self.prime.mul(coordinate, factor))
    }

    /// `a` times a centred element of the prime field.
    #[inline(always)]
    pub fn scale_block<S: Simd>(&self, simd: S, a: &[Lanes; D], factor: f64) -> [Lanes; D] {
        outlined!(simd, {
            let mut product = *a;
            for a in &mut product {
                *a = Lanes::store(self.prime.mul_lanes(a.load(simd), splat(simd, factor)));
            }
            product
        })
    }

    fn conjugate(&self, a: [u64; D]) -> [u64; D] {
        from_fn(|t| self.prime.mul(a[t], self.prime.pow(self.frobenius, t as u64)))
    }

    /// `a · b + addend`, given also `twisted = twist · b`. The products of each coordinate add up
    /// to at most `3p²`.
    #[inline(always)]
    fn convolve<S: Simd>(
        &self,
        a: [Vector<S>; D],
        [b, twisted]: [[Vector<S>; D]; 2],
        addend: &[Lanes; D],
    ) -> [Lanes; D] {
        let mut result = *addend;
        for (t, result) in result.iter_mut().enumerate() {
            let mut sum = ProductSum::new(result.load(a[0].simd));
            for i in 0..D {
                sum.add(a[i], if i <= t { b[t - i] } else { twisted[D + t - i] });
            }
            *result = Lanes::store(sum.reduce(&self.prime));
        }
        result
    }
}

#[inline(always)]
fn load<S: Simd, const D: usize>(simd: S, block: &[Lanes; D]) -> [Vector<S>; D] {
    let mut vectors = [splat(simd, 0.0); D];
    for (vector, lanes) in vectors.iter_mut().zip(block) {
        *vector = lanes.load(simd);
    }
    vectors
}

#[inline(always)]
fn spread<S: Simd, const D: usize>(simd: S, factor: &[[f64; D]; 2]) -> [[Vector<S>; D]; 2] {
    let mut vectors = [[splat(simd, 0.0); D]; 2];
    for (vector, &value) in vectors.as_flattened_mut().iter_mut().zip(factor.as_flattened()) {
        *vector = splat(simd, value);
    }
    vectors
}

impl<const D: usize> Field for Extension<D> {
    type Element = [u64; D];
    const ZERO: [u64; D] = [0; D];
    const ONE: [u64; D] = {
        let mut one = [0; D];
        one[0] = 1;
        one
    };

    #[inline]
    fn add(&self, a: [u64; D], b: [u64; D]) -> [u64; D] {
        from_fn(|t| self.prime.add(a[t], b[t]))
    }

    #[inline]
    fn sub(&self, a: [u64; D], b: [u64; D]) -> [u64; D] {
        from_fn(|t| self.prime.sub(a[t], b[t]))
    }

    #[inline]
    fn mul(&self, a: [u64; D], b: [u64; D]) -> [u64; D] {
        let twisted = self.scale(b, self.twist);
        from_fn(|t| {
            let b = |i: usize| if i <= t { b[t - i] } else { twisted[D + t - i] };
            self.prime.reduce_wide((0..D).map(|i| u128::from(a[i]) * u128::from(b(i))).sum())
        })
    }

    /// An element times its conjugates is its norm, which lies in the prime field.
    fn inverse(&self, a: [u64; D]) -> [u64; D] {
        let others = (1..D).fold(Self::ONE, |product, _| self.conjugate(self.mul(product, a)));
        self.scale(others, self.prime.inverse(self.mul(a, others)[0]))
    }

    #[inline]
    fn times(&self, a: [u64; D], factor: Integer) -> [u64; D] {
        self.scale(a, self.prime.residue(factor))
    }

    fn bits(&self) -> f64 {
        D as f64 * (self.prime.value as f64).log2()
    }

    fn encoded_length(&self) -> usize {
        D * COORDINATE_BYTES
    }

    fn encode(&self, a: [u64; D], bytes: &mut Vec<u8>) {
        for coordinate in a {
            bytes.extend_from_slice(&coordinate.to_le_bytes()[..COORDINATE_BYTES]);
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<[u64; D]> {
        let coordinates: [[u8; COORDINATE_BYTES]; D] = bytes.as_chunks().0.try_into().ok()?;
        let a = coordinates.map(|[a, b, c, d, e, f]| u64::from_le_bytes([a, b, c, d, e, f, 0, 0]));
        a.iter().all(|&coordinate| coordinate < self.prime.value).then_some(a)
    }

    fn sample(&self, stream: &mut blake3::OutputReader) -> [u64; D] {
        from_fn(|_| self.prime.sample(stream))
    }
}

impl<const D: usize> PackedField for Extension<D> {
    type Block = [Lanes; D];
    /// An element and its product with the twist, centred.
    type Factor = [[f64; D]; 2];

    fn pack(&self, elements: [[u64; D]; LANES]) -> [Lanes; D] {
        from_fn(|t| Lanes(elements.map(|element| self.prime.centred(element[t]))))
    }

    fn unpack(&self, block: &[Lanes; D]) -> [[u64; D]; LANES] {
        from_fn(|lane| from_fn(|t| self.prime.canonical(block[t].0[lane])))
    }

    fn factor(&self, element: [u64; D]) -> Self::Factor {
        [element, self.scale(element, self.twist)].map(|a| a.map(|a| self.prime.centred(a)))
    }

    #[inline(always)]
    fn add_blocks<S: Simd>(&self, simd: S, a: &[Lanes; D], b: &[Lanes; D]) -> [Lanes; D] {
        outlined!(simd, {
            let mut sum = *a;
            for (a, b) in sum.iter_mut().zip(b) {
                *a = Lanes::store(self.prime.reduce(a.load(simd) + b.load(simd)));
            }
            sum
        })
    }

    #[inline(always)]
    fn sub_blocks<S: Simd>(&self, simd: S, a: &[Lanes; D], b: &[Lanes; D]) -> [Lanes; D] {
        outlined!(simd, {
            let mut difference = *a;
            for (a, b) in difference.iter_mut().zip(b) {
                *a = Lanes::store(self.prime.reduce(a.load(simd) - b.load(simd)));
            }
            difference
        })
    }

    #[inline(always)]
    fn mul_add<S: Simd>(
        &self,
        simd: S,
        a: &[Lanes; D],
        b: &[Lanes; D],
        addend: &[Lanes; D],
    ) -> [Lanes; D] {
        outlined!(simd, {
            let (b, twist) = (load(simd, b), splat(simd, self.centred_twist));
            let mut twisted = b;
            for b in &mut twisted {
                *b = if D == 3 { *b + *b } else { self.prime.mul_lanes(*b, twist) };
            }
            self.convolve(load(simd, a), [b, twisted], addend)
        })
    }

    #[inline(always)]
    fn scale_add<S: Simd>(
        &self,
        simd: S,
        factor: &Self::Factor,
        a: &[Lanes; D],
        addend: &[Lanes; D],
    ) -> [Lanes; D] {
        outlined!(simd, { self.convolve(load(simd, a), spread(simd, factor), addend) })
    }

    #[inline(always)]
    fn interpolate_blocks<S: Simd>(
        &self,
        simd: S,
        low: &[Lanes; D],
        high: &[Lanes; D],
        at: &Self::Factor,
    ) -> [Lanes; D] {
        outlined!(simd, {
            let mut slope = load(simd, high);
            for (slope, low) in slope.iter_mut().zip(low) {
                *slope -= low.load(simd);
            }
            self.convolve(slope, spread(simd, at), low)
        })
    }
}
