//! Where the reference string comes from: a ceremony file, or a trapdoor drawn here and erased.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use vhec_bn254::Reference;

use super::Setup;
use crate::cache::{Entry, Shelf};
use crate::{Cache, Digest, Error, Result, files};

impl Setup<'_> {
    /// A reference string of `2^variables` points. A server names the one that it `wants`.
    pub(super) fn reference(
        &self,
        variables: usize,
        wants: Option<Digest>,
    ) -> Result<(Reference, Digest)> {
        let entry = match (wants, self.ptau) {
            (Some(digest), ptau) => match (self.cache.get(Shelf::References, &digest), ptau) {
                (Some(entry), _) => entry,
                (None, Some(path)) => Some(self.loaded(path, variables)?)
                    .filter(|entry| entry.digest == digest)
                    .ok_or_else(|| another("it is not the reference string").at(path.display()))?,
                (None, None) => return Err(another("this machine lacks the reference string")),
            },
            (None, Some(path)) => self.loaded(path, variables)?,
            (None, None) => self.local(variables)?,
        };
        Ok((Reference::from_bytes(&entry).map_err(Error::refused)?, entry.digest))
    }

    fn loaded(&self, path: &Path, variables: usize) -> Result<Entry> {
        (self.progress)("checking the ceremony", 0.0);
        let failed = |cause| Error::io("read", path, cause);
        let mut file = BufReader::new(File::open(path).map_err(failed)?);
        let mut start = Vec::new();
        file.by_ref()
            .take(4)
            .read_to_end(&mut start)
            .and_then(|_| file.rewind())
            .map_err(failed)?;
        let reference = if start == b"vhec" {
            Reference::from_bytes(&files::read(path)?).map_err(Error::refused)
        } else {
            Reference::from_ptau(file, variables).map_err(Error::refused)
        };
        let reference = reference.map_err(|error| error.at(path.display()))?;
        if reference.variables() != variables {
            let message = format!("this circuit needs a reference string of 2^{variables} points");
            return Err(Error::refused(message).at(path.display()));
        }
        self.cache.keep(Shelf::References, &reference.to_bytes())
    }

    /// Whether this cache's user drew the trapdoor of the reference string with this digest.
    pub(super) fn drew(&self, variables: usize, digest: Digest) -> bool {
        let local = self.cache.get(Shelf::References, &local_name(variables));
        local.is_some_and(|entry| entry.digest == digest)
    }

    /// One for each size, so that a circuit keeps its key from run to run.
    fn local(&self, variables: usize) -> Result<Entry> {
        let entry = self.cache.get_or_make(Shelf::References, &local_name(variables), |write| {
            (self.progress)("drawing a reference string", 0.0);
            write(&Reference::local(variables).map_err(Error::refused)?.to_bytes())
        })?;
        self.cache.put(Shelf::References, &entry.digest, &entry)
    }
}

fn local_name(variables: usize) -> Digest {
    Cache::name(&("local", vhec_bn254::VERSION, variables))
}

fn another(fault: &str) -> Error {
    Error::refused(format!("{fault} of the request's key")).with_help(
        "give `--ptau` the ceremony file that the key was set up with, \
         or the file that `vhec setup --save-reference` wrote",
    )
}
