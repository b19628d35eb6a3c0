//! Row programs: the form in which circuits with no secret input are run, quantised and proved.
//!
//! A row is one token, or one request of a real-valued circuit. Every value is a [`Table`] whose
//! width is fixed and whose height follows the job, so nothing is paid for unused capacity. Only
//! [`Op::Scores`] and [`Op::Mix`] look at other rows, and only at earlier rows of the same sequence.

mod bounds;
mod chunks;
mod execute;
mod layout;
mod lower;
mod number;
mod primitives;
mod print;
mod store;
pub mod testing;
mod validate;

pub use bounds::{Bounds, Cause, Interval, Unbounded, VALUE_BITS};
pub use chunks::Chunk;
pub use execute::{Append, Decoder, Primitive, Visit, execute};
pub use layout::{Layout, Sequence};
pub use lower::{Lowered, lower};
pub use number::{IntegerMatrix, Number, Parameters, RealMatrix, Shared, Table};
pub use primitives::{Function, Integer, Quantiser, Real};
use serde::{Deserialize, Serialize};
pub use store::{BAND, Reals, Store, Words};
pub use validate::{Check, MAX_COLUMNS, MAX_NODES, MAX_WIDTH};

use crate::layered::Strides;

/// An index into [`Program::nodes`].
pub type Id = usize;

pub type RealProgram = Program<f64, Real>;
pub type IntegerProgram = Program<i64, Integer>;

/// The public columns of a program over tokens.
pub const TOKEN_COLUMN: usize = 0;
pub const POSITION_COLUMN: usize = 1;

/// Computes on numbers `N`, with the primitives `P` beside the common operations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program<N, P> {
    /// The public columns of each row.
    pub inputs: usize,
    /// The length of [`Parameters::constants`].
    pub constants: usize,
    /// The rows and columns of each of [`Parameters::matrices`].
    pub matrices: Vec<[usize; 2]>,
    /// Operands come before their users.
    pub nodes: Vec<Node<N, P>>,
    /// All in [`Domain::Answers`]. A program over tokens has one, of width 1: the next token.
    pub outputs: Vec<Id>,
    /// The first node after each `chunk;`, in order.
    pub cuts: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node<N, P> {
    pub op: Op<N, P>,
    pub operands: Vec<Id>,
    pub domain: Domain,
    pub width: usize,
}

/// What a table has a row for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Domain {
    /// One row, whatever the job.
    Fixed,
    Rows,
    /// Each row with each key: itself and the earlier rows of its sequence. By row, then by key.
    Pairs,
    /// The rows whose output is wanted.
    Answers,
}

/// Operands have the node's domain unless the operation says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op<N, P> {
    /// Public columns from `first` on, in `Rows`.
    Input {
        first: usize,
    },
    /// Constants from `first` on, in `Fixed`.
    Constant {
        first: usize,
    },
    /// The matrix's row that a public column names, in `Rows`.
    Embed {
        matrix: usize,
        column: usize,
    },
    /// `Σ factors[k] · operands[k] + offset`, on any number of operands of the node's width.
    Linear {
        factors: Vec<N>,
        offset: N,
    },
    /// Element by element. The second operand's width divides the node's, and each of its entries
    /// multiplies a run of consecutive entries of the first.
    Mul,
    /// Within a row, `out[i] = in[offset + Σ steps[k] · i[k]]` for `i` over `shape`.
    View {
        shape: Vec<usize>,
        strides: Strides,
    },
    /// The operands side by side.
    Concat,
    /// Repeats `Fixed` in any domain, gives each of `Pairs` its row's value from `Rows`, or keeps
    /// the `Answers` among `Rows`.
    Spread,
    Sum(Along),
    Max(Along),
    /// The maximum less each entry, in the operand's domain and width.
    Shortfall(Along),
    /// The first position of the maximum in each run of so many entries.
    ArgMax {
        run: usize,
    },
    /// Each run of the matrix's `columns` entries becomes its dot products with the matrix's rows.
    MatMul {
        matrix: usize,
    },
    /// From queries and keys in `Rows`, each cut into as many heads as the node is wide, to
    /// `Pairs`: `out[(row, key), head] = Σ_d queries[row, head, d] · keys[key, head, d]`.
    Scores,
    /// From weights in `Pairs`, one a head, and values in `Rows`, to `Rows`:
    /// `out[row, head, d] = Σ_key weights[(row, key), head] · values[key, head, d]`.
    Mix,
    /// Element by element, on operands of the node's width.
    Primitive(P),
}

/// The entries that a reduction brings together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Along {
    /// Each run of so many consecutive entries of a row.
    Run(usize),
    /// A row's keys, from `Pairs` to `Rows`.
    Keys,
}

impl<N, P> Program<N, P> {
    pub fn new(inputs: usize) -> Self {
        let (matrices, nodes, outputs, cuts) = Default::default();
        Self { inputs, constants: 0, matrices, nodes, outputs, cuts }
    }

    pub fn push(&mut self, op: Op<N, P>, operands: &[Id], domain: Domain, width: usize) -> Id {
        self.nodes.push(Node { op, operands: operands.to_vec(), domain, width });
        self.nodes.len() - 1
    }

    /// The node whose argmax is the only output, if there is one. Sampling adds its noise to this.
    pub fn logits(&self) -> Option<Id> {
        let &[output] = &self.outputs[..] else { return None };
        let Node { op, operands, width, .. } = &self.nodes[output];
        matches!((op, width), (Op::ArgMax { .. }, 1)).then(|| operands[0])
    }

    /// The entries of all matrices.
    pub fn weights(&self) -> usize {
        self.matrices.iter().map(|[rows, columns]| rows * columns).sum()
    }

    pub fn output_width(&self) -> usize {
        self.outputs.iter().map(|&id| self.nodes[id].width).sum()
    }
}

/// For each entry of an [`Op::View`], the operand's column that it reads.
pub fn view_sources(shape: &[usize], strides: &Strides) -> Vec<usize> {
    let mut sources = vec![strides.offset];
    for (&length, &step) in shape.iter().zip(&strides.steps).filter(|(length, _)| **length != 1) {
        let along = |&start: &usize| (0..length).map(move |index| start + index * step);
        sources = sources.iter().flat_map(along).collect();
    }
    sources
}
