//! The builtins that are no polynomials. They take constants anywhere, and run-time values in a
//! circuit with no secret input.

use super::builtins::Call;
use super::graph::Builder;
use super::tensor_functions::Reduction;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{FUNCTIONS, Op};
use crate::rowwise::Function;
use crate::source::Span;
use crate::tensor::size;

const POLYNOMIAL_HELP: &str = "an encrypted circuit can add, subtract and multiply; approximate \
                               anything else by a polynomial, with `std::math::poly`";

impl Builder<'_> {
    /// Fails if `what`, at `span`, would have to work on ciphertexts.
    pub fn require_plain(
        &self,
        span: &Span,
        what: &str,
        operands: &[&Placed],
    ) -> Result<(), Diagnostic> {
        if !self.graph.program.signature.is_encrypted() || !operands.iter().any(|x| x.is_run_time())
        {
            return Ok(());
        }
        Err(Diagnostic::new(span, format!("{what} is not supported on encrypted values"))
            .label("not a polynomial")
            .help(POLYNOMIAL_HELP))
    }

    pub fn apply(&mut self, function: Function, x: &Term) -> Result<Term, Diagnostic> {
        self.emit(Op::Function(function), x.shape(), &[x])
    }

    pub fn binary_op(&mut self, op: Op, a: &Term, b: &Term) -> Result<Term, Diagnostic> {
        self.elementwise(op, &self.place(a.clone()), &self.place(b.clone()))
    }

    pub fn negated(&mut self, x: &Term) -> Result<Term, Diagnostic> {
        self.binary_op(Op::Sub, &0.0.into(), x)
    }

    /// The greater or the lesser. It is built around `bound`, so that ranges stay tight.
    fn bounded(&mut self, x: &Placed, bound: &Placed, is_floor: bool) -> Result<Term, Diagnostic> {
        match (x.is_run_time(), bound.is_run_time()) {
            (false, false) => self.combine(x, bound, if is_floor { f64::max } else { f64::min }),
            (false, true) => self.bounded(bound, x, is_floor),
            _ => {
                let (high, low, op) =
                    if is_floor { (x, bound, Op::Add) } else { (bound, x, Op::Sub) };
                let gap = self.elementwise(Op::Sub, high, low)?;
                let gap = self.apply(Function::Relu, &gap)?;
                self.binary_op(op, bound.term()?, &gap)
            }
        }
    }
}

impl Call<'_> {
    pub fn require_plain(&self, builder: &Builder, operands: &[&Placed]) -> Result<(), Diagnostic> {
        builder.require_plain(builder.span, &format!("`{}`", self.name), operands)
    }
}

pub fn elementwise_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.0).chain(["abs", "ceil"])
}

pub fn elementwise(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    call.require_plain(builder, &[&call[0]])?;
    if let Some(degree) = call.optional(1) {
        let help = "give the polynomial's coefficients to `std::math::poly`";
        return Err(degree.error("`degree` is not supported").help(help));
    }
    let x = call[0].term()?;
    if let Some(&(_, function)) = FUNCTIONS.iter().find(|function| function.0 == call.name) {
        return Ok(builder.apply(function, x)?.into());
    }
    let negated = builder.negated(x)?;
    if call.name == "ceil" {
        let floor = builder.apply(Function::Floor, &negated)?;
        return Ok(builder.negated(&floor)?.into());
    }
    let [above, below] = [x, &negated].map(|side| builder.apply(Function::Relu, side));
    Ok(builder.binary_op(Op::Add, &above?, &below?)?.into())
}

/// `maximum` and `minimum`.
pub fn of_two(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    call.require_plain(builder, &[&call[0], &call[1]])?;
    Ok(builder.bounded(&call[0], &call[1], call.name == "maximum")?.into())
}

pub fn clip(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    call.require_plain(builder, &[&call[0], &call[1], &call[2]])?;
    let raised = builder.bounded(&call[0], &call[1], true)?;
    Ok(builder.bounded(&builder.place(raised), &call[2], false)?.into())
}

/// `max`, `min`, `argmax` and `argmin`. The first of equals wins.
pub fn extreme(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    call.require_plain(builder, &[&call[0]])?;
    let Reduction { axes, count, shape } = Reduction::of(call)?;
    let mut x = call[0].term()?.clone();
    if call.name.ends_with("min") {
        x = builder.negated(&x)?;
    }
    let kept: Vec<_> = (0..x.rank()).filter(|axis| !axes.contains(axis)).collect();
    let others: Vec<_> = kept.iter().map(|&axis| x.shape()[axis]).collect();
    let moved = builder.transpose(&x, &[kept, axes].concat())?;
    let lanes = builder.reshape(&moved, &[&others[..], &[count]].concat())?;
    let axis = others.len();
    let op = if call.name.starts_with("arg") { Op::ArgMax { axis } } else { Op::Max { axis } };
    let mut best = builder.emit(op, &others, &[&lanes])?;
    if call.name == "min" {
        best = builder.negated(&best)?;
    }
    Ok(builder.reshape(&best, &shape)?.into())
}

pub fn softmax(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    call.require_plain(builder, &[&call[0], call.optional(2).unwrap_or(&call[0])])?;
    let x = call[0].term()?;
    let last = x.rank().checked_sub(1).ok_or_else(|| call[0].expected("a tensor with an axis"))?;
    let axis = call.optional(1).map_or(Ok(last), |axis| axis.axis(x.shape()))?;
    let mut operands = vec![x.clone()];
    if let Some(given) = call.optional(2).filter(|_| size(x.shape()) > 0) {
        let mask = Placed { value: builder.condition(given)?.into(), ..given.clone() };
        if mask.term()?.known().is_none_or(|mask| mask.values().contains(&0.0)) {
            operands.push(builder.stretch(&mask, x.shape())?);
        }
    }
    Ok(builder.emit(Op::Softmax { axis }, x.shape(), &operands.iter().collect::<Vec<_>>())?.into())
}
