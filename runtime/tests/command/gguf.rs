//! GGUF files, written here as llama.cpp's converter writes them.

use std::collections::BTreeMap;

use half::f16;
use rand::prelude::*;
use safetensors::Dtype;
use serde_json::{Value, json};

use crate::harness::Folder;
use crate::tiny;
use crate::tiny_llama::{self, HEADS, HIDDEN, LAYERS, Llama, WIDTH, encode, frequencies};

const NAMES: [(&str, &str); 13] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Clone, Copy)]
enum Kind {
    F32 = 0,
    F16 = 1,
    Q8 = 8,
    Q4K = 12,
    Q6K = 14,
    BF16 = 30,
}

/// Random bytes for a block, and the values that they stand for.
fn block(kind: Kind, rng: &mut StdRng) -> (Vec<u8>, Vec<f32>) {
    let mut random = |count: usize| (0..count).map(|_| rng.random()).collect::<Vec<u8>>();
    let half = |x: f32| f16::from_f32(x).to_le_bytes();
    match kind {
        Kind::Q8 => {
            let (step, codes) = (3.0 / 1024.0, random(32));
            let values = codes.iter().map(|&code| step * f32::from(code as i8)).collect();
            ([&half(step)[..], &codes].concat(), values)
        }
        Kind::Q4K => {
            let (step, drop, packed, codes) = (1.0 / 2048.0, 1.0 / 256.0, random(12), random(128));
            let value = |at: usize| {
                let run = at / 32;
                let [scale, least] = [0, 1].map(|which| match run {
                    ..4 => packed[run + 4 * which] & 63,
                    _ => {
                        let high = packed[run - 4 + 4 * which] >> 6;
                        ((packed[run + 4] >> (4 * which)) & 15) | (high << 4)
                    }
                });
                let code = (codes[run / 2 * 32 + at % 32] >> (run % 2 * 4)) & 15;
                step * f32::from(scale) * f32::from(code) - drop * f32::from(least)
            };
            let values = (0..256).map(value).collect();
            ([&half(step)[..], &half(drop), &packed, &codes].concat(), values)
        }
        _ => {
            let (step, lows, highs, scales) = (1.0 / 8192.0, random(128), random(64), random(16));
            let value = |at: usize| {
                let low = (lows[at / 128 * 64 + at % 64] >> (at % 128 / 64 * 4)) & 15;
                let high = (highs[at / 128 * 32 + at % 32] >> (at % 128 / 32 * 2)) & 3;
                step * f32::from(scales[at / 16] as i8) * (f32::from(low | (high << 4)) - 32.0)
            };
            ([&lows[..], &highs, &scales, &half(step)].concat(), (0..256).map(value).collect())
        }
    }
}

struct File {
    metadata: BTreeMap<String, Value>,
    tensors: BTreeMap<String, (Vec<usize>, Kind, Vec<u8>)>,
}

