//! The builtins whose results are known at compile time.

use super::builtins::Call;
use super::graph::Builder;
use super::value::{Placed, Value};
use crate::diagnostic::Diagnostic;
use crate::tensor::{Number, Shape, subscript};

const DEFAULT_CLOSENESS: f64 = 1e-6;

pub fn shape(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let shape = call[0].term()?.shape();
    Ok(builder.generate(&[shape.len()], |axis| shape[axis] as f64)?.into())
}

pub fn len(_: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let length = match &call[0].value {
        Value::Tuple { items, .. } => items.len(),
        Value::Weights(group) => group.children().len(),
        Value::Tensor(term) if term.rank() > 0 => term.shape()[0],
        _ => return Err(call[0].expected("something with a length")),
    };
    Ok((length as f64).into())
}

pub fn arange(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let (start, stop) = match call.optional(1) {
        Some(stop) => (call[0].number()?, stop.number()?),
        None => (0.0, call[0].number()?),
    };
    let step = call.optional(2).map_or(Ok(1.0), Placed::number)?;
    if step == 0.0 {
        return Err(call[2].error("the step cannot be zero"));
    }
    // The cast saturates: a negative count is none, and an absurd one is refused as too large.
    let count = ((stop - start) / step).ceil() as usize;
    Ok(builder.generate(&[count], |at| start + at as f64 * step)?.into())
}

/// `zeros` and `ones`.
pub fn filled(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let value = f64::from(call.name == "ones");
    Ok(builder.generate(&call[0].lengths(0)?, |_| value)?.into())
}

pub fn has(_: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    match &call[0].value {
        Value::Weights(group) => Ok(Value::Bool(group.has(&group.key(&call[1])?))),
        _ => Err(call[0].expected("a group of weights")),
    }
}

pub fn assert(_: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let why = call.optional(1).map(Placed::text).transpose()?;
    if call[0].boolean()? {
        return Ok(Value::Nothing);
    }
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    Err(call[0].error(format!("assertion failed{why}")).label("is false"))
}

/// Shapes must be equal, except that one number may stand for all the expected elements.
pub fn assert_close(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let within = call.optional(2).map_or(Ok(DEFAULT_CLOSENESS), Placed::number)?;
    let (actual, expected) = (call[0].items(), call[1].items());
    if actual.len() != expected.len() {
        return Err(call[0].expected(&call[1].value.describe()));
    }
    for (place, expected) in actual.iter().zip(&expected) {
        let (actual, expected) = (place.constant()?, expected.constant()?);
        if actual.shape() != expected.shape() && !expected.shape().is_empty() {
            let (actual, expected) = (Shape(actual.shape()), Shape(expected.shape()));
            return Err(
                place.error(format!("assertion failed: the shape is {actual}, not {expected}"))
            );
        }
        builder.count_arithmetic(actual.values().len())?;
        let mut pairs = actual.values().iter().zip(expected.values().iter().cycle()).enumerate();
        if let Some((at, (&a, &b))) = pairs.find(|(_, (a, b))| (*a - *b).abs() > within) {
            let (a, b, within) = (Number(a), Number(b), Number(within));
            let element = subscript(actual.shape(), at);
            return Err(place
                .error(format!("assertion failed: {a} is not within {within} of {b}"))
                .label(format!("{element} is {a}").trim_start()));
        }
    }
    Ok(Value::Nothing)
}
