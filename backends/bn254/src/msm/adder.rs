//! Adds many pairs of affine points, eight at a time and with one inversion for all.
//!
//! The chord through two points has the slope `rise / run`. Each lane multiplies up its runs, and
//! the way back from the inverse of that product gives every slope. A sum costs six products.

use ark_bn254::{Fq, FqConfig, G1Projective};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field};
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

/// Eight chords, each from its first point.
#[derive(Clone, Copy, Zeroable)]
struct Chords {
    x: Block,
    y: Block,
    /// Below `6 p`.
    run: Block,
    /// At first the rise, below `9 p`.
    slope: Block,
}

impl Chords {
    /// Multiplies the slope by `product`, and then `product` by the run.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, product: &mut Block) {
        let factor = Coordinates::load(simd, product);
        *product = (factor * Coordinates::load(simd, &self.run)).carry().store();
        self.slope = (factor * Coordinates::load(simd, &self.slope)).carry().store();
    }
}

pub struct Adder {
    pub set: InstructionSet,
    sums: Vec<Point>,
    /// Places in `sums` to use again, which keeps them in the cache.
    free: Vec<usize>,
    chords: Vec<Chords>,
}

impl Adder {
    pub fn new(set: InstructionSet) -> Self {
        Self { set, sums: Vec::new(), free: Vec::new(), chords: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.sums.clear();
        self.free.clear();
    }

    pub fn sums(&self) -> &[Point] {
        &self.sums
    }

    /// Replaces each pair's first term by its sum. Gives the number of sums that are not the identity,
    /// and moves those to the front.
    pub fn add(&mut self, bases: &[Point], pairs: &mut [Pair]) -> usize {
        if self.add_chords(bases, pairs).is_some() {
            return pairs.len();
        }
        // Equal or opposite points have no chord. They meet only if the bases are related.
        let (mut chords, mut tangents, mut doubles) = (Vec::new(), Vec::new(), Vec::new());
        for pair in &*pairs {
            let [first, second] = pair.terms.map(|term| term.affine(&[bases, &self.sums]));
            if first.x != second.x {
                chords.push(*pair);
            } else if first == second {
                tangents.push(*pair);
                doubles.push(first.into_group().double());
            }
        }
        self.add(bases, &mut chords);
        for (pair, double) in tangents.iter_mut().zip(G1Projective::normalize_batch(&doubles)) {
            pair.terms[0] = Handle::sum(self.sums.len(), false);
            self.sums.push(Point::new(&double));
        }
        chords.append(&mut tangents);
        pairs[..chords.len()].copy_from_slice(&chords);
        chords.len()
    }

    /// Does nothing if a run is zero.
    fn add_chords(&mut self, bases: &[Point], pairs: &mut [Pair]) -> Option<()> {
        let count = pairs.len().div_ceil(LANES);
        self.chords.resize(self.chords.len().max(count), Chords::zeroed());
        let (points, chords) = ([bases, &self.sums], &mut self.chords[..count]);
        let runs = vectorized!(on self.set, |simd| draw(simd, &points, pairs, chords));
        let inverses = runs.inverses::<FqConfig>()?;
        self.place(pairs);
        let chords = &mut self.chords[..count];
        vectorized!(on self.set, |simd| {
            divide(simd, &inverses, chords);
            intersect(simd, chords, pairs, &mut self.sums);
        });
        Some(())
    }

    /// Frees the terms' places, and names a place for each sum.
    fn place(&mut self, pairs: &mut [Pair]) {
        let mut free = self.free.len();
        self.free.resize(free + 2 * pairs.len(), 0);
        for term in pairs.iter().flat_map(|pair| pair.terms) {
            self.free[free] = term.index();
            free += usize::from(term.is_sole());
        }
        self.free.truncate(free);
        let places = self.sums.len() + pairs.len().saturating_sub(free);
        self.free.extend(self.sums.len()..places);
        self.sums.resize(places, Point::zeroed());
        for (place, Pair { terms: [first, _], .. }) in
            self.free.drain(self.free.len() - pairs.len()..).zip(pairs)
        {
            // The sum is stored as if the first term were positive, so only the second is negated.
            *first = Handle::sum(place, first.is_negative());
        }
    }
}

/// Gives the product of each lane's runs. Spare lanes repeat the last pair.
#[inline(always)]
fn draw<S: Simd>(simd: S, points: &[&[Point]; 2], pairs: &[Pair], chords: &mut [Chords]) -> Block {
    let (spare, mut runs) = (Point::zeroed(), Block::new([Fq::ONE; LANES]));
    let mut upcoming = pairs.chunks(LANES).skip(2);
    for (pairs, chords) in pairs.chunks(LANES).zip(chords) {
        let (mut firsts, mut seconds, mut signs_differ) =
            ([&spare; LANES], [&spare; LANES], [0; LANES]);
        for lane in 0..LANES {
            let [first, second] = pairs[lane.min(pairs.len() - 1)].terms;
            (firsts[lane], seconds[lane]) = (first.find(points), second.find(points));
            signs_differ[lane] =
                u64::from(first.is_negative() != second.is_negative()).wrapping_neg();
        }
        let ([x, y], [to_x, to_y]) = (Point::load(simd, firsts), Point::load(simd, seconds));
        let to_y = to_y.negate_where(Words::load_array(simd, signs_differ));
        (chords.x, chords.y) = (x.store(), y.store());
        chords.run = (to_x - x + Coordinates::moduli::<3>(simd)).carry().store();
        chords.slope = (to_y - y + Coordinates::moduli::<6>(simd)).carry().store();
        for Pair { terms: [first, second], .. } in upcoming.next().unwrap_or_default() {
            first.find(points).prefetch(simd);
            second.find(points).prefetch(simd);
        }
        chords.advance(simd, &mut runs);
    }
    runs
}

#[inline(always)]
fn divide<S: Simd>(simd: S, inverses: &Block, chords: &mut [Chords]) {
    let mut inverses = *inverses;
    for chords in chords.iter_mut().rev() {
        chords.advance(simd, &mut inverses);
    }
}

/// Finds each chord's third point on the curve, and stores its negative.
#[inline(always)]
fn intersect<S: Simd>(simd: S, chords: &mut [Chords], pairs: &[Pair], sums: &mut [Point]) {
    let (three, six) = (Coordinates::moduli::<3>(simd), Coordinates::moduli::<6>(simd));
    for Chords { x, run, slope, .. } in &mut *chords {
        let (from_x, slope) = (Coordinates::load(simd, x), Coordinates::load(simd, slope));
        // `from_x + run − 3 p` is the second point's `x`, so this is below `7.1 p`.
        let sum_x = slope * slope + six + three - from_x - from_x;
        let sum_x = (sum_x - Coordinates::load(simd, run)).shed::<4>().shed::<2>().carry();
        (*x, *run) = (sum_x.store(), (from_x + three - sum_x).carry().store());
    }
    for (Chords { x, y, run, slope }, pairs) in chords.iter().zip(pairs.chunks(LANES)) {
        let rise = Coordinates::load(simd, slope) * Coordinates::load(simd, run);
        let sum_y = (rise + three - Coordinates::load(simd, y)).shed::<2>().carry();
        for (pair, sum) in pairs.iter().zip(&Point::store([Coordinates::load(simd, x), sum_y])) {
            sums[pair.terms[0].index()] = *sum;
        }
    }
}
