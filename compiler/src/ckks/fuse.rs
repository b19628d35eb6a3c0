//! From the tensor IR to CKKS operations: all linear work between products fuses into few sums.

use std::sync::Arc;

use itertools::Itertools;

use super::affine::Affine;
use super::map::Map;
use super::program::{Op, Program, Real, ValueId};
use super::refusal::{check_count, too_large};
use super::shapes;
use crate::Diagnostic;
use crate::ir::{self, NodeId};
use crate::layered::MAX_WIRES;
use crate::ranges::Ranges;

struct Fuser<'a> {
    source: &'a ir::Program,
    ranges: &'a Ranges,
    program: Program,
    /// Each node's form, until its last use.
    forms: Vec<Option<Affine>>,
    wires: usize,
}

pub fn fuse(source: &ir::Program, ranges: &Ranges) -> Result<Program, Diagnostic> {
    let needed = source.needed_by(source.outputs.iter().copied());
    let mut uses = (source.nodes())
        .map(|(id, _)| source.users(id).filter(|user| needed[user.index()]).count())
        .collect_vec();
    source.outputs.iter().for_each(|id| uses[id.index()] += 1);

    let forms = vec![None; source.node_count()];
    let mut fuser = Fuser { source, ranges, program: Program::default(), forms, wires: 0 };
    for (id, _) in source.nodes() {
        if !needed[id.index()] || source.underlying_constant(id).is_some() {
            continue;
        }
        let form = fuser.translate(id)?;
        let compute_now = form.is_long() || (uses[id.index()] > 1 && form.is_costly());
        fuser.forms[id.index()] = Some(form);
        if compute_now {
            fuser.value(id);
        }
        for operand in source.operands(id) {
            uses[operand.index()] -= 1;
            if uses[operand.index()] == 0 {
                fuser.forms[operand.index()] = None;
            }
        }
    }
    fuser.program.outputs = source.outputs.iter().map(|&id| fuser.value(id)).collect();
    Ok(fuser.program.without_dead_values())
}

