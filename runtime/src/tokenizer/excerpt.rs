//! A `tokenizer.json` cut down to what it takes to decode a few ids. Loading all of GPT-2's costs
//! more than verifying a proof, and nearly all of that is for encoding.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

type Object<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

/// `None` unless every wanted id is in the model's own vocabulary.
pub fn excerpt(json: &[u8], wanted: &BTreeSet<u32>) -> Option<Vec<u8>> {
    let mut file: Object = serde_json::from_slice(json).ok()?;
    let mut model: Object = serde_json::from_str(file.get("model")?.get()).ok()?;
    let mut entries = serde_json::Deserializer::from_str(model.get("vocab")?.get());
    let kept = entries.deserialize_map(Keep(wanted)).ok()?;
    if !wanted.is_subset(&kept.values().copied().collect()) {
        return None;
    }
    let (kept, empty) = (to_raw_value(&kept).ok()?, to_raw_value(&[0; 0]).ok()?);
    model.extend([("vocab".into(), &*kept), ("merges".into(), &*empty)]);
    let model = to_raw_value(&model).ok()?;
    // Added tokens could be numbered anew, from the size of the vocabulary.
    file.extend([("model".into(), &*model), ("added_tokens".into(), &*empty)]);
    serde_json::to_vec(&file).ok()
}

/// Keeps the wanted tokens, and those that a loader looks for: letters, `<unk>` and `<0x41>`.
struct Keep<'a>(&'a BTreeSet<u32>);

impl<'de> Visitor<'de> for Keep<'_> {
    type Value = BTreeMap<String, u32>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a vocabulary")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut kept = BTreeMap::new();
        while let Some((token, id)) = map.next_entry::<String, u32>()? {
            if self.0.contains(&id) || token.chars().nth(1).is_none() || token.starts_with('<') {
                kept.insert(token, id);
            }
        }
        Ok(kept)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Tokenizer;

    #[test]
    fn an_excerpt_decodes_as_the_whole_does() {
        let vocabulary = json!({"<unk>": 0, "▁": 1, "a": 2, "b": 3, "ab": 4, "▁ab": 5, "▁a": 6});
        let spaces = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
        let file = json!({
            "version": "1.0", "pre_tokenizer": spaces, "decoder": spaces,
            "added_tokens": [{
                "id": 7, "content": "</s>", "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            }],
            "model": {"type": "BPE", "unk_token": "<unk>", "vocab": vocabulary, "merges": ["a b", "▁ ab", "▁ a"]},
        });
        let whole = Tokenizer::new(file.to_string().into(), None);
        for (ids, text) in [([5, 5, 2], "ab aba"), ([4, 0, 6], "ab<unk> a")] {
            let part = Tokenizer::new(excerpt(whole.bytes(), &ids.into()).unwrap(), None);
            assert_eq!([part.decode(&ids).unwrap(), whole.decode(&ids).unwrap()], [text; 2]);
        }
        assert_eq!(excerpt(whole.bytes(), &[5, 7].into()), None);
    }
}
