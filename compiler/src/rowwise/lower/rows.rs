//! The row program under construction. Views and constants become nodes only when an operation
//! needs its operand laid out.

use std::collections::{HashMap, HashSet};

use crate::Span;
use crate::ir::Constant;
use crate::layered::Strides;
use crate::rowwise::{Along, Domain, Id, Op, Real, RealProgram};
use crate::tensor::{Axis, Tensor, Walk, size};

/// Elements of a constant or of a node's row.
#[derive(Clone)]
pub struct Value {
    pub source: Source,
    pub walk: Walk,
}

#[derive(Clone)]
pub enum Source {
    Known(Constant),
    Node(Id),
}

#[derive(PartialEq, Hash)]
struct Contents(Tensor);

// A tensor in memory holds no NaN.
impl Eq for Contents {}

pub struct Rows {
    /// Has no node in `Answers` yet, and may have nodes that nothing needs.
    pub program: RealProgram,
    /// Each node's place in the source, and its chunk.
    pub origins: Vec<(Span, usize)>,
    pub constants: Vec<(Constant, Span)>,
    pub matrices: Vec<(Constant, Span)>,
    pub span: Span,
    pub chunk: usize,
    /// The nodes in `Pairs` whose tensors are zero wherever the key comes after the query.
    pub masked: HashSet<Id>,
    /// For a softmax over keys, its exponentials and the reciprocal of their sum.
    pub softmaxes: HashMap<Id, [Id; 2]>,
    placed: HashMap<(Id, Walk, Domain), Id>,
    first_constants: HashMap<Contents, usize>,
    matrix_indices: HashMap<Contents, usize>,
    /// So that a loop reads its weights once. Holding the tensor keeps its address its own.
    matrix_views: HashMap<(*const (), Walk, usize), (usize, Tensor)>,
}

impl Value {
    pub fn with(&self, walk: Walk) -> Self {
        Self { source: self.source.clone(), walk }
    }

    pub fn node(&self) -> Option<Id> {
        if let Source::Node(id) = self.source { Some(id) } else { None }
    }

    /// The value of a constant that repeats one element.
    pub fn uniform(&self) -> Option<f64> {
        let Source::Known(constant) = &self.source else { return None };
        let first = || constant.tensor.view(&Walk::new(self.walk.offset, []), Vec::new());
        (self.walk.last() == self.walk.offset).then(|| first().values()[0])
    }

    /// This value less its broadcasts, and the walk over that which restores them.
    pub fn compact(&self) -> (Self, Walk) {
        let axes = self.walk.axes();
        let kept = axes.iter().filter(|axis| axis.step != 0).copied();
        let restored = renumbered(axes, |axis| (axis.step == 0).then_some(0));
        (self.with(Walk::new(self.walk.offset, kept)), restored)
    }
}

/// The same axes with row-major steps, which skip those that `fixed` gives a step for.
pub fn renumbered(axes: &[Axis], fixed: impl Fn(&Axis) -> Option<usize>) -> Walk {
    let (mut axes, mut next) = (axes.to_vec(), 1);
    for axis in axes.iter_mut().rev() {
        axis.step = fixed(axis).unwrap_or_else(|| {
            next *= axis.length;
            next / axis.length
        });
    }
    Walk::new(0, axes)
}

impl Rows {
    pub fn new(inputs: usize, span: &Span) -> Self {
        let (origins, constants, matrices, masked, softmaxes) = Default::default();
        let (placed, first_constants, matrix_indices, matrix_views) = Default::default();
        Self {
            program: RealProgram::new(inputs),
            span: span.clone(),
            chunk: 0,
            origins,
            constants,
            matrices,
            masked,
            softmaxes,
            placed,
            first_constants,
            matrix_indices,
            matrix_views,
        }
    }

    pub fn move_to(&mut self, span: &Span, chunk: usize) {
        if chunk > self.chunk {
            // A view that two chunks shared would be one more value to carry across the cut.
            (self.chunk, self.placed) = (chunk, HashMap::new());
        }
        self.span = span.clone();
    }

    pub fn emit(&mut self, op: Op<f64, Real>, operands: &[Id], domain: Domain, width: usize) -> Id {
        let is_masked = |id: &Id| self.masked.contains(id);
        let stays_masked = match &op {
            Op::Linear { offset, .. } => *offset == 0.0 && operands.iter().all(is_masked),
            Op::Mul => operands.iter().any(is_masked),
            Op::Primitive(Real::Function(f)) => f.apply(0.0) == 0.0 && is_masked(&operands[0]),
            Op::Primitive(Real::Divide | Real::Assume(_)) => is_masked(&operands[0]),
            Op::View { .. } | Op::Concat | Op::Sum(Along::Run(_)) | Op::MatMul { .. } => {
                operands.iter().all(is_masked)
            }
            _ => false,
        };
        let id = self.program.push(op, operands, domain, width);
        self.origins.push((self.span.clone(), self.chunk));
        if stays_masked && domain == Domain::Pairs {
            self.masked.insert(id);
        }
        id
    }

    /// A node in its first operand's domain and width.
    pub fn beside(&mut self, op: Op<f64, Real>, operands: &[Id]) -> Id {
        let first = &self.program.nodes[operands[0]];
        self.emit(op, operands, first.domain, first.width)
    }

