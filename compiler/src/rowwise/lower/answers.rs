//! Drops what nothing needs, and moves to `Answers` what no later row looks back at, so that logits
//! are computed only where a token is generated.

use itertools::Itertools;

use super::Lowered;
use super::rows::Rows;
use crate::ir;
use crate::rowwise::{Along, Domain, Node, Op, Real, RealProgram};

/// Whether the operation can give only `Rows`.
fn gives_all_rows(op: &Op<f64, Real>) -> bool {
    matches!(op, Op::Input { .. } | Op::Embed { .. } | Op::Mix | Op::Sum(Along::Keys))
}

/// The domain that each node is needed in.
fn demands(program: &RealProgram) -> Vec<Option<Domain>> {
    let mut demands = vec![None; program.nodes.len()];
    program.outputs.iter().for_each(|&id| demands[id] = Some(Domain::Answers));
    for (id, node) in program.nodes.iter().enumerate().rev() {
        let is_promise = matches!(node.op, Op::Primitive(Real::Assume(_)));
        let Some(wanted) = demands[id].or(is_promise.then_some(Domain::Answers)) else { continue };
        let can_narrow = node.domain == Domain::Rows && !gives_all_rows(&node.op);
        let domain = if can_narrow { wanted } else { node.domain };
        demands[id] = Some(domain);
        for &operand in &node.operands {
            let is_narrow = domain == Domain::Answers && demands[operand] != Some(Domain::Rows);
            demands[operand] = Some(if is_narrow { Domain::Answers } else { Domain::Rows });
        }
    }
    demands
}

pub fn finish(rows: Rows, source: &ir::Program) -> Lowered {
    let Rows { program: old, origins, constants, matrices, .. } = rows;
    let mut program = RealProgram { nodes: Vec::new(), outputs: Vec::new(), ..old.clone() };
    let (mut moved, mut narrowed) = (vec![0; old.nodes.len()], vec![None; old.nodes.len()]);
    // For each new node, the old one whose place it has.
    let mut parents = Vec::new();
    let mut in_answers = |program: &mut RealProgram, old: usize, new: usize| {
        let Node { domain, width, .. } = program.nodes[new];
        let spread = || program.push(Op::Spread, &[new], Domain::Answers, width);
        if domain == Domain::Rows { *narrowed[old].get_or_insert_with(spread) } else { new }
    };
    for (id, (node, domain)) in old.nodes.iter().zip(demands(&old)).enumerate() {
        let Some(domain) = domain else { continue };
        let operands = node.operands.iter().map(|&operand| match domain {
            Domain::Answers => in_answers(&mut program, operand, moved[operand]),
            _ => moved[operand],
        });
        let operands = operands.collect_vec();
        moved[id] = program.push(node.op.clone(), &operands, domain, node.width);
        parents.resize(program.nodes.len(), id);
    }
    let last = parents[parents.len() - 1];
    program.outputs =
        old.outputs.iter().map(|&id| in_answers(&mut program, id, moved[id])).collect();
    parents.resize(program.nodes.len(), last);

    let mut starts = vec![source.span.clone()];
    for (id, (before, chunk)) in (1..).zip(parents.iter().map(|&id| origins[id].1).tuple_windows())
    {
        if before != chunk {
            program.cuts.push(id);
            starts.push(source.cuts[chunk - 1].clone());
        }
    }
    let spans = parents.iter().map(|&id| origins[id].0.clone()).collect();
    let is_over_tokens = source.signature.tokens.is_some();
    Lowered { program, spans, starts, is_over_tokens, constants, matrices }
}