impl File {
    /// Matrices take the kinds in turn. The model gets the values of those that are quantised.
    fn convert(model: &mut Llama, architecture: &str, kinds: &[Kind]) -> Self {
        let (mut rng, mut kinds) = (StdRng::seed_from_u64(1), kinds.iter().cycle());
        let (head, mut tensors) = (2 * model.frequencies.len(), BTreeMap::new());
        for (name, (shape, values)) in &mut model.tensors {
            let name = NAMES.iter().fold(name.clone(), |name, (from, to)| name.replace(from, to));
            let is_paired =
                architecture == "llama" && (name.contains("attn_q") || name.contains("attn_k"));
            let (count, width) = (values.len(), values.len() / shape[0]);
            let place = |at: usize| {
                let (row, within) = (at / width, at / width % head);
                let paired = row - within + within % 2 * (head / 2) + within / 2;
                if is_paired { paired * width + at % width } else { at }
            };
            let ordered: Vec<_> = (0..count).map(|at| values[place(at)]).collect();
            let kind = if shape.len() == 2 { *kinds.next().unwrap() } else { Kind::F32 };
            let bytes = match kind {
                Kind::F32 => encode(&ordered, Dtype::F32),
                Kind::F16 => encode(&ordered, Dtype::F16),
                Kind::BF16 => encode(&ordered, Dtype::BF16),
                _ => {
                    let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
                    while decoded.len() < count {
                        let block = block(kind, &mut rng);
                        bytes.extend(block.0);
                        decoded.extend(block.1);
                    }
                    (0..count).for_each(|at| values[place(at)] = decoded[at]);
                    bytes
                }
            };
            tensors.insert(name, (shape.clone(), kind, bytes));
        }
        model.eps = 1.0 / 1024.0;
        let metadata = [
            ("block_count", json!(LAYERS)),
            ("embedding_length", json!(WIDTH)),
            ("feed_forward_length", json!(HIDDEN)),
            ("attention.head_count", json!(HEADS)),
            ("attention.head_count_kv", json!(2)),
            ("attention.key_length", json!(head)),
            ("attention.layer_norm_rms_epsilon", json!(model.eps)),
            ("rope.dimension_count", json!(head)),
        ];
        let metadata = metadata.map(|(key, value)| (format!("{architecture}.{key}"), value)).into();
        Self { metadata, tensors }.with("general.architecture", json!(architecture))
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.metadata.insert(key.to_owned(), value);
        self
    }

    fn with_vector(mut self, name: &str, values: &[f32]) -> Self {
        self.tensors
            .insert(name.into(), (vec![values.len()], Kind::F32, encode(values, Dtype::F32)));
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let (word, long) = (u32::to_le_bytes, |n: usize| (n as u64).to_le_bytes());
        let text = |text: &str| [&long(text.len())[..], text.as_bytes()].concat();
        let counts = [long(self.tensors.len()), long(self.metadata.len())].concat();
        let (mut file, mut data) = ([&b"GGUF"[..], &word(3), &counts].concat(), Vec::new());
        for (key, value) in &self.metadata {
            file.extend(text(key));
            file.extend(match (value, value.as_u64()) {
                (Value::String(string), _) => [&word(8)[..], &text(string)].concat(),
                (Value::Array(items), _) => {
                    let strings = items.iter().flat_map(|item| text(item.as_str().unwrap()));
                    let head = [&word(9)[..], &word(8), &long(items.len())].concat();
                    head.into_iter().chain(strings).collect()
                }
                (_, Some(whole)) => [word(4), word(whole as u32)].concat(),
                _ => [word(6), (value.as_f64().unwrap() as f32).to_le_bytes()].concat(),
            });
        }
        for (name, (shape, kind, bytes)) in &self.tensors {
            data.resize(data.len().next_multiple_of(32), 0);
            file.extend([&text(name)[..], &word(shape.len() as u32)].concat());
            file.extend(shape.iter().rev().flat_map(|&length| long(length)));
            file.extend([&word(*kind as u32)[..], &long(data.len())].concat());
            data.extend_from_slice(bytes);
        }
        file.resize(file.len().next_multiple_of(32), 0);
        [file, data].concat()
    }

    fn folder(&self) -> Folder {
        tiny_llama::folder("model/m.gguf", vec![("m.gguf".into(), self.bytes())])
    }
}

fn plain() -> File {
    File::convert(&mut Llama::grouped(), "llama", &[Kind::F16])
}

pub fn example() -> Vec<u8> {
    plain().bytes()
}

#[test]
fn each_type_decodes_alone_and_mixed() {
    let kinds = [Kind::F32, Kind::F16, Kind::BF16, Kind::Q8, Kind::Q4K, Kind::Q6K];
    for kinds in kinds.chunks(1).chain([&kinds[..]]) {
        let mut model = Llama::grouped();
        let folder = File::convert(&mut model, "llama", kinds).folder();
        model.check(&folder, "", 1e-9);
    }
}

