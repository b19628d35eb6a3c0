//! A hash of a program's meaning.

use rayon::prelude::*;
use serde::Serialize;

use super::{NodeId, Op, Program};
use crate::tensor::Fingerprinter;

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data always encodes")
}

fn indices(ids: &[NodeId]) -> Vec<usize> {
    ids.iter().map(|id| id.index()).collect()
}

impl Program {
    /// Covers the signature and every operation, chunk and constant, so it changes with an edit
    /// that a backend rounds away. It leaves out comments, file names, the names of variables and
    /// the rows to calibrate on. Stored weights are hashed as they lie in their file.
    pub fn digest(&self) -> [u8; 32] {
        self.digest_by(&|stored| stored.fingerprint())
    }

    pub fn digest_by(&self, of_stored: Fingerprinter<'_>) -> [u8; 32] {
        let nodes: Vec<_> = self.nodes().collect();
        let encoded = nodes.par_iter().with_max_len(16).map(|&(id, node)| {
            let op = match &node.op {
                Op::Input(index) => encode(&("input", index)),
                Op::Constant(constant) => {
                    encode(&("constant", constant.tensor.fingerprint(of_stored)))
                }
                Op::Assume(bounds) => encode(&("assume", bounds)),
                Op::View(strides) => encode(&("view", strides)),
                op => encode(&(op.name(), op.axis())),
            };
            encode(&(op, &node.shape, node.chunk, indices(&self.operands(id))))
        });
        let whole = (&self.signature, encoded.collect::<Vec<_>>(), indices(&self.outputs));
        blake3::derive_key("vhec program digest 2", &encode(&whole))
    }
}
