//! Rows over `F_P` as Reed–Solomon codewords of rate 1/2 under one Merkle tree.
//!
//! Entry `i` of a row is the coefficient of `X^i`, and position `k` of its codeword is its value at
//! the butterfly network's leaf `k`. A Merkle leaf holds that position of every row, centred, as
//! little-endian `i64`s, and zeros up to a multiple of eight rows.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vhec_core::field::LANES;
use vhec_core::hash::Digest;
use vhec_core::transcript::{ProverTape, VerifierTape};
use vhec_core::{Rejected, vectorized};

use super::merkle::{self, Tree};
use super::{PRIME, base_field};
use crate::arithmetic::{Butterflies, Lanes};

pub struct Oracle {
    rows: usize,
    /// A codeword for every eight rows, one row a lane.
    codewords: Vec<Vec<Lanes>>,
    tree: Tree,
}

impl Oracle {
    /// `matrix` has rows of `length`, and `network` has that many nodes at least.
    pub fn commit<T: Copy + Into<f64> + Sync>(
        network: &Butterflies,
        matrix: &[T],
        length: usize,
    ) -> Self {
        let groups = matrix.par_chunks(LANES * length);
        let codewords: Vec<_> = groups.map(|rows| encode(network, rows, length)).collect();
        let width = codewords.len();
        let tree = Tree::new(2 * length, width * size_of::<Lanes>(), |first, bytes| {
            let groups = bytes.as_chunks_mut::<8>().0.as_chunks_mut::<LANES>().0;
            vectorized!(|simd| for (group, codeword) in codewords.iter().enumerate() {
                for (leaf, values) in groups.chunks_exact_mut(width).zip(&codeword[first..]) {
                    let values = Lanes::integers(PRIME.reduce(values.load(simd)));
                    for (bytes, value) in leaf[group].iter_mut().zip(values) {
                        *bytes = value.to_le_bytes();
                    }
                }
            });
        });
        Self { rows: matrix.len() / length, codewords, tree }
    }

    pub fn root(&self) -> &Digest {
        self.tree.root()
    }

    pub fn open(&self, tape: &mut ProverTape, positions: &BTreeSet<usize>) {
        for &position in positions {
            let values = self.codewords.iter().flat_map(|codeword| codeword[position].0);
            let values = values.map(|value| [(value as i64).rem_euclid(PRIME.value as i64) as u64]);
            tape.write(&base_field(), &values.take(self.rows).collect::<Vec<_>>());
        }
        self.tree.open(tape, positions);
    }
}

fn encode<T: Copy + Into<f64>>(network: &Butterflies, rows: &[T], length: usize) -> Vec<Lanes> {
    // Transposes a few cache lines of each row at a time.
    const TILE: usize = 128;
    let mut codeword = Vec::with_capacity(2 * length);
    let mut tile = [Lanes::default(); TILE];
    for start in (0..length).step_by(TILE) {
        for (lane, row) in rows.chunks(length).enumerate() {
            for (lanes, &value) in tile.iter_mut().zip(&row[start..]) {
                lanes.0[lane] = value.into();
            }
        }
        codeword.extend_from_slice(&tile[..TILE.min(length)]);
    }
    // A short polynomial is its own remainder modulo `X^length − 1` and modulo `X^length + 1`.
    codeword.extend_from_within(..);
    let halves = codeword.par_chunks_mut(length).enumerate();
    halves.for_each(|(node, half)| network.split(half, node, 1));
    codeword
}

/// Reads and checks what [`Oracle::open`] sent for so many rows, in a codeword of `2^depth`.
pub fn read_positions(
    tape: &mut VerifierTape<'_>,
    root: &Digest,
    [rows, depth]: [usize; 2],
    positions: &BTreeSet<usize>,
) -> Result<BTreeMap<usize, Vec<u64>>, Rejected> {
    let mut opened = BTreeMap::new();
    for &position in positions {
        opened.insert(position, tape.read_many(&base_field(), rows)?.into_flattened());
    }
    let leaf = |values: &[u64]| {
        let centred = values.iter().flat_map(|&value| (PRIME.centred(value) as i64).to_le_bytes());
        let mut bytes: Vec<u8> = centred.collect();
        bytes.resize(rows.div_ceil(LANES) * size_of::<Lanes>(), 0);
        bytes
    };
    merkle::verify(tape, root, depth, opened.iter().map(|(&at, values)| (at, leaf(values))))?;
    Ok(opened)
}
