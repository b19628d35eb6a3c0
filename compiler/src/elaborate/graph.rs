//! The program under construction. An operation on constants is computed at once, any other becomes
//! a node, and both are counted against the limits before anything is allocated.

use std::collections::{HashMap, HashSet};

use super::value::Term;
use crate::diagnostic::Diagnostic;
use crate::ir::{Constant, Node, NodeId, Op, Program, Signature, kernels, require_finite};
use crate::limits;
use crate::source::Span;
use crate::tensor::{Shape, Tensor, size};

pub struct Graph {
    pub program: Program,
    /// By address and shape, so that a loop adds its weights once. The node keeps the data alive.
    constants: HashMap<(*const (), Vec<usize>), NodeId>,
    /// Nodes whose elements are all 0 or 1.
    pub conditions: HashSet<NodeId>,
    run_time_elements: usize,
    compile_time_elements: usize,
    arithmetic: usize,
}

/// Operations on the graph on behalf of one place in the source.
pub struct Builder<'a> {
    pub graph: &'a mut Graph,
    pub span: &'a Span,
}

impl Graph {
    pub fn new(span: Span) -> Self {
        Self {
            program: Program::new(Signature::default(), span),
            constants: HashMap::new(),
            conditions: HashSet::new(),
            run_time_elements: 0,
            compile_time_elements: 0,
            arithmetic: 0,
        }
    }

    pub fn at<'a>(&'a mut self, span: &'a Span) -> Builder<'a> {
        Builder { graph: self, span }
    }
}

/// Adds `amount` to `spent`, or fails if that passes `limit`.
pub fn spend(
    spent: &mut usize,
    amount: usize,
    limit: usize,
    what: &str,
    span: &Span,
) -> Result<(), Diagnostic> {
    *spent = spent.saturating_add(amount);
    if *spent <= limit {
        return Ok(());
    }
    Err(Diagnostic::new(span, format!("the program needs more than {limit} {what}"))
        .label("the limit is passed here")
        .help("use smaller tensors and shorter loops, and work on whole tensors, not elements"))
}

pub fn check_size(shape: &[usize], limit: usize, span: &Span) -> Result<(), Diagnostic> {
    if shape.len() > limits::RANK {
        return Err(Diagnostic::new(span, format!("a tensor has at most {} axes", limits::RANK)));
    }
    // An empty tensor's other axes count too: summing along the empty one would fill them.
    let elements = shape.iter().fold(1usize, |all, &length| all.saturating_mul(length.max(1)));
    if elements > limit {
        let help = format!("a tensor has at most {} elements", limits::TENSOR_ELEMENTS);
        return Err(
            Diagnostic::new(span, format!("the shape {} is too large", Shape(shape))).help(help)
        );
    }
    Ok(())
}

