//! Where a circuit's weights came from, which is where its tokenizer and settings lie too.

use std::path::PathBuf;

use serde_json::Value;

use crate::hub::{self, Repository};
use crate::weights::Settings;
use crate::{ChatTemplate, Error, Progress, Result, Tokenizer, files};

#[derive(Clone)]
pub(crate) enum Home {
    Folder(PathBuf),
    Hub(Repository),
    Gguf { beside: Box<Home>, settings: Settings },
}

impl Home {
    pub fn tokenizer(&self, progress: Progress) -> Result<Option<Tokenizer>> {
        let Some(path) = self.file(Tokenizer::FILE, progress)? else { return Ok(None) };
        Ok(Some(Tokenizer::new(files::read(&path)?, self.address())))
    }

    /// `eos_token_id`, an id or a list of them, from the first file that has it.
    pub fn stop_ids(&self, progress: Progress) -> Result<Vec<u32>> {
        if let Self::Gguf { settings, .. } = self {
            return Ok(settings.stop.clone());
        }
        for name in ["generation_config.json", "config.json"] {
            let config = self.json(name, progress)?;
            let ids = match &config["eos_token_id"] {
                Value::Null => continue,
                Value::Array(ids) => ids,
                id => std::slice::from_ref(id),
            };
            return Ok(ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect());
        }
        Ok(Vec::new())
    }

    /// From the GGUF file or `chat_template.jinja`, or else from the tokenizer's settings.
    pub fn chat_template(&self, progress: Progress) -> Result<Option<ChatTemplate>> {
        if let Self::Gguf { settings: Settings { chat: Some(chat), .. }, .. } = self {
            return Ok(Some(chat.clone()));
        }
        let config = self.json("tokenizer_config.json", progress)?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let source = match (self.text("chat_template.jinja", progress)?, &config["chat_template"]) {
            (Some((_, source)), _) => Some(source),
            (None, Value::Array(named)) => {
                named.iter().find(|it| it["name"] == "default").and_then(|it| text(&it["template"]))
            }
            (None, source) => text(source),
        };
        let token = |name: &str| text(&config[name]).or_else(|| text(&config[name]["content"]));
        let [bos_token, eos_token] =
            ["bos_token", "eos_token"].map(|it| token(it).unwrap_or_default());
        Ok(source.map(|source| ChatTemplate { source, bos_token, eos_token }))
    }

    /// Null if there is no such file.
    fn json(&self, name: &str, progress: Progress) -> Result<Value> {
        let Some((path, text)) = self.text(name, progress)? else { return Ok(Value::Null) };
        serde_json::from_str(&text).map_err(|cause| Error::io("read", &path, cause))
    }

    fn text(&self, name: &str, progress: Progress) -> Result<Option<(PathBuf, String)>> {
        // As transformers does, go on without a file that an offline cache lacks.
        let found = self.file(name, progress);
        let found = if hub::is_offline() { found.unwrap_or(None) } else { found? };
        let Some(path) = found else { return Ok(None) };
        let text = encoding_rs::UTF_8.decode(&files::read(&path)?).0.into_owned();
        Ok(Some((path, text)))
    }

    fn address(&self) -> Option<String> {
        match self {
            Self::Folder(_) => None,
            Self::Hub(hub) => Some(hub.to_string()),
            Self::Gguf { beside, .. } => beside.address(),
        }
    }

    fn file(&self, name: &str, progress: Progress) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Self::Hub(hub) => hub.fetch(name, progress),
            Self::Gguf { beside, .. } => beside.file(name, progress),
        }
    }
}
