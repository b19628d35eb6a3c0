//! Sums the bases that share a digit, and weighs those sums by their digits.
//!
//! A bucket holds at most one point. A second one leaves with it as a pair, and their sum comes back
//! once a batch of pairs is added. So nothing is sorted, and batches stay full however the digits fall.
//!
//! Weighing the buckets is the same task again, with the buckets as bases and their digits cut in
//! half. It ends with one point for each bit.

use std::hint::select_unpredictable;

use ark_bn254::G1Affine;
use vhec_core::simd::InstructionSet;
use vhec_core::vectorized;

use super::adder::{Adder, Pair};
use super::point::{Handle, Point};
use super::windows::{Cut, Scalar, Window};

/// Enough pairs to share an inversion, and few enough to stay in the cache.
const BATCH: usize = 1024;

/// Every window takes its turn with this many bases while they are in the cache.
const RUN: usize = 1024;

/// `2^shift · point`.
pub struct Term {
    pub shift: u32,
    pub point: G1Affine,
}

/// Memory that one commitment after another reuses.
pub struct Scratch {
    /// Those of each window in turn. The bucket of the digit zero stays empty.
    buckets: Vec<Handle>,
    /// The digits and points that the buckets held, while they are weighed.
    emptied: Vec<(u32, Handle)>,
    pairs: Box<[Pair; BATCH]>,
    waiting: usize,
    adder: Adder,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new(InstructionSet::chosen())
    }
}

impl Scratch {
    pub(super) fn new(set: InstructionSet) -> Self {
        let pairs = Box::new([Pair { terms: [Handle::NONE; 2], bucket: 0 }; BATCH]);
        Self { buckets: Vec::new(), emptied: Vec::new(), pairs, waiting: 0, adder: Adder::new(set) }
    }

    /// Terms that add up to `Σ 2^shift · digit · base`, over the windows and the scalars' digits.
    pub(super) fn terms(
        &mut self,
        bases: &[Point],
        scalars: &[impl Scalar],
        cut: Cut,
        windows: &[Window],
    ) -> Vec<Term> {
        self.adder.clear();
        self.open(windows);
        let mut digits = [0; RUN];
        for (start, scalars) in (0..).step_by(RUN).zip(scalars.chunks(RUN)) {
            for (first, window) in placed(windows) {
                vectorized!(on self.adder.set, |_simd| for (digit, scalar) in digits.iter_mut().zip(scalars) {
                    *digit = cut.digit(scalar, window);
                });
                let entry = |(at, digit): (usize, &i32)| {
                    (digit.unsigned_abs(), Handle::base(start + at, *digit < 0))
                };
                self.put(bases, first, digits[..scalars.len()].iter().enumerate().map(entry));
            }
        }
        self.finish(bases);

        let mut windows = windows.to_vec();
        while windows.iter().any(|window| window.size > 2) {
            windows = self.halve(bases, &windows);
        }
        let points = [bases, self.adder.sums()];
        let term = |(first, window): (u32, Window)| {
            let ones = self.buckets[first as usize + 1];
            (ones != Handle::NONE)
                .then(|| Term { shift: window.shift, point: ones.affine(&points) })
        };
        placed(&windows).filter(|(_, window)| window.size == 2).filter_map(term).collect()
    }

    /// Moves each bucket's point into one bucket of each half of its window. Gives the halves.
    fn halve(&mut self, bases: &[Point], windows: &[Window]) -> Vec<Window> {
        let mut emptied = std::mem::take(&mut self.emptied);
        emptied.resize(emptied.len().max(self.buckets.len()), (0, Handle::NONE));
        let (mut ends, mut end) = (vec![0], 0);
        for (first, window) in placed(windows) {
            for (digit, &handle) in (0..window.size).zip(&self.buckets[first as usize..]) {
                emptied[end] = (digit, handle.shared());
                end += usize::from(handle != Handle::NONE);
            }
            ends.push(end);
        }

        let halves: Vec<_> = windows.iter().flat_map(|window| window.halves()).collect();
        self.open(&halves);
        for ((first, low), range) in placed(&halves).step_by(2).zip(ends.windows(2)) {
            let (bits, emptied) = (low.size.ilog2(), emptied[range[0]..range[1]].iter());
            self.put(
                bases,
                first,
                emptied.clone().map(|&(digit, handle)| (digit & (low.size - 1), handle)),
            );
            self.put(
                bases,
                first + low.size,
                emptied.map(|&(digit, handle)| (digit >> bits, handle)),
            );
        }
        self.finish(bases);
        self.emptied = emptied;
        halves
    }

    fn open(&mut self, windows: &[Window]) {
        self.buckets.clear();
        self.buckets.resize(windows.iter().map(|window| window.size as usize).sum(), Handle::NONE);
    }

    /// Puts each point into the bucket of its digit, counted from `first`.
    fn put(
        &mut self,
        bases: &[Point],
        first: u32,
        mut entries: impl ExactSizeIterator<Item = (u32, Handle)>,
    ) {
        while entries.len() > 0 {
            let (buckets, mut waiting) = (&mut self.buckets[..], self.waiting);
            for (digit, handle) in entries.by_ref() {
                let handle = select_unpredictable(digit == 0, Handle::NONE, handle);
                waiting += meet(buckets, first + digit, handle, &mut self.pairs[waiting]);
                if waiting == BATCH {
                    break;
                }
            }
            self.waiting = waiting;
            while self.waiting == BATCH {
                self.add_waiting(bases);
            }
        }
    }

    fn add_waiting(&mut self, bases: &[Point]) {
        let (buckets, pairs, mut waiting) = (&mut self.buckets[..], &mut *self.pairs, 0);
        // A new pair overwrites one that was already read.
        for at in 0..self.adder.add(bases, &mut pairs[..self.waiting]) {
            let Pair { terms: [sum, _], bucket } = pairs[at];
            waiting += meet(buckets, bucket, sum, &mut pairs[waiting]);
        }
        self.waiting = waiting;
    }

    fn finish(&mut self, bases: &[Point]) {
        while self.waiting > 0 {
            self.add_waiting(bases);
        }
    }
}

/// Leaves a point in a bucket, or pairs it with the one there. Gives the number of pairs made: a
/// coin toss, so nothing branches on it.
#[inline(always)]
fn meet(buckets: &mut [Handle], bucket: u32, handle: Handle, pair: &mut Pair) -> usize {
    let held = &mut buckets[bucket as usize];
    let is_taken = *held != Handle::NONE;
    *pair = Pair { terms: [*held, handle], bucket };
    *held = select_unpredictable(is_taken, Handle::NONE, handle);
    usize::from(is_taken)
}

/// Each window with its first bucket.
fn placed(windows: &[Window]) -> impl Iterator<Item = (u32, Window)> {
    windows
        .iter()
        .scan(0, |next, &window| Some((std::mem::replace(next, *next + window.size), window)))
}
