//! The one challenge of each request that a user audits. Losing one would allow a second draw, so
//! they are kept apart from the cache, and a damaged one is an error.

use std::path::PathBuf;

use super::Challenge;
use crate::{Error, Request, Result, Stored, files};

pub struct Ledger {
    folder: PathBuf,
}

impl Ledger {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// `VHE_LEDGER`, or `vhec/challenges` in the user's data folder.
    pub fn of_user() -> Result<Self> {
        let chosen = std::env::var_os("VHE_LEDGER").filter(|path| !path.is_empty());
        let folder =
            chosen.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("vhec/challenges")));
        let homeless = || Error::refused("there is no home folder").with_help("set VHE_LEDGER");
        folder.map(Self::at).ok_or_else(homeless)
    }

    pub(super) fn find(&self, request: &Request) -> Result<Option<Challenge>> {
        let path = self.path(request);
        let exists = path.try_exists().map_err(|cause| Error::io("read", &path, cause))?;
        exists.then(|| Challenge::read(&path)).transpose()
    }

    /// Gives the challenge that is on disk afterwards, which is an earlier one if there was any.
    pub(super) fn record(&self, request: &Request, challenge: &[u8]) -> Result<Challenge> {
        let path = self.path(request);
        files::write_secret(&path, &[challenge])
            .or_else(|error| path.exists().then_some(()).ok_or(error))?;
        #[cfg(unix)]
        std::fs::File::open(&self.folder)
            .and_then(|folder| folder.sync_all())
            .map_err(|cause| Error::io("write", &path, cause))?;
        Challenge::read(&path)
    }

    fn path(&self, request: &Request) -> PathBuf {
        self.folder.join(blake3::Hash::from(request.0.checksum).to_string())
    }
}
