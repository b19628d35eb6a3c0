//! The quantised model, as the cache keeps it: one entry for the program, which names an entry for
//! each matrix. Mantissas stay in their mapped files.

use std::fmt::Display;
use std::sync::Arc;

use vhec_compiler::quantise::{Codec, Quantised, Scale};
use vhec_compiler::rowwise::{IntegerMatrix, IntegerProgram, Layout, Parameters, Table, execute};

use super::generate::Generator;
use super::matrices::{Mantissas, Place};
use super::parts::parts;
use super::task::rows_of;
use super::{Generation, Watch};
use crate::cache::{Entry, Shelf};
use crate::container::encode;
use crate::{Cache, Digest, Progress, Prompts, Result, Rows, memory};

/// The integer program that is served and proved, with its weights.
pub struct Model {
    program: IntegerProgram,
    parameters: Parameters<i64>,
    codec: Codec,
    pub(crate) error_bounds: Option<Vec<f64>>,
    digest: Digest,
    mapped: Vec<Arc<Mantissas>>,
}

impl Model {
    pub(super) fn encode(model: &Quantised, places: &[Place]) -> Vec<u8> {
        let Parameters { constants, matrices } = &model.parameters;
        let multipliers = matrices.iter().map(|matrix| &matrix.multipliers);
        let matrices: Vec<_> = multipliers.zip(places).collect();
        encode(&(&model.program, &model.codec, &model.error_bounds, constants, matrices))
    }

    /// Nothing if one of its matrices is missing or damaged.
    pub(super) fn read(entry: &Entry, cache: &Cache) -> Option<Self> {
        let (program, codec, error_bounds, constants, listed): (IntegerProgram, _, _, _, Vec<_>) =
            postcard::from_bytes(entry).ok()?;
        let open = |(&[rows, columns], (multipliers, place)): (&[usize; 2], (Vec<i64>, Place))| {
            let entry = cache.get(Shelf::Matrices, &place[0]).filter(|it| it.digest == place[1])?;
            let (words, mapped) = Mantissas::new(entry);
            Some((IntegerMatrix { mantissas: words.first(rows * columns), multipliers }, mapped))
        };
        let (matrices, mapped): (Vec<_>, Vec<_>) =
            program.matrices.iter().zip(listed).map(open).collect::<Option<_>>()?;
        let (parameters, digest) = (Parameters { constants, matrices }, entry.digest);
        let mapped = mapped.into_iter().flatten().collect();
        let model = Self { program, parameters, codec, error_bounds, digest, mapped };
        // Until a job says what it needs, it is given as much as the weights take.
        model.stay_beside(model.weight_bytes() as u64);
        Some(model)
    }

    /// Refuses a job that needs more than there is, and streams the weights if it leaves no room.
    pub(super) fn make_room(&self, bytes: u64, job: impl Display) -> Result<()> {
        memory::require(self.streamed(bytes), job)?;
        self.stay_beside(self.streamed(bytes));
        Ok(())
    }

    /// What a job of so many bytes takes with the model, if its weights are streamed.
    fn streamed(&self, bytes: u64) -> u64 {
        let rows: usize = self.program.matrices.iter().map(|[rows, _]| rows).sum();
        let held = (rows + self.program.constants) * size_of::<i64>();
        bytes + held as u64 + memory::bands(self.weight_bytes())
    }

    fn stay_beside(&self, bytes: u64) {
        let is_resident = memory::holds(bytes + self.weight_bytes() as u64);
        self.mapped.iter().for_each(|matrix| matrix.set_resident(is_resident));
    }

    fn weight_bytes(&self) -> usize {
        self.program.weights() * size_of::<i16>()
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
