//! A naive field, on which the engine is tested apart from any backend.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::layered::Integer;

use crate::field::{Field, LANES, PackedField};
use crate::simd::Simd;
use crate::transcript::Statement;

pub const STATEMENT: Statement<'static> =
    Statement { protocol: "test", key: &[1; 32], request: &[2; 32], part: 0, outputs: b"" };

pub const MODULUS: u64 = (1 << 48) - 59;

#[derive(Clone, Copy)]
pub struct Toy;

pub fn random(seed: u64, count: usize) -> Vec<u64> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(0..MODULUS)).collect()
}

impl Field for Toy {
    type Element = u64;
    const ZERO: u64 = 0;
    const ONE: u64 = 1;

    fn add(&self, a: u64, b: u64) -> u64 {
        (a + b) % MODULUS
    }

    fn sub(&self, a: u64, b: u64) -> u64 {
        (a + MODULUS - b) % MODULUS
    }

    fn mul(&self, a: u64, b: u64) -> u64 {
        (u128::from(a) * u128::from(b) % u128::from(MODULUS)) as u64
    }

    fn inverse(&self, a: u64) -> u64 {
        let bits = (0..48).rev().map(|bit| ((MODULUS - 2) >> bit) & 1);
        bits.fold(1, |power, bit| self.mul(self.mul(power, power), if bit == 1 { a } else { 1 }))
    }

    fn times(&self, a: u64, factor: Integer) -> u64 {
        self.mul(a, factor.modulo(MODULUS))
    }

    fn bits(&self) -> f64 {
        48.0
    }

    fn encoded_length(&self) -> usize {
        8
    }

    fn encode(&self, a: u64, bytes: &mut Vec<u8>) {
        bytes.extend(a.to_le_bytes());
    }

    fn decode(&self, bytes: &[u8]) -> Option<u64> {
        Some(u64::from_le_bytes(bytes.try_into().ok()?)).filter(|&value| value < MODULUS)
    }

    fn sample(&self, stream: &mut blake3::OutputReader) -> u64 {
        let mut bytes = [0; 8];
        stream.fill(&mut bytes[..6]);
        self.decode(&bytes).unwrap_or_else(|| self.sample(stream))
    }
}

type Block = [u64; LANES];

impl PackedField for Toy {
    type Block = Block;
    type Factor = u64;

    fn pack(&self, elements: Block) -> Block {
        elements
    }

    fn unpack(&self, block: &Block) -> Block {
        *block
    }

    fn factor(&self, element: u64) -> u64 {
        element
    }

    fn add_blocks<S: Simd>(&self, _: S, a: &Block, b: &Block) -> Block {
        std::array::from_fn(|lane| self.add(a[lane], b[lane]))
    }

    fn sub_blocks<S: Simd>(&self, _: S, a: &Block, b: &Block) -> Block {
        std::array::from_fn(|lane| self.sub(a[lane], b[lane]))
    }

    fn mul_add<S: Simd>(&self, _: S, a: &Block, b: &Block, addend: &Block) -> Block {
        std::array::from_fn(|lane| self.add(self.mul(a[lane], b[lane]), addend[lane]))
    }

    fn scale_add<S: Simd>(&self, simd: S, factor: &u64, a: &Block, addend: &Block) -> Block {
        self.mul_add(simd, &[*factor; LANES], a, addend)
    }

    fn interpolate_blocks<S: Simd>(&self, _: S, low: &Block, high: &Block, at: &u64) -> Block {
        std::array::from_fn(|lane| self.interpolate(low[lane], high[lane], *at))
    }
}
