//! The butterfly network behind the ring's NTT and the Reed–Solomon code.
//!
//! Node `k` of a tree is `X^m − roots[k]²`, and splits into `X^(m/2) ∓ roots[k]`, nodes `2k` and
//! `2k + 1`. Node 0 is `X^m − 1` and node 1 is `X^m + 1`. A polynomial's coefficient is a run of
//! vectors whose lanes never meet, so the network needs no shuffle.

use std::ops::Range;

use vhec_core::simd::Simd;
use vhec_core::{outlined, vectorized};

use super::{Lanes, Prime, Vector, splat};

/// A subtree of this many vectors is finished while it is in the first-level cache.
const CACHED: usize = 256;

pub struct Butterflies {
    prime: Prime,
    pub roots: Vec<f64>,
}

/// The lowest `bits` bits of `index`, backwards.
pub fn reverse_bits(index: usize, bits: usize) -> usize {
    index.reverse_bits().unbounded_shr(usize::BITS - bits as u32)
}

/// The `x` for which leaf `index` is `X − x`, given the root of unity of order `2^bits > index`.
pub fn leaf_point(prime: &Prime, root: u64, index: usize, bits: usize) -> u64 {
    prime.pow(root, reverse_bits(index, bits) as u64)
}

/// Adds at most `0.65p` to the magnitude of `low`, where `|high| ≤ 4p`.
#[inline(always)]
pub fn butterfly<S: Simd>(prime: &Prime, [low, high, root]: [Vector<S>; 3]) -> [Vector<S>; 2] {
    outlined!(low.simd, {
        let product = prime.mul_lanes(high, root);
        [low + product, low - product]
    })
}

/// Undoes [`butterfly`] up to a factor 2, given the root's inverse. The results are reduced.
#[inline(always)]
pub fn inverse_butterfly<S: Simd>(prime: &Prime, [a, b, root]: [Vector<S>; 3]) -> [Vector<S>; 2] {
    outlined!(a.simd, { [prime.reduce(a + b), prime.mul_lanes(a - b, root)] })
}

impl Butterflies {
    /// The first `2^bits` nodes, given a root of unity of order `2^(bits + 1)`. The root's inverse
    /// makes a network for [`Self::join`].
    pub fn new(prime: Prime, root: u64, bits: usize) -> Self {
        let mut roots = vec![1];
        for bit in (0..bits).rev() {
            let step = prime.pow(root, 1 << bit);
            roots.extend_from_within(..);
            let half = roots.len() / 2;
            roots[half..].iter_mut().for_each(|root| *root = prime.mul(*root, step));
        }
        Self { prime, roots: roots.into_iter().map(|root| prime.centred(root)).collect() }
    }

    /// Splits a polynomial modulo `node` down to pieces of `leaf` vectors. Takes and gives values
    /// of at most `2p`.
    pub fn split(&self, data: &mut [Lanes], node: usize, leaf: usize) {
        self.split_where(data, node, leaf, &|_| true);
    }

    /// [`Self::split`], leaving out large subtrees whose range of leaves is not `wanted`.
    pub fn split_where(
        &self,
        data: &mut [Lanes],
        node: usize,
        leaf: usize,
        wanted: &dyn Fn(Range<usize>) -> bool,
    ) {
        let leaves = data.len() / leaf;
        if !wanted(node * leaves..(node + 1) * leaves) {
            return;
        }
        let stop = if data.len() > CACHED { data.len() / 4 } else { leaf };
        vectorized!(|simd| {
            let (mut span, mut first) = (data.len(), node);
            while span >= 4 * stop {
                for (piece, node) in data.chunks_exact_mut(span).zip(first..) {
                    self.split_in_four(simd, piece, node);
                }
                (span, first) = (span / 4, first * 4);
            }
            if span > stop {
                for (piece, node) in data.chunks_exact_mut(span).zip(first..) {
                    self.split_in_two(simd, piece, node);
                }
            }
        });
        if stop > leaf {
            for (piece, node) in data.chunks_exact_mut(stop).zip(4 * node..) {
                self.split_where(piece, node, leaf, wanted);
            }
        }
    }

    /// Undoes [`Self::split`], and multiplies by the number of leaves. The results are reduced.
    pub fn join(&self, data: &mut [Lanes], node: usize, leaf: usize) {
        let prime = self.prime;
        vectorized!(|simd| for level in (0..(data.len() / leaf).ilog2()).rev() {
            let span = data.len() >> level;
            for (piece, &root) in data.chunks_exact_mut(span).zip(&self.roots[node << level..]) {
                let (lows, highs) = piece.split_at_mut(span / 2);
                for (low, high) in lows.iter_mut().zip(highs) {
                    let operands = [low.load(simd), high.load(simd), splat(simd, root)];
                    let [a, b] = inverse_butterfly(&prime, operands);
                    (*low, *high) = (Lanes::store(a), Lanes::store(b));
                }
            }
        });
    }

    #[inline(always)]
    fn split_in_two<S: Simd>(&self, simd: S, piece: &mut [Lanes], node: usize) {
        let (prime, root) = (self.prime, splat(simd, self.roots[node]));
        let (lows, highs) = piece.split_at_mut(piece.len() / 2);
        for (low, high) in lows.iter_mut().zip(highs) {
            let [a, b] = butterfly(&prime, [prime.reduce(low.load(simd)), high.load(simd), root]);
            (*low, *high) = (Lanes::store(a), Lanes::store(b));
        }
    }

    #[inline(always)]
    fn split_in_four<S: Simd>(&self, simd: S, piece: &mut [Lanes], node: usize) {
        let (prime, root) = (self.prime, splat(simd, self.roots[node]));
        let low_root = splat(simd, self.roots[2 * node]);
        let high_root = splat(simd, self.roots[2 * node + 1]);
        let (lows, highs) = piece.split_at_mut(piece.len() / 2);
        let (first, second) = lows.split_at_mut(lows.len() / 2);
        let (third, fourth) = highs.split_at_mut(highs.len() / 2);
        for ((a, b), (c, d)) in first.iter_mut().zip(second).zip(third.iter_mut().zip(fourth)) {
            // Only `a` is never multiplied, so only it could grow.
            let [x0, x2] = butterfly(&prime, [prime.reduce(a.load(simd)), c.load(simd), root]);
            let [x1, x3] = butterfly(&prime, [b.load(simd), d.load(simd), root]);
            let [y0, y1] = butterfly(&prime, [x0, x1, low_root]);
            let [y2, y3] = butterfly(&prime, [x2, x3, high_root]);
            (*a, *b) = (Lanes::store(y0), Lanes::store(y1));
            (*c, *d) = (Lanes::store(y2), Lanes::store(y3));
        }
    }
}
