//! A Llama of toy size with random weights, and a plain implementation of it.

use std::collections::BTreeMap;

use half::{bf16, f16};
use rand::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, from_csv};
use crate::tiny;

pub const WIDTH: usize = 32;
pub const HIDDEN: usize = 48;
pub const HEADS: usize = 4;
pub const LAYERS: usize = 2;
/// Enough that the embedding stays stored.
const VOCABULARY: usize = 520;
const PROMPT: [usize; 9] = [7, 519, 0, 7, 312, 33, 100, 101, 2];

pub type Files = Vec<(String, Vec<u8>)>;

pub struct Llama {
    pub config: Value,
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    /// Set by each test, so that the plain implementation reads no config.
    pub frequencies: Vec<f64>,
    pub eps: f64,
}

pub fn folder(weights: &str, files: Files) -> Folder {
    let folder = Folder::empty();
    folder.write("c.vhe", source(weights));
    folder.write("prompt.jsonl", json!({"prompt": PROMPT}).to_string());
    files.into_iter().for_each(|(name, bytes)| folder.write(&format!("model/{name}"), bytes));
    folder
}

pub fn source(weights: &str) -> String {
    tiny::source(weights).replace("gpt2", "llama")
}

pub fn frequencies(theta: f64, head: usize) -> Vec<f64> {
    (0..head / 2).map(|pair| 1.0 / theta.powf(2.0 * pair as f64 / head as f64)).collect()
}

pub fn encode(values: &[f32], dtype: Dtype) -> Vec<u8> {
    let bytes = |&x: &f32| match dtype {
        Dtype::F16 => f16::from_f32(x).to_le_bytes().to_vec(),
        Dtype::BF16 => bf16::from_f32(x).to_le_bytes().to_vec(),
        _ => x.to_le_bytes().to_vec(),
    };
    values.iter().flat_map(bytes).collect()
}

impl Llama {
    /// With `groups` heads of keys, and a bias in each layer whose name has one of `biased`.
    pub fn random(groups: usize, head: usize, biased: &[&str]) -> Self {
        let config = json!({
            "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": HIDDEN,
            "num_attention_heads": HEADS, "num_hidden_layers": LAYERS, "vocab_size": VOCABULARY,
        });
        let frequencies = frequencies(10_000.0, head);
        let mut model = Self { config, tensors: BTreeMap::new(), frequencies, eps: 1e-6 };
        let mut layer = |name: &str, shape: &[usize]| {
            model.add(&format!("{name}.weight"), shape);
            if biased.iter().any(|part| name.contains(part)) {
                model.add(&format!("{name}.bias"), &shape[..1]);
            }
        };
        layer("model.embed_tokens", &[VOCABULARY, WIDTH]);
        layer("model.norm", &[WIDTH]);
        layer("lm_head", &[VOCABULARY, WIDTH]);
        for depth in 0..LAYERS {
            let name = |part: &str| format!("model.layers.{depth}.{part}");
            layer(&name("input_layernorm"), &[WIDTH]);
            layer(&name("self_attn.q_proj"), &[HEADS * head, WIDTH]);
            layer(&name("self_attn.k_proj"), &[groups * head, WIDTH]);
            layer(&name("self_attn.v_proj"), &[groups * head, WIDTH]);
            layer(&name("self_attn.o_proj"), &[WIDTH, HEADS * head]);
            layer(&name("post_attention_layernorm"), &[WIDTH]);
            layer(&name("mlp.gate_proj"), &[HIDDEN, WIDTH]);
            layer(&name("mlp.up_proj"), &[HIDDEN, WIDTH]);
            layer(&name("mlp.down_proj"), &[WIDTH, HIDDEN]);
        }
        model
    }

    /// As most models are: with shared keys, and no biases.
    pub fn grouped() -> Self {
        Self::random(2, WIDTH / HEADS, &[]).with(json!({"num_key_value_heads": 2}))
    }

    pub fn with(mut self, entries: Value) -> Self {
        self.config.as_object_mut().unwrap().extend(entries.as_object().unwrap().clone());
        self
    }

    /// The values are exact in every float format.
    pub fn add(&mut self, name: &str, shape: &[usize]) {
        let mut rng = StdRng::seed_from_u64(self.tensors.len() as u64);
        let centre = if name.contains("norm") { 1.0 } else { 0.0 };
        let value = |_| centre + f32::from(rng.random_range(-48_i8..=48)) / 128.0;
        let values = (0..shape.iter().product()).map(value).collect();
        self.tensors.insert(name.to_owned(), (shape.to_vec(), values));
    }

