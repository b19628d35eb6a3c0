//! Text to token ids and back, by the one `tokenizer.json` that a key names.

mod excerpt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use tokenizers::{DecodeOptions, EncodeOptions};

use crate::cache::Shelf;
use crate::container::{Digest, checksum};
use crate::hub::Repository;
use crate::{Cache, Error, Generation, Progress, Result, files};

const FILE: &str = Tokenizer::FILE;

/// Parsed when it is first used: a server that is given token ids needs only its digest.
pub struct Tokenizer {
    bytes: Vec<u8>,
    name: TokenizerName,
    parsed: OnceLock<Result<tokenizers::Tokenizer, String>>,
}

/// What a key says of its tokenizer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenizerName {
    /// The Blake3 hash of `tokenizer.json`.
    pub digest: Digest,
    /// `hf:owner/name`, if the model came from there.
    pub address: Option<String>,
}

/// Where a client or a verifier looks for a key's tokenizer, besides its caches.
#[derive(Clone, Copy, Default)]
pub struct TokenizerSearch<'a> {
    /// The file or its folder. Nothing else is tried, and any other tokenizer there is an error.
    pub path: Option<&'a Path>,
    /// A folder in which it may lie.
    pub nearby: Option<&'a Path>,
    /// Allows a download, and hears how far it is.
    pub download: Option<Progress<'a>>,
}

impl Tokenizer {
    pub const FILE: &str = "tokenizer.json";

    pub(crate) fn new(bytes: Vec<u8>, address: Option<String>) -> Self {
        let name = TokenizerName { digest: checksum(&[&bytes]), address };
        Self { bytes, name, parsed: OnceLock::new() }
    }

    pub fn name(&self) -> &TokenizerName {
        &self.name
    }

    pub fn digest(&self) -> Digest {
        self.name.digest
    }

    /// The file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn json(&self) -> &[u8] {
        self.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.bytes)
    }

    fn parsed(&self) -> Result<&tokenizers::Tokenizer> {
        let parse = || tokenizers::from_bytes(self.json()).map_err(|cause| cause.to_string());
        let parsed = self.parsed.get_or_init(parse).as_ref();
        parsed.map_err(|cause| Error::refused(format!("cannot load {FILE}: {cause}")))
    }

    /// The whole text, with any token that the model expects at the start.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_with(text, EncodeOptions::default())
    }

    /// With no token added.
    pub(crate) fn encode_exactly(&self, text: &str) -> Result<Vec<u32>> {
        self.encode_with(text, EncodeOptions::no_specials())
    }

    /// The added tokens by id, other than runs of spaces. Not all that steer a model are marked special.
    pub(crate) fn control_tokens(&self) -> Result<BTreeMap<u32, String>> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            added_tokens: Vec<Token>,
        }
        #[derive(Deserialize)]
        struct Token {
            id: u32,
            content: String,
        }
        let File { added_tokens } = serde_json::from_slice(self.json())
            .map_err(|cause| Error::refused(format!("cannot load {FILE}: {cause}")))?;
        let controls = added_tokens.into_iter().filter(|token| !token.content.trim().is_empty());
        Ok(controls.map(|token| (token.id, token.content)).collect())
    }

    fn encode_with(&self, text: &str, options: EncodeOptions) -> Result<Vec<u32>> {
        let options = options.without_padding().without_truncation();
        let encodings = self.parsed()?.encode(text, &options).wait();
        let encodings =
            encodings.map_err(|cause| Error::refused(format!("cannot tokenize: {cause}")))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    /// Special tokens are spelled out, so that the text hides nothing that was proved.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let text = self.parsed()?.decode(ids, &DecodeOptions::keep_specials());
        text.map_err(|cause| Error::refused(format!("cannot turn tokens into text: {cause}")))
    }

    /// Each generation's prompt, and the text that follows it.
    pub fn texts(&self, generations: &[Generation]) -> Result<Vec<[String; 2]>> {
        let ids = generations.iter().flat_map(|one| one.prompt.iter().chain(&one.ids)).copied();
        let cut = || excerpt::excerpt(self.json(), &ids.collect());
        let excerpt = self.parsed.get().is_none().then(cut).flatten();
        let excerpt = excerpt.map(|json| Self::new(json, None));
        let reader = excerpt.as_ref().filter(|excerpt| excerpt.parsed().is_ok()).unwrap_or(self);
        let texts = |Generation { prompt, ids, .. }: &Generation| {
            Ok([reader.decode(prompt)?, reader.decode_after(prompt, ids)?])
        };
        generations.iter().map(texts).collect()
    }

    /// The text that `generated` adds to `prompt`. Some tokenizers drop a text's first space.
    fn decode_after(&self, prompt: &[u32], generated: &[u32]) -> Result<String> {
        let whole = self.decode(&[prompt, generated].concat())?;
        match whole.strip_prefix(&self.decode(prompt)?) {
            Some(added) => Ok(added.to_owned()),
            None => self.decode(generated),
        }
    }
}

impl TokenizerName {
    /// `None` if no file with this digest is at hand.
    pub fn find(&self, search: TokenizerSearch, cache: &Cache) -> Result<Option<Tokenizer>> {
        let read = |path: &Path| Ok(Tokenizer::new(files::read(path)?, self.address.clone()));
        if let Some(path) = search.path {
            let path = if path.is_dir() { &path.join(FILE) } else { path };
            return read(path).and_then(|found| self.require(found, path)).map(Some);
        }
        let at = |path: Option<PathBuf>| {
            read(&path.filter(|path| path.is_file())?).ok().filter(|found| found.name == *self)
        };
        let kept = || {
            let entry = cache.get(Shelf::Tokenizers, &self.digest)?;
            Some(Tokenizer::new(entry.to_vec(), self.address.clone()))
        };
        let hub = self.address.as_deref().and_then(|address| Repository::parse(address).ok());
        let found = at(search.nearby.map(|folder| folder.join(FILE)))
            .or_else(|| kept().filter(|found| found.name == *self))
            .or_else(|| at(hub.as_ref()?.cached(FILE)));
        let (None, Some(hub), Some(progress)) = (&found, hub, search.download) else {
            return Ok(found);
        };
        hub.fetch(FILE, progress)?.map(|path| self.require(read(&path)?, &path)).transpose()
    }

    fn require(&self, found: Tokenizer, path: &Path) -> Result<Tokenizer> {
        if found.name != *self {
            let error = Error::refused("this is not the tokenizer that the key names");
            return Err(error.with_help(self.way_out()).at(path.display()));
        }
        Ok(found)
    }

    /// The error for a search that found nothing.
    pub fn missing(&self) -> Error {
        Error::refused("the key's tokenizer is not at hand").with_help(self.way_out())
    }

    fn way_out(&self) -> String {
        let digest = blake3::Hash::from(self.digest);
        format!("give `--tokenizer` the model's {FILE}, whose Blake3 hash is {digest}")
    }
}