#[test]
fn only_a_llama_has_its_rows_and_biases_paired() {
    let cases: [(&str, &[&str]); 2] =
        [("llama", &["self_attn", "mlp"]), ("qwen2", &["q_proj", "k_proj", "v_proj"])];
    for (architecture, biased) in cases {
        let mut model = Llama::random(2, 12, biased);
        model.tensors.remove("lm_head.weight");
        let folder = File::convert(&mut model, architecture, &[Kind::Q8]).folder();
        model.check(&folder, "", 1e-9);
    }
}

#[test]
fn rotary_factors_are_honoured() {
    let (mut model, divisors) = (Llama::grouped(), [1.0, 2.5, 8.0, 8.0]);
    let file = File::convert(&mut model, "llama", &[Kind::F16])
        .with("llama.rope.freq_base", json!(500.0))
        .with("llama.rope.scaling.factor", json!(2.0))
        .with_vector("rope_freqs.weight", &divisors);
    let slowed = frequencies(500.0, 8).into_iter().zip(divisors);
    model.frequencies = slowed.map(|(plain, by)| plain / f64::from(by) / 2.0).collect();
    model.check(&file.folder(), "", 1e-9);
}

#[test]
fn settings_come_from_the_file_and_the_tokenizer_from_beside_it() {
    let ask = "run c.vhe --prompt 'the sky' --max-tokens 3";
    let folder = plain().folder();
    folder.fails(2, ask, &["no tokenizer", "tokenizer.json beside the weights"]);
    let tokenizer = tiny::files(1).into_iter().find(|(name, _)| *name == "tokenizer.json");
    folder.write("model/tokenizer.json", tokenizer.unwrap().1);
    let first = tiny::ids(&folder.json(ask))[0][0];
    folder.write("model/m.gguf", plain().with("tokenizer.ggml.eot_token_id", json!(first)).bytes());
    assert_eq!(tiny::ids(&folder.json(ask)), [[first]]);

    let file = plain()
        .with("tokenizer.chat_template", json!("{{ bos_token }}{{ messages[0].content }}"))
        .with("tokenizer.ggml.tokens", json!(["!", "#"]))
        .with("tokenizer.ggml.bos_token_id", json!(1));
    folder.write("model/m.gguf", file.bytes());
    assert_eq!(folder.json(&format!("{ask} --chat"))["prompts"], json!(["#the sky"]));
}

#[test]
fn what_is_damaged_or_not_implemented_is_refused() {
    let (folder, whole) = (plain().folder(), example());
    let with = |key: &str, value: Value| plain().with(key, value).bytes();
    let mut bare = plain();
    bare.metadata.remove("llama.block_count");
    for (bytes, cause) in [
        (with("general.architecture", json!("gemma")), "`gemma`"),
        (with("split.count", json!(2)), "llama-gguf-split"),
        (with("llama.logit_scale", json!(0.5)), "`logit_scale`"),
        (with("llama.rope.scaling.type", json!("yarn")), "`rope_type`"),
        (with("llama.rope.dimension_count", json!(4)), "`partial_rotary_factor`"),
        (with("llama.expert_count", json!(8)), "`num_local_experts`"),
        (with("llama.attention.sliding_window", json!(4)), "`sliding_window`"),
        (with("llama.attention.key_length", json!(0)), "whole heads"),
        (with("llama.attention.head_count", json!("four")), "`llama.attention.head_count`"),
        (plain().with_vector("blk.0.attn_q_norm.weight", &[1.0]).bytes(), "attn_q_norm"),
        (bare.bytes(), "`llama.block_count`"),
        (whole[..100].to_vec(), "not a valid GGUF file"),
        (whole[..whole.len() - 1].to_vec(), "not a valid GGUF file"),
    ] {
        folder.write("model/m.gguf", bytes);
        let error = folder.run(2, "check c.vhe --json").stdout;
        assert!(error.contains(cause), "{error}");
    }
}
