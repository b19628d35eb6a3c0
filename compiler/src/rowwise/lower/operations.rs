//! Each operation of the source, and those that work element by element or only move data.

use itertools::Itertools;

use super::frame::{Frame, Spot};
use super::rows::{Rows, Source, Value};
use super::{Lowerer, Operand, refusal};
use crate::Diagnostic;
use crate::ir::{self, Constant, NodeId, kernels};
use crate::rowwise::{Domain, Id, Op, POSITION_COLUMN, Real, TOKEN_COLUMN};
use crate::tensor::{Axis, Tensor, Walk, size};

impl Lowerer<'_> {
    pub(super) fn translate(&mut self, id: NodeId) -> Result<Value, Diagnostic> {
        let (node, ids) = (self.source.node(id), self.source.operands(id));
        let (shape, operands) =
            (&node.shape[..], ids.iter().map(|&id| self.operand(id)).collect_vec());
        match &node.op {
            ir::Op::Input(_) if self.source.signature.tokens.is_some() => self.column(TOKEN_COLUMN),
            &ir::Op::Input(input) => {
                let first = self.source.signature.inputs[..input].iter().map(ir::Input::size).sum();
                let id = self.rows.emit(Op::Input { first }, &[], Domain::Rows, node.size());
                Ok(self.rows.whole(id))
            }
            ir::Op::Positions => self.column(POSITION_COLUMN),
            ir::Op::Causal => {
                let ones = self.rows.filled(1.0, Domain::Pairs, 1);
                self.rows.masked.insert(ones);
                let frame = Frame { token: Spot::along(0), key: Spot::along(1) };
                self.lift(&self.rows.whole(ones), shape, frame)
            }
            ir::Op::Constant(constant) => Ok(known(constant)),
            ir::Op::Reshape => Ok(operands[0].value.clone()),
            ir::Op::View(view) => self.view(&operands[0].value, &kernels::walk(shape, view)),
            ir::Op::Gather => self.gather(&operands[0], ids[1], shape),
            &ir::Op::Concat { axis } => self.concat(&operands, axis, shape),
            ir::Op::MatMul => self.matmul(&operands[0], &operands[1], shape),
            &(ir::Op::Sum { axis } | ir::Op::Max { axis } | ir::Op::ArgMax { axis }) => {
                self.reduce(&node.op, &operands[0], axis, shape)
            }
            &ir::Op::Softmax { axis } => self.softmax(&operands[0], operands.get(1), axis),
            ir::Op::Add
            | ir::Op::Sub
            | ir::Op::Mul
            | ir::Op::Div
            | ir::Op::Less
            | ir::Op::Function(_)
            | ir::Op::Assume(_) => {
                let frame = self.frame(&operands.iter().collect_vec())?;
                let rows: Vec<_> = operands.iter().map(|x| self.row(x, frame)).try_collect()?;
                let row = self.rows.elementwise(&node.op, &rows, frame.domain());
                self.lift(&row, shape, frame)
            }
        }
    }

    fn column(&mut self, first: usize) -> Result<Value, Diagnostic> {
        let id = self.rows.emit(Op::Input { first }, &[], Domain::Rows, 1);
        self.lift(&self.rows.whole(id), &[self.capacity], Frame::SEQUENCE)
    }

    fn gather(
        &mut self,
        table: &Operand,
        mut index: NodeId,
        shape: &[usize],
    ) -> Result<Value, Diagnostic> {
        while let ir::Op::Assume(_) = self.source.node(index).op {
            index = self.source.operands(index)[0];
        }
        let (column, height) = match self.source.node(index).op {
            ir::Op::Positions => (POSITION_COLUMN, self.capacity),
            _ => (TOKEN_COLUMN, table.shape[0]),
        };
        let width = size(&shape[1..]);
        let table = self.rows.view(&table.value, &Axis::row_major(&[height * width]));
        let Source::Known(constant) = &table.source else { unreachable!("a table is a constant") };
        let matrix = self.rows.matrix(constant, &table.walk, height);
        let id = self.rows.emit(Op::Embed { matrix, column }, &[], Domain::Rows, width);
        self.lift(&self.rows.whole(id), shape, Frame::SEQUENCE)
    }

    fn concat(
        &mut self,
        parts: &[Operand],
        axis: usize,
        shape: &[usize],
    ) -> Result<Value, Diagnostic> {
        let frame = self.frame(&parts.iter().collect_vec())?;
        if frame.uses(axis) {
            return Err(refusal::moves_positions(self.span()));
        }
        let row_shape = self.row_shape(shape, frame);
        let (outer, inner) = (size(&row_shape[..axis]), size(&row_shape[axis + 1..]));
        // With the axis outermost, the parts lie side by side.
        let mut ids = Vec::new();
        for part in parts {
            let row = self.row(part, frame)?;
            let row = self.rows.swap(&row, [outer, part.shape[axis], inner]);
            ids.push(self.rows.place(&row, frame.domain()));
        }
        let joined = self.rows.emit(Op::Concat, &ids, frame.domain(), size(&row_shape));
        let row = self.rows.swap(&self.rows.whole(joined), [shape[axis], outer, inner]);
        self.lift(&row, shape, frame)
    }
}

