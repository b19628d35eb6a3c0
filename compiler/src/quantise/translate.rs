//! Walks a real program once, and decides which values must be computed before their users.

use itertools::{Itertools, izip};

use super::builder::{Builder, Built, signed};
use super::extent::{Extent, greatest, power, power_above};
use super::realise::WIDEST;
use super::steps::Need;
use super::tables::Tables;
use super::value::{Fixed, Value};
use super::{Circuit, Codec, InputScale, Logits, Mode, Quantised, Scale};
use crate::Diagnostic;
use crate::rowwise::{
    Bounds, Domain, Id, IntegerProgram, Interval, Node, Op, Parameters, Real, view_sources,
};

/// A longer sum is computed, so that a long loop takes linear time.
const MOST_TERMS: usize = 16;
/// A value whose proven bound exceeds its extent by more bits is rescaled, which saturates it.
const MOST_SLACK_BITS: i32 = 22;
/// Inputs fit a product as they are, except at the greatest precision, where sums get more bits.
const LONG_INPUT_BITS: i32 = 40;

pub struct Translation {
    pub quantised: Quantised,
    /// The error of each output column.
    pub errors: Vec<f64>,
    /// Each real node that compares or rounds, and the error of the values that it decides on.
    pub decisions: Vec<(Id, f64)>,
}

pub struct Translator<'a> {
    pub circuit: Circuit<'a>,
    pub extents: &'a [Extent],
    pub builder: Builder<'a>,
    pub tables: Tables,
    pub decisions: Vec<(Id, f64)>,
    /// The nodes that read each node, in order, among those that an output depends on.
    pub users: Vec<Vec<Id>>,
    values: Vec<Option<Value>>,
    inputs: Vec<InputScale>,
    pub logits: Option<Logits>,
}

pub fn translate(circuit: Circuit<'_>, extents: &[Extent], mode: Mode) -> Built<Translation> {
    let program = circuit.program;
    let mut translator = Translator::new(circuit, extents, mode);
    let mut cuts = program.cuts.iter().peekable();
    for id in 0..=program.nodes.len() {
        while cuts.next_if(|&&cut| cut == id).is_some() {
            translator.cut(id)?;
        }
        if translator.users.get(id).is_some_and(|users| !users.is_empty()) {
            translator.step(id)?;
        }
        (circuit.progress)("quantising", id as f64 / program.nodes.len() as f64);
    }
    translator.finish()
}

/// Powers of two, so that whole numbers and halves are exact.
fn input_scales(circuit: Circuit<'_>, mode: Mode) -> Vec<InputScale> {
    if let Some(tokens) = &circuit.signature.tokens {
        let below = |end: usize| InputScale { step: 1.0, low: 0, high: end as i64 - 1 };
        return vec![below(tokens.vocabulary), below(tokens.capacity)];
    }
    let inputs = circuit.signature.inputs.iter();
    let ranges = inputs.flat_map(|input| (0..input.size()).map(|at| input.bounds.at(at)));
    let is_last = mode.bits() == mode.operand_bits();
    let bits = if is_last { LONG_INPUT_BITS } else { mode.operand_bits() as i32 - 2 };
    let scale = |range: crate::ranges::Interval| {
        let step = power_above(range.magnitude().max(1e-60)) / power(bits);
        let [low, high] = [range.low, range.high].map(|end| (end / step).round() as i64);
        InputScale { step, low, high }
    };
    ranges.map(scale).collect()
}

