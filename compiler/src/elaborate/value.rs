//! What an expression evaluates to while a program is unrolled.

use std::rc::Rc;
use std::sync::Arc;

use super::graph::check_size;
use super::weights::Group;
use crate::diagnostic::Diagnostic;
use crate::ir::{Constant, NodeId};
use crate::limits;
use crate::source::Span;
use crate::tensor::{Number, Shape, Tensor};

#[derive(Clone)]
pub enum Value {
    /// The result of a block that ends in `;`.
    Nothing,
    Bool(bool),
    Text(Arc<str>),
    Tensor(Term),
    /// A tuple, or an array whose items do not stack into a tensor.
    Tuple {
        items: Rc<[Value]>,
        depth: usize,
    },
    Weights(Group),
}

/// A tensor that is known now, or the node that computes it at run time.
#[derive(Clone)]
pub enum Term {
    Known(Constant),
    Node(NodeId, Vec<usize>),
}

/// A value, and the expression that gave it.
#[derive(Clone)]
pub struct Placed {
    pub value: Value,
    pub span: Span,
}

impl Term {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Known(constant) => constant.tensor.shape(),
            Self::Node(_, shape) => shape,
        }
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    pub fn known(&self) -> Option<&Tensor> {
        match self {
            Self::Known(constant) => Some(&constant.tensor),
            Self::Node(..) => None,
        }
    }

    /// The name of the weight that this is, or is part of.
    pub fn weight(&self) -> Option<&Arc<str>> {
        match self {
            Self::Known(constant) => constant.weight.as_ref(),
            Self::Node(..) => None,
        }
    }
}

impl From<Tensor> for Term {
    fn from(tensor: Tensor) -> Self {
        Self::Known(tensor.into())
    }
}

impl From<f64> for Term {
    fn from(value: f64) -> Self {
        Tensor::scalar(value).into()
    }
}

impl<T: Into<Term>> From<T> for Value {
    fn from(term: T) -> Self {
        Self::Tensor(term.into())
    }
}

impl Value {
    /// Its depth is bounded because dropping it recurses, and a loop can nest without end.
    pub fn tuple(items: Vec<Placed>, span: &Span) -> Result<Self, Diagnostic> {
        let depths = items.iter().map(|item| match item.value {
            Self::Tuple { depth, .. } => depth,
            _ => 0,
        });
        let depth = 1 + depths.max().unwrap_or(0);
        if depth > limits::NESTING {
            let message = format!("tuples are nested more than {} deep", limits::NESTING);
            return Err(Diagnostic::new(span, message).help("collect the values with `concat`"));
        }
        Ok(Self::Tuple { items: items.into_iter().map(|item| item.value).collect(), depth })
    }

    pub fn at(self, span: &Span) -> Placed {
        Placed { value: self, span: span.clone() }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Nothing => "nothing".into(),
            Self::Bool(value) => format!("`{value}`"),
            Self::Text(_) => "text".into(),
            Self::Tensor(term) => match (term.known(), term.shape()) {
                (Some(tensor), []) => format!("the number {tensor}"),
                (None, []) => "a number".into(),
                (_, shape) => format!("a tensor of shape {}", Shape(shape)),
            },
            Self::Tuple { items, .. } => format!("a tuple of {}", items.len()),
            Self::Weights(group) => format!("the group of weights `{}`", group.name()),
        }
    }
}

