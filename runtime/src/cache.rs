//! What setup keeps between runs. An entry is named by a hash of all that it depends on, so none
//! is ever stale, and it ends with the digest of its contents, so a damaged one is made again.

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::container::{Digest, checksum, encode};
use crate::mapping::{Bytes, content_digest};
use crate::{Error, Result, files};

/// Changes when an entry's layout does.
const VERSION: (&str, u32) = (env!("CARGO_PKG_VERSION"), 2);

/// A folder that belongs to one user: `verify` believes what it says about who made a key.
#[derive(Clone, Debug)]
pub struct Cache {
    root: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    /// Each names its matrices.
    Models,
    Matrices,
    /// What an interrupted setup resumes from: calibrations, and batches of commitments.
    Steps,
    /// The digests of large files' contents, by their stamps.
    Digests,
    Commitments,
    References,
    Tokenizers,
    /// An empty entry for each key that this user set up from a trapdoor of their own.
    OwnKeys,
}

/// An entry's contents, mapped, and starting on a page boundary.
pub(crate) struct Entry {
    pub contents: Bytes,
    pub digest: Digest,
}

impl Default for Cache {
    /// `VHE_CACHE`, or `vhec` in the user's cache folder.
    fn default() -> Self {
        let chosen = std::env::var_os("VHE_CACHE").filter(|path| !path.is_empty());
        Self { root: chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("vhec"))) }
    }
}

impl Cache {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: Some(root.into()) }
    }

    /// The name of an entry that this release computes from `inputs`.
    pub(crate) fn name(inputs: &impl Serialize) -> Digest {
        checksum(&[&encode(&(VERSION, inputs))])
    }

    pub(crate) fn get(&self, shelf: Shelf, name: &Digest) -> Option<Entry> {
        let path = self.path(shelf, name)?;
        let file = Bytes::map(&path).ok()?;
        let (contents, &digest) = file.bytes().split_last_chunk()?;
        let contents = file.part(0..contents.len());
        let mut stamp = contents.stamp("entry");
        if self.recall(stamp) != Some(digest) {
            // What is remembered must not outlive the contents in a crash.
            stamp = stamp.filter(|_| File::open(&path).and_then(|it| it.sync_data()).is_ok());
            if self.remember(stamp, contents.digest()) != digest {
                return None;
            }
        }
        Some(Entry { contents, digest })
    }

    /// The digest that was remembered for this stamp.
    pub(crate) fn recall(&self, stamp: Option<Digest>) -> Option<Digest> {
        self.get(Shelf::Digests, &Self::name(&stamp?))?[..].try_into().ok()
    }

    /// Gives `digest` back. A cache that cannot be written only forgets.
    pub(crate) fn remember(&self, stamp: Option<Digest>, digest: Digest) -> Digest {
        if let Some(stamp) = stamp {
            let _ = self.put(Shelf::Digests, &Self::name(&stamp), &digest);
        }
        digest
    }

    pub(crate) fn forget(&self, shelf: Shelf, name: &Digest) {
        let _ = self.path(shelf, name).map(fs::remove_file);
    }

    /// Of processes that want the same entry, one runs `make` and the others wait for it.
    pub(crate) fn get_or_make(
        &self,
        shelf: Shelf,
        name: &Digest,
        make: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<Entry> {
        if let Some(entry) = self.get(shelf, name) {
            return Ok(entry);
        }
        let way_out = "set VHE_CACHE to a folder that you can write to";
        let path = self.path(shelf, name);
        let path =
            path.ok_or_else(|| Error::refused("there is no home folder").with_help(way_out))?;
        let failed = |cause: io::Error| Error::io("write", &path, cause).with_help(way_out);
        let _lock = lock(&path).map_err(failed)?;
        if let Some(entry) = self.get(shelf, name) {
            return Ok(entry);
        }
        // Only the lock's holder writes here, so what a killed process left is written over.
        let partial = path.with_extension("partial");
        let file = File::create(&partial).map_err(failed)?;
        let mut append = |part: &[u8]| files::write_all(&file, &[part]).map_err(failed);
        let written = make(&mut append).and_then(|()| {
            let contents = Bytes::map(&partial)?;
            let digest = contents.digest();
            append(&digest)?;
            fs::rename(&partial, &path).map_err(failed)?;
            Ok(Entry { contents, digest })
        });
        written.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    pub(crate) fn put(&self, shelf: Shelf, name: &Digest, contents: &[u8]) -> Result<Entry> {
        self.get_or_make(shelf, name, |write| write(contents))
    }

    /// An entry that is named by its own digest.
    pub(crate) fn keep(&self, shelf: Shelf, contents: &[u8]) -> Result<Entry> {
        self.put(shelf, &content_digest(contents), contents)
    }

    fn path(&self, shelf: Shelf, name: &Digest) -> Option<PathBuf> {
        let folder = match shelf {
            Shelf::Models => "models",
            Shelf::Matrices => "matrices",
            Shelf::Steps => "steps",
            Shelf::Digests => "digests",
            Shelf::Commitments => "commitments",
            Shelf::References => "references",
            Shelf::Tokenizers => "tokenizers",
            Shelf::OwnKeys => "own-keys",
        };
        Some(self.root.as_ref()?.join(folder).join(blake3::Hash::from(*name).to_string()))
    }
}

impl Deref for Entry {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.contents.bytes()
    }
}

/// Held until the file is dropped or the process ends.
fn lock(entry: &Path) -> io::Result<File> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(entry.parent().unwrap_or(entry))?;
    let file = File::create(entry.with_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicU8;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    const NAME: Digest = [7; 32];

    #[test]
    fn a_damaged_entry_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path());
        let put = |contents: &[u8]| cache.put(Shelf::Models, &NAME, contents).unwrap().to_vec();
        assert_eq!([put(b"first"), put(b"second")], [b"first"; 2]);
        let path = cache.path(Shelf::Models, &NAME).unwrap();
        let good = fs::read(&path).unwrap();
        for bad in [&b""[..], &good[..good.len() - 1], &[b"F", &good[1..]].concat()] {
            fs::write(&path, bad).unwrap();
            assert_eq!(put(b"again"), b"again");
        }
    }

    #[test]
    fn a_failure_leaves_no_entry() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path());
        let made = cache.get_or_make(Shelf::Models, &NAME, |write| {
            write(b"half").and(Err(Error::refused("stopped")))
        });
        assert!(made.is_err() && cache.get(Shelf::Models, &NAME).is_none());
        assert_eq!(fs::read_dir(folder.path().join("models")).unwrap().count(), 1, "the lock");
    }

    #[test]
    fn rivals_get_one_entry() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, makers, start) = (Cache::at(folder.path()), AtomicU8::new(0), Barrier::new(8));
        let rival = || {
            start.wait();
            let entry = cache.get_or_make(Shelf::References, &NAME, |write| {
                write(&[makers.fetch_add(1, SeqCst); 1000])
            });
            assert_eq!(*entry.unwrap(), [0; 1000]);
        };
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(rival))));
        assert_eq!(makers.into_inner(), 1);
    }
}