impl<'a> Translator<'a> {
    fn new(circuit: Circuit<'a>, extents: &'a [Extent], mode: Mode) -> Self {
        let real = circuit.program;
        let mut users = vec![Vec::new(); real.nodes.len()];
        real.outputs.iter().for_each(|&output| users[output] = vec![Id::MAX]);
        for (id, node) in real.nodes.iter().enumerate().rev() {
            users[id].reverse();
            if !users[id].is_empty() {
                node.operands.iter().unique().for_each(|&operand| users[operand].push(id));
            }
        }
        let inputs = input_scales(circuit, mode);
        let ranges = inputs.iter().map(|scale| Interval::new(scale.low, scale.high)).collect();
        let most_keys = circuit.signature.tokens.as_ref().map_or(1, |tokens| tokens.capacity);
        let builder = Builder {
            mode,
            real: circuit.parameters,
            archive: circuit.archive,
            program: IntegerProgram::new(real.inputs),
            parameters: Parameters { constants: Vec::new(), matrices: Vec::new() },
            bounds: Bounds::new(ranges, most_keys),
            spans: Vec::new(),
            span: circuit.span().clone(),
        };
        let (tables, values) = (Tables::plan(real, extents, mode), vec![None; real.nodes.len()]);
        let (decisions, logits) = (Vec::new(), None);
        Self { circuit, extents, builder, tables, decisions, users, values, inputs, logits }
    }

