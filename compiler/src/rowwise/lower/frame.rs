//! Where a tensor counts tokens and keys, and the way from such a tensor to its row and back.
//!
//! A node's walk takes the step [`TOKEN`] to the next token and [`KEY`] to the next key. Both lie
//! far beyond any row, so views compose as on plain memory, and the axes can be read off after.

use itertools::Itertools;

use super::rows::{Source, Value, renumbered};
use super::{Lowerer, Operand, refusal};
use crate::rowwise::{Domain, MAX_WIDTH, Op, POSITION_COLUMN};
use crate::tensor::{Axis, Walk, row_major_steps};
use crate::{Diagnostic, limits};

const TOKEN: usize = 4 * MAX_WIDTH;
const KEY: usize = 2 * limits::TOKENS * TOKEN;

/// Tokens are counted along `axis`, one every `inner` indices. A reshape may have merged others in.
#[derive(Clone, Copy, PartialEq)]
pub struct Spot {
    pub axis: usize,
    pub inner: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Frame {
    pub token: Option<Spot>,
    pub key: Option<Spot>,
}

impl Spot {
    pub fn along(axis: usize) -> Option<Self> {
        Some(Self { axis, inner: 1 })
    }
}

impl Frame {
    pub const SEQUENCE: Self = Self { token: Some(Spot { axis: 0, inner: 1 }), key: None };

    pub fn domain(self) -> Domain {
        if self.key.is_some() { Domain::Pairs } else { Domain::Rows }
    }

    pub fn uses(self, axis: usize) -> bool {
        self != self.except(axis)
    }

    pub fn except(self, axis: usize) -> Self {
        let [token, key] = [self.token, self.key].map(|spot| spot.filter(|it| it.axis != axis));
        Self { token, key }
    }

    /// The frame once `axis` is dropped from the shape.
    pub fn reduced(self, axis: usize) -> Self {
        let shift = |spot: Spot| Spot { axis: spot.axis - usize::from(spot.axis > axis), ..spot };
        let Self { token, key } = self.except(axis);
        Self { token: token.map(shift), key: key.map(shift) }
    }

    pub fn join(self, other: Self) -> Option<Self> {
        let agree = |a: Option<Spot>, b| a.zip(b).is_none_or(|(a, b)| a == b);
        (agree(self.token, other.token) && agree(self.key, other.key))
            .then_some(Self { token: self.token.or(other.token), key: self.key.or(other.key) })
    }

    fn spots(self) -> impl Iterator<Item = (Spot, usize)> {
        [(self.token, TOKEN), (self.key, KEY)]
            .into_iter()
            .filter_map(|(at, step)| Some((at?, step)))
    }
}

impl Lowerer<'_> {
    /// The one frame of operands whose axes correspond.
    pub(super) fn frame(&self, operands: &[&Operand]) -> Result<Frame, Diagnostic> {
        operands.iter().try_fold(Frame::default(), |frame, operand| {
            let own = Frame { token: self.spot(operand, TOKEN)?, key: self.spot(operand, KEY)? };
            frame.join(own).ok_or_else(|| refusal::misaligned(self.span()))
        })
    }

    fn spot(&self, operand: &Operand, step: usize) -> Result<Option<Spot>, Diagnostic> {
        let (Operand { value, shape }, axes) = (operand, operand.value.walk.axes());
        let Some(digit) = value.node().and(axes.iter().position(|axis| axis.step == step)) else {
            return Ok(None);
        };
        let place: usize = axes[digit + 1..].iter().map(|axis| axis.length).product();
        let found = row_major_steps(shape).into_iter().enumerate().find(|&(axis, step)| {
            place.is_multiple_of(step) && shape[axis].is_multiple_of(place / step * self.capacity)
        });
        let (axis, step) = found.ok_or_else(|| refusal::moves_positions(self.span()))?;
        Ok(Some(Spot { axis, inner: place / step }))
    }

    pub(super) fn row_shape(&self, shape: &[usize], frame: Frame) -> Vec<usize> {
        let mut shape = shape.to_vec();
        frame.spots().for_each(|(spot, _)| shape[spot.axis] /= self.capacity);
        shape
    }

