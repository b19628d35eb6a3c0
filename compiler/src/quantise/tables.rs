//! Function tables. Each costs the prover about its length, so nodes with like ranges share one.

use std::collections::HashMap;

use itertools::{Itertools, izip};

use super::builder::{Builder, Built};
use super::extent::{Extent, greatest, power, power_above};
use super::realise::finer;
use super::value::{Fixed, Value};
use super::{LIMB_BITS, Mode};
use crate::ranges::Interval;
use crate::rowwise::{Function, Id, Integer, Op, Quantiser, Real, RealProgram};

const LENGTH: i64 = 1 << LIMB_BITS;
const ENTRY_BITS: i32 = 30;
/// A node joins a table whose domain and values are at most so many times its own.
const SHARING: f64 = 3.0;
/// The ends of a logarithm's table differ by at most this factor.
const LOG_RATIO: f64 = 32.0;

pub struct Tables {
    tables: Vec<Table>,
    /// Each function node's table, and the square roots that are taken before it is read.
    chosen: HashMap<Id, (usize, i32)>,
}

struct Table {
    function: Function,
    domain: Interval,
    built: Option<Grid>,
}

/// Index `i` stands for the operand `step · i`.
#[derive(Clone, Copy)]
struct Grid {
    step: f64,
    low: i64,
    /// Beyond this the table repeats its last value.
    defined: Interval,
    entry_step: f64,
    first: usize,
    /// Where the differences between neighbouring entries start, if the table is interpolated.
    differences: Option<usize>,
}

impl Tables {
    pub fn plan(program: &RealProgram, extents: &[Extent], mode: Mode) -> Self {
        let nodes = program.nodes.iter().enumerate().filter_map(|(id, node)| {
            let Op::Primitive(Real::Function(function)) = node.op else { return None };
            let [operand, result] = [node.operands[0], id].map(|id| extents[id].hull());
            let has_table = !matches!(function, Function::Relu | Function::Floor | Function::Sqrt);
            let (mut own, mut roots) = (domain(function, operand, result, mode), 0);
            while function == Function::Log && own.low > 0.0 && own.high > LOG_RATIO * own.low {
                (own, roots) = (own.apply(Function::Sqrt), roots + 1);
            }
            has_table.then_some(((id, roots), function, own))
        });
        let mut plan = Self { tables: Vec::new(), chosen: HashMap::new() };
        for ((id, roots), function, own) in
            nodes.sorted_by(|a, b| b.2.width().total_cmp(&a.2.width()))
        {
            let size = |domain: Interval| domain.apply(function).magnitude();
            let suits = |table: &Table| {
                let both = table.domain.hull(own);
                // A softmax's tail matters little, so all of them can share the longest table.
                let are_shortfalls = mode == Mode::Calibrated && is_falling(function, both);
                let is_close = both.width() <= SHARING * own.width()
                    && both.width() <= 1.5 * table.domain.width()
                    && size(both) <= SHARING * size(own).min(size(table.domain));
                table.function == function && (is_close || are_shortfalls)
            };
            let index = plan.tables.iter().position(suits).unwrap_or_else(|| {
                plan.tables.push(Table { function, domain: own, built: None });
                plan.tables.len() - 1
            });
            plan.tables[index].domain = plan.tables[index].domain.hull(own);
            plan.chosen.insert(id, (index, roots));
        }
        plan
    }

    /// `log x = 2 log √x`, which takes a wide range into one that a table can follow.
    pub fn roots(&self, id: Id) -> i32 {
        self.chosen[&id].1
    }

    /// The function of node `id`, on `x`.
    pub fn look_up(
        &mut self,
        builder: &mut Builder<'_>,
        id: Id,
        x: &Value,
        extent: &Extent,
    ) -> Built<Value> {
        let table = &mut self.tables[self.chosen[&id].0];
        let grid = table.built.unwrap_or_else(|| table.build(builder));
        table.built = Some(grid);
        let Grid { step, low, entry_step, first, .. } = grid;
        let (steps, zeros) = (vec![step; x.width()], vec![0.0; x.width()]);
        let index = |shift| Quantiser { shift, low, bits: LIMB_BITS };
        let lookup = |shift, first| Op::Primitive(Integer::Lookup { index: index(shift), first });
        let entries = |node, step| Fixed::new(node, vec![step; x.width()], zeros.clone());

        let (value, errors) = if let Some(differences) = grid.differences {
            let shift = builder.mode.operand_bits() - LIMB_BITS;
            let range = Quantiser { shift: 0, low: low << shift, bits: LIMB_BITS + shift };
            let position = builder.round(x, &finer(&steps, shift as i32), &zeros, range)?;
            let cell = builder.rescale(position.node, index(shift))?;
            let terms = [(1, position.node), (-1 << shift, cell)];
            let fraction = builder.sum(&terms, &vec![0; x.width()], x.domain)?;
            let start = builder.beside(lookup(0, first), &[cell])?;
            let rise = builder.beside(lookup(0, differences), &[cell])?;
            let rise = builder.beside(Op::Mul, &[rise, fraction])?;
            let node =
                builder.sum(&[(1 << shift, start), (1, rise)], &vec![0; x.width()], x.domain)?;
            (entries(node, entry_step / power(shift as i32)), position.errors)
        } else if step < 0.0 {
            // With no offset to round by, the table reads a shortfall as it is.
            let shift = builder.shift_for(x, &steps, &zeros);
            let fine = builder.realise(x, &finer(&steps, shift as i32), &zeros, 0)?;
            let node = builder.beside(lookup(shift, first), &[fine.node])?;
            (entries(node, entry_step), fine.errors.iter().map(|error| error - step).collect())
        } else {
            let (fine, shift) = builder.before_shift(x, &steps, &zeros)?;
            (entries(builder.beside(lookup(shift, first), &[fine.node])?, entry_step), fine.errors)
        };
        let errors = izip!(&extent.ranges, errors).map(|(&range, it)| table.error(grid, range, it));
        Ok(Fixed { errors: errors.collect(), ..value }.value(x.domain))
    }
}

