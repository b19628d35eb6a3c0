//! Products of two values, with a matrix, and across rows.

use itertools::{Itertools, izip};

use super::builder::{Built, signed};
use super::extent::{Extent, exponent, greatest, power, power_above};
use super::realise::WIDEST;
use super::steps::{COLUMN_HEADROOM, Need, per_column, shared};
use super::translate::Translator;
use super::value::{Fixed, Value};
use super::{LIMB_BITS, Mode};
use crate::rowwise::{Id, Node, Op};

/// A value of so many bits can still take a factor that has a row's worth of precision.
const LONG_FACTOR_BITS: u32 = 42;
/// What a row's factor must be, in its own steps, in a typical row and in the smallest one.
const TYPICAL_FACTOR: f64 = 4096.0;
const LEAST_FACTOR: f64 = 256.0;
/// Scores need no finer step, since they go into an exponential. With a coarser one, heads get
/// their own steps, so that one head's large scores do not blur the others.
const SCORE_STEPS: (f64, f64) = (1.0 / (1 << 26) as f64, 1.0 / (1 << 23) as f64);

impl Translator<'_> {
    pub fn multiply(&mut self, id: Id) -> Built<Value> {
        let &Node { ref operands, domain, width, .. } = self.node(id);
        let (left, right, mode) = (operands[0], operands[1], self.builder.mode);
        let run = width / self.node(right).width;
        let (x, y) = (self.value(left), self.value(right));
        let extents = self.extents;
        let errors = |x: &[f64], y: &[f64]| -> Vec<f64> {
            let error = |at: usize| {
                let (x, y) = (x[at], y[at / run]);
                extents[left].magnitude(at) * y + extents[right].magnitude(at / run) * x + x * y
            };
            (0..width).map(error).collect()
        };
        if y.terms.is_empty() {
            let errors = errors(&x.errors, &y.errors);
            return Ok(Value { errors, ..x.scaled(|at| y.offsets[at / run]) });
        }
        if x.terms.is_empty() && run == 1 {
            let errors = errors(&x.errors, &y.errors);
            return Ok(Value { errors, ..y.scaled(|at| x.offsets[at]) });
        }
        let need = Need::factor(mode);
        let is_fine = self.builder.natural_steps(&y, need).is_none_or(|steps| {
            self.builder.reach_bits(&y, &steps, &vec![0.0; y.width()]) > LIMB_BITS as i32
        });
        let (x, y) = if mode == Mode::Calibrated && run > 1 && is_fine {
            let x = self.fix(left, need.limit(LONG_FACTOR_BITS))?;
            let y = self.row_factor(id, &x)?;
            (x, y)
        } else if let Some([x, y]) = self.gated(left, right)? {
            (x, y)
        } else if let Some([y, x]) = self.gated(right, left)? {
            (x, y)
        } else {
            let x = self.fix(left, need)?;
            (x.clone(), if left == right { x } else { self.fix(right, need)? })
        };
        let node = self.builder.beside(Op::Mul, &[x.node, y.node])?;
        let steps = (0..width).map(|at| x.steps[at] * y.steps[at / run]).collect();
        Ok(Fixed::new(node, steps, errors(&x.errors, &y.errors)).value(domain))
    }

    /// Both factors, if `value` is a matrix's result that only this product reads. It stays as wide
    /// as the gate lets it: rescaling it would take two limbs, and waiting takes one.
    fn gated(&mut self, gate: Id, value: Id) -> Built<Option<[Fixed; 2]>> {
        let mode = self.builder.mode;
        let is_own = gate != value && self.users[value].len() == 1;
        if mode != Mode::Calibrated || !is_own || !self.value(value).has_matrix() {
            return Ok(None);
        }
        let gate = self.fix(gate, Need::factor(mode))?;
        let room = (WIDEST - 2 - self.builder.bits(gate.node)).min(LONG_FACTOR_BITS);
        Ok(Some([gate, self.fix(value, Need::factor(mode).limit(room))?]))
    }

    /// The narrow operand of a product, at the step that leaves the product exactly one limb of
    /// remainder when it is rescaled. If that is too coarse, it leaves two.
    fn row_factor(&mut self, product: Id, x: &Fixed) -> Built<Fixed> {
        let id = self.node(product).operands[1];
        let (value, extent) = (self.value(id), &self.extents[id]);
        let Extent { ranges, centres, .. } = &self.extents[product];
        let ratios = izip!(ranges, centres, &x.steps).map(|(range, centre, step)| {
            let radius = (range.high - centre).max(centre - range.low);
            radius.max(range.magnitude()) / power(LIMB_BITS as i32 - 1) / step
        });
        let mut step = greatest(ratios) / power(LIMB_BITS as i32);
        if extent.typical < TYPICAL_FACTOR * step || extent.least < LEAST_FACTOR * step {
            step /= power(LIMB_BITS as i32);
        }
        let room = (WIDEST - self.builder.bits(x.node)).min(2 * LIMB_BITS - 1) as i32;
        let magnitude = extent.hull().magnitude().max(1e-60);
        step = step.max(magnitude / power(WIDEST as i32));
        step *= power((exponent(magnitude / step) - room).max(0));
        let bits = (exponent(magnitude / step) + 3).clamp(1, room) as u32 + 1;
        let width = value.width();
        self.builder.round(&value, &vec![step; width], &vec![0.0; width], signed(bits))
    }

    pub fn matrix_product(&mut self, id: Id, matrix: usize) -> Built<Value> {
        let (input, shape) = (self.node(id).operands[0], self.circuit.program.matrices[matrix]);
        let (need, width) = (Need::factor(self.builder.mode), self.node(input).width);
        let need = if width == shape[1] { need.any_offset() } else { need.in_runs(width) };
        let fixed = self.fix(input, need)?;
        self.builder.multiply(matrix, shape, &fixed, &self.extents[input])
    }

    /// In each head, a query's step times its key's is one number. Times the factor that follows, it
    /// is a power of two, so that an exponential's table can read the scores.
    pub fn scores(&mut self, id: Id) -> Built<Value> {
        let &Node { ref operands, domain, width: heads, .. } = self.node(id);
        let need = Need::factor(self.builder.mode);
        let zeros = vec![0.0; self.node(operands[0]).width];
        let run = zeros.len() / heads;
        let (queries, keys) = (self.value(operands[0]), self.value(operands[1]));
        let wanted = |value: &Value, id: Id| {
            per_column(&self.builder.resolution(value, &self.extents[id], &zeros, need))
        };
        let (query_steps, mut key_steps) =
            (wanted(&queries, operands[0]), wanted(&keys, operands[1]));
        let products = |keys: &[f64]| izip!(&query_steps, keys).map(|(a, b)| a * b).collect_vec();
        let (factor, natural) =
            (self.following_factor(id), self.builder.natural_steps(&keys, need));
        let is_limb = |node| self.builder.holds(node, signed(LIMB_BITS));
        let is_rounded = matches!(&keys.terms[..], [term] if term.node().is_some_and(is_limb))
            && keys.offsets == zeros;
        if let Some(natural) = natural.as_ref().filter(|_| is_rounded) {
            key_steps.clone_from(natural);
        } else if let Some(natural) = &natural {
            let spare = SCORE_STEPS.0 / (greatest(products(&key_steps)) * factor);
            let share = spare.max(1.0).sqrt() / 2.0;
            let wanted = key_steps.iter().map(|step| step * share.max(1.0 / COLUMN_HEADROOM));
            key_steps = shared(natural, &wanted.collect_vec());
        }
        let products = products(&key_steps);
        let own =
            products.chunks(run).map(|head| power_above(greatest(head.iter().copied()) * factor));
        let coarsest = greatest(own.clone());
        let floor = if coarsest <= SCORE_STEPS.1 { coarsest } else { 0.0 };
        let steps = own.map(|step| step.max(floor).max(SCORE_STEPS.0) / factor).collect_vec();

        if natural.is_none() {
            // Queries and keys share what a column has to spare.
            for (at, step) in key_steps.iter_mut().enumerate() {
                *step *= (steps[at / run] / products[at]).sqrt();
            }
        }
        let query_steps = (0..zeros.len()).map(|at| steps[at / run] / key_steps[at]).collect_vec();
        let queries = self.builder.round(&queries, &query_steps, &zeros, signed(LIMB_BITS))?;
        let keys = self.builder.round(&keys, &key_steps, &zeros, signed(LIMB_BITS))?;
        let node = self.builder.push(Op::Scores, &[queries.node, keys.node], domain, heads)?;
        Ok(Fixed::new(node, steps, vec![0.0; heads]).value(domain))
    }

    /// The magnitude of the scalar that a node's one user multiplies it by, or else 1.
    fn following_factor(&self, id: Id) -> f64 {
        let user = self.users[id].iter().exactly_one().ok();
        match user.and_then(|&user| self.circuit.program.nodes.get(user)) {
            Some(Node { op: Op::Linear { factors, .. }, .. }) => match factors[..] {
                [factor] if factor != 0.0 => factor.abs(),
                _ => 1.0,
            },
            _ => 1.0,
        }
    }

    pub fn mix(&mut self, id: Id) -> Built<Value> {
        let &Node { ref operands, domain, width, .. } = self.node(id);
        let need = Need::factor(self.builder.mode).limit(LIMB_BITS + 7);
        let (weights, values) = (self.fix(operands[0], need)?, self.fix(operands[1], need)?);
        let run = width / weights.steps.len();
        let node = self.builder.push(Op::Mix, &[weights.node, values.node], domain, width)?;
        let steps = (0..width).map(|at| weights.steps[at / run] * values.steps[at]).collect();
        Ok(Fixed::new(node, steps, vec![0.0; width]).value(domain))
    }
}
