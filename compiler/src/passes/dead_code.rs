//! Removes what no output needs. Inputs stay, and so does each `assume`, which is still checked.

use super::Rewrite;
use crate::ir::{Op, Program};

pub fn remove_dead_code(program: &Program) -> Program {
    let kept = program.nodes().filter(|(_, node)| matches!(node.op, Op::Input(_) | Op::Assume(_)));
    let needed = program.needed_by(kept.map(|(id, _)| id).chain(program.outputs.iter().copied()));
    let mut rewrite = Rewrite::of(program);
    for (id, _) in program.nodes().filter(|(id, _)| needed[id.index()]) {
        rewrite.copy(id, &rewrite.operands(id));
    }
    rewrite.finish()
}
