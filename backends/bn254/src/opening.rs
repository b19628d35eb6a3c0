//! Folds every claim on the sheets into one claim on one block, for one HyperKZG opening.
//!
//! The claims' sum is `Σ rowsᵀ · sheet · columns`, with public weights on both sides. One sumcheck
//! over rows gives each sheet a single row point, and one over columns a single column point. A
//! sheet's value at a point is a weighted sum of its tiles', so what remains is a few combinations
//! of blocks, each at its own point. A third sumcheck moves those to a common point.

use std::collections::BTreeMap;

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ff::AdditiveGroup;
use rayon::prelude::*;
use vhec_core::multilinear::{Evaluation, eq};
use vhec_core::transcript::Challenger;

use crate::descent::{Leaf, RowWeights, Rows};
use crate::field::Scalars;
use crate::msm::msm;
use crate::sheets::{Sheet, Sheets, Tiles};
use crate::stack::{Piece, Stack};
use crate::vectors::{add_scaled, dot, eq_range};

/// `total = Σ_part rowsᵀ · sheet · Σ_leaf columns`.
#[must_use]
pub struct RowClaims {
    pub total: Fr,
    pub parts: Vec<((Sheet, Rows), Vec<Leaf>)>,
    pub weights: RowWeights,
}

/// `total = Σ_part eq(row_point)ᵀ · sheet · columns`.
#[must_use]
pub struct ColumnClaims {
    pub total: Fr,
    pub parts: Vec<ColumnClaim>,
}

pub struct ColumnClaim {
    pub sheet: Sheet,
    pub row_point: Vec<Fr>,
    pub columns: Vec<Fr>,
}

/// `total` is the sum of each claim's combination of tiles at its point.
#[must_use]
#[derive(Default)]
pub struct BlockClaims {
    pub total: Fr,
    pub claims: Vec<BlockClaim>,
}

pub struct BlockClaim {
    pub point: Vec<Fr>,
    pub terms: Vec<Tiles>,
}

/// `Σ_piece column weight · ⟨eq(row point), vector⟩`: a stack of public columns at a point.
fn stacked(stack: &Stack, point: &[Fr], vectors: Vec<&[Fr]>) -> Fr {
    // `eq` is a product of two tables of square-root size, so it is never built.
    let piece = |(piece, vector): (usize, &[Fr])| {
        let (rows, column) = stack.split(piece, point);
        let (high, low) = rows.split_at(rows.len() / 2);
        let low = eq_range(low, 0..1 << low.len());
        let runs: Vec<_> = vector.par_chunks(low.len()).map(|run| dot(run, &low)).collect();
        column[0] * dot(&runs, &eq_range(high, 0..runs.len()))
    };
    vectors.into_par_iter().enumerate().map(piece).sum()
}

impl RowClaims {
    pub fn stack(&self, sheets: &Sheets) -> Stack {
        let grids = self.parts.iter().map(|&((sheet, _), _)| sheets.grids[sheet]);
        Stack::new(grids.map(|grid| Piece::column(grid.tiles_down() * grid.tile_rows)))
    }

    /// What the sumcheck's left end must be.
    pub fn public_end(&self, stack: &Stack, point: &[Fr]) -> Fr {
        stacked(
            stack,
            point,
            self.parts.iter().map(|&((_, rows), _)| &self.weights[rows]).collect(),
        )
    }

    pub fn onto_columns(
        self,
        sheets: &Sheets,
        stack: &Stack,
        end: &Evaluation<Fr>,
    ) -> ColumnClaims {
        let mut parts = BTreeMap::new();
        for (piece, ((sheet, _), leaves)) in self.parts.into_iter().enumerate() {
            let (row_point, weight) = stack.split(piece, &end.point);
            let part = parts.entry(sheet).or_insert_with(|| {
                let columns = vec![Fr::ZERO; sheets.grids[sheet].columns];
                ColumnClaim { sheet, row_point: row_point.to_vec(), columns }
            });
            for Leaf { first, columns, scale } in leaves {
                add_scaled(&mut part.columns[first..], weight[0] * scale, &columns);
            }
        }
        ColumnClaims { total: end.value, parts: parts.into_values().collect() }
    }
}

impl ColumnClaims {
    pub fn stack(&self, sheets: &Sheets) -> Stack {
        let grids = self.parts.iter().map(|part| sheets.grids[part.sheet]);
        Stack::new(grids.map(|grid| Piece::column(grid.tiles_across() * grid.tile_columns)))
    }

    pub fn public_end(&self, stack: &Stack, point: &[Fr]) -> Fr {
        stacked(stack, point, self.parts.iter().map(|part| &part.columns[..]).collect())
    }

    /// Sheets whose tiles have one shape end at one point, and share a claim.
    pub fn onto_blocks(
        self,
        tape: &mut impl Challenger,
        sheets: &Sheets,
        stack: &Stack,
        end: &Evaluation<Fr>,
        blocks: &mut BlockClaims,
    ) {
        let scale = tape.challenge(&Scalars);
        let mut claims = BTreeMap::new();
        for (piece, ColumnClaim { sheet, row_point, .. }) in self.parts.into_iter().enumerate() {
            let (column_point, weight) = stack.split(piece, &end.point);
            let (point, mut weights) = sheets.grids[sheet].in_tiles(&row_point, column_point);
            let factor = scale * weight[0];
            weights.iter_mut().for_each(|weight| *weight *= factor);
            let claim = claims.entry(sheets.grids[sheet].tile_rows);
            let claim = claim.or_insert(BlockClaim { point, terms: Vec::new() });
            claim.terms.push(Tiles { sheet, first: 0, weights });
        }
        blocks.total += scale * end.value;
        blocks.claims.extend(claims.into_values());
    }
}

impl BlockClaims {
    pub fn stack(&self, sheets: &Sheets) -> Stack {
        Stack::new(vec![Piece::column(1 << sheets.block_variables()); self.claims.len().max(1)])
    }

    pub fn public_end(&self, stack: &Stack, point: &[Fr]) -> Fr {
        let piece = |(piece, claim): (usize, &BlockClaim)| {
            let (within, weight) = stack.split(piece, point);
            weight[0] * eq(&Scalars, &claim.point, within)
        };
        self.claims.iter().enumerate().map(piece).sum()
    }

    /// The one block that the sumcheck's right end speaks of: its commitment, and the claim on it.
    /// `commitments` has every tile of every sheet, in order.
    pub fn onto_one(
        self,
        sheets: &Sheets,
        stack: &Stack,
        Evaluation { point, value }: &Evaluation<Fr>,
        commitments: &[G1Affine],
    ) -> (G1Projective, Evaluation<Fr>) {
        let starts = sheets.grids.iter().scan(0, |end, grid| {
            *end += grid.tiles();
            Some(*end - grid.tiles())
        });
        let (starts, mut scalars) = (starts.collect::<Vec<_>>(), vec![Fr::ZERO; commitments.len()]);
        for (piece, claim) in self.claims.iter().enumerate() {
            let (_, weight) = stack.split(piece, point);
            for Tiles { sheet, first, weights } in &claim.terms {
                add_scaled(&mut scalars[starts[*sheet] + first..], weight[0], weights);
            }
        }
        let (within, _) = stack.split(0, point);
        (msm(commitments, &scalars), Evaluation { point: within.to_vec(), value: *value })
    }
}
