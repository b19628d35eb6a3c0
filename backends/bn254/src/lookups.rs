//! Which tiles are looked up in each table, and what the lookup argument leaves to check.
//!
//! All uses of a table share one argument. A function's rows are `index + mix · entry`, for a `mix`
//! drawn after the commitments. The tiles are dealt into a few trees, to bound the prover's memory.

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field};
use vhec_core::lookup::{Claims, Shape};
use vhec_core::transcript::Challenger;

use crate::constraints::{Lookup, Role};
use crate::descent::Descent;
use crate::field::Scalars;
use crate::opening::{BlockClaim, BlockClaims};
use crate::sheets::{Sheet, Sheets, Tiles};
use crate::vectors::eq_range;

const MAX_TREE_VARIABLES: usize = 24;

/// A tile of indices, and the sheet that has their entries in the same place.
#[derive(Clone, Copy)]
pub struct Tile {
    pub indices: Sheet,
    pub entries: Option<Sheet>,
    pub number: usize,
}

pub struct Argument {
    pub table: Lookup,
    first_count: usize,
    /// Each is padded with tiles of zeros to a power of two.
    pub trees: Vec<Vec<Tile>>,
    block_variables: usize,
}

pub fn arguments(sheets: &Sheets) -> impl Iterator<Item = Argument> {
    sheets.lookups.iter().map(|&(table, first_count)| {
        let mut tiles = Vec::new();
        for (&(role, domain), &indices) in &sheets.advice {
            if role == Role::Index(table) {
                let entries = sheets.advice.get(&(Role::Entry(table), domain)).copied();
                let numbers = 0..sheets.grids[indices].tiles();
                tiles.extend(numbers.map(|number| Tile { indices, entries, number }));
            }
        }
        let block_variables = sheets.block_variables();
        Argument { table, first_count, trees: deal(&tiles, block_variables), block_variables }
    })
}

fn deal(mut tiles: &[Tile], block_variables: usize) -> Vec<Vec<Tile>> {
    let in_tiles = |variables: usize| 1 << variables.saturating_sub(block_variables);
    // Memory grows with the longest tree, and the proof with their number.
    let variables = tiles.len().next_power_of_two().ilog2() as usize + block_variables;
    let largest = in_tiles((variables / 2 + 10).min(MAX_TREE_VARIABLES));
    let mut trees = Vec::new();
    while !tiles.is_empty() {
        // A little padding is cheaper than another tree.
        let whole = tiles.len().next_power_of_two();
        let is_snug = whole - tiles.len() <= (whole / 8).max(in_tiles(15));
        let length = if is_snug { tiles.len() } else { whole / 2 };
        let (tree, rest) = tiles.split_at(length.min(largest));
        trees.push(tree.to_vec());
        tiles = rest;
    }
    trees
}

impl Argument {
    pub fn shape(&self) -> Shape {
        let variables = |tree: &Vec<Tile>| tree.len().next_power_of_two().ilog2() as usize;
        let columns = self.trees.iter().map(|tree| variables(tree) + self.block_variables);
        Shape { columns: columns.collect(), table: self.table.variables(), grinding: 0 }
    }

    pub fn counts(&self) -> std::ops::Range<usize> {
        self.first_count..self.first_count + (1 << self.table.variables())
    }

    /// Hands each of the argument's claims on, under a random weight.
    pub fn defer(
        &self,
        tape: &mut impl Challenger,
        Claims { columns, table, multiplicities }: Claims<Fr>,
        mix: Fr,
        descent: &mut Descent<'_>,
        blocks: &mut BlockClaims,
    ) {
        let sheets = descent.sheets;
        let [on_counts, on_table] = [(); 2].map(|()| tape.challenge(&Scalars));
        let mut eq = eq_range(&table.point, 0..self.counts().len());
        let value = on_counts * multiplicities.value;
        descent.claim_cells(sheets.counts(), self.first_count, eq.clone(), on_counts, value);

        let index_bits = &table.point[table.point.len() - self.table.bits as usize..];
        let index = index_bits.iter().fold(Fr::ZERO, |index, bit| index.double() + bit);
        let value = on_table * (table.value - index);
        match self.table.function {
            Some(first) => {
                eq[0] -= Fr::ONE;
                descent.claim_cells(sheets.constants, first, eq, on_table * mix, value);
            }
            None => descent.claim_zero(value),
        }

        for (tree, claim) in self.trees.iter().zip(columns) {
            let scale = tape.challenge(&Scalars);
            let (across, point) = claim.point.split_at(claim.point.len() - self.block_variables);
            let mut eq = eq_range(across, 0..tree.len()).into_iter();
            let mut terms = Vec::new();
            for run in tree.chunk_by(|a, b| a.indices == b.indices) {
                let weights: Vec<_> = eq.by_ref().take(run.len()).map(|eq| eq * scale).collect();
                let Tile { indices, entries, number: first } = run[0];
                if let Some(sheet) = entries {
                    let weights = weights.iter().map(|weight| mix * weight).collect();
                    terms.push(Tiles { sheet, first, weights });
                }
                terms.push(Tiles { sheet: indices, first, weights });
            }
            blocks.total += scale * claim.value;
            blocks.claims.push(BlockClaim { point: point.to_vec(), terms });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_is_dealt_once_into_few_trees_with_little_padding() {
        for count in (1..200).chain([1000, 5000]) {
            let tiles: Vec<_> =
                (0..count).map(|number| Tile { indices: 0, entries: None, number }).collect();
            let trees = deal(&tiles, 15);
            assert!(trees.iter().flatten().map(|tile| tile.number).eq(0..count));
            let padded: usize = trees.iter().map(|tree| tree.len().next_power_of_two()).sum();
            assert!(padded <= count + count / 7 + 1 && trees.len() <= 16, "{count} tiles");
        }
    }
}
