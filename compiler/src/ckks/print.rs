//! The CKKS program as text.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::program::{Op, Program, Term};
use crate::tensor::{Number, Tensor};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.moduli.is_empty() {
            let bits = self.moduli.iter().map(|&modulus| super::primes::bits(modulus)).format(", ");
            writeln!(f, "ring 2^{}, primes of [{bits}] bits", self.log_degree)?;
        }
        for (id, value) in self.values.iter().enumerate() {
            write!(f, "%{id}: [{}] = {}", value.width(), value.op)?;
            if !self.moduli.is_empty() {
                write!(f, "\n    components {}, primes {}, ", value.components, value.primes)?;
                write!(f, "scale 2^{:.1}", libm::log2(value.scale))?;
            }
            writeln!(f)?;
        }
        writeln!(f, "return {}", self.outputs.iter().map(|id| format!("%{id}")).format(", "))
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(input) => write!(f, "input {input}"),
            Self::Linear { terms, offset } => {
                let shown = terms.is_empty() || offset.bias.iter().any(|&bias| bias != 0.0);
                let bias = shown.then(|| Tensor::vector(offset.bias.clone()).to_string());
                write!(f, "sum {}", terms.iter().map(Term::to_string).chain(bias).format(" + "))
            }
            Self::Product(left, right) => write!(f, "product %{left}, %{right}"),
            Self::Raise(of) => write!(f, "raise %{of}"),
            Self::Relinearise(of) => write!(f, "relinearise %{of}"),
            Self::Rescale { of, modulus } => write!(f, "rescale %{of} by p{modulus}"),
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let scalar = self.map.as_scalar();
        let gain = self.gain * scalar.unwrap_or(1.0);
        if gain != 1.0 {
            write!(f, "{}·", Number::brief(gain))?;
        }
        if scalar.is_none() {
            write!(f, "({})·", self.map.wiring.map(|factor| Number::brief(factor).0))?;
        }
        write!(f, "%{}", self.source)
    }
}
