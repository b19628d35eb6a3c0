//! A GGUF file of llama.cpp, seen as the checkpoint that it was converted from: with transformers'
//! names, order of rows and `config`. What has no counterpart there is refused, since it may change
//! what the model means.

mod config;
mod tensors;

use std::io::Cursor;
use std::sync::Arc;

use anamnesis::{GgufTensorInfo, parse_gguf_front_matter_from_reader};
use vhec_compiler::loader::{Entry, Weights};

use self::config::Metadata;
pub use self::config::Settings;
use self::tensors::Unpaired;
use super::{Bytes, flatten};
use crate::error::quoted;

pub const MAGIC: &[u8] = b"GGUF";

const LAYERS: [(&str, &str); 4] = [
    ("token_embd", "model.embed_tokens"),
    ("output_norm", "model.norm"),
    ("output", "lm_head"),
    ("rope_freqs", "rope_freqs"),
];

const BLOCK_LAYERS: [(&str, &str); 9] = [
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

pub fn parse(file: Bytes) -> Result<(Weights, Settings), String> {
    let header = parse_gguf_front_matter_from_reader(Cursor::new(file.bytes()))
        .map_err(|cause| format!("not a valid GGUF file ({})", cause.to_string().escape_debug()))?;
    let metadata = Metadata::new(&header.metadata)?;
    let mut weights = Weights::new();
    for info in &header.tensor_infos {
        let at = |cause: &str| format!("the GGUF tensor {} {cause}", quoted(&info.name));
        let name = renamed(&info.name).ok_or_else(|| at("is not implemented"))?;
        let is_rotated = name.contains(".q_proj.") || name.contains(".k_proj.");
        let head = if is_rotated { metadata.paired_head_size()? } else { None };
        if weights.insert(name, entry(&file, info, head).map_err(at)?).is_some() {
            return Err(at("is there twice"));
        }
    }
    let config = metadata.config(&weights)?;
    flatten("config".to_owned(), config, &mut weights);
    Ok((weights, metadata.settings()))
}

fn renamed(name: &str) -> Option<String> {
    let (layer, part) = name.rsplit_once('.')?;
    let find = |names: &[(&str, &'static str)], layer: &str| {
        names.iter().find(|(own, _)| *own == layer).map(|(_, theirs)| *theirs)
    };
    let layer = match layer.strip_prefix("blk.").and_then(|rest| rest.split_once('.')) {
        Some((depth, layer)) => {
            format!("model.layers.{}.{}", depth.parse::<u32>().ok()?, find(&BLOCK_LAYERS, layer)?)
        }
        None => find(&LAYERS, layer)?.to_owned(),
    };
    ["weight", "bias"].contains(&part).then(|| format!("{layer}.{part}"))
}

fn entry(
    file: &Bytes,
    info: &GgufTensorInfo,
    paired_head: Option<usize>,
) -> Result<Entry, &'static str> {
    // The reader has checked that the data lie inside the file.
    let (start, length) = (info.data_offset as usize, info.byte_len.unwrap_or(0) as usize);
    let data = file.part(start..start + length);
    let shape = info.shape.iter().rev().copied().collect();
    let Some(stored) = tensors::stored(data, shape, info.dtype) else {
        return Ok(Entry::Unreadable(format!("it has type {}; convert it to F16", info.dtype)));
    };
    let Some(head) = paired_head else { return Ok(Entry::Stored(stored)) };
    let unpaired = Unpaired::new(stored, head).ok_or("does not hold whole heads of even size")?;
    Ok(Entry::Stored(Arc::new(unpaired)))
}
