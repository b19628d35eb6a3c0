//! The IR's operations.

use std::sync::Arc;

use super::Bounds;
use crate::diagnostic::Diagnostic;
use crate::layered::Strides;
use crate::rowwise::{Function, RealMatrix, Reals};
use crate::source::Span;
use crate::tensor::{self, Tensor};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// An index into the signature's inputs.
    Input(usize),
    Constant(Constant),
    /// Element by element, on two operands of the node's shape. So are `Sub` and `Mul`.
    Add,
    Sub,
    Mul,
    /// `[batch…, m, k] @ [batch…, k, n]`. Both operands have the node's rank, at least 2.
    MatMul,
    /// Drops the operand's axis.
    Sum {
        axis: usize,
    },
    /// The operand itself, promised to lie within bounds.
    Assume(Bounds),
    /// `out[i] = in[offset + Σ steps[k] · i[k]]`, with the operand read in row-major order.
    View(Strides),
    /// The operand's elements in the same order.
    Reshape,
    /// Joins two or more operands of the node's rank.
    Concat {
        axis: usize,
    },
    /// Element by element, like `Div` and `Less`.
    Function(Function),
    Div,
    /// 1 where the first operand is below the second, and 0 elsewhere.
    Less,
    /// Drops the operand's axis. So does `ArgMax`, which gives the first of equals.
    Max {
        axis: usize,
    },
    ArgMax {
        axis: usize,
    },
    /// A second operand, of zeros and ones, marks the entries that take part. The others become 0.
    Softmax {
        axis: usize,
    },
    /// For each element of the second operand, that row of the first, which is a constant.
    Gather,
    /// 0, 1, 2, … for the ids that are its operand.
    Positions,
    /// For the ids that are its operand, 1 at `[i, j]` if `j ≤ i`, and 0 elsewhere.
    Causal,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub tensor: Tensor,
    /// The weight that the values were taken from, such as `net.fc1.weight`. Slicing and reshaping
    /// keep it; arithmetic does not.
    pub weight: Option<Arc<str>>,
}

impl Op {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Input(_) => "input",
            Self::Constant(_) => "constant",
            Self::Add => "add",
            Self::Sub => "sub",
            Self::Mul => "mul",
            Self::MatMul => "matmul",
            Self::Sum { .. } => "sum",
            Self::Assume(_) => "assume",
            Self::View(_) => "view",
            Self::Reshape => "reshape",
            Self::Concat { .. } => "concat",
            Self::Function(function) => function_name(*function),
            Self::Div => "div",
            Self::Less => "less",
            Self::Max { .. } => "max",
            Self::ArgMax { .. } => "argmax",
            Self::Softmax { .. } => "softmax",
            Self::Gather => "gather",
            Self::Positions => "positions",
            Self::Causal => "causal",
        }
    }

    pub fn axis(&self) -> Option<usize> {
        match *self {
            Self::Sum { axis }
            | Self::Concat { axis }
            | Self::Max { axis }
            | Self::ArgMax { axis }
            | Self::Softmax { axis } => Some(axis),
            _ => None,
        }
    }
}

/// What the language calls each function.
pub(crate) const FUNCTIONS: &[(&str, Function)] = &[
    ("cos", Function::Cos),
    ("erf", Function::Erf),
    ("exp", Function::Exp),
    ("floor", Function::Floor),
    ("gelu", Function::Gelu),
    ("gelu_tanh", Function::GeluTanh),
    ("log", Function::Log),
    ("relu", Function::Relu),
    ("sigmoid", Function::Sigmoid),
    ("silu", Function::Silu),
    ("sin", Function::Sin),
    ("sqrt", Function::Sqrt),
    ("tanh", Function::Tanh),
];

fn function_name(function: Function) -> &'static str {
    FUNCTIONS.iter().find(|(_, own)| *own == function).expect("every function has a name").0
}

impl Constant {
    /// The values as they are stored, if all are finite. Large weights are first checked here.
    pub(crate) fn read(&self, span: &Span) -> Result<RealMatrix, Diagnostic> {
        self.checked(self.tensor.read(), span)
    }

    /// As [`Self::read`], but keeps nothing in memory.
    pub(crate) fn stream(&self, span: &Span) -> Result<Reals, Diagnostic> {
        let store = self.tensor.store();
        store.bands(1).try_for_each(|(_, band)| self.checked(band, span).map(drop))?;
        Ok(store)
    }

    fn checked(&self, values: RealMatrix, span: &Span) -> Result<RealMatrix, Diagnostic> {
        let Some((_, value)) = tensor::first_not_finite(&values) else { return Ok(values) };
        let name = self.weight.as_deref().unwrap_or("constant");
        Err(Diagnostic::new(span, format!("`{name}` is not finite"))
            .label(format!("one of its elements is {value}")))
    }
}

impl From<Tensor> for Constant {
    fn from(tensor: Tensor) -> Self {
        Self { tensor, weight: None }
    }
}
