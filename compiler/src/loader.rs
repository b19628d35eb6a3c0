//! How modules and weights reach the compiler.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::source::Source;
use crate::tensor::{Stored, Tensor};

/// An error is the cause, in words; the compiler adds the place.
pub trait Loader {
    /// A module of the standard library: `math`, or `models/gpt2`.
    fn standard(&self, module: &str) -> Option<&str>;

    /// The file at `path` (`layers.vhe`, `blocks/dense.vhe`), relative to the folder of the source
    /// named `importer`. One file must always come back under one name.
    fn source(&self, importer: &str, path: &str) -> Result<Source, String>;

    /// What `weights name = "path";` means in the source named `importer`.
    fn weights(&self, importer: &str, path: &str) -> Result<Weights, String>;
}

/// A tree, flattened to dotted paths: `fc1.weight`, `h.3.attn.bias`, `config.n_head`. The items of
/// a list are named `0`, `1`, …, and a JSON null has no entry.
pub type Weights = BTreeMap<String, Entry>;

#[derive(Clone)]
pub enum Entry {
    /// A number is a scalar tensor.
    Tensor(Tensor),
    /// Read only as far as the program needs it.
    Stored(Arc<dyn Stored>),
    /// An error, with this cause, if the program reads it.
    Unreadable(String),
    Bool(bool),
    Text(String),
}

/// Files held in memory, all in one folder.
#[derive(Clone, Default)]
pub struct MemoryLoader {
    standard: &'static [(&'static str, &'static str)],
    sources: BTreeMap<String, Source>,
    weights: BTreeMap<String, Weights>,
}

impl MemoryLoader {
    /// `standard` lists the standard library's modules by name and text.
    pub fn new(standard: &'static [(&'static str, &'static str)]) -> Self {
        Self { standard, ..Self::default() }
    }

    pub fn with_source(mut self, path: &str, text: &str) -> Self {
        self.sources.insert(path.to_owned(), Source::new(path, text));
        self
    }

    pub fn with_weights(mut self, path: &str, weights: Weights) -> Self {
        self.weights.insert(path.to_owned(), weights);
        self
    }
}

fn find<T: Clone>(files: &BTreeMap<String, T>, path: &str) -> Result<T, String> {
    files.get(path).cloned().ok_or_else(|| "no such file".to_owned())
}

impl Loader for MemoryLoader {
    fn standard(&self, module: &str) -> Option<&str> {
        self.standard.iter().find(|(name, _)| *name == module).map(|(_, text)| *text)
    }

    fn source(&self, _importer: &str, path: &str) -> Result<Source, String> {
        find(&self.sources, path)
    }

    fn weights(&self, _importer: &str, path: &str) -> Result<Weights, String> {
        find(&self.weights, path)
    }
}
