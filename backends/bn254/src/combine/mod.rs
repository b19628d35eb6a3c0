//! Sums of products of small integers with field elements, each reduced once.
//!
//! A field element is eight limbs of 32 bits, one a lane of `f64`, so a product with a 16-bit digit
//! of a cell is one fused multiply-add, and exact. Large inputs are spread over threads.

use std::ops::Range;

use ark_bn254::Fr;
use ark_ff::{BigInt, BigInteger, PrimeField};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8};
use rayon::prelude::*;
use vhec_compiler::simd::{InstructionSet, Simd};
use vhec_compiler::{outlined, vectorized};

const DIGIT_BITS: u32 = 16;
/// A product is at most 2^47, so a sum of so many stays within 2^51 of `ROUNDER`.
const SIDE: usize = 16;
/// Near this number, the bits of an `f64` count in ones.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// The terms whose sum fits an `i64`.
const MOST_TERMS: usize = 1 << 15;
/// Cells that are worth a task.
const TASK_CELLS: usize = 1 << 17;
/// Columns that are a page of each row, and whose sums fit the second cache.
const STRIP: usize = 2048;

/// A small integer.
pub trait Cell: Copy + Default + Into<i64> + Sync {}

impl Cell for i16 {}
impl Cell for i32 {}
impl Cell for i64 {}

/// `Σ_k 2^(32·k) · self[k]` is a field element's Montgomery form, up to a multiple of the modulus.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Wide<T>([T; 8]);

/// Field elements, prepared as weights: 64 bytes each.
pub struct Limbs {
    /// Padded with zeros.
    blocks: Vec<[Wide<f64>; SIDE]>,
    len: usize,
    set: InstructionSet,
}

impl Limbs {
    pub fn new(weights: &[Fr]) -> Self {
        let mut blocks = vec![[Wide::default(); SIDE]; weights.len().div_ceil(SIDE)];
        let pairs = blocks.as_flattened_mut().par_iter_mut().zip(weights).with_min_len(1 << 13);
        pairs.for_each(|(limbs, weight)| *limbs = split(weight));
        Self { blocks, len: weights.len(), set: InstructionSet::chosen() }
    }
}

/// `Σ_i weights[i] · cells[i]`. There may be fewer cells than weights.
pub fn dot<C: Cell>(weights: &Limbs, cells: &[C]) -> Fr {
    dots(weights, &[cells])[0]
}

/// [`dot`] for each row.
pub fn dots<C: Cell>(weights: &Limbs, rows: &[&[C]]) -> Vec<Fr> {
    let terms = rows.iter().map(|row| row.len()).max().unwrap_or(0).min(weights.len);
    let strip = (TASK_CELLS / terms.max(1)).max(1).next_multiple_of(SIDE);
    in_tasks(rows.len(), strip, terms, |outputs, terms| {
        let rows = &rows[outputs];
        by_digits(weights.set, rows, terms.clone(), rows.len(), |digit, sums| {
            vectorized!(on weights.set, |simd| {
                let mut block = Block::default();
                for (start, sums) in (0..).step_by(SIDE).zip(sums.chunks_mut(SIDE)) {
                    for first in terms.clone().step_by(SIDE) {
                        block.load(simd, &rows[start..], first, digit);
                        block.add_to::<_, false>(simd, &weights.blocks[first / SIDE], sums);
                    }
                }
            })
        })
    })
}

/// `Σ_r weights[r] · rows[r][·]`. Missing rows and cells are zero.
pub fn combine<C: Cell>(weights: &Limbs, rows: &[&[C]], width: usize) -> Vec<Fr> {
    in_tasks(width, STRIP, rows.len().min(weights.len), |columns, terms| {
        let (limbs, rows) = (&weights.blocks[terms.start / SIDE..], &rows[terms]);
        by_digits(weights.set, rows, columns.clone(), columns.len(), |digit, sums| {
            vectorized!(on weights.set, |simd| {
                let mut block = Block::default();
                for (start, limbs) in (0..rows.len()).step_by(SIDE).zip(limbs) {
                    let rows = &rows[start..];
                    block.0[rows.len().min(SIDE)..].fill([0.0; SIDE]);
                    for (first, sums) in columns.clone().step_by(SIDE).zip(sums.chunks_mut(SIDE)) {
                        block.load(simd, rows, first, digit);
                        block.add_to::<_, true>(simd, limbs, sums);
                    }
                }
            })
        })
    })
}

