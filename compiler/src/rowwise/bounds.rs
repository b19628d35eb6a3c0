//! Intervals that hold every value of an integer program, whatever the job.
//!
//! The executor wraps at 2^64 and the proof at the field's order. They agree, and both give the
//! true integer, because no value reaches `2^VALUE_BITS`.

use std::ops::{Add, Mul};

use itertools::Itertools;

use super::{
    Along, Id, Integer, IntegerMatrix, IntegerProgram, Node, Op, Parameters, Quantiser,
    view_sources,
};
use crate::vectorized;

/// Every magnitude is below `2^VALUE_BITS`.
pub const VALUE_BITS: u32 = 61;

/// `low..=high`. Arithmetic saturates, far beyond any value that is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("node {node}: {cause}")]
pub struct Unbounded {
    pub node: Id,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("its value may need {bits} bits, and the most is {VALUE_BITS}")]
    Overflow { bits: u32 },
    #[error("its divisor may be zero or negative")]
    Divisor,
    #[error("it may take the root of a negative number")]
    Root,
    #[error("its table has an entry of more than 31 bits")]
    Table,
    #[error("its id may name no row of the matrix")]
    Id,
}

/// An interval for each column of the nodes seen so far.
#[derive(Clone, Debug)]
pub struct Bounds {
    inputs: Vec<Interval>,
    keys: Interval,
    nodes: Vec<Vec<Interval>>,
}

impl Bounds {
    /// With an interval for each public column, and sequences of at most `most_keys` rows.
    pub fn new(inputs: Vec<Interval>, most_keys: usize) -> Self {
        Self { inputs, keys: Interval { low: 1, high: most_keys as i128 }, nodes: Vec::new() }
    }

    /// Takes in the nodes that a valid program has gained, up to the first that is unbounded.
    pub fn extend(
        &mut self,
        program: &IntegerProgram,
        parameters: &Parameters<i64>,
    ) -> Result<(), Unbounded> {
        for (id, node) in program.nodes.iter().enumerate().skip(self.nodes.len()) {
            let unbounded = |cause| Unbounded { node: id, cause };
            let columns = self.predict(program, parameters, node).map_err(unbounded)?;
            let bits = Interval::hull(&columns).bits();
            if bits > VALUE_BITS {
                return Err(unbounded(Cause::Overflow { bits }));
            }
            self.nodes.push(columns);
        }
        Ok(())
    }

    /// Forgets all but the first so many nodes.
    pub fn truncate(&mut self, nodes: usize) {
        self.nodes.truncate(nodes);
    }

    pub fn of(&self, id: Id) -> Interval {
        Interval::hull(&self.nodes[id])
    }

    pub fn columns(&self, id: Id) -> &[Interval] {
        &self.nodes[id]
    }

    /// The columns of a node whose operands have been taken in, however large they are.
    pub fn predict(
        &self,
        program: &IntegerProgram,
        parameters: &Parameters<i64>,
        node: &Node<i64, Integer>,
    ) -> Result<Vec<Interval>, Cause> {
        let operands = node.operands.iter().map(|&id| self.columns(id)).collect_vec();
        let (x, width) = (operands.first().copied().unwrap_or_default(), node.width);
        let columns = 0..width;
        Ok(match &node.op {
            &Op::Input { first } => self.inputs[first..][..width].to_vec(),
            &Op::Constant { first } => {
                columns.map(|column| parameters.constants[first + column].into()).collect()
            }
            &Op::Embed { matrix, column } => {
                let (ids, matrix) = (self.inputs[column], &parameters.matrices[matrix]);
                if ids.low < 0 || ids.high >= matrix.multipliers.len() as i128 {
                    return Err(Cause::Id);
                }
                vec![entries(matrix, width); width]
            }
            Op::Linear { factors, offset } => {
                let term = |column: usize, k: usize| operands[k][column] * factors[k].into();
                let terms = |column| (0..factors.len()).map(move |k| term(column, k));
                columns.map(|column| terms(column).fold((*offset).into(), Add::add)).collect()
            }
            Op::Mul if node.operands[0] == node.operands[1] => {
                x.iter().map(|x| x.square()).collect()
            }
            Op::Mul => spread_product(x, operands[1]).collect(),
            Op::View { shape, strides } => {
                view_sources(shape, strides).into_iter().map(|source| x[source]).collect()
            }
            Op::Concat => operands.concat(),
            Op::Spread | Op::Max(Along::Keys) => x.to_vec(),
            Op::Sum(Along::Keys) => x.iter().map(|&x| x * self.keys).collect(),
            &Op::Sum(Along::Run(run)) => sums(x.iter().copied(), run),
            &Op::Max(Along::Run(run)) => x.chunks(run).map(Interval::maximum).collect(),
            Op::Shortfall(Along::Keys) => x.iter().map(|x| x.short_of(*x)).collect(),
            &Op::Shortfall(Along::Run(run)) => {
                let runs = x.chunks(run).map(|run| (run, Interval::maximum(run)));
                runs.flat_map(|(run, most)| run.iter().map(move |x| x.short_of(most))).collect()
            }
            &Op::ArgMax { run } => vec![Interval::new(0, run as i64 - 1); width],
            &Op::MatMul { matrix } => {
                let [_, columns] = program.matrices[matrix];
                products(&parameters.matrices[matrix], x, columns)
            }
            Op::Scores => sums(spread_product(x, operands[1]), x.len() / width),
            Op::Mix => spread_product(operands[1], x).map(|term| term * self.keys).collect(),
            Op::Primitive(primitive) => primitive.bound(&operands, &parameters.constants)?,
        })
    }
}