impl Table {
    fn build(&self, builder: &mut Builder<'_>) -> Grid {
        let (function, domain, mode) = (self.function, self.domain, builder.mode);
        let interpolates = mode.bits() > LIMB_BITS;
        let width = domain.width().max(domain.magnitude() / LENGTH as f64);
        let width = if width > 1e-30 { width } else { 1.0 };
        let step = power_above(width / (LENGTH - 4) as f64);
        let falls = is_falling(function, domain) && !interpolates;
        let middle = ((domain.low + domain.high) / 2.0 / step).round() as i64;
        let (step, low) = if falls { (-step, 0) } else { (step, middle - LENGTH / 2) };

        let unit = step.abs();
        let [from, to] = [(domain.low / unit).floor() * unit, (domain.high / unit).ceil() * unit];
        let defined = match function {
            Function::Exp => Interval { low: from, high: to },
            Function::Log => Interval { low: from.max(unit), high: to.max(unit) },
            _ => Interval { low: f64::NEG_INFINITY, high: f64::INFINITY },
        };
        let values = (low..=low + LENGTH).map(|index| {
            // A falling index is rounded down, and is exactly zero at the maximum.
            let position = index as f64 + if falls && index > 0 { 0.5 } else { 0.0 };
            function.apply((position * step).clamp(defined.low, defined.high))
        });
        let values = values.collect_vec();
        let largest = greatest(values.iter().copied()).max(1e-60);
        let with_bits = |bits: i32| power_above(largest) / power(bits.min(ENTRY_BITS));
        let entry_step = match (mode, function) {
            (Mode::Bounded { .. }, _) => with_bits(mode.operand_bits() as i32 - 1),
            (_, Function::Exp) if falls => with_bits(15),
            (_, Function::Exp) => with_bits(24),
            _ => with_bits(18),
        };
        let entries = values.iter().map(|value| (value / entry_step).round() as i64).collect_vec();
        let first = builder.store(&entries[..LENGTH as usize]);
        let rises = entries.iter().tuple_windows().map(|(entry, next)| next - entry);
        let differences = interpolates.then(|| builder.store(&rises.collect_vec()));
        Grid { step, low, defined, entry_step, first, differences }
    }

    /// For an operand in `range`, where the table is read up to `error` away from it.
    fn error(&self, grid: Grid, range: Interval, error: f64) -> f64 {
        let (unit, defined) = (grid.step.abs(), grid.defined);
        let near = |x: f64| x.clamp(defined.low, defined.high);
        // Bounds on the first two derivatives.
        let (slope, curvature) = match self.function {
            Function::Exp => [libm::exp(near(range.high + error + unit)); 2].into(),
            Function::Log => {
                let least = near(range.low - error - unit).min(range.low);
                (1.0 / least, 1.0 / (least * least))
            }
            Function::Sigmoid => (0.25, 0.1),
            Function::Sin | Function::Cos | Function::Tanh => (1.0, 1.0),
            _ => (1.13, 1.0),
        };
        let beyond = match self.function {
            Function::Log => slope * (defined.low - range.low).max(0.0),
            _ if range.low < self.domain.low => tail(-self.domain.low),
            _ => 0.0,
        };
        let above = self.function != Function::Exp && range.high > self.domain.high;
        let beyond = beyond + if above { tail(self.domain.high) } else { 0.0 };
        let chord = if grid.differences.is_some() { curvature * unit * unit / 8.0 } else { 0.0 };
        // A little more than a half covers the error of `libm`.
        slope * error + chord + beyond + 0.501 * grid.entry_step
    }
}

/// Whether a table runs down from zero, as that of a softmax does.
fn is_falling(function: Function, domain: Interval) -> bool {
    function == Function::Exp && domain.high == 0.0
}

/// Bounds how much any function that levels off still changes beyond this distance from zero.
fn tail(distance: f64) -> f64 {
    (distance + 1.0) * libm::exp(-distance)
}

/// The operand's range, without the parts where the function has levelled off.
fn domain(function: Function, mut operand: Interval, result: Interval, mode: Mode) -> Interval {
    let flat = match mode {
        // Saturation costs a limb, and shortfalls are often large.
        Mode::Calibrated if function == Function::Exp => 63.0,
        _ if mode.bits() > LIMB_BITS => 31.0,
        _ => 15.0,
    };
    if function == Function::Exp && mode == Mode::Calibrated && operand.high > 0.0 {
        // Headroom on the operand would be exponential in the result.
        operand.high = operand.high.min(libm::log(result.high)).max(operand.low);
    }
    let (below, above) = match function {
        Function::Tanh | Function::Sigmoid | Function::Erf => (true, true),
        Function::Exp | Function::Gelu | Function::GeluTanh | Function::Silu => (true, false),
        _ => (false, false),
    };
    if below && operand.low < -flat {
        operand = Interval { low: -flat, high: operand.high.max(1.0 - flat) };
    }
    if above && operand.high > flat {
        operand = Interval { low: operand.low.min(flat - 1.0), high: flat };
    }
    operand
}