    pub fn safetensors(&self, dtype: Dtype, is_kept: impl Fn(&str) -> bool) -> Vec<u8> {
        let kept = self.tensors.iter().filter(|(name, _)| is_kept(name));
        let data: Vec<_> = kept.map(|(name, (shape, x))| (name, shape, encode(x, dtype))).collect();
        let views = data.iter().map(|(name, shape, bytes)| {
            (name.as_str(), TensorView::new(dtype, shape.to_vec(), bytes).unwrap())
        });
        safetensors::serialize(views, None).unwrap()
    }

    pub fn folder(&self) -> Folder {
        let weights = ("model.safetensors".into(), self.safetensors(Dtype::F32, |_| true));
        folder("model", vec![weights, ("config.json".into(), self.config.to_string().into())])
    }

    /// Requires that the folder's circuit has this model's logits after the prompt.
    #[track_caller]
    pub fn check(&self, folder: &Folder, options: &str, within: f64) {
        let run = "run c.vhe --input prompt.jsonl --max-tokens 1 --logits l.csv";
        folder.run(0, &format!("{run} {options}"));
        let found = from_csv(&format!("no header\n{}", folder.text("l.csv")));
        assert_close(&found, &[self.logits()], within, &self.config.to_string());
    }

    fn values(&self, layer: &str, part: &str) -> Option<Vec<f64>> {
        let (_, values) = self.tensors.get(&format!("{layer}.{part}"))?;
        Some(values.iter().map(|&x| x.into()).collect())
    }

    fn project(&self, x: &[f64], layer: &str) -> Vec<f64> {
        let (weight, bias) = (self.values(layer, "weight").unwrap(), self.values(layer, "bias"));
        let output =
            |(at, row)| dot(row, x) + bias.as_ref().map_or(0.0, |bias: &Vec<f64>| bias[at]);
        weight.chunks(x.len()).enumerate().map(output).collect()
    }

    fn normalise(&self, x: &[f64], layer: &str) -> Vec<f64> {
        let root = (dot(x, x) / WIDTH as f64 + self.eps).sqrt();
        x.iter().zip(self.values(layer, "weight").unwrap()).map(|(x, w)| x / root * w).collect()
    }

    fn rotate(&self, mut x: Vec<f64>, position: usize) -> Vec<f64> {
        let half = self.frequencies.len();
        for head in x.chunks_mut(2 * half) {
            for (at, frequency) in self.frequencies.iter().enumerate() {
                let (sin, cos) = (position as f64 * frequency).sin_cos();
                let (a, b) = (head[at], head[at + half]);
                (head[at], head[at + half]) = (a * cos - b * sin, b * cos + a * sin);
            }
        }
        x
    }

    fn attend(&self, queries: &[f64], seen: &[[Vec<f64>; 2]]) -> Vec<f64> {
        let size = 2 * self.frequencies.len();
        let sharing = queries.len() / seen[0][0].len();
        let mix = |at: usize| {
            let (query, first) = (&queries[at / size * size..][..size], at / size / sharing * size);
            let weight = |keys: &[f64]| (dot(query, &keys[first..]) / (size as f64).sqrt()).exp();
            let total: f64 = seen.iter().map(|[keys, _]| weight(keys)).sum();
            seen.iter().map(|[keys, values]| weight(keys) * values[first + at % size] / total).sum()
        };
        (0..queries.len()).map(mix).collect()
    }

    /// One token at a time, with every earlier token's keys and values kept.
    fn logits(&self) -> Vec<f64> {
        let add = |h: &mut [f64], x: Vec<f64>| h.iter_mut().zip(x).for_each(|(h, x)| *h += x);
        let embedding = self.values("model.embed_tokens", "weight").unwrap();
        let (mut seen, mut h) = (vec![Vec::new(); LAYERS], Vec::new());
        for (position, id) in PROMPT.into_iter().enumerate() {
            h = embedding[id * WIDTH..][..WIDTH].to_vec();
            for (depth, seen) in seen.iter_mut().enumerate() {
                let name = |part: &str| format!("model.layers.{depth}.{part}");
                let x = self.normalise(&h, &name("input_layernorm"));
                let [queries, keys, values] = ["q", "k", "v"]
                    .map(|role| self.project(&x, &name(&format!("self_attn.{role}_proj"))));
                seen.push([self.rotate(keys, position), values]);
                let mixed = self.attend(&self.rotate(queries, position), seen);
                add(&mut h, self.project(&mixed, &name("self_attn.o_proj")));
                let x = self.normalise(&h, &name("post_attention_layernorm"));
                let [gate, up] =
                    ["mlp.gate_proj", "mlp.up_proj"].map(|part| self.project(&x, &name(part)));
                let inner = gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up);
                add(&mut h, self.project(&inner.collect::<Vec<_>>(), &name("mlp.down_proj")));
            }
        }
        let is_tied = !self.tensors.contains_key("lm_head.weight");
        let head = if is_tied { "model.embed_tokens" } else { "lm_head" };
        self.project(&self.normalise(&h, "model.norm"), head)
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
