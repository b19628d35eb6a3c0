//! Where the witness lies in the committed matrix, whose cells are counted row by row.
//!
//! First come the digit planes: `N` cells for each residue table, wire and digit, in that order.
//! Padding follows, range-checked like them, and then the lookup's multiplicities.

use std::ops::Range;

use vhec_compiler::ckks::Plan;
use vhec_compiler::layered::{Gate, TableId};
use vhec_core::lookup;

use super::digits::{DIGITS, Digits};
use crate::batchfold::cells::{CELL_BITS, MAX_DOT_LENGTH};
use crate::batchfold::{self, grinding_for};

/// A low and a high half for each 16-bit number's count.
pub const MULTIPLICITY_VARIABLES: usize = CELL_BITS + 1;

pub struct Layout {
    pub degree: usize,
    pub residues: Vec<Residue>,
    /// The cells, from the first, that are range-checked: a whole number of link rows.
    pub checked: usize,
    /// Cuts the checked cells into aligned columns.
    pub lookup: lookup::Shape,
    /// The first cell of the multiplicities.
    pub multiplicities: usize,
    pub matrix: batchfold::Shape,
    /// The length of the link's dot products: a multiple of `N` that divides a row of the matrix.
    pub link_length: usize,
}

pub struct Residue {
    pub table: TableId,
    pub digits: Digits,
    pub planes: Range<usize>,
}

impl Layout {
    /// A circuit with no residue has no witness.
    pub fn new(plan: &Plan) -> Option<Self> {
        let (degree, mut residues, mut planes) = (plan.degree(), Vec::new(), 0..0);
        for (id, table) in plan.circuit.tables.iter().enumerate() {
            if let Gate::Residue { modulus, .. } = table.gate {
                planes = planes.end..planes.end + DIGITS * table.width;
                let digits = Digits::new(plan.circuit.moduli[modulus]);
                residues.push(Residue { table: id, digits, planes: planes.clone() });
            }
        }
        let digits = residues.last()?.planes.end * degree;

        let least = batchfold::Shape::holding(digits + (1 << MULTIPLICITY_VARIABLES), degree);
        let link_length = least.columns().min(MAX_DOT_LENGTH);
        // Each set bit costs a lookup tree's worth of proof, so up to 3% of padding is cheaper.
        let checked = digits.next_multiple_of(link_length.max((1 << digits.ilog2()) / 32));
        let multiplicities = checked.next_multiple_of(1 << MULTIPLICITY_VARIABLES);
        let cells = multiplicities + (1 << MULTIPLICITY_VARIABLES);
        let matrix = batchfold::Shape::holding(cells, least.columns());
        let lookup = lookup_shape(checked);
        Some(Self { degree, residues, checked, lookup, multiplicities, matrix, link_length })
    }

    pub fn cells_of(&self, residue: &Residue) -> usize {
        residue.planes.len() * self.degree
    }

    pub fn checked_planes(&self) -> usize {
        self.checked / self.degree
    }

    /// Each lookup column's first cell.
    pub fn column_starts(&self) -> impl Iterator<Item = usize> {
        let advance = |next: &mut usize, variables: usize| {
            Some(std::mem::replace(next, *next + (1 << variables)))
        };
        self.lookup.columns.iter().copied().scan(0, advance)
    }
}

/// A column costs the prover 24 bytes a cell while it is proved, and about 10 KiB of proof, so a
/// large witness is cut into four to eight columns and a few smaller ones for the rest.
fn lookup_shape(mut cells: usize) -> lookup::Shape {
    let (largest, mut columns) = (cells.ilog2().saturating_sub(2).max(20), Vec::new());
    while cells > 0 {
        let variables = cells.ilog2().min(largest);
        columns.push(variables as usize);
        cells -= 1 << variables;
    }
    let mut shape = lookup::Shape { columns, table: CELL_BITS, grinding: 0 };
    shape.grinding = grinding_for(shape.shift_error());
    shape
}
