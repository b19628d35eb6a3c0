//! Feeds the sheets to the lookup argument.

use ark_bn254::Fr;
use ark_ff::Field;
use bytemuck::Zeroable;
use rayon::prelude::*;
use vhec_compiler::rowwise::Table;
use vhec_core::field::LANES;
use vhec_core::lookup::{self, Claims, Columns};
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::ProverTape;
use vhec_core::vectorized;

use super::Conduct;
use super::cells::Cells;
use super::witness::Witness;
use crate::constraints::Role;
use crate::field::{Block, Scalars, SmallFactor};
use crate::lookups::{Argument, Tile, arguments};
use crate::sheets::{Grid, Sheets};

/// Fills the last sheet with how often each row of each table is used.
pub fn count(sheets: &Sheets, cells: &mut [Table<i32>]) {
    for argument in arguments(sheets) {
        let length = argument.counts().len();
        let tally = |mut counts: Vec<i32>, cells: &[i32]| {
            for &cell in cells {
                counts.get_mut(cell as usize).into_iter().for_each(|count| *count += 1);
            }
            counts
        };
        let add = |a: Vec<i32>, b: Vec<i32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let own =
            sheets.advice.iter().filter(|((role, _), _)| *role == Role::Index(argument.table));
        let tasks: Vec<_> = own
            .flat_map(|(_, &sheet)| cells[sheets.in_witness(sheet)].values.chunks(1 << 19))
            .collect();
        let zeros = || vec![0; length];
        let mut counts = tasks.par_iter().copied().fold(zeros, tally).reduce(zeros, add);

        let leaves: usize = argument.shape().columns.iter().map(|variables| 1 << variables).sum();
        counts[0] += (leaves - tasks.iter().map(|task| task.len()).sum::<usize>()) as i32;
        cells[sheets.in_witness(sheets.counts())].values[argument.counts()]
            .copy_from_slice(&counts);
    }
}

pub fn prove(
    tape: &mut ProverTape,
    argument: &Argument,
    mix: Fr,
    witness: &Witness,
    constants: &[i64],
    workspace: &mut Workspace,
    conduct: &dyn Conduct,
) -> Claims<Fr> {
    let (sheets, factors) = (&witness.sheets, [Fr::ONE, mix].map(Scalars::small_factor));
    let cells = |sheet| &conduct.looked_up(&witness.cells)[sheets.in_witness(sheet)];
    let blocks = |cells: &[i32], factor: &SmallFactor, mut sums: Vec<Block>| {
        sums.resize(cells.len() / LANES, Block::zeroed());
        vectorized!(|simd| for (sum, cells) in sums.iter_mut().zip(cells.as_chunks().0) {
            *sum = Scalars::scale_small(simd, factor, cells, sum);
        });
        sums
    };

    let (length, mask) = (argument.counts().len(), (1 << argument.table.bits) - 1);
    let mut indices: Vec<_> = (0..length as i32).map(|row| row & mask).collect();
    conduct.on_table(&mut indices);
    let mut table = blocks(&indices, &factors[0], Vec::new());
    if let Some(first) = argument.table.function {
        let entries =
            constants[first..][..length].iter().map(|entry| (entry - constants[first]) as i32);
        table = blocks(&entries.collect::<Vec<_>>(), &factors[1], table);
    }
    let counts = blocks(&cells(sheets.counts()).values[argument.counts()], &factors[0], Vec::new());

    let source = |tile: &Tile| Source {
        grid: sheets.grids[tile.indices],
        corner: sheets.grids[tile.indices].place(tile.number, 0),
        indices: cells(tile.indices).into(),
        entries: tile.entries.map(|sheet| cells(sheet).into()),
    };
    let trees = argument.trees.iter().map(|tree| tree.iter().map(source).collect()).collect();
    let leaves = Leaves { trees, block_variables: sheets.block_variables(), factors };
    lookup::prove(&Scalars, tape, &argument.shape(), &leaves, [&table, &counts], workspace)
}

struct Leaves<'a> {
    trees: Vec<Vec<Source<'a>>>,
    block_variables: usize,
    /// For indices and for entries.
    factors: [SmallFactor; 2],
}

/// Where a tile lies.
struct Source<'a> {
    grid: Grid,
    corner: [usize; 2],
    indices: Cells<'a, i32>,
    entries: Option<Cells<'a, i32>>,
}

impl Source<'_> {
    #[inline(always)]
    fn lanes(&self, cells: &Cells<'_, i32>, first: usize) -> [i32; LANES] {
        let run = |cell, length| cells.run(self.grid.place_from(self.corner, cell), length);
        match run(first, LANES.min(self.grid.tile_columns)).try_into() {
            Ok(lanes) => lanes,
            Err(_) => {
                std::array::from_fn(|lane| run(first + lane, 1).first().copied().unwrap_or(0))
            }
        }
    }
}

impl Columns<Scalars> for Leaves<'_> {
    fn write(&self, tree: usize, first: usize, shift: &Block, out: &mut [Block], step: usize) {
        let ([one, mix], tiles) = (&self.factors, &self.trees[tree]);
        vectorized!(|simd| for (out, block) in out.iter_mut().step_by(step).zip(first..) {
            let Some(tile) = tiles.get((block * LANES) >> self.block_variables) else {
                *out = *shift;
                continue;
            };
            let cell = (block * LANES) & ((1 << self.block_variables) - 1);
            *out = Scalars::scale_small(simd, one, &tile.lanes(&tile.indices, cell), shift);
            if let Some(entries) = &tile.entries {
                *out = Scalars::scale_small(simd, mix, &tile.lanes(entries, cell), out);
            }
        });
    }
}
