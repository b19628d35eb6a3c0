//! One sumcheck for many inner products of matrices: `Σ_piece Σ_row,column left · right`.
//!
//! The pieces' columns are laid end to end, tallest first, each padded with zeros to a power of two.
//! So the random point at which the sumcheck ends weighs each piece by a weight a row times a weight
//! a column, and pieces of one height share their row weights.

use std::cmp::Reverse;

use ark_bn254::Fr;
use vhec_core::Rejected;
use vhec_core::multilinear::{Evaluation, variables_for};
use vhec_core::sumcheck::{self, Weight};
use vhec_core::transcript::VerifierTape;

use crate::field::Scalars;
use crate::vectors::eq_range;

/// The top variables are bound last, so the prover can leave out the parts that are all padding.
pub const PART_VARIABLES: usize = 3;

#[derive(Clone, Copy)]
pub struct Piece {
    pub height: usize,
    pub width: usize,
}

pub struct Stack {
    pub pieces: Vec<Piece>,
    /// Where each piece starts.
    pub starts: Vec<usize>,
    /// The pieces, in the order that they lie.
    pub order: Vec<usize>,
    pub length: usize,
}

impl Piece {
    pub fn column(height: usize) -> Self {
        Self { height, width: 1 }
    }

    pub fn row_variables(&self) -> usize {
        variables_for(self.height)
    }

    pub fn length(&self) -> usize {
        self.width << self.row_variables()
    }
}

impl Stack {
    pub fn new(pieces: impl IntoIterator<Item = Piece>) -> Self {
        let pieces: Vec<_> = pieces.into_iter().collect();
        let mut order: Vec<_> = (0..pieces.len()).collect();
        order.sort_by_key(|&piece| Reverse(pieces[piece].row_variables()));
        let (mut starts, mut length) = (vec![0; pieces.len()], 0);
        for &piece in &order {
            starts[piece] = length;
            length += pieces[piece].length();
        }
        Self { pieces, starts, order, length }
    }

    /// The variables within one part.
    pub fn inner_variables(&self) -> usize {
        variables_for(self.length.div_ceil(1 << PART_VARIABLES))
    }

    /// The coordinates that weigh a piece's rows, and the weights of its columns.
    pub fn split<'a>(&self, piece: usize, point: &'a [Fr]) -> (&'a [Fr], Vec<Fr>) {
        let variables = self.pieces[piece].row_variables();
        let (columns, rows) = point.split_at(point.len() - variables);
        let first = self.starts[piece] >> variables;
        (rows, eq_range(columns, first..first + self.pieces[piece].width))
    }

    /// Reduces the sum to the product of both sides' values at one point.
    pub fn verify(&self, tape: &mut VerifierTape<'_>, sum: Fr) -> Result<Evaluation<Fr>, Rejected> {
        let over = |variables| Weight::One { variables };
        let inner = sumcheck::verify(&Scalars, tape, over(self.inner_variables()), sum)?;
        let parts = sumcheck::verify(&Scalars, tape, over(PART_VARIABLES), inner.value)?;
        Ok(Evaluation { point: [parts.point, inner.point].concat(), value: parts.value })
    }
}
