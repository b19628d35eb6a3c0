//! Converts weight matrices, one row at a time, at the scale that their user asks for.

use std::ops::Range;
use std::rc::Rc;

use bytemuck::cast_slice;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::archive::{self, Step};
use super::builder::{Builder, Built, Multiple};
use super::extent::{Extent, greatest, power, power_above};
use super::value::{Fixed, Source, Term, Value};
use super::{LIMB_BITS, Mode};
use crate::rowwise::{BAND, Domain, Id, IntegerMatrix, Op, RealMatrix, Reals};
use crate::vectorized;

const LARGEST_MANTISSA: f64 = i16::MAX as f64;
/// Adding this to a small number rounds it, and leaves it in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Sums keep so many partial sums, which fixes their order on every processor.
const LANES: usize = 8;
/// A calibrated product takes so many times its own rounding noise from its weights before it
/// takes another limb.
const TOLERATED_STEPS: f64 = 4.0;

/// A real matrix times `steps · input`.
pub struct Product {
    input: Id,
    matrix: usize,
    steps: Vec<f64>,
    /// The magnitudes that each of the matrix's columns can meet.
    magnitudes: Vec<f64>,
    /// For each row, the sum of `|weight · step|`.
    pub norms: Vec<f64>,
    /// What rounding the weights costs a result, in its own steps.
    pub rounding: f64,
}

impl Product {
    pub fn columns(&self) -> usize {
        self.steps.len()
    }

    pub fn largest_input(&self) -> f64 {
        greatest(self.magnitudes.iter().copied())
    }
}

/// Some rows of a real matrix. Each entry is multiplied by its column's step and its row's factor.
#[derive(Clone, Copy)]
struct Scaled<'a> {
    matrix: usize,
    rows: &'a [usize],
    steps: &'a [f64],
    factors: &'a [f64],
    /// An integer matrix that is taken away from the result.
    less: Option<usize>,
}

