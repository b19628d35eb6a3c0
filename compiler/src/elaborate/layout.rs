//! NumPy's ways to move data, in terms of strided views, reshapes and concatenation.

use std::ops::Range;

use super::graph::Builder;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::Op;
use crate::layered::Strides;
use crate::tensor::{Shape, row_major_steps, size};

/// What is taken along one axis. Positions are in range.
#[derive(Clone)]
pub enum Pick {
    /// Drops the axis.
    One(usize),
    Run(Range<usize>),
}

/// Runs of `length` elements along `axis`, one every `step`.
pub struct Window {
    pub axis: usize,
    pub length: usize,
    pub step: usize,
}

fn with_length(shape: &[usize], axis: usize, length: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape[axis] = length;
    shape
}

impl Builder<'_> {
    pub fn reshape(&mut self, term: &Term, shape: &[usize]) -> Result<Term, Diagnostic> {
        if term.shape() == shape {
            Ok(term.clone())
        } else {
            self.emit(Op::Reshape, shape, &[term])
        }
    }

    /// `axes` has each axis's length and step.
    fn view(
        &mut self,
        term: &Term,
        offset: usize,
        axes: Vec<(usize, usize)>,
    ) -> Result<Term, Diagnostic> {
        let (shape, steps): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        if offset == 0 && shape == term.shape() && steps == row_major_steps(&shape) {
            return Ok(term.clone());
        }
        self.emit(Op::View(Strides { offset, steps }), &shape, &[term])
    }

    /// Picks along the leading axes, and keeps the others whole.
    pub fn pick(&mut self, term: &Term, picks: &[Pick]) -> Result<Term, Diagnostic> {
        let (mut offset, mut axes) = (0, Vec::new());
        for (axis, step) in row_major_steps(term.shape()).into_iter().enumerate() {
            match picks.get(axis).cloned().unwrap_or(Pick::Run(0..term.shape()[axis])) {
                Pick::One(index) => offset += index * step,
                Pick::Run(run) => {
                    offset += run.start * step;
                    axes.push((run.len(), step));
                }
            }
        }
        self.view(term, offset, axes)
    }

    pub fn slice(
        &mut self,
        term: &Term,
        axis: usize,
        run: Range<usize>,
    ) -> Result<Term, Diagnostic> {
        let whole = term.shape()[..axis].iter().map(|&length| 0..length);
        self.pick(term, &whole.chain([run]).map(Pick::Run).collect::<Vec<_>>())
    }

    /// `term` with a block overwritten by `block`, which has the same rank and starts at `corner`.
    /// A constant that nothing shares is changed in place, so a loop fills a table in linear time.
    pub fn overwrite(
        &mut self,
        term: Term,
        corner: &[usize],
        block: &Term,
    ) -> Result<Term, Diagnostic> {
        let (mut tensor, block) = match (term, block.known()) {
            (Term::Known(constant), Some(block)) => (constant.tensor, block),
            (term, _) => return self.splice(&term, corner, block),
        };
        self.count_constant(if tensor.is_shared() { tensor.shape() } else { block.shape() })?;
        let (steps, block_steps) =
            (row_major_steps(tensor.shape()), row_major_steps(block.shape()));
        let values = tensor.values_mut();
        for (at, &value) in block.values().iter().enumerate() {
            let index = |axis: usize| corner[axis] + at / block_steps[axis] % block.shape()[axis];
            values[(0..steps.len()).map(|axis| index(axis) * steps[axis]).sum::<usize>()] = value;
        }
        Ok(tensor.into())
    }

    /// Overwrites by cutting along each of the last `corner.len()` axes in turn.
    fn splice(&mut self, term: &Term, corner: &[usize], block: &Term) -> Result<Term, Diagnostic> {
        let Some((&start, rest)) = corner.split_first() else { return Ok(block.clone()) };
        let axis = term.rank() - corner.len();
        let end = start + block.shape()[axis];
        let before = self.slice(term, axis, 0..start)?;
        let middle = self.slice(term, axis, start..end)?;
        let middle = self.splice(&middle, rest, block)?;
        let after = self.slice(term, axis, end..term.shape()[axis])?;
        self.concat(&[before, middle, after], axis)
    }

    /// `order` is a permutation of the axes.
    pub fn transpose(&mut self, term: &Term, order: &[usize]) -> Result<Term, Diagnostic> {
        let steps = row_major_steps(term.shape());
        self.view(term, 0, order.iter().map(|&axis| (term.shape()[axis], steps[axis])).collect())
    }

    /// There is at least one part, and the first has this axis.
    pub fn concat(&mut self, parts: &[Term], axis: usize) -> Result<Term, Diagnostic> {
        let first = parts[0].shape();
        let fits = |shape: &[usize]| {
            shape.len() == first.len() && with_length(shape, axis, first[axis]) == first
        };
        if let Some(odd) = parts.iter().find(|part| !fits(part.shape())) {
            let (a, b) = (Shape(first), Shape(odd.shape()));
            return Err(self
                .error(format!("shapes {a} and {b} cannot be joined along axis {axis}"))
                .help("they must agree on every other axis"));
        }
        let shape = with_length(first, axis, parts.iter().map(|part| part.shape()[axis]).sum());
        match &parts.iter().filter(|part| part.shape()[axis] > 0).collect::<Vec<_>>()[..] {
            [only] => Ok((*only).clone()),
            filled => self.emit(Op::Concat { axis }, &shape, filled),
        }
    }

    /// Tensors of one shape stack along a new first axis. Anything else stays a list.
    pub fn array(&mut self, items: Vec<Placed>) -> Result<Value, Diagnostic> {
        let Some(first) = items.first() else { return Ok(self.generate(&[0], |_| 0.0)?.into()) };
        let terms = items.iter().map(|item| match (&item.value, &first.value) {
            (Value::Tensor(term), Value::Tensor(first)) if term.shape() == first.shape() => {
                Some(term)
            }
            _ => None,
        });
        let Some(terms) = terms.collect::<Option<Vec<_>>>() else {
            return Value::tuple(items, self.span);
        };
        let row = [&[1], terms[0].shape()].concat();
        let rows: Result<Vec<_>, _> = terms.iter().map(|term| self.reshape(term, &row)).collect();
        Ok(self.concat(&rows?, 0)?.into())
    }

    /// `widths` has the lengths to add before and after each axis.
    pub fn pad(
        &mut self,
        term: &Term,
        widths: &[[usize; 2]],
        fill: f64,
    ) -> Result<Term, Diagnostic> {
        let mut padded = term.clone();
        for (axis, widths) in widths.iter().enumerate() {
            let [before, after] = widths.map(|width| {
                let shape = with_length(padded.shape(), axis, width);
                self.broadcast(&fill.into(), &shape, padded.known().is_some())
            });
            padded = self.concat(&[before?, padded, after?], axis)?;
        }
        Ok(padded)
    }

    pub fn roll(&mut self, term: &Term, shift: i64, axis: usize) -> Result<Term, Diagnostic> {
        if size(term.shape()) == 0 {
            return Ok(term.clone());
        }
        let length = term.shape()[axis];
        let cut = length - shift.rem_euclid(length as i64) as usize;
        let parts = [self.slice(term, axis, cut..length)?, self.slice(term, axis, 0..cut)?];
        self.concat(&parts, axis)
    }

    /// Each window's axis counts its positions, and a new last axis runs along it.
    pub fn windows(&mut self, term: &Term, windows: &[Window]) -> Result<Term, Diagnostic> {
        let mut axes: Vec<_> =
            term.shape().iter().copied().zip(row_major_steps(term.shape())).collect();
        for &Window { axis, length, step } in windows {
            let (whole, stride) = axes[axis];
            let spare = whole.checked_sub(length).ok_or_else(|| {
                let shape = Shape(term.shape());
                self.error(format!("a window of {length} does not fit axis {axis} of {shape}"))
            })?;
            axes[axis] = (spare / step + 1, stride * step.min(whole));
            axes.push((length, stride));
        }
        self.view(term, 0, axes)
    }
}
