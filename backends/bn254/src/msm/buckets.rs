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

use super::adder::{Adder, Pair};
use super::point::{Handle, Point};
use super::windows::Window;

/// Enough pairs to share an inversion, and few enough to stay in the cache.
const BATCH: usize = 1024;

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

    /// Terms that add up to `Σ 2^shift · digit · base`, over the windows and each one's digits.
    pub(super) fn terms<Digits: Iterator<Item = i32>>(
        &mut self,
        bases: &[Point],
        windows: &[Window],
        digits: impl Fn(Window) -> Digits,
    ) -> Vec<Term> {
        self.adder.sums.clear();
        self.open(windows);
        for (first, window) in placed(windows) {
            for (index, digit) in digits(window).enumerate() {
                self.put(bases, first, digit.unsigned_abs(), Handle::base(index, digit < 0));
            }
        }
        self.finish(bases);

        let mut windows = windows.to_vec();
        while windows.iter().any(|window| window.size > 2) {
            windows = self.halve(bases, &windows);
        }
        let points = [bases, &self.adder.sums];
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
                emptied[end] = (digit, handle);
                end += usize::from(handle != Handle::NONE);
            }
            ends.push(end);
        }

        let halves: Vec<_> = windows.iter().flat_map(|window| window.halves()).collect();
        self.open(&halves);
        for ((first, low), range) in placed(&halves).step_by(2).zip(ends.windows(2)) {
            let bits = low.size.ilog2();
            for &(digit, handle) in &emptied[range[0]..range[1]] {
                self.put(bases, first, digit & (low.size - 1), handle);
                self.put(bases, first + low.size, digit >> bits, handle);
            }
        }
        self.finish(bases);
        self.emptied = emptied;
        halves
    }

    fn open(&mut self, windows: &[Window]) {
        self.buckets.clear();
        self.buckets.resize(windows.iter().map(|window| window.size as usize).sum(), Handle::NONE);
    }

    #[inline(always)]
    fn put(&mut self, bases: &[Point], first: u32, digit: u32, handle: Handle) {
        self.meet(first + digit, select_unpredictable(digit == 0, Handle::NONE, handle));
        while self.waiting == BATCH {
            self.add_waiting(bases);
        }
    }

    /// Whether a bucket is taken is a coin toss, so this does not branch on it.
    #[inline(always)]
    fn meet(&mut self, bucket: u32, handle: Handle) {
        let held = &mut self.buckets[bucket as usize];
        let is_taken = *held != Handle::NONE;
        self.pairs[self.waiting] = Pair { terms: [*held, handle], bucket };
        *held = select_unpredictable(is_taken, Handle::NONE, handle);
        self.waiting += usize::from(is_taken);
    }

    #[inline(never)]
    fn add_waiting(&mut self, bases: &[Point]) {
        let (first, waiting) = (self.adder.sums.len(), std::mem::take(&mut self.waiting));
        self.adder.add(bases, &mut self.pairs[..waiting]);
        // A new pair overwrites one that was already read.
        for (pair, sum) in (first..self.adder.sums.len()).enumerate() {
            let pair = self.pairs[pair];
            self.meet(pair.bucket, pair.sum(sum));
        }
    }

    fn finish(&mut self, bases: &[Point]) {
        while self.waiting > 0 {
            self.add_waiting(bases);
        }
    }
}

/// Each window with its first bucket.
fn placed(windows: &[Window]) -> impl Iterator<Item = (u32, Window)> {
    windows
        .iter()
        .scan(0, |next, &window| Some((std::mem::replace(next, *next + window.size), window)))
}
