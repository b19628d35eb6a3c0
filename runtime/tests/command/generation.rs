//! Generating and proving with a tiny GPT-2.

use serde_json::json;

use crate::harness::*;
use crate::tiny::{self, CAPACITY, END, SETUP, VOCABULARY, ids};

const ASK: &str = "c.vhe --prompt 'the sky' --max-tokens 6";

#[test]
fn one_command_plays_every_role() {
    let folder = tiny::folder();
    let proved = folder.json(&format!("prove {ASK} --out out"));
    assert_eq!(folder.list("out"), ["circuit.vk", "request.bin", "response.bin", "tokenizer.json"]);
    assert_eq!(proved["prompt_ids"], json!([[257, b' ', b's', b'k', b'y']]));
    assert_eq!((ids(&proved)[0].len(), &proved["finish"]), (6, &json!(["limit"])));
    assert_eq!((&proved["security_bits"], &proved["reference"]), (&json!(100), &json!("local")));
    assert_eq!(proved["proof_bytes"], folder.read("out/response.bin").len() - 4 * 7);
    for step in ["setup", "evaluate", "prove", "verify"] {
        assert!(proved["seconds"][step].as_f64().unwrap() > 0.0, "{step}");
    }

    let command = proved["verify_command"].as_str().unwrap();
    let verified = folder.json(&command[command.find(" verify ").unwrap()..]);
    let plain = folder.json(&format!("run {ASK} --as-proved"));
    for field in ["outputs", "text", "prompts", "finish"] {
        assert_eq!([&verified[field], &plain[field]], [&proved[field]; 2], "{field}");
    }
    assert_eq!(verified["prompts"], json!(["the sky"]));

    folder.run(0, &format!("prove {ASK} --out again --threads 1"));
    for file in folder.list("out") {
        let [first, second] = ["out", "again"].map(|out| folder.read(&format!("{out}/{file}")));
        assert!(first == second, "{file} differs");
    }
}

#[test]
fn the_integers_follow_the_reals() {
    let folder = tiny::folder();
    let [exact, proved] = ["", "--as-proved"].map(|option| {
        folder.run(
            0,
            &format!(
                "run c.vhe --prompt a --prompt 'the sky' --max-tokens 1 --logits l.csv {option}"
            ),
        );
        from_csv(&format!("no header\n{}", folder.text("l.csv")))
    });
    assert_eq!((exact.len(), exact[0].len()), (2, VOCABULARY));
    assert_ne!(exact, proved);
    assert_close(&proved, &exact, 0.05, "logits");
}

#[test]
fn prompts_of_any_kind_share_a_request_and_keep_their_own_answers() {
    let folder = tiny::folder();
    let prompts = [
        json!({"prompt": "🦀", "max_tokens": 2}),
        json!({"prompt": "x"}),
        json!({"prompt": "\n\n\n", "max_tokens": 1}),
        json!({"prompt": "<|endoftext|>"}),
        json!({"ids": vec![0; CAPACITY - 5]}),
    ];
    folder.write("p.jsonl", prompts.iter().map(|prompt| format!("{prompt}\n")).collect::<String>());
    folder.run(0, SETUP);
    folder.run(
        0,
        "request --key circuit.vk --input p.jsonl --max-tokens 5 --no-stop --out request.bin",
    );
    folder.run(0, SERVE);
    let together = ids(&folder.json(&format!("{VERIFY} --out answers.jsonl")));
    assert_eq!(together.iter().map(Vec::len).collect::<Vec<_>>(), [2, 5, 1, 5, 5]);
    let written = folder.text("answers.jsonl");
    for ((prompt, answer), line) in prompts.iter().zip(together).zip(written.lines()) {
        assert_eq!(serde_json::from_str::<serde_json::Value>(line).unwrap()["ids"], json!(answer));
        folder.write("one.json", prompt.to_string());
        let alone = folder.json("run c.vhe --input one.json --max-tokens 5 --no-stop --as-proved");
        assert_eq!(ids(&alone), [answer]);
    }
}

#[test]
fn generation_ends_at_the_first_stop_id() {
    let folder = tiny::folder();
    let free = ids(&folder.json(&format!("run {ASK} --no-stop --as-proved"))).remove(0);
    let length = free.iter().position(|&id| id == free[2]).unwrap() + 1;
    let stopped = folder.json(&format!("prove {ASK} --stop {END},{} --out out", free[2]));
    assert_eq!(
        (ids(&stopped), &stopped["finish"]),
        (vec![free[..length].to_vec()], &json!(["stop"]))
    );

    folder.write(
        "model/generation_config.json",
        json!({"eos_token_id": [free[2], 50256]}).to_string(),
    );
    let by_default = folder.json(&format!("prove {ASK} --out out"));
    assert_eq!(ids(&by_default), ids(&stopped));
    assert_ne!(by_default["key_digest"], stopped["key_digest"]);
}