/// Each of `right` multiplies a run of `left`.
fn spread_product(left: &[Interval], right: &[Interval]) -> impl Iterator<Item = Interval> {
    let runs = left.chunks(left.len() / right.len()).zip(right);
    runs.flat_map(|(run, &right)| run.iter().map(move |&left| left * right))
}

fn sums(terms: impl Iterator<Item = Interval>, run: usize) -> Vec<Interval> {
    terms.chunks(run).into_iter().map(|run| run.fold(0.into(), Add::add)).collect()
}

fn entries(matrix: &IntegerMatrix, columns: usize) -> Interval {
    let rows = matrix.map_rows(columns, |row, multiplier| {
        let (mut low, mut high) = (i16::MAX, i16::MIN);
        vectorized!(|simd| for &mantissa in row {
            (low, high) = (low.min(mantissa), high.max(mantissa));
        });
        Interval::new(low.into(), high.into()) * multiplier.into()
    });
    Interval::hull(&rows)
}

/// Treats the entries of a run alike, so that the matrix is read once.
fn products(matrix: &IntegerMatrix, runs: &[Interval], columns: usize) -> Vec<Interval> {
    let rows = matrix.map_rows(columns, |row, multiplier| {
        let (mut negative, mut positive) = (0i64, 0i64);
        vectorized!(|simd| for &mantissa in row {
            negative = negative.wrapping_add(mantissa.min(0).into());
            positive = positive.wrapping_add(mantissa.max(0).into());
        });
        [negative, positive].map(|sum| Interval::from(sum) * multiplier.into())
    });
    let pairs = runs.chunks(columns).map(Interval::hull).cartesian_product(&rows);
    pairs.map(|(x, &[negative, positive])| x * negative + x * positive).collect()
}

impl Integer {
    fn bound(self, operands: &[&[Interval]], constants: &[i64]) -> Result<Vec<Interval>, Cause> {
        let x = operands[0];
        match self {
            Self::Rescale(quantiser) => Ok(x.iter().map(|x| x.quantised(quantiser)).collect()),
            Self::Lookup { index, first } => {
                let table = &constants[first..][..1 << index.bits];
                if table.iter().any(|&entry| !(-1 << 30..1 << 30).contains(&entry)) {
                    return Err(Cause::Table);
                }
                let Interval { low, high } = Interval::hull(x).quantised(index);
                let [low, high] = [low, high].map(|end| (end as i64 - index.low) as usize);
                let read = table[low..=high].iter().map(|&entry| entry.into()).collect_vec();
                Ok(vec![Interval::hull(&read); x.len()])
            }
            Self::Divide if Interval::hull(operands[1]).low <= 0 => Err(Cause::Divisor),
            Self::Divide => {
                let pairs = x.iter().zip(operands[1]);
                Ok(pairs.map(|(x, &y)| x.corners(y, i128::div_euclid)).collect())
            }
            Self::Sqrt if Interval::hull(x).low < 0 => Err(Cause::Root),
            Self::Sqrt => Ok(x.iter().map(|x| x.rising(i128::isqrt)).collect()),
        }
    }
}

impl Interval {
    pub fn new(low: i64, high: i64) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    /// The least interval that holds all of these, of which there is at least one.
    pub fn hull(intervals: &[Self]) -> Self {
        let join = |a: Self, b: &Self| Self { low: a.low.min(b.low), high: a.high.max(b.high) };
        intervals.iter().fold(intervals[0], join)
    }

    pub fn contains(self, value: i64) -> bool {
        (self.low..=self.high).contains(&value.into())
    }

    pub fn magnitude(self) -> u128 {
        self.low.unsigned_abs().max(self.high.unsigned_abs())
    }

    /// Magnitudes are below `2^bits`.
    pub fn bits(self) -> u32 {
        u128::BITS - self.magnitude().leading_zeros()
    }

    fn maximum(intervals: &[Self]) -> Self {
        let join = |a: Self, b: &Self| Self { low: a.low.max(b.low), high: a.high.max(b.high) };
        intervals.iter().fold(intervals[0], join)
    }

    fn short_of(self, maximum: Self) -> Self {
        Self { low: 0, high: maximum.high - self.low }
    }

    fn square(self) -> Self {
        let Self { low, high } = self * self;
        Self { low: low.max(0), high }
    }

    fn quantised(self, quantiser: Quantiser) -> Self {
        self.rising(|end| quantiser.apply(end as i64).into())
    }

    fn rising(self, function: impl Fn(i128) -> i128) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    /// For an operation that is monotone in each operand while the other is held.
    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let [a, b] = [self.low, self.high].map(|end| operation(end, other.low));
        let [c, d] = [self.low, self.high].map(|end| operation(end, other.high));
        Self { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) }
    }
}

impl From<i64> for Interval {
    fn from(value: i64) -> Self {
        Self::new(value, value)
    }
}

impl Add for Interval {
    type Output = Self;

    /// An end that has overflowed must not come back, so it spoils the whole interval.
    fn add(self, other: Self) -> Self {
        match (self.low.checked_add(other.low), self.high.checked_add(other.high)) {
            (Some(low), Some(high)) if self.bits().max(other.bits()) < i128::BITS - 1 => {
                Self { low, high }
            }
            _ => Self { low: i128::MIN, high: i128::MAX },
        }
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.corners(other, i128::saturating_mul)
    }
}
