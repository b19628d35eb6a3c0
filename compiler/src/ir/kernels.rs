//! What each operation computes, written once for numbers and for intervals.

use std::ops::{Add, Div, Mul, Sub};

use super::Op;
use crate::layered::Strides;
use crate::rowwise::Function;
use crate::tensor::{Axis, Tensor, Walk, size};

pub trait Element:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const ZERO: Self;

    fn exactly(value: f64) -> Self;
    fn square(self) -> Self;
    fn apply(self, function: Function) -> Self;
    fn less(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn argmax(lane: &[Self]) -> Self;
    fn softmax(lane: &[Self], mask: &[Self]) -> Vec<Self>;
    /// The element of `column` at `index`.
    fn pick(column: impl Iterator<Item = Self>, index: Self) -> Self;
}

impl Element for f64 {
    const ZERO: Self = 0.0;

    fn exactly(value: f64) -> Self {
        value
    }

    fn square(self) -> Self {
        self * self
    }

    fn apply(self, function: Function) -> Self {
        function.apply(self)
    }

    fn less(self, other: Self) -> Self {
        (self < other).into()
    }

    fn max(self, other: Self) -> Self {
        f64::max(self, other)
    }

    fn argmax(lane: &[Self]) -> Self {
        (0..lane.len()).fold(0, |best, i| if lane[i] > lane[best] { i } else { best }) as f64
    }

    fn softmax(lane: &[Self], mask: &[Self]) -> Vec<Self> {
        let kept = || lane.iter().zip(mask).map(|(&x, &keep)| (keep != 0.0).then_some(x));
        let peak = kept().flatten().fold(f64::NEG_INFINITY, f64::max);
        let weights: Vec<_> = kept().map(|x| x.map_or(0.0, |x| libm::exp(x - peak))).collect();
        // Only a lane that is wholly masked sums to less than 1.
        let total = weights.iter().sum::<f64>().max(1.0);
        weights.iter().map(|weight| weight / total).collect()
    }

    fn pick(mut column: impl Iterator<Item = Self>, index: Self) -> Self {
        column.nth(index as usize).unwrap_or(f64::NAN)
    }
}

/// A shape, and its elements in row-major order.
pub type Operand<'a, T> = (&'a [usize], &'a [T]);