impl Fuser<'_> {
    fn translate(&mut self, id: NodeId) -> Result<Affine, Diagnostic> {
        let (node, operands) = (self.source.node(id), self.source.operands(id));
        let shape = |operand: usize| &self.source.node(operands[operand]).shape[..];
        let constant = |operand: usize| self.source.constant(operands[operand]);
        check_count(&node.span, node.size(), MAX_WIRES, "wires")?;
        let identity = || Map::identity(node.size());
        let parts = match &node.op {
            &ir::Op::Input(input) => return Ok(self.define(Op::Input(input), self.real(id))),
            ir::Op::Constant(_) => unreachable!("a constant becomes a form when it is read"),
            ir::Op::Add => vec![(identity(), 0), (identity(), 1)],
            ir::Op::Sub => vec![(identity(), 0), (shapes::scalar(node.size(), -1.0), 1)],
            ir::Op::Assume(_) | ir::Op::Reshape => vec![(identity(), 0)],
            ir::Op::View(view) => vec![(shapes::view(&node.shape, view, shape(0)), 0)],
            &ir::Op::Sum { axis } => vec![(shapes::sum(shape(0), axis), 0)],
            &ir::Op::Concat { axis } => {
                shapes::concat(&node.shape, axis, (0..operands.len()).map(shape)).zip(0..).collect()
            }
            ir::Op::Mul => match (constant(0), constant(1)) {
                (Some(factors), _) => vec![(shapes::diagonal(factors.values()), 1)],
                (_, Some(factors)) => vec![(shapes::diagonal(factors.values()), 0)],
                _ => {
                    self.count_products(id, node.size())?;
                    let product = Op::Product(self.value(operands[0]), self.value(operands[1]));
                    return Ok(self.define(product, self.real(id)));
                }
            },
            ir::Op::MatMul => {
                let product = shapes::MatMul::new(shape(0), shape(1));

                let (map, operand) = match (constant(0), constant(1)) {
                    (Some(left), _) => (product.by_left(left.values()), 1),
                    (_, Some(right)) => (product.by_right(right.values()), 0),
                    _ => return self.multiply_matrices(id, &product, &operands),
                };
                let cause = "it has too many different matrices in one batch";
                vec![(map.ok_or_else(|| too_large(&node.span, cause))?, operand)]
            }
            op => {
                let message = format!("`{}` is not supported on encrypted values", op.name());
                return Err(Diagnostic::new(&node.span, message));
            }
        };
        let mut form = Affine::constant(vec![0.0; node.size()]);
        for (map, operand) in parts {
            if form.add(&map, self.form(operands[operand])).is_none() {
                self.value(operands[operand]);
                form.add(&map, self.form(operands[operand])).expect("any map applies to a value");
            }
        }
        form.collect();
        Ok(form)
    }

    /// Spreads both operands over the index `[batch, m, k, n]`, multiplies, and sums over `k`.
    fn multiply_matrices(
        &mut self,
        id: NodeId,
        product: &shapes::MatMul,
        operands: &[NodeId],
    ) -> Result<Affine, Diagnostic> {
        self.count_products(id, product.term_count())?;
        let span = &self.source.node(id).span;
        let [left, right] = [0, 1].map(|side| {
            let (operand, map) = (self.value(operands[side]), product.spread(side));
            let known = &self.program.values[operand].real.magnitudes;
            let mut magnitudes = vec![0.0; product.term_count()];
            map.wiring.for_each(|entry| magnitudes[entry.to] = known[entry.from]);
            let spread = applied(&map, &Affine::of(operand, known));
            self.compute(spread, Real::new(magnitudes, span.clone()))
        });
        let magnitudes = |id: ValueId| self.program.values[id].real.magnitudes.iter();
        let magnitudes = magnitudes(left).zip(magnitudes(right)).map(|(a, b)| a * b).collect();
        let terms = self.define(Op::Product(left, right), Real::new(magnitudes, span.clone()));
        Ok(applied(&product.total(), &terms))
    }

    /// Refuses too many products before their tensors are built. Each has three components.
    fn count_products(&mut self, id: NodeId, products: usize) -> Result<(), Diagnostic> {
        self.wires = self.wires.saturating_add(products.saturating_mul(3));
        check_count(&self.source.node(id).span, self.wires, MAX_WIRES, "wires")
    }

    fn real(&self, id: NodeId) -> Real {
        let magnitudes = self.ranges.of(id).iter().map(|range| range.magnitude()).collect();
        Real::new(magnitudes, self.source.node(id).span.clone())
    }

    fn define(&mut self, op: Op, real: Real) -> Affine {
        let form = Affine::of(self.program.values.len(), &real.magnitudes);
        self.program.push(op, 1.0, Arc::new(real));
        form
    }

    fn form(&mut self, id: NodeId) -> &Affine {
        self.forms[id.index()].get_or_insert_with(|| {
            let constant = self.source.constant(id).expect("only constants have no form yet");
            Affine::constant(constant.values().to_vec())
        })
    }

    /// The node as a value of its own, which its later users read too.
    fn value(&mut self, id: NodeId) -> ValueId {
        let form = self.form(id).clone();
        let value = self.compute(form, self.real(id));
        self.forms[id.index()] =
            Some(Affine::of(value, &self.program.values[value].real.magnitudes));
        value
    }

    fn compute(&mut self, form: Affine, real: Real) -> ValueId {
        let Some(value) = form.as_value() else {
            return self.program.push(form.into_op(), 1.0, Arc::new(real));
        };
        // An `assume` may know the same value better.
        let known = &mut self.program.values[value].real;
        let least = known.magnitudes.iter().zip(real.magnitudes).map(|(known, new)| known.min(new));
        *known = Arc::new(Real::new(least.collect(), known.span.clone()));
        value
    }
}

fn applied(map: &Arc<Map>, value: &Affine) -> Affine {
    let mut form = Affine::constant(vec![0.0; map.widths.0]);
    form.add(map, value).expect("any map applies to a value");
    form.collect();
    form
}
