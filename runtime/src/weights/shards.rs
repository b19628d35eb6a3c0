//! A checkpoint in several safetensors files, with an index that names them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use vhec_compiler::loader::Weights;

use crate::error::quoted;
use crate::hub::is_plain_path;
use crate::{Error, Result, files};

const INDEX_BYTES: u64 = 16 << 20;
const MOST_SHARDS: usize = 4096;

#[derive(Deserialize)]
pub(crate) struct Index {
    /// The file of each tensor, below the index's folder.
    weight_map: BTreeMap<String, String>,
}

impl Index {
    pub const FILE: &str = "model.safetensors.index.json";

    pub fn read(path: &Path) -> Result<Self> {
        let failed = |cause: String| Error::io("read", path, cause);
        let index: Self = serde_json::from_slice(&files::read_at_most(path, INDEX_BYTES)?)
            .map_err(|cause| failed(cause.to_string()))?;
        let shards = index.shards();
        if let Some(name) = shards.iter().find(|name| !is_plain_path(name)) {
            return Err(failed(format!("{} is not a plain name inside its folder", quoted(name))));
        }
        if !(1..=MOST_SHARDS).contains(&shards.len()) {
            return Err(failed(format!("it must name from 1 to {MOST_SHARDS} files")));
        }
        Ok(index)
    }

    pub fn shards(&self) -> BTreeSet<&str> {
        self.weight_map.values().map(String::as_str).collect()
    }

    /// Like transformers, this takes every tensor of each shard, whether or not it is listed.
    pub(super) fn join(
        &self,
        folder: &Path,
        open: impl Fn(&Path) -> Result<Weights, String>,
    ) -> Result<(Weights, Vec<PathBuf>), String> {
        let (mut weights, mut files) = (Weights::new(), Vec::new());
        for shard in self.shards() {
            let path = folder.join(shard);
            for (name, entry) in open(&path).map_err(|cause| format!("{shard}: {cause}"))? {
                let is_astray = self.weight_map.get(&name).is_some_and(|listed| listed != shard);
                if is_astray || weights.contains_key(&name) {
                    return Err(format!("{shard} holds {}, which is another's", quoted(&name)));
                }
                weights.insert(name, entry);
            }
            files.push(path);
        }
        match self.weight_map.iter().find(|(name, _)| !weights.contains_key(*name)) {
            Some((name, shard)) => {
                Err(format!("{shard} lacks {}, which {} lists", quoted(name), Self::FILE))
            }
            None => Ok((weights, files)),
        }
    }
}
