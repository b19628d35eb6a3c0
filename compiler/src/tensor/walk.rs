//! Strided views that compose, so that a chain of slices, reshapes and transposes moves no data.

use super::row_major_steps;

/// One digit of a mixed-radix index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub length: usize,
    pub step: usize,
}

/// Where each element of a tensor lies, in row-major order: at `offset + Σ step · digit`.
///
/// A walk has no shape, so a reshape leaves it as it is. No axis has length 1, and no two
/// neighbours could be one, so walks over the same elements in the same order are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Walk {
    pub offset: usize,
    axes: Vec<Axis>,
}

impl Axis {
    pub fn zip(shape: &[usize], steps: &[usize]) -> Vec<Self> {
        shape.iter().zip(steps).map(|(&length, &step)| Self { length, step }).collect()
    }

    pub fn row_major(shape: &[usize]) -> Vec<Self> {
        Self::zip(shape, &row_major_steps(shape))
    }
}

impl Walk {
    pub fn new(offset: usize, given: impl IntoIterator<Item = Axis>) -> Self {
        let mut axes: Vec<Axis> = Vec::new();
        for axis in given.into_iter().filter(|axis| axis.length != 1) {
            let outer = axes.pop_if(|outer| Some(outer.step) == axis.step.checked_mul(axis.length));
            axes.push(Axis { length: outer.map_or(1, |outer| outer.length) * axis.length, ..axis });
        }
        Self { offset, axes }
    }

    /// The first `length` elements, in order.
    pub fn plain(length: usize) -> Self {
        Self::new(0, [Axis { length, step: 1 }])
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    pub fn size(&self) -> usize {
        self.axes.iter().map(|axis| axis.length).product()
    }

    /// The furthest element.
    pub fn last(&self) -> usize {
        self.offset + self.axes.iter().map(|axis| (axis.length - 1) * axis.step).sum::<usize>()
    }

    /// The walk of a view of this one's elements, if strides can express it.
    pub fn then(&self, offset: usize, view: &[Axis]) -> Option<Self> {
        let (offset, groups) = self.split(offset, view)?;
        Some(Self::new(offset, groups.concat()))
    }

    /// Like [`Self::then`], but gives the digits that each of the view's axes turns into.
    pub fn split(&self, offset: usize, view: &[Axis]) -> Option<(usize, Vec<Vec<Axis>>)> {
        let lengths: Vec<_> = self.axes.iter().map(|axis| axis.length).collect();
        let places = Axis::row_major(&lengths);
        let digits = |index: usize| places.iter().map(move |at| index / at.step % at.length);
        let distance = |index| digits(index).zip(&self.axes).map(|(d, axis)| d * axis.step).sum();
        let mut reach: Vec<_> = digits(offset).collect();
        let mut groups = Vec::new();
        for &(mut rest) in view {
            let mut group = Vec::new();
            while rest.length > 1 {
                // An axis that runs through the whole of a digit goes on in the next.
                let around = places.iter().map(|at| at.step * at.length).rfind(|&n| n > rest.step);
                let period = around.filter(|n| n.is_multiple_of(rest.step)).map(|n| n / rest.step);
                let length =
                    period.filter(|&n| rest.length.is_multiple_of(n)).unwrap_or(rest.length);
                reach
                    .iter_mut()
                    .zip(digits(rest.step))
                    .for_each(|(far, d)| *far += d * (length - 1));
                group.insert(0, Axis { length, step: distance(rest.step) });
                rest = Axis { length: rest.length / length, step: rest.step * length };
            }
            groups.push(group);
        }
        let carries = reach.iter().zip(&lengths).any(|(far, length)| far >= length);
        (!carries).then(|| (self.offset + distance(offset), groups))
    }

    pub fn gather<T: Copy>(&self, from: &[T]) -> Vec<T> {
        let mut out = Vec::with_capacity(self.size());
        gather(&from[self.offset..], &self.axes, &mut out);
        out
    }
}

/// Rows that a transpose fills together, so that it uses the whole of each cache line it reads.
const TILE: usize = 16;

fn gather<T: Copy>(from: &[T], axes: &[Axis], out: &mut Vec<T>) {
    match *axes {
        [] => out.push(from[0]),
        [Axis { length, step: 1 }] => out.extend_from_slice(&from[..length]),
        [Axis { length, step }] => out.extend((0..length).map(|i| from[i * step])),
        [Axis { length: rows, step: 1 }, Axis { length, step }] => {
            for first in (0..rows).step_by(TILE) {
                let (start, count) = (out.len(), TILE.min(rows - first));
                out.resize(start + count * length, from[0]);
                for column in 0..length {
                    let values = &from[first + column * step..][..count];
                    let slots = out[start + column..].iter_mut().step_by(length);
                    slots.zip(values).for_each(|(slot, &value)| *slot = value);
                }
            }
        }
        [Axis { length, step }, ..] => {
            (0..length).for_each(|i| gather(&from[i * step..], &axes[1..], out));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn naive(offset: usize, axes: &[Axis]) -> Vec<usize> {
        axes.iter().fold(vec![offset], |starts, &Axis { length, step }| {
            starts.iter().flat_map(|start| (0..length).map(move |i| start + i * step)).collect()
        })
    }

    #[test]
    fn a_composed_walk_reads_what_its_two_views_read() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut view = || {
            let rank = rng.random_range(0..4);
            let mut pick = |choices: &[usize]| *choices.choose(&mut rng).unwrap();
            let axis = |_| Axis {
                length: pick(&[1, 2, 3, 4, 6, 18]),
                step: pick(&[0, 1, 1, 2, 3, 4, 6, 7, 12]),
            };
            let axes: Vec<_> = (0..rank).map(axis).collect();
            (pick(&[0, 0, 1, 6]), axes)
        };
        let identity: Vec<_> = (0..1000).collect();
        let mut composed = 0;
        for _ in 0..20_000 {
            let ((offset, axes), (second_offset, second)) = (view(), view());
            let (first, between) = (Walk::new(offset, axes.clone()), naive(offset, &axes));
            assert_eq!(first.gather(&identity), between);
            let expected: Option<Vec<_>> =
                naive(second_offset, &second).iter().map(|&at| between.get(at).copied()).collect();
            if let Some(expected) = expected
                && let Some(walk) = first.then(second_offset, &second)
            {
                assert_eq!(naive(walk.offset, walk.axes()), expected, "{first:?} {second:?}");
                composed += 1;
            }
        }
        assert!(composed > 3000, "{composed}");
    }

    #[test]
    fn two_transposes_cancel() {
        let once = Walk::plain(15).then(0, &Axis::zip(&[5, 3], &[1, 5])).unwrap();
        assert_eq!(once.then(0, &Axis::zip(&[3, 5], &[1, 3])), Some(Walk::plain(15)));
    }
}
