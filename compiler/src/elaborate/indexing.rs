//! `a.b` and `a[…]` on weights, tuples and tensors, and assignment to part of a tensor.

use super::Elaborator;
use super::layout::Pick;
use super::scope::Scope;
use super::value::{Placed, Term, Value, from_either_end};
use super::weights::Absent;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Subscript};
use crate::tensor::Shape;

/// Subscripts, resolved against a shape.
struct Selection {
    /// The axis of a list of positions is picked whole.
    picks: Vec<Pick>,
    /// The axis and the tensor of positions along it.
    list: Option<(usize, Placed)>,
}

impl Elaborator<'_> {
    /// Evaluates any expression, but tells a missing entry of weights from other errors.
    pub fn select(
        &mut self,
        scope: &mut Scope,
        expr: &Expr,
    ) -> Result<Result<Value, Absent>, Diagnostic> {
        let (ExprKind::Field(base, _) | ExprKind::Index(base, _)) = &expr.kind else {
            return Ok(Ok(self.evaluate(scope, expr)?.value));
        };
        let span = scope.span(&expr.at);
        self.deeper(&span, |this| match this.select(scope, base)? {
            Ok(value) => this.part(scope, &value.at(&scope.span(&base.at)), expr, &span),
            absent => Ok(absent),
        })
    }

    fn part(
        &mut self,
        scope: &mut Scope,
        base: &Placed,
        expr: &Expr,
        span: &Span,
    ) -> Result<Result<Value, Absent>, Diagnostic> {
        let subscripts = match (&expr.kind, &base.value) {
            (ExprKind::Index(_, subscripts), _) => subscripts,
            (ExprKind::Field(_, name), Value::Weights(group)) => {
                return group.get(&name.text, &scope.span(&name.at));
            }
            _ => {
                return Err(base.expected("weights before the `.`").help(
                    "only weights have named entries; functions are called as `transpose(x)`",
                ));
            }
        };
        match (&base.value, &subscripts[..]) {
            (Value::Weights(group), [Subscript::Index(index)]) => {
                let index = self.evaluate(scope, index)?;
                group.get(&group.key(&index)?, &index.span)
            }
            (Value::Tuple { items, .. }, [Subscript::Index(index)]) => {
                let index = self.evaluate(scope, index)?;
                Ok(Ok(items[position(&index, index.integer()?, items.len())?].clone()))
            }
            _ => Ok(Ok(self.index(scope, base.term()?, subscripts, span)?.into())),
        }
    }

    fn index(
        &mut self,
        scope: &mut Scope,
        term: &Term,
        subscripts: &[Subscript],
        span: &Span,
    ) -> Result<Term, Diagnostic> {
        let Selection { picks, list } = self.selection(scope, term.shape(), subscripts, span)?;
        let picked = self.graph.at(span).pick(term, &picks)?;
        let Some((axis, list)) = list else { return Ok(picked) };
        if list.is_run_time() && axis == 0 {
            return self.graph.at(span).gather(&picked, &list);
        }
        let (positions, shape) = (list.constant()?, picked.shape());
        self.step(positions.values().len(), span)?;
        let mut builder = self.graph.at(span);
        let mut parts = vec![builder.slice(&picked, axis, 0..0)?];
        for &index in positions.values() {
            let at = position(&list, list.whole(index)?, shape[axis])?;
            parts.push(builder.slice(&picked, axis, at..at + 1)?);
        }
        let joined = builder.concat(&parts, axis)?;
        builder.reshape(&joined, &[&shape[..axis], positions.shape(), &shape[axis + 1..]].concat())
    }

    /// For assigning `part` to `subscripts` of the shape `whole`: where it starts, and `part` with
    /// the rank of `whole`.
    pub fn block_to_write(
        &mut self,
        scope: &mut Scope,
        whole: &[usize],
        subscripts: &[Subscript],
        part: &Placed,
        span: &Span,
    ) -> Result<(Vec<usize>, Term), Diagnostic> {
        let Selection { picks, list } = self.selection(scope, whole, subscripts, span)?;
        if let Some((_, list)) = list {
            return Err(list.error("a list of positions cannot be assigned to").help("use a loop"));
        }
        let (mut corner, mut block, mut shape) = (Vec::new(), Vec::new(), Vec::new());
        for pick in picks {
            let run = match pick {
                Pick::One(at) => at..at + 1,
                Pick::Run(run) => {
                    shape.push(run.len());
                    run
                }
            };
            corner.push(run.start);
            block.push(run.len());
        }
        let mut builder = self.graph.at(span);
        let part = builder.stretch(part, &shape)?;
        Ok((corner, builder.reshape(&part, &block)?))
    }

    fn selection(
        &mut self,
        scope: &mut Scope,
        shape: &[usize],
        subscripts: &[Subscript],
        span: &Span,
    ) -> Result<Selection, Diagnostic> {
        if subscripts.len() > shape.len() {
            let message = format!("too many indices for the shape {}", Shape(shape));
            return Err(Diagnostic::new(span, message));
        }
        let mut picks: Vec<_> = shape.iter().map(|&length| Pick::Run(0..length)).collect();
        let (mut list, mut indices) = (None, 0);
        for (axis, (subscript, &length)) in subscripts.iter().zip(shape).enumerate() {
            match subscript {
                Subscript::Slice(start, end) => {
                    let start = self.slice_end(scope, start.as_ref(), length)?.unwrap_or(0);
                    let end = self.slice_end(scope, end.as_ref(), length)?.unwrap_or(length);
                    picks[axis] = Pick::Run(start..end.max(start));
                }
                Subscript::Index(index) => {
                    let index = self.evaluate(scope, index)?;
                    indices += 1;
                    if index.term()?.shape().is_empty() {
                        picks[axis] = Pick::One(position(&index, index.integer()?, length)?);
                    } else {
                        list = Some((axis, index));
                    }
                }
            }
        }
        match list {
            // NumPy pairs such indices up and may move their axis, which would surprise.
            Some((_, list)) if indices > 1 => Err(list
                .error("a list of positions can be mixed only with slices")
                .help("index in two steps: `x[i][list]`")),
            _ => Ok(Selection { picks, list }),
        }
    }

    /// Clamped to the axis, as in NumPy.
    fn slice_end(
        &mut self,
        scope: &mut Scope,
        end: Option<&Expr>,
        length: usize,
    ) -> Result<Option<usize>, Diagnostic> {
        let Some(end) = end else { return Ok(None) };
        let end = self.evaluate(scope, end)?.integer()?;
        Ok(Some(from_either_end(end, length).unwrap_or(if end < 0 { 0 } else { length })))
    }
}

fn position(place: &Placed, index: i64, length: usize) -> Result<usize, Diagnostic> {
    from_either_end(index, length).ok_or_else(|| {
        place
            .error(format!("index {index} is out of range for a length of {length}"))
            .help("indices start at 0, and -1 is the last")
    })
}