/// A constant whose elements are all equal becomes a broadcast number.
fn known(constant: &Constant) -> Value {
    let length = constant.tensor.size();
    let (constant, step) = match constant.tensor.in_memory() {
        Some(values) if values.iter().all_equal() => (Tensor::scalar(values[0]).into(), 0),
        _ => (constant.clone(), 1),
    };
    Value { source: Source::Known(constant), walk: Walk::new(0, [Axis { length, step }]) }
}

impl Rows {
    fn elementwise(&mut self, op: &ir::Op, rows: &[Value], domain: Domain) -> Value {
        let id = match op {
            ir::Op::Add => self.add(&rows[0], 1.0, &rows[1], domain),
            ir::Op::Sub => self.add(&rows[0], -1.0, &rows[1], domain),
            ir::Op::Mul => self.multiply(&rows[0], &rows[1], domain),
            ir::Op::Div => self.divide(&rows[0], &rows[1], domain),
            ir::Op::Less => self.primitive(Real::Less, rows, domain),
            ir::Op::Assume(bounds) => self.primitive(Real::Assume(bounds.clone()), rows, domain),
            &ir::Op::Function(function) => {
                let (compact, restored) = rows[0].compact();
                let id = self.primitive(Real::Function(function), &[compact], domain);
                return self.whole(id).with(restored);
            }
            _ => unreachable!("`{}` is not elementwise", op.name()),
        };
        self.whole(id)
    }

    fn primitive(&mut self, primitive: Real, rows: &[Value], domain: Domain) -> Id {
        let operands = rows.iter().map(|row| self.place(row, domain)).collect_vec();
        self.beside(Op::Primitive(primitive), &operands)
    }

    /// `a + sign · b`.
    fn add(&mut self, a: &Value, sign: f64, b: &Value, domain: Domain) -> Id {
        let (mut factors, mut operands, mut offset) = (Vec::new(), Vec::new(), 0.0);
        for (factor, row) in [(1.0, a), (sign, b)] {
            if let Some(value) = row.uniform() {
                offset += factor * value;
            } else {
                factors.push(factor);
                operands.push(self.place(row, domain));
            }
        }
        self.emit(Op::Linear { factors, offset }, &operands, domain, a.walk.size())
    }

    pub fn multiply(&mut self, a: &Value, b: &Value, domain: Domain) -> Id {
        for (row, other) in [(a, b), (b, a)] {
            let is_mask = self.is_causal(other);
            if let Some(factor) = other.uniform().or(is_mask.then_some(1.0)) {
                let operand = self.place(row, domain);
                let scaled = self.linear(&[(factor, operand)], 0.0);
                self.masked.extend(is_mask.then_some(scaled));
                return scaled;
            }
        }
        let run = |row: &Value| row.walk.axes().last().filter(|x| x.step == 0).map(|x| x.length);
        let (wide, narrow) = if run(a) > run(b) { (b, a) } else { (a, b) };
        let axes = narrow.walk.axes();
        let axes = &axes[..axes.len() - usize::from(run(narrow).is_some())];
        let narrow = narrow.with(Walk::new(narrow.walk.offset, axes.iter().copied()));
        let operands = [wide, &narrow].map(|row| self.place(row, domain));
        self.beside(Op::Mul, &operands)
    }

    /// A divisor that many entries share is inverted once.
    fn divide(&mut self, a: &Value, b: &Value, domain: Domain) -> Id {
        if let Some(divisor) = b.uniform() {
            let dividend = self.place(a, domain);
            return self.linear(&[(divisor.recip(), dividend)], 0.0);
        }
        let ((compact, restored), own) = (b.compact(), self.domain(b));
        if own == domain && compact.walk == b.walk {
            return self.primitive(Real::Divide, &[a.clone(), compact], domain);
        }
        let divisor = self.place(&compact, own);
        let reciprocal = self.reciprocal(divisor);
        self.multiply(a, &self.whole(reciprocal).with(restored), domain)
    }
}
