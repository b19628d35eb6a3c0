//! Runs statements: binds and assigns variables, unrolls loops, and records assumptions.

use super::Elaborator;
use super::graph::spend;
use super::scope::{Scope, require_distinct};
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{Bounds, Op};
use crate::limits;
use crate::syntax::ast::{
    At, Block, Expr, ExprKind, Limits, Name, Operator, Pattern, Statement, Type,
};
use crate::tensor::{Number, size, subscript};

impl Elaborator<'_> {
    pub fn block(&mut self, scope: &mut Scope, block: &Block) -> Result<Value, Diagnostic> {
        scope.nested(|scope| {
            block.statements.iter().try_for_each(|statement| self.statement(scope, statement))?;
            match &block.result {
                Some(result) => Ok(self.evaluate(scope, result)?.value),
                None => Ok(Value::Nothing),
            }
        })
    }

    fn statement(&mut self, scope: &mut Scope, statement: &Statement) -> Result<(), Diagnostic> {
        match statement {
            Statement::Let { pattern, ty, value } => {
                self.declare(scope, pattern, ty.as_ref(), value)
            }
            Statement::Assign { target, operator, value } => {
                self.assign(scope, target, *operator, value)
            }
            Statement::For { counter, range, body } => self.unroll(scope, counter, range, body),
            Statement::Assume { value, range, at } => self.assume(scope, value, range, at),
            Statement::Chunk(at) => self.cut(scope, at),
            Statement::Expr(expr) => self.perform(scope, expr),
        }
    }

    fn cut(&mut self, scope: &Scope, at: &At) -> Result<(), Diagnostic> {
        let (program, span) = (&mut self.graph.program, scope.span(at));
        if program.signature.is_encrypted() {
            return Err(Diagnostic::new(&span, "a circuit with a secret input has no chunks")
                .help("it is always proved whole; remove `chunk;`"));
        }
        spend(&mut program.cuts.len(), 1, limits::NODES, "chunks", &span)?;
        program.cuts.push(span);
        Ok(())
    }

    fn declare(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        ty: Option<&Type>,
        value: &Expr,
    ) -> Result<(), Diagnostic> {
        let first_new = self.graph.program.node_count();
        let value = self.evaluate(scope, value)?;
        if let Some(ty) = ty {
            self.check_type(scope, ty, &value)?;
        }
        self.bind(scope, pattern, value, first_new)
    }

    fn bind(
        &mut self,
        scope: &mut Scope,
        pattern: &Pattern,
        value: Placed,
        first_new: usize,
    ) -> Result<(), Diagnostic> {
        match (pattern, &value.value) {
            (Pattern::Name { name, mutable }, _) => {
                self.name_node(&value.value, name, first_new);
                scope.bind(name, value.value, *mutable);
                Ok(())
            }
            (Pattern::Tuple(parts, _), Value::Tuple { items, .. })
                if parts.len() == items.len() =>
            {
                let names = parts.iter().filter_map(|part| match part {
                    Pattern::Name { name, .. } => Some(name),
                    Pattern::Tuple(..) => None,
                });
                require_distinct(scope, names)?;
                let mut pairs = parts.iter().zip(value.items());
                pairs.try_for_each(|(part, item)| self.bind(scope, part, item, first_new))
            }
            (Pattern::Tuple(parts, at), _) => Err(value
                .expected(&format!("a tuple of {}", parts.len()))
                .also(&scope.span(at), "to fill these")),
        }
    }

    /// A node made for this statement takes its name, over any that an inlined function gave it.
    pub fn name_node(&mut self, value: &Value, name: &Name, first_new: usize) {
        if let Value::Tensor(Term::Node(id, _)) = value
            && (id.index() >= first_new || self.graph.program.node(*id).name.is_none())
        {
            self.graph.program.rename(*id, name.text.clone());
        }
    }

    fn assign(
        &mut self,
        scope: &mut Scope,
        target: &Expr,
        operator: Option<Operator>,
        value: &Expr,
    ) -> Result<(), Diagnostic> {
        let first_new = self.graph.program.node_count();
        let span = scope.span(&(target.at.start..value.at.end));
        let mut value = self.evaluate(scope, value)?;
        if let Some(operator) = operator {
            let old = self.evaluate(scope, target)?;
            value = self.graph.at(&span).binary(operator, &span, &old, &value)?.at(&span);
        }
        // `x[i][j] = v` makes a new `x[i]`, and then a new `x`.
        let mut target = target;
        while let ExprKind::Index(whole, subscripts) = &target.kind {
            let old = self.evaluate(scope, whole)?.term()?.clone();
            let (corner, block) =
                self.block_to_write(scope, old.shape(), subscripts, &value, &span)?;
            if !matches!(whole.kind, ExprKind::Index(..)) {
                // The variable lets go of its tensor, which can then be changed in place.
                *variable(scope, whole)?.1 = Value::Nothing;
            }
            value.value = self.graph.at(&span).overwrite(old, &corner, &block)?.into();
            target = whole;
        }
        let (name, slot) = variable(scope, target)?;
        self.name_node(&value.value, name, first_new);
        *slot = value.value;
        Ok(())
    }

    /// Only a call may give a value that is dropped. Otherwise `if c { a } else { b } - 1`, being
    /// a statement and then `-1`, would quietly give -1.
    fn perform(&mut self, scope: &mut Scope, expr: &Expr) -> Result<(), Diagnostic> {
        let result = self.evaluate(scope, expr)?;
        if matches!(result.value, Value::Nothing) || matches!(expr.kind, ExprKind::Call(..)) {
            return Ok(());
        }
        Err(result.error("this value is not used").help(match expr.kind {
            ExprKind::If(..) => "name it with `let`, or put the `if` in parentheses",
            _ => "assign it to a variable, or make it the result: last, with no `;`",
        }))
    }

    /// A loop's body has no result.
    fn round(&mut self, scope: &mut Scope, body: &Block) -> Result<(), Diagnostic> {
        body.statements.iter().try_for_each(|statement| self.statement(scope, statement))?;
        body.result.iter().try_for_each(|last| self.perform(scope, last))
    }

    fn unroll(
        &mut self,
        scope: &mut Scope,
        counter: &Name,
        range: &Limits,
        body: &Block,
    ) -> Result<(), Diagnostic> {
        let span = scope.span(&range.at());
        let start = self.evaluate(scope, &range.low)?.integer()?;
        let end = self.evaluate(scope, &range.high)?.integer()?;
        self.step(usize::try_from(end - start).unwrap_or(0), &span)?;
        self.deeper(&span, |this| {
            (start..end).try_for_each(|round| {
                scope.nested(|scope| {
                    scope.bind(counter, (round as f64).into(), false);
                    this.round(scope, body)
                })
            })
        })
    }

    /// Later uses of the value are led through the new node by [`crate::passes::use_assumptions`].
    fn assume(
        &mut self,
        scope: &mut Scope,
        value: &Expr,
        range: &Limits,
        at: &At,
    ) -> Result<(), Diagnostic> {
        let value = self.evaluate(scope, value)?;
        let term = value.term()?;
        // A bound for each element would be one for each position too.
        let is_by_token = value.is_run_time() && self.graph.program.signature.tokens.is_some();
        let bounds = self.bounds(scope, range, if is_by_token { &[] } else { term.shape() })?;
        self.graph.at(&scope.span(at)).emit(Op::Assume(bounds), term.shape(), &[term]).map(drop)
    }

    pub fn bounds(
        &mut self,
        scope: &mut Scope,
        range: &Limits,
        shape: &[usize],
    ) -> Result<Bounds, Diagnostic> {
        let mut ends = |end: &Expr| {
            let end = self.evaluate(scope, end)?;
            if end.constant()?.shape().is_empty() {
                return Ok(vec![end.number()?]);
            }
            let stretched = self.graph.at(&end.span).stretch(&end, shape)?;
            Ok::<_, Diagnostic>(Value::from(stretched).at(&end.span).constant()?.values().to_vec())
        };
        let bounds = Bounds { low: ends(&range.low)?, high: ends(&range.high)? };
        let stored = bounds.stored().take(size(shape));
        if let Some((at, ends)) = stored.enumerate().find(|(_, ends)| ends.low > ends.high) {
            let (low, high) = (Number(ends.low), Number(ends.high));
            let place = match bounds.stored().nth(1) {
                Some(_) => format!(" at {}", subscript(shape, at)),
                None => String::new(),
            };
            return Err(scope
                .error(&range.at(), format!("the range {low}..{high}{place} is empty"))
                .help("write the lower bound first"));
        }
        Ok(bounds)
    }
}

/// The name and value of the mutable variable that `target` is.
fn variable<'a>(
    scope: &'a mut Scope,
    target: &'a Expr,
) -> Result<(&'a Name, &'a mut Value), Diagnostic> {
    let name = match &target.kind {
        ExprKind::Path(path) if path.len() == 1 => &path[0],
        _ => {
            return Err(
                scope.error(&target.at, "only a variable or part of one can be assigned to")
            );
        }
    };
    Ok((name, scope.mutable(name)?))
}