    pub fn linear(&mut self, terms: &[(f64, Id)], offset: f64) -> Id {
        let (factors, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        self.beside(Op::Linear { factors, offset }, &operands)
    }

    pub fn filled(&mut self, offset: f64, domain: Domain, width: usize) -> Id {
        self.emit(Op::Linear { factors: Vec::new(), offset }, &[], domain, width)
    }

    pub fn reciprocal(&mut self, id: Id) -> Id {
        let node = &self.program.nodes[id];
        let one = self.filled(1.0, node.domain, node.width);
        self.beside(Op::Primitive(Real::Divide), &[one, id])
    }

    pub fn whole(&self, id: Id) -> Value {
        Value { source: Source::Node(id), walk: Walk::plain(self.program.nodes[id].width) }
    }

    pub fn domain(&self, row: &Value) -> Domain {
        row.node().map_or(Domain::Fixed, |id| self.program.nodes[id].domain)
    }

    /// Whether this is `causal(ids)`, which is 1 at every pair that a row program has.
    pub fn is_causal(&self, row: &Value) -> bool {
        row.node().is_some_and(|id| {
            self.masked.contains(&id)
                && self.program.nodes[id].op == Op::Linear { factors: Vec::new(), offset: 1.0 }
        })
    }

    /// A node with the row's elements in order.
    pub fn place(&mut self, row: &Value, domain: Domain) -> Id {
        if let Some(value) = row.uniform() {
            return self.filled(value, domain, row.walk.size());
        }
        let (mut id, walk) = match &row.source {
            &Source::Node(id) => (id, row.walk.clone()),
            Source::Known(constant) => {
                let (compact, restored) = row.compact();
                (self.constant(excerpt(constant, &compact.walk, &[compact.walk.size()])), restored)
            }
        };
        let key = (id, walk.clone(), domain);
        if let Some(&id) = self.placed.get(&key) {
            return id;
        }
        let (own, width) = (self.program.nodes[id].domain, walk.size());
        if walk != self.whole(id).walk {
            let (shape, steps) = walk.axes().iter().map(|axis| (axis.length, axis.step)).unzip();
            let strides = Strides { offset: walk.offset, steps };
            id = self.emit(Op::View { shape, strides }, &[id], own, width);
        }
        if own != domain {
            id = self.emit(Op::Spread, &[id], domain, width);
        }
        self.placed.insert(key, id);
        id
    }

    /// The same elements, laid out in order, so that any view of them has strides.
    pub fn settle(&mut self, row: &Value) -> Value {
        let (domain, width) = (self.domain(row), row.walk.size());
        let source = match &row.source {
            Source::Known(constant) => Source::Known(excerpt(constant, &row.walk, &[width])),
            Source::Node(_) => Source::Node(self.place(row, domain)),
        };
        Value { source, walk: Walk::plain(width) }
    }

    pub fn view(&mut self, row: &Value, axes: &[Axis]) -> Value {
        match row.walk.then(0, axes) {
            Some(walk) => row.with(walk),
            None => self.settle(row).with(Walk::new(0, axes.iter().copied())),
        }
    }

    /// Sees the row as `[outer, a, b, inner]`, and gives `[outer, b, a, inner]`.
    pub fn swap(&mut self, row: &Value, [a, b, inner]: [usize; 3]) -> Value {
        let mut axes = Axis::row_major(&[row.walk.size() / (a * b * inner), a, b, inner]);
        axes.swap(1, 2);
        self.view(row, &axes)
    }

    /// Sees the row as `[outer, inner]`, and gives `[outer, times, inner]`.
    pub fn repeat(&mut self, row: &Value, times: usize, inner: usize) -> Value {
        let shape = [row.walk.size() / inner, times, inner];
        self.view(row, &Axis::zip(&shape, &[inner, 0, 1]))
    }

    fn constant(&mut self, constant: Constant) -> Id {
        let (width, contents) = (constant.tensor.size(), Contents(constant.tensor.clone()));
        let first = *self.first_constants.entry(contents).or_insert_with(|| {
            self.constants.push((constant, self.span.clone()));
            self.program.constants += width;
            self.program.constants - width
        });
        self.emit(Op::Constant { first }, &[], Domain::Fixed, width)
    }

    /// The index of the matrix with these elements. Tied weights get one index.
    pub fn matrix(&mut self, constant: &Constant, walk: &Walk, rows: usize) -> usize {
        let view = self.matrix_views.entry((constant.tensor.address(), walk.clone(), rows));
        let mut index = || {
            let shape = [rows, walk.size() / rows];
            let matrix = excerpt(constant, walk, &shape);
            *self.matrix_indices.entry(Contents(matrix.tensor.clone())).or_insert_with(|| {
                self.matrices.push((matrix, self.span.clone()));
                self.program.matrices.push(shape);
                self.matrices.len() - 1
            })
        };
        view.or_insert_with(|| (index(), constant.tensor.clone())).0
    }
}

fn excerpt(constant: &Constant, walk: &Walk, shape: &[usize]) -> Constant {
    debug_assert_eq!(walk.size(), size(shape));
    Constant { tensor: constant.tensor.view(walk, shape.to_vec()), weight: constant.weight.clone() }
}
