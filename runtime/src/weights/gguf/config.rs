//! A GGUF file's metadata as transformers' `config.json`. Defaults are llama.cpp's.

use std::collections::HashMap;

use anamnesis::GgufMetadataValue as Item;
use serde_json::{Value, json};
use vhec_compiler::loader::Weights;

use crate::ChatTemplate;
use crate::error::quoted;

/// Numbers that only change their name, and whether a file must have them.
const RENAMED: [(&str, &str, bool); 11] = [
    ("block_count", "num_hidden_layers", true),
    ("embedding_length", "hidden_size", true),
    ("attention.head_count", "num_attention_heads", true),
    ("attention.layer_norm_rms_epsilon", "rms_norm_eps", true),
    ("attention.head_count_kv", "num_key_value_heads", false),
    ("attention.sliding_window", "sliding_window", false),
    ("context_length", "max_position_embeddings", false),
    ("expert_count", "num_local_experts", false),
    ("feed_forward_length", "intermediate_size", false),
    ("rope.freq_base", "rope_theta", false),
    ("vocab_size", "vocab_size", false),
];

/// Keys that are read below, or that add nothing to the others and the tensors' shapes.
const OTHERS: [&str; 10] = [
    "attention.causal",
    "attention.key_length",
    "attention.value_length",
    "expert_used_count",
    "rope.dimension_count",
    "rope.scale_linear",
    "rope.scaling.factor",
    "rope.scaling.finetuned",
    "rope.scaling.original_context_length",
    "rope.scaling.type",
];

/// What a folder keeps in files beside its weights.
#[derive(Clone)]
pub struct Settings {
    pub stop: Vec<u32>,
    pub chat: Option<ChatTemplate>,
}

pub struct Metadata<'a> {
    items: &'a HashMap<String, Item>,
    /// The prefix of the keys that describe the model.
    architecture: &'a str,
}

impl<'a> Metadata<'a> {
    pub fn new(items: &'a HashMap<String, Item>) -> Result<Self, String> {
        if items.get("split.count").and_then(as_number).is_some_and(|count| count > 1.0) {
            let way_out = "join them with `llama-gguf-split --merge`";
            return Err(format!("this GGUF file is one of several parts; {way_out}"));
        }
        let architecture = items.get("general.architecture").and_then(Item::as_string);
        let architecture = architecture.ok_or("the GGUF file has no `general.architecture`")?;
        if !["llama", "qwen2"].contains(&architecture) {
            let name = quoted(architecture);
            return Err(format!("the GGUF architecture is {name}, not `llama` or `qwen2`"));
        }
        let is_known =
            |key: &str| OTHERS.contains(&key) || RENAMED.iter().any(|(own, ..)| *own == key);
        let prefix = format!("{architecture}.");
        let keys = items.keys().filter_map(|key| key.strip_prefix(&prefix));
        if let Some(key) = keys.filter(|key| !is_known(key)).min() {
            return Err(format!("the GGUF key {} is not implemented", quoted(key)));
        }
        Ok(Self { items, architecture })
    }

    /// The size of a head, if the converter put the rows that turn together side by side.
    pub fn paired_head_size(&self) -> Result<Option<usize>, String> {
        let size = self.head_size()? as usize;
        Ok((self.architecture == "llama").then_some(size))
    }

    pub fn config(&self, tensors: &Weights) -> Result<Value, String> {
        let head_size = self.head_size()?;
        let rotated = self.number("rope.dimension_count")?.unwrap_or(head_size);
        let factor = self.number("rope.scaling.factor")?.or(self.number("rope.scale_linear")?);
        let factor = factor.filter(|&factor| factor != 0.0).unwrap_or(1.0);
        let scaling = match self.get("rope.scaling.type", Item::as_string)?.unwrap_or("linear") {
            "none" => "default",
            other => other,
        };
        let mut config = json!({
            "model_type": self.architecture,
            "head_dim": head_size,
            "partial_rotary_factor": rotated / head_size,
            "rope_scaling": {"rope_type": scaling, "factor": factor},
            "is_causal": self.get("attention.causal", Item::as_bool)?,
            "use_sliding_window": self.number("attention.sliding_window")?.is_some(),
            "tie_word_embeddings": !tensors.contains_key("lm_head.weight"),
            "attention_bias": tensors.contains_key("model.layers.0.self_attn.q_proj.bias"),
            "mlp_bias": tensors.contains_key("model.layers.0.mlp.up_proj.bias"),
        });
        for (key, name, is_required) in RENAMED {
            config[name] =
                json!(if is_required { Some(self.required(key)?) } else { self.number(key)? });
        }
        Ok(config)
    }

    pub fn settings(&self) -> Settings {
        let id = |role| self.items.get(&format!("tokenizer.ggml.{role}_token_id"))?.as_u32();
        let token = |role| {
            let tokens = self.items.get("tokenizer.ggml.tokens")?.as_array()?.as_string_slice()?;
            tokens.get(id(role)? as usize).cloned()
        };
        let [bos_token, eos_token] = ["bos", "eos"].map(|role| token(role).unwrap_or_default());
        let source = self.items.get("tokenizer.chat_template").and_then(Item::as_string);
        Settings {
            stop: ["eos", "eot", "eom"].into_iter().filter_map(id).collect(),
            chat: source.map(|source| ChatTemplate { source: source.into(), bos_token, eos_token }),
        }
    }

    fn head_size(&self) -> Result<f64, String> {
        let even_share =
            self.required("embedding_length")? / self.required("attention.head_count")?;
        Ok(self.number("attention.key_length")?.unwrap_or(even_share))
    }

    fn required(&self, key: &str) -> Result<f64, String> {
        self.number(key)?
            .ok_or_else(|| format!("the GGUF file has no `{}.{key}`", self.architecture))
    }

    fn number(&self, key: &str) -> Result<Option<f64>, String> {
        self.get(key, as_number)
    }

    fn get<T>(&self, key: &str, read: fn(&'a Item) -> Option<T>) -> Result<Option<T>, String> {
        let key = format!("{}.{key}", self.architecture);
        let unusable =
            || format!("the GGUF key `{key}` has a kind of value that is not implemented");
        self.items.get(&key).map(|item| read(item).ok_or_else(unusable)).transpose()
    }
}

fn as_number(item: &Item) -> Option<f64> {
    let number: f64 = match *item {
        Item::U8(x) => x.into(),
        Item::I8(x) => x.into(),
        Item::U16(x) => x.into(),
        Item::I16(x) => x.into(),
        Item::U32(x) => x.into(),
        Item::I32(x) => x.into(),
        Item::U64(x) => x as f64,
        Item::I64(x) => x as f64,
        Item::F32(x) => x.into(),
        Item::F64(x) => x,
        _ => return None,
    };
    number.is_finite().then_some(number)
}
