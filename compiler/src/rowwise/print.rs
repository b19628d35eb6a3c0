//! A row program as text, one node a line.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Along, Domain, Integer, Node, Op, Program, Quantiser, Real};

impl<N: Display, P: Display> Display for Program<N, P> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "inputs: [{}]", self.inputs)?;
        writeln!(f, "constants: [{}]", self.constants)?;
        for (index, shape) in self.matrices.iter().enumerate() {
            writeln!(f, "m{index}: {shape:?}")?;
        }
        for (id, node) in self.nodes.iter().enumerate() {
            if self.cuts.binary_search(&id).is_ok() {
                writeln!(f, "chunk")?;
            }
            writeln!(f, "v{id}: {}[{}] = {node}", node.domain, node.width)?;
        }
        writeln!(f, "output {}", self.outputs.iter().map(|id| format!("v{id}")).join(", "))
    }
}

impl<N: Display, P: Display> Display for Node<N, P> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = || self.operands.iter().map(|id| format!("v{id}"));
        let operands = names().join(", ");
        match &self.op {
            Op::Input { first } => write!(f, "inputs[{first}..{}]", first + self.width),
            Op::Constant { first } => write!(f, "constants[{first}..{}]", first + self.width),
            Op::Embed { matrix, column } => write!(f, "m{matrix}[inputs[{column}]]"),
            Op::Linear { factors, offset } => {
                let terms = factors.iter().zip(names());
                let terms = terms.map(|(factor, name)| match factor.to_string().as_str() {
                    "1" => name,
                    factor => format!("{factor} * {name}"),
                });
                let offset = Some(offset.to_string()).filter(|it| it != "0" || factors.is_empty());
                f.write_str(&terms.chain(offset).join(" + ").replace("+ -", "- "))
            }
            Op::Mul => f.write_str(&names().join(" * ")),
            Op::View { shape, strides } => {
                write!(
                    f,
                    "view {operands} as {shape:?} from {} by {:?}",
                    strides.offset, strides.steps
                )
            }
            Op::Concat => write!(f, "concat {operands}"),
            Op::Spread => write!(f, "spread {operands}"),
            Op::Sum(along) => write!(f, "sum {operands} over {along}"),
            Op::Max(along) => write!(f, "max {operands} over {along}"),
            Op::Shortfall(along) => write!(f, "shortfall {operands} over {along}"),
            Op::ArgMax { run } => write!(f, "argmax {operands} over {}", Along::Run(*run)),
            Op::MatMul { matrix } => write!(f, "m{matrix} @ {operands}"),
            Op::Scores => write!(f, "scores {operands}"),
            Op::Mix => write!(f, "mix {operands}"),
            Op::Primitive(primitive) => write!(f, "{primitive} of {operands}"),
        }
    }
}

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Along {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => write!(f, "runs of {run}"),
            Self::Keys => f.write_str("keys"),
        }
    }
}

impl Display for Real {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(function) => f.write_str(&format!("{function:?}").to_lowercase()),
            Self::Divide => f.write_str("quotient"),
            Self::Less => f.write_str("less"),
            Self::Assume(bounds) => {
                let low = bounds.low.iter().copied().fold(f64::INFINITY, f64::min);
                let high = bounds.high.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                write!(f, "assumption({low}..{high})")
            }
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rescale(quantiser) => write!(f, "rescale({quantiser})"),
            Self::Lookup { index, first } => write!(f, "lookup({index}, constants[{first}..])"),
            Self::Divide => f.write_str("quotient"),
            Self::Sqrt => f.write_str("sqrt"),
        }
    }
}

impl Display for Quantiser {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ">> {}, {} bits from {}", self.shift, self.bits, self.low)
    }
}
