//! Prompts as users bring them, text or token ids, and the form in which a request holds them.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::container::Kind;
use crate::error::quoted;
use crate::{Error, Message, Result, Signature, TokenTerms, Tokenizer};

/// The limit of a prompt that has none, where the capacity leaves room for it.
const DEFAULT_LIMIT: usize = 16;

/// Sequences to continue, each on its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompts {
    /// A sequence ends with the first of these that is generated.
    pub stop: Vec<u32>,
    pub prompts: Vec<Prompt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub ids: Vec<u32>,
    /// The most tokens to generate.
    pub limit: u32,
    /// With none, the token with the largest logit is chosen, and the lowest id among equals.
    pub sampling: Option<Sampling>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature: f64,
    pub seed: u64,
}

/// A prompt before it is tokenized.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub content: Content,
    pub limit: Option<u32>,
    /// With none, or 0, decoding is greedy.
    pub temperature: Option<f64>,
    /// With none, one is drawn from the operating system.
    pub seed: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    Ids(Vec<u32>),
    Chat(Vec<Message>),
}

impl From<Content> for Draft {
    fn from(content: Content) -> Self {
        Self { content, limit: None, temperature: None, seed: None }
    }
}

impl Draft {
    pub fn text(text: &str) -> Self {
        Content::Text(text.to_owned()).into()
    }

    /// Reads JSON or JSON Lines. The name of the circuit's input may stand for `prompt`.
    pub fn parse(signature: &Signature, bytes: &[u8], path: &Path) -> Result<Vec<Self>> {
        Self::parse_for(signature.inputs.first().map_or("", |input| &input.name), bytes, path)
    }

    fn parse_for(input: &str, bytes: &[u8], path: &Path) -> Result<Vec<Self>> {
        let read = || -> Result<Vec<Self>> {
            let text = decode(bytes)?;
            let values: Result<Vec<Value>, _> =
                serde_json::Deserializer::from_str(&text).into_iter().collect();
            let mut values =
                values.map_err(|cause| wrong_form(format!("not valid JSON: {cause}")))?;
            if let [Value::Array(items)] = &mut values[..]
                && !items.first().is_some_and(Value::is_number)
            {
                values = std::mem::take(items);
            }
            if values.is_empty() {
                return Err(wrong_form("there are no prompts"));
            }
            let draft = |(at, value)| Self::from_json(input, value).map_err(|e| e.at(place(at)));
            values.into_iter().enumerate().map(draft).collect()
        };
        read().map_err(|error| error.at(path.display()))
    }

    fn from_json(input: &str, value: Value) -> Result<Self> {
        let Value::Object(mut object) = value else {
            return Content::of_prompt(value).map(Self::from);
        };
        let mut take = |key: &str| object.remove(key).filter(|value| !value.is_null());
        let limit = take("max_tokens").map(|it| whole(&it, "a number of tokens")).transpose()?;
        let temperature =
            take("temperature").map(|it| it.as_f64().ok_or_else(|| not(&it, "a temperature")));
        let seed = take("seed")
            .map(|it| it.as_u64().map_or_else(|| whole(&it, "a seed").map(u64::from), Ok));
        let content =
            match (take("messages"), object.remove("prompt").or_else(|| object.remove(input))) {
                (Some(messages), None | Some(Value::Null)) => {
                    serde_json::from_value(messages).map(Content::Chat).map_err(|cause| {
                        Error::refused(format!("`messages` is no list of messages: {cause}"))
                    })?
                }
                (Some(_), Some(_)) => {
                    return Err(wrong_form("there are both `prompt` and `messages`"));
                }
                (None, prompt) => {
                    Content::of_prompt(prompt.ok_or_else(|| wrong_form("`prompt` is missing"))?)?
                }
            };
        Ok(Self { content, limit, temperature: temperature.transpose()?, seed: seed.transpose()? })
    }

    pub fn is_text(&self) -> bool {
        !matches!(self.content, Content::Ids(_))
    }

    pub(crate) fn into_ids(
        self,
        terms: &TokenTerms,
        tokenizer: Option<&Tokenizer>,
    ) -> Result<Vec<u32>> {
        match (self.content, tokenizer, &terms.chat) {
            (Content::Ids(ids), ..) => Ok(ids),
            (Content::Text(text), ..) if text.is_empty() => Ok(Vec::new()),
            (Content::Chat(messages), ..) if messages.is_empty() => Ok(Vec::new()),
            (_, None, _) => Err(Error::refused("the circuit has no tokenizer").with_help(
                "put tokenizer.json beside the weights, or give token ids: {\"prompt\": [464, 6766]}",
            )),
            (Content::Text(text), Some(tokenizer), _) => tokenizer.encode(&text),
            (Content::Chat(messages), Some(tokenizer), Some(chat)) => chat.encode(&messages, tokenizer),
            (Content::Chat(_), _, None) => Err(Error::refused("the model has no chat template")
                .with_help("give a plain prompt, or use a model that was tuned for chat")),
        }
    }