impl Placed {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.span, message)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let error = self.error(format!("expected {what}, found {}", self.value.describe()));
        match &self.value {
            Value::Nothing => error.help("a block's result is its last expression, with no `;`"),
            Value::Weights(group) => error.help(group.contents()),
            _ => error,
        }
    }

    pub fn is_run_time(&self) -> bool {
        matches!(self.value, Value::Tensor(Term::Node(..)))
    }

    /// This value, with `true` as 1 and `false` as 0.
    pub fn as_number(&self) -> Self {
        match self.value {
            Value::Bool(value) => Value::from(f64::from(value)).at(&self.span),
            _ => self.clone(),
        }
    }

    pub fn term(&self) -> Result<&Term, Diagnostic> {
        match &self.value {
            Value::Tensor(term) => Ok(term),
            Value::Tuple { items, .. } => Err(match uneven_shapes(items) {
                Some(shapes) => self
                    .error(format!("items of shapes {shapes} do not form a tensor"))
                    .help("give the items one shape, or join them end to end with `concat`"),
                None => self.expected("a tensor").help("take it apart with `let (a, b) = …;`"),
            }),
            _ => Err(self.expected("a number or a tensor")),
        }
    }

    pub fn constant(&self) -> Result<&Tensor, Diagnostic> {
        let tensor = self.term()?.known().ok_or_else(|| {
            self.error("this must be known at compile time")
                .label("depends on an input")
                .help("shapes, indices, bounds and conditions are the same for every request")
        })?;
        check_size(tensor.shape(), limits::TENSOR_ELEMENTS, &self.span)?;
        Ok(tensor)
    }

    pub fn number(&self) -> Result<f64, Diagnostic> {
        let tensor = self.constant()?;
        if tensor.shape().is_empty() {
            Ok(tensor.values()[0])
        } else {
            Err(self.expected("a number"))
        }
    }

    pub fn integer(&self) -> Result<i64, Diagnostic> {
        self.whole(self.number()?)
    }

    /// A number, a vector or a tuple of numbers: one whole number for each of some axes.
    pub fn integers(&self) -> Result<Vec<i64>, Diagnostic> {
        match &self.value {
            Value::Tuple { .. } => self.items().iter().map(Self::integer).collect(),
            _ => match self.constant()? {
                list if list.shape().len() <= 1 && list.values().len() <= limits::RANK => {
                    list.values().iter().map(|&value| self.whole(value)).collect()
                }
                _ => Err(self.expected(&format!("a list of at most {} numbers", limits::RANK))),
            },
        }
    }

    /// `value`, which is part of this, as an integer.
    pub fn whole(&self, value: f64) -> Result<i64, Diagnostic> {
        let error = |problem| self.error(format!("{} is {problem}", Number(value)));
        if value.fract() != 0.0 {
            Err(error("not a whole number").help("`/` does not round; use `floor(a / b)`"))
        } else if value.abs() > (1u64 << f64::MANTISSA_DIGITS) as f64 {
            Err(error("too large to count with"))
        } else {
            Ok(value as i64)
        }
    }

    /// `value`, which is part of this, as a length of at least `least`.
    pub fn length(&self, value: i64, least: usize) -> Result<usize, Diagnostic> {
        let length = usize::try_from(value).ok().filter(|&length| length >= least);
        length.ok_or_else(|| self.error(format!("expected at least {least}, found {value}")))
    }

    pub fn lengths(&self, least: usize) -> Result<Vec<usize>, Diagnostic> {
        self.integers()?.into_iter().map(|value| self.length(value, least)).collect()
    }

    /// Distinct axes of a tensor of this shape. Negative ones count from the last.
    pub fn axes(&self, shape: &[usize]) -> Result<Vec<usize>, Diagnostic> {
        let mut axes = Vec::new();
        for given in self.integers()? {
            let axis = from_either_end(given, shape.len()).ok_or_else(|| {
                self.error(format!("there is no axis {given} in the shape {}", Shape(shape)))
            })?;
            if axes.contains(&axis) {
                return Err(self.error(format!("axis {axis} is named twice")));
            }
            axes.push(axis);
        }
        Ok(axes)
    }

    pub fn axis(&self, shape: &[usize]) -> Result<usize, Diagnostic> {
        self.integer()?;
        Ok(self.axes(shape)?[0])
    }

    pub fn boolean(&self) -> Result<bool, Diagnostic> {
        match self.value {
            Value::Bool(value) => Ok(value),
            _ if self.is_run_time() => Err(self
                .error("this condition must be known at compile time")
                .label("depends on an input")
                .help("choose at run time with `where(condition, a, b)`")),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    /// A tuple's items, or else this value alone.
    pub fn items(&self) -> Vec<Self> {
        match &self.value {
            Value::Tuple { items, .. } => items.iter().map(|x| x.clone().at(&self.span)).collect(),
            _ => vec![self.clone()],
        }
    }
}

/// The position that `index` names among `count`, where -1 is the last.
pub fn from_either_end(index: i64, count: usize) -> Option<usize> {
    let position = if index < 0 { index + count as i64 } else { index };
    usize::try_from(position).ok().filter(|&position| position < count)
}

fn uneven_shapes(items: &[Value]) -> Option<String> {
    items.windows(2).find_map(|pair| match pair {
        [Value::Tensor(a), Value::Tensor(b)] if a.shape() != b.shape() => {
            Some(format!("{} and {}", Shape(a.shape()), Shape(b.shape())))
        }
        _ => None,
    })
}
