//! Reads files within a bound, and writes them whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use tempfile::NamedTempFile;

use crate::container::{Kind, MAGIC_BYTES};
use crate::{Error, Result, memory};

/// The most that is read from a pipe or a device, whose length cannot be known beforehand.
const STREAM_LIMIT: u64 = 1 << 30;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let limit = if is_stream(path) { STREAM_LIMIT } else { u64::MAX };
    read_at_most(path, limit)
}

pub(crate) fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let failed = |cause| Error::io("read", path, cause);
    let file = File::open(path).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len().min(limit);
    memory::require(length, format_args!("reading {}", path.display()))?;
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit {
        return Err(Error::io(
            "read",
            path,
            format!("it is longer than the limit of {}", ByteSize(limit)),
        ));
    }
    Ok(bytes)
}

/// The kind of vhec file at `path`. A pipe is left unread, and has none.
fn kind(path: &Path) -> Option<Kind> {
    let mut magic = [0; MAGIC_BYTES];
    path.is_file().then(|| File::open(path).ok())??.read_exact(&mut magic).ok()?;
    Kind::of(&magic)
}

/// Files that appear together or not at all. Each is named, and checked, before the work that
/// fills it. Dropping the set leaves nothing behind.
#[derive(Default)]
pub struct Outputs {
    inputs: Vec<PathBuf>,
    targets: Vec<Target>,
}

struct Target {
    /// As the user wrote it.
    path: PathBuf,
    resolved: PathBuf,
    staged: Option<NamedTempFile>,
}

/// A place in an [`Outputs`].
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Outputs {
    /// No output may replace one of `inputs`.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
        Self { inputs, targets: Vec::new() }
    }

    pub fn reserve(&mut self, path: &Path) -> Result<Slot> {
        let refuse =
            |cause: &str| Err(Error::io("write", path, cause).with_help("choose another path"));
        let resolved = resolve(path).map_err(|cause| Error::io("write", path, cause))?;
        if path.is_dir() {
            return refuse("it is a folder");
        }
        if !is_stream(path) {
            if kind(path) == Some(Kind::SecretKey) {
                return refuse("it holds a secret key, and those are never overwritten");
            }
            if self.inputs.contains(&resolved) {
                return refuse("this command reads it");
            }
            if self.targets.iter().any(|target| target.resolved == resolved) {
                return refuse("this command writes another file there");
            }
            tempfile::tempfile_in(nearest_folder(&resolved))
                .map_err(|cause| Error::io("write", path, cause))?;
        }
        self.targets.push(Target { path: path.to_owned(), resolved, staged: None });
        Ok(Slot(self.targets.len() - 1))
    }

    /// Whether the file will lie in `folder`, at any depth.
    pub fn is_inside(&self, slot: Slot, folder: &Path) -> bool {
        resolve(folder).is_ok_and(|folder| self.targets[slot.0].resolved.starts_with(folder))
    }

    /// Writes the file under a temporary name. A pipe or a device is written at once.
    pub fn fill(&mut self, slot: Slot, parts: &[&[u8]]) -> Result<()> {
        let target = &mut self.targets[slot.0];
        let written = if is_stream(&target.path) {
            File::options().write(true).open(&target.path).and_then(|file| write_all(&file, parts))
        } else {
            let existing = fs::metadata(&target.resolved).map(|metadata| metadata.permissions());
            stage(&target.resolved, existing.ok().or(mode(0o666)), parts)
                .map(|staged| target.staged = Some(staged))
        };
        written.map_err(|cause| Error::io("write", &target.path, cause))
    }

    pub fn commit(self) -> Result<()> {
        for Target { path, resolved, staged } in self.targets {
            let Some(staged) = staged else { continue };
            create_parent(&resolved)
                .and_then(|()| Ok(staged.persist(&resolved)?))
                .map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(())
    }
}

/// Writes the whole file or nothing, and never over a secret key.
pub(crate) fn write(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let mut outputs = Outputs::default();
    let slot = outputs.reserve(path)?;
    outputs.fill(slot, parts)?;
    outputs.commit()
}

/// Writes a file that only its owner can read, and never over another.
pub(crate) fn write_secret(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let write = || -> io::Result<File> {
        let path = std::path::absolute(path)?;
        let staged = stage(&path, mode(0o600), parts)?;
        staged.as_file().sync_all()?;
        create_parent(&path)?;
        Ok(staged.persist_noclobber(&path)?)
    };
    if path.symlink_metadata().is_ok() {
        return Err(Error::io("write", path, "it exists, and a secret key is never overwritten")
            .with_help("keep using that file, or choose another path"));
    }
    write().map(drop).map_err(|cause| Error::io("write", path, cause))
}

fn stage(path: &Path, mode: Option<Permissions>, parts: &[&[u8]]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    if let Some(mode) = mode {
        builder.permissions(mode);
    }
    let staged = builder.prefix(".vhec-").tempfile_in(nearest_folder(path))?;
    write_all(staged.as_file(), parts)?;
    Ok(staged)
}

pub(crate) fn write_all(mut file: &File, parts: &[&[u8]]) -> io::Result<()> {
    parts.iter().try_for_each(|part| file.write_all(part))
}

pub(crate) fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Renaming a file over `/dev/null` or a named pipe would destroy it.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// The absolute path with links followed, as far as it exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (fs::canonicalize(&path), path.parent(), path.file_name()) {
        (Err(cause), Some(parent), Some(name)) if cause.kind() == io::ErrorKind::NotFound => {
            Ok(resolve(parent)?.join(name))
        }
        (resolved, ..) => resolved,
    }
}

/// Files are staged here, so that no folder is made until all of them are complete.
fn nearest_folder(path: &Path) -> &Path {
    path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path)
}

#[cfg(unix)]
fn mode(bits: u32) -> Option<Permissions> {
    Some(std::os::unix::fs::PermissionsExt::from_mode(bits))
}

#[cfg(not(unix))]
fn mode(_bits: u32) -> Option<Permissions> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_appears_before_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/deep/file");
        let filled = || {
            let mut outputs = Outputs::default();
            let slot = outputs.reserve(&path).unwrap();
            outputs.fill(slot, &[b"one ", b"two"]).unwrap();
            outputs
        };
        drop(filled());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        filled().commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"one two");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn an_input_is_safe_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let (input, link) = (folder.path().join("rows.csv"), folder.path().join("link"));
        fs::write(&input, "1").unwrap();
        std::os::unix::fs::symlink(&input, &link).unwrap();
        let refusal = Outputs::new([&input]).reserve(&link).err().unwrap();
        assert!(refusal.to_string().ends_with("this command reads it"), "{refusal}");
    }

    #[cfg(unix)]
    #[test]
    fn a_named_pipe_is_written_to_and_stays_a_pipe() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut outputs = Outputs::default();
        let slot = outputs.reserve(&pipe).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| read(&pipe).unwrap());
            outputs.fill(slot, &[b"through"]).unwrap();
            outputs.commit().unwrap();
            assert_eq!(reader.join().unwrap(), b"through");
        });
        assert!(is_stream(&pipe));
    }
}