    pub(crate) fn finish(
        self,
        terms: &TokenTerms,
        tokenizer: Option<&Tokenizer>,
    ) -> Result<Prompt> {
        // JSON readers keep 53 bits of a number.
        let fresh = || getrandom::u64().map(|seed| seed >> 11).map_err(Error::refused);
        let sampled =
            |temperature| Ok(Sampling { temperature, seed: self.seed.map_or_else(fresh, Ok)? });
        let sampling: Option<Result<_>> = self.temperature.filter(|&it| it != 0.0).map(sampled);
        let limit = self.limit;
        let ids = self.into_ids(terms, tokenizer)?;
        let room = terms.capacity.saturating_sub(ids.len()).clamp(1, DEFAULT_LIMIT);
        Ok(Prompt { limit: limit.unwrap_or(room as u32), ids, sampling: sampling.transpose()? })
    }
}

impl Content {
    fn of_prompt(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => Ok(Self::Text(text)),
            Value::Array(ids) => {
                ids.iter().map(|id| whole(id, "a token id")).collect::<Result<_>>().map(Self::Ids)
            }
            other => Err(not(&other, "text or a list of token ids")),
        }
    }
}

/// A replaced character would be another prompt, so a fault in the encoding is an error.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match (Kind::of(bytes), encoding_rs::UTF_8.decode(bytes)) {
        (Some(kind), _) => Err(wrong_form(format!("this is {kind}, not a file of prompts"))),
        (None, (text, _, false)) => Ok(text),
        _ => Err(Error::refused("the text is not UTF-8").with_help("save the file as UTF-8")),
    }
}

/// For a message. `index` counts from zero.
pub(crate) fn place(index: usize) -> String {
    format!("prompt {}", index + 1)
}

/// Data frames write whole numbers as `8.0`.
fn whole(value: &Value, what: &str) -> Result<u32> {
    let number = value.as_f64().filter(|&number| f64::from(number as u32) == number);
    number.map(|number| number as u32).ok_or_else(|| not(value, what))
}

fn not(value: &Value, what: &str) -> Error {
    wrong_form(format!("{} is not {what}", quoted(&value.to_string())))
}

fn wrong_form(cause: impl std::fmt::Display) -> Error {
    Error::refused(cause).with_help("give one JSON object a line: {\"prompt\": \"The sky is\"}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: impl AsRef<[u8]>) -> Result<Vec<Draft>, String> {
        Draft::parse_for("ids", text.as_ref(), Path::new("p.jsonl"))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn every_form_gives_the_same_prompts() {
        let ids = Draft::from(Content::Ids(vec![4, 5]));
        let lines =
            "{\"prompt\": \"é\", \"ids\": [9]}\r\n\r\n{\"ids\": [4, 5.0], \"max_tokens\": null}";
        let utf16 = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let list = "[{\"prompt\": \"\\u00e9\"}, {\"prompt\": [4, 5]}]";
        for file in [lines.into(), utf16, list.into(), Vec::from("\u{feff}\"é\"\n[4, 5]\n")] {
            assert_eq!(parse(file), Ok(vec![Draft::text("é"), ids.clone()]));
        }
        assert_eq!(parse("[4, 5]"), Ok(vec![ids]));
        assert_eq!(parse("{\"prompt\": \"a\", \"max_tokens\": 3}").unwrap()[0].limit, Some(3));
    }

    #[test]
    fn a_fault_is_named_with_its_place() {
        let cases: [(&[u8], _); 7] = [
            (b"", "there are no prompts"),
            (b"The sky is", "not valid JSON: expected value at line 1 column 1"),
            (b"\"a\"\n{\"text\": \"b\"}", "prompt 2: `prompt` is missing"),
            (b"{\"prompt\": null}", "prompt 1: `null` is not text or a list of token ids"),
            (b"[1, -2]", "prompt 1: `-2` is not a token id"),
            (b"{\"ids\": [1], \"max_tokens\": 2.5}", "prompt 1: `2.5` is not a number of tokens"),
            (b"\"caf\xe9\"", "the text is not UTF-8"),
        ];
        for (file, cause) in cases {
            assert_eq!(parse(file), Err(format!("p.jsonl: {cause}")));
        }
    }
}
