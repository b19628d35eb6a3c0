//! What each operation computes, written once for numbers and for intervals.

use std::ops::{Add, Mul, Sub};

use super::Op;
use crate::tensor::{Tensor, size};

pub trait Element: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const ZERO: Self;

    fn square(self) -> Self {
        self * self
    }
}

impl Element for f64 {
    const ZERO: Self = 0.0;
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
        Op::View(view) => gather(&first[view.offset..], shape, &view.steps, &mut out),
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
    }
    out
}

pub fn on_tensors(op: &Op, shape: &[usize], operands: &[&Tensor]) -> Tensor {
    if *op == Op::Reshape {
        return operands[0].clone().reshaped(shape.to_vec());
    }
    let operands: Vec<_> =
        operands.iter().map(|tensor| (tensor.shape(), tensor.values())).collect();
    Tensor::new(shape.to_vec(), apply(op, shape, &operands))
}

fn gather<T: Copy>(from: &[T], shape: &[usize], steps: &[usize], out: &mut Vec<T>) {
    match *shape {
        [] => out.push(from[0]),
        [length] => out.extend((0..length).map(|i| from[i * steps[0]])),
        [length, ..] => {
            (0..length).for_each(|i| gather(&from[i * steps[0]..], &shape[1..], &steps[1..], out));
        }
    }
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
