//! The operations that move columns or bring them together.

use itertools::{Itertools, izip};

use super::builder::Built;
use super::extent::greatest;
use super::realise::WIDEST;
use super::steps::Need;
use super::translate::Translator;
use super::value::{Fixed, Source, Value, pick};
use super::{LIMB_BITS, Logits, Scale};
use crate::rowwise::{Along, Id, Integer, Node, Op};

impl Translator<'_> {
    /// A view or a spread, whose columns come from `sources`.
    pub fn rearrange(&mut self, id: Id, op: Op<i64, Integer>, sources: &[usize]) -> Built<Value> {
        let &Node { ref operands, domain, width, .. } = self.node(id);
        let value = self.value(operands[0]);
        let is_embedded = value.terms.iter().any(|it| matches!(it.source, Source::Embed { .. }));
        let takes_rows = domain == value.domain && !is_embedded && sources.iter().all_unique();
        if value.has_matrix() && !takes_rows {
            // A table of positions keeps one step, so that its products can be added as they are.
            let run = if is_embedded { value.width() } else { 1 };
            self.fix(operands[0], Need::factor(self.builder.mode).in_runs(run))?;
        } else if width > value.width() && self.is_only_keys(id) {
            // Keys that several heads share are rounded once, before they are repeated.
            self.fix(operands[0], Need::factor(self.builder.mode).limit(LIMB_BITS - 1))?;
        }
        let Value { mut terms, offsets, errors, .. } = self.value(operands[0]);
        for term in &mut terms {
            term.gains = pick(&term.gains, sources);
            match &mut term.source {
                Source::Node(node) => {
                    *node = self.builder.push(op.clone(), &[*node], domain, width)?;
                }
                Source::Product { rows, .. } => *rows = pick(rows, sources),
                Source::Embed { .. } => unreachable!("it has been computed"),
            }
        }
        Ok(Value {
            domain,
            terms,
            offsets: pick(&offsets, sources),
            errors: pick(&errors, sources),
        })
    }

    fn is_only_keys(&self, id: Id) -> bool {
        self.users[id].iter().all(|&user| {
            let user = self.circuit.program.nodes.get(user);
            user.is_some_and(|user| user.op == Op::Scores && user.operands[0] != id)
        })
    }

    pub fn sum(&mut self, id: Id, along: Along) -> Built<Value> {
        let &Node { ref operands, domain, width, .. } = self.node(id);
        let need = Need::positive(self.builder.mode);
        let (need, terms) = match along {
            Along::Run(run) => (need.in_runs(run).any_offset(), run),
            Along::Keys => {
                (need, self.circuit.signature.tokens.as_ref().map_or(1, |it| it.capacity))
            }
        };
        let x = self.fix(operands[0], need.limit(WIDEST - terms.next_power_of_two().ilog2()))?;
        let node = self.builder.push(Op::Sum(along), &[x.node], domain, width)?;
        let totals = |list: &[f64]| list.chunks(need.run).map(|run| run.iter().sum()).collect();
        let summing = need.run as f64 * f64::EPSILON;
        let errors = izip!(&x.errors, &x.offsets).map(|(it, offset)| it + summing * offset.abs());
        let (offsets, errors) = (totals(&x.offsets), totals(&errors.collect_vec()));
        let steps = x.steps.into_iter().step_by(need.run).collect();
        Ok(Fixed { node, steps, offsets, errors }.value(domain))
    }

    /// A maximum, or what follows from one.
    pub fn maximum(&mut self, id: Id) -> Built<Value> {
        let &Node { ref op, ref operands, domain, width } = self.node(id);
        let run = |along| if let Along::Run(run) = along { run } else { 1 };
        let (integer_op, run) = match *op {
            Op::Max(along) => (Op::Max(along), run(along)),
            Op::Shortfall(along) => (Op::Shortfall(along), run(along)),
            Op::ArgMax { run } => (Op::ArgMax { run }, run),
            _ => unreachable!("this takes no maximum"),
        };
        // A table reads a shortfall directly if all of it has one step.
        let shared = if matches!(op, Op::Shortfall(_)) { width } else { run };
        let x = self.fix(operands[0], Need::positive(self.builder.mode).in_runs(shared))?;
        let node = self.builder.push(integer_op, &[x.node], domain, width)?;
        let errors = x.errors.chunks(run).map(|run| greatest(run.iter().copied())).collect_vec();
        let fixed = match op {
            Op::Max(_) => Fixed::new(node, x.steps.into_iter().step_by(run).collect(), errors),
            Op::Shortfall(_) => {
                let errors = (0..width).map(|at| x.errors[at] + errors[at / run]).collect();
                Fixed::new(node, x.steps, errors)
            }
            _ => {
                self.decisions.push((id, greatest(errors)));
                if id == self.circuit.program.outputs[0] {
                    let scale = Scale { step: x.steps[0], offset: 0.0 };
                    self.logits = Some(Logits { node: x.node, scale });
                }
                Fixed::new(node, vec![1.0; width], vec![0.0; width])
            }
        };
        Ok(fixed.value(domain))
    }
}