/// Cuts the outputs into strips, and their terms too where there are many terms or few strips.
fn in_tasks(
    outputs: usize,
    strip: usize,
    terms: usize,
    sum: impl Fn(Range<usize>, Range<usize>) -> Vec<Fr> + Sync,
) -> Vec<Fr> {
    let tasks = (outputs * terms / TASK_CELLS).clamp(1, 4 * rayon::current_num_threads());
    let strips = outputs.div_ceil(strip).max(1);
    // A reduction costs about as much as a hundred terms.
    let parts = tasks.div_ceil(strips).min(terms / 384).max(1);
    let share = terms.div_ceil(parts).next_multiple_of(SIDE).clamp(SIDE, MOST_TERMS);
    let piece =
        |index: usize, length: usize, end: usize| index * length..end.min((index + 1) * length);
    let of_strip = |index| {
        let parts = (0..terms.div_ceil(share).max(1)).into_par_iter();
        let parts = parts.map(|part| sum(piece(index, strip, outputs), piece(part, share, terms)));
        let total = parts.reduce_with(|mut total, part| {
            total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
            total
        });
        total.unwrap_or_default()
    };
    (0..strips).into_par_iter().map(of_strip).collect::<Vec<_>>().concat()
}

/// `(cell >> shift) & mask`. The highest digit keeps the sign, so its magnitude may be 2^16.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    mask: i32,
}

/// Calls `add` for each digit that these columns of the rows need, and joins the sums.
fn by_digits<C: Cell>(
    set: InstructionSet,
    rows: &[&[C]],
    columns: Range<usize>,
    outputs: usize,
    add: impl Fn(Digit, &mut [Wide<i64>]),
) -> Vec<Fr> {
    let mut magnitudes = 1;
    if size_of::<C>() > size_of::<i16>() {
        vectorized!(on set, |simd| for row in rows {
            for &cell in row.get(columns.start..columns.end.min(row.len())).unwrap_or_default() {
                let cell: i64 = cell.into();
                magnitudes |= cell ^ (cell >> 63);
            }
        });
    }
    let sums_of = |index: u32, mask| {
        let mut sums = vec![Wide::default(); outputs];
        add(Digit { shift: index * DIGIT_BITS, mask }, &mut sums);
        sums.into_iter().map(|sum| reduce(&sum))
    };
    let highest = magnitudes.ilog2() / DIGIT_BITS;
    let mut totals: Vec<_> = sums_of(highest, -1).collect();
    for index in (0..highest).rev() {
        let base = Fr::from(1u64 << DIGIT_BITS);
        let sums = sums_of(index, (1 << DIGIT_BITS) - 1);
        totals.iter_mut().zip(sums).for_each(|(total, sum)| *total = *total * base + sum);
    }
    totals
}

/// One digit of a square of cells.
#[derive(Default)]
#[repr(align(64))]
struct Block([[f64; SIDE]; SIDE]);

impl Block {
    /// Reads the first rows, and asks for the cells of the next.
    #[inline(always)]
    fn load<C: Cell>(&mut self, simd: impl Simd, rows: &[&[C]], first: usize, digit: Digit) {
        if (first * size_of::<C>()).is_multiple_of(64) {
            for row in rows.iter().skip(SIDE).take(SIDE) {
                simd.prefetch(row, first);
            }
        }
        for (out, row) in self.0.iter_mut().zip(rows) {
            let rest = row.get(first..).unwrap_or_default();
            match rest.first_chunk() {
                Some(cells) => digit.convert(cells, out),
                None => digit.convert(&padded(rest), out),
            }
        }
    }

