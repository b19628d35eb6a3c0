//! Interval analysis: bounds on every element of every node, over all requests that are in range
//! and keep each `assume`.

mod functions;
mod interval;

use std::fmt::Write;

pub use interval::Interval;

use crate::diagnostic::Diagnostic;
use crate::ir::{Bounds, Interpreter, Node, NodeId, Op, Program, kernels};
use crate::rowwise::Function;
use crate::tensor::Number;

const DEFAULT_WITHIN: f64 = 0.001;
const DEFAULT_STEPS: f64 = 4096.0;

#[derive(Clone, Debug)]
pub struct Ranges(Vec<Vec<Interval>>);

impl Ranges {
    /// Fails if an `assume` can never hold, or if an operand of a circuit that is not calibrated may
    /// leave its function's domain. A bound that overflows becomes infinite.
    pub fn derive(program: &Program) -> Result<Self, Diagnostic> {
        if program.signature.tokens.is_some() {
            let message = "a circuit over tokens has no derived ranges";
            return Err(Diagnostic::new(&program.span, message).label("its scales are calibrated"));
        }
        let mut ranges = Self(Vec::with_capacity(program.node_count()));
        for (id, node) in program.nodes() {
            let operands = program.operands(id).into_iter();
            let operands: Vec<_> =
                operands.map(|id| (&program.node(id).shape[..], ranges.of(id))).collect();
            if !program.signature.calibrated {
                check_domain(node, &operands)?;
            }
            let intervals = match &node.op {
                &Op::Input(input) => (0..node.size())
                    .map(|at| program.signature.inputs[input].bounds.at(at))
                    .collect(),
                Op::Constant(constant) => {
                    constant.tensor.values().iter().copied().map(Interval::point).collect()
                }
                Op::Assume(bounds) => narrow(node, bounds, operands[0].1)?,
                op => kernels::apply(op, &node.shape, &operands),
            };
            ranges.0.push(intervals);
        }
        Ok(ranges)
    }

    /// One interval an element, in row-major order.
    pub fn of(&self, id: NodeId) -> &[Interval] {
        &self.0[id.index()]
    }

    /// One interval for all of a node's elements.
    pub fn hull(&self, id: NodeId) -> Interval {
        self.of(id).iter().copied().collect()
    }

    /// The accuracy owed to each output: what the circuit declares, or else the default.
    pub fn within(&self, program: &Program) -> Vec<f64> {
        let owed = |&id| program.signature.within.unwrap_or(default_within(self.hull(id)));
        program.outputs.iter().map(owed).collect()
    }

    /// A line for each node with its range, and beside it what an observing interpreter saw.
    pub fn to_text(&self, program: &Program, observer: Option<&Interpreter>) -> String {
        let mut text = String::new();
        for (id, _) in program.nodes() {
            let seen = observer.and_then(|observer| observer.observed(id));
            let seen = seen.map(|seen| format!("  seen {seen}")).unwrap_or_default();
            let _ = writeln!(text, "{:<52} in {}{seen}", program.describe(id), self.hull(id));
        }
        let outputs = program.signature.outputs.iter().zip(&program.outputs);
        for ((output, &id), within) in outputs.zip(self.within(program)) {
            let within = Number::brief(within);
            let _ = writeln!(text, "{} in {} within {within}", output.name, self.hull(id));
        }
        text
    }
}

/// 0.001 or a 4096th of an output's range, whichever is smaller. An output with one value is
/// measured from zero.
pub fn default_within(range: Interval) -> f64 {
    let shares = [range.width(), range.magnitude()].map(|scale| scale / DEFAULT_STEPS);
    shares.into_iter().find(|&share| share > 0.0).unwrap_or(1.0).min(DEFAULT_WITHIN)
}

/// Which operand of a partial operation is restricted, and whether a range is safe for it.
type Restriction = (usize, &'static str, fn(&Interval) -> bool);

fn restriction(op: &Op) -> Option<Restriction> {
    Some(match op {
        Op::Div => (1, "the divisor may be zero", |range| !range.contains(0.0)),
        Op::Function(Function::Sqrt) => {
            (0, "the operand of `sqrt` may be negative", |range| range.low >= 0.0)
        }
        Op::Function(Function::Log) => {
            (0, "the operand of `log` may be zero or negative", |range| range.low > 0.0)
        }
        _ => return None,
    })
}

/// Whether [`Ranges::derive`] could find fault with this operation.
pub(crate) fn needs_check(op: &Op) -> bool {
    matches!(op, Op::Assume(_)) || restriction(op).is_some()
}

fn check_domain(node: &Node, operands: &[kernels::Operand<Interval>]) -> Result<(), Diagnostic> {
    let Some((operand, problem, is_safe)) = restriction(&node.op) else { return Ok(()) };
    operands[operand].1.iter().find(|range| !is_safe(range)).map_or(Ok(()), |range| {
        Err(Diagnostic::new(&node.span, format!("{problem}: its range is {range}"))
            .help("narrow the inputs' ranges, or promise a range with `assume … in low..high`"))
    })
}

pub(crate) fn narrow(
    node: &Node,
    bounds: &Bounds,
    derived: &[Interval],
) -> Result<Vec<Interval>, Diagnostic> {
    let narrow_one = |(at, derived): (usize, &Interval)| {
        derived.intersect(bounds.at(at)).ok_or_else(|| {
            Diagnostic::new(&node.span, "this assumption can never hold")
                .label(format!("{} is always in {derived}", node.element(at)))
                .help(format!("assume a range that overlaps it, not {}", bounds.at(at)))
        })
    };
    derived.iter().enumerate().map(narrow_one).collect()
}
