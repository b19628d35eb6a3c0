//! Mapped files. A page counts towards the process's memory from its first use until the [`Bytes`]
//! that cover it are dropped. It then stays in the system's cache, if there is room.

use std::fs::{File, Metadata};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;
use rayon::prelude::*;

use crate::container::{Digest, checksum, encode};
use crate::{Error, Result};

/// The pieces that are hashed apart, and how many of them a task takes.
const PIECE: usize = 1 << 20;
const TASK_PIECES: usize = 8;

/// Part of a file, seen as numbers of any type that it is aligned for.
pub(crate) struct Bytes {
    file: Arc<Mapping>,
    range: Range<usize>,
    is_released: bool,
}

struct Mapping {
    map: Mmap,
    identity: Option<Digest>,
}

impl Bytes {
    #[allow(unsafe_code)]
    pub fn map(path: &Path) -> Result<Self> {
        let map = |file: File| {
            let identity = identity(&file.metadata()?);
            // SAFETY: the bytes must not change while they are mapped. vhec replaces a file only by
            // renaming another over it, and weights must not be edited in place while a command runs.
            Ok(Mapping { map: unsafe { Mmap::map(&file) }?, identity })
        };
        let file = File::open(path).and_then(map).map_err(|it| Error::io("read", path, it))?;
        Ok(Self { range: 0..file.map.len(), file: Arc::new(file), is_released: true })
    }

    #[cfg(test)]
    pub fn of(contents: &[u8]) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        Self::map(file.path()).unwrap()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.file.map[self.range.clone()]
    }

    pub fn part(&self, bytes: Range<usize>) -> Self {
        let range = self.range.start + bytes.start..self.range.start + bytes.end;
        Self { file: self.file.clone(), range, is_released: true }
    }

    /// With `stays`, the pages are kept for their next use.
    pub fn staying(mut self, stays: bool) -> Self {
        self.is_released = !stays;
        self
    }

    /// The [`content_digest`], with few pages in use at a time.
    pub fn digest(&self) -> Digest {
        let (length, task) = (self.range.len(), TASK_PIECES * PIECE);
        let pieces = (0..length.div_ceil(task)).into_par_iter().map(|index| {
            let part = self.part(index * task..length.min((index + 1) * task));
            part.bytes().chunks(PIECE).flat_map(|piece| checksum(&[piece])).collect::<Vec<_>>()
        });
        checksum(&[&pieces.collect::<Vec<_>>().concat()])
    }

    /// Names these bytes without reading them, unless they are too few for that to pay.
    pub fn stamp(&self, purpose: &str) -> Option<Digest> {
        let identity = self.file.identity.filter(|_| self.range.len() >= PIECE)?;
        Some(checksum(&[&encode(&(identity, &self.range, purpose))]))
    }

    #[allow(unsafe_code)]
    pub fn release(&self) {
        #[cfg(unix)]
        if !self.range.is_empty() {
            // One fault may map a huge page's worth of neighbours.
            const AROUND: usize = 2 << 20;
            let (map, advice) = (&self.file.map, memmap2::UncheckedAdvice::DontNeed);
            let start = self.range.start.saturating_sub(AROUND);
            let length = map.len().min(self.range.end + AROUND) - start;
            // SAFETY: the map is a file's, shared and read-only, so whoever still reads these pages
            // gets the same bytes back from the file.
            let _ = unsafe { map.unchecked_advise_range(advice, start, length) };
        }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if self.is_released {
            self.release();
        }
    }
}

impl<T: Pod> AsRef<[T]> for Bytes {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes())
    }
}

/// The hash of the hashes of each mebibyte, which all threads compute together.
pub(crate) fn content_digest(contents: &[u8]) -> Digest {
    let pieces: Vec<_> = contents.par_chunks(PIECE).map(|piece| checksum(&[piece])).collect();
    checksum(&[pieces.as_flattened()])
}

/// Changes with any write, since no program can set a file's change time. A file that changed
/// within a tick of the coarsest file clock could change again unseen, and has none yet.
#[cfg(unix)]
fn identity(file: &Metadata) -> Option<Digest> {
    use std::os::unix::fs::MetadataExt;
    const TICK_SECONDS: i64 = 2;
    let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs() as i64;
    let times = [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()];
    let is_settled = (1..now - TICK_SECONDS).contains(&file.ctime());
    is_settled.then(|| checksum(&[&encode(&(file.dev(), file.ino(), file.len(), times))]))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<Digest> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_digest_is_the_plain_one() {
        let contents: Vec<u8> = (0..9 * PIECE + 5).map(|at| (at % 251) as u8).collect();
        let file = Bytes::of(&contents);
        for range in [0..0, 3..PIECE + 3, 1..contents.len()] {
            assert_eq!(file.part(range.clone()).digest(), content_digest(&contents[range]));
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_stamp_sees_an_edit_that_keeps_the_size_and_the_date() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let stamp = || Bytes::map(file.path()).unwrap().stamp("");
        std::fs::write(&file, vec![1; PIECE]).unwrap();
        let date = file.as_file().metadata().unwrap().modified().unwrap();
        assert_eq!(stamp(), None, "it is too fresh");
        std::thread::sleep(std::time::Duration::from_millis(3100));
        let first = stamp();
        assert!(first.is_some() && stamp() == first);
        std::fs::write(&file, vec![2; PIECE]).unwrap();
        file.as_file().set_modified(date).unwrap();
        assert_ne!(stamp(), first);
    }
}