impl Builder<'_> {
    pub fn embed(&self, matrix: usize, column: usize, [_, width]: [usize; 2]) -> Value {
        let largest = |row: &[f64]| vectorized!(|simd| largest(row));
        let magnitude = greatest(map_rows(&self.real.matrices[matrix], width, largest));
        let source = Source::Embed { matrix, column, magnitude };
        let terms = vec![Term { source, gains: vec![1.0; width] }];
        Value { terms, ..Value::constant(Domain::Rows, vec![0.0; width]) }
    }

    /// Each run of `input` must have the same steps and offsets.
    pub fn multiply(
        &mut self,
        matrix: usize,
        shape: [usize; 2],
        input: &Fixed,
        extent: &Extent,
    ) -> Built<Value> {
        let [rows, columns] = shape;
        let (runs, domain) = (input.steps.len() / columns, self.program.nodes[input.node].domain);
        let over_runs = |list: &[f64]| -> Vec<f64> {
            (0..columns).map(|at| greatest(list[at..].iter().copied().step_by(columns))).collect()
        };
        let (steps, offsets) = (&input.steps[..columns], &input.offsets[..columns]);
        let summing = columns as f64 * f64::EPSILON;
        let errors = izip!(over_runs(&input.errors), offsets);
        let errors = errors.map(|(error, offset)| error + summing * (error + offset.abs()));
        let errors = errors.collect_vec();
        let survey = map_rows(&self.real.matrices[matrix], columns, |row| {
            vectorized!(|simd| {
                (dot::<true>(row, steps), dot::<false>(row, offsets), dot::<true>(row, &errors))
            })
        });
        let (norms, offsets, errors): (Vec<_>, Vec<_>, Vec<_>) = survey.into_iter().multiunzip();
        let magnitudes = over_runs(&self.magnitudes(input.node));
        let mut rounding = magnitudes.iter().sum::<f64>() / 2.0;
        if self.mode == Mode::Calibrated {
            // Typical entries times independent errors add up as a random walk does.
            let step = steps.iter().map(|step| step.abs()).sum::<f64>() / columns as f64;
            let noise = extent.typical / step * (columns as f64 / 12.0).sqrt();
            rounding = rounding.min(noise / TOLERATED_STEPS);
        }
        let steps = steps.into();
        let product = Product { input: input.node, matrix, steps, magnitudes, norms, rounding };
        let (rows, product) = ((0..rows).collect_vec(), Rc::new(product));
        let (offsets, mut errors) = (offsets.repeat(runs), errors.repeat(runs));
        let mut term = Term { gains: vec![1.0; offsets.len()], source: Source::Node(input.node) };
        if runs == 1 {
            term.source = Source::Product { product, rows };
        } else {
            // The runs share their weights, so no user can choose a scale for each column.
            let norm = greatest(product.norms.iter().copied()).max(f64::MIN_POSITIVE);
            let bits = (self.mode.bits() + columns.ilog2()).min(59 - self.bits(input.node));
            let step = power_above(norm / power(bits as i32));
            let (terms, missed) = self.product(&product, &rows, &vec![1.0 / step; rows.len()])?;
            izip!(&mut errors, missed.iter().cycle()).for_each(|(error, it)| *error += it * step);
            let node = self.sum(&terms, &vec![0; offsets.len()], domain)?;
            term = Term { source: Source::Node(node), gains: vec![step; offsets.len()] };
        }
        Ok(Value { domain, terms: vec![term], offsets, errors })
    }

    /// Terms that add up to these rows of the product times `factors`, and each row's error.
    pub fn product(
        &mut self,
        product: &Product,
        rows: &[usize],
        factors: &[f64],
    ) -> Built<(Vec<Multiple>, Vec<f64>)> {
        let (columns, steps) = (product.columns(), &product.steps[..]);
        let scaled = Scaled { matrix: product.matrix, rows, steps, factors, less: None };
        let (coarse, mut errors) = self.convert(scaled, &product.magnitudes)?;
        let mut parts = vec![coarse];
        // A second matrix holds what the mantissas of the first have no room for.
        let is_fine = matches!(self.mode, Mode::Bounded { bits } if bits > LIMB_BITS);
        if is_fine && self.parameters.matrices[coarse].multipliers.iter().any(|&it| it > 1) {
            let (rest, missed) =
                self.convert(Scaled { less: Some(coarse), ..scaled }, &product.magnitudes)?;
            parts.push(rest);
            errors = missed;
        }
        let input = &self.program.nodes[product.input];
        let (domain, width) = (input.domain, input.width / columns * rows.len());
        let terms = parts.into_iter().map(|matrix| {
            Ok((1, self.push(Op::MatMul { matrix }, &[product.input], domain, width)?))
        });
        Ok((terms.collect::<Built<_>>()?, errors))
    }

    /// The row that a public column names, with each entry times its factor.
    pub fn embedding(&mut self, matrix: usize, column: usize, factors: &[f64]) -> Built<Id> {
        let width = factors.len();
        let rows = (0..self.real.matrices[matrix].size() / width).collect_vec();
        let ones = vec![1.0; rows.len()];
        let scaled = Scaled { matrix, rows: &rows, steps: factors, factors: &ones, less: None };
        let (matrix, _) = self.convert(scaled, &vec![0.0; width])?;
        self.push(Op::Embed { matrix, column }, &[], Domain::Rows, width)
    }

    /// A new integer matrix, and for each row the sum of `|what it misses| · magnitude`.
    fn convert(&mut self, scaled: Scaled<'_>, magnitudes: &[f64]) -> Built<(usize, Vec<f64>)> {
        let Scaled { matrix, rows, steps, factors, less } = scaled;
        let (real, columns) = (&self.real.matrices[matrix], steps.len());
        let less = less.map(|matrix| &self.parameters.matrices[matrix]);
        let make = |write: &mut dyn FnMut(&[i16])| {
            let (mut multipliers, mut errors) = (Vec::<i64>::new(), Vec::<f64>::new());
            for (group, span) in groups(rows, BAND.div_ceil(columns), real.band_rows(columns)) {
                let band = real.rows(span.clone(), columns);
                let less = less.map(|it| (it.mantissas.rows(group.clone(), columns), it));
                let (mantissas, rounded) = round(group.len(), magnitudes, |index, out| {
                    let row = group.start + index;
                    read(&band, rows[row] - span.start, steps, factors[row], out);
                    if let Some((band, IntegerMatrix { multipliers, .. })) = &less {
                        for (out, &mantissa) in izip!(out, &(**band).as_ref()[index * columns..]) {
                            *out -= f64::from(mantissa) * multipliers[row] as f64;
                        }
                    }
                });
                write(&mantissas);
                multipliers.extend(rounded.iter().map(|it| it.0));
                errors.extend(rounded.iter().map(|it| it.1));
            }
            write(cast_slice(&multipliers));
            write(cast_slice(&errors));
        };
        let step = Step::Matrix { index: self.program.matrices.len(), bits: self.mode.bits() };
        let put = || archive::put(self.archive, step, &self.span, &make);
        let words = self.archive.get(step).map_or_else(put, Ok)?;
        let mut next = rows.len() * columns;
        let mantissas = words.clone().first(next);
        let multipliers = archive::take(&words, &mut next, rows.len());
        let errors = archive::take(&words, &mut next, rows.len());
        Ok((self.store_matrix(IntegerMatrix { mantissas, multipliers }, columns), errors))
    }
}

