//! What the engine needs of a field. A field is a value, since moduli are chosen per circuit.

use std::fmt::Debug;

use bytemuck::Pod;
use vhec_compiler::layered::Integer;

use crate::simd::Simd;

/// A block holds the elements that differ in an index's last three bits.
pub const LANE_VARIABLES: usize = 3;
pub const LANES: usize = 1 << LANE_VARIABLES;

/// Scalar arithmetic, on elements that have one representation each.
pub trait Field: Copy + Send + Sync {
    type Element: Copy + Debug + Eq + Send + Sync;
    const ZERO: Self::Element;
    const ONE: Self::Element;

    fn add(&self, a: Self::Element, b: Self::Element) -> Self::Element;
    fn sub(&self, a: Self::Element, b: Self::Element) -> Self::Element;
    fn mul(&self, a: Self::Element, b: Self::Element) -> Self::Element;
    /// Zero for zero.
    fn inverse(&self, a: Self::Element) -> Self::Element;
    /// `a` times a whole number.
    fn times(&self, a: Self::Element, factor: Integer) -> Self::Element;

    /// The base-2 logarithm of the number of elements.
    fn bits(&self) -> f64;
    fn encoded_length(&self) -> usize;
    fn encode(&self, a: Self::Element, bytes: &mut Vec<u8>);
    /// Reads [`Field::encoded_length`] bytes, unless they are not what `encode` would write.
    fn decode(&self, bytes: &[u8]) -> Option<Self::Element>;
    /// Exactly uniform, if the stream is.
    fn sample(&self, stream: &mut blake3::OutputReader) -> Self::Element;

    /// A whole number below 2^53.
    fn number(&self, value: u64) -> Self::Element {
        self.times(Self::ONE, Integer(value as f64))
    }

    /// `low + at · (high − low)`.
    fn interpolate(
        &self,
        low: Self::Element,
        high: Self::Element,
        at: Self::Element,
    ) -> Self::Element {
        self.add(low, self.mul(at, self.sub(high, low)))
    }

    fn sum(&self, terms: impl IntoIterator<Item = Self::Element>) -> Self::Element {
        terms.into_iter().fold(Self::ZERO, |sum, term| self.add(sum, term))
    }

    /// The longer operand's excess counts for nothing.
    fn dot(&self, a: &[Self::Element], b: &[Self::Element]) -> Self::Element {
        self.sum(a.iter().zip(b).map(|(&a, &b)| self.mul(a, b)))
    }
}

/// Arithmetic on [`LANES`] elements at once. Implementations mark it `#[inline(always)]`.
pub trait PackedField: Field {
    /// Zero bytes are zero elements. An element may have several representations.
    type Block: Pod + Send + Sync;
    /// An element that is ready to multiply many blocks.
    type Factor: Copy + Send + Sync;

    fn pack(&self, elements: [Self::Element; LANES]) -> Self::Block;
    fn unpack(&self, block: &Self::Block) -> [Self::Element; LANES];
    fn factor(&self, element: Self::Element) -> Self::Factor;

    fn add_blocks<S: Simd>(&self, simd: S, a: &Self::Block, b: &Self::Block) -> Self::Block;
    fn sub_blocks<S: Simd>(&self, simd: S, a: &Self::Block, b: &Self::Block) -> Self::Block;
    /// `a · b + addend`.
    fn mul_add<S: Simd>(
        &self,
        simd: S,
        a: &Self::Block,
        b: &Self::Block,
        addend: &Self::Block,
    ) -> Self::Block;
    /// `factor · a + addend`.
    fn scale_add<S: Simd>(
        &self,
        simd: S,
        factor: &Self::Factor,
        a: &Self::Block,
        addend: &Self::Block,
    ) -> Self::Block;
    /// `low + at · (high − low)`.
    fn interpolate_blocks<S: Simd>(
        &self,
        simd: S,
        low: &Self::Block,
        high: &Self::Block,
        at: &Self::Factor,
    ) -> Self::Block;

    fn splat(&self, element: Self::Element) -> Self::Block {
        self.pack([element; LANES])
    }

    /// Pads the last block with zeros.
    fn pack_all(&self, elements: &[Self::Element]) -> Vec<Self::Block> {
        let lane = |chunk: &[Self::Element], at: usize| chunk.get(at).map_or(Self::ZERO, |&x| x);
        let block = |chunk| self.pack(std::array::from_fn(|at| lane(chunk, at)));
        elements.chunks(LANES).map(block).collect()
    }

    fn unpack_all(&self, blocks: &[Self::Block]) -> Vec<Self::Element> {
        blocks.iter().flat_map(|block| self.unpack(block)).collect()
    }
}
