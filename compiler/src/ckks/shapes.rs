//! The linear map of each tensor operation, in closed form.

use std::sync::Arc;

use itertools::Itertools;

use super::map::{Entry, Map};
use crate::layered::{Strides, Wiring};
use crate::tensor::{row_major_steps, size};

/// A batch of different matrices has no closed form, so its terms are listed, up to this many.
const MAX_LISTED: usize = 1 << 23;

/// Copies or adds wires. An axis is its length, its step in the result, and its step in the operand.
fn moving(
    axes: impl IntoIterator<Item = (usize, usize, usize)>,
    offsets: (usize, usize),
    widths: (usize, usize),
) -> Arc<Map> {
    // One spelling for each map, so that equal maps compare equal.
    let axes = axes.into_iter().filter(|axis| axis.0 > 1).coalesce(|outer, inner| {
        let continues = outer.1 == inner.0 * inner.1 && outer.2 == inner.0 * inner.2;
        if continues { Ok((outer.0 * inner.0, inner.1, inner.2)) } else { Err((outer, inner)) }
    });
    let (shape, to, from) = axes.pad_using(1, |_| (1, 1, 1)).multiunzip();
    let to = Strides { offset: offsets.0, steps: to };
    let from = Strides { offset: offsets.1, steps: from };
    Map::new(Wiring::Strided { shape, to, from, factor: 1.0 }, widths)
}

pub fn scalar(width: usize, factor: f64) -> Arc<Map> {
    Map::new(Wiring::identity(width, factor), (width, width))
}

pub fn diagonal(factors: &[f64]) -> Arc<Map> {
    let entries =
        factors.iter().enumerate().map(|(at, &factor)| Entry { to: at, from: at, factor });
    Map::merge(entries.collect(), (factors.len(), factors.len())).map
}

pub fn view(shape: &[usize], view: &Strides, operand: &[usize]) -> Arc<Map> {
    let axes = itertools::izip!(shape.iter().copied(), row_major_steps(shape), view.steps.clone());
    moving(axes, (0, view.offset), (size(shape), size(operand)))
}

pub fn sum(operand: &[usize], axis: usize) -> Arc<Map> {
    let (outer, length, inner) =
        (size(&operand[..axis]), operand[axis], size(&operand[axis + 1..]));
    let axes = [(outer, inner, length * inner), (inner, 1, 1), (length, 0, inner)];
    moving(axes, (0, 0), (outer * inner, size(operand)))
}

/// What puts each part in its place.
pub fn concat<'a>(
    shape: &[usize],
    axis: usize,
    parts: impl Iterator<Item = &'a [usize]>,
) -> impl Iterator<Item = Arc<Map>> {
    parts.scan(0, move |start, part| {
        let run = size(&part[axis..]);
        let axes = [(size(&shape[..axis]), size(&shape[axis..]), run), (run, 1, 1)];
        *start += run;
        Some(moving(axes, (*start - run, 0), (size(shape), size(part))))
    })
}

/// `[batch, m, k] @ [batch, k, n]`.
pub struct MatMul {
    batch: usize,
    m: usize,
    k: usize,
    n: usize,
}

impl MatMul {
    pub fn new(left: &[usize], right: &[usize]) -> Self {
        let rank = left.len();
        Self {
            batch: size(&left[..rank - 2]),
            m: left[rank - 2],
            k: left[rank - 1],
            n: right[rank - 1],
        }
    }

    pub fn term_count(&self) -> usize {
        size(&[self.batch, self.m, self.k, self.n])
    }

    /// The map of the right operand, when the left is constant.
    pub fn by_left(&self, left: &[f64]) -> Option<Arc<Map>> {
        self.by_blocks(left.to_vec(), 1, self.m, self.n)
    }

    /// The map of the left operand, when the right is constant.
    pub fn by_right(&self, right: &[f64]) -> Option<Arc<Map>> {
        let &Self { m, k, n, .. } = self;
        let transposed =
            right.chunks(k * n).flat_map(|block| (0..n * k).map(|at| block[at % k * n + at / k]));
        self.by_blocks(transposed.collect(), m, n, 1)
    }

    /// Each batch has a `rows × k` block, which acts on the middle axis of `[outer, k, inner]`.
    fn by_blocks(
        &self,
        blocks: Vec<f64>,
        outer: usize,
        rows: usize,
        inner: usize,
    ) -> Option<Arc<Map>> {
        let (columns, all) = (self.k, self.batch * outer);
        let widths = (all * rows * inner, all * columns * inner);
        let matrix = |outer, block: &[f64]| Wiring::Matrix {
            outer,
            rows,
            columns,
            inner,
            entries: block.to_vec(),
        };
        let blocks = blocks.chunks(rows * columns);
        if let Ok(block) = blocks.clone().all_equal_value() {
            return Some(Map::new(matrix(all, block), widths));
        }
        if self.term_count() > MAX_LISTED {
            return None;
        }
        let mut entries = Vec::with_capacity(self.term_count());
        for (batch, block) in blocks.enumerate() {
            let before = batch * outer * inner;
            matrix(outer, block).for_each(|Entry { to, from, factor }| {
                entries.push(Entry {
                    to: before * rows + to,
                    from: before * columns + from,
                    factor,
                });
            });
        }
        Some(Map::merge(entries, widths).map)
    }

    /// Repeats the left operand (side 0) or the right over the index `[batch, m, k, n]`.
    pub fn spread(&self, side: usize) -> Arc<Map> {
        let &Self { batch, m, k, n } = self;
        let steps = if side == 0 { vec![m * k, k, 1, 0] } else { vec![k * n, 0, n, 1] };
        view(
            &[batch, m, k, n],
            &Strides { offset: 0, steps },
            &[batch, k, if side == 0 { m } else { n }],
        )
    }

    /// Sums that index over `k`.
    pub fn total(&self) -> Arc<Map> {
        sum(&[self.batch, self.m, self.k, self.n], 2)
    }
}
