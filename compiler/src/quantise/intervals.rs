//! Extents that hold every exact value, for inputs in range that keep each `assume`.
//!
//! A decision may go either way near a tie, so none is taken as known.

use itertools::{Itertools, izip};

use super::Circuit;
use super::builder::{Built, NARROW};
use super::extent::{Extent, LARGEST};
use crate::Diagnostic;
use crate::ir::kernels::Element;
use crate::ranges::Interval;
use crate::rowwise::{Along, Function, Id, Op, Real, RealMatrix, view_sources};

pub fn extents(circuit: Circuit<'_>) -> Built<Vec<Extent>> {
    let mut extents = Vec::new();
    for id in 0..circuit.program.nodes.len() {
        let extent = Extent::new(ranges(circuit, &extents, id)?);
        let hull = extent.hull();
        if hull.magnitude() >= LARGEST {
            let error = Diagnostic::new(&circuit.spans[id], "this is too large to compute");
            let bits = libm::log2(hull.magnitude()).min(1024.0);
            return Err(error.label(format!("needs {bits:.0} bits or more")).help(NARROW));
        }
        extents.push(extent);
    }
    Ok(extents)
}

fn ranges(circuit: Circuit<'_>, extents: &[Extent], id: Id) -> Built<Vec<Interval>> {
    let (node, span) = (&circuit.program.nodes[id], &circuit.spans[id]);
    let operands = node.operands.iter().map(|&id| &extents[id].ranges[..]).collect_vec();
    let (x, columns) = (operands.first().copied().unwrap_or_default(), 0..node.width);
    Ok(match node.op {
        Op::Input { first } => {
            let inputs = circuit.signature.inputs.iter();
            let ranges = inputs.flat_map(|input| (0..input.size()).map(|at| input.bounds.at(at)));
            ranges.skip(first).take(node.width).collect()
        }
        Op::Constant { first } => {
            columns.map(|at| Interval::point(circuit.parameters.constants[first + at])).collect()
        }
        Op::Linear { ref factors, offset } => {
            let column = |at: usize| {
                let terms = izip!(factors, &operands).map(|(&k, x)| Interval::point(k) * x[at]);
                total(terms) + Interval::point(offset)
            };
            columns.map(column).collect()
        }
        Op::Mul if node.operands[0] == node.operands[1] => x.iter().map(|x| x.square()).collect(),
        Op::Mul => {
            columns.map(|at| x[at] * operands[1][at / (x.len() / operands[1].len())]).collect()
        }
        Op::View { ref shape, ref strides } => super::value::pick(x, &view_sources(shape, strides)),
        Op::Concat => operands.concat(),
        Op::Spread => x.into(),
        Op::Sum(Along::Run(run)) => {
            let floor = if sums_a_softmax(circuit, id, run) { 1.0 } else { f64::NEG_INFINITY };
            let sums = x.chunks(run).map(|run| total(run.iter().copied()));
            sums.map(|sum| Interval { low: sum.low.max(floor), ..sum }).collect()
        }
        Op::Max(Along::Run(run)) => x.chunks(run).map(maximum).collect(),
        Op::Shortfall(Along::Run(run)) => {
            let maxima = x.chunks(run).map(maximum).collect_vec();
            columns.map(|at| Interval { low: 0.0, high: (maxima[at / run] - x[at]).high }).collect()
        }
        Op::ArgMax { run } => vec![Interval { low: 0.0, high: (run - 1) as f64 }; node.width],
        Op::MatMul { matrix } => {
            let [_, columns] = circuit.program.matrices[matrix];
            let bands = |run| {
                circuit.parameters.matrices[matrix].bands(columns).flat_map(move |(_, band)| {
                    match band {
                        RealMatrix::Single(weights) => products((*weights).as_ref(), run),
                        RealMatrix::Double(weights) => products((*weights).as_ref(), run),
                    }
                })
            };
            x.chunks(columns).flat_map(bands).collect()
        }
        Op::Primitive(Real::Less) => vec![Interval { low: 0.0, high: 1.0 }; node.width],
        Op::Primitive(Real::Divide) => {
            if let Some(range) = operands[1].iter().find(|range| range.contains(0.0)) {
                let error = Diagnostic::new(span, "this may divide by zero");
                return Err(error.label(format!("the divisor is in {range}")).help(NARROW));
            }
            izip!(x, operands[1]).map(|(&x, &y)| x / y).collect()
        }
        Op::Primitive(Real::Assume(ref bounds)) => {
            let narrowed = columns.map(|at| x[at].intersect(bounds.at(at)));
            let narrowed = narrowed.collect::<Option<_>>();
            narrowed.ok_or_else(|| Diagnostic::new(span, "this assumption can never hold"))?
        }
        Op::Primitive(Real::Function(function)) => {
            let hull: Interval = x.iter().copied().collect();
            match function {
                Function::Sqrt if hull.low < 0.0 => return Err(outside(circuit, id, hull)),
                Function::Log if hull.low <= 0.0 => return Err(outside(circuit, id, hull)),
                _ => x.iter().map(|x| x.apply(function)).collect(),
            }
        }
        Op::Embed { .. } | Op::Scores | Op::Mix | Op::Sum(_) | Op::Max(_) | Op::Shortfall(_) => {
            return Err(Diagnostic::new(span, "only a circuit over tokens can do this"));
        }
    })
}

fn outside(circuit: Circuit<'_>, id: Id, range: Interval) -> Diagnostic {
    Diagnostic::new(
        &circuit.spans[id],
        "this function is not defined on all of its operand's range",
    )
    .label(format!("the operand is in {range}"))
    .help(NARROW)
}

/// Whether a sum is of `exp(factor · shortfall)`. One of its terms is then 1.
fn sums_a_softmax(circuit: Circuit<'_>, sum: Id, run: usize) -> bool {
    let nodes = &circuit.program.nodes;
    let mut node = &nodes[nodes[sum].operands[0]];
    if node.op != Op::Primitive(Real::Function(Function::Exp)) {
        return false;
    }
    node = &nodes[node.operands[0]];
    while let (Op::Linear { offset: 0.0, .. }, &[operand]) = (&node.op, &node.operands[..]) {
        node = &nodes[operand];
    }
    node.op == Op::Shortfall(Along::Run(run))
}

fn total(terms: impl Iterator<Item = Interval>) -> Interval {
    terms.fold(Interval::ZERO, |total, term| total + term)
}

fn maximum(run: &[Interval]) -> Interval {
    let join =
        |a: Interval, b: &Interval| Interval { low: a.low.max(b.low), high: a.high.max(b.high) };
    run.iter().fold(run[0], join)
}

fn products<W: Copy + Into<f64>>(weights: &[W], run: &[Interval]) -> Vec<Interval> {
    let dot =
        |row: &[W]| total(izip!(run, row).map(|(&x, &weight)| Interval::point(weight.into()) * x));
    weights.chunks(run.len()).map(dot).collect()
}
