//! The library's GPT-2, on random weights, against a plain implementation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::prelude::*;
use vhec_compiler::Diagnostic;
use vhec_compiler::ir::{Program, Tokens};
use vhec_compiler::loader::Entry;
use vhec_compiler::rowwise::RealMatrix;
use vhec_compiler::tensor::{Stored, Tensor, size};

use crate::lowering::{assert_close, logits, lowered};
use crate::{loader, render, source};

const LAYERS: usize = 2;
const HEADS: usize = 3;
const WIDTH: usize = 12;
/// Enough that the embedding stays stored.
const VOCABULARY: usize = 1500;
const CONTEXT: usize = 2048;

struct Weight {
    shape: Vec<usize>,
    values: Vec<f32>,
    reads: AtomicUsize,
}

impl Stored for Weight {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, elements: Range<usize>) -> RealMatrix {
        self.reads.fetch_add(1, Ordering::Relaxed);
        RealMatrix::Single(Arc::new(self.values[elements].to_vec()))
    }

    fn fingerprint(&self) -> [u8; 32] {
        blake3::hash(bytemuck::cast_slice(&self.values)).into()
    }
}

#[derive(Default)]
struct Model {
    tensors: BTreeMap<String, Arc<Weight>>,
    prefix: &'static str,
    config: Vec<(&'static str, Entry)>,
}

fn number(value: usize) -> Entry {
    Entry::Tensor(Tensor::scalar(value as f64))
}

impl Model {
    fn random() -> Self {
        let config = vec![("n_layer", number(LAYERS)), ("n_head", number(HEADS))];
        let mut model = Self { config, ..Self::default() };
        model.add("wte.weight", &[VOCABULARY, WIDTH]);
        model.add("wpe.weight", &[CONTEXT, WIDTH]);
        let mut layer = |name: &str, shape: &[usize]| {
            model.add(&format!("{name}.weight"), shape);
            model.add(&format!("{name}.bias"), &shape[shape.len() - 1..]);
        };
        layer("ln_f", &[WIDTH]);
        for depth in 0..LAYERS {
            layer(&format!("h.{depth}.ln_1"), &[WIDTH]);
            layer(&format!("h.{depth}.ln_2"), &[WIDTH]);
            layer(&format!("h.{depth}.attn.c_attn"), &[WIDTH, 3 * WIDTH]);
            layer(&format!("h.{depth}.attn.c_proj"), &[WIDTH, WIDTH]);
            layer(&format!("h.{depth}.mlp.c_fc"), &[WIDTH, 4 * WIDTH]);
            layer(&format!("h.{depth}.mlp.c_proj"), &[4 * WIDTH, WIDTH]);
        }
        model
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        let mut rng = StdRng::seed_from_u64(self.tensors.len() as u64);
        self.set(name, shape, (0..size(shape)).map(|_| rng.random_range(-1.0..1.0)).collect());
    }

    fn set(&mut self, name: &str, shape: &[usize], values: Vec<f32>) {
        let weight = Weight { shape: shape.to_vec(), values, reads: 0.into() };
        self.tensors.insert(name.to_owned(), Arc::new(weight));
    }

    fn compile(&self, n: usize) -> Result<Program, Diagnostic> {
        let tensors = self.tensors.iter().map(|(name, weight)| {
            let prefix = if name.starts_with("lm_head") { "" } else { self.prefix };
            (format!("{prefix}{name}"), Entry::Stored(weight.clone()))
        });
        let config = self.config.iter().map(|(key, x)| (format!("config.{key}"), x.clone()));
        let text = format!(
            "use std::models::gpt2;\nweights model = \"model\";\n\
             circuit next(ids: tokens[{n}]) -> tokens[{n}] {{\n    argmax(gpt2::logits(model, ids))\n}}"
        );
        let loader = loader().with_weights("model", tensors.chain(config).collect());
        vhec_compiler::compile(&source(&text), &loader)
    }

    fn at(&self, name: &str, index: usize) -> f64 {
        self.tensors[name].values[index].into()
    }

    fn project(&self, x: &[f64], layer: &str) -> Vec<f64> {
        let (weight, bias) = (format!("{layer}.weight"), format!("{layer}.bias"));
        let outputs = self.tensors[&bias].values.len();
        let dot = |j| (0..x.len()).map(|i| x[i] * self.at(&weight, i * outputs + j)).sum::<f64>();
        (0..outputs).map(|j| dot(j) + self.at(&bias, j)).collect()
    }

    fn normalise(&self, x: &[f64], layer: &str) -> Vec<f64> {
        let mean = x.iter().sum::<f64>() / WIDTH as f64;
        let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / WIDTH as f64;
        let own = |part, i| self.at(&format!("{layer}.{part}"), i);
        let scaled = |i: usize| (x[i] - mean) / (variance + 1e-5).sqrt();
        (0..WIDTH).map(|i| scaled(i) * own("weight", i) + own("bias", i)).collect()
    }

