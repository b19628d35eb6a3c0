//! The parameters, security and sizes of a circuit with no secret input.

use bytesize::ByteSize;
use serde_json::json;
use vhec::{Error, InferenceKey, Origin, Result, Signature, Stored, counted};
use vhec_compiler::rowwise::{Layout, Sequence};
use vhec_compiler::tensor::Number;

use super::{facts, report_soundness, section};
use crate::report::{Report, key_digest};

/// The sequence that sizes are given for, unless the user names another.
const TOKENS: usize = 16;
/// Each row of a layout takes memory.
const MOST_ROWS: usize = 1 << 24;

/// What sizes are given for.
pub struct Job {
    pub layout: Layout,
    pub name: String,
}

impl Job {
    /// `count` rows, or a sequence of `count` tokens of which half are generated, or else `prompts`.
    pub fn new(
        signature: &Signature,
        count: Option<usize>,
        prompts: Option<Layout>,
    ) -> Result<Self> {
        if let Some(layout) = prompts.filter(|_| count.is_none()) {
            return Ok(Self { name: counted(layout.sequences.len(), "prompt"), layout });
        }
        let most = signature.tokens.map_or(MOST_ROWS, |tokens| tokens.capacity);
        if count.is_some_and(|count| count > most) {
            return Err(Error::refused(format!("`--rows` can be at most {most} for this circuit")));
        }
        if signature.tokens.is_none() {
            let rows = count.unwrap_or(1);
            return Ok(Self { layout: Layout::independent(rows), name: counted(rows, "row") });
        }
        let tokens = count.unwrap_or(TOKENS.min(most)).max(2);
        Ok(Self {
            layout: Layout { sequences: vec![Sequence { rows: tokens - 1, answers: tokens / 2 }] },
            name: format!("{tokens} tokens, {} of them generated", tokens / 2),
        })
    }
}

pub fn report(key: &InferenceKey, job: &Job, report: &mut Report) {
    report_parameters(key, report);
    let curve =
        ["curve".to_owned(), "about 100 bits: BN254. Proofs are not zero-knowledge".to_owned()];
    report_soundness(report.used_key(key), curve, key.security(), report);
    report_sizes(key, job, report);
    report_accuracy(key, report);
}

fn report_parameters(key: &InferenceKey, report: &mut Report) {
    let program = key.program();
    let weights = program.weights();
    let variables = vhec_bn254::Key::block_variables(program);
    let origin =
        if key.origin() == Origin::Hermez { "the Hermez ceremony" } else { "a local setup" };
    let (nodes, chunks) = (program.nodes.len(), program.cuts.len() + 1);
    let parameters = [
        ("program", format!("{}, {}", counted(nodes, "operation"), counted(chunks, "chunk"))),
        ("committed", format!("{weights} matrix entries, {} other constants", program.constants)),
        ("reference", format!("2^{variables} points, from {origin}")),
        ("key", format!("{}, Blake3 digest {}", ByteSize(key.size()), key_digest(key))),
        ("instructions", vhec_core::simd::name().to_owned()),
    ];
    facts(report, "Parameters", parameters);
    let mut parameters = json!({
        "operations": nodes,
        "chunks": chunks,
        "matrix_entries": weights,
        "constants": program.constants,
        "reference_power": variables,
    });
    if let Some(terms) = key.tokens() {
        let tokenizer =
            terms.tokenizer.as_ref().map(|name| blake3::Hash::from(name.digest).to_string());
        let lines = [
            ("capacity", counted(terms.capacity, "token")),
            ("vocabulary", counted(terms.vocabulary, "token")),
            ("stop ids", format!("{:?}", terms.stop)),
            ("chat template", if terms.chat.is_some() { "yes" } else { "none" }.to_owned()),
            (
                "tokenizer",
                tokenizer
                    .as_ref()
                    .map_or("none".to_owned(), |hash| format!("Blake3 digest {hash}")),
            ),
        ];
        facts(report, "Generation", lines);
        parameters["chat_template"] = json!(terms.chat.is_some());
        parameters["stop"] = json!(terms.stop);
        parameters["tokenizer_digest"] = json!(tokenizer);
    }
    report.field("parameters", parameters);
    report.field("key_bytes", key.size());
}

pub fn report_sizes(key: &InferenceKey, Job { layout, name: job }: &Job, report: &mut Report) {
    if key.tokens().is_none() {
        report.field("rows", layout.sequences.len());
    }
    let (proof, memory) = key.estimate(layout);
    let about = |bytes| format!("about {}", ByteSize(bytes));
    facts(
        report,
        &format!("Sizes for {job}"),
        [("proof", about(proof)), ("server memory", about(memory))],
    );
    report.field("proof_bytes", proof);
    report.field("memory_bytes", memory);
}

fn report_accuracy(key: &InferenceKey, report: &mut Report) {
    let outputs = key.signature().outputs.iter().enumerate();
    let lines = outputs.map(|(index, output)| {
        let accuracy = match (key.error_bounds().and_then(|bounds| bounds.get(index)), key.tokens())
        {
            (Some(&bound), _) => format!("the error is at most {}", Number::brief(bound)),
            (None, Some(_)) => "calibrated; `vhec fidelity` measures it".to_owned(),
            (None, None) => "calibrated; compare `vhec run` with `vhec run --as-proved`".to_owned(),
        };
        vec![output.name.clone(), accuracy]
    });
    section(report, "Accuracy", lines);
    report.field("error_bounds", key.error_bounds());
}
