//! Where a circuit's weights came from, which is where its tokenizer and stop ids lie too.

use std::path::PathBuf;

use serde_json::Value;

use crate::hub::{self, Repository};
use crate::{Error, Progress, Result, Tokenizer, files};

#[derive(Clone)]
pub(crate) enum Home {
    Folder(PathBuf),
    Hub(Repository),
}

impl Home {
    pub fn tokenizer(&self, progress: Progress) -> Result<Option<Tokenizer>> {
        let address = if let Self::Hub(hub) = self { Some(hub.to_string()) } else { None };
        let Some(path) = self.file(Tokenizer::FILE, progress)? else { return Ok(None) };
        Ok(Some(Tokenizer::new(files::read(&path)?, address)))
    }

    /// `eos_token_id`, an id or a list of them, from the first file that has it.
    pub fn stop_ids(&self, progress: Progress) -> Result<Vec<u32>> {
        for name in ["generation_config.json", "config.json"] {
            // As transformers does, go on without a file that an offline cache lacks.
            let found = self.file(name, progress);
            let found = if hub::is_offline() { found.unwrap_or(None) } else { found? };
            let Some(path) = found else { continue };
            let bytes = files::read(&path)?;
            let config: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
                .map_err(|cause| Error::io("read", &path, cause))?;
            let ids = match &config["eos_token_id"] {
                Value::Null => continue,
                Value::Array(ids) => ids,
                id => std::slice::from_ref(id),
            };
            return Ok(ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect());
        }
        Ok(Vec::new())
    }

    fn file(&self, name: &str, progress: Progress) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Self::Hub(hub) => hub.fetch(name, progress),
        }
    }
}
