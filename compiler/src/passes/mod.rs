//! Rewrites of the tensor IR that keep its meaning over the reals.

mod common_subexpressions;
mod dead_code;
mod fold_constants;
mod use_assumptions;

pub use common_subexpressions::merge_common_subexpressions;
pub use dead_code::remove_dead_code;
pub use fold_constants::fold_constants;
pub use use_assumptions::use_assumptions;

use crate::diagnostic::Diagnostic;
use crate::ir::{NodeId, Program};

/// Merging exposes folds (`a * b - a * b`) and folds expose merges. The cap keeps the time linear.
const ROUNDS: usize = 4;

pub fn optimise(program: &Program) -> Result<Program, Diagnostic> {
    // First, so that nothing after an `assume` is merged with its twin from before it.
    let mut program = use_assumptions(program);
    for _ in 0..ROUNDS {
        let nodes_before = program.node_count();
        program = use_assumptions(&merge_common_subexpressions(&program));
        program = remove_dead_code(&fold_constants(&program)?);
        if program.node_count() == nodes_before {
            break;
        }
    }
    Ok(program)
}

/// A program that is built from another, one node at a time in order.
struct Rewrite<'a> {
    old: &'a Program,
    new: Program,
    /// What each old node became.
    moved: Vec<NodeId>,
}

impl<'a> Rewrite<'a> {
    fn of(old: &'a Program) -> Self {
        let new = old.emptied();
        Self { old, new, moved: vec![NodeId::end(); old.node_count()] }
    }

    /// An old node's operands, in the new program.
    fn operands(&self, old: NodeId) -> Vec<NodeId> {
        self.old.operands(old).iter().map(|operand| self.moved[operand.index()]).collect()
    }

    fn replace(&mut self, old: NodeId, new: NodeId) {
        self.moved[old.index()] = new;
    }

    fn copy(&mut self, old: NodeId, operands: &[NodeId]) -> NodeId {
        let new = self.new.push(self.old.node(old).clone(), operands);
        self.replace(old, new);
        new
    }

    fn finish(mut self) -> Program {
        self.new.outputs = self.old.outputs.iter().map(|id| self.moved[id.index()]).collect();
        self.new
    }
}
