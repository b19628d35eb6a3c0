//! Makes whatever follows an `assume` read the assumed value, so that it gains the tighter range.

use std::collections::HashMap;

use super::Rewrite;
use crate::ir::{NodeId, Op, Program};

/// Chains of `assume` nodes, each on the one before.
#[derive(Default)]
struct Chains {
    /// From an `assume` to the value that its chain starts at.
    start: HashMap<NodeId, NodeId>,
    /// From that value to the chain's last `assume` so far.
    latest: HashMap<NodeId, NodeId>,
}

impl Chains {
    fn start_of(&self, id: NodeId) -> NodeId {
        *self.start.get(&id).unwrap_or(&id)
    }

    fn redirect(&self, ids: &mut [NodeId]) {
        for id in ids {
            *id = *self.latest.get(&self.start_of(*id)).unwrap_or(id);
        }
    }
}

pub fn use_assumptions(program: &Program) -> Program {
    let mut chains = Chains::default();
    let mut rewrite = Rewrite::of(program);
    for (id, node) in program.nodes() {
        let mut operands = rewrite.operands(id);
        chains.redirect(&mut operands);
        let copy = rewrite.copy(id, &operands);
        if let Op::Assume(_) = node.op {
            let start = chains.start_of(operands[0]);
            chains.start.insert(copy, start);
            chains.latest.insert(start, copy);
        }
    }
    let mut program = rewrite.finish();
    chains.redirect(&mut program.outputs);
    program
}
