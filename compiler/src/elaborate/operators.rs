//! Binary operators on values, and why some of them cannot wait until run time.

use super::graph::{Builder, Graph};
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{NodeId, Op};
use crate::passes;
use crate::ranges::Ranges;
use crate::rowwise::Function;
use crate::source::Span;
use crate::syntax::ast::Operator;

impl Builder<'_> {
    /// `sign` is the operator's own place. The left side has not already decided `&&` or `||`.
    pub fn binary(
        &mut self,
        operator: Operator,
        sign: &Span,
        left: &Placed,
        right: &Placed,
    ) -> Result<Value, Diagnostic> {
        let term = match operator {
            Operator::Add => self.elementwise(Op::Add, &left.as_number(), &right.as_number()),
            Operator::Subtract => self.elementwise(Op::Sub, &left.as_number(), &right.as_number()),
            Operator::Multiply => self.elementwise(Op::Mul, &left.as_number(), &right.as_number()),
            Operator::MatMul => self.matmul(left, right),
            Operator::Divide => self.quotient(sign, left, right),
            Operator::Remainder => self.remainder(sign, left, right),
            Operator::Power => self.raise(sign, left, right),
            Operator::Or | Operator::And => match (&left.value, &right.value) {
                (Value::Tensor(_), _) | (_, Value::Tensor(_)) => self.logic(operator, left, right),
                _ => return Ok(Value::Bool(right.boolean()?)),
            },
            _ => return self.comparison(operator, sign, left, right),
        };
        term.map(Value::Tensor)
    }

    fn quotient(&mut self, sign: &Span, left: &Placed, right: &Placed) -> Result<Term, Diagnostic> {
        match right.term()? {
            Term::Known(_) => self.divide(left, nonzero(sign, right)?),
            Term::Node(id, _) if self.graph.program.signature.is_encrypted() => {
                Err(self.graph.refuse_division(sign, *id, &right.span)?)
            }
            Term::Node(..) => self.elementwise(Op::Div, left, right),
        }
    }

    fn remainder(
        &mut self,
        sign: &Span,
        left: &Placed,
        right: &Placed,
    ) -> Result<Term, Diagnostic> {
        self.require_plain(sign, "`%`", &[left, right])?;
        if !right.is_run_time() {
            nonzero(sign, right)?;
            if !left.is_run_time() {
                return self.combine(left, right, floored_remainder);
            }
        }
        // Not a product by the reciprocal, which may fall just short of a whole number.
        let quotient = self.elementwise(Op::Div, left, right)?;
        let whole = self.apply(Function::Floor, &quotient)?;
        let taken = self.binary_op(Op::Mul, &whole, right.term()?)?;
        self.binary_op(Op::Sub, left.term()?, &taken)
    }

    fn raise(&mut self, sign: &Span, base: &Placed, exponent: &Placed) -> Result<Term, Diagnostic> {
        self.require_plain(sign, "an exponent", &[exponent])?;
        if !exponent.is_run_time() {
            if !base.is_run_time() {
                return self.combine(base, exponent, libm::pow);
            }
            let power = exponent.number()?;
            if power < 0.0 || power.fract() != 0.0 {
                self.require_plain(sign, "a negative or fractional power", &[base])?;
            }
            if (2.0 * power).fract() == 0.0 {
                return self.half_power(base.term()?, exponent.whole(2.0 * power)?);
            }
        }
        let logarithm = self.apply(Function::Log, base.term()?)?;
        let product =
            self.elementwise(Op::Mul, &Value::from(logarithm).at(&base.span), exponent)?;
        self.apply(Function::Exp, &product)
    }

    fn half_power(&mut self, base: &Term, halves: i64) -> Result<Term, Diagnostic> {
        let power = match halves.unsigned_abs() {
            even if even % 2 == 0 => self.power(base, even / 2)?,
            odd => {
                let root = self.apply(Function::Sqrt, base)?;
                self.power(&root, odd)?
            }
        };
        if halves < 0 { self.binary_op(Op::Div, &1.0.into(), &power) } else { Ok(power) }
    }

    fn comparison(
        &mut self,
        operator: Operator,
        sign: &Span,
        left: &Placed,
        right: &Placed,
    ) -> Result<Value, Diagnostic> {
        self.require_plain(sign, &format!("`{operator}`"), &[left, right])?;
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        if is_equality && !left.is_run_time() && !right.is_run_time() {
            return Ok(Value::Bool(self.equal(left, right)? == (operator == Operator::Equal)));
        }
        let result = self.compare(operator, left, right)?;
        match (result.known(), result.shape()) {
            (Some(truth), []) => Ok(Value::Bool(truth.values() == [1.0])),
            (None, [_, ..]) if is_equality => {
                Err(Diagnostic::new(sign, format!("at run time, `{operator}` takes only numbers"))
                    .help("to compare whole numbers element by element, write `abs(a - b) < 0.5`"))
            }
            _ => Ok(result.into()),
        }
    }

    /// Tensors are compared whole, so that `shape(x) == [2, 3]` is a condition.
    fn equal(&mut self, left: &Placed, right: &Placed) -> Result<bool, Diagnostic> {
        Ok(match &left.value {
            Value::Bool(value) => *value == right.boolean()?,
            Value::Text(text) => **text == *right.text()?,
            _ => {
                self.count_arithmetic(left.constant()?.values().len())?;
                let (a, b) = (left.constant()?, right.constant()?);
                a.shape() == b.shape() && a.values() == b.values()
            }
        })
    }
}

impl Graph {
    fn refuse_division(
        &self,
        sign: &Span,
        divisor: NodeId,
        at: &Span,
    ) -> Result<Diagnostic, Diagnostic> {
        let mut so_far = self.program.clone();
        so_far.outputs = vec![divisor];
        let so_far = passes::optimise(&so_far)?;
        let ranges = Ranges::derive(&so_far)?;
        let intervals = ranges.of(so_far.outputs[0]);
        let around_zero = intervals.iter().find(|interval| interval.contains(0.0));
        let range = around_zero.copied().unwrap_or(ranges.hull(so_far.outputs[0]));
        let error = match around_zero {
            Some(_) => {
                Diagnostic::new(sign, format!("the divisor may be zero: its range is {range}"))
            }
            None => Diagnostic::new(sign, "dividing by an encrypted value is not supported")
                .label("not a polynomial"),
        };
        let help = "divide by a constant, or multiply by a reciprocal that comes as an input";
        Ok(error.also(at, format!("in {range}")).help(help))
    }
}

fn nonzero<'a>(sign: &Span, divisor: &'a Placed) -> Result<&'a Placed, Diagnostic> {
    if divisor.constant()?.values().contains(&0.0) {
        return Err(Diagnostic::new(sign, "division by zero").also(&divisor.span, "has a zero"));
    }
    Ok(divisor)
}

/// Takes the divisor's sign, as in NumPy.
fn floored_remainder(dividend: f64, divisor: f64) -> f64 {
    let remainder = dividend % divisor;
    if remainder != 0.0 && (remainder < 0.0) != (divisor < 0.0) {
        remainder + divisor
    } else {
        remainder
    }
}
