//! A program's meaning, computed in f64 one request at a time.

use std::borrow::Cow;
use std::ops::Range;

use super::{Bounds, Node, NodeId, Op, Program, kernels};
use crate::diagnostic::Diagnostic;
use crate::ranges::Interval;
use crate::rowwise::Function;
use crate::tensor::Number;

#[derive(Clone)]
pub struct Interpreter<'a> {
    program: &'a Program,
    /// The nodes that change from row to row, with their operands.
    steps: Vec<(NodeId, Vec<NodeId>)>,
    /// Where each input lies in a row.
    columns: Vec<Range<usize>>,
    values: Vec<Cow<'a, [f64]>>,
    observed: Option<Vec<Interval>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut steps = Vec::new();
        let values = program.nodes().map(|(id, node)| match (&node.op, program.constant(id)) {
            (Op::Constant(constant), _) => Cow::Borrowed(constant.tensor.values()),
            (_, Some(broadcast)) => Cow::Owned(broadcast.values().to_vec()),
            (_, None) => {
                steps.push((id, program.operands(id)));
                Cow::default()
            }
        });
        let values = values.collect();
        let columns = program.signature.inputs.iter().scan(0, |end, input| {
            *end += input.size();
            Some(*end - input.size()..*end)
        });
        Self { program, steps, columns: columns.collect(), values, observed: None }
    }

    /// Also records the least and greatest value of each node.
    pub fn observing(mut self) -> Self {
        self.observed = Some(self.values.iter().map(|values| hull(values)).collect());
        self
    }

    /// The range seen so far, if observing and there has been a row.
    pub fn observed(&self, id: NodeId) -> Option<Interval> {
        Some(self.observed.as_ref()?[id.index()]).filter(|seen| *seen != Interval::EMPTY)
    }

    /// A node's value in the latest row.
    pub fn value(&self, id: NodeId) -> &[f64] {
        &self.values[id.index()]
    }

    /// One request's outputs, flattened in order like its inputs. Checks every `assume`, but leaves
    /// the inputs' declared ranges to the caller, who can name the column.
    pub fn run(&mut self, row: &[f64]) -> Result<Vec<f64>, Diagnostic> {
        let program = self.program;
        let width = self.columns.last().map_or(0, |columns| columns.end);
        if row.len() != width {
            let message = format!("the circuit takes {width} numbers, not {}", row.len());
            return Err(Diagnostic::new(&program.span, message));
        }
        for (id, operands) in &self.steps {
            let node = program.node(*id);
            let operands = operands.iter().map(|&id| (&program.node(id).shape[..], self.value(id)));
            let values = match node.op {
                Op::Input(input) => row[self.columns[input].clone()].to_vec(),
                _ => kernels::apply(&node.op, &node.shape, &operands.collect::<Vec<_>>()),
            };
            if let Op::Assume(bounds) = &node.op {
                check_assumption(node, bounds, &values)?;
            }
            if !values.iter().all(|value| value.is_finite()) {
                return Err(not_finite(node));
            }
            if let Some(observed) = &mut self.observed {
                observed[id.index()] = observed[id.index()].hull(hull(&values));
            }
            self.values[id.index()] = Cow::Owned(values);
        }
        Ok(program.outputs.iter().flat_map(|&id| self.value(id)).copied().collect())
    }

    /// Each row's outputs. An error names its row, counted from 1.
    pub fn run_rows(
        &mut self,
        rows: impl IntoIterator<Item = impl AsRef<[f64]>>,
    ) -> Result<Vec<Vec<f64>>, Diagnostic> {
        let run = |(number, row): (usize, _)| {
            self.run(AsRef::as_ref(&row)).map_err(|error| error.context(format!("row {number}")))
        };
        (1..).zip(rows).map(run).collect()
    }
}

fn not_finite(node: &Node) -> Diagnostic {
    let (problem, help) = match node.op {
        Op::Div => ("has no finite value", "keep the divisor away from zero"),
        Op::Function(Function::Sqrt | Function::Log) => {
            ("has no finite value", "keep the operand above zero")
        }
        _ => ("overflows 64-bit floating point", "scale the values down"),
    };
    Diagnostic::new(&node.span, format!("{} {problem}", node.subject())).help(help)
}

fn hull(values: &[f64]) -> Interval {
    values.iter().map(|&value| Interval::point(value)).collect()
}

fn check_assumption(node: &Node, bounds: &Bounds, values: &[f64]) -> Result<(), Diagnostic> {
    let Some(at) = (0..values.len()).find(|&at| !bounds.at(at).contains(values[at])) else {
        return Ok(());
    };
    let element = node.element(at);
    let message =
        format!("{element} is {}, outside the assumed {}", Number(values[at]), bounds.at(at));
    Err(Diagnostic::new(&node.span, message).help("widen the assumed range, or leave this row out"))
}
