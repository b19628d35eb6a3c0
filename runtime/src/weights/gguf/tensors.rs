//! A GGUF file's tensors, of which a read decodes only the blocks that it touches.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anamnesis::{F32Out, GgufType, dequantize_gguf_blocks};
use safetensors::Dtype;
use vhec_compiler::rowwise::RealMatrix;
use vhec_compiler::tensor::{Stored, size};

use crate::weights::{Bytes, Mapped};

/// `None` unless the type's values are `f32`s, which [`Unpaired`] relies on.
pub fn stored(data: Bytes, shape: Vec<usize>, kind: GgufType) -> Option<Arc<dyn Stored>> {
    let dtype = match kind {
        GgufType::F32 => Dtype::F32,
        GgufType::F16 => Dtype::F16,
        GgufType::BF16 => Dtype::BF16,
        _ => return Some(Arc::new(Blocks::new(data, shape, kind)?)),
    };
    Some(Arc::new(Mapped::new(data, shape, dtype)?))
}

/// Runs of narrow integers that share their scales.
struct Blocks {
    data: Bytes,
    shape: Vec<usize>,
    kind: GgufType,
    block_bytes: usize,
    fingerprint: OnceLock<[u8; 32]>,
}

impl Blocks {
    fn new(data: Bytes, shape: Vec<usize>, kind: GgufType) -> Option<Self> {
        let (block_bytes, fingerprint) = (kind.type_size()?, OnceLock::new());
        // The reader can parse more types than it can decode.
        let blank = vec![0; block_bytes];
        dequantize_gguf_blocks::<F32Out, _>(&blank, kind, kind.block_size(), |_| Ok(())).ok()?;
        Some(Self { data, shape, kind, block_bytes, fingerprint })
    }
}

impl Stored for Blocks {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, elements: Range<usize>) -> RealMatrix {
        let block = self.kind.block_size();
        let (first, end) = (elements.start / block, elements.end.div_ceil(block));
        let data = self.data.part(first * self.block_bytes..end * self.block_bytes);
        let count = (end - first) * block;
        let mut values = Vec::with_capacity(count);
        dequantize_gguf_blocks::<F32Out, _>(data.bytes(), self.kind, count, |decoded| {
            values.extend(decoded.as_chunks().0.iter().copied().map(f32::from_le_bytes));
            Ok(())
        })
        .expect("these are whole blocks of a type that decodes");
        values.drain(..elements.start % block);
        values.truncate(elements.len());
        RealMatrix::Single(Arc::new(values))
    }

    fn fingerprint(&self) -> [u8; 32] {
        let context = || format!("vhec tensor of GGUF {}", self.kind);
        *self.fingerprint.get_or_init(|| blake3::derive_key(&context(), &self.data.digest()))
    }

    fn stamp(&self) -> Option<[u8; 32]> {
        self.data.stamp(&format!("GGUF {}", self.kind))
    }
}

/// Queries' or keys' weights in transformers' order, where rotary positions turn a head's row `i`
/// with row `i + head / 2`. The file has those as rows `2i` and `2i + 1`.
pub struct Unpaired {
    paired: Arc<dyn Stored>,
    head: usize,
}

impl Unpaired {
    pub fn new(paired: Arc<dyn Stored>, head: usize) -> Option<Self> {
        let fits = head.is_multiple_of(2) && paired.shape().first()?.is_multiple_of(head);
        fits.then_some(Self { paired, head })
    }
}

impl Stored for Unpaired {
    fn shape(&self) -> &[usize] {
        self.paired.shape()
    }

    fn read(&self, elements: Range<usize>) -> RealMatrix {
        let (width, half) = (size(&self.shape()[1..]), self.head / 2);
        let mut values = Vec::with_capacity(elements.len());
        while values.len() < elements.len() {
            let next = elements.start + values.len();
            let (row, column) = (next / width, next % width);
            let within = row % self.head;
            let start = (row - within + within % half * 2 + within / half) * width + column;
            let length = (width - column).min(elements.end - next);
            let RealMatrix::Single(part) = self.paired.read(start..start + length) else {
                unreachable!("a GGUF tensor is stored only if it holds `f32`s")
            };
            values.extend_from_slice((*part).as_ref());
        }
        RealMatrix::Single(Arc::new(values))
    }

    fn fingerprint(&self) -> [u8; 32] {
        let material = [&self.paired.fingerprint()[..], &(self.head as u64).to_le_bytes()].concat();
        blake3::derive_key("vhec tensor with unpaired rows", &material)
    }

    fn stamp(&self) -> Option<[u8; 32]> {
        Some(crate::container::checksum(&[&self.paired.stamp()?, &self.head.to_le_bytes()]))
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn random(kind: GgufType, rng: &mut StdRng) -> Arc<dyn Stored> {
        let length = kind.byte_size_for_n_elements(8 * 96).unwrap() as usize;
        let file: Vec<u8> = (0..length).map(|_| rng.random()).collect();
        stored(Bytes::of(&file), vec![8, 96], kind).unwrap()
    }

    fn bits(tensor: &dyn Stored, elements: Range<usize>) -> Vec<u32> {
        let RealMatrix::Single(values) = tensor.read(elements) else { panic!("widened") };
        (*values).as_ref().iter().map(|x| x.to_bits()).collect()
    }

    #[test]
    fn any_range_is_that_part_of_the_whole() {
        let mut rng = StdRng::seed_from_u64(1);
        for kind in [GgufType::BF16, GgufType::Q5_0, GgufType::Q4_K] {
            let paired = random(kind, &mut rng);
            let unpaired = Unpaired::new(paired.clone(), 4).unwrap();
            assert_ne!(paired.fingerprint(), unpaired.fingerprint());
            for tensor in [&*paired, &unpaired] {
                let whole = bits(tensor, 0..768);
                for _ in 0..100 {
                    let start = rng.random_range(0..768);
                    let part = start..rng.random_range(start..=768);
                    assert_eq!(bits(tensor, part.clone()), whole[part], "{kind}");
                }
            }
        }
    }
}
