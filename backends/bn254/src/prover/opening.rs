//! The prover's side of [`crate::opening`].

use ark_bn254::{Fr, G1Affine};
use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;
use vhec_core::multilinear::Evaluation;

use super::stack::{Filled, Side};
use super::{Prover, Stage};
use crate::descent::Leaf;
use crate::field::Scalars;
use crate::hyperkzg;
use crate::opening::{BlockClaim, BlockClaims, ColumnClaim, RowClaims};
use crate::stack::Stack;
use crate::vectors::{add_scaled, eq_range};

impl Prover<'_> {
    pub(super) fn open(
        &mut self,
        commitments: &[G1Affine],
        rows: RowClaims,
        mut blocks: BlockClaims,
    ) {
        let (sheets, cells) = (self.sheets, self.cells);

        let stack = rows.stack(sheets);
        let sides = rows.parts.par_iter().map(|&((sheet, weights), ref leaves)| {
            let on_leaf = |Leaf { first, columns, scale }: &Leaf| {
                (*scale, cells[sheet].times_columns(*first, columns))
            };
            let committed = weighted_sum(leaves.par_iter().map(on_leaf));
            [Side::elements(&rows.weights[weights]), Side::elements(committed)]
        });
        let end = self.committed_end(Stage::Rows, &stack, sides.collect(), rows.total);
        let columns = rows.onto_columns(sheets, &stack, &end);

        let stack = columns.stack(sheets);
        let sides = columns.parts.par_iter().map(|ColumnClaim { sheet, row_point, columns }| {
            let grid = sheets.grids[*sheet];
            let eq = eq_range(row_point, 0..grid.tiles_down() * grid.tile_rows);
            [Side::elements(columns), Side::elements(cells[*sheet].times_rows(&eq))]
        });
        let end = self.committed_end(Stage::Columns, &stack, sides.collect(), columns.total);
        columns.onto_blocks(&mut self.tape, sheets, &stack, &end, &mut blocks);

        let stack = blocks.stack(sheets);
        let combined = |claim: &BlockClaim| {
            weighted_sum(claim.terms.par_iter().map(|tiles| {
                let grid = &sheets.grids[tiles.sheet];
                (Fr::ONE, cells[tiles.sheet].times_tiles(grid, tiles.first, &tiles.weights))
            }))
        };
        let combinations: Vec<_> = blocks.claims.par_iter().map(combined).collect();
        let sides = blocks.claims.par_iter().zip(&combinations).map(|(claim, block)| {
            [Side::elements(eq_range(&claim.point, 0..block.len())), Side::elements(block)]
        });
        let end = self.committed_end(Stage::Blocks, &stack, sides.collect(), blocks.total);
        let weighted = |(piece, block)| (stack.split(piece, &end.point).1[0], block);
        let block = weighted_sum(combinations.into_par_iter().enumerate().map(weighted));
        let (commitment, claim) = blocks.onto_one(sheets, &stack, &end, commitments);
        hyperkzg::prove(self.reference, &mut self.tape, block, commitment, &claim);
    }

    fn committed_end(
        &mut self,
        stage: Stage,
        stack: &Stack,
        sides: Vec<[Side<'_>; 2]>,
        sum: Fr,
    ) -> Evaluation<Fr> {
        let filled = Filled::new(stack, &sides, &mut self.workspace);
        drop(sides);
        let (Evaluation { point, value }, mut ends) = filled.prove(&mut self.tape, sum);
        self.conduct.on_ends(stage, value, &mut ends);
        self.tape.write(&Scalars, &ends[1..]);
        Evaluation { point, value: ends[1] }
    }
}

/// Of vectors that have one length.
fn weighted_sum(terms: impl ParallelIterator<Item = (Fr, Vec<Fr>)>) -> Vec<Fr> {
    let add = |mut sum: Vec<Fr>, (scale, term): (Fr, Vec<Fr>)| {
        sum.resize(sum.len().max(term.len()), Fr::ZERO);
        add_scaled(&mut sum, scale, &term);
        sum
    };
    terms.fold(Vec::new, add).reduce(Vec::new, |a, b| add(a, (Fr::ONE, b)))
}
