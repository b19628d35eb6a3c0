//! The Reed–Solomon code of rate 1/2, a piece of the codeword at a time.
//!
//! Entry `i` of a row is the coefficient of `X^i`, and position `k` of its codeword is its value at
//! the butterfly network's leaf `k`. Eight rows are encoded at once, one row a lane.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::prelude::*;
use vhec_core::field::LANES;
use vhec_core::simd::Simd;
use vhec_core::vectorized;

use super::PRIME;
use crate::arithmetic::{Butterflies, Lanes, ProductSum, leaf_point, splat};

/// A codeword is made in this many pieces, each the subtree of one node.
pub const PIECES: usize = 8;
/// A row is this many pieces long.
const PARTS: usize = PIECES / 2;
/// The vectors that are read from a row in one go, for the processor to prefetch.
const RUN: usize = 512;

pub struct Code(Butterflies);

impl Code {
    /// For rows of up to `2^variables`.
    pub fn new(variables: usize) -> Self {
        Self(Butterflies::new(PRIME, PRIME.root_of_unity(variables + 1), variables))
    }

    /// Writes piece `number` of the codewords of up to eight rows, each `PARTS` times as long as
    /// `piece`. Positions in ranges that are not `wanted` may be left wrong.
    pub fn encode<T: Copy + Into<f64>>(
        &self,
        rows: &[T],
        number: usize,
        piece: &mut [Lanes],
        wanted: &dyn Fn(Range<usize>) -> bool,
    ) {
        // The piece's node is `X^length − x`, so a row's remainder is its parts weighted by powers.
        let bits = PIECES.ilog2() as usize;
        let x = leaf_point(&PRIME, PRIME.root_of_unity(bits), number, bits);
        let powers: [_; PARTS] = from_fn(|k| PRIME.centred(PRIME.pow(x, k as u64)));
        let (rows, length) = (rows.as_chunks::<LANES>().0, piece.len() / LANES);
        let run = RUN.min(length);
        let mut squares = vec![[Lanes::default(); LANES]; run];
        for (start, out) in (0..length).step_by(run).zip(piece.chunks_mut(run * LANES)) {
            for (lane, row) in rows.chunks(PARTS * length).enumerate() {
                let parts: [_; PARTS] = from_fn(|part| &row[part * length + start..][..run]);
                vectorized!(|simd| for (at, square) in squares.iter_mut().enumerate() {
                    let mut sum = ProductSum::new(Lanes::widen(&parts[0][at]).load(simd));
                    for part in 1..PARTS {
                        sum.add(
                            Lanes::widen(&parts[part][at]).load(simd),
                            splat(simd, powers[part]),
                        );
                    }
                    square[lane] = Lanes::store(sum.reduce(&PRIME));
                });
            }
            vectorized!(
                |simd| for (out, square) in out.as_chunks_mut().0.iter_mut().zip(&squares) {
                    *out = shuffle(simd, &shuffle(simd, &shuffle(simd, square)));
                }
            );
        }
        self.0.split_where(piece, number, 1, wanted);
    }
}

/// A perfect shuffle of a square's 64 values. Three of them transpose it.
#[inline(always)]
fn shuffle<S: Simd>(simd: S, square: &[Lanes; LANES]) -> [Lanes; LANES] {
    let mut shuffled = *square;
    for k in 0..LANES / 2 {
        let (low, high) = square[k].load(simd).interleave(square[LANES / 2 + k].load(simd));
        (shuffled[2 * k], shuffled[2 * k + 1]) = (Lanes::store(low), Lanes::store(high));
    }
    shuffled
}
