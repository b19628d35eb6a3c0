//! The builtins that work at run time too. Each checks its arguments as NumPy would.

use super::builtins::Call;
use super::graph::Builder;
use super::layout::Window;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::tensor::{Shape, size};

/// The arguments `x, axis, keepdims`, resolved.
pub struct Reduction {
    pub axes: Vec<usize>,
    /// The number of elements that meet in each result.
    pub count: usize,
    pub shape: Vec<usize>,
}

impl Reduction {
    pub fn of(call: &Call) -> Result<Self, Diagnostic> {
        let from = call[0].term()?.shape();
        let axes = match call.optional(1) {
            Some(axis) if from.is_empty() => {
                let help = format!("for several numbers, write `{}([a, b])`", call.name);
                return Err(axis.error("a number has no axes").help(help));
            }
            Some(axis) => axis.axes(from)?,
            None => from.len().checked_sub(1).into_iter().collect(),
        };
        let keep = call.optional(2).map_or(Ok(false), Placed::boolean)?;
        let lengths = from.iter().enumerate();
        let shape =
            lengths.filter_map(
                |(axis, &n)| if axes.contains(&axis) { keep.then_some(1) } else { Some(n) },
            );
        let count = axes.iter().map(|&axis| from[axis]).product();
        if count == 0 && call.name != "sum" {
            return Err(call[0].error(format!("`{}` needs at least one element", call.name)));
        }
        Ok(Self { shape: shape.collect(), axes, count })
    }
}

pub fn sum_or_mean(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let Reduction { axes, count, shape } = Reduction::of(call)?;
    let mut result = builder.sum(call[0].term()?, &axes)?;
    if call.name == "mean" {
        result = builder.divide(&builder.place(result), &builder.place(count as f64))?;
    }
    Ok(builder.reshape(&result, &shape)?.into())
}

pub fn dot(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    Ok(builder.dot(&call[0], &call[1])?.into())
}

/// Unlike in NumPy, a number counts as a vector of one.
pub fn concat(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let mut parts = Vec::new();
    match &call[0].value {
        Value::Tuple { items, .. } if !items.is_empty() => {
            for item in call[0].items() {
                let term = item.term()?;
                parts.push(if term.rank() == 0 {
                    builder.reshape(term, &[1])?
                } else {
                    term.clone()
                });
            }
        }
        // Parts of one shape have stacked, so the axis that counts them is merged into another.
        Value::Tensor(stack) if stack.rank() >= 2 => {
            let axis = call.optional(1).map_or(Ok(0), |axis| axis.axis(&stack.shape()[1..]))?;
            let order: Vec<_> = (1..=axis).chain([0]).chain(axis + 1..stack.rank()).collect();
            let mut shape = stack.shape()[1..].to_vec();
            shape[axis] *= stack.shape()[0];
            let moved = builder.transpose(stack, &order)?;
            return Ok(builder.reshape(&moved, &shape)?.into());
        }
        _ => return Err(call[0].expected("a list of tensors").help("write `concat([a, b])`")),
    }
    let axis = call.optional(1).map_or(Ok(0), |axis| axis.axis(parts[0].shape()))?;
    Ok(builder.concat(&parts, axis)?.into())
}

pub fn transpose(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let term = call[0].term()?;
    let reversed = Ok((0..term.rank()).rev().collect());
    let order = call.optional(1).map_or(reversed, |axes| axes.axes(term.shape()))?;
    if order.len() != term.rank() {
        return Err(call[1].error(format!("this must list every axis of {}", Shape(term.shape()))));
    }
    Ok(builder.transpose(term, &order)?.into())
}

/// One length may be -1, which takes up the rest.
pub fn reshape(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let (term, wanted) = (call[0].term()?, call[1].integers()?);
    let free = wanted.iter().position(|&length| length == -1);
    let lengths = wanted.iter().enumerate();
    let lengths =
        lengths.map(|(axis, &n)| if Some(axis) == free { Ok(1) } else { call[1].length(n, 0) });
    let mut shape = lengths.collect::<Result<Vec<_>, _>>()?;
    let elements = size(term.shape());
    if let Some(free) = free {
        shape[free] = elements.checked_div(size(&shape)).unwrap_or(0);
    }
    if size(&shape) != elements {
        let message = format!("the shape {} cannot become {wanted:?}", Shape(term.shape()));
        return Err(builder
            .error(message)
            .help(format!("the lengths must multiply to {elements}")));
    }
    Ok(builder.reshape(term, &shape)?.into())
}

/// The widths are one number, one pair, or a pair for each axis.
pub fn pad(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let term = call[0].term()?;
    let widths = tuples_as_arrays(builder, &call[1], 2)?;
    let widths = builder.stretch(&widths, &[term.rank(), 2])?;
    let widths = builder.place(widths);
    let widths = widths.constant()?.values().iter().map(|&n| call[1].length(call[1].whole(n)?, 0));
    let widths = widths.collect::<Result<Vec<_>, _>>()?;
    let fill = call.optional(2).map_or(Ok(0.0), Placed::number)?;
    Ok(builder.pad(term, widths.as_chunks().0, fill)?.into())
}

fn tuples_as_arrays(
    builder: &mut Builder,
    value: &Placed,
    levels: usize,
) -> Result<Placed, Diagnostic> {
    if levels == 0 || !matches!(value.value, Value::Tuple { .. }) {
        return Ok(value.clone());
    }
    let items = value.items().into_iter().map(|item| tuples_as_arrays(builder, &item, levels - 1));
    let items = items.collect::<Result<Vec<_>, _>>()?;
    Ok(builder.array(items)?.at(&value.span))
}

/// With no axis, rolls the flattened tensor.
pub fn roll(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let term = call[0].term()?;
    let (mut rolled, axes): (Term, _) = match call.optional(2) {
        Some(axes) => (term.clone(), axes.axes(term.shape())?),
        None => (builder.reshape(term, &[size(term.shape())])?, vec![0]),
    };
    for (shift, &axis) in one_an_axis(&call[1], call[1].integers()?, &axes)?.into_iter().zip(&axes)
    {
        rolled = builder.roll(&rolled, shift, axis)?;
    }
    Ok(builder.reshape(&rolled, term.shape())?.into())
}

/// NumPy's `sliding_window_view`, with a step. With no axis, slides along the last ones.
pub fn windows(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let (term, lengths) = (call[0].term()?, call[1].lengths(1)?);
    let axes = match call.optional(2) {
        Some(axes) => axes.axes(term.shape())?,
        None if term.rank() == 0 => return Err(call[0].expected("a tensor with an axis")),
        None => (term.rank().saturating_sub(lengths.len())..term.rank()).collect(),
    };
    let lengths = one_an_axis(&call[1], lengths, &axes)?;
    let steps = match call.optional(3) {
        Some(steps) => one_an_axis(steps, steps.lengths(1)?, &axes)?,
        None => vec![1; axes.len()],
    };
    let window = |i: usize| Window { axis: axes[i], length: lengths[i], step: steps[i] };
    Ok(builder.windows(term, &(0..axes.len()).map(window).collect::<Vec<_>>())?.into())
}

fn one_an_axis<T: Copy>(
    place: &Placed,
    given: Vec<T>,
    axes: &[usize],
) -> Result<Vec<T>, Diagnostic> {
    match given[..] {
        [only] => Ok(vec![only; axes.len()]),
        _ if given.len() == axes.len() => Ok(given),
        _ => Err(place.error(format!("expected one number, or one for each of the axes {axes:?}"))),
    }
}
