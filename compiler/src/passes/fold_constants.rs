//! Computes what depends on no input, and applies identities: `x * 0`, `x * 1`, `x + 0`, `x - x`,
//! `x / 1`, `(x * a) * b`, and moves of data that move nothing.

use super::Rewrite;
use crate::diagnostic::Diagnostic;
use crate::ir::{Node, NodeId, Op, Program};
use crate::layered::Strides;
use crate::limits;
use crate::tensor::{Tensor, row_major_steps};

pub fn fold_constants(program: &Program) -> Result<Program, Diagnostic> {
    let mut rewrite = Rewrite::of(program);
    // Other programs have had every element counted already.
    let mut room = program.signature.tokens.map_or(usize::MAX, |_| limits::TOTAL_ELEMENTS);
    for (id, node) in program.nodes() {
        let operands = rewrite.operands(id);
        let folded = fold(&mut rewrite.new, node, operands, &mut room)?;
        rewrite.replace(id, folded);
    }
    Ok(rewrite.finish())
}

fn fold(
    new: &mut Program,
    node: &Node,
    mut operands: Vec<NodeId>,
    room: &mut usize,
) -> Result<NodeId, Diagnostic> {
    if let Op::View(_) | Op::Reshape = node.op {
        // Both read their operand as a flat list, whatever its shape.
        if new.node(operands[0]).op == Op::Reshape {
            operands = new.operands(operands[0]);
        }
        let from = new.node(operands[0]);
        if from.shape == node.shape && keeps_order(node) {
            return Ok(operands[0]);
        }
        let is_constant = matches!(from.op, Op::Constant(_));
        if is_constant && from.size() <= node.size() && node.op != Op::Reshape {
            return Ok(new.push(node.clone(), &operands));
        }
        if let Some(&[value]) = in_memory(new, operands[0]) {
            return Ok(filled(new, node, value));
        }
    }
    if !operands.is_empty() && operands.iter().all(|&id| new.underlying_constant(id).is_some()) {
        let sizes = operands.iter().map(|&id| new.node(id).size()).chain([node.size()]);
        *room = room.checked_sub(sizes.fold(0, usize::saturating_add)).ok_or_else(|| {
            Diagnostic::new(&node.span, "this constant is too large to compute for every position")
                .help("combine constants with each other before they meet the tokens")
        })?;
        let tensors: Vec<_> = operands.iter().filter_map(|&id| new.constant(id)).collect();
        let tensor = node.evaluate(&tensors.iter().collect::<Vec<_>>())?;
        return Ok(new.push(Node { op: Op::Constant(tensor.into()), ..node.clone() }, &[]));
    }
    let simpler = match operands[..] {
        [left, right] => identity(new, node, left, right),
        _ => None,
    };
    Ok(simpler.unwrap_or_else(|| new.push(node.clone(), &operands)))
}

fn keeps_order(node: &Node) -> bool {
    let Op::View(view) = &node.op else { return true };
    let mut axes = node.shape.iter().zip(&view.steps).zip(row_major_steps(&node.shape));
    view.offset == 0 && axes.all(|((&length, &step), plain)| length == 1 || step == plain)
}

fn identity(new: &mut Program, node: &Node, left: NodeId, right: NodeId) -> Option<NodeId> {
    match (&node.op, uniform(new, left), uniform(new, right)) {
        (Op::Add | Op::Sub, _, Some(0.0)) | (Op::Mul | Op::Div, _, Some(1.0)) => Some(left),
        (Op::Add, Some(0.0), _) | (Op::Mul, Some(1.0), _) => Some(right),
        (Op::Mul | Op::MatMul, Some(0.0), _) | (Op::Mul | Op::MatMul, _, Some(0.0)) => {
            Some(filled(new, node, 0.0))
        }
        (Op::Sub, ..) if left == right => Some(filled(new, node, 0.0)),
        (Op::Mul, Some(factor), _) => merge_factors(new, node, right, factor),
        (Op::Mul, _, Some(factor)) => merge_factors(new, node, left, factor),
        _ => None,
    }
}

/// Each factor would cost a ciphertext its own bits of modulus.
fn merge_factors(new: &mut Program, node: &Node, product: NodeId, factor: f64) -> Option<NodeId> {
    if new.node(product).op != Op::Mul {
        return None;
    }
    let inner = new.operands(product);
    let (value, both) =
        (0..2).find_map(|i| Some((inner[1 - i], factor * uniform(new, inner[i])?)))?;
    both.is_normal().then(|| {
        let both = filled(new, node, both);
        new.push(node.clone(), &[value, both])
    })
}

fn in_memory(program: &Program, id: NodeId) -> Option<&[f64]> {
    program.underlying_constant(id)?.tensor.in_memory()
}

/// The value of a constant whose elements are all equal.
fn uniform(program: &Program, id: NodeId) -> Option<f64> {
    let (&first, rest) = in_memory(program, id)?.split_first()?;
    rest.iter().all(|&value| value == first).then_some(first)
}

/// `value`, broadcast to the shape of `like`.
fn filled(new: &mut Program, like: &Node, value: f64) -> NodeId {
    let node = |op, shape| Node { op, shape, name: None, ..like.clone() };
    let scalar = new.push(node(Op::Constant(Tensor::scalar(value).into()), Vec::new()), &[]);
    if like.shape.is_empty() {
        return scalar;
    }
    let view = Op::View(Strides { offset: 0, steps: vec![0; like.shape.len()] });
    new.push(node(view, like.shape.clone()), &[scalar])
}
