//! A GPT-2 of toy size with random weights, in the files that the Hub would have for it.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, Value, json};

use crate::harness::{Folder, SERVE, VERIFY};

pub const CAPACITY: usize = 24;
/// A token for each byte, two merges, and the end of text.
pub const VOCABULARY: usize = 259;
pub const END: u32 = 258;
const WIDTH: usize = 16;
const LAYERS: usize = 2;

pub const SETUP: &str = "setup c.vhe --out .";
pub const REQUEST: &str =
    "request --key circuit.vk --prompt 'the sky' --max-tokens 4 --out request.bin";

pub fn source(weights: &str) -> String {
    format!(
        "use std::models::gpt2;\nweights model = \"{weights}\";\n\
         circuit next_token(ids: tokens[{CAPACITY}]) -> tokens[{CAPACITY}] {{\n\
             argmax(gpt2::logits(model, ids))\n}}\n"
    )
}

/// Holds `c.vhe`, and its weights in `model/`.
pub fn folder() -> Folder {
    let folder = Folder::empty();
    folder.write("c.vhe", source("model"));
    files(1).into_iter().for_each(|(name, bytes)| folder.write(&format!("model/{name}"), bytes));
    folder
}

/// Also holds the files of every role, after [`REQUEST`] has been answered.
pub fn answered() -> Folder {
    let folder = folder();
    for command in [SETUP, REQUEST, SERVE, VERIFY] {
        folder.run(0, command);
    }
    folder
}

pub fn files(seed: u64) -> Vec<(&'static str, Vec<u8>)> {
    let config = json!({
        "model_type": "gpt2", "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5,
        "n_embd": WIDTH, "n_head": 2, "n_layer": LAYERS, "n_positions": CAPACITY,
        "vocab_size": VOCABULARY, "eos_token_id": END,
    });
    vec![
        ("config.json", config.to_string().into()),
        ("model.safetensors", weights(seed, "")),
        ("tokenizer.json", tokenizer().to_string().into()),
    ]
}

/// Every tensor but the one that is `left_out`.
pub fn weights(seed: u64, left_out: &str) -> Vec<u8> {
    let mut shapes = vec![
        ("wte.weight".to_owned(), vec![VOCABULARY, WIDTH]),
        ("wpe.weight".to_owned(), vec![CAPACITY, WIDTH]),
    ];
    let mut layer = |name: String, shape: &[usize]| {
        shapes.push((format!("{name}.weight"), shape.to_vec()));
        shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].to_vec()));
    };
    layer("ln_f".to_owned(), &[WIDTH]);
    for block in 0..LAYERS {
        layer(format!("h.{block}.ln_1"), &[WIDTH]);
        layer(format!("h.{block}.attn.c_attn"), &[WIDTH, 3 * WIDTH]);
        layer(format!("h.{block}.attn.c_proj"), &[WIDTH, WIDTH]);
        layer(format!("h.{block}.ln_2"), &[WIDTH]);
        layer(format!("h.{block}.mlp.c_fc"), &[WIDTH, 4 * WIDTH]);
        layer(format!("h.{block}.mlp.c_proj"), &[4 * WIDTH, WIDTH]);
    }
    let mut random = StdRng::seed_from_u64(seed);
    let fill = |(name, shape): &(String, Vec<usize>)| {
        let centre = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
        let values =
            (0..shape.iter().product()).map(|_| centre + random.random_range(-0.5_f32..0.5));
        values.flat_map(f32::to_le_bytes).collect()
    };
    let data: Vec<Vec<u8>> = shapes.iter().map(fill).collect();
    let tensors = shapes.into_iter().zip(&data).filter(|((name, _), _)| name != left_out);
    let views = tensors
        .map(|((name, shape), data)| (name, TensorView::new(Dtype::F32, shape, data).unwrap()));
    safetensors::serialize(views, None).unwrap()
}

/// Byte-level BPE, in which a byte's id is its value.
fn tokenizer() -> Value {
    let mut stand_ins = '\u{100}'..;
    let letter = |byte| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae.. => char::from(byte).to_string(),
        _ => stand_ins.next().unwrap().to_string(),
    };
    let tokens = (0..=u8::MAX).map(letter).chain(["th", "the", "<|endoftext|>"].map(String::from));
    let vocabulary: Map<_, _> = tokens.zip(0..).map(|(token, id)| (token, json!(id))).collect();
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    json!({
        "version": "1.0", "truncation": null, "padding": null, "normalizer": null,
        "added_tokens": [{
            "id": END, "content": "<|endoftext|>", "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        }],
        "pre_tokenizer": bytes, "post_processor": bytes, "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": ["t h", "th e"]},
    })
}

pub fn ids(report: &Value) -> Vec<Vec<u32>> {
    serde_json::from_value(report["outputs"].clone()).unwrap()
}
