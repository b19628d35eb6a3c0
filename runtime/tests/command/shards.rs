//! Checkpoints in several safetensors files.

use safetensors::Dtype;
use serde_json::{Map, json};

use crate::tiny_llama::{self, Files, Llama};

pub const INDEX: &str = "model.safetensors.index.json";
const SHARDS: [(&str, Dtype); 3] = [
    ("model-00001-of-00003.safetensors", Dtype::F32),
    ("model-00002-of-00003.safetensors", Dtype::F16),
    ("model-00003-of-00003.safetensors", Dtype::BF16),
];

pub fn files(model: &Llama) -> Files {
    let shard = |name: &str| SHARDS[name.len() % SHARDS.len()].0;
    let map: Map<_, _> =
        model.tensors.keys().map(|name| (name.clone(), shard(name).into())).collect();
    let shards = SHARDS
        .map(|(file, dtype)| (file.into(), model.safetensors(dtype, |name| shard(name) == file)));
    let index = json!({"metadata": {"total_size": 0}, "weight_map": map});
    let others = [(INDEX, &index), ("config.json", &model.config)];
    [&shards[..], &others.map(|(name, json)| (name.into(), json.to_string().into()))].concat()
}

#[test]
fn shards_of_each_float_type_make_one_model() {
    let model = Llama::grouped();
    model.check(&tiny_llama::folder("model", files(&model)), "", 1e-9);
}

#[test]
fn a_faulty_index_is_refused() {
    let model = Llama::grouped();
    let folder = tiny_llama::folder("model", files(&model));
    let whole = model.safetensors(Dtype::F32, |_| true);
    folder.write("outside.safetensors", &whole);
    folder.write("model/whole.safetensors", &whole);
    let (outside, first) = (folder.path("outside.safetensors"), SHARDS[0].0);
    for (map, cause) in [
        (json!({"w": "../outside.safetensors"}), "inside its folder"),
        (json!({"w": outside}), "inside its folder"),
        (json!({"w": "..\\outside.safetensors"}), "inside its folder"),
        (json!({"w": "absent.safetensors"}), "cannot read"),
        (json!({"w": "config.json"}), "config.json: not a valid safetensors file"),
        (json!({"w": first}), "lacks `w`"),
        (json!({"v": first, "w": "whole.safetensors"}), "whole.safetensors holds"),
        (json!({}), "must name from 1"),
        (json!([]), "invalid type"),
    ] {
        folder.write(&format!("model/{INDEX}"), json!({"weight_map": map}).to_string());
        let error = folder.run(2, "check c.vhe --json").stdout;
        assert!(error.contains(cause), "{error}");
    }
}