    /// There is a sum for each column if `ACROSS`, and otherwise for each row.
    #[inline(always)]
    fn add_to<S: Simd, const ACROSS: bool>(
        &self,
        simd: S,
        weights: &[Wide<f64>; SIDE],
        sums: &mut [Wide<i64>],
    ) {
        match <&mut [_; SIDE]>::try_from(&mut *sums) {
            // Eight vectors of sums hide the latency of a multiply-add.
            Ok(sums) if S::f64s::LEN == 8 => {
                for (tile, sums) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    self.tile::<S, ACROSS, 8>(simd, weights, tile * 8, sums);
                }
            }
            Ok(sums) => {
                for (tile, sums) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    self.tile::<S, ACROSS, 4>(simd, weights, tile * 4, sums);
                }
            }
            Err(_) => {
                for (first, sums) in sums.as_chunks_mut().0.iter_mut().enumerate() {
                    self.tile::<S, ACROSS, 1>(simd, weights, first, sums);
                }
            }
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ACROSS: bool, const SUMS: usize>(
        &self,
        simd: S,
        weights: &[Wide<f64>; SIDE],
        first: usize,
        sums: &mut [Wide<i64>; SUMS],
    ) {
        let mut parts = [f64x8::splat(simd, ROUNDER); SUMS];
        for (term, weight) in weights.iter().enumerate() {
            let weight = f64x8::load_array(simd, weight.0);
            for (output, part) in (first..).zip(&mut parts) {
                let digit = if ACROSS { self.0[term][output] } else { self.0[output][term] };
                *part = outlined!(simd, weight.mul_add(f64x8::splat(simd, digit), *part));
            }
        }
        for (sum, part) in sums.iter_mut().zip(parts) {
            let part = part.bitcast::<i64x8<S>>() - ROUNDER.to_bits() as i64;
            sum.0 = (i64x8::load_array(simd, sum.0) + part).to_array();
        }
    }
}

impl Digit {
    #[inline(always)]
    fn convert<C: Cell>(self, cells: &[C; SIDE], out: &mut [f64; SIDE]) {
        let cells = *cells;
        for (out, cell) in out.iter_mut().zip(cells) {
            let cell: i64 = cell.into();
            *out = f64::from(match size_of::<C>() {
                2 => cell as i32,
                4 => (cell as i32).wrapping_shr(self.shift) & self.mask,
                _ => cell.wrapping_shr(self.shift) as i32 & self.mask,
            });
        }
    }
}

#[cold]
fn padded<C: Cell>(cells: &[C]) -> [C; SIDE] {
    let mut padded = [C::default(); SIDE];
    padded[..cells.len()].copy_from_slice(cells);
    padded
}

/// Limbs in `-2^31..2^31`. The modulus has 254 bits, so the last one carries nothing.
fn split(weight: &Fr) -> Wide<f64> {
    let (mut limbs, mut carry) = (Wide::default(), 0);
    for (index, out) in limbs.0.iter_mut().enumerate() {
        let limb = i64::from((weight.0.0[index / 2] >> (index % 2 * 32)) as u32) + carry;
        carry = (limb + (1 << 31)) >> 32;
        *out = f64::from(limb as i32);
    }
    limbs
}

/// The two highest limbs give the quotient by the modulus, below 2^33, to well within a quarter.
/// So the remainder lies between `-modulus` and `modulus`, and its lowest 256 bits tell it.
#[inline]
fn reduce(&Wide(limbs): &Wide<i64>) -> Fr {
    let modulus = Fr::MODULUS;
    let leading = limbs[7] as f64 * (1u64 << 32) as f64 + limbs[6] as f64;
    let quotient = i128::from((leading * (1.0 / modulus.0[3] as f64) + ROUNDER).to_bits())
        - i128::from(ROUNDER.to_bits());
    let (mut remainder, mut carry) = (BigInt::zero(), 0);
    for (word, out) in remainder.0.iter_mut().enumerate() {
        let [low, high] = [limbs[2 * word], limbs[2 * word + 1]].map(i128::from);
        let multiple = i128::from(quotient as i64).wrapping_mul(modulus.0[word].into());
        let sum = carry + low + (high << 32) - multiple;
        carry = sum >> 64;
        *out = sum as u64;
    }
    remainder.add_with_carry(&BigInt(modulus.0.map(|word| word & carry as u64)));
    Fr::new_unchecked(remainder)
}

#[cfg(test)]
mod tests;
