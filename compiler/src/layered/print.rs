//! A circuit as text: its wiring predicates, its tables by layer, and its obligations.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Circuit, Gate, Integer, Port, Strides, Wiring};

/// Longer lists of numbers are cut short.
const SHOWN: usize = 6;

impl Display for Circuit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "moduli")?;
        for (index, modulus) in self.moduli.iter().enumerate() {
            writeln!(f, "  p{index} = {modulus}")?;
        }
        writeln!(f, "wirings")?;
        for (id, wiring) in self.wirings.iter().enumerate() {
            writeln!(f, "  w{id} = {wiring}")?;
        }
        let layers = self.layers();
        let by_layer = (0..self.tables.len()).sorted_by_key(|&id| layers[id]);
        for (layer, ids) in &by_layer.chunk_by(|&id| layers[id]) {
            writeln!(f, "layer {layer}")?;
            for id in ids {
                let table = &self.tables[id];
                writeln!(
                    f,
                    "  t{id}: [{}] mod {} = {}",
                    table.width,
                    leading(table.moduli),
                    table.gate
                )?;
            }
        }
        writeln!(f, "obligations")?;
        for (id, table) in self.tables.iter().enumerate() {
            match table.gate {
                Gate::Output { of } => {
                    writeln!(f, "  t{id} = t{of} mod {}", leading(table.moduli))?
                }
                Gate::Residue { of, modulus } => {
                    writeln!(
                        f,
                        "  t{id} = t{of} mod p{modulus}; centred, exactly p{modulus} values"
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn leading(moduli: usize) -> String {
    if moduli == 1 { "p0".into() } else { format!("p0..p{}", moduli - 1) }
}

fn abridged<T: Display>(mut items: impl Iterator<Item = T>) -> String {
    let shown = items.by_ref().take(SHOWN).join(", ");
    match items.count() {
        0 => format!("[{shown}]"),
        rest => format!("[{shown}, and {rest} more]"),
    }
}

impl Display for Gate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public(Port::Input { input, component }) => {
                write!(f, "input {input}, component {component}")
            }
            Self::Public(Port::SwitchingKey { power, digit, component }) => {
                write!(f, "key for s^{power}, digit {digit}, component {component}")
            }
            Self::Output { .. } => write!(f, "output"),
            Self::Residue { .. } => write!(f, "advice"),
            Self::Linear { terms, bias, divisor } => {
                let terms = terms.iter().map(|(wiring, table)| format!("w{wiring}·t{table}"));
                let bias = (!bias.is_empty()).then(|| abridged(bias.iter()));
                match (terms.chain(bias).join(" + "), divisor) {
                    (sum, _) if sum.is_empty() => write!(f, "0"),
                    (sum, 1) => write!(f, "{sum}"),
                    (sum, _) => write!(f, "({sum}) / {divisor}"),
                }
            }
            Self::Product(terms) => {
                let terms = terms.iter().map(|term| match term.factor {
                    1 => format!("t{}·t{}", term.left, term.right),
                    factor => format!("{factor}·t{}·t{}", term.left, term.right),
                });
                write!(f, "{}", terms.format(" + "))
            }
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Adding zero drops the sign of −0.
        if self.0.abs() < 1e15 { write!(f, "{}", self.0 + 0.0) } else { write!(f, "{:e}", self.0) }
    }
}

impl Display for Strides {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let moving = self.steps.iter().enumerate().filter(|&(_, &step)| step != 0);
        let steps = moving.map(|(axis, step)| match step {
            1 => format!("i{axis}"),
            _ => format!("{step}·i{axis}"),
        });
        let mut parts = steps.collect_vec();
        if self.offset != 0 || parts.is_empty() {
            parts.push(self.offset.to_string());
        }
        write!(f, "{}", parts.join(" + "))
    }
}

impl<F: Copy + Display> Display for Wiring<F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strided { shape, to, from, factor } => {
                write!(f, "out[{to}] += {factor}·in[{from}] for i in {shape:?}")
            }
            Self::Matrix { outer, rows, columns, inner, entries } => {
                write!(f, "matrix {rows}×{columns} ")?;
                if outer * inner > 1 {
                    write!(f, "along [{outer}, _, {inner}] ")?;
                }
                write!(f, "{}", abridged(entries.iter()))
            }
            Self::Sparse(entries) => {
                let entries = (entries.iter()).map(|entry| {
                    format!("out[{}] += {}·in[{}]", entry.to, entry.factor, entry.from)
                });
                write!(f, "sparse {}", abridged(entries))
            }
        }
    }
}
