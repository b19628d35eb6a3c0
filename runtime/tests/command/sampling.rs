//! Temperatures, chat templates and packed requests, on a tiny GPT-2.

use serde_json::{Value, json};

use crate::harness::*;
use crate::tampering::*;
use crate::tiny::{self, END, REQUEST, SETUP, ids};

const ASK: &str = "c.vhe --prompt 'the sky' --max-tokens 8 --no-stop";

#[test]
fn a_sample_follows_its_seed_and_is_proved() {
    let folder = tiny::folder();
    let run = |options: &str| ids(&folder.json(&format!("run {ASK} {options}")));
    let proved = folder.json(&format!("prove {ASK} --temperature 1.5 --seed 7 --out out"));
    assert_eq!((&proved["temperature"], &proved["seed"]), (&json!([1.5]), &json!([7])));
    assert_eq!(ids(&proved), run("--temperature 1.5 --seed 7 --as-proved"));
    assert_eq!(ids(&proved), run("--temperature 1.5 --seed 7"));
    assert_ne!(ids(&proved), run("--temperature 1.5 --seed 8 --as-proved"));
    assert_ne!(ids(&proved), run("--as-proved"));
    assert_eq!(run("--temperature 0 --as-proved"), run("--as-proved"));

    let [first, second] = [(); 2].map(|()| folder.json(&format!("run {ASK} --temperature 100")));
    assert_ne!(first["seed"], second["seed"]);
    assert_eq!(ids(&first), run(&format!("--temperature 100 --seed {}", first["seed"][0])));
    for bad in ["-1", "101", "NaN"] {
        folder.fails(2, &format!("run {ASK} --temperature={bad}"), &["temperature", "0 to 100"]);
    }
}

#[test]
fn an_answer_sampled_in_another_way_is_rejected() {
    let folder = tiny::folder();
    folder.run(0, SETUP);
    let asked = format!("{REQUEST} --no-stop --temperature 2 --seed 1");
    for other in ["--temperature 2 --seed 2", "--temperature 1 --seed 1", ""] {
        folder.run(0, &format!("{REQUEST} --no-stop {other}"));
        folder.run(0, SERVE);
        folder.run(0, VERIFY);
        folder.run(0, &asked);
        relabel_response(&folder);
        folder.fails(1, VERIFY, &["proof rejected"]);
    }
}

fn packed(folder: &Folder, prompts: &[Value]) -> Vec<Vec<u32>> {
    folder.write("p.jsonl", prompts.iter().map(|prompt| format!("{prompt}\n")).collect::<String>());
    folder.run(0, "request --key circuit.vk --input p.jsonl --no-stop --out request.bin");
    folder.run(0, SERVE);
    ids(&folder.json(VERIFY))
}

#[test]
fn a_packed_answer_is_its_standalone_answer_at_every_slot() {
    let folder = tiny::folder();
    folder.run(0, SETUP);
    let mut prompts = vec![
        json!({"prompt": "a", "max_tokens": 9}),
        json!({"prompt": "the sky is", "max_tokens": 3, "temperature": 1, "seed": 5}),
        json!({"prompt": "the sky is", "max_tokens": 6, "temperature": 3, "seed": u64::MAX}),
        json!({"prompt": "longer than the rest", "max_tokens": 1}),
    ];
    let alone = |prompt: &Value| packed(&folder, std::slice::from_ref(prompt)).remove(0);
    let mut answers: Vec<_> = prompts.iter().map(alone).collect();
    for _ in 0..prompts.len() {
        assert_eq!(packed(&folder, &prompts), answers);
        prompts.rotate_left(1);
        answers.rotate_left(1);
    }
    prompts[0]["prompt"] = json!("other neighbours");
    (prompts[0]["max_tokens"], prompts[3]["prompt"]) = (json!(2), json!("b"));
    assert_eq!(packed(&folder, &prompts)[1..3], answers[1..3]);
}

#[test]
fn swapped_answers_are_rejected() {
    let folder = tiny::folder();
    folder.run(0, SETUP);
    let prompts =
        [1, 2].map(|seed| json!({"prompt": "a", "max_tokens": 4, "temperature": 2, "seed": seed}));
    let answers = packed(&folder, &prompts);
    assert_ne!(answers[0], answers[1]);
    let mut response = folder.read("response.bin");
    response[ANSWERED.end..][..2 * 20].rotate_left(20);
    folder.write("response.bin", resealed(response));
    folder.fails(1, VERIFY, &["proof rejected"]);
}

#[test]
fn chat_applies_the_template_and_keeps_a_message_as_text() {
    let folder = tiny::folder();
    let chat = "run c.vhe --chat --prompt hi --max-tokens 1";
    folder.fails(2, chat, &["no chat template"]);
    let template = "{% for m in messages %}{{ m.role[0] + m.content + eos_token }}{% endfor %}\
        {% if add_generation_prompt %}>{% endif %}";
    let config = json!({"chat_template": template, "eos_token": {"content": "<|endoftext|>"}});
    folder.write("model/tokenizer_config.json", config.to_string());
    let expected = json!([[b's', b'x', END, b'u', b'h', b'i', END, b'>']]);
    assert_eq!(folder.json(&format!("{chat} --system x"))["prompt_ids"], expected);

    // A client needs only the key and the tokenizer.
    folder.run(0, SETUP);
    let messages =
        |content| json!([{"role": "system", "content": "x"}, {"role": "user", "content": content}]);
    packed(&folder, &[json!({"messages": messages("hi"), "max_tokens": 1})]);
    assert_eq!(folder.json(VERIFY)["prompt_ids"], expected);
    packed(&folder, &[json!({"messages": messages("<|endoftext|>"), "max_tokens": 1})]);
    let verified = folder.json(VERIFY);
    assert_eq!(verified["prompts"][0], "sx<|endoftext|>u<|endoftext|><|endoftext|>>");
    assert_eq!(
        verified["prompt_ids"][0].as_array().unwrap().iter().filter(|id| **id == END).count(),
        2
    );

    folder.write("model/chat_template.jinja", "{{ messages[0].content }}!");
    assert_eq!(folder.json(chat)["prompts"], json!(["hi!"]));
    folder.write("p.jsonl", r#"{"messages": [{"role": "end", "content": "a"}]}"#);
    folder.fails(2, "run c.vhe --input p.jsonl", &["the role `end` is not one of"]);
    folder.write("p.jsonl", r#"{"messages": [{"role": "user"}]}"#);
    folder.fails(2, "run c.vhe --input p.jsonl", &["prompt 1", "content"]);
}
