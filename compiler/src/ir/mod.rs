//! The tensor IR: a graph of whole-tensor operations on real numbers, for one request.
//!
//! A compiled program has no empty tensor and only finite constants. Each input has one node, used
//! or not. A node that depends on no input is a constant, or one view that broadcasts a constant.
//! A program with a secret input has only polynomial operations.

mod digest;
mod interpret;
pub(crate) mod kernels;
mod op;
mod print;
mod signature;

use std::sync::Arc;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

pub use interpret::Interpreter;
pub(crate) use op::FUNCTIONS;
pub use op::{Constant, Op};
pub use signature::{Bounds, Input, Output, Signature, Tokens};

use crate::diagnostic::Diagnostic;
use crate::ranges::{self, Interval};
use crate::source::Span;
use crate::tensor::{self, Tensor};

/// Nodes are numbered from 0, operands before their users; `id.index()` suits a side table.
pub type NodeId = NodeIndex;

#[derive(Clone, Debug)]
pub struct Program {
    pub signature: Signature,
    /// One node for each of the signature's outputs. A node may come twice.
    pub outputs: Vec<NodeId>,
    /// The circuit's name, for errors about the whole of it.
    pub span: Span,
    pub calibration: Option<CalibrationFile>,
    /// Each `chunk;` that was passed, in order.
    pub cuts: Vec<Span>,
    /// An edge runs from an operand to its user, and holds the operand's position.
    graph: DiGraph<Node, u32>,
}

/// What follows `calibrated`.
#[derive(Clone, Debug)]
pub struct CalibrationFile {
    /// Relative to the folder of the source that `span` lies in.
    pub path: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub shape: Vec<usize>,
    pub span: Span,
    /// The input's name, or that of the variable that this value was computed for.
    pub name: Option<Arc<str>>,
    /// How many of the program's cuts come before it.
    pub chunk: usize,
}

impl Node {
    pub fn size(&self) -> usize {
        tensor::size(&self.shape)
    }

    /// This operation at compile time, on constants.
    pub(crate) fn evaluate(&self, operands: &[&Tensor]) -> Result<Tensor, Diagnostic> {
        let tensor = kernels::on_tensors(&self.op, &self.shape, operands);
        if let Op::Assume(bounds) = &self.op {
            let points: Vec<_> = tensor.values().iter().copied().map(Interval::point).collect();
            ranges::narrow(self, bounds, &points)?;
        }
        if self.op != Op::Reshape {
            require_finite(tensor.in_memory().unwrap_or_default(), &self.span)?;
        }
        Ok(tensor)
    }

    /// What a message calls this value: "`h`", or "this value".
    pub fn subject(&self) -> String {
        self.name.as_ref().map_or_else(|| "this value".to_owned(), |name| format!("`{name}`"))
    }

    /// What a message calls one element: "`h[3]`", or "element [3]".
    pub fn element(&self, element: usize) -> String {
        let subscript = tensor::subscript(&self.shape, element);
        match &self.name {
            _ if subscript.is_empty() => self.subject(),
            Some(name) => format!("`{name}{subscript}`"),
            None => format!("element {subscript}"),
        }
    }
}

pub(crate) fn require_finite(constant: &[f64], span: &Span) -> Result<(), Diagnostic> {
    match constant.iter().find(|value| !value.is_finite()) {
        None => Ok(()),
        Some(value) => Err(Diagnostic::new(span, "this constant is not a finite number")
            .label(format!("gives {value}"))
            .help("constants are real numbers of magnitude below about 1.8e308")),
    }
}

impl Program {
    /// A program with no nodes yet.
    pub fn new(signature: Signature, span: Span) -> Self {
        let (outputs, calibration, cuts, graph) = Default::default();
        Self { signature, outputs, span, calibration, cuts, graph }
    }

    /// This program less its nodes.
    pub(crate) fn emptied(&self) -> Self {
        let (calibration, cuts) = (self.calibration.clone(), self.cuts.clone());
        Self { calibration, cuts, ..Self::new(self.signature.clone(), self.span.clone()) }
    }

    pub fn push(&mut self, node: Node, operands: &[NodeId]) -> NodeId {
        let id = self.graph.add_node(node);
        for (position, &operand) in (0..).zip(operands) {
            self.graph.add_edge(operand, id, position);
        }
        id
    }

    pub fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[id]
    }

    pub(crate) fn rename(&mut self, id: NodeId, name: Arc<str>) {
        self.graph[id].name = Some(name);
    }

    /// Every node, operands before their users.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.graph.node_indices().map(|id| (id, &self.graph[id]))
    }

    pub fn operands(&self, id: NodeId) -> Vec<NodeId> {
        let edges = self.graph.edges_directed(id, Direction::Incoming);
        let mut operands = vec![id; edges.clone().count()];
        for edge in edges {
            operands[*edge.weight() as usize] = edge.source();
        }
        operands
    }

    /// The nodes that read this one, once for each time they do.
    pub fn users(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.graph.neighbors(id)
    }

    /// For each node, whether one of `roots` depends on it. Nodes that no output depends on remain
    /// in a compiled program if they are inputs or serve an `assume`.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let mut needed = vec![false; self.node_count()];
        for root in roots {
            needed[root.index()] = true;
        }
        for id in self.graph.node_indices().rev() {
            needed[id.index()] |= self.users(id).any(|user| needed[user.index()]);
        }
        needed
    }

    /// The constant that this node is, or is a view of.
    pub fn underlying_constant(&self, id: NodeId) -> Option<&Constant> {
        let id = if let Op::View(_) = self.node(id).op { self.operands(id)[0] } else { id };
        match &self.node(id).op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The value of a node that depends on no input, with any broadcast written out.
    pub fn constant(&self, id: NodeId) -> Option<Tensor> {
        let (node, tensor) = (self.node(id), &self.underlying_constant(id)?.tensor);
        Some(match node.op {
            Op::View(_) => kernels::on_tensors(&node.op, &node.shape, &[tensor]),
            _ => tensor.clone(),
        })
    }
}
