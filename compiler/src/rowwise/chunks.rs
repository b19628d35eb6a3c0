//! The pieces between a program's cuts, and the values that pass from one to another.

use std::ops::Range;

use itertools::Itertools;

use super::{Id, Op, POSITION_COLUMN, Program};

#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub nodes: Range<Id>,
    /// The values that it reads from earlier chunks, and those that later chunks read from it.
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
    /// Whether it touches the public input or output.
    pub is_anchor: bool,
}

impl<N, P> Program<N, P> {
    /// Whether each node follows from the weights and the positions alone. Every chunk that needs
    /// such a value computes it, so it never crosses a cut.
    pub fn ambient(&self, is_over_tokens: bool) -> Vec<bool> {
        let mut ambient = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            ambient.push(match node.op {
                Op::Input { first } => {
                    is_over_tokens && (first, node.width) == (POSITION_COLUMN, 1)
                }
                Op::Embed { column, .. } => is_over_tokens && column == POSITION_COLUMN,
                _ => node.operands.iter().all(|&operand| ambient[operand]),
            });
        }
        ambient
    }

    pub fn chunks(&self, is_over_tokens: bool) -> Vec<Chunk> {
        let ambient = self.ambient(is_over_tokens);
        let ends = [&[0], &self.cuts[..], &[self.nodes.len()]].concat();
        let chunk = |(start, end): (Id, Id)| {
            let own = || (start..end).filter(|&id| !ambient[id]).map(|id| &self.nodes[id]);
            let operands = own().flat_map(|node| node.operands.iter().copied());
            Chunk {
                nodes: start..end,
                inputs: operands
                    .filter(|&id| id < start && !ambient[id])
                    .sorted()
                    .dedup()
                    .collect(),
                outputs: Vec::new(),
                is_anchor: own().any(|node| node.operands.is_empty())
                    || self.outputs.iter().any(|output| (start..end).contains(output)),
            }
        };
        let mut chunks = ends.into_iter().tuple_windows().map(chunk).collect_vec();
        for port in chunks.iter().flat_map(|chunk| chunk.inputs.clone()).sorted().dedup() {
            chunks[self.cuts.partition_point(|&cut| cut <= port)].outputs.push(port);
        }
        chunks
    }
}
