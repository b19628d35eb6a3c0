//! Turns terms on products into terms on their factors, by one sumcheck a batch.
//!
//! With `u` on rows and `w` on columns, each term is an inner product of a left and a right side:
//!
//! | node | piece | left | right |
//! |---|---|---|---|
//! | `a · b` | rows by `b`'s columns | `u · Σ_run w · a` | `b` |
//! | `x · Wᵀ` | `x`'s columns | `uᵀ · x` | `wᵀ · W`, for each run |
//! | scores | rows by columns | `w · Σ_key u · keys` | queries |
//! | mix | pairs by heads | `u · Σ_head w · values` | weights |
//!
//! Each side is linear in one operand, so its value at the sumcheck's point is a term on that
//! operand. No product is committed. The prover says what share of the total a batch has. If that is
//! true the rest of the total stays false, and if not, the sumcheck leaves a false end.

use std::sync::Arc;

use ark_bn254::Fr;
use vhec_compiler::rowwise::{Domain, Id, Node, Op};
use vhec_core::transcript::Challenger;

use super::{Descent, Term};
use crate::field::Scalars;
use crate::stack::{Piece, Stack};
use crate::vectors::{eq_range, scale_runs};

/// The most entries in a batch, among so many at one depth. Longer batches take the prover more
/// memory, and each further one leaves its own claims. The tests' small programs take several too.
pub fn batch_entries(waiting: usize) -> usize {
    (waiting / 8).max(if cfg!(test) { 1 << 9 } else { 1 << 22 })
}

pub struct Product {
    pub node: Id,
    pub term: Term,
    piece: Piece,
}

#[must_use]
pub struct Batch {
    pub products: Vec<Product>,
    pub stack: Stack,
}

impl Batch {
    pub(super) fn deal(products: Vec<Product>) -> Vec<Self> {
        let most = batch_entries(products.iter().map(|product| product.piece.length()).sum());
        let (mut batches, mut length) = (Vec::<Vec<Product>>::new(), 0);
        for product in products {
            length += product.piece.length();
            match batches.last_mut() {
                Some(batch) if length <= most => batch.push(product),
                _ => {
                    length = product.piece.length();
                    batches.push(vec![product]);
                }
            }
        }
        let with_stack = |products: Vec<Product>| Self {
            stack: Stack::new(products.iter().map(|product| product.piece)),
            products,
        };
        batches.into_iter().map(with_stack).collect()
    }
}

impl Descent<'_> {
    pub(super) fn hold(&mut self, id: Id, term: Term) {
        let nodes = &self.constraints.program.nodes;
        let Node { op, operands, .. } = &nodes[id];
        if operands.iter().any(|&operand| self.sheets.is_zero(operand)) {
            return;
        }
        let piece = if let Op::MatMul { .. } = op {
            Piece::column(nodes[operands[0]].width)
        } else {
            let Node { domain, width, .. } = nodes[operands[usize::from(*op == Op::Mul)]];
            Piece { height: self.job.layout.height(domain), width }
        };
        self.waiting.push(Product { node: id, term, piece });
    }

    /// Goes on from a batch whose `share` of the total has become claims on both sides at `point`.
    pub fn resume(
        &mut self,
        tape: &mut impl Challenger,
        Batch { products, stack }: Batch,
        share: Fr,
        point: &[Fr],
        [left, right]: [Fr; 2],
    ) {
        let [on_left, on_right] = [(); 2].map(|()| tape.challenge(&Scalars));
        self.total += on_left * left + on_right * right - share;
        for (piece, Product { node, term, .. }) in products.into_iter().enumerate() {
            let (down, across) = stack.split(piece, point);
            self.pass_to_factors(node, term.scaled(on_left), on_right, down, across);
        }
    }

    fn pass_to_factors(&mut self, id: Id, term: Term, on_right: Fr, down: &[Fr], across: Vec<Fr>) {
        let program = &self.constraints.program;
        let (Node { op, operands, domain, .. }, weights) = (&program.nodes[id], &mut self.weights);
        let (left_operand, right_operand, rows, left_rows, left_columns) = match op {
            &Op::MatMul { matrix } => {
                let left = term.on_columns(eq_range(down, 0..program.nodes[operands[0]].width));
                let [height, width] = program.matrices[matrix];
                for (rows, columns) in term.columns.chunks(height).zip(left.columns.chunks(width)) {
                    let (rows, columns) =
                        (self.weights.add(rows.to_vec()), columns.to_vec().into());
                    self.pass_to_sheet(
                        matrix,
                        0,
                        Term { rows, columns, scale: on_right * across[0] },
                    );
                }
                return self.terms[operands[0]].push(left.scaled(across[0]));
            }
            Op::Scores => {
                let eq = weights.eq(down, Domain::Rows);
                let on_keys = weights.on_keys(term.rows, eq);
                (operands[1], operands[0], eq, on_keys, scale_runs(&across, &term.columns))
            }
            Op::Mix => {
                let eq = weights.eq(down, Domain::Pairs);
                let on_keys = weights.on_keys(eq, term.rows);
                (operands[1], operands[0], eq, on_keys, scale_runs(&term.columns, &across))
            }
            _ => {
                let eq = weights.eq(down, *domain);
                let both = weights.times(term.rows, eq);
                (operands[0], operands[1], eq, both, scale_runs(&term.columns, &across))
            }
        };
        self.terms[left_operand].push(term.on_columns(left_columns).on_rows(left_rows));
        self.terms[right_operand].push(Term { rows, columns: Arc::new(across), scale: on_right });
    }
}
