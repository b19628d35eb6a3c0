//! A linear gate under one modulus: a modular matrix product on one row of blocks.
//!
//! Quantised weights are small, so their products with residues are exact in a double: one fused
//! multiply-add each, and a reduction only when the sum could pass 2^53. Large factors take four
//! operations each.

use vhec_compiler::ckks::SLOT_DEGREE;
use vhec_compiler::layered::{Circuit, Integer, TableId, WiringId};
use vhec_core::simd::Simd;
use vhec_core::vectorized;

use crate::arithmetic::{Lanes, Prime, ProductSum, Vector, fma, splat};
use crate::ring::Block;

/// Sixteen products of a centred and a reduced number stay below 2^99.
const LARGE_PER_RUN: usize = 16;

pub struct LinearMap {
    prime: Prime,
    wires: Vec<WireSum>,
}

#[derive(Default)]
struct WireSum {
    bias: f64,
    runs: Vec<Run>,
}

/// Terms from one table that are added up before a reduction.
struct Run {
    table: TableId,
    is_small: bool,
    /// The sum of the factors' magnitudes.
    load: f64,
    terms: Vec<(usize, f64)>,
}

impl LinearMap {
    pub fn new(
        prime: Prime,
        circuit: &Circuit,
        width: usize,
        terms: &[(WiringId, TableId)],
        bias: &[Integer],
        divisor: u64,
    ) -> Self {
        let reciprocal = prime.inverse(divisor % prime.value);
        let divided = |integer| prime.centred(prime.mul(prime.residue(integer), reciprocal));
        // The sum so far counts as one more term.
        let capacity = ((1u64 << 53) / (prime.value / 4 * 3 + 3) - 1) as f64;

        let mut wires: Vec<_> = (0..width).map(|_| WireSum::default()).collect();
        wires.iter_mut().zip(bias).for_each(|(wire, &bias)| wire.bias = divided(bias));
        for &(wiring, table) in terms {
            circuit.wirings[wiring].for_each(|entry| {
                wires[entry.to].push(table, entry.from, divided(entry.factor), capacity);
            });
        }
        Self { prime, wires }
    }

    /// `rows` has a row of each table.
    pub fn apply(&self, rows: &[&[Block]], out: &mut [Block]) {
        let prime = self.prime;
        vectorized!(|simd| for (out, wire) in out.iter_mut().zip(&self.wires) {
            // A constant polynomial is that constant in every slot.
            let mut sum = [splat(simd, 0.0); SLOT_DEGREE];
            sum[0] = splat(simd, wire.bias);
            for run in &wire.runs {
                if run.is_small {
                    add_small(&mut sum, &run.terms, rows[run.table]);
                } else {
                    add_large(&prime, &mut sum, &run.terms, rows[run.table]);
                }
                for sum in &mut sum {
                    *sum = prime.reduce(*sum);
                }
            }
            for (out, sum) in out.iter_mut().zip(sum) {
                *out = Lanes::store(sum);
            }
        });
    }
}

impl WireSum {
    fn push(&mut self, table: TableId, from: usize, factor: f64, capacity: f64) {
        if factor == 0.0 {
            return;
        }
        // A run of one or two terms would cost more than treating them as large.
        let is_small = 2.0 * factor.abs() <= capacity;
        let mut recent = self.runs.iter_mut().rev().take_while(|run| run.table == table).take(8);
        let has_room = |run: &Run| match is_small {
            true => run.load + factor.abs() <= capacity,
            false => run.terms.len() < LARGE_PER_RUN,
        };
        match recent.find(|run| run.is_small == is_small && has_room(run)) {
            Some(run) => {
                run.load += factor.abs();
                run.terms.push((from, factor));
            }
            None => {
                let terms = vec![(from, factor)];
                self.runs.push(Run { table, is_small, load: factor.abs(), terms });
            }
        }
    }
}

#[inline(always)]
fn add_small<S: Simd>(sum: &mut [Vector<S>; SLOT_DEGREE], terms: &[(usize, f64)], row: &[Block]) {
    let simd = sum[0].simd;
    for &(from, factor) in terms {
        for (sum, lanes) in sum.iter_mut().zip(&row[from]) {
            *sum = fma(lanes.load(simd), splat(simd, factor), *sum);
        }
    }
}

#[inline(always)]
fn add_large<S: Simd>(
    prime: &Prime,
    sum: &mut [Vector<S>; SLOT_DEGREE],
    terms: &[(usize, f64)],
    row: &[Block],
) {
    let simd = sum[0].simd;
    let mut products = [ProductSum::new(splat(simd, 0.0)); SLOT_DEGREE];
    for &(from, factor) in terms {
        for (products, lanes) in products.iter_mut().zip(&row[from]) {
            products.add(lanes.load(simd), splat(simd, factor));
        }
    }
    for (sum, products) in sum.iter_mut().zip(products) {
        *sum += products.reduce(prime);
    }
}
