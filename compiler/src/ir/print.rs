//! The IR as text, and as a Graphviz graph.

use std::fmt::{self, Display};

use petgraph::dot::Dot;

use super::{Bounds, NodeId, Op, Program, Signature, Tokens};
use crate::ranges::Interval;
use crate::tensor::{Number, Shape};

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn references(ids: &[NodeId]) -> String {
    list(ids.iter().map(|id| format!("%{}", id.index())))
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let varies = self.stored().nth(1).map_or("", |_| " (by element)");
        write!(f, "{}{varies}", self.stored().collect::<Interval>())
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(Tokens { capacity, .. }), [ids]) = (self.tokens, &self.inputs[..]) {
            let (name, ids) = (&self.name, &ids.name);
            return write!(f, "circuit {name}({ids}: tokens[{capacity}]) -> tokens[{capacity}]");
        }
        let inputs = self.inputs.iter().map(|input| {
            let secret = if input.secret { "secret " } else { "" };
            format!("{secret}{}: {} in {}", input.name, Shape(&input.shape), input.bounds)
        });
        let outputs = self.outputs.iter().map(|out| format!("{}: {}", out.name, Shape(&out.shape)));
        write!(f, "circuit {}({}) -> ({})", self.name, list(inputs), list(outputs))?;
        if self.calibrated {
            return f.write_str(" calibrated");
        }
        self.within.map_or(Ok(()), |within| write!(f, " within {}", Number(within)))
    }
}

impl Program {
    /// One node's line: `%5 h: [3] = mul %4, %4`.
    pub fn describe(&self, id: NodeId) -> String {
        let (node, operands) = (self.node(id), references(&self.operands(id)));
        let op = match &node.op {
            Op::Input(input) => format!("input {input}"),
            Op::Constant(constant) => match &constant.weight {
                Some(path) => format!("weight {path}"),
                None => format!("constant {}", constant.tensor),
            },
            Op::Assume(bounds) => format!("assume {operands} in {bounds}"),
            Op::View(view) => format!("view {operands} at {} steps {:?}", view.offset, view.steps),
            op => {
                let axis = op.axis().map(|axis| format!(" axis {axis}")).unwrap_or_default();
                format!("{} {operands}{axis}", op.name())
            }
        };
        let name = node.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        format!("%{}{name}: {} = {op}", id.index(), Shape(&node.shape))
    }

    pub fn to_dot(&self) -> String {
        let mut graph = self.graph.map(|id, _| self.describe(id), |_, _| "");
        for (output, &id) in self.signature.outputs.iter().zip(&self.outputs) {
            let sink = graph.add_node(output.name.clone());
            graph.add_edge(id, sink, "");
        }
        Dot::with_config(&graph, &[petgraph::dot::Config::EdgeNoLabel]).to_string()
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {{", self.signature)?;
        let mut chunk = 0;
        for (id, node) in self.nodes() {
            if std::mem::replace(&mut chunk, node.chunk) != node.chunk {
                writeln!(f, "    chunk")?;
            }
            writeln!(f, "    {}", self.describe(id))?;
        }
        writeln!(f, "    return {}\n}}", references(&self.outputs))
    }
}
