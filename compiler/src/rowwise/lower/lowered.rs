//! A row program with its places in the source, its chunks and the way to its weights.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::ir::Constant;
use crate::rowwise::{Id, Op, Parameters, RealProgram, Reals};
use crate::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub struct Lowered {
    pub program: RealProgram,
    /// Where each node comes from.
    pub spans: Vec<Span>,
    /// Where each chunk starts: the circuit's name or a `chunk;`.
    pub(super) starts: Vec<Span>,
    pub(super) constants: Vec<(Constant, Span)>,
    pub(super) matrices: Vec<(Constant, Span)>,
}

/// The nodes between two cuts.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub nodes: Range<Id>,
    /// The `chunk;` before it, or the circuit's name.
    pub span: Span,
    /// The nodes of earlier chunks that it reads.
    pub inputs: Vec<Id>,
    /// Its nodes that later chunks read.
    pub outputs: Vec<Id>,
    /// Whether it reads a public input or gives an output.
    pub is_anchor: bool,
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
        let RealProgram { nodes, cuts, outputs, .. } = &self.program;
        let ends = [&[0], &cuts[..], &[nodes.len()]].concat();
        let chunk = |((start, end), span): ((Id, Id), &Span)| Chunk {
            nodes: start..end,
            span: span.clone(),
            inputs: (nodes[start..end].iter().flat_map(|node| node.operands.iter().copied()))
                .filter(|&operand| operand < start)
                .sorted()
                .dedup()
                .collect(),
            outputs: Vec::new(),
            is_anchor: outputs.iter().any(|output| (start..end).contains(output))
                || (nodes[start..end].iter())
                    .any(|node| matches!(node.op, Op::Input { .. } | Op::Embed { .. })),
        };
        let mut chunks =
            ends.into_iter().tuple_windows().zip(&self.starts).map(chunk).collect_vec();
        for port in chunks.iter().flat_map(|chunk| chunk.inputs.clone()).sorted().dedup() {
            chunks[cuts.partition_point(|&cut| cut <= port)].outputs.push(port);
        }
        chunks
    }
}
