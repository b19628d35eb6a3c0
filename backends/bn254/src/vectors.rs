//! Plain arithmetic on long vectors of scalars, spread over threads.

use std::ops::Range;

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;
use vhec_core::multilinear::eq_table;

use crate::field::{Scalars, slices};

const TASK: usize = 1 << 12;

/// Part of the table of `eq(point, ·)`, in time that follows the part's length.
pub fn eq_range(point: &[Fr], range: Range<usize>) -> Vec<Fr> {
    if point.is_empty() {
        return vec![Fr::ONE; range.len()];
    }
    // The table is the outer product of two shorter ones.
    let variables = (range.len().max(4).ilog2() as usize / 2).min(point.len());
    let (high, low) = point.split_at(point.len() - variables);
    let (run, low) = (1 << variables, eq_table(&Scalars, low));
    let high = eq_range(high, range.start / run..range.end.div_ceil(run));
    let mut table = vec![Fr::ZERO; high.len() * run];
    let runs = table.par_chunks_mut(run).zip(high).with_min_len(TASK.div_ceil(run));
    runs.for_each(|(entries, high)| slices::add_scaled(entries, high, &low));
    table.drain(..range.start % run);
    table.truncate(range.len());
    table
}

/// The longer operand's excess counts for nothing.
pub fn dot(a: &[Fr], b: &[Fr]) -> Fr {
    a.par_chunks(TASK).zip(b.par_chunks(TASK)).map(|(a, b)| slices::dot(a, b)).sum()
}

pub fn add_scaled(sums: &mut [Fr], scale: Fr, terms: &[Fr]) {
    let tasks = sums.par_chunks_mut(TASK).zip(terms.par_chunks(TASK));
    tasks.for_each(|(sums, terms)| slices::add_scaled(sums, scale, terms));
}

/// Each of `factors` times its own run of `entries`.
pub fn scale_runs(entries: &[Fr], factors: &[Fr]) -> Vec<Fr> {
    let mut products = repeat_each(factors, entries.len() / factors.len());
    let tasks = products.par_chunks_mut(TASK).zip(entries.par_chunks(TASK));
    tasks.for_each(|(products, entries)| slices::multiply(products, entries));
    products
}

pub fn repeat_each(entries: &[Fr], times: usize) -> Vec<Fr> {
    let mut repeated = Vec::with_capacity(entries.len() * times);
    entries.iter().for_each(|&entry| repeated.extend(std::iter::repeat_n(entry, times)));
    repeated
}

/// The transpose of a gather: each of `length` places gets the sum of the weights that name it.
pub fn scatter(length: usize, weights: impl IntoIterator<Item = (usize, Fr)>) -> Vec<Fr> {
    let mut sums = vec![Fr::ZERO; length];
    weights.into_iter().for_each(|(place, weight)| sums[place] += weight);
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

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
