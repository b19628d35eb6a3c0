//! Runs a valid row program, on reals or on integers.
//!
//! Integers wrap, so a result is exact whenever it fits. Every sum of reals has a fixed order, so a
//! row's result is the same bits on any processor, thread count and batch.

mod arithmetic;
mod attention;
mod decoder;
mod dots;
mod elements;
mod frame;
mod matrix;
mod panels;
mod reductions;
mod rows;
mod threads;

use std::sync::Arc;

pub use arithmetic::Arithmetic;
use attention::Cache;
pub use decoder::{Append, Decoder};
pub use elements::Primitive;
use frame::Frame;
pub use matrix::Matrix;

use super::{Along, Domain, Id, Layout, Node, Number, Op, Parameters, Program, Table};

/// Sees each fresh value, and may keep or replace it.
pub type Visit<'a, N> = dyn FnMut(Id, &mut Arc<Table<N>>) + 'a;

/// The outputs side by side. Evaluates every node in order, and drops a value after its last user.
///
/// `inputs` has a row for each of the layout's. An id that names no row of its matrix embeds as 0.
pub fn execute<N: Number, P: Primitive<N>>(
    program: &Program<N, P>,
    parameters: &Parameters<N>,
    layout: &Layout,
    inputs: &Table<N>,
    visit: &mut Visit<'_, N>,
) -> Table<N> {
    Machine::new(program, parameters, None).run(&Frame::whole(layout), inputs, visit)
}

struct Machine<'a, N: Number, P> {
    program: &'a Program<N, P>,
    parameters: &'a Parameters<N>,
    /// The node after which each value is dropped.
    last_users: Vec<Id>,
    values: Vec<Option<Arc<Table<N>>>>,
    /// For each node that looks back, a cache for each sequence. A single run keeps none.
    caches: Option<Vec<Vec<Cache<N>>>>,
}

impl<'a, N: Number, P: Primitive<N>> Machine<'a, N, P> {
    fn new(
        program: &'a Program<N, P>,
        parameters: &'a Parameters<N>,
        caches: Option<Vec<Vec<Cache<N>>>>,
    ) -> Self {
        let mut last_users: Vec<Id> = (0..program.nodes.len()).collect();
        for (id, node) in program.nodes.iter().enumerate() {
            node.operands.iter().for_each(|&operand| last_users[operand] = id);
        }
        for (id, node) in program.nodes.iter().enumerate() {
            if caches.is_some() && node.domain == Domain::Fixed {
                last_users[id] = Id::MAX;
            }
        }
        program.outputs.iter().for_each(|&output| last_users[output] = Id::MAX);
        Self { program, parameters, last_users, values: vec![None; program.nodes.len()], caches }
    }

    fn run(&mut self, frame: &Frame, inputs: &Table<N>, visit: &mut Visit<'_, N>) -> Table<N> {
        let program = self.program;
        let expected = frame.height(Domain::Rows) * program.inputs;
        assert_eq!(inputs.values.len(), expected, "the inputs do not fit the layout");
        for (id, node) in program.nodes.iter().enumerate() {
            if node.domain == Domain::Fixed && self.values[id].is_some() {
                continue;
            }
            let mut value = self.evaluate(id, frame, inputs);
            visit(id, &mut value);
            self.values[id] = Some(value);
            for &used in node.operands.iter().chain([&id]) {
                if self.last_users[used] == id {
                    self.values[used] = None;
                }
            }
        }
        let outputs: Vec<_> = program.outputs.iter().map(|&id| &**live(&self.values, id)).collect();
        rows::concat(&outputs, frame.height(Domain::Answers))
    }

    fn evaluate(&mut self, id: Id, frame: &Frame, inputs: &Table<N>) -> Arc<Table<N>> {
        let Node { op, operands: ids, domain, width } = &self.program.nodes[id];
        let Parameters { constants, matrices } = self.parameters;
        let operands: Vec<&Table<N>> = ids.iter().map(|&id| &**live(&self.values, id)).collect();
        let (width, height) = (*width, frame.height(*domain));
        let caches = self.caches.as_mut().map(|caches| &mut caches[id][..]);
        Arc::new(match op {
            &Op::Input { first } => rows::slice(inputs, first, width),
            &Op::Constant { first } => Table { width, values: constants[first..][..width].into() },
            &Op::Embed { matrix, column } => rows::embed(&matrices[matrix], inputs, column, width),
            Op::Linear { factors, offset } => {
                rows::linear(&operands, factors, *offset, height, width)
            }
            Op::Mul => rows::multiply(operands[0], operands[1]),
            Op::View { shape, strides } => rows::view(operands[0], shape, strides),
            Op::Concat => rows::concat(&operands, height),
            Op::Spread => match (self.program.nodes[ids[0]].domain, domain) {
                _ if operands[0].height() == height => return live(&self.values, ids[0]).clone(),
                (Domain::Fixed, _) => rows::pick(operands[0], height, |_| 0),
                (_, Domain::Pairs) => reductions::spread(operands[0], frame),
                _ => rows::pick(operands[0], height, |answer| frame.answers[answer]),
            },
            Op::Sum(along) => reductions::sum(operands[0], *along, frame),
            Op::Max(along) => reductions::max(operands[0], *along, frame),
            &Op::Shortfall(Along::Run(run)) => reductions::shortfall_in_runs(operands[0], run),
            Op::Shortfall(Along::Keys) => reductions::shortfall_in_keys(operands[0], frame),
            &Op::ArgMax { run } => reductions::argmax(operands[0], run),
            &Op::MatMul { matrix } => {
                let [_, columns] = self.program.matrices[matrix];
                Table { width, values: matrices[matrix].multiply(&operands[0].values, columns) }
            }
            Op::Scores => attention::scores(operands[0], operands[1], width, frame, caches),
            Op::Mix => attention::mix(operands[0], operands[1], frame, caches),
            Op::Primitive(primitive) => primitive.apply(&operands, constants),
        })
    }
}

fn live<T>(values: &[Option<T>], id: Id) -> &T {
    values[id].as_ref().expect("a value is kept until its last user")
}
