//! Carries one claim from the equations and outputs down to the committed sheets.
//!
//! The claim is always `total = Σ scale · rowsᵀ · value · columns`, over terms on nodes and on
//! sheets, with public weights on both sides. It starts as a random combination of every entry of
//! every equation and output. A linear node passes its terms to its operands with no message, and
//! public values are evaluated. Products at one depth are proved together: see [`products`].
//!
//! Soundness error: the degree of the first combination, and then that of each batch.

mod products;
mod rows;

use std::collections::BTreeMap;
use std::sync::Arc;

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field};
pub use products::{Batch, Product, batch_entries};
pub use rows::{RowWeights, Rows};
use vhec_compiler::rowwise::{Along, Domain, Id, Node, Op, Table, view_sources};
use vhec_core::transcript::Challenger;

use crate::Job;
use crate::combine::{Limbs, combine};
use crate::constraints::{Constraints, LIMB_BITS, Step};
use crate::field::Scalars;
use crate::opening::RowClaims;
use crate::sheets::{Placement, Sheet, Sheets};
use crate::vectors::{add_scaled, dot, eq_range, repeat_each, scatter};

/// No table has more rows than two to this power, nor more columns.
pub const SIDE_VARIABLES: usize = 26;

#[derive(Clone)]
pub struct Term {
    pub rows: Rows,
    pub columns: Arc<Vec<Fr>>,
    pub scale: Fr,
}

/// A term on a sheet's columns, from the `first` on.
pub struct Leaf {
    pub first: usize,
    pub columns: Arc<Vec<Fr>>,
    pub scale: Fr,
}

#[must_use]
pub struct Descent<'a> {
    pub constraints: &'a Constraints,
    pub sheets: &'a Sheets,
    pub job: &'a Job,
    pub weights: RowWeights,
    total: Fr,
    terms: Vec<Vec<Term>>,
    leaves: BTreeMap<(Sheet, Rows), Vec<Leaf>>,
    /// The nodes of each depth that is still to come, deepest first.
    sweeps: Vec<Vec<Id>>,
    /// Products whose terms are complete.
    waiting: Vec<Product>,
    batches: Vec<Batch>,
}

impl Term {
    fn scaled(&self, factor: Fr) -> Self {
        Self { scale: self.scale * factor, ..self.clone() }
    }

    fn on_rows(&self, rows: Rows) -> Self {
        Self { rows, ..self.clone() }
    }

    fn on_columns(&self, columns: Vec<Fr>) -> Self {
        Self { columns: Arc::new(columns), ..*self }
    }
}

impl<'a> Descent<'a> {
    /// The tape must hold the commitments to every sheet.
    pub fn new(
        tape: &mut impl Challenger,
        constraints: &'a Constraints,
        sheets: &'a Sheets,
        job: &'a Job,
    ) -> Self {
        let nodes = &constraints.program.nodes;
        let mut descent = Self {
            constraints,
            sheets,
            job,
            weights: RowWeights::new(&job.layout),
            total: Fr::ZERO,
            terms: vec![Vec::new(); nodes.len()],
            leaves: BTreeMap::new(),
            sweeps: constraints.by_depth().into_iter().rev().collect(),
            waiting: Vec::new(),
            batches: Vec::new(),
        };

        let [down, across] = [(); 2].map(|()| tape.challenges(&Scalars, SIDE_VARIABLES));
        let mut by_width = BTreeMap::new();
        let mut random_term = |weights: &mut RowWeights, id: Id| {
            let Node { domain, width, .. } = nodes[id];
            let columns =
                by_width.entry(width).or_insert_with(|| Arc::new(eq_range(&across, 0..width)));
            let (rows, scale) = (weights.eq(&down, domain), tape.challenge(&Scalars));
            Term { rows, columns: columns.clone(), scale }
        };
        for equation in &constraints.equations {
            let term = random_term(&mut descent.weights, equation.terms[0].1);
            descent.pass_to_sum(&term, equation.terms.iter().copied(), equation.offset);
        }
        let mut first = 0;
        for &id in &constraints.program.outputs {
            let term = random_term(&mut descent.weights, id);
            descent.total += descent.on_public(&term, &job.outputs, first);
            descent.terms[id].push(term);
            first += nodes[id].width;
        }
        descent
    }

    /// Adds `scale · ⟨columns, cells⟩ = value`, for a one-row sheet's cells from the `first` on.
    pub fn claim_cells(
        &mut self,
        sheet: Sheet,
        first: usize,
        columns: Vec<Fr>,
        scale: Fr,
        value: Fr,
    ) {
        self.total += value;
        self.pass_to_sheet(
            sheet,
            first,
            Term { rows: Rows::ONE, columns: Arc::new(columns), scale },
        );
    }

    /// Adds `0 = value`.
    pub fn claim_zero(&mut self, value: Fr) {
        self.total += value;
    }

    /// The next products to prove, which [`Self::resume`] takes back.
    pub fn next_batch(&mut self) -> Option<Batch> {
        while self.batches.is_empty() {
            for id in self.sweeps.pop()?.into_iter().rev() {
                let terms = merged(std::mem::take(&mut self.terms[id]));
                terms.into_iter().for_each(|term| self.pass(id, term));
            }
            self.batches = Batch::deal(std::mem::take(&mut self.waiting));
        }
        self.batches.pop()
    }

    /// What is left after the last batch.
    pub fn finish(self) -> RowClaims {
        let is_drained = self.batches.is_empty() && self.terms.iter().all(Vec::is_empty);
        assert!(is_drained, "a claim on a node was never followed");
        RowClaims {
            total: self.total,
            parts: self.leaves.into_iter().collect(),
            weights: self.weights,
        }
    }

