//! Binary operators on values, and why some of them cannot wait until run time.

use super::graph::{Builder, Graph};
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{NodeId, Op};
use crate::passes;
use crate::ranges::Ranges;
use crate::source::Span;
use crate::syntax::ast::Operator;

const POLYNOMIAL_HELP: &str = "a circuit can add, subtract and multiply; approximate anything else \
                               by a polynomial, with `std::math::poly`";

pub fn not_polynomial(span: &Span, what: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{what} is not supported on values that depend on an input"))
        .label("not a polynomial")
        .help(POLYNOMIAL_HELP)
}

impl Builder<'_> {
    /// `sign` is the operator's own place. The left side has not already decided `&&` or `||`.
    pub fn binary(
        &mut self,
        operator: Operator,
        sign: &Span,
        left: &Placed,
        right: &Placed,
    ) -> Result<Value, Diagnostic> {
        let at_run_time = |side: &Placed| matches!(side.value, Value::Tensor(Term::Node(..)));
        let truth = |value| Ok(Value::Bool(value));
        let term = match operator {
            Operator::Add => self.elementwise(Op::Add, left, right),
            Operator::Subtract => self.elementwise(Op::Sub, left, right),
            Operator::Multiply => self.elementwise(Op::Mul, left, right),
            Operator::MatMul => self.matmul(left, right),
            Operator::Or | Operator::And => return truth(right.boolean()?),
            Operator::Divide => match right.term()? {
                Term::Node(id, _) => Err(self.graph.refuse_division(sign, *id, &right.span)?),
                Term::Known(_) => self.divide(left, nonzero(sign, right)?),
            },
            Operator::Power if at_run_time(left) && !at_run_time(right) => {
                self.run_time_power(sign, left, right)
            }
            Operator::Power if at_run_time(right) => Err(not_polynomial(sign, "an exponent")),
            _ if at_run_time(left) || at_run_time(right) => {
                Err(not_polynomial(sign, &format!("`{operator}`")))
            }
            Operator::Power => self.combine(left, right, libm::pow),
            Operator::Remainder => self.combine(left, nonzero(sign, right)?, floored_remainder),
            Operator::Equal => return truth(self.equal(left, right)?),
            Operator::NotEqual => return truth(!self.equal(left, right)?),
            Operator::Less => return truth(left.number()? < right.number()?),
            Operator::LessOrEqual => return truth(left.number()? <= right.number()?),
            Operator::Greater => return truth(left.number()? > right.number()?),
            Operator::GreaterOrEqual => return truth(left.number()? >= right.number()?),
        };
        term.map(Value::Tensor)
    }

    fn run_time_power(
        &mut self,
        sign: &Span,
        base: &Placed,
        exponent: &Placed,
    ) -> Result<Term, Diagnostic> {
        let value = exponent.number()?;
        if value < 0.0 || value.fract() != 0.0 {
            return Err(not_polynomial(sign, "a negative or fractional power"));
        }
        self.power(base.term()?, exponent.integer()?.unsigned_abs())
    }

    /// Tensors are compared whole, so that `shape(x) == [2, 3]` is a condition.
    fn equal(&mut self, left: &Placed, right: &Placed) -> Result<bool, Diagnostic> {
        Ok(match &left.value {
            Value::Bool(value) => *value == right.boolean()?,
            Value::Text(text) => **text == *right.text()?,
            _ => {
                self.count_arithmetic(left.constant()?.values().len())?;
                left.constant()? == right.constant()?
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
            None => Diagnostic::new(
                sign,
                "dividing by a value that depends on an input is not supported",
            )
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
