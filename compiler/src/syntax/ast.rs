//! The syntax tree. Its depth is bounded as it is built, so it may be walked by recursion.

use std::ops::Range;
use std::sync::Arc;

/// Bytes of the file that was parsed.
pub type At = Range<usize>;

#[derive(Debug)]
pub struct File {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Arc<str>,
    pub at: At,
}

#[derive(Debug)]
pub enum Item {
    /// `use path;`, or `use path::{members};`.
    Use {
        path: Vec<Name>,
        members: Option<Vec<Name>>,
    },
    Const {
        name: Name,
        value: Expr,
    },
    Weights {
        name: Name,
        path: Name,
    },
    Function(Arc<Function>),
    Circuit {
        function: Arc<Function>,
        within: Option<Expr>,
        calibrated: Option<Name>,
    },
    Test {
        name: Name,
        body: Block,
    },
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Block,
}

/// Only a circuit's parameters are secret or have a range, and only a function's have a default.
#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub secret: bool,
    pub ty: Option<Type>,
    pub range: Option<Limits>,
    pub default: Option<Expr>,
}

/// `low..high`.
#[derive(Debug)]
pub struct Limits {
    pub low: Expr,
    pub high: Expr,
}

/// `real` has no lengths, and `tokens[n]` has one.
#[derive(Debug)]
pub struct TensorType {
    pub lengths: Vec<Expr>,
    pub is_tokens: bool,
    pub at: At,
}

#[derive(Debug)]
pub enum Type {
    Tensor(TensorType),
    Tuple(Vec<(Option<Name>, TensorType)>, At),
}

#[derive(Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub result: Option<Expr>,
    pub at: At,
}

#[derive(Debug)]
pub enum Statement {
    Let {
        pattern: Pattern,
        ty: Option<Type>,
        value: Expr,
    },
    /// `target = value`, or with an operator `target += value`.
    Assign {
        target: Expr,
        operator: Option<Operator>,
        value: Expr,
    },
    For {
        counter: Name,
        range: Limits,
        body: Block,
    },
    Assume {
        value: Expr,
        range: Limits,
        at: At,
    },
    Chunk(At),
    Expr(Expr),
}

#[derive(Debug)]
pub enum Pattern {
    Name { name: Name, mutable: bool },
    Tuple(Vec<Pattern>, At),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub at: At,
    pub(super) depth: usize,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(f64),
    Bool(bool),
    Text(Arc<str>),
    Path(Vec<Name>),
    Array(Vec<Expr>),
    Tuple(Vec<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Operators of one precedence, applied left to right. Being flat, it may be of any length.
    Chain(Box<Expr>, Vec<Link>),
    /// `a ?? b ?? c`.
    FirstPresent(Vec<Expr>),
    Call(Vec<Name>, Vec<Argument>),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Vec<Subscript>),
    /// The `if` and each `else if`, then the `else`.
    If(Vec<(Expr, Block)>, Option<Box<Block>>),
}

#[derive(Debug)]
pub struct Link {
    pub operator: Operator,
    pub at: At,
    pub operand: Expr,
    /// Where the operand ends, after any parentheses around it.
    pub end: usize,
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Debug)]
pub enum Subscript {
    Index(Expr),
    Slice(Option<Expr>, Option<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    MatMul,
    Power,
}

impl Limits {
    pub fn at(&self) -> At {
        self.low.at.start..self.high.at.end
    }
}

impl Type {
    pub fn at(&self) -> &At {
        match self {
            Self::Tensor(TensorType { at, .. }) | Self::Tuple(_, at) => at,
        }
    }
}