/// Cuts a list of rows into groups of at most `length`, each with the span of rows that it names,
/// which is at most `height`.
fn groups(rows: &[usize], length: usize, height: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let mut groups = vec![(0..1, rows[0]..rows[0] + 1)];
    for (index, &row) in rows.iter().enumerate().skip(1) {
        let (group, span) = groups.last_mut().expect("there is a first");
        let wider = span.start.min(row)..span.end.max(row + 1);
        if group.len() < length && wider.len() <= height {
            (group.end, *span) = (index + 1, wider);
        } else {
            groups.push((index..index + 1, row..row + 1));
        }
    }
    groups
}

fn map_rows<T: Send>(matrix: &Reals, columns: usize, rule: impl Fn(&[f64]) -> T + Sync) -> Vec<T> {
    let (ones, mut results) = (vec![1.0; columns], Vec::new());
    for (rows, band) in matrix.bands(columns) {
        let each = |entries: &mut Vec<f64>, row| {
            read(&band, row, &ones, 1.0, entries);
            rule(entries)
        };
        results.par_extend((0..rows.len()).into_par_iter().map_init(|| vec![0.0; columns], each));
    }
    results
}

/// `out[c] = matrix[row, c] · steps[c] · factor`.
fn read(matrix: &RealMatrix, row: usize, steps: &[f64], factor: f64, out: &mut [f64]) {
    fn scale<W: Copy + Into<f64>>(weights: &[W], steps: &[f64], factor: f64, out: &mut [f64]) {
        vectorized!(|simd| for (out, &weight, step) in izip!(out, weights, steps) {
            *out = weight.into() * step * factor;
        })
    }
    let start = row * steps.len();
    match matrix {
        RealMatrix::Single(weights) => scale(&(**weights).as_ref()[start..], steps, factor, out),
        RealMatrix::Double(weights) => scale(&(**weights).as_ref()[start..], steps, factor, out),
    }
}

/// Rounds the rows that `fill` writes, each to the least multiplier that its mantissas allow.
/// Gives the mantissas, and each row's multiplier and error.
fn round(
    rows: usize,
    magnitudes: &[f64],
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> (Vec<i16>, Vec<(i64, f64)>) {
    let columns = magnitudes.len();
    let mut mantissas = vec![0i16; rows * columns];
    let each = |entries: &mut Vec<f64>, (row, mantissas): (usize, &mut [i16])| {
        fill(row, entries);
        vectorized!(|simd| {
            let multiplier = (largest(entries) / LARGEST_MANTISSA).ceil().max(1.0);
            let inverse = 1.0 / multiplier;
            for (mantissa, entry) in izip!(mantissas, entries.iter_mut()) {
                let rounded = *entry * inverse + ROUNDER;
                *mantissa = rounded.to_bits() as i16;
                *entry -= (rounded - ROUNDER) * multiplier;
            }
            (multiplier as i64, dot::<true>(entries, magnitudes))
        })
    };
    let rows = mantissas.par_chunks_mut(columns).enumerate();
    let rounded = rows.map_init(|| vec![0.0; columns], each).collect();
    (mantissas, rounded)
}

#[inline(always)]
pub fn dot<const ABSOLUTE: bool>(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks(), right.as_chunks());
    let mut sums = [0.0; LANES];
    let mut add = |left: &[f64], right: &[f64]| {
        for (sum, left, right) in izip!(&mut sums, left, right) {
            *sum += if ABSOLUTE { (left * right).abs() } else { left * right };
        }
    };
    izip!(left, right).for_each(|(left, right): (&[f64; LANES], &[f64; LANES])| add(left, right));
    add(left_rest, right_rest);
    sums.iter().sum()
}

/// Magnitudes compare as their bits do, and the maximum of integers is easy to vectorise.
#[inline(always)]
fn largest(entries: &[f64]) -> f64 {
    let mut most = 0;
    for entry in entries {
        most = most.max(entry.abs().to_bits() as i64);
    }
    f64::from_bits(most as u64)
}
