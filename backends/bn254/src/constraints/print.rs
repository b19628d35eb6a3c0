//! The constraints as text.

use std::fmt::{self, Display, Formatter};

use vhec_compiler::rowwise::IntegerProgram;

use super::{Constraints, Encoding, Equation, Step};

/// What a proof shows of a program: its nodes, with advice in place of all that is no polynomial,
/// and the equations on them.
pub fn describe(program: &IntegerProgram) -> String {
    let Constraints { program, equations, .. } = Constraints::new(program);
    let equations = equations.iter().map(|equation| format!("require {equation}\n"));
    [program.to_string()].into_iter().chain(equations).collect()
}

impl Display for Equation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let terms: Vec<_> =
            self.terms.iter().map(|(factor, id)| format!("{factor} * v{id}")).collect();
        write!(f, "{} = {}", terms.join(" + "), -i128::from(self.offset))
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Advice(_, encoding) => write!(f, "advice[{encoding}]"),
            Self::Noise => write!(f, "noise"),
            Self::Sealed(port) => write!(f, "sealed[{port}]"),
            Self::SumOfLater { run } => write!(f, "sum_of_later[{run}]"),
        }
    }
}

impl Display for Encoding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range { low, bits } => write!(f, "{bits} bits from {low}"),
            Self::Remainder { shift } => write!(f, "{shift} bits from 0"),
            Self::Natural => write!(f, "not negative"),
            Self::Signed => write!(f, "whole"),
            Self::Selector(_) => write!(f, "selector"),
            Self::Index { low, table } => write!(f, "index of {} bits from {low}", table.bits),
            Self::Entry { table } => write!(f, "entry of table {}", table.function.unwrap_or(0)),
        }
    }
}
