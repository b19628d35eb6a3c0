//! Tensor IR to row programs.
//!
//! A tensor of a circuit over tokens has one axis that counts tokens, and attention's scores have
//! another that counts keys. Neither is ever written out: each operation finds those axes in its
//! operands ([`frame`]), works on the rest as on one row ([`rows`]), and puts them back. A circuit
//! on real inputs has no such axes, and its whole request is the row.

mod answers;
mod frame;
mod lowered;
mod operations;
mod products;
mod reductions;
mod refusal;
mod rows;

pub use lowered::Lowered;
use rows::{Rows, Value};

use super::{Domain, MAX_WIDTH, POSITION_COLUMN};
use crate::ir::{self, NodeId};
use crate::{Diagnostic, Span};

struct Lowerer<'a> {
    source: &'a ir::Program,
    /// The length of a token axis.
    capacity: usize,
    rows: Rows,
    /// One for each node of the source so far.
    values: Vec<Value>,
}

/// A value of the source, with its shape.
#[derive(Clone)]
struct Operand<'a> {
    value: Value,
    shape: &'a [usize],
}

/// Reads no large weight. Fails if a position would depend on a later one.
pub fn lower(source: &ir::Program) -> Result<Lowered, Diagnostic> {
    let tokens = source.signature.tokens;
    let inputs = tokens.map_or(source.signature.input_width(), |_| POSITION_COLUMN + 1);
    let mut lowerer = Lowerer {
        source,
        capacity: tokens.map_or(1, |tokens| tokens.capacity),
        rows: Rows::new(inputs, &source.span),
        values: Vec::with_capacity(source.node_count()),
    };
    for (id, node) in source.nodes() {
        let first = lowerer.rows.program.nodes.len();
        lowerer.rows.move_to(&node.span, node.chunk);
        let value = lowerer.translate(id)?;
        lowerer.values.push(value);
        if let Some(wide) = lowerer.rows.program.nodes[first..].iter().find(|n| n.width > MAX_WIDTH)
        {
            return Err(refusal::too_wide(&node.span, wide.width));
        }
    }
    for &id in &source.outputs {
        lowerer.rows.move_to(&source.node(id).span, lowerer.rows.chunk);
        let output = lowerer.operand(id);
        let row = lowerer.row(&output, lowerer.frame(&[&output])?)?;
        let output = lowerer.rows.place(&row, Domain::Rows);
        lowerer.rows.program.outputs.push(output);
    }
    let lowered = answers::finish(lowerer.rows, source);
    lowered.program.validate().map_err(|cause| refusal::too_large(&source.span, &cause))?;
    Ok(lowered)
}

impl<'a> Lowerer<'a> {
    fn operand(&self, id: NodeId) -> Operand<'a> {
        Operand { value: self.values[id.index()].clone(), shape: &self.source.node(id).shape }
    }

    fn span(&self) -> &Span {
        &self.rows.span
    }
}
