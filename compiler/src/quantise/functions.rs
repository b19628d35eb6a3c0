//! The primitives: comparison, rounding, division, roots, and functions that have a table.

use itertools::{Itertools, izip};

use super::Mode;
use super::builder::{Built, NARROW, signed};
use super::extent::{Extent, exponent, greatest, power, power_above};
use super::realise::{WIDEST, finer};
use super::steps::{Need, aligned};
use super::translate::Translator;
use super::value::{Fixed, Value};
use crate::Diagnostic;
use crate::rowwise::{Function, Id, Integer, Node, Op, Quantiser, Real};

/// Divisors and roots matter most where they are small, so they get all the bits a factor can have.
const FULL_BITS: u32 = WIDEST / 2;
/// A divisor saturates so far below its extent, which bounds the quotient.
const DIVISOR_HEADROOM: f64 = 256.0;

impl Translator<'_> {
    pub fn primitive(&mut self, id: Id, primitive: &Real) -> Built<Value> {
        let &Node { ref operands, domain, .. } = self.node(id);
        let x = operands[0];
        let fixed = match *primitive {
            Real::Assume(_) => return self.assume(id, x),
            Real::Less => self.less(id, x, operands[1])?,
            Real::Divide => self.divide(id, x, operands[1])?,
            Real::Function(Function::Relu) => self.relu(id, x)?,
            Real::Function(Function::Floor) => self.floor(id, x)?,
            Real::Function(Function::Sqrt) => self.root(&self.value(x), &self.extents[x])?,
            Real::Function(_) => return self.look_up(id, x),
        };
        Ok(fixed.value(domain))
    }

    /// A promise is of use to later errors once the integers keep it too.
    fn assume(&mut self, id: Id, x: Id) -> Built<Value> {
        let (value, extent, mode) = (self.value(x), &self.extents[id], self.builder.mode);
        let reach = greatest(self.builder.reach(&value, &value.offsets));
        if mode == Mode::Calibrated
            || value.has_matrix()
            || reach <= 4.0 * extent.hull().magnitude()
        {
            return Ok(value);
        }
        let need = Need::factor(mode).limit(mode.bits());
        Ok(self.builder.fix(&value, extent, need)?.value(value.domain))
    }

    fn less(&mut self, id: Id, x: Id, y: Id) -> Built<Fixed> {
        let lead = self.value(y).plus(self.value(x).scaled(|_| -1.0));
        let ranges = izip!(&self.extents[y].ranges, &self.extents[x].ranges);
        let extent = Extent::new(ranges.map(|(&y, &x)| y - x).collect());
        let lead = self.builder.fix(&lead, &extent, Need::positive(self.builder.mode))?;
        self.decisions.push((id, greatest(lead.errors)));
        let node = self.builder.rescale(lead.node, Quantiser { shift: 0, low: 0, bits: 1 })?;
        Ok(exact(node, extent.ranges.len()))
    }

    fn relu(&mut self, id: Id, x: Id) -> Built<Fixed> {
        let (value, extent, builder) = (self.value(x), &self.extents[id], &mut self.builder);
        let (need, zeros) = (Need::positive(builder.mode), vec![0.0; value.width()]);
        let wanted = builder.resolution(&value, extent, &zeros, need);
        let natural = builder.natural_steps(&value, need);
        let (steps, bits) = builder.coarse_steps(natural.as_deref(), &wanted, extent, need);
        // The result has no sign, which leaves a bit more.
        builder.round(&value, &finer(&steps, 1), &zeros, Quantiser { shift: 0, low: 0, bits })
    }

    fn floor(&mut self, id: Id, x: Id) -> Built<Fixed> {
        let (value, builder) = (self.value(x), &mut self.builder);
        let whole_bits = exponent(self.extents[id].hull().magnitude() + 2.0);
        let fraction_bits = (builder.mode.operand_bits() as i32 - whole_bits).max(0);
        let (steps, zeros) = (vec![power(-fraction_bits); value.width()], vec![0.0; value.width()]);
        let shift = builder.shift_for(&value, &steps, &zeros);
        let fine = builder.realise(&value, &finer(&steps, shift as i32), &zeros, 0)?;
        self.decisions.push((id, greatest(fine.errors)));
        let shift = (shift + fraction_bits as u32).min(WIDEST + 2);
        let range = signed((whole_bits as u32).min(WIDEST) + 1);
        Ok(exact(builder.rescale(fine.node, Quantiser { shift, ..range })?, value.width()))
    }

    fn divide(&mut self, id: Id, x: Id, y: Id) -> Built<Fixed> {
        let (extents, mode) = (self.extents, self.builder.mode);
        let ranges = &extents[y].ranges;
        if let Some(range) = ranges.iter().find(|range| range.contains(0.0)) {
            let error = Diagnostic::new(&self.builder.span, "this may divide by zero");
            return Err(error.label(format!("the divisor is in {range}")).help(NARROW));
        }
        let need = Need { bits: FULL_BITS, ..Need::positive(mode).limit(FULL_BITS) };
        let mut divisor = self.fix(y, need)?;
        let signs = ranges.iter().map(|range| range.low.signum() as i64).collect_vec();
        let unsigned = self.builder.affine(divisor.node, &signs, 0)?;
        let least = |at: usize| ranges[at].low.abs().min(ranges[at].high.abs());
        let floors = divisor.steps.iter().enumerate().map(|(at, step)| least(at) / step);
        let floor = floors.fold(f64::INFINITY, f64::min) / DIVISOR_HEADROOM;
        divisor.node = self.builder.at_least(unsigned, (floor as i64).max(1))?;

        let (dividend, zeros) = (self.value(x), vec![0.0; ranges.len()]);
        let bits = if mode == Mode::Calibrated { FULL_BITS } else { mode.operand_bits() - 1 };
        let reach = self.builder.reach(&dividend, &zeros);
        let wanted =
            izip!(&extents[id].ranges, &divisor.steps, reach).map(|(range, step, reach)| {
                let for_quotient = range.magnitude() * step / power(bits as i32);
                for_quotient.max(reach / power(WIDEST as i32 - 2)).max(1e-140)
            });
        let wanted = wanted.collect_vec();
        let steps = match self.builder.natural_steps(&dividend, Need::factor(mode)) {
            Some(natural) => aligned(&natural, &wanted),
            None => wanted.into_iter().map(power_above).collect(),
        };

        let dividend = self.builder.round(&dividend, &steps, &zeros, signed(WIDEST))?;
        let op = Op::Primitive(Integer::Divide);
        let node = self.builder.beside(op, &[dividend.node, divisor.node])?;

        let column = |at: usize| {
            let least = least(at);
            // Raising the divisor to one step moves it towards the exact value, or by a step.
            let (unit, error) = (divisor.steps[at], divisor.errors[at]);
            let error = if least < unit { error.max(unit) } else { error };
            let step = steps[at] / unit * signs[at] as f64;
            let carried = dividend.errors[at] + extents[id].magnitude(at) * error;
            (step, carried / (least - error).max(unit) + step.abs())
        };
        let (steps, errors) = (0..ranges.len()).map(column).unzip();
        Ok(Fixed::new(node, steps, errors))
    }

    fn look_up(&mut self, id: Id, x: Id) -> Built<Value> {
        let (mut value, mut extent) = (self.value(x), self.extents[x].clone());
        let roots = self.tables.roots(id);
        for _ in 0..roots {
            value = self.root(&value, &extent)?.value(value.domain);
            extent = Extent::new(extent.ranges.iter().map(|it| it.apply(Function::Sqrt)).collect());
        }
        let result = self.tables.look_up(&mut self.builder, id, &value, &extent)?;
        Ok(result.scaled(|_| power(roots)))
    }

    fn root(&mut self, x: &Value, extent: &Extent) -> Built<Fixed> {
        let mode = self.builder.mode;
        let need = Need { bits: FULL_BITS, ..Need::positive(mode).limit(WIDEST) };
        let square = self.builder.fix(x, extent, need)?;
        let node = self.builder.at_least(square.node, 0)?;
        let bits = if mode == Mode::Calibrated { FULL_BITS } else { mode.operand_bits() } - 1;
        let shift = (2 * bits).saturating_sub(self.builder.bits(node)) / 2;
        let node = self.builder.affine(node, &vec![1 << (2 * shift); square.steps.len()], 0)?;
        let node = self.builder.beside(Op::Primitive(Integer::Sqrt), &[node])?;
        let columns = izip!(&square.steps, &square.errors, &extent.ranges);
        let columns = columns.map(|(step, &error, range)| {
            let step = step.sqrt() / power(shift as i32);
            let roots = range.low.max(0.0).sqrt() + (range.low - error).max(0.0).sqrt();
            (step, (error / roots).min(error.sqrt()) + step)
        });
        let (steps, errors) = columns.unzip();
        Ok(Fixed::new(node, steps, errors))
    }
}

/// The whole numbers that a decision gives.
fn exact(node: Id, width: usize) -> Fixed {
    Fixed::new(node, vec![1.0; width], vec![0.0; width])
}
