//! Merkle trees over keyed Blake3, opened at many leaves at once with no node sent twice.
//!
//! Nodes are numbered as in a heap: the root is 1, and leaf `i` of `n` is `n + i`.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use vhec_core::hash::{Digest, hash_each};
use vhec_core::transcript::{ProverTape, VerifierTape};
use vhec_core::{Rejected, require};

const LEAF_KEY: &Digest = b"vhec batchfold merkle tree: leaf";
const NODE_KEY: &Digest = b"vhec batchfold merkle tree: node";
const LEAVES_PER_TASK: usize = 32;
const NODES_PER_TASK: usize = 1024;

pub struct Tree(Vec<Digest>);

/// Hashes leaves of `leaf_bytes` each, which `write(first, bytes)` lays out from `first` on.
pub fn hash_leaves(
    digests: &mut [Digest],
    leaf_bytes: usize,
    write: impl Fn(usize, &mut [u8]) + Sync,
) {
    let buffer = || vec![0; LEAVES_PER_TASK * leaf_bytes];
    let tasks = digests.par_chunks_mut(LEAVES_PER_TASK).enumerate();
    tasks.for_each_init(buffer, |buffer, (task, digests)| {
        let bytes = &mut buffer[..digests.len() * leaf_bytes];
        write(task * LEAVES_PER_TASK, bytes);
        hash_each(LEAF_KEY, bytes, digests);
    });
}

impl Tree {
    /// `fill` writes the leaves' digests with [`hash_leaves`].
    pub fn new(leaves: usize, fill: impl FnOnce(&mut [Digest])) -> Self {
        let mut nodes: Vec<Digest> = bytemuck::zeroed_vec(2 * leaves);
        fill(&mut nodes[leaves..]);
        for width in (0..leaves.ilog2()).rev().map(|level| 1 << level) {
            let (parents, children) = nodes[width..4 * width].split_at_mut(width);
            let children = children.par_chunks(2 * NODES_PER_TASK);
            parents.par_chunks_mut(NODES_PER_TASK).zip(children).for_each(|(parents, children)| {
                hash_each(NODE_KEY, children.as_flattened(), parents);
            });
        }
        Self(nodes)
    }

    pub fn root(&self) -> &Digest {
        &self.0[1]
    }

    /// Sends the siblings that [`verify`] asks for, in its order.
    pub fn open(&self, tape: &mut ProverTape, leaves: &BTreeSet<usize>) {
        let mut known: BTreeSet<_> = leaves.iter().map(|leaf| self.0.len() / 2 + leaf).collect();
        while let Some(node @ 2..) = known.pop_last() {
            if !known.remove(&(node ^ 1)) {
                tape.write_bytes(&self.0[node ^ 1]);
            }
            known.insert(node / 2);
        }
    }
}

/// Checks leaves, given as their places and bytes, against the root of a tree of `2^depth`.
pub fn verify(
    tape: &mut VerifierTape<'_>,
    root: &Digest,
    depth: usize,
    leaves: impl Iterator<Item = (usize, Vec<u8>)>,
) -> Result<(), Rejected> {
    let hash = |key, bytes: &[u8]| Digest::from(blake3::keyed_hash(key, bytes));
    let mut known: BTreeMap<_, _> =
        leaves.map(|(leaf, bytes)| ((1 << depth) + leaf, hash(LEAF_KEY, &bytes))).collect();
    let mut top = known.pop_last();
    while let Some((node @ 2.., digest)) = top {
        let sibling = known.remove(&(node ^ 1)).map_or_else(|| tape.read_bytes(), Ok)?;
        let children = if node % 2 == 0 { [digest, sibling] } else { [sibling, digest] };
        known.insert(node / 2, hash(NODE_KEY, children.as_flattened()));
        top = known.pop_last();
    }
    require(top == Some((1, *root)), "an opened value is not the committed one")
}
