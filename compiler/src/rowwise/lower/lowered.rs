//! A row program with its places in the source, its chunks and the way to its weights.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::ir::Constant;
use crate::rowwise::{Chunk, Parameters, RealProgram, Reals};
use crate::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub struct Lowered {
    pub program: RealProgram,
    /// Where each node comes from.
    pub spans: Vec<Span>,
    /// Where each chunk starts: the circuit's name or a `chunk;`.
    pub starts: Vec<Span>,
    pub(super) is_over_tokens: bool,
    pub(super) constants: Vec<(Constant, Span)>,
    pub(super) matrices: Vec<(Constant, Span)>,
}

impl Lowered {
    /// Reads the weights into memory, and fails if one is not finite.
    pub fn parameters(&self) -> Result<Parameters<f64>, Diagnostic> {
        self.parameters_by(|matrix, span| Ok(Arc::new(matrix.read(span)?)))
    }

    /// The same, but the matrices stay where they are stored, and each pass reads them again.
    pub fn streamed_parameters(&self) -> Result<Parameters<f64>, Diagnostic> {
        self.parameters_by(Constant::stream)
    }

    /// The most entries that a streamed matrix opens at a time.
    pub fn largest_band(&self) -> usize {
        let stores = self.matrices.iter().map(|(matrix, _)| matrix.tensor.store());
        stores.map(|store| store.band().min(store.size())).max().unwrap_or(0)
    }

    fn parameters_by(
        &self,
        open: impl Fn(&Constant, &Span) -> Result<Reals, Diagnostic> + Sync,
    ) -> Result<Parameters<f64>, Diagnostic> {
        let mut constants = Vec::with_capacity(self.program.constants);
        for (constant, span) in &self.constants {
            constant.read(span)?;
            constants.extend_from_slice(constant.tensor.values());
        }
        let matrices = self.matrices.par_iter().map(|(matrix, span)| open(matrix, span));
        // Collected first, so that the error is the earliest on any thread count.
        let matrices = matrices.collect::<Vec<_>>().into_iter().try_collect()?;
        Ok(Parameters { constants, matrices })
    }

    pub fn chunks(&self) -> Vec<Chunk> {
        self.program.chunks(self.is_over_tokens)
    }
}
