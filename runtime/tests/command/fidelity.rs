//! `vhec fidelity` on a tiny GPT-2.

use serde_json::json;

use crate::harness::*;
use crate::tiny;

const MEASURE: &str = "fidelity c.vhe --text t.txt";
/// Without "th", so that each byte is a token.
const TEXT: &str = "a quick brown fox jumps over a lazy dog, and runs off.";

#[test]
fn the_figures_follow_from_the_logits_of_each_prefix() {
    let folder = tiny::folder();
    folder.write("t.txt", TEXT);
    let found = folder.json(&format!("{MEASURE} --tokens 25 --context 10"));
    assert_eq!((&found["tokens"], &found["context"]), (&json!(25), &json!(10)));

    let prompts = (0..25).map(|last| json!({"prompt": TEXT[last / 10 * 10..=last]}).to_string());
    folder.write("p.jsonl", prompts.collect::<Vec<_>>().join("\n"));
    let [real, integer] = ["", "--as-proved"].map(|option| {
        folder.run(0, &format!("run c.vhe --input p.jsonl --max-tokens 1 --logits l.csv {option}"));
        let softmax = |logits: Vec<f64>| {
            let total: f64 = logits.iter().map(|logit| logit.exp()).sum();
            logits.iter().map(|logit| logit.exp() / total).collect::<Vec<_>>()
        };
        let rows = from_csv(&format!("no header\n{}", folder.text("l.csv")));
        rows.into_iter().map(softmax).collect::<Vec<_>>()
    });
    let mean = |term: &dyn Fn(usize) -> f64| (0..25).map(term).sum::<f64>() / 25.0;
    let perplexity = |model: &[Vec<f64>]| {
        mean(&|at| -model[at][usize::from(TEXT.as_bytes()[at + 1])].ln()).exp()
    };
    let overlap = |count: usize| {
        let top = |row: &[f64]| {
            let mut ids: Vec<_> = (0..row.len()).collect();
            ids.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
            ids[..count].to_vec()
        };
        let shared = |at: usize| {
            top(&real[at]).into_iter().filter(|id| top(&integer[at]).contains(id)).count()
        };
        mean(&|at| shared(at) as f64 / count as f64)
    };
    let divergence =
        |at: usize| real[at].iter().zip(&integer[at]).map(|(p, q)| p * (p / q).ln()).sum();
    for (name, expected) in [
        ("real_perplexity", perplexity(&real)),
        ("integer_perplexity", perplexity(&integer)),
        ("perplexity_change", perplexity(&integer) / perplexity(&real) - 1.0),
        ("argmax_agreement", overlap(1)),
        ("top5_overlap", overlap(5)),
        ("kl_divergence", mean(&divergence)),
    ] {
        let ratio = found[name].as_f64().unwrap() / expected;
        assert!((ratio - 1.0).abs() < 1e-6, "{name} is {}, not {expected}", found[name]);
    }
}

#[test]
fn the_report_names_what_was_measured() {
    let folder = tiny::folder();
    folder.write("t.txt", TEXT);
    let whole = folder.json(MEASURE);
    assert_eq!((&whole["tokens"], &whole["context"]), (&json!(TEXT.len() - 1), &json!(24)));
    assert_eq!(whole["notes"], json!(["t.txt has only 53 tokens to predict"]));
    for (name, file) in [("text", "t.txt"), ("tokenizer", "model/tokenizer.json")] {
        assert_eq!(whole["digests"][name], blake3::hash(&folder.read(file)).to_string());
    }
    let shown = folder.run(0, MEASURE).stdout;
    assert!(shown.contains(whole["digests"]["model"].as_str().unwrap()), "{shown}");

    // The cut in this text falls inside a character.
    folder.write("t.txt", format!("{TEXT}!{}", "🦀".repeat(5000)));
    let start = folder.json(&format!("{MEASURE} --tokens 53 --threads 1"));
    assert_eq!(start["kl_divergence"], whole["kl_divergence"]);

    folder.write("model/model.safetensors", tiny::weights(2, ""));
    let other = folder.json(&format!("{MEASURE} --tokens 1"));
    for name in ["circuit", "model"] {
        assert_ne!(other["digests"][name], whole["digests"][name]);
    }
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let folder = tiny::folder();
    folder.fails(2, MEASURE, &["t.txt"]);
    for (text, cause) in [(&b""[..], "it has 0 tokens"), (b"a", "1 token,"), (b"a\xff", "UTF-8")] {
        folder.write("t.txt", text);
        folder.fails(2, MEASURE, &["cannot use the text", cause]);
    }
    folder.write("t.txt", TEXT);
    folder.fails(2, &format!("{MEASURE} --tokens 0"), &["--tokens"]);
    folder.fails(2, &format!("{MEASURE} --context 25"), &["the circuit's capacity is 24"]);
    std::fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    folder.fails(2, MEASURE, &["has no tokenizer"]);
    folder.write("c.vhe", PRODUCT);
    folder.fails(2, MEASURE, &["a circuit over tokens"]);
}