#[test]
fn text_cannot_act_on_a_terminal_or_pass_for_the_report() {
    let folder = tiny::folder();
    let prompt = "\u{1b}[2J\"\nOk'\u{202e}é\u{9b}";
    folder.run(0, &format!("prove c.vhe --prompt {} --out .", shlex::try_quote(prompt).unwrap()));
    let shown = folder.run(0, VERIFY).stdout;
    assert_eq!(shown.lines().next(), Some(r#"Prompt: "\u{1b}[2J\"\nOk'\u{202e}é\u{9b}""#));
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    assert_eq!(folder.json(VERIFY)["prompts"], json!([prompt]));
}

#[test]
fn a_bad_prompt_is_refused_before_any_setup() {
    let folder = tiny::folder();
    folder.write("p.jsonl", "{\"prompt\": \"a\"}\n{\"prompt\": [1, 259]}\n");
    let long = "x".repeat(CAPACITY);
    let cases = [
        ("--prompt ''".to_owned(), "the prompt is empty"),
        ("--prompt a --prompt ''".to_owned(), "prompt 2: the prompt is empty"),
        ("--prompt a --max-tokens 0".to_owned(), "the limit is 0 tokens"),
        (format!("--prompt {long}"), "the circuit's capacity is 24"),
        ("--prompt abcd --max-tokens 21".to_owned(), "generate at most 20"),
        ("--prompt a --max-tokens 4294967295".to_owned(), "the prompt is too long"),
        ("--prompt a --stop 300".to_owned(), "stop id 300 is not in the vocabulary of 259 tokens"),
        ("--input p.jsonl".to_owned(), "p.jsonl: prompt 2: token id 259 is not in the vocabulary"),
        ("--input c.vhe".to_owned(), "c.vhe: not valid JSON"),
    ];
    for (options, cause) in &cases {
        folder.fails(2, &format!("prove c.vhe {options} --out out"), &[cause]);
        folder.fails(2, &format!("run c.vhe {options}"), &[cause]);
    }
    assert!(!folder.1.path().join("vhec").exists());
    folder.run(0, SETUP);
    for (options, cause) in &cases {
        folder.fails(2, &format!("request --key circuit.vk {options} --out request.bin"), &[cause]);
    }
}

#[test]
fn a_missing_tensor_is_named() {
    let folder = tiny::folder();
    folder.write("model/model.safetensors", tiny::weights(1, "h.1.mlp.c_fc.bias"));
    folder.fails(2, &format!("prove {ASK} --out out"), &["h.1.mlp.c_fc", "bias"]);
}

#[test]
fn a_model_with_no_tokenizer_takes_ids() {
    let folder = tiny::folder();
    std::fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    folder.fails(2, &format!("prove {ASK} --out out"), &["has no tokenizer", "give token ids"]);
    folder.write("p.json", "[3, 1, 4]");
    let proved = folder.json("prove c.vhe --input p.json --max-tokens 2 --no-stop --out .");
    assert!(proved["text"].is_null());
    let expected = format!("Prompt: [3, 1, 4]\nText:   {:?}\n", ids(&proved)[0]);
    assert!(folder.run(0, VERIFY).stdout.starts_with(&expected));
}

#[test]
fn only_the_keys_own_tokenizer_is_used() {
    let mut folder = tiny::answered();
    let verify = format!("{VERIFY} --trust {}", blake3::hash(&folder.read("circuit.vk")));
    let text = folder.json(&verify)["text"].clone();
    folder.write("tokenizer.json", folder.text("tokenizer.json").replace("th e", "t e"));
    assert_eq!(folder.json(&verify)["text"], text, "from the cache");

    folder.change_user();
    for command in [tiny::REQUEST, &verify] {
        let wrong = format!("{command} --tokenizer tokenizer.json");
        folder.fails(2, &wrong, &["tokenizer.json: this is not the tokenizer that the key names"]);
    }
    folder.fails(2, tiny::REQUEST, &["tokenizer is not at hand", "--tokenizer"]);
    let without = folder.json(&verify);
    assert!(
        without["text"].is_null() && without["notes"][0].as_str().unwrap().contains("showing ids")
    );
    assert_eq!(folder.json(&format!("{verify} --tokenizer model"))["text"], text);
}

#[test]
fn every_stage_prints() {
    let folder = tiny::folder();
    folder.run(0, "check c.vhe");
    let stages = ["ir", "rows", "integer", "gkr"];
    let texts = stages
        .map(|stage| folder.json(&format!("compile c.vhe --emit {stage}"))[stage].to_string());
    assert!(texts.iter().all(|text| text.len() > 1000) && texts[1] != texts[2], "{texts:?}");
    let chunks = folder.json("compile c.vhe --emit chunks")["chunks"].clone();
    assert_eq!(chunks.as_array().unwrap().len(), 2 * 2 + 3);

    let info = folder.json("info c.vhe --rows 8");
    let proved = folder.json("prove c.vhe --prompt abcd --max-tokens 4 --no-stop --out out");
    assert_eq!(
        (&info["key_digest"], &info["parameters"]["stop"]),
        (&proved["key_digest"], &json!([END]))
    );
    let ratio = info["proof_bytes"].as_f64().unwrap() / proved["proof_bytes"].as_f64().unwrap();
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
}
