//! NumPy's arithmetic in terms of the IR's primitives: broadcasting, powers, products and sums.

use super::graph::Builder;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::Op;
use crate::layered::Strides;
use crate::tensor::{Shape, row_major_steps, size};

/// The shape that both broadcast to.
pub fn common_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let rank = a.len().max(b.len());
    let length = |shape: &[usize], axis: usize| {
        (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis])
    };
    let lengths = (0..rank).map(|axis| match (length(a, axis), length(b, axis)) {
        (1, other) | (other, 1) => Some(other),
        (a, b) => (a == b).then_some(a),
    });
    lengths.collect()
}

impl Builder<'_> {
    /// `shape` is one that `term` broadcasts to. A constant is written out only if `now`.
    pub fn broadcast(
        &mut self,
        term: &Term,
        shape: &[usize],
        now: bool,
    ) -> Result<Term, Diagnostic> {
        if size(term.shape()) == size(shape) {
            return self.reshape(term, shape);
        }
        let own = term.shape().iter().zip(row_major_steps(term.shape()));
        let mut steps = vec![0; shape.len() - term.rank()];
        steps.extend(own.map(|(&length, step)| if length == 1 { 0 } else { step }));
        let view = Op::View(Strides { offset: 0, steps });
        if now || size(shape) == 0 {
            self.emit(view, shape, &[term])
        } else {
            self.defer(view, shape, &[term])
        }
    }

    /// Gives a value the shape that an assignment or a bound needs.
    pub fn stretch(&mut self, from: &Placed, shape: &[usize]) -> Result<Term, Diagnostic> {
        let term = from.term()?;
        if common_shape(term.shape(), shape).as_deref() != Some(shape) {
            let (own, needed) = (Shape(term.shape()), Shape(shape));
            return Err(from.error(format!("the shape {own} does not broadcast to {needed}")));
        }
        self.broadcast(term, shape, true)
    }

    /// Both operands in one shape.
    pub fn align(&mut self, left: &Placed, right: &Placed) -> Result<[Term; 2], Diagnostic> {
        let (a, b) = (left.term()?, right.term()?);
        let Some(shape) = common_shape(a.shape(), b.shape()) else {
            return Err(mismatch("do not broadcast together", left, right)?
                .help("counting from the last axis, lengths must be equal or one of them 1"));
        };
        let now = a.known().is_some() && b.known().is_some();
        Ok([self.broadcast(a, &shape, now)?, self.broadcast(b, &shape, now)?])
    }

    pub fn elementwise(
        &mut self,
        op: Op,
        left: &Placed,
        right: &Placed,
    ) -> Result<Term, Diagnostic> {
        let [a, b] = self.align(left, right)?;
        self.emit(op, a.shape(), &[&a, &b])
    }

    /// Any function of two constants, element by element.
    pub fn combine(
        &mut self,
        left: &Placed,
        right: &Placed,
        function: fn(f64, f64) -> f64,
    ) -> Result<Term, Diagnostic> {
        let [a, b] = self.align(left, right)?.map(|term| self.place(term));
        let (a, b) = (a.constant()?, b.constant()?);
        self.generate(a.shape(), |at| function(a.values()[at], b.values()[at]))
    }

    pub fn place(&self, term: impl Into<Term>) -> Placed {
        Value::from(term).at(self.span)
    }

    pub fn divide(&mut self, left: &Placed, divisor: &Placed) -> Result<Term, Diagnostic> {
        let tensor = divisor.constant()?;
        if left.term()?.known().is_some() {
            return self.combine(left, divisor, |a, b| a / b);
        }
        let reciprocal = self.generate(tensor.shape(), |at| tensor.values()[at].recip())?;
        self.elementwise(Op::Mul, left, &Placed { value: reciprocal.into(), ..divisor.clone() })
    }

    /// Multiplies the squares from the shallowest up, for a depth of ⌈log₂ exponent⌉.
    pub fn power(&mut self, base: &Term, exponent: u64) -> Result<Term, Diagnostic> {
        let shape = base.shape();
        let (mut square, mut product) = (base.clone(), None);
        for bit in 0..u64::BITS - exponent.leading_zeros() {
            if bit > 0 {
                square = self.emit(Op::Mul, shape, &[&square, &square])?;
            }
            if exponent >> bit & 1 == 1 {
                product = Some(match product {
                    None => square.clone(),
                    Some(product) => self.emit(Op::Mul, shape, &[&product, &square])?,
                });
            }
        }
        product.map_or_else(|| self.generate(shape, |_| 1.0), Ok)
    }

    /// `@`. A vector is a row on the left and a column on the right; leading axes broadcast.
    pub fn matmul(&mut self, left: &Placed, right: &Placed) -> Result<Term, Diagnostic> {
        let (a, b) = (left.term()?, right.term()?);
        let refuse =
            |help| Err(mismatch("cannot be multiplied as matrices", left, right)?.help(help));
        let ((a_batch, rows, inner), (b_batch, b_inner, columns)) = match (a.shape(), b.shape()) {
            ([], _) | (_, []) => return refuse("multiply by a number with `*`"),
            (a, b) => (
                match a {
                    [batch @ .., rows, inner] => (batch, Some(*rows), *inner),
                    _ => (&[][..], None, a[0]),
                },
                match b {
                    [batch @ .., inner, columns] => (batch, *inner, Some(*columns)),
                    _ => (&[][..], b[0], None),
                },
            ),
        };
        if inner != b_inner {
            return refuse("the left's last length must be the right's number of rows");
        }
        let Some(batch) = common_shape(a_batch, b_batch) else {
            return refuse("the axes before the last two must broadcast together");
        };
        // As a sum of products, `x @ x` is seen to be a sum of squares.
        if a.rank() + b.rank() == 2 && a.known().or(b.known()).is_none() {
            let products = self.emit(Op::Mul, a.shape(), &[a, b])?;
            return self.sum(&products, &[0]);
        }
        let (m, n) = (rows.unwrap_or(1), columns.unwrap_or(1));
        let product = if b_batch.is_empty() {
            // One matrix serves the whole batch, whose rows stack into a taller matrix.
            let tall = size(a_batch) * m;
            let (a, b) = (self.reshape(a, &[tall, inner])?, self.reshape(b, &[inner, n])?);
            self.emit(Op::MatMul, &[tall, n], &[&a, &b])?
        } else {
            let now = a.known().is_some() && b.known().is_some();
            let batched = |rows, columns| [&batch[..], &[rows, columns]].concat();
            let a = self.broadcast(a, &batched(m, inner), now)?;
            let b = self.broadcast(b, &batched(inner, n), now)?;
            self.emit(Op::MatMul, &batched(m, n), &[&a, &b])?
        };
        self.reshape(&product, &batch.into_iter().chain(rows).chain(columns).collect::<Vec<_>>())
    }

    /// Like `@`, but scalars multiply, and leading axes pair up every way instead of broadcasting.
    pub fn dot(&mut self, left: &Placed, right: &Placed) -> Result<Term, Diagnostic> {
        let (a, b) = (left.term()?, right.term()?);
        match (a.shape(), b.shape()) {
            ([], _) | (_, []) => self.elementwise(Op::Mul, left, right),
            ([outer @ .., inner], [batch @ .., rows, columns]) if !batch.is_empty() => {
                if inner != rows {
                    return Err(mismatch("cannot be multiplied by `dot`", left, right)?);
                }
                let others = (0..b.rank()).filter(|&axis| axis != batch.len());
                let order: Vec<_> = std::iter::once(batch.len()).chain(others).collect();
                let wide = self.transpose(b, &order)?;
                let wide = self.reshape(&wide, &[*rows, size(batch) * columns])?;
                let product = self.matmul(left, &self.place(wide))?;
                self.reshape(&product, &[outer, batch, &[*columns]].concat())
            }
            _ => self.matmul(left, right),
        }
    }

    /// Sums along distinct axes, and drops them.
    pub fn sum(&mut self, term: &Term, axes: &[usize]) -> Result<Term, Diagnostic> {
        let mut total = term.clone();
        for axis in (0..term.rank()).rev().filter(|axis| axes.contains(axis)) {
            let mut shape = total.shape().to_vec();
            shape.remove(axis);
            total = self.emit(Op::Sum { axis }, &shape, &[&total])?;
        }
        Ok(total)
    }
}

/// "shapes [2] and [3] `problem`", with each shape under its operand.
fn mismatch(problem: &str, left: &Placed, right: &Placed) -> Result<Diagnostic, Diagnostic> {
    let (a, b) = (Shape(left.term()?.shape()), Shape(right.term()?.shape()));
    let error = left.error(format!("shapes {a} and {b} {problem}"));
    Ok(error.label(a.to_string()).also(&right.span, b.to_string()))
}
