//! Matrix products: by weights, of two values of one row, and attention's two.

use super::frame::{Frame, Spot};
use super::rows::{Rows, Source, Value};
use super::{Lowerer, Operand, refusal};
use crate::Diagnostic;
use crate::rowwise::{Along, Domain, Id, Op};
use crate::tensor::{Axis, Walk, size};

const PRODUCT: &str = "this product";

/// Within a row, `[batch, m, k] @ [batch, k, n]`.
#[derive(Clone, Copy)]
struct Sizes {
    batch: usize,
    m: usize,
    k: usize,
    n: usize,
}

impl Lowerer<'_> {
    pub(super) fn matmul(
        &mut self,
        left: &Operand,
        right: &Operand,
        shape: &[usize],
    ) -> Result<Value, Diagnostic> {
        let (rows, columns) = (shape.len() - 2, shape.len() - 1);
        let (of_left, of_right) = (self.frame(&[left])?, self.frame(&[right])?);
        let has_only_tokens = |frame: Frame, axis| {
            frame.key.is_none() && frame.token.is_some_and(|at| at.axis == axis)
        };
        let k = left.shape[columns];
        if of_left.uses(columns) || of_right.uses(rows) {
            let values = Frame { token: Spot::along(rows), key: None };
            let is_attention = k == self.capacity
                && has_only_tokens(of_left.except(columns), rows)
                && of_left.key.is_some_and(|at| at.axis == columns)
                && values.join(of_right) == Some(values);
            if !is_attention {
                return Err(refusal::reads_all_positions(self.span(), PRODUCT));
            }
            if !self.is_masked(left) {
                return Err(refusal::unmasked(self.span(), PRODUCT));
            }
            let frame = of_left.except(columns);
            let (weights, values) = (self.row(left, of_left)?, self.row(right, values)?);
            let id = self.rows.mix(&weights, &values, self.sizes(shape, frame, k));
            return self.lift(&self.rows.whole(id), shape, frame);
        }
        if has_only_tokens(of_left, rows) && has_only_tokens(of_right, columns) {
            let frame = Frame { token: of_left.token, key: of_right.token };
            let (queries, keys) = (self.row(left, of_left)?, self.row(right, of_right)?);
            let id = self.rows.scores(&queries, &keys, self.sizes(shape, frame, k));
            return self.lift(&self.rows.whole(id), shape, frame);
        }
        let frame = of_left.join(of_right).ok_or_else(|| refusal::misaligned(self.span()))?;
        let (a, b) = (self.row(left, frame.except(columns))?, self.row(right, frame.except(rows))?);
        let row = self.rows.product(&a, &b, self.sizes(shape, frame, k), frame.domain());
        self.lift(&row, shape, frame)
    }

    fn sizes(&self, result: &[usize], frame: Frame, k: usize) -> Sizes {
        let shape = self.row_shape(result, frame);
        let [batch @ .., m, n] = &shape[..] else { unreachable!("a product has two axes") };
        Sizes { batch: size(batch), m: *m, k, n: *n }
    }
}

impl Rows {
    fn product(&mut self, a: &Value, b: &Value, sizes: Sizes, domain: Domain) -> Value {
        let Sizes { batch, m, k, n } = sizes;
        let transposed = self.swap(b, [k, n, 1]);
        if let Some(id) = self.by_weights(a, &transposed, [batch, m, n], domain) {
            return self.whole(id);
        }
        if let Some(id) = self.by_weights(&transposed, a, [batch, n, m], domain) {
            return self.swap(&self.whole(id), [n, m, 1]);
        }
        let [a, b] = self.paired(a, b, sizes);
        let terms = self.multiply(&a, &b, domain);
        let id = self.reduced(Op::Sum(Along::Run(k)), terms, Along::Run(k));
        self.whole(id)
    }

    /// `[batch, runs, k]` by `[batch, outputs, k]`, if the second is one constant for the batch.
    fn by_weights(
        &mut self,
        x: &Value,
        weights: &Value,
        [batch, runs, outputs]: [usize; 3],
        domain: Domain,
    ) -> Option<Id> {
        let Source::Known(constant) = &weights.source else { return None };
        let halves = Axis::row_major(&[batch, weights.walk.size() / batch]);
        let (offset, groups) = weights.walk.split(0, &halves)?;
        if groups[0].iter().any(|axis| axis.step != 0) {
            return None;
        }
        let matrix = self.matrix(constant, &Walk::new(offset, groups[1].clone()), outputs);
        let operand = self.place(x, domain);
        Some(self.emit(Op::MatMul { matrix }, &[operand], domain, batch * runs * outputs))
    }

    /// Both operands as `[batch, m, n, k]`.
    fn paired(&mut self, a: &Value, b: &Value, Sizes { m, k, n, .. }: Sizes) -> [Value; 2] {
        let transposed = self.swap(b, [k, n, 1]);
        [self.repeat(a, n, k), self.repeat(&transposed, m, n * k)]
    }

    fn scores(&mut self, queries: &Value, keys: &Value, sizes: Sizes) -> Id {
        let operands = self.paired(queries, keys, sizes).map(|row| self.place(&row, Domain::Rows));
        self.emit(Op::Scores, &operands, Domain::Pairs, sizes.batch * sizes.m * sizes.n)
    }

    /// Softmax's division waits until the keys are summed, when it is one for each row and head.
    fn mix(&mut self, weights: &Value, values: &Value, Sizes { m, n, .. }: Sizes) -> Id {
        let parts = weights.node().and_then(|id| self.softmaxes.get(&id).copied());
        let parts = parts.map(|ids| ids.map(|id| self.whole(id).with(weights.walk.clone())));
        let weights = self.place(parts.as_ref().map_or(weights, |parts| &parts[0]), Domain::Pairs);
        let values = self.repeat(values, m, n);
        let operands = [weights, self.place(&values, Domain::Rows)];
        let mixed = self.emit(Op::Mix, &operands, Domain::Rows, values.walk.size());
        parts.map_or(mixed, |[_, reciprocal]| {
            let reciprocal = self.place(&reciprocal, Domain::Rows);
            self.beside(Op::Mul, &[mixed, reciprocal])
        })
    }
}
