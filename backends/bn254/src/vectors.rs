//! Plain arithmetic on long vectors of scalars, spread over threads.

use std::ops::Range;

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;

const TASK: usize = 1 << 11;

/// Part of the table of `eq(point, ·)`, in time that follows the part's length.
pub fn eq_range(point: &[Fr], range: Range<usize>) -> Vec<Fr> {
    let Some((&last, rest)) = point.split_last() else {
        return vec![Fr::ONE; range.len()];
    };
    let parents = eq_range(rest, range.start / 2..range.end.div_ceil(2));
    let split = |&parent: &Fr| {
        let high = parent * last;
        [parent - high, high]
    };
    let children: Vec<_> = parents.par_iter().with_min_len(TASK).map(split).collect();
    let mut table = children.into_flattened();
    table.drain(..range.start % 2);
    table.truncate(range.len());
    table
}

/// The longer operand's excess counts for nothing.
pub fn dot(a: &[Fr], b: &[Fr]) -> Fr {
    let part = |(a, b): (&[Fr], &[Fr])| a.iter().zip(b).map(|(a, b)| *a * b).sum::<Fr>();
    a.par_chunks(TASK).zip(b.par_chunks(TASK)).map(part).sum()
}

pub fn add_scaled(sums: &mut [Fr], scale: Fr, terms: &[Fr]) {
    let scaled = |&term| if scale == Fr::ONE { term } else { scale * term };
    sums.par_iter_mut().zip(terms).with_min_len(TASK).for_each(|(sum, term)| *sum += scaled(term));
}

/// Each of `factors` times its own run of `entries`.
pub fn scale_runs(entries: &[Fr], factors: &[Fr]) -> Vec<Fr> {
    let run = entries.len() / factors.len();
    let scaled = |(at, entry): (usize, &Fr)| factors[at / run] * entry;
    entries.par_iter().enumerate().with_min_len(TASK).map(scaled).collect()
}

/// The transpose of a gather: each of `length` places gets the sum of the weights that name it.
pub fn scatter(length: usize, weights: impl IntoIterator<Item = (usize, Fr)>) -> Vec<Fr> {
    let mut sums = vec![Fr::ZERO; length];
    weights.into_iter().for_each(|(place, weight)| sums[place] += weight);
    sums
}

#[cfg(test)]
mod tests {
    use vhec_core::multilinear::eq_table;

    use super::*;
    use crate::field::Scalars;

    #[test]
    fn every_range_of_eq_is_a_slice_of_its_table() {
        let point = [3, 5, 7, 11].map(Fr::from);
        let table = eq_table(&Scalars, &point);
        for (start, end) in (0..16).flat_map(|start| (start + 1..=16).map(move |end| (start, end)))
        {
            assert_eq!(eq_range(&point, start..end), table[start..end]);
        }
    }
}
