//! Evaluates expressions.

use super::modules::Definition;
use super::scope::Scope;
use super::value::{Placed, Value};
use super::{Elaborator, builtins};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Block, Expr, ExprKind, Link, Name, Operator};

impl Elaborator<'_> {
    pub fn evaluate(&mut self, scope: &mut Scope, expr: &Expr) -> Result<Placed, Diagnostic> {
        let span = scope.span(&expr.at);
        let value = self.deeper(&span, |this| match &expr.kind {
            ExprKind::Number(value) => Ok((*value).into()),
            ExprKind::Bool(value) => Ok(Value::Bool(*value)),
            ExprKind::Text(text) => Ok(Value::Text(text.clone())),
            ExprKind::Path(path) => this.variable(scope, path),
            ExprKind::Array(items) => {
                let items = this.evaluate_all(scope, items)?;
                this.graph.at(&span).array(items)
            }
            ExprKind::Tuple(items) => Value::tuple(this.evaluate_all(scope, items)?, &span),
            ExprKind::Negate(inner) => this.negate(scope, inner, &span),
            ExprKind::Not(inner) => this.invert(scope, inner, &span),
            ExprKind::Chain(first, links) => this.chain(scope, first, links, &span),
            ExprKind::FirstPresent(choices) => this.first_present(scope, choices),
            ExprKind::Call(path, arguments) => this.call(scope, path, arguments, &span),
            ExprKind::Field(..) | ExprKind::Index(..) => Ok(this.select(scope, expr)??),
            ExprKind::If(branches, otherwise) => this.choose(scope, branches, otherwise.as_deref()),
        })?;
        Ok(Placed { value, span })
    }

    pub fn evaluate_all(
        &mut self,
        scope: &mut Scope,
        exprs: &[Expr],
    ) -> Result<Vec<Placed>, Diagnostic> {
        exprs.iter().map(|expr| self.evaluate(scope, expr)).collect()
    }

    fn variable(&mut self, scope: &Scope, path: &[Name]) -> Result<Value, Diagnostic> {
        let name = &path[path.len() - 1];
        if let (1, Some(variable)) = (path.len(), scope.get(&name.text)) {
            return Ok(variable.value.clone());
        }
        let (what, help) = match self.resolve(scope, path)? {
            Some(Definition::Value(value)) => return Ok(value),
            Some(Definition::Module(_)) => ("a module", format!("name a member: `{name}::…`")),
            None if !builtins::names().any(|builtin| *builtin == *name.text) => {
                return Err(self.unknown(scope, name));
            }
            _ => ("a function", format!("call it: `{name}(…)`")),
        };
        Err(scope.error(&name.at, format!("`{name}` is {what}, not a value")).help(help))
    }

    fn negate(
        &mut self,
        scope: &mut Scope,
        inner: &Expr,
        span: &Span,
    ) -> Result<Value, Diagnostic> {
        let inner = self.evaluate(scope, inner)?;
        self.graph.at(span).negated(inner.term()?).map(Value::Tensor)
    }

    fn invert(
        &mut self,
        scope: &mut Scope,
        inner: &Expr,
        span: &Span,
    ) -> Result<Value, Diagnostic> {
        let inner = self.evaluate(scope, inner)?;
        let Value::Tensor(_) = inner.value else { return Ok(Value::Bool(!inner.boolean()?)) };
        let mut builder = self.graph.at(span);
        let condition = builder.condition(&inner)?;
        builder.not(&condition).map(Value::Tensor)
    }

    fn chain(
        &mut self,
        scope: &mut Scope,
        first: &Expr,
        links: &[Link],
        whole: &Span,
    ) -> Result<Value, Diagnostic> {
        let mut left = self.evaluate(scope, first)?;
        for Link { operator, at, operand, end } in links {
            let is_logic = matches!(operator, Operator::And | Operator::Or);
            let is_tensor = matches!(left.value, Value::Tensor(_));
            if is_logic && !is_tensor && left.boolean()? == (*operator == Operator::Or) {
                break;
            }
            let right = self.evaluate(scope, operand)?;
            let span = scope.span(&(whole.range.start..*end));
            let value = self.graph.at(&span).binary(*operator, &scope.span(at), &left, &right)?;
            left = Placed { value, span };
        }
        Ok(left.value)
    }

    fn first_present(&mut self, scope: &mut Scope, choices: &[Expr]) -> Result<Value, Diagnostic> {
        let last = choices.len() - 1;
        for choice in &choices[..last] {
            if let Ok(value) = self.select(scope, choice)? {
                return Ok(value);
            }
        }
        Ok(self.evaluate(scope, &choices[last])?.value)
    }

    fn choose(
        &mut self,
        scope: &mut Scope,
        branches: &[(Expr, Block)],
        otherwise: Option<&Block>,
    ) -> Result<Value, Diagnostic> {
        for (condition, body) in branches {
            if self.evaluate(scope, condition)?.boolean()? {
                return self.block(scope, body);
            }
        }
        otherwise.map_or(Ok(Value::Nothing), |body| self.block(scope, body))
    }
}
