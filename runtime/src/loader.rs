//! Gives the compiler its modules and weights from disk or the Hub, and remembers which files it read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vhec_compiler::loader::{Loader, Weights};
use vhec_compiler::{Source, limits};

use crate::container::Kind;
use crate::home::Home;
use crate::hub::{self, Repository};
use crate::weights::{self, Checkpoint};
use crate::{Error, Progress, Result, files};

pub struct FileLoader<'a> {
    progress: Progress<'a>,
    /// Each source by its canonical path, so that a file has one name however it is reached.
    sources: RefCell<BTreeMap<PathBuf, Source>>,
    /// The path behind each source's name, which is lossy where the path is not Unicode.
    paths: RefCell<BTreeMap<String, PathBuf>>,
    homes: RefCell<Vec<Home>>,
}

impl Default for FileLoader<'_> {
    fn default() -> Self {
        Self::new(&|_, _| {})
    }
}

impl<'a> FileLoader<'a> {
    /// `progress` hears of downloads.
    pub fn new(progress: Progress<'a>) -> Self {
        let (sources, paths, homes) = Default::default();
        Self { progress, sources, paths, homes }
    }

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

    /// Every source and weights file read so far, and where each set of weights came from.
    pub(crate) fn finish(self) -> (Vec<PathBuf>, Vec<Home>) {
        (self.paths.into_inner().into_values().collect(), self.homes.into_inner())
    }

    fn remember(&self, path: &Path) -> String {
        let name = path.display().to_string();
        self.paths.borrow_mut().insert(name.clone(), path.to_owned());
        name
    }

    /// The file or folder that a `weights` declaration names, downloaded if need be.
    fn locate(&self, importer: &str, path: &str) -> Result<(Home, PathBuf)> {
        Ok(if path.starts_with(hub::SCHEME) {
            let repository = Repository::parse(path)?;
            let found = repository.weights(self.progress)?;
            (Home::Hub(repository), found)
        } else {
            let found = self.beside(importer, path);
            let folder = found.parent().filter(|_| !found.is_dir()).unwrap_or(&found);
            (Home::Folder(folder.to_owned()), found)
        })
    }

    pub(crate) fn beside(&self, importer: &str, path: &str) -> PathBuf {
        let paths = self.paths.borrow();
        let importer = paths.get(importer).map_or(Path::new(importer), PathBuf::as_path);
        importer.parent().unwrap_or(Path::new("")).join(path)
    }
}

impl Loader for FileLoader<'_> {
    fn standard(&self, module: &str) -> Option<&str> {
        vhec_stdlib::module(module)
    }

    fn source(&self, importer: &str, path: &str) -> Result<Source, String> {
        self.open(&self.beside(importer, path)).map_err(|error| error.to_string())
    }

    fn weights(&self, importer: &str, path: &str) -> Result<Weights, String> {
        let (home, found) = self.locate(importer, path).map_err(|error| error.in_one_line())?;
        let Checkpoint { weights, files, settings } = weights::read(&found)?;
        self.homes.borrow_mut().push(match settings {
            Some(settings) => Home::Gguf { beside: Box::new(home), settings },
            None => home,
        });
        files.iter().for_each(|file| drop(self.remember(file)));
        Ok(weights)
    }
}
