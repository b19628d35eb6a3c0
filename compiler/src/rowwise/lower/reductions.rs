//! Sums, maxima and softmax: within a row, or over a row's keys.

use itertools::Itertools;

use super::frame::{Frame, Spot};
use super::rows::{Rows, Value};
use super::{Lowerer, Operand, refusal};
use crate::rowwise::{Along, Domain, Function, Id, Op, Real};
use crate::tensor::size;
use crate::{Diagnostic, ir};

impl Lowerer<'_> {
    /// What meets along `axis`. `is_masked` says whether later keys take no part.
    fn along(
        &self,
        what: &str,
        (frame, shape): (Frame, &[usize]),
        axis: usize,
        is_masked: bool,
    ) -> Result<Along, Diagnostic> {
        let is_keys = frame.key == Spot::along(axis) && shape[axis] == self.capacity;
        match (frame.uses(axis), is_keys) {
            (false, _) => Ok(Along::Run(shape[axis])),
            (_, true) if is_masked => Ok(Along::Keys),
            (_, true) => Err(refusal::unmasked(self.span(), what)),
            _ => Err(refusal::reads_all_positions(self.span(), what)),
        }
    }

    pub(super) fn is_masked(&self, operand: &Operand) -> bool {
        operand.value.node().is_some_and(|id| self.rows.masked.contains(&id))
    }

    /// The operand's row with `axis` innermost, and the arguments of the swap that undoes that.
    fn lanes(
        &mut self,
        x: &Operand,
        frame: Frame,
        axis: usize,
    ) -> Result<(Value, [usize; 3]), Diagnostic> {
        let (row, shape) = (self.row(x, frame)?, self.row_shape(x.shape, frame));
        let (length, inner) = (shape[axis], size(&shape[axis + 1..]));
        Ok((self.rows.swap(&row, [length, inner, 1]), [inner, length, 1]))
    }

    pub(super) fn reduce(
        &mut self,
        op: &ir::Op,
        x: &Operand,
        axis: usize,
        shape: &[usize],
    ) -> Result<Value, Diagnostic> {
        let frame = self.frame(&[x])?;
        let along = match op {
            ir::Op::Sum { .. } => {
                self.along("this sum", (frame, x.shape), axis, self.is_masked(x))?
            }
            // A masked entry is a zero, which would take part in a maximum.
            _ if frame.uses(axis) => {
                return Err(refusal::reads_all_positions(self.span(), "this comparison"));
            }
            _ => Along::Run(x.shape[axis]),
        };
        let op = match op {
            ir::Op::Sum { .. } => Op::Sum(along),
            ir::Op::Max { .. } => Op::Max(along),
            _ => Op::ArgMax { run: x.shape[axis] },
        };
        let (lanes, _) = self.lanes(x, frame, axis)?;
        let operand = self.rows.place(&lanes, frame.domain());
        let id = self.rows.reduced(op, operand, along);
        self.lift(&self.rows.whole(id), shape, frame.reduced(axis))
    }

    pub(super) fn softmax(
        &mut self,
        x: &Operand,
        mask: Option<&Operand>,
        axis: usize,
    ) -> Result<Value, Diagnostic> {
        let frame = self.frame(&[Some(x), mask].into_iter().flatten().collect_vec())?;
        let is_masked = mask.is_some_and(|mask| self.is_masked(mask));
        let along = self.along("this softmax", (frame, x.shape), axis, is_masked)?;
        let mask = mask.filter(|mask| !self.rows.is_causal(&mask.value));
        let mask = mask.map(|mask| self.lanes(mask, frame, axis)).transpose()?;
        let (lanes, undo) = self.lanes(x, frame, axis)?;
        let scores = self.rows.place(&lanes, frame.domain());
        let mask = mask.map(|(lanes, _)| self.rows.place(&lanes, frame.domain()));
        let id = self.rows.softmax(scores, mask, along);
        let row = self.rows.swap(&self.rows.whole(id), undo);
        self.lift(&row, x.shape, frame)
    }
}

impl Rows {
    pub fn reduced(&mut self, op: Op<f64, Real>, operand: Id, along: Along) -> Id {
        let node = &self.program.nodes[operand];
        match along {
            Along::Run(run) => self.emit(op, &[operand], node.domain, node.width / run),
            Along::Keys => self.emit(op, &[operand], Domain::Rows, node.width),
        }
    }

    fn softmax(&mut self, mut scores: Id, mask: Option<Id>, along: Along) -> Id {
        if let Some(mask) = mask {
            // Measured from the least score, no entry that counts is below a masked one's zero.
            let negated = self.linear(&[(-1.0, scores)], 0.0);
            let lead = self.beside(Op::Shortfall(along), &[negated]);
            scores = self.beside(Op::Mul, &[lead, mask]);
        }
        let shortfall = self.beside(Op::Shortfall(along), &[scores]);
        let exponent = self.linear(&[(-1.0, shortfall)], 0.0);
        let mut weights = self.beside(Op::Primitive(Real::Function(Function::Exp)), &[exponent]);
        if let Some(mask) = mask {
            weights = self.beside(Op::Mul, &[weights, mask]);
        }
        let mut total = self.reduced(Op::Sum(along), weights, along);
        if mask.is_some() {
            // The greatest entry alone gives 1, so this changes only a row that is wholly masked.
            let excess = self.linear(&[(1.0, total)], -1.0);
            let excess = self.beside(Op::Primitive(Real::Function(Function::Relu)), &[excess]);
            total = self.linear(&[(1.0, excess)], 1.0);
        }
        let reciprocal = self.reciprocal(total);
        let spread = self.place(&self.whole(reciprocal), self.program.nodes[weights].domain);
        let result = self.beside(Op::Mul, &[weights, spread]);
        if along == Along::Keys {
            self.masked.insert(result);
            self.softmaxes.insert(result, [weights, reciprocal]);
        }
        result
    }
}
