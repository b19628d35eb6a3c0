//! Comparisons and logic on tensors, where true is 1 and false is 0.

use super::builtins::Call;
use super::graph::Builder;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::Op;
use crate::syntax::ast::Operator;

impl Builder<'_> {
    /// As in NumPy, any number but zero is true.
    pub fn condition(&mut self, value: &Placed) -> Result<Term, Diagnostic> {
        let value = value.as_number();
        match value.term()? {
            Term::Node(id, _) if self.graph.conditions.contains(id) => Ok(value.term()?.clone()),
            _ => {
                self.require_plain(&value.span, "a condition", &[&value])?;
                self.compare(Operator::NotEqual, &value, &self.place(0.0))
            }
        }
    }

    fn as_condition(&mut self, term: Term) -> Term {
        if let Term::Node(id, _) = term {
            self.graph.conditions.insert(id);
        }
        term
    }

    pub fn not(&mut self, condition: &Term) -> Result<Term, Diagnostic> {
        let opposite = self.binary_op(Op::Sub, &1.0.into(), condition)?;
        Ok(self.as_condition(opposite))
    }

    pub fn compare(
        &mut self,
        operator: Operator,
        a: &Placed,
        b: &Placed,
    ) -> Result<Term, Diagnostic> {
        let opposite = match operator {
            Operator::Less => return self.elementwise(Op::Less, a, b),
            Operator::Greater => return self.elementwise(Op::Less, b, a),
            Operator::NotEqual => {
                let (below, above) =
                    (self.elementwise(Op::Less, a, b)?, self.elementwise(Op::Less, b, a)?);
                let either = self.binary_op(Op::Add, &below, &above)?;
                return Ok(self.as_condition(either));
            }
            Operator::LessOrEqual => Operator::Greater,
            Operator::GreaterOrEqual => Operator::Less,
            _ => Operator::NotEqual,
        };
        let opposite = self.compare(opposite, a, b)?;
        self.not(&opposite)
    }

    /// `&&` and `||`.
    pub fn logic(
        &mut self,
        operator: Operator,
        a: &Placed,
        b: &Placed,
    ) -> Result<Term, Diagnostic> {
        let (a, b) = (self.condition(a)?, self.condition(b)?);
        let is_or = operator == Operator::Or;
        let (a, b) = if is_or { (self.not(&a)?, self.not(&b)?) } else { (a, b) };
        let both = self.binary_op(Op::Mul, &a, &b)?;
        if is_or { self.not(&both) } else { Ok(self.as_condition(both)) }
    }
}

/// `where`. Two products keep each side exact, however large the other is.
pub fn choose(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let chosen = builder.condition(&call[0])?;
    let others = builder.not(&chosen)?;
    let [a, b] = [(chosen, &call[1]), (others, &call[2])].map(|(condition, side)| {
        let condition = Value::from(condition).at(&call[0].span);
        Ok::<_, Diagnostic>(
            Value::from(builder.elementwise(Op::Mul, &condition, side)?).at(&side.span),
        )
    });
    Ok(builder.elementwise(Op::Add, &a?, &b?)?.into())
}