    pub fn node(&self, id: Id) -> &'a Node<f64, Real> {
        &self.circuit.program.nodes[id]
    }

    pub fn value(&self, id: Id) -> Value {
        self.values[id].clone().expect("a value is kept until its last user")
    }

    /// A real node as one integer node, which its later users share.
    pub fn fix(&mut self, id: Id, need: Need) -> Built<Fixed> {
        let fixed = self.builder.fix(&self.value(id), &self.extents[id], need)?;
        self.values[id] = Some(fixed.clone().value(self.node(id).domain));
        Ok(fixed)
    }

    /// Rescales a value for users that are not known. In a deep model they tend to mix its columns,
    /// so it gets one step.
    fn settle(&mut self, id: Id) -> Built<()> {
        let mode = self.builder.mode;
        let run = if mode == Mode::Calibrated { self.node(id).width } else { 1 };
        self.fix(id, Need::factor(mode).in_runs(run)).map(drop)
    }

    /// Only single, narrow nodes cross a cut.
    fn cut(&mut self, first: Id) -> Built<()> {
        for id in 0..first {
            let Some(value) = &self.values[id] else { continue };
            let is_narrow = |node| self.builder.bits(node) <= self.builder.mode.operand_bits();
            let is_settled = value.terms.iter().all(|term| term.node().is_some_and(is_narrow));
            if !is_settled || value.terms.len() > 1 {
                self.settle(id)?;
            }
        }
        self.builder.program.cuts.push(self.builder.program.nodes.len());
        Ok(())
    }

    fn step(&mut self, id: Id) -> Built<()> {
        self.builder.span = self.circuit.spans[id].clone();
        let value = self.operation(id)?;
        let value = self.builder.with_floating_error(value);
        let reach = greatest(self.builder.reach(&value, &value.offsets));
        let is_loose = reach > self.extents[id].hull().magnitude() * power(MOST_SLACK_BITS);
        let is_shared = value.has_matrix() && self.users[id].len() > 1 && !self.is_only_sliced(id);
        let is_long = value.terms.len() > MOST_TERMS;
        self.values[id] = Some(value);
        if is_shared || is_loose {
            self.settle(id)?;
        } else if is_long {
            self.fix(id, Need::factor(self.builder.mode).any_offset().limit(WIDEST - 8))?;
        }
        for &operand in &self.node(id).operands {
            if self.users[operand].last() == Some(&id) {
                self.values[operand] = None;
            }
        }
        Ok(())
    }

    /// Whether views share out the columns, so that each can take its own rows of a matrix.
    fn is_only_sliced(&self, id: Id) -> bool {
        let mut is_taken = vec![false; self.node(id).width];
        self.users[id].iter().all(|&user| match self.circuit.program.nodes.get(user) {
            Some(Node { op: Op::View { shape, strides }, .. }) => view_sources(shape, strides)
                .into_iter()
                .all(|source| !std::mem::replace(&mut is_taken[source], true)),
            _ => false,
        })
    }

    fn operation(&mut self, id: Id) -> Built<Value> {
        let &Node { ref op, ref operands, domain, width } = self.node(id);
        let mode = self.builder.mode;
        if domain == Domain::Fixed {
            let ranges = &self.extents[id].ranges;
            let errors = ranges.iter().map(|range| range.width()).collect();
            let offsets = ranges.iter().map(|range| range.low).collect();
            return Ok(Value { errors, ..Value::constant(domain, offsets) });
        }
        match *op {
            Op::Input { first } => {
                let node = self.builder.push(Op::Input { first }, &[], domain, width)?;
                let steps = self.inputs[first..][..width].iter().map(|it| it.step).collect_vec();
                let errors = steps.iter().map(|step| step / 2.0).collect();
                Ok(Fixed::new(node, steps, errors).value(domain))
            }
            Op::Constant { .. } => unreachable!("constants are fixed"),
            Op::Embed { matrix, column } => {
                Ok(self.builder.embed(matrix, column, self.circuit.program.matrices[matrix]))
            }
            Op::Linear { ref factors, offset } => {
                // An operand that comes twice must not bring two copies of a matrix.
                let terms = izip!(operands, factors.iter().copied()).into_group_map();
                let term = |id: &Id| self.value(*id).scaled(|_| terms[id].iter().sum());
                let constant = Value::constant(domain, vec![offset; width]);
                Ok(operands.iter().unique().map(term).fold(constant, Value::plus))
            }
            Op::View { ref shape, ref strides } => {
                let op = Op::View { shape: shape.clone(), strides: strides.clone() };
                self.rearrange(id, op, &view_sources(shape, strides))
            }
            Op::Spread => self.rearrange(id, Op::Spread, &(0..width).collect_vec()),
            Op::Concat => {
                let need = Need::factor(mode).any_offset().limit(WIDEST - 1);
                let parts: Vec<_> = operands.iter().map(|&id| self.fix(id, need)).try_collect()?;
                let nodes = parts.iter().map(|part| part.node).collect_vec();
                let node = self.builder.push(Op::Concat, &nodes, domain, width)?;
                let join =
                    |list: fn(&Fixed) -> &[f64]| parts.iter().flat_map(list).copied().collect();
                let (steps, offsets) = (join(|part| &part.steps), join(|part| &part.offsets));
                Ok(Fixed { node, steps, offsets, errors: join(|part| &part.errors) }.value(domain))
            }
            Op::Sum(along) => self.sum(id, along),
            Op::Max(_) | Op::Shortfall(_) | Op::ArgMax { .. } => self.maximum(id),
            Op::Mul => self.multiply(id),
            Op::MatMul { matrix } => self.matrix_product(id, matrix),
            Op::Scores => self.scores(id),
            Op::Mix => self.mix(id),
            Op::Primitive(ref primitive) => self.primitive(id, primitive),
        }
    }

    fn finish(mut self) -> Built<Translation> {
        let (mut scales, mut errors) = (Vec::new(), Vec::new());
        for &id in &self.circuit.program.outputs {
            self.builder.span = self.circuit.spans[id].clone();
            let output = if self.circuit.signature.tokens.is_some() {
                self.builder.round(&self.value(id), &[1.0], &[0.0], signed(32))?
            } else {
                self.fix(id, Need::factor(self.builder.mode).any_offset().limit(WIDEST))?
            };
            self.builder.program.outputs.push(output.node);
            let columns = izip!(&output.steps, &output.offsets);
            scales.extend(columns.map(|(&step, &offset)| Scale { step, offset }));
            errors.extend(self.builder.with_floating_error(output.value(Domain::Answers)).errors);
        }
        let codec = match &self.circuit.signature.tokens {
            Some(tokens) => {
                let logits =
                    self.logits.filter(|it| self.builder.program.logits() == Some(it.node));
                let unfit =
                    || Diagnostic::new(self.circuit.span(), "this is no `argmax` of logits");
                Codec::Tokens { vocabulary: tokens.vocabulary, logits: logits.ok_or_else(unfit)? }
            }
            None => Codec::Reals { inputs: self.inputs, outputs: scales },
        };
        let Builder { program, parameters, spans, .. } = self.builder;
        program.validate().map_err(|cause| {
            Diagnostic::new(self.circuit.span(), "this circuit is too large").label(cause)
        })?;
        let quantised = Quantised { program, parameters, codec, spans, error_bounds: None };
        Ok(Translation { quantised, errors, decisions: self.decisions })
    }
}