    /// The shape's elements in order, as runs within a row and the counts between them. A count has
    /// its step in a walk, and a run has 0.
    fn digits(&self, shape: &[usize], frame: Frame) -> Result<Vec<Axis>, Diagnostic> {
        let steps = row_major_steps(shape);
        let places = frame.spots().map(|(spot, step)| (steps[spot.axis] * spot.inner, step));
        let (mut digits, mut rest) = (Vec::new(), shape.iter().product::<usize>());
        for (place, step) in places.sorted().rev() {
            if !rest.is_multiple_of(place * self.capacity) {
                return Err(refusal::misaligned(self.span()));
            }
            digits.push(Axis { length: rest / place / self.capacity, step: 0 });
            digits.push(Axis { length: self.capacity, step });
            rest = place;
        }
        digits.push(Axis { length: rest, step: 0 });
        Ok(digits)
    }

    /// What one token, or one pair, has of the operand. The frame includes the operand's own.
    pub(super) fn row(&mut self, operand: &Operand, frame: Frame) -> Result<Value, Diagnostic> {
        let (value, digits) = (&operand.value, self.digits(operand.shape, frame)?);
        let lengths = digits.iter().map(|digit| digit.length).collect_vec();
        let (offset, groups) = (value.walk.split(0, &Axis::row_major(&lengths)))
            .ok_or_else(|| refusal::misaligned(self.span()))?;
        let axes_of = |step: usize| {
            let own = digits.iter().zip(&groups).filter(|(digit, _)| digit.step == step);
            own.flat_map(|(_, group)| group).copied().collect_vec()
        };
        let row = value.with(Walk::new(offset, axes_of(0)));
        let varies = |step| axes_of(step).iter().any(|axis| axis.step != 0);
        let is_own = |step| axes_of(step) == [Axis { length: self.capacity, step }];
        match &value.source {
            Source::Node(_) if [TOKEN, KEY].iter().all(|&step| is_own(step) || !varies(step)) => {
                Ok(row)
            }
            Source::Node(_) => Err(refusal::misaligned(self.span())),
            Source::Known(_) if varies(KEY) => Err(refusal::constant_by_key(self.span())),
            // A constant with a row for each token is a table that the position is looked up in.
            Source::Known(constant) if varies(TOKEN) => {
                let (compact, restored) = row.compact();
                let table = Walk::new(offset, [&axes_of(TOKEN), compact.walk.axes()].concat());
                let matrix = self.rows.matrix(constant, &table, self.capacity);
                let op = Op::Embed { matrix, column: POSITION_COLUMN };
                let id = self.rows.emit(op, &[], Domain::Rows, compact.walk.size());
                Ok(self.rows.whole(id).with(restored))
            }
            Source::Known(_) => Ok(row),
        }
    }

    /// The tensor that has this row for each token or pair.
    pub(super) fn lift(
        &mut self,
        row: &Value,
        shape: &[usize],
        frame: Frame,
    ) -> Result<Value, Diagnostic> {
        let digits = self.digits(shape, frame)?;
        let runs = digits.iter().map(|digit| if digit.step == 0 { digit.length } else { 1 });
        let runs = Axis::row_major(&runs.collect_vec());
        let row =
            if row.walk.split(0, &runs).is_some() { row.clone() } else { self.rows.settle(row) };
        let (offset, groups) = row.walk.split(0, &runs).expect("a settled row has any view");
        let axes = digits.into_iter().zip(groups);
        let axes =
            axes.flat_map(|(digit, group)| if digit.step == 0 { group } else { vec![digit] });
        Ok(row.with(Walk::new(offset, axes)))
    }

    /// A view that keeps every token's values with that token.
    pub(super) fn view(&mut self, value: &Value, view: &Walk) -> Result<Value, Diagnostic> {
        let compose = |value: &Value| Some(value.with(value.walk.then(view.offset, view.axes())?));
        if value.node().is_none() {
            return Ok(compose(value).unwrap_or_else(|| self.rows.settle(value).with(view.clone())));
        }
        let is_count = |axis: &Axis| axis.step >= TOKEN;
        let counts = |value: &Value| {
            let counts = value.walk.axes().iter().filter(|axis| is_count(axis));
            counts.map(|axis| (axis.step, axis.length)).sorted().collect_vec()
        };
        let viewed = compose(value).or_else(|| {
            let axes = value.walk.axes();
            let row = Walk::new(value.walk.offset, axes.iter().filter(|a| !is_count(a)).copied());
            let walk = renumbered(axes, |axis| is_count(axis).then_some(axis.step));
            compose(&self.rows.settle(&value.with(row)).with(walk))
        });
        viewed
            .filter(|viewed| viewed.walk.offset < TOKEN && counts(viewed) == counts(value))
            .ok_or_else(|| refusal::moves_positions(self.span()))
    }
}