impl Builder<'_> {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.span, message)
    }

    /// The limits on a value that is computed at run time. One over tokens may have two axes that
    /// count them, which lowering never writes out.
    pub fn check_shape(&self, shape: &[usize]) -> Result<(), Diagnostic> {
        let capacity = self.graph.program.signature.tokens.map_or(1, |tokens| tokens.capacity);
        check_size(shape, limits::TENSOR_ELEMENTS * capacity * capacity, self.span)
    }

    /// Whether run-time values count against the limits. Over tokens, lowering counts a row's.
    fn counts_nodes(&self) -> bool {
        self.graph.program.signature.tokens.is_none()
    }

    pub fn count_arithmetic(&mut self, amount: usize) -> Result<(), Diagnostic> {
        let spent = &mut self.graph.arithmetic;
        spend(spent, amount, limits::ARITHMETIC, "scalar operations", self.span)
    }

    pub fn count_constant(&mut self, shape: &[usize]) -> Result<(), Diagnostic> {
        let (spent, what) = (&mut self.graph.compile_time_elements, "elements of constants");
        spend(spent, size(shape), limits::TOTAL_ELEMENTS, what, self.span)
    }

    /// A constant with these elements, by their position in row-major order.
    pub fn generate(
        &mut self,
        shape: &[usize],
        element: impl FnMut(usize) -> f64,
    ) -> Result<Term, Diagnostic> {
        self.check_shape(shape)?;
        self.count_constant(shape)?;
        let values: Vec<_> = (0..size(shape)).map(element).collect();
        require_finite(&values, self.span)?;
        Ok(Tensor::new(shape.to_vec(), values).into())
    }

    pub fn emit(
        &mut self,
        op: Op,
        shape: &[usize],
        operands: &[&Term],
    ) -> Result<Term, Diagnostic> {
        if size(shape) == 0 {
            return self.generate(shape, |_| 0.0);
        }
        let tensors = operands.iter().map(|term| term.known()).collect::<Option<Vec<_>>>();
        if tensors.is_none() {
            self.check_shape(shape)?;
        }
        if tensors.is_some() || self.counts_nodes() {
            self.count_arithmetic(match op {
                Op::MatMul => size(shape).saturating_mul(operands[0].shape()[shape.len() - 1]),
                Op::Sum { .. } | Op::Max { .. } | Op::ArgMax { .. } => size(operands[0].shape()),
                _ => 0,
            })?;
        }
        let Some(tensors) = tensors else { return self.defer(op, shape, operands) };
        let moves_nothing = match &op {
            Op::View(view) => tensors[0].stays_stored(&kernels::walk(shape, view)),
            op => *op == Op::Reshape,
        };
        if moves_nothing {
            check_size(shape, limits::TENSOR_ELEMENTS.max(tensors[0].size()), self.span)?;
        } else {
            let mut shapes = std::iter::once(shape).chain(tensors.iter().map(|x| x.shape()));
            shapes.try_for_each(|shape| check_size(shape, limits::TENSOR_ELEMENTS, self.span))?;
            self.count_constant(shape)?;
        }
        let weight =
            operands[0].weight().filter(|_| matches!(op, Op::View(_) | Op::Reshape)).cloned();
        let node =
            Node { op, shape: shape.to_vec(), span: self.span.clone(), name: None, chunk: 0 };
        let tensor = node.evaluate(&tensors)?;
        if moves_nothing && node.op != Op::Reshape && tensor.in_memory().is_some() {
            self.count_constant(shape)?;
        }
        Ok(Term::Known(Constant { tensor, weight }))
    }

    /// A node, even if the operands are constants.
    pub fn defer(
        &mut self,
        op: Op,
        shape: &[usize],
        operands: &[&Term],
    ) -> Result<Term, Diagnostic> {
        self.check_shape(shape)?;
        let operands =
            operands.iter().map(|term| self.node(term)).collect::<Result<Vec<_>, _>>()?;
        Ok(Term::Node(self.push(op, shape, &operands)?, shape.to_vec()))
    }

    pub fn node(&mut self, term: &Term) -> Result<NodeId, Diagnostic> {
        let constant = match term {
            Term::Node(id, _) => return Ok(*id),
            Term::Known(constant) => constant,
        };
        let key = (constant.tensor.address(), term.shape().to_vec());
        if let Some(&id) = self.graph.constants.get(&key) {
            return Ok(id);
        }
        let id = self.push(Op::Constant(constant.clone()), term.shape(), &[])?;
        self.graph.constants.insert(key, id);
        Ok(id)
    }

    fn push(&mut self, op: Op, shape: &[usize], operands: &[NodeId]) -> Result<NodeId, Diagnostic> {
        let elements = if self.counts_nodes() { size(shape) } else { 0 };
        let Graph { program, conditions, run_time_elements, .. } = self.graph;
        spend(&mut program.node_count(), 1, limits::NODES, "tensor operations", self.span)?;
        let (limit, what) = (limits::TOTAL_ELEMENTS, "tensor elements");
        spend(run_time_elements, elements, limit, what, self.span)?;
        let name = match op {
            Op::Assume(_) => program.node(operands[0]).name.clone(),
            _ => None,
        };
        let (span, chunk) = (self.span.clone(), program.cuts.len());
        let is_condition = match op {
            Op::Less | Op::Causal => true,
            Op::View(_) | Op::Reshape | Op::Mul => {
                operands.iter().all(|id| conditions.contains(id))
            }
            _ => false,
        };
        let id = program.push(Node { op, shape: shape.to_vec(), span, name, chunk }, operands);
        conditions.extend(is_condition.then_some(id));
        Ok(id)
    }
}
