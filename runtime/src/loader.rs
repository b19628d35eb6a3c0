//! Gives the compiler its modules and weights from disk, and remembers which files it read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vhec_compiler::loader::{Loader, Weights};
use vhec_compiler::{Source, limits};

use crate::container::Kind;
use crate::{Error, Result, files, weights};

#[derive(Default)]
pub struct FileLoader {
    /// Each source by its canonical path, so that a file has one name however it is reached.
    sources: RefCell<BTreeMap<PathBuf, Source>>,
    /// The path behind each source's name, which is lossy where the path is not Unicode.
    paths: RefCell<BTreeMap<String, PathBuf>>,
}

impl FileLoader {
    pub fn open(&self, path: &Path) -> Result<Source> {
        let identity = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if let Some(source) = self.sources.borrow().get(&identity) {
            return Ok(source.clone());
        }
        let bytes = files::read_at_most(path, limits::SOURCE_BYTES as u64)?;
        if let Some(kind) = Kind::of(&bytes) {
            return Err(
                Error::refused(format!("this is {kind}, not a .vhe file")).at(path.display())
            );
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            return Err(Error::refused("this is binary data, not a .vhe file").at(path.display()));
        }
        let source = Source::new(&self.remember(path), &text);
        self.sources.borrow_mut().insert(identity, source.clone());
        Ok(source)
    }

    /// Every source and weights file read so far.
    pub fn into_files(self) -> Vec<PathBuf> {
        self.paths.into_inner().into_values().collect()
    }

    fn remember(&self, path: &Path) -> String {
        let name = path.display().to_string();
        self.paths.borrow_mut().insert(name.clone(), path.to_owned());
        name
    }

    fn beside(&self, importer: &str, path: &str) -> PathBuf {
        let paths = self.paths.borrow();
        let importer = paths.get(importer).map_or(Path::new(importer), PathBuf::as_path);
        importer.parent().unwrap_or(Path::new("")).join(path)
    }
}

impl Loader for FileLoader {
    fn standard(&self, module: &str) -> Option<&str> {
        vhec_stdlib::module(module)
    }

    fn source(&self, importer: &str, path: &str) -> Result<Source, String> {
        self.open(&self.beside(importer, path)).map_err(|error| error.to_string())
    }

    fn weights(&self, importer: &str, path: &str) -> Result<Weights, String> {
        let file = self.beside(importer, path);
        let (weights, files) = weights::read(&file)?;
        files.iter().for_each(|file| drop(self.remember(file)));
        Ok(weights)
    }
}
