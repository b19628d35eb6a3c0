//! Adds many pairs of affine points, eight at a time and with one inversion for all.
//!
//! The chord through two points has the slope `rise / run`. Each lane multiplies up its runs, and
//! the way back from the inverse of that product gives every slope. A sum costs six products.

use ark_bn254::{Fq, FqConfig, G1Projective};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field, batch_inversion};
use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use vhec_core::field::LANES;
use vhec_core::simd::{InstructionSet, Simd};
use vhec_core::vectorized;

use super::point::{Coordinates, Handle, Point};
use crate::field::Block;
use crate::field::words::Words;

#[derive(Clone, Copy)]
pub struct Pair {
    pub terms: [Handle; 2],
    /// Where the sum belongs.
    pub bucket: u32,
}

impl Pair {
    /// Sums are stored as if the first term were positive, so only the second is ever negated.
    #[inline(always)]
    pub fn sum(&self, index: usize) -> Handle {
        Handle::sum(index, self.terms[0].is_negative())
    }
}

/// Eight chords, each from its first point.
#[derive(Clone, Copy, Zeroable)]
struct Chords {
    x: Block,
    y: Block,
    /// Below `6 p`.
    run: Block,
    /// At first the rise times all earlier runs.
    slope: Block,
}

pub struct Adder {
    set: InstructionSet,
    pub sums: Vec<Point>,
    operands: Vec<[[Point; LANES]; 2]>,
    chords: Vec<Chords>,
}

impl Adder {
    pub fn new(set: InstructionSet) -> Self {
        Self { set, sums: Vec::new(), operands: Vec::new(), chords: Vec::new() }
    }

    /// Appends the sums that are not the identity, and moves their pairs to the front, in that order.
    pub fn add(&mut self, bases: &[Point], pairs: &mut [Pair]) {
        if self.add_chords(bases, pairs).is_some() {
            return;
        }
        // Equal or opposite points have no chord. They meet only if the bases are related.
        let points = [bases, &self.sums];
        let terms = |pair: &Pair| pair.terms.map(|term| term.affine(&points));
        let (mut chords, mut tangents) = (Vec::new(), Vec::new());
        for pair in &*pairs {
            match terms(pair) {
                [first, second] if first.x != second.x => chords.push(*pair),
                [first, second] if first == second => tangents.push(*pair),
                _ => {}
            }
        }
        let double = |pair: &Pair| pair.terms[0].find(&points).affine().into_group().double();
        let doubles: Vec<G1Projective> = tangents.iter().map(double).collect();
        self.add(bases, &mut chords);
        self.sums.extend(G1Projective::normalize_batch(&doubles).iter().map(Point::new));
        chords.append(&mut tangents);
        pairs[..chords.len()].copy_from_slice(&chords);
    }

    /// Does nothing if a run is zero.
    fn add_chords(&mut self, bases: &[Point], pairs: &[Pair]) -> Option<()> {
        let count = pairs.len().div_ceil(LANES);
        if self.chords.len() < count {
            self.chords.resize(count, Chords::zeroed());
            self.operands.resize(count, [[bases[0]; LANES]; 2]);
        }
        let (chords, operands) = (&mut self.chords[..count], &mut self.operands[..count]);
        let points = [bases, &self.sums];
        let runs = vectorized!(on self.set, |simd| draw(simd, &points, pairs, operands, chords));

        let mut inverses = runs.elements::<FqConfig>();
        if inverses.contains(&Fq::ZERO) {
            return None;
        }
        batch_inversion(&mut inverses);
        let (inverses, length) = (Block::new(inverses), self.sums.len() + pairs.len());
        vectorized!(on self.set, |simd| {
            divide(simd, &inverses, chords);
            intersect(simd, chords, &mut self.sums);
        });
        self.sums.truncate(length);
        Some(())
    }
}

/// Gives the product of each lane's runs. Spare lanes repeat the last pair.
#[inline(always)]
fn draw<S: Simd>(
    simd: S,
    points: &[&[Point]; 2],
    pairs: &[Pair],
    operands: &mut [[[Point; LANES]; 2]],
    chords: &mut [Chords],
) -> Block {
    // In a loop of their own, the cache misses overlap.
    for (pairs, [firsts, seconds]) in pairs.chunks(LANES).zip(&mut *operands) {
        for lane in 0..LANES {
            let [first, second] = pairs[lane.min(pairs.len() - 1)].terms;
            (firsts[lane], seconds[lane]) = (*first.find(points), *second.find(points));
        }
    }
    let mut runs = Coordinates::load(simd, &Block::new([Fq::ONE; LANES]));
    for ((pairs, [firsts, seconds]), chords) in pairs.chunks(LANES).zip(&*operands).zip(chords) {
        let mut signs_differ = [0; LANES];
        for (mask, Pair { terms: [first, second], .. }) in signs_differ.iter_mut().zip(pairs) {
            *mask = u64::from(first.is_negative() != second.is_negative()).wrapping_neg();
        }
        let ([x, y], [to_x, to_y]) = (Point::load(simd, firsts), Point::load(simd, seconds));
        let to_y = to_y.negate_where(Words::load_array(simd, signs_differ));
        let run = (to_x - x + Coordinates::moduli::<3>(simd)).carry();
        let rise = (to_y - y + Coordinates::moduli::<6>(simd)).carry();
        (chords.x, chords.y, chords.run) = (x.store(), y.store(), run.store());
        chords.slope = (rise * runs).carry().store();
        runs = (run * runs).carry();
    }
    runs.store()
}

#[inline(always)]
fn divide<S: Simd>(simd: S, inverses: &Block, chords: &mut [Chords]) {
    let mut inverses = Coordinates::load(simd, inverses);
    for Chords { run, slope, .. } in chords.iter_mut().rev() {
        *slope = (Coordinates::load(simd, slope) * inverses).carry().store();
        inverses = (Coordinates::load(simd, run) * inverses).carry();
    }
}

/// Finds each chord's third point on the curve, and appends its negative.
#[inline(always)]
fn intersect<S: Simd>(simd: S, chords: &mut [Chords], sums: &mut Vec<Point>) {
    let (three, six) = (Coordinates::moduli::<3>(simd), Coordinates::moduli::<6>(simd));
    for Chords { x, run, slope, .. } in &mut *chords {
        let from_x = Coordinates::load(simd, x);
        // `from_x + run − 3 p` is the second point's `x`, so this is below `7.1 p`.
        let sum_x = Coordinates::load(simd, slope).square() + six + three - from_x - from_x;
        let sum_x = (sum_x - Coordinates::load(simd, run)).shed::<4>().shed::<2>().carry();
        (*x, *run) = (sum_x.store(), (from_x + three - sum_x).carry().store());
    }
    for Chords { x, y, run, slope } in &*chords {
        let rise = Coordinates::load(simd, slope) * Coordinates::load(simd, run);
        let sum_y = (rise + three - Coordinates::load(simd, y)).shed::<2>().carry();
        sums.extend_from_slice(&Point::store([Coordinates::load(simd, x), sum_y]));
    }
}
