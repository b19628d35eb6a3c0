//! `Fr` as the engine's [`Field`].

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field as _, PrimeField};
use vhec_compiler::layered::Integer;
use vhec_core::field::Field;

use super::{ELEMENT_BYTES, bytes, element};

/// The field of BN254's scalars.
#[derive(Clone, Copy, Debug)]
pub struct Scalars;

impl Field for Scalars {
    type Element = Fr;
    const ZERO: Fr = Fr::ZERO;
    const ONE: Fr = Fr::ONE;

    #[inline]
    fn add(&self, a: Fr, b: Fr) -> Fr {
        a + b
    }

    #[inline]
    fn sub(&self, a: Fr, b: Fr) -> Fr {
        a - b
    }

    #[inline]
    fn mul(&self, a: Fr, b: Fr) -> Fr {
        a * b
    }

    fn inverse(&self, a: Fr) -> Fr {
        a.inverse().unwrap_or(Fr::ZERO)
    }

    fn times(&self, a: Fr, Integer(factor): Integer) -> Fr {
        // Dividing by a power of two is exact, and leaves a whole number while it exceeds 2^53.
        const STEP: u64 = 1 << 8;
        let (mut product, mut factor) = (a, factor);
        while factor.is_finite() && factor.abs() >= (1u64 << 62) as f64 {
            (product, factor) = (product * Fr::from(STEP), factor / STEP as f64);
        }
        product * Fr::from(factor as i64)
    }

    fn bits(&self) -> f64 {
        192.0 + (Fr::MODULUS.0[3] as f64).log2()
    }

    fn encoded_length(&self) -> usize {
        ELEMENT_BYTES
    }

    fn encode(&self, a: Fr, out: &mut Vec<u8>) {
        out.extend(bytes(a.into_bigint()));
    }

    fn decode(&self, bytes: &[u8]) -> Option<Fr> {
        element(bytes.try_into().ok()?)
    }

    fn sample(&self, stream: &mut blake3::OutputReader) -> Fr {
        let mut bytes = [0; ELEMENT_BYTES];
        loop {
            stream.fill(&mut bytes);
            bytes[ELEMENT_BYTES - 1] >>= 256 - Fr::MODULUS_BIT_SIZE;
            if let Some(element) = element(&bytes) {
                return element;
            }
        }
    }
}
