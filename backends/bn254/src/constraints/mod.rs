//! Turns an integer program into equations over sums, products and committed advice.
//!
//! Rounding, saturation, tables, division, roots and maxima are not polynomials. Each becomes advice
//! with equations that only the true result satisfies. Advice is below 2^64 and the program's values
//! are below 2^61, so no equation wraps around the field, and by induction exactly one value of
//! each node is accepted. Advice also cuts the program into shallow pieces, which are proved together.

mod advice;
mod gadgets;
mod print;

pub use advice::{Encoding, Form, LIMB_BITS, Lookup, MAX_LIMBS, Role};
pub use print::describe;
use vhec_compiler::rowwise::{Domain, Id, Integer, IntegerProgram, Op, Program, Quantiser};

#[derive(Clone)]
pub struct Constraints {
    pub program: Program<i64, Step>,
    pub equations: Vec<Equation>,
    /// The domain and width of each sealed value.
    pub ports: Vec<(Domain, usize)>,
}

/// A part of a program. Every operand of an included node is included or a port.
pub struct Scope<'a> {
    pub included: &'a [bool],
    /// In order.
    pub ports: &'a [Id],
}

/// `Σ factor · node + offset = 0` in every entry. The nodes have one domain and one width.
#[derive(Clone)]
pub struct Equation {
    pub terms: Vec<(i64, Id)>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// A committed value. Its operands serve only the prover, who finds it by the hint.
    Advice(Hint, Encoding),
    /// The job's noise, in place of its operand, which is zeros.
    Noise,
    /// The same for a port's sealed value.
    Sealed(usize),
    /// The sum of the later entries in each run of so many. Linear.
    SumOfLater { run: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    Operand,
    Result(Integer),
    Remainder {
        shift: u32,
    },
    /// How far the unsaturated result lies below the quantiser's range, or above it.
    Below(Quantiser),
    Above(Quantiser),
    /// The table's entry at an index, less its first entry.
    Entry {
        low: i64,
        first: usize,
    },
}

impl Constraints {
    pub fn new(program: &IntegerProgram) -> Self {
        Self::within(program, &Scope { included: &vec![true; program.nodes.len()], ports: &[] })
    }

    pub fn within(program: &IntegerProgram, scope: &Scope<'_>) -> Self {
        gadgets::lower(program, scope)
    }

    pub fn encoding(&self, id: Id) -> Option<Encoding> {
        match self.program.nodes[id].op {
            Op::Primitive(Step::Advice(_, encoding)) => Some(encoding),
            _ => None,
        }
    }

    pub fn advice(&self) -> impl Iterator<Item = (Id, Encoding)> {
        (0..self.program.nodes.len()).filter_map(|id| Some((id, self.encoding(id)?)))
    }

    /// The advice whose number of limbs the prover chooses.
    pub fn elastic(&self) -> impl Iterator<Item = Id> {
        self.advice().filter(|(_, encoding)| encoding.is_elastic()).map(|(id, _)| id)
    }

    pub fn is_product(&self, id: Id) -> bool {
        matches!(self.program.nodes[id].op, Op::Mul | Op::MatMul { .. } | Op::Scores | Op::Mix)
    }

    /// The nodes that an equation or output depends on, by the most products between them.
    pub fn by_depth(&self) -> Vec<Vec<Id>> {
        let mut depths = vec![None; self.program.nodes.len()];
        let terms = self.equations.iter().flat_map(|equation| &equation.terms);
        for id in terms.map(|&(_, id)| id).chain(self.program.outputs.iter().copied()) {
            depths[id] = Some(0);
        }
        for (id, node) in self.program.nodes.iter().enumerate().rev() {
            if let (Some(depth), None) = (depths[id], self.encoding(id)) {
                let below = Some(depth + usize::from(self.is_product(id)));
                node.operands.iter().for_each(|&id| depths[id] = depths[id].max(below));
            }
        }
        let mut sweeps = vec![Vec::new(); depths.iter().flatten().max().map_or(0, |last| last + 1)];
        for (id, depth) in depths.into_iter().enumerate() {
            depth.into_iter().for_each(|depth| sweeps[depth].push(id));
        }
        sweeps
    }
}
