//! The quantised model, as the cache keeps it: every matrix's mantissas as 16-bit integers, which
//! stay in the mapped file, and then everything else.

use std::ops::Range;
use std::sync::Arc;

use vhec_compiler::quantise::{Codec, Quantised, Scale};
use vhec_compiler::rowwise::{IntegerMatrix, IntegerProgram, Layout, Parameters, Table, execute};

use super::generate::Generator;
use super::parts::parts;
use super::task::rows_of;
use super::{Generation, Watch};
use crate::cache::Entry;
use crate::container::encode;
use crate::{Digest, Error, Progress, Prompts, Result, Rows};

/// The integer program that is served and proved, with its weights.
pub struct Model {
    program: IntegerProgram,
    parameters: Parameters<i64>,
    codec: Codec,
    pub(crate) error_bounds: Option<Vec<f64>>,
    digest: Digest,
}

/// Each matrix starts on a cache line.
const ALIGNMENT: usize = 64;

struct Mantissas {
    entry: Arc<Entry>,
    bytes: Range<usize>,
}

impl AsRef<[i16]> for Mantissas {
    fn as_ref(&self) -> &[i16] {
        bytemuck::cast_slice(&self.entry[self.bytes.clone()])
    }
}

impl Model {
    pub(crate) fn write(
        model: &Quantised,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Parameters { constants, matrices } = &model.parameters;
        for matrix in matrices {
            let bytes: &[u8] = bytemuck::cast_slice((*matrix.mantissas).as_ref());
            write(bytes)?;
            write(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])?;
        }
        let multipliers: Vec<_> = matrices.iter().map(|matrix| &matrix.multipliers).collect();
        let rest =
            encode(&(&model.program, &model.codec, &model.error_bounds, constants, multipliers));
        write(&rest)?;
        write(&(rest.len() as u64).to_le_bytes())
    }

    pub(crate) fn read(entry: Entry) -> Result<Self> {
        Self::decode(Arc::new(entry)).ok_or_else(|| {
            Error::refused("the cached model was written by another build of vhec")
                .with_help("delete the cache folder, or set VHE_CACHE to another")
        })
    }

    fn decode(entry: Arc<Entry>) -> Option<Self> {
        let (contents, length) = entry.split_last_chunk()?;
        let split = contents.len().checked_sub(u64::from_le_bytes(*length) as usize)?;
        let (program, codec, error_bounds, constants, multipliers): (
            IntegerProgram,
            _,
            _,
            _,
            Vec<_>,
        ) = postcard::from_bytes(&contents[split..]).ok()?;
        let (mut matrices, mut start) = (Vec::new(), 0);
        for (&[rows, columns], multipliers) in program.matrices.iter().zip(multipliers) {
            let bytes = start..start + rows * columns * size_of::<i16>();
            start = bytes.end.next_multiple_of(ALIGNMENT);
            let mantissas = Arc::new(Mantissas { entry: Arc::clone(&entry), bytes });
            matrices.push(IntegerMatrix { mantissas, multipliers });
        }
        let (parameters, digest) = (Parameters { constants, matrices }, entry.digest);
        (start == split).then_some(Self { program, parameters, codec, error_bounds, digest })
    }

    pub fn program(&self) -> &IntegerProgram {
        &self.program
    }

    pub fn parameters(&self) -> &Parameters<i64> {
        &self.parameters
    }

    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// Covers the program, its scales and every weight.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// What a proof of `prompts` would say. They come from the circuit's [`super::TokenTerms`].
    pub fn generate(
        &self,
        prompts: &Prompts,
        watch: Option<Watch>,
        progress: Progress,
    ) -> Vec<Generation> {
        let watch = watch.map(|watch| watch as Watch);
        Generator { watch, ..self.generator() }.all(prompts, progress)
    }

    /// What a proof of `rows` would say. They were read for the circuit's signature.
    pub fn run(&self, rows: &Rows) -> Vec<Vec<f64>> {
        let parts = parts(&self.program, &Layout::independent(rows.count()).sequences);
        let outputs = parts.into_iter().map(|part| self.evaluate(&rows.table(part)));
        outputs.flat_map(|outputs| rows_of(&self.codec.decode(&outputs))).collect()
    }

    pub(crate) fn evaluate(&self, rows: &Table<f64>) -> Table<i64> {
        let (layout, inputs) = (Layout::independent(rows.height()), self.codec.encode(rows));
        execute(&self.program, &self.parameters, &layout, &inputs, &mut |_, _| {})
    }

    pub(crate) fn generator(&self) -> Generator<'_, i64, vhec_compiler::rowwise::Integer> {
        let scale = match self.codec {
            Codec::Tokens { logits, .. } => logits.scale,
            Codec::Reals { .. } => Scale::IDENTITY,
        };
        Generator { program: &self.program, parameters: &self.parameters, scale, watch: None }
    }
}
