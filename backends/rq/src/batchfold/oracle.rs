//! Rows over `F_P` as codewords under one Merkle tree.
//!
//! A leaf holds one position of every row, centred, as little-endian `i64`s, and zeros up to a
//! multiple of eight rows. Codewords take eight times the room of 16-bit cells, so they are not
//! kept: an opening encodes again, only as far as its positions need.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vhec_core::field::LANES;
use vhec_core::hash::Digest;
use vhec_core::transcript::{ProverTape, VerifierTape};
use vhec_core::{Rejected, vectorized};

use super::code::{Code, PIECES};
use super::merkle::{self, Tree};
use super::{PRIME, base_field};
use crate::arithmetic::Lanes;

pub struct Oracle<M> {
    matrix: M,
    length: usize,
    tree: Tree,
}

impl<T: Copy + Into<f64> + Sync, M: std::ops::Deref<Target = [T]>> Oracle<M> {
    /// `matrix` has rows of `length`.
    pub fn commit(code: &Code, matrix: M, length: usize) -> Self {
        let (groups, size) = (matrix.par_chunks(LANES * length), 2 * length / PIECES);
        let mut pieces: Vec<Lanes> = bytemuck::zeroed_vec(groups.len() * size);
        let tree = Tree::new(2 * length, |digests| {
            for (number, digests) in digests.chunks_mut(size).enumerate() {
                let tasks = groups.clone().zip(pieces.par_chunks_mut(size));
                tasks.for_each(|(rows, piece)| code.encode(rows, number, piece, &|_| true));
                let write = |first, bytes: &mut [u8]| write_leaves(&pieces, size, first, bytes);
                merkle::hash_leaves(digests, groups.len() * size_of::<Lanes>(), write);
            }
        });
        Self { matrix, length, tree }
    }

    pub fn root(&self) -> &Digest {
        self.tree.root()
    }

    pub fn open(&self, code: &Code, tape: &mut ProverTape, positions: &BTreeSet<usize>) {
        let size = 2 * self.length / PIECES;
        let evaluate = |piece: &mut Vec<Lanes>, rows: &[T]| {
            let mut values = Vec::new();
            for number in 0..PIECES {
                code.encode(rows, number, piece, &|range| positions.range(range).next().is_some());
                let within = positions.range(number * size..(number + 1) * size);
                values.extend(within.map(|position| piece[position % size]));
            }
            values
        };
        let groups = self.matrix.par_chunks(LANES * self.length);
        let groups: Vec<_> = groups.map_init(|| bytemuck::zeroed_vec(size), evaluate).collect();
        for at in 0..positions.len() {
            let values = groups.iter().flat_map(|group| group[at].0);
            let values = values.map(|value| [(value as i64).rem_euclid(PRIME.value as i64) as u64]);
            let rows = self.matrix.len() / self.length;
            tape.write(&base_field(), &values.take(rows).collect::<Vec<_>>());
        }
        self.tree.open(tape, positions);
    }
}

/// Lays out the leaves from `first` on, given a piece of `size` positions for every eight rows.
fn write_leaves(pieces: &[Lanes], size: usize, first: usize, bytes: &mut [u8]) {
    let (width, words) =
        (pieces.len() / size, bytes.as_chunks_mut::<8>().0.as_chunks_mut::<LANES>().0);
    vectorized!(|simd| for (group, piece) in pieces.chunks(size).enumerate() {
        for (leaf, values) in words.chunks_exact_mut(width).zip(&piece[first..]) {
            let values = Lanes::integers(PRIME.reduce(values.load(simd)));
            for (bytes, value) in leaf[group].iter_mut().zip(values) {
                *bytes = value.to_le_bytes();
            }
        }
    });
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
