//! Finds a request for unused slots: one that is in range and keeps every `assume`.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Canary;
use crate::Diagnostic;
use crate::ir::{Interpreter, Node, NodeId, Op, Program};
use crate::ranges::Interval;

/// An overflow would have to leave all of them in place to go unseen.
const CANARY_SLOTS: usize = 4;
/// The search evaluates about this many elements and terms before it gives up.
const SEARCH_WORK: usize = 1 << 28;
const SEARCH_STEPS: (usize, usize) = (16, 50_000);

/// The filler, and the canary if there is an assumption to break.
pub fn filler(program: &Program) -> Result<(Vec<f64>, Option<Canary>), Diagnostic> {
    let ranges = (program.signature.inputs.iter())
        .flat_map(|input| (0..input.size()).map(|at| input.bounds.at(at)))
        .collect_vec();
    let assumptions = program.nodes().filter(|(_, node)| matches!(node.op, Op::Assume(_)));
    let assumptions = assumptions.map(|(id, _)| id).collect_vec();
    if assumptions.is_empty() {
        return Ok((ranges.iter().map(|&range| between(range, 0.5)).collect(), None));
    }
    let row = nearest_row(program, assumptions, &ranges);
    let answer = Interpreter::new(program).run(&row).map_err(|broken| {
        Diagnostic::new(broken.span(), "found no request that keeps every `assume`")
            .label(format!("in the nearest, {}", broken.message()))
            .help("unused slots need such a request: widen this range, or narrow the inputs' ranges around a typical row")
    })?;
    Ok((row, Some(Canary { slots: CANARY_SLOTS, answer })))
}

fn between(range: Interval, share: f64) -> f64 {
    (range.low * (1.0 - share) + range.high * share).clamp(range.low, range.high)
}

/// Tries the obvious rows, then walks downhill from the best by random steps of every size.
fn nearest_row(program: &Program, assumptions: Vec<NodeId>, ranges: &[Interval]) -> Vec<f64> {
    let assumed = (assumptions.iter().map(|&id| program.node(id)))
        .flat_map(|node| match &node.op {
            Op::Assume(bounds) => (0..node.size()).map(|at| bounds.at(at)).collect(),
            _ => Vec::new(),
        })
        .collect_vec();
    let unchecked = without_checks(program, assumptions);
    let mut interpreter = Interpreter::new(&unchecked);
    let mut violation = |row: &[f64]| {
        interpreter.run(row).map_or(f64::INFINITY, |values| {
            let outside = |(value, range): (&f64, &Interval)| {
                (value - value.clamp(range.low, range.high)).abs()
            };
            values.iter().zip(&assumed).map(outside).sum()
        })
    };

    let at = |share| ranges.iter().map(|&range| between(range, share)).collect_vec();
    let zero = ranges.iter().map(|range| 0f64.clamp(range.low, range.high)).collect_vec();
    let mut one_hot = at(0.0);
    one_hot[0] = ranges[0].high;
    let starts = [at(0.5), zero, at(0.0), at(1.0), one_hot].map(|row| (violation(&row), row));
    let (mut least, mut best) =
        starts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();

    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    for _ in 0..(SEARCH_WORK / work(program)).clamp(SEARCH_STEPS.0, SEARCH_STEPS.1) {
        if least == 0.0 {
            break;
        }
        // Long steps are the commonest, and a step moves anything from one number to all.
        let step = libm::exp2(-30.0 * random.random::<f64>() * random.random::<f64>());
        let moved = libm::pow(ranges.len() as f64, -random.random::<f64>());
        let row = (best.iter().zip(ranges))
            .map(|(&value, range)| {
                let shift = (2.0 * random.random::<f64>() - 1.0) * step * range.width();
                let shift = if random.random::<f64>() < moved { shift } else { 0.0 };
                (value + shift).clamp(range.low, range.high)
            })
            .collect_vec();
        let found = violation(&row);
        if found <= least {
            (least, best) = (found, row);
        }
    }
    best
}

/// The program whose outputs are the assumed values, whatever they come to.
fn without_checks(program: &Program, assumptions: Vec<NodeId>) -> Program {
    let mut unchecked = Program::new(program.signature.clone(), program.span.clone());
    for (id, node) in program.nodes() {
        let op = if matches!(node.op, Op::Assume(_)) { Op::Reshape } else { node.op.clone() };
        unchecked.push(Node { op, ..node.clone() }, &program.operands(id));
    }
    unchecked.outputs = assumptions;
    unchecked
}

/// Roughly what one row costs the interpreter, in multiplications.
fn work(program: &Program) -> usize {
    let of_node = |(id, node): (NodeId, &Node)| match node.op {
        Op::MatMul => {
            node.size() * program.node(program.operands(id)[0]).shape[node.shape.len() - 1]
        }
        _ => node.size() + 64,
    };
    program.nodes().map(of_node).sum()
}
