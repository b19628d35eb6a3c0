//! A linear gate under one modulus: a modular matrix product on one row of blocks.
//!
//! Quantised weights are small, so their products with residues are exact in a double: one fused
//! multiply-add each, and a reduction only when the sum could pass 2^53. Large factors take four
//! operations each.

use std::ops::Range;

use vhec_compiler::ckks::SLOT_DEGREE;
use vhec_compiler::layered::{Circuit, Integer, SparseEntry, TableId, Wiring, WiringId};
use vhec_core::simd::Simd;
use vhec_core::vectorized;

use crate::arithmetic::{Lanes, Prime, ProductSum, Vector, fma, splat};
use crate::ring::Block;

/// Sixteen products of a centred and a reduced number stay below 2^99.
const LARGE_PER_RUN: usize = 16;

pub struct LinearMap {
    prime: Prime,
    bias: Vec<f64>,
    parts: Vec<Part>,
}

/// One wiring. A matrix is listed once, however often it repeats over a tensor's other axes.
struct Part {
    table: TableId,
    /// The first wire that each repeat writes and reads.
    repeats: Vec<(usize, usize)>,
    /// The wire to read, and its centred factor.
    terms: Vec<(usize, f64)>,
    runs: Vec<Run>,
}

/// Terms for one wire that are added up before a reduction.
struct Run {
    to: usize,
    is_small: bool,
    terms: Range<usize>,
}

impl LinearMap {
    pub fn new(
        prime: Prime,
        circuit: &Circuit,
        terms: &[(WiringId, TableId)],
        bias: &[Integer],
        divisor: u64,
    ) -> Self {
        let reciprocal = prime.inverse(divisor % prime.value);
        let divided = |integer| prime.centred(prime.mul(prime.residue(integer), reciprocal));
        let part = |&(wiring, table): &(WiringId, TableId)| {
            Part::new(&prime, table, &circuit.wirings[wiring].map(divided))
        };
        let bias = bias.iter().copied().map(divided).collect();
        Self { prime, bias, parts: terms.iter().map(part).collect() }
    }

    /// An upper bound on the bytes that a wiring takes in a map.
    pub fn memory(wiring: &Wiring) -> usize {
        let terms = match wiring {
            Wiring::Matrix { outer, inner, entries, .. } => entries.len() + outer * inner,
            _ => wiring.term_count(),
        };
        terms * (size_of::<(usize, f64)>() + size_of::<Run>())
    }

    /// `rows` has a row of each table.
    pub fn apply(&self, rows: &[&[Block]], out: &mut [Block]) {
        out.fill(Block::default());
        // A constant polynomial is that constant in every slot.
        out.iter_mut().zip(&self.bias).for_each(|(out, &bias)| out[0].0.fill(bias));
        for part in &self.parts {
            for &(to, from) in &part.repeats {
                part.add(self.prime, &rows[part.table][from..], &mut out[to..]);
            }
        }
    }
}

impl Part {
    fn new(prime: &Prime, table: TableId, wiring: &Wiring<f64>) -> Self {
        let (mut entries, mut repeats) = (Vec::new(), vec![(0, 0)]);
        if let &Wiring::Matrix { outer, rows, columns, inner, entries: ref factors } = wiring {
            let entry = |(at, &factor)| SparseEntry {
                to: at / columns * inner,
                from: at % columns * inner,
                factor,
            };
            entries.extend((0..).zip(factors).map(entry));
            let repeat = |at| [rows, columns].map(|span| at / inner * span * inner + at % inner);
            repeats = (0..outer * inner).map(|at| repeat(at).into()).collect();
        } else {
            wiring.for_each(|entry| entries.push(entry));
        }

        // The most that small factors may add up to. The sum so far counts as one more term.
        let capacity = ((1u64 << 53) / (prime.value / 4 * 3 + 3) - 1) as f64;
        let kind = |entry: &SparseEntry<f64>| (entry.to, entry.factor.abs() <= capacity);
        entries.retain(|entry| entry.factor != 0.0);
        entries.sort_by_key(kind);

        let (mut runs, mut load) = (Vec::<Run>::new(), 0.0);
        for (at, entry) in entries.iter().enumerate() {
            let (to, is_small) = kind(entry);
            load += entry.factor.abs();
            let has_room = |run: &Run| {
                if is_small { load <= capacity } else { run.terms.len() < LARGE_PER_RUN }
            };
            match runs.last_mut() {
                Some(run) if (run.to, run.is_small) == (to, is_small) && has_room(run) => {
                    run.terms.end += 1
                }
                _ => {
                    load = entry.factor.abs();
                    runs.push(Run { to, is_small, terms: at..at + 1 });
                }
            }
        }
        let terms = entries.iter().map(|entry| (entry.from, entry.factor)).collect();
        Self { table, repeats, terms, runs }
    }

    fn add(&self, prime: Prime, row: &[Block], out: &mut [Block]) {
        vectorized!(|simd| for run in &self.runs {
            let (out, terms) = (&mut out[run.to], &self.terms[run.terms.clone()]);
            let sums = if run.is_small {
                small_sums(simd, terms, row)
            } else {
                large_sums(simd, &prime, terms, row)
            };
            for t in 0..SLOT_DEGREE {
                out[t] = Lanes::store(prime.reduce(out[t].load(simd) + sums[t]));
            }
        });
    }
}

#[inline(always)]
fn small_sums<S: Simd>(simd: S, terms: &[(usize, f64)], row: &[Block]) -> [Vector<S>; SLOT_DEGREE] {
    let mut sums = [splat(simd, 0.0); SLOT_DEGREE];
    for &(from, factor) in terms {
        for (sum, lanes) in sums.iter_mut().zip(&row[from]) {
            *sum = fma(lanes.load(simd), splat(simd, factor), *sum);
        }
    }
    sums
}

#[inline(always)]
fn large_sums<S: Simd>(
    simd: S,
    prime: &Prime,
    terms: &[(usize, f64)],
    row: &[Block],
) -> [Vector<S>; SLOT_DEGREE] {
    let mut sums = [splat(simd, 0.0); SLOT_DEGREE];
    let mut products = [ProductSum::new(sums[0]); SLOT_DEGREE];
    for &(from, factor) in terms {
        for (products, lanes) in products.iter_mut().zip(&row[from]) {
            products.add(lanes.load(simd), splat(simd, factor));
        }
    }
    for (sum, products) in sums.iter_mut().zip(&products) {
        *sum = products.reduce(prime);
    }
    sums
}
