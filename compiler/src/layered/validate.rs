//! Checks every invariant of a [`Circuit`], so that one read from outside is safe to evaluate.

use itertools::Itertools;

use super::wiring::saturating_product;
use super::{Circuit, Gate, Integer, Strides, Table, TableId, Wiring};

/// The most tables in a circuit, and the most wirings.
pub const MAX_TABLES: usize = 1 << 20;
/// The most wires in all tables together.
pub const MAX_WIRES: usize = 1 << 24;
/// The most multiplications in one lane under one modulus.
pub const MAX_TERMS: usize = 1 << 31;
/// The most products, or residues, on one path.
pub const MAX_LAYERS: usize = 128;
/// The most products of two wires. A verifier keeps a weight for each.
const MAX_PRODUCTS: usize = 1 << 25;
const MAX_STRIDED_RANK: usize = 64;

/// Returns the formatted message as an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;

/// The least widths of the tables that a wiring writes and reads.
#[derive(Clone, Copy)]
struct Extent {
    to: usize,
    from: usize,
    /// A matrix spans its tables, with no wire to spare.
    exact: bool,
}

impl Circuit {
    /// Names the first broken invariant or limit. Ports are for the target to check.
    pub fn validate(&self) -> Result<(), String> {
        ensure!(!self.moduli.is_empty(), "the circuit has no modulus");
        ensure!(self.moduli.iter().all_unique(), "a modulus is repeated");
        for &modulus in &self.moduli {
            let prime = modulus < 1 << 53 && primal_check::miller_rabin(modulus);
            ensure!(prime, "the modulus {modulus} is not a prime below 2^53");
        }
        ensure!(
            self.tables.len().max(self.wirings.len()) <= MAX_TABLES,
            "the circuit has more than {MAX_TABLES} tables or wirings"
        );
        let extents: Vec<Extent> = (self.wirings.iter().enumerate())
            .map(|(id, wiring)| extent(wiring).map_err(|cause| format!("wiring {id}: {cause}")))
            .try_collect()?;
        let (mut wires, mut terms) = (0usize, 0usize);
        for (id, table) in self.tables.iter().enumerate() {
            self.validate_table(id, &extents).map_err(|cause| format!("table {id}: {cause}"))?;
            wires = wires.saturating_add(table.width);
            terms = terms.saturating_add(self.term_count(table));
        }
        ensure!(wires <= MAX_WIRES, "the circuit has more than {MAX_WIRES} wires");
        ensure!(terms <= MAX_TERMS, "the circuit has more than {MAX_TERMS} multiplications");
        let products = self.tables.iter().filter(|table| matches!(table.gate, Gate::Product(_)));
        let products: usize = products.map(|table| self.term_count(table)).sum();
        ensure!(products <= MAX_PRODUCTS, "the circuit has more than {MAX_PRODUCTS} products");
        let depth = self.layers().into_iter().chain(self.rounds()).max().unwrap_or(0);
        ensure!(depth <= MAX_LAYERS, "the circuit has more than {MAX_LAYERS} layers");
        Ok(())
    }

    fn term_count(&self, table: &Table) -> usize {
        match &table.gate {
            Gate::Linear { terms, .. } => (terms.iter())
                .map(|&(wiring, _)| self.wirings[wiring].term_count())
                .fold(0, usize::saturating_add),
            Gate::Product(terms) => terms.len().saturating_mul(table.width),
            _ => 0,
        }
    }

    fn validate_table(&self, id: TableId, extents: &[Extent]) -> Result<(), String> {
        let &Table { width, moduli, ref gate } = &self.tables[id];
        ensure!(width > 0, "it has no wire");
        ensure!((1..=self.moduli.len()).contains(&moduli), "it has {moduli} moduli");
        let operand = |operand: TableId, moduli: usize| {
            ensure!(operand < id, "it reads table {operand}, which is not earlier");
            let table = &self.tables[operand];
            ensure!(!matches!(table.gate, Gate::Output { .. }), "it reads an output");
            ensure!(table.moduli >= moduli, "table {operand} has too few moduli");
            Ok(table.width)
        };
        match gate {
            Gate::Public(_) => {}
            &Gate::Output { of } => {
                ensure!(operand(of, moduli)? == width, "table {of} has another width");
            }
            &Gate::Residue { of, modulus } => {
                ensure!(modulus < moduli, "it does not exist under modulus {modulus}");
                ensure!(operand(of, modulus + 1)? == width, "table {of} has another width");
            }
            Gate::Linear { terms, bias, divisor } => {
                for &(wiring, table) in terms {
                    let extent = extents.get(wiring).ok_or("it names a missing wiring")?;
                    let from = operand(table, moduli)?;
                    let fits = if extent.exact {
                        extent.to == width && extent.from == from
                    } else {
                        extent.to <= width && extent.from <= from
                    };
                    ensure!(fits, "wiring {wiring} does not fit its tables");
                }
                ensure!(bias.is_empty() || bias.len() == width, "its bias has another width");
                ensure!(bias.iter().all(is_whole), "its bias is not whole");
                ensure!(*divisor < 1 << 53, "its divisor has more than 53 bits");
                let invertible = self.moduli[..moduli].iter().all(|modulus| divisor % modulus != 0);
                ensure!(invertible, "its divisor has no inverse");
            }
            Gate::Product(terms) => {
                ensure!(!terms.is_empty(), "its product has no term");
                for term in terms {
                    let (left, right) = (operand(term.left, moduli)?, operand(term.right, moduli)?);
                    let fits = left == width && (right == width || right == 1);
                    ensure!(fits, "a factor has another width");
                }
            }
        }
        Ok(())
    }
}

fn is_whole(number: &Integer) -> bool {
    number.0.is_finite() && number.0.fract() == 0.0
}

fn extent(wiring: &Wiring) -> Result<Extent, String> {
    ensure!(wiring.factors().iter().all(is_whole), "a factor is not whole");
    ensure!((1..=MAX_TERMS).contains(&wiring.term_count()), "it has no term, or too many");
    Ok(match wiring {
        Wiring::Strided { shape, to, from, .. } => {
            ensure!(shape.len() <= MAX_STRIDED_RANK, "it has more than {MAX_STRIDED_RANK} axes");
            Extent { to: end(shape, to)?, from: end(shape, from)?, exact: false }
        }
        &Wiring::Matrix { outer, rows, columns, inner, ref entries } => {
            ensure!(entries.len() == rows * columns, "its entries do not fill the matrix");
            Extent {
                to: saturating_product(&[outer, rows, inner]),
                from: saturating_product(&[outer, columns, inner]),
                exact: true,
            }
        }
        Wiring::Sparse(entries) => {
            let (to, from) = (entries.iter())
                .fold((0, 0), |(to, from), entry| (entry.to.max(to), entry.from.max(from)));
            Extent { to: to.saturating_add(1), from: from.saturating_add(1), exact: false }
        }
    })
}

/// One past the last wire that the strides reach.
fn end(shape: &[usize], strides: &Strides) -> Result<usize, String> {
    ensure!(strides.steps.len() == shape.len(), "its strides do not match its shape");
    ensure!(strides.steps.iter().all(|&step| step <= MAX_WIRES), "a step is too long");
    let spans =
        shape.iter().zip(&strides.steps).map(|(length, &step)| step.saturating_mul(length - 1));
    Ok(spans.fold(strides.offset.saturating_add(1), usize::saturating_add))
}
