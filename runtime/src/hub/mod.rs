//! Models on the Hugging Face Hub, kept in the cache that its Python library uses too.
//!
//! The network is asked only for a file that is neither in the cache nor recorded there as absent.

mod transfer;

use std::path::PathBuf;
use std::{fmt, fs};

use hf_hub::{Repo, RepoType};

use self::transfer::Client;
use crate::error::quoted;
use crate::weights::{self, Index};
use crate::{Error, Progress, Result, files};

pub(crate) const SCHEME: &str = "hf:";

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    id: String,
    revision: String,
    /// The GGUF file that the address names.
    file: Option<String>,
    cache: PathBuf,
    token_file: Option<PathBuf>,
}

impl Repository {
    /// From `hf:owner/name` or `hf:owner/name/file.gguf`, either with an optional `@revision`.
    pub fn parse(address: &str) -> Result<Self> {
        let name = address.strip_prefix(SCHEME).unwrap_or_default();
        let (whole, revision) = name.split_once('@').unwrap_or((name, "main"));
        let (id, file) = match whole.match_indices('/').nth(1) {
            Some((at, _)) => (&whole[..at], Some(whole[at + 1..].to_owned())),
            None => (whole, None),
        };
        let is_gguf = file.as_ref().is_none_or(|file| file.ends_with(".gguf"));
        if !is_gguf || !is_plain_path(whole) || !is_plain_path(revision) {
            let form = "`hf:owner/name` or `hf:owner/name/file.gguf`, with an optional `@revision`";
            return Err(Error::refused(format!("{} is not of the form {form}", quoted(address))));
        }
        let path = |name| variable(name).map(PathBuf::from);
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let token_file = path("HF_TOKEN_PATH").or_else(|| Some(home.as_ref()?.join("token")));
        let cache = path("HF_HUB_CACHE").or_else(|| Some(home?.join("hub")));
        let cache = cache.ok_or_else(|| Error::refused("there is no home folder; set HF_HOME"))?;
        Ok(Self { id: id.to_owned(), revision: revision.to_owned(), file, cache, token_file })
    }

    /// The GGUF file, or a folder that holds the model's weights, and its `config.json` if it has
    /// one.
    pub fn weights(&self, progress: Progress) -> Result<PathBuf> {
        let lacks =
            |name: &str| Error::refused(format!("cannot download {self}: found no `{name}`"));
        let require = |name: &str| self.fetch(name, progress)?.ok_or_else(|| lacks(name));
        if let Some(file) = &self.file {
            return require(file);
        }
        // The cache need not record that a sharded model has no single file.
        let is_sharded = self.cached(weights::FILE).is_none() && self.cached(Index::FILE).is_some();
        if is_sharded || self.fetch(weights::FILE, progress)?.is_none() {
            let index = self.fetch(Index::FILE, progress)?.ok_or_else(|| {
                let way_out = "check the name and the revision, or add `/file.gguf` to the name";
                lacks(weights::FILE).with_help(way_out)
            })?;
            Index::read(&index)?
                .shards()
                .into_iter()
                .try_for_each(|name| require(name).map(drop))?;
        }
        self.fetch("config.json", progress)?;
        Ok(self.place("snapshots"))
    }

    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        Some(self.place("snapshots").join(name)).filter(|path| path.exists())
    }

    /// `None` if the model has no such file.
    pub fn fetch(&self, name: &str, progress: Progress) -> Result<Option<PathBuf>> {
        let absence = self.place(".no_exist").join(name);
        if self.cached(name).is_some() || absence.exists() {
            return Ok(self.cached(name));
        }
        let failed = |error: Error| error.at(format!("cannot download {name} of {self}"));
        let found = self.download(name, progress).map_err(failed)?;
        if found.is_none() && self.place("snapshots").exists() {
            // Without the record, the next run only has to ask again.
            let _ = files::create_parent(&absence).and_then(|()| fs::write(&absence, ""));
        }
        Ok(found)
    }

    /// Where the cache keeps this revision's `part`.
    fn place(&self, part: &str) -> PathBuf {
        self.folder().join(part).join(self.commit())
    }

    fn folder(&self) -> PathBuf {
        self.cache.join(self.repo().folder_name())
    }

    fn repo(&self) -> Repo {
        Repo::with_revision(self.id.clone(), RepoType::Model, self.revision.clone())
    }

    /// The commit that the revision named when it was first fetched, so that all files are of one.
    fn commit(&self) -> String {
        let recorded = fs::read_to_string(self.folder().join("refs").join(&self.revision));
        let recorded = recorded.ok().filter(|commit| is_plain_path(commit.trim()));
        recorded.as_deref().unwrap_or(&self.revision).trim().to_owned()
    }

    fn download(&self, name: &str, progress: Progress) -> Result<Option<PathBuf>> {
        if is_offline() {
            return Err(Error::refused("it is not in the cache, and HF_HUB_OFFLINE is set"));
        }
        let (cache, step) = (hf_hub::Cache::new(self.cache.clone()), format!("downloading {name}"));
        progress(&step, 0.0);
        let saved = || fs::read_to_string(self.token_file.as_ref()?).ok();
        let client = Client::new(variable("HF_TOKEN").or_else(saved));
        let revision = self.commit().replace('/', "%2F");
        let Some(remote) = client.find(&format!("/{}/resolve/{revision}/{name}", self.id))? else {
            return Ok(None);
        };
        let path = cache.repo(self.repo()).pointer_path(&remote.commit).join(name);
        client.save(&remote, &path, &|share| progress(&step, share))?;
        if self.commit() != remote.commit {
            let reference = self.folder().join("refs").join(&self.revision);
            files::write(&reference, &[remote.commit.as_bytes()])?;
        }
        Ok(Some(path))
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}", self.id)?;
        if self.revision == "main" { Ok(()) } else { write!(f, "@{}", self.revision) }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_offline() -> bool {
    let flag = variable("HF_HUB_OFFLINE").unwrap_or_default();
    ["1", "on", "true", "yes"].contains(&flag.to_ascii_lowercase().as_str())
}

/// Safe to put in a URL, and cannot lead out of a folder.
pub(crate) fn is_plain_path(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    path.split('/').all(|part| !part.trim_matches('.').is_empty() && part.bytes().all(is_plain))
}