/// The result of an operation that has operands. An `assume` is left to the caller to check.
pub fn apply<T: Element>(op: &Op, shape: &[usize], operands: &[Operand<T>]) -> Vec<T> {
    let mut out = Vec::with_capacity(size(shape));
    if size(shape) == 0 {
        return out;
    }
    let (first_shape, first) = operands[0];
    let pairs = || first.iter().zip(operands[1].1);
    match op {
        Op::Input(_) | Op::Constant(_) => unreachable!("a leaf has no operands"),
        Op::Add => out.extend(pairs().map(|(&a, &b)| a + b)),
        Op::Sub => out.extend(pairs().map(|(&a, &b)| a - b)),
        Op::Mul if std::ptr::eq(first, operands[1].1) => {
            out.extend(first.iter().map(|a| a.square()));
        }
        Op::Mul => out.extend(pairs().map(|(&a, &b)| a * b)),
        Op::Assume(_) | Op::Reshape => out.extend_from_slice(first),
        Op::View(view) => return walk(shape, view).gather(first),
        Op::MatMul | Op::Sum { .. } if first.is_empty() => out.resize(size(shape), T::ZERO),
        Op::MatMul => {
            let (m, n) = (shape[shape.len() - 2], shape[shape.len() - 1]);
            let k = first_shape[shape.len() - 1];
            for (left, right) in first.chunks(m * k).zip(operands[1].1.chunks(k * n)) {
                left.chunks(k).for_each(|row| row_times_matrix(row, right, n, &mut out));
            }
        }
        &Op::Sum { axis } => {
            let inner = size(&first_shape[axis + 1..]);
            out.resize(size(shape), T::ZERO);
            for (sums, block) in out.chunks_mut(inner).zip(first.chunks(first_shape[axis] * inner))
            {
                for row in block.chunks(inner) {
                    sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum = *sum + x);
                }
            }
        }
        &Op::Concat { axis } => {
            for outer in 0..size(&shape[..axis]) {
                for (part_shape, part) in operands {
                    let run = size(&part_shape[axis..]);
                    out.extend_from_slice(&part[outer * run..][..run]);
                }
            }
        }
        &Op::Function(function) => out.extend(first.iter().map(|x| x.apply(function))),
        Op::Div => out.extend(pairs().map(|(&a, &b)| a / b)),
        Op::Less => out.extend(pairs().map(|(&a, &b)| a.less(b))),
        &Op::Max { axis } => {
            let lanes = lanes(first_shape, axis).map(|lane| lane.gather(first));
            out.extend(lanes.filter_map(|lane| lane.into_iter().reduce(T::max)));
        }
        &Op::ArgMax { axis } => {
            out.extend(lanes(first_shape, axis).map(|lane| T::argmax(&lane.gather(first))));
        }
        &Op::Softmax { axis } => {
            out.resize(size(shape), T::ZERO);
            for lane in lanes(shape, axis) {
                let all = || vec![T::exactly(1.0); shape[axis]];
                let mask = operands.get(1).map_or_else(all, |mask| lane.gather(mask.1));
                let slots = out[lane.offset..].iter_mut().step_by(size(&shape[axis + 1..]));
                slots.zip(T::softmax(&lane.gather(first), &mask)).for_each(|(slot, x)| *slot = x);
            }
        }
        Op::Gather => {
            let width = size(&first_shape[1..]);
            for &index in operands[1].1 {
                let column = |at: usize| first[at..].iter().step_by(width).copied();
                out.extend((0..width).map(|at| T::pick(column(at), index)));
            }
        }
        Op::Positions => out.extend((0..first.len()).map(|at| T::exactly(at as f64))),
        Op::Causal => {
            let n = first.len();
            out.extend((0..n * n).map(|at| T::exactly((at % n <= at / n).into())));
        }
    }
    out
}

pub fn on_tensors(op: &Op, shape: &[usize], operands: &[&Tensor]) -> Tensor {
    match op {
        Op::Reshape => return operands[0].clone().reshaped(shape.to_vec()),
        Op::View(view) => return operands[0].view(&walk(shape, view), shape.to_vec()),
        _ => {}
    }
    let operands: Vec<_> =
        operands.iter().map(|tensor| (tensor.shape(), tensor.values())).collect();
    Tensor::new(shape.to_vec(), apply(op, shape, &operands))
}

pub fn walk(shape: &[usize], view: &Strides) -> Walk {
    Walk::new(view.offset, Axis::zip(shape, &view.steps))
}

/// The runs along an axis, in the order of the other axes.
fn lanes(shape: &[usize], axis: usize) -> impl Iterator<Item = Walk> {
    let (length, step) = (shape[axis], size(&shape[axis + 1..]));
    let start = move |lane: usize| lane / step * step * length + lane % step;
    (0..size(shape) / length).map(move |lane| Walk::new(start(lane), [Axis { length, step }]))
}

fn row_times_matrix<T: Element>(row: &[T], matrix: &[T], columns: usize, out: &mut Vec<T>) {
    if columns == 1 {
        return out.push(dot(row, matrix));
    }
    let start = out.len();
    out.resize(start + columns, T::ZERO);
    for (&factor, terms) in row.iter().zip(matrix.chunks(columns)) {
        out[start..].iter_mut().zip(terms).for_each(|(sum, &x)| *sum = *sum + factor * x);
    }
}

/// Four running sums, so that each addition need not wait for the last.
fn dot<T: Element>(left: &[T], right: &[T]) -> T {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let mut sums = [T::ZERO; 4];
    for (a, b) in left.iter().zip(right) {
        for lane in 0..4 {
            sums[lane] = sums[lane] + a[lane] * b[lane];
        }
    }
    let total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    left_rest.iter().zip(right_rest).fold(total, |total, (&a, &b)| total + a * b)
}
