//! A sheet's integers, and the passes that the prover makes over them.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use ark_bn254::{Fr, G1Affine, G1Projective};
use ark_ec::CurveGroup;
use ark_ff::AdditiveGroup;
use rayon::prelude::*;
use vhec_compiler::rowwise::{IntegerMatrix, IntegerProgram, Parameters, Shared, Table};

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

/// Row-major: a sheet's rows from `top` on. Where there are multipliers, each scales its row.
pub struct Cells<'a, C> {
    values: &'a [C],
    top: usize,
    width: usize,
    multipliers: Option<&'a [i64]>,
}

impl<'a, C> From<&'a Table<C>> for Cells<'a, C> {
    fn from(table: &'a Table<C>) -> Self {
        Self { values: &table.values, top: 0, width: table.width, multipliers: None }
    }
}

/// A weight matrix. A pass holds one band of it at a time.
struct Weights<'a> {
    matrix: &'a IntegerMatrix,
    width: usize,
}

/// The matrices, then the constants.
pub fn key_sheets<'a>(
    program: &IntegerProgram,
    parameters: &'a Parameters<i64>,
) -> Vec<AnySheet<'a>> {
    let Parameters { constants, matrices } = parameters;
    let mut sheets: Vec<AnySheet<'a>> = Vec::new();
    for (matrix, &[_, width]) in matrices.iter().zip(&program.matrices) {
        sheets.push(Box::new(Weights { matrix, width }));
    }
    let width = constants.len();
    sheets.push(Box::new(Cells { values: constants, top: 0, width, multipliers: None }));
    sheets
}

/// A commitment to each tile of each sheet. `report` hears the share that is done.
pub fn commit(
    reference: &Reference,
    grids: &[Grid],
    sheets: &[AnySheet<'_>],
    report: &(dyn Fn(f64) + Sync),
) -> Vec<G1Affine> {
    commit_some(reference, grids, sheets, 0..usize::MAX, report)
}

/// The same for some of the tiles, counted through all sheets.
pub fn commit_some(
    reference: &Reference,
    grids: &[Grid],
    sheets: &[AnySheet<'_>],
    tiles: Range<usize>,
    report: &(dyn Fn(f64) + Sync),
) -> Vec<G1Affine> {
    let numbered = |(sheet, grid): (usize, &Grid)| (0..grid.tiles()).map(move |tile| (sheet, tile));
    let all = grids.iter().enumerate().flat_map(numbered);
    let tiles: Vec<_> = all.take(tiles.end).skip(tiles.start).collect();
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
        let Some(row) = row.checked_sub(self.top) else { return &[] };
        let row = self.values.get(row * self.width..(row + 1) * self.width).unwrap_or_default();
        row.get(column..row.len().min(column + length)).unwrap_or_default()
    }

    /// Fills `out` with runs of `length`, from this corner down.
    fn read_rows(&self, [top, left]: [usize; 2], length: usize, out: &mut [i64]) {
        for (out, row) in out.chunks_mut(length).zip(top..) {
            let (cells, multiplier) = (self.run([row, left], length), self.multiplier(row));
            let (filled, padding) = out.split_at_mut(cells.len());
            filled.iter_mut().zip(cells).for_each(|(out, &cell)| *out = cell.into() * multiplier);
            padding.fill(0);
        }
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
        (self.top..).zip(sums).map(|(row, sum)| self.multiplied(row, sum)).collect()
    }

    fn times_rows(&self, weights: &[Fr]) -> Vec<Fr> {
        let rows = self.values.chunks(self.width).take(weights.len() - self.top);
        let rows: Vec<_> = rows.collect();
        let weights = weights.iter().enumerate().skip(self.top).take(rows.len());
        let weights = weights.map(|(row, &weight)| self.multiplied(row, weight));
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
        self.read_rows(grid.place(tile, 0), grid.tile_columns, block);
    }
}

impl Weights<'_> {
    fn cells<'a>(&'a self, rows: &Range<usize>, band: &'a Shared<i16>) -> Cells<'a, i16> {
        let multipliers = Some(&self.matrix.multipliers[..]);
        Cells { values: (**band).as_ref(), top: rows.start, width: self.width, multipliers }
    }

    /// Adds up what each band among `rows` gives.
    fn sum(
        &self,
        rows: Range<usize>,
        length: usize,
        pass: impl Fn(Range<usize>, Cells<'_, i16>) -> Vec<Fr>,
    ) -> Vec<Fr> {
        let bands = self.matrix.mantissas.bands_among(rows, self.width);
        let parts = bands.map(|(rows, band)| pass(rows.clone(), self.cells(&rows, &band)));
        let add = |mut sum: Vec<Fr>, part: Vec<Fr>| {
            sum.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            sum
        };
        parts.reduce(add).unwrap_or_else(|| vec![Fr::ZERO; length])
    }
}

impl Passes for Weights<'_> {
    fn times_columns(&self, first: usize, weights: &[Fr]) -> Vec<Fr> {
        let bands = self.matrix.mantissas.bands(self.width);
        bands
            .flat_map(|(rows, band)| self.cells(&rows, &band).times_columns(first, weights))
            .collect()
    }

    fn times_rows(&self, weights: &[Fr]) -> Vec<Fr> {
        self.sum(0..weights.len(), self.width, |_, cells| cells.times_rows(weights))
    }

    fn times_tiles(&self, grid: &Grid, first: usize, weights: &[Fr]) -> Vec<Fr> {
        self.sum(0..grid.rows, grid.block(), |rows, cells| {
            let ends = [rows.start / grid.tile_rows, rows.end.div_ceil(grid.tile_rows)];
            let [start, end] =
                ends.map(|down| (down * grid.tiles_across()).clamp(first, first + weights.len()));
            cells.times_tiles(grid, start, &weights[start - first..end - first])
        })
    }

    fn read_tile(&self, grid: &Grid, tile: usize, block: &mut [i64]) {
        let ([top, left], length) = (grid.place(tile, 0), grid.tile_columns);
        block[(grid.rows - top).min(grid.tile_rows) * length..].fill(0);
        let bands = self.matrix.mantissas.bands_among(top..top + grid.tile_rows, self.width);
        for (rows, band) in bands {
            let out = &mut block[(rows.start - top) * length..][..rows.len() * length];
            self.cells(&rows, &band).read_rows([rows.start, left], length, out);
        }
    }
}
