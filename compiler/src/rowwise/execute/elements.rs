//! The primitives of real and of integer programs, on whole tables.

use itertools::izip;

use super::Arithmetic;
use super::arithmetic::{EXACT_BITS, small_to_integer, small_to_real};
use super::threads::tabulate;
use crate::rowwise::{Function, Integer, Real, Table};
use crate::vectorized;

pub trait Primitive<N>: Sync {
    /// The node's value. Operands may have no rows.
    fn apply(&self, operands: &[&Table<N>], constants: &[N]) -> Table<N>;
}

/// What a call into `libm`, or a division, costs beside an addition.
const SLOW: usize = 16;

impl Primitive<f64> for Real {
    fn apply(&self, operands: &[&Table<f64>], _: &[f64]) -> Table<f64> {
        match self {
            Self::Function(Function::Relu) => map(operands[0], 1, |x| Function::Relu.apply(x)),
            Self::Function(function) => map(operands[0], SLOW, |x| function.apply(x)),
            Self::Divide => zip(operands, 1, |x, y| x / y),
            Self::Less => zip(operands, 1, |x, y| f64::from(x < y)),
            Self::Assume(_) => operands[0].clone(),
        }
    }
}

/// Outside their domains, division and the square root give 0.
impl Primitive<i64> for Integer {
    fn apply(&self, operands: &[&Table<i64>], constants: &[i64]) -> Table<i64> {
        match *self {
            Self::Rescale(quantiser) => map(operands[0], 1, move |x| quantiser.apply(x)),
            Self::Lookup { index, first } => {
                let table = &constants[first..][..1 << index.bits];
                map(operands[0], 2, move |x| table[index.apply(x).wrapping_sub(index.low) as usize])
            }
            // A quotient is at least 1/y short of the next integer, which rounding cannot bridge.
            Self::Divide if operands.iter().all(|it| i64::bits(&it.values) <= EXACT_BITS) => {
                zip(operands, 2, |x, y| {
                    let quotient = (small_to_real(x) / small_to_real(y)).floor();
                    if y > 0 { small_to_integer(quotient) } else { 0 }
                })
            }
            Self::Divide => zip(operands, SLOW, |x, y| if y > 0 { x.div_euclid(y) } else { 0 }),
            Self::Sqrt => map(operands[0], SLOW, |x| x.checked_isqrt().unwrap_or(0)),
        }
    }
}

impl Table<i64> {
    /// For a cheap rule, on vectors and threads.
    pub fn map(&self, rule: impl Fn(i64) -> i64 + Copy + Sync) -> Self {
        map(self, 1, rule)
    }
}

fn map<N: Arithmetic>(
    table: &Table<N>,
    cost: usize,
    rule: impl Fn(N) -> N + Copy + Sync,
) -> Table<N> {
    zip(&[table, table], cost, move |x, _| rule(x))
}

fn zip<N: Arithmetic>(
    operands: &[&Table<N>],
    cost: usize,
    rule: impl Fn(N, N) -> N + Copy + Sync,
) -> Table<N> {
    let (left, right) = (operands[0], operands[1]);
    let entries = tabulate([left.values.len(), 1], cost, |first, out| {
        vectorized!(|simd| {
            // A copy stays in registers, since no store can change it.
            let local = rule;
            for (out, &x, &y) in izip!(out, &left.values[first..], &right.values[first..]) {
                *out = local(x, y);
            }
        })
    });
    Table { width: left.width, ..entries }
}