    /// One token at a time, with every earlier token's queries, keys and values kept.
    fn reference(&self, ids: &[f64], head: &str) -> Vec<f64> {
        const D: usize = WIDTH / HEADS;
        let (mut seen, mut logits) = (vec![Vec::<Vec<f64>>::new(); LAYERS], Vec::new());
        let add = |h: &mut [f64], x: Vec<f64>| h.iter_mut().zip(x).for_each(|(h, x)| *h += x);
        for (position, &id) in ids.iter().enumerate() {
            let row =
                |name, row: usize| (0..WIDTH).map(|i| self.at(name, row * WIDTH + i)).collect();
            let mut h: Vec<_> = row("wte.weight", id as usize);
            add(&mut h, row("wpe.weight", position));
            for (depth, seen) in seen.iter_mut().enumerate() {
                let name = |part| format!("h.{depth}.{part}");
                seen.push(self.project(&self.normalise(&h, &name("ln_1")), &name("attn.c_attn")));
                let mix = |i: usize| {
                    let weight = |key: &Vec<f64>| {
                        let terms =
                            (i / D * D..).take(D).map(|j| seen[position][j] * key[WIDTH + j]);
                        (terms.sum::<f64>() / (D as f64).sqrt()).exp()
                    };
                    let total: f64 = seen.iter().map(weight).sum();
                    seen.iter().map(|key| weight(key) * key[2 * WIDTH + i] / total).sum()
                };
                let mixed: Vec<_> = (0..WIDTH).map(mix).collect();
                add(&mut h, self.project(&mixed, &name("attn.c_proj")));
                let inner = self.project(&self.normalise(&h, &name("ln_2")), &name("mlp.c_fc"));
                let root = (2.0 / std::f64::consts::PI).sqrt();
                let gelu = |&x: &f64| 0.5 * x * (1.0 + (root * (x + 0.044715 * x.powi(3))).tanh());
                let inner: Vec<_> = inner.iter().map(gelu).collect();
                add(&mut h, self.project(&inner, &name("mlp.c_proj")));
            }
            let h = self.normalise(&h, "ln_f");
            let score = |id| row(head, id).iter().zip(&h).map(|(a, b)| a * b).sum::<f64>();
            logits.extend((0..VOCABULARY).map(score));
        }
        logits
    }
}

const IDS: [f64; 6] = [7.0, 1499.0, 0.0, 7.0, 812.0, 33.0];

#[test]
fn a_tied_head_shares_the_embedding() {
    let model = Model::random();
    let program = model.compile(8).unwrap();
    assert_eq!(program.signature.tokens, Some(Tokens { capacity: 8, vocabulary: VOCABULARY }));
    let lowered = lowered(&program);
    assert_close(&logits(&lowered, &IDS, 6), &model.reference(&IDS, "wte.weight"), "tied");
    assert_eq!(lowered.program.matrices.len(), 2 + 4 * LAYERS);
}

#[test]
fn a_separate_head_and_a_prefix() {
    let mut model = Model { prefix: "transformer.", ..Model::random() };
    model.add("lm_head.weight", &[VOCABULARY, WIDTH]);
    let actual = logits(&lowered(&model.compile(6).unwrap()), &IDS, 2);
    assert_close(&actual, &model.reference(&IDS, "lm_head.weight")[4 * VOCABULARY..], "separate");
}

#[test]
fn only_the_residual_stream_crosses_a_cut() {
    let lowered = lowered(&Model::random().compile(8).unwrap());
    let chunks = lowered.chunks();
    assert!(lowered.starts[1..].iter().all(|start| start.text() == "chunk"));
    assert_eq!(chunks.len(), 2 * LAYERS + 3);
    for (before, after) in chunks.iter().zip(&chunks[1..]) {
        assert_eq!((&before.outputs, before.outputs.len()), (&after.inputs, 1));
        assert_eq!(before.nodes.end, after.nodes.start);
    }
    let anchors = (0..chunks.len()).filter(|&index| chunks[index].is_anchor);
    assert!(anchors.eq([0, chunks.len() - 1]));
}

#[test]
fn capacity_changes_no_node_and_large_weights_wait() {
    let model = Model::random();
    let reads = |name: &str| model.tensors[name].reads.load(Ordering::Relaxed);
    let program = model.compile(CONTEXT).unwrap();
    let long = lowered(&program);
    program.digest();
    assert_eq!([reads("wte.weight"), reads("wpe.weight")], [0, 0]);
    assert!(matches!(long.parameters().unwrap().matrices[0].rows(0..1, 1), RealMatrix::Single(_)));
    assert_eq!(reads("wte.weight"), 1);
    assert_eq!(long.program.nodes, lowered(&model.compile(8).unwrap()).program.nodes);
}

#[test]
fn the_digest_follows_the_weights_and_the_capacity() {
    let digest = |model: &Model, n| model.compile(n).unwrap().digest();
    let mut model = Model::random();
    let first = digest(&model, 8);
    assert_eq!(first, digest(&Model { prefix: "transformer.", ..Model::random() }, 8));
    assert_ne!(first, digest(&model, 9));
    let mut values = model.tensors["wte.weight"].values.clone();
    values[9000] += 1e-3;
    model.set("wte.weight", &[VOCABULARY, WIDTH], values);
    assert_ne!(first, digest(&model, 8));
}

#[test]
fn faulty_models() {
    let report = |change: &dyn Fn(&mut Model), n| {
        let mut model = Model::random();
        change(&mut model);
        let result = model.compile(n).and_then(|program| lowered(&program).parameters());
        render(&result.map(drop).unwrap_err())
    };
    let with = |key, value: Entry| report(&|model| model.config.push((key, value.clone())), 8);
    let not_finite = vec![f32::NAN; VOCABULARY * WIDTH];
    let reports = [
        report(&|model| drop(model.tensors.remove("h.1.mlp.c_fc.bias")), 8),
        report(&|model| model.add("h.0.attn.c_attn.weight", &[3 * WIDTH, WIDTH]), 8),
        report(&|model| model.set("wte.weight", &[VOCABULARY, WIDTH], not_finite.clone()), 8),
        report(&|_| {}, CONTEXT + 1),
        with("n_head", number(5)),
        with("model_type", Entry::Text("llama".into())),
        with("activation_function", Entry::Text("mish".into())),
        with("add_cross_attention", Entry::Bool(true)),
        with("tie_word_embeddings", Entry::Bool(false)),
    ];
    insta::assert_snapshot!("faulty_models", reports.join("\n========\n"));
}
