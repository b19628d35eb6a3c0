//! How the honest prover finds each piece of advice.

use vhec_compiler::rowwise::{Along, Layout, Primitive, Table};

use crate::constraints::{Hint, Step};

impl Primitive<i64> for Step {
    fn apply(&self, operands: &[&Table<i64>], constants: &[i64]) -> Table<i64> {
        let x = operands[0];
        let hint = match *self {
            Self::Advice(hint, _) => hint,
            Self::Noise | Self::Sealed(_) => return x.clone(),
            Self::SumOfLater { run } => return sums_of_later(x, run),
        };
        match hint {
            Hint::Operand => x.clone(),
            Hint::Result(primitive) => primitive.apply(operands, constants),
            Hint::Remainder { shift } => x.map(move |x| x & ((1 << shift) - 1)),
            Hint::Below(range) => x.map(move |x| range.low.saturating_sub(x >> range.shift).max(0)),
            Hint::Above(range) => {
                x.map(move |x| (x >> range.shift).saturating_sub(range.high()).max(0))
            }
            Hint::Entry { low, first } => x.map(move |index| {
                let entry = constants[first..].get(index.wrapping_sub(low) as usize);
                entry.map_or(0, |entry| entry - constants[first])
            }),
        }
    }
}

fn sums_of_later(x: &Table<i64>, run: usize) -> Table<i64> {
    let mut sums = x.clone();
    for run in sums.values.chunks_mut(run) {
        let later = |sum: i64, entry: &mut i64| sum.wrapping_add(std::mem::replace(entry, sum));
        run.iter_mut().rev().fold(0, later);
    }
    sums
}

/// Leaves 1 at the first zero among the entries that a reduction brings together, and 0 elsewhere.
pub fn mark_first_zeros(table: &mut Table<i64>, along: Along, layout: &Layout) {
    fn mark<'a>(entries: impl Iterator<Item = &'a mut i64>) {
        let mut is_first = true;
        for entry in entries {
            *entry = i64::from(is_first && *entry == 0);
            is_first &= *entry == 0;
        }
    }
    let (width, mut rest) = (table.width, &mut table.values[..]);
    match along {
        Along::Run(run) => rest.chunks_mut(run).for_each(|run| mark(run.iter_mut())),
        Along::Keys => {
            for keys in layout.keys() {
                let pairs = rest.split_off_mut(..keys.len() * width).unwrap_or_default();
                (0..width).for_each(|column| mark(pairs.iter_mut().skip(column).step_by(width)));
            }
        }
    }
}
