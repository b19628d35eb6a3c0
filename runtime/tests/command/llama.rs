//! `std::models::llama` in each variant, against a plain implementation.

use std::f64::consts::TAU;

use serde_json::json;

use crate::tiny::{CAPACITY, ids};
use crate::tiny_llama::{HEADS, LAYERS, Llama, frequencies};

fn qwen2() -> Llama {
    let model = Llama::random(2, 8, &["q_proj", "k_proj", "v_proj"]);
    model.with(json!({"model_type": "qwen2", "num_key_value_heads": 2}))
}

#[test]
fn each_variant_has_the_plain_logits() {
    let mut tied = Llama::grouped().with(json!({"tie_word_embeddings": true}));
    tied.tensors.remove("lm_head.weight");
    for model in [
        Llama::random(HEADS, 8, &[]),
        Llama::random(1, 6, &[]).with(json!({"num_key_value_heads": 1, "head_dim": 6})),
        Llama::random(HEADS, 8, &["self_attn"]).with(json!({"attention_bias": true})),
        Llama::random(HEADS, 8, &["mlp"]).with(json!({"mlp_bias": true})),
        Llama { eps: 0.01, ..Llama::grouped().with(json!({"rms_norm_eps": 0.01})) },
        Llama::grouped().with(json!({"model_type": "mistral", "sliding_window": CAPACITY})),
        qwen2().with(json!({"sliding_window": 4, "use_sliding_window": false})),
        qwen2().with(json!({"layer_types": ["full_attention", "full_attention"]})),
        tied,
    ] {
        model.check(&model.folder(), "", 1e-9);
    }
}

#[test]
fn rotary_positions_scale_in_both_spellings() {
    let plain = frequencies(500.0, 8);
    // The wavelengths are 6, 30, 141 and 664, so each of the three cases comes up.
    let llama3 = |&frequency: &f64| match TAU / frequency {
        ..16.0 => frequency,
        64.0.. => frequency / 8.0,
        wavelength => {
            let smooth = (64.0 / wavelength - 1.0) / 3.0;
            (1.0 - smooth) * frequency / 8.0 + smooth * frequency
        }
    };
    let scaling = json!({
        "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 64,
    });
    for (mut rope, frequencies) in [
        (json!({"rope_type": "default"}), plain.clone()),
        (json!({"type": "linear", "factor": 4}), plain.iter().map(|x| x / 4.0).collect()),
        (scaling, plain.iter().map(llama3).collect()),
    ] {
        let old = json!({"rope_theta": 500, "rope_scaling": rope});
        rope["rope_theta"] = json!(500);
        for config in [old, json!({"rope_parameters": rope})] {
            let model = Llama { frequencies: frequencies.clone(), ..Llama::grouped().with(config) };
            model.check(&model.folder(), "", 1e-9);
        }
    }
}

#[test]
fn a_llama_proves_in_two_chunks_a_block() {
    let model = qwen2();
    let folder = model.folder();
    model.check(&folder, "--as-proved", 0.02);
    let ask = "c.vhe --input prompt.jsonl --max-tokens 4";
    let proved = folder.json(&format!("prove {ask} --out out"));
    assert_eq!(proved["verified"], true);
    assert_eq!(ids(&proved), ids(&folder.json(&format!("run {ask}"))));
    let chunks = folder.json("compile c.vhe --emit chunks");
    assert_eq!(chunks["chunks"].as_array().unwrap().len(), 2 * LAYERS + 3);
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    let cases = [
        ("model_type", json!({"model_type": "gemma"})),
        ("hidden_act", json!({"hidden_act": "gelu"})),
        ("is_causal", json!({"is_causal": false})),
        ("rope_interleaved", json!({"rope_interleaved": true})),
        ("quantization_config", json!({"quantization_config": {"bits": 4}})),
        ("auto_map", json!({"auto_map": {"AutoModel": "own.Model"}})),
        ("per_layer_config", json!({"per_layer_config": {"0": {"rms_norm_eps": 1}}})),
        ("attention_chunk_size", json!({"attention_chunk_size": 4})),
        ("num_local_experts", json!({"num_local_experts": 8})),
        ("num_experts", json!({"num_experts": 8})),
        ("layer_types", json!({"layer_types": ["full_attention", "linear_attention"]})),
        ("sliding_window", json!({"model_type": "mistral", "sliding_window": CAPACITY - 1})),
        (
            "sliding_window",
            json!({"model_type": "qwen2", "use_sliding_window": true, "sliding_window": 4}),
        ),
        ("rope_type", json!({"rope_scaling": {"type": "dynamic", "factor": 2}})),
        ("rope_type", json!({"rope_parameters": {"rope_type": "yarn", "factor": 2}})),
        ("rope_parameters", json!({"rope_parameters": {"full_attention": {"rope_theta": 9}}})),
        ("partial_rotary_factor", json!({"partial_rotary_factor": 0.5})),
        ("partial_rotary_factor", json!({"rope_parameters": {"partial_rotary_factor": 0.5}})),
        ("num_key_value_heads", json!({"num_key_value_heads": 3})),
        ("head_dim", json!({"head_dim": 7})),
    ];
    let folder = Llama::grouped().folder();
    for (name, entries) in cases {
        folder.write("model/config.json", Llama::grouped().with(entries).config.to_string());
        let error = folder.run(2, "check c.vhe --json").stdout;
        assert!(
            error.contains("assertion failed") && error.contains(&format!("`{name}")),
            "{error}"
        );
    }
}

#[test]
fn tensors_must_fit_the_config() {
    let refused = |model: Llama, cause| model.folder().fails(2, "check c.vhe", &[cause]);
    refused(qwen2().with(json!({"model_type": "llama"})), "a layer has a `bias`");
    refused(Llama::grouped().with(json!({"mlp_bias": true})), "has no entry `bias`");
    refused(Llama::grouped().with(json!({"num_key_value_heads": 4})), "expected the shape");
    let mut model = Llama::grouped();
    model.add("model.layers.1.self_attn.q_norm.weight", &[8]);
    refused(model, "`q_norm` is not implemented");
    let mut model = Llama::grouped();
    model.tensors.remove("lm_head.weight");
    refused(model, "has no entry `lm_head`");
}
