//! Computes each value once: nodes with the same operation, shape and operands become the first.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use super::Rewrite;
use crate::ir::{NodeId, Op, Program};

#[derive(PartialEq)]
struct Key<'a> {
    op: &'a Op,
    shape: &'a [usize],
    operands: Vec<NodeId>,
}

// A program holds no NaN.
impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::mem::discriminant(self.op), self.shape, &self.operands).hash(state);
        // Adding zero turns -0 into the 0 that it equals.
        let mut hash_all =
            |values: &[f64]| values.iter().for_each(|x| (x + 0.0).to_bits().hash(state));
        match self.op {
            Op::Constant(constant) => constant.tensor.hash(state),
            Op::Assume(bounds) => [&bounds.low, &bounds.high].into_iter().for_each(|x| hash_all(x)),
            Op::View(view) => view.hash(state),
            Op::Input(input) => input.hash(state),
            _ => {}
        }
    }
}

#[expect(clippy::mutable_key_type, reason = "a stored tensor's cache is no part of its hash")]
pub fn merge_common_subexpressions(program: &Program) -> Program {
    let mut seen = HashMap::new();
    let mut rewrite = Rewrite::of(program);
    for (id, node) in program.nodes() {
        let operands = rewrite.operands(id);
        let mut key = Key { op: &node.op, shape: &node.shape, operands: operands.clone() };
        if matches!(node.op, Op::Add | Op::Mul) {
            key.operands.sort();
        }
        match seen.entry(key) {
            Entry::Occupied(first) => rewrite.replace(id, *first.get()),
            Entry::Vacant(slot) => {
                slot.insert(rewrite.copy(id, &operands));
            }
        }
    }
    rewrite.finish()
}