    fn pass(&mut self, id: Id, term: Term) {
        let nodes = &self.constraints.program.nodes;
        let Node { op, operands, domain, .. } = &nodes[id];
        let moved = match op {
            Op::Mul | Op::MatMul { .. } | Op::Scores | Op::Mix => return self.hold(id, term),
            &Op::Input { first } => {
                return self.total -= self.on_public(&term, &self.job.inputs, first);
            }
            &Op::Constant { first } => {
                return self.pass_to_sheet(self.sheets.constants, first, term);
            }
            &Op::Embed { matrix, column } => return self.pass_to_embedding(matrix, column, &term),
            Op::Primitive(Step::Noise) => {
                let noise = self.job.noise.iter().map(|noise| self.on_public(&term, noise, 0));
                return self.total -= noise.sum::<Fr>();
            }
            &Op::Primitive(Step::Sealed(port)) => {
                return self.pass_to_sheet(self.sheets.constants + 1 + port, 0, term);
            }
            Op::Primitive(Step::Advice(..)) => return self.pass_to_limbs(id, &term),
            Op::Linear { factors, offset } => {
                let summands = factors.iter().copied().zip(operands.iter().copied());
                return self.pass_to_sum(&term, summands, *offset);
            }
            Op::Concat => {
                let mut columns = term.columns.iter().copied();
                for &operand in operands {
                    let part = columns.by_ref().take(nodes[operand].width).collect();
                    self.terms[operand].push(term.on_columns(part));
                }
                return;
            }
            Op::View { shape, strides } => {
                let sources = view_sources(shape, strides).into_iter();
                let weights = sources.zip(term.columns.iter().copied());
                term.on_columns(scatter(nodes[operands[0]].width, weights))
            }
            Op::Spread if nodes[operands[0]].domain == Domain::Fixed => {
                term.scaled(self.weights.sum(term.rows)).on_rows(Rows::ONE)
            }
            Op::Spread => term.on_rows(self.weights.before_spread(term.rows, *domain)),
            Op::Sum(Along::Keys) => term.on_rows(self.weights.before_sum(term.rows)),
            &Op::Sum(Along::Run(run)) => term.on_columns(repeat_each(&term.columns, run)),
            &Op::Primitive(Step::SumOfLater { run }) => {
                term.on_columns(term.columns.chunks(run).flat_map(sums_of_earlier).collect())
            }
            Op::Max(_) | Op::Shortfall(_) | Op::ArgMax { .. } => unreachable!("only hints compare"),
        };
        self.terms[operands[0]].push(moved);
    }

    /// For a term on `Σ factor · node + offset`.
    fn pass_to_sum(&mut self, term: &Term, summands: impl Iterator<Item = (i64, Id)>, offset: i64) {
        self.pass_to_number(term, offset);
        summands.for_each(|(factor, id)| self.terms[id].push(term.scaled(factor.into())));
    }

    /// For a term on a table that has `number` in every entry.
    fn pass_to_number(&mut self, term: &Term, number: i64) {
        if number != 0 {
            let weight = self.weights.sum(term.rows) * term.columns.iter().sum::<Fr>();
            self.total -= term.scale * weight * Fr::from(number);
        }
    }

    fn pass_to_limbs(&mut self, id: Id, term: &Term) {
        let Placement { form, limbs } = &self.sheets.placements[&id];
        self.pass_to_number(term, form.low);
        let mut limb = term.scaled(HALF.pow([u64::from(form.lift)]));
        for &(sheet, first) in limbs {
            self.pass_to_sheet(sheet, first, limb.clone());
            limb.scale *= Fr::from(1u64 << LIMB_BITS);
        }
    }

    fn pass_to_embedding(&mut self, matrix: Sheet, column: usize, term: &Term) {
        let rows = self.weights.on_ids(
            term.rows,
            &self.job.inputs,
            column,
            self.sheets.grids[matrix].rows,
        );
        self.pass_to_sheet(matrix, 0, term.on_rows(rows));
    }

    fn pass_to_sheet(&mut self, sheet: Sheet, first: usize, Term { rows, columns, scale }: Term) {
        self.leaves.entry((sheet, rows)).or_default().push(Leaf { first, columns, scale });
    }

    /// The term's value on a public table's columns, from the `first` on.
    fn on_public(&self, term: &Term, table: &Table<i64>, first: usize) -> Fr {
        let width = term.columns.len();
        let rows: Vec<_> = table.rows().map(|row| &row[first..][..width]).collect();
        term.scale
            * dot(&combine(&Limbs::new(&self.weights[term.rows]), &rows, width), &term.columns)
    }
}

const HALF: Fr = ark_ff::MontFp!(
    "10944121435919637611123202872628637544274182200208017171849102093287904247809"
);

fn sums_of_earlier(weights: &[Fr]) -> impl Iterator<Item = Fr> {
    weights.iter().scan(Fr::ZERO, |sum, weight| Some(std::mem::replace(sum, *sum + weight)))
}

/// One term for each vector of row weights.
fn merged(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_by_key(|term| term.rows);
    let merge = |alike: &[Term]| {
        let first = &alike[0];
        if alike.iter().all(|term| Arc::ptr_eq(&term.columns, &first.columns)) {
            return Term { scale: alike.iter().map(|term| term.scale).sum(), ..first.clone() };
        }
        let mut columns = vec![Fr::ZERO; first.columns.len()];
        alike.iter().for_each(|term| add_scaled(&mut columns, term.scale, &term.columns));
        Term { scale: Fr::ONE, ..first.on_columns(columns) }
    };
    terms.chunk_by(|a, b| a.rows == b.rows).map(merge).collect()
}
