//! A sheet's integers, and the passes that the prover makes over them.

use std::sync::atomic::{AtomicUsize, Ordering};

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::CurveGroup;
use rayon::prelude::*;
use vhec_compiler::rowwise::{IntegerProgram, Parameters, Table};

use crate::Reference;
use crate::combine::{Cell, Limbs, combine, dots};
use crate::msm::Scratch;
use crate::sheets::Grid;

pub type AnySheet<'a> = Box<dyn Passes + 'a>;

pub trait Passes: Sync {
    /// `sheet · weights`, with the weights on the columns from the `first` on.
    fn times_columns(&self, first: usize, weights: &[Fr]) -> Vec<Fr>;
    /// `weightsᵀ · sheet`.
    fn times_rows(&self, weights: &[Fr]) -> Vec<Fr>;
    /// A weighted sum of the tiles from the `first` on.
    fn times_tiles(&self, grid: &Grid, first: usize, weights: &[Fr]) -> Vec<Fr>;
    fn read_tile(&self, grid: &Grid, tile: usize, block: &mut [i64]);
}

/// Row-major. Where there are multipliers, each scales its row.
pub struct Cells<'a, C> {
    values: &'a [C],
    width: usize,
    multipliers: Option<&'a [i64]>,
}

impl<'a, C> From<&'a Table<C>> for Cells<'a, C> {
    fn from(table: &'a Table<C>) -> Self {
        Self { values: &table.values, width: table.width, multipliers: None }
    }
}

/// The matrices, then the constants.
pub fn key_sheets<'a>(
    program: &IntegerProgram,
    parameters: &'a Parameters<i64>,
) -> Vec<AnySheet<'a>> {
    let Parameters { constants, matrices } = parameters;
    let mut sheets: Vec<AnySheet<'a>> = Vec::new();
    for (matrix, &[_, width]) in matrices.iter().zip(&program.matrices) {
        let (values, multipliers) = ((*matrix.mantissas).as_ref(), Some(&matrix.multipliers[..]));
        sheets.push(Box::new(Cells { values, width, multipliers }));
    }
    sheets.push(Box::new(Cells { values: constants, width: constants.len(), multipliers: None }));
    sheets
}

/// A commitment to each tile of each sheet. `report` hears the share that is done.
pub fn commit(
    reference: &Reference,
    grids: &[Grid],
    sheets: &[AnySheet<'_>],
    report: &(dyn Fn(f64) + Sync),
) -> Vec<G1Affine> {
    let numbered = |(sheet, grid): (usize, &Grid)| (0..grid.tiles()).map(move |tile| (sheet, tile));
    let tiles: Vec<_> = grids.iter().enumerate().flat_map(numbered).collect();
    let (done, room) = (AtomicUsize::new(0), || (Vec::new(), Scratch::default()));
    let points = tiles.par_iter().map_init(room, |(block, scratch), &(sheet, tile)| {
        block.resize(grids[sheet].block(), 0);
        sheets[sheet].read_tile(&grids[sheet], tile, block);
        report(done.fetch_add(1, Ordering::Relaxed) as f64 / tiles.len() as f64);
        reference.commit(block, scratch)
    });
    G1Projective::normalize_batch(&points.collect::<Vec<_>>())
}

impl<'a, C: Cell> Cells<'a, C> {
    /// Up to `length` cells of a row, from a column on. Padding is left out.
    pub fn run(&self, [row, column]: [usize; 2], length: usize) -> &'a [C] {
        let row = self.values.get(row * self.width..(row + 1) * self.width).unwrap_or_default();
        row.get(column..row.len().min(column + length)).unwrap_or_default()
    }

    fn multiplier(&self, row: usize) -> i64 {
        self.multipliers.and_then(|multipliers| multipliers.get(row)).copied().unwrap_or(1)
    }

    fn multiplied(&self, row: usize, weight: Fr) -> Fr {
        match self.multiplier(row) {
            1 => weight,
            multiplier => weight * Fr::from(multiplier),
        }
    }
}

impl<C: Cell> Passes for Cells<'_, C> {
    fn times_columns(&self, first: usize, weights: &[Fr]) -> Vec<Fr> {
        let rows = self.values.chunks(self.width).map(|row| &row[first..][..weights.len()]);
        let sums = dots(&Limbs::new(weights), &rows.collect::<Vec<_>>());
        sums.into_iter().enumerate().map(|(row, sum)| self.multiplied(row, sum)).collect()
    }

    fn times_rows(&self, weights: &[Fr]) -> Vec<Fr> {
        let rows: Vec<_> = self.values.chunks(self.width).take(weights.len()).collect();
        let weights = weights.iter().enumerate().map(|(row, &weight)| self.multiplied(row, weight));
        combine(&Limbs::new(&weights.collect::<Vec<_>>()), &rows, self.width)
    }

    fn times_tiles(&self, grid: &Grid, first: usize, weights: &[Fr]) -> Vec<Fr> {
        let corners: Vec<_> =
            (first..first + weights.len()).map(|tile| grid.place(tile, 0)).collect();
        let plain = Limbs::new(weights);
        let one_row = |row: usize| {
            let run = |&[top, left]: &[usize; 2]| self.run([top + row, left], grid.tile_columns);
            let runs: Vec<_> = corners.iter().map(run).collect();
            if self.multipliers.is_none() {
                return combine(&plain, &runs, grid.tile_columns);
            }
            let multiplied =
                |(&[top, _], &weight): (&[usize; 2], _)| self.multiplied(top + row, weight);
            let weights: Vec<_> = corners.iter().zip(weights).map(multiplied).collect();
            combine(&Limbs::new(&weights), &runs, grid.tile_columns)
        };
        (0..grid.tile_rows).into_par_iter().map(one_row).collect::<Vec<_>>().concat()
    }

    fn read_tile(&self, grid: &Grid, tile: usize, block: &mut [i64]) {
        let [top, left] = grid.place(tile, 0);
        for (out, row) in block.chunks_mut(grid.tile_columns).zip(top..) {
            let (cells, multiplier) = (self.run([row, left], out.len()), self.multiplier(row));
            let (filled, padding) = out.split_at_mut(cells.len());
            filled.iter_mut().zip(cells).for_each(|(out, &cell)| *out = cell.into() * multiplier);
            padding.fill(0);
        }
    }
}
