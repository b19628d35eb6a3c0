//! The parameters, security and sizes of a circuit with no secret input.

use bytesize::ByteSize;
use serde_json::json;
use vhec::{Error, InferenceKey, Origin, Result, Stored, counted};
use vhec_compiler::rowwise::{Layout, Sequence};
use vhec_compiler::tensor::Number;

use super::{facts, report_soundness, section};
use crate::report::{Report, key_digest};

/// The sequence that sizes are given for, unless the user names another.
const TOKENS: usize = 16;
/// Each row of a layout takes memory.
const MOST_ROWS: usize = 1 << 24;

/// Sizes are for `count` rows or tokens if given, and otherwise for `layout`.
pub fn report(
    key: &InferenceKey,
    count: Option<usize>,
    layout: Option<Layout>,
    report: &mut Report,
) -> Result<()> {
    report_parameters(key, report);
    let curve =
        ["curve".to_owned(), "about 100 bits: BN254. Proofs are not zero-knowledge".to_owned()];
    report_soundness(report.used_key(key), curve, key.security(), report);
    match layout.filter(|_| count.is_none()) {
        Some(layout) => {
            report_estimate(key, &layout, &counted(layout.sequences.len(), "prompt"), report)
        }
        None => report_sizes(key, count, report)?,
    }
    report_accuracy(key, report);
    Ok(())
}

fn report_parameters(key: &InferenceKey, report: &mut Report) {
    let program = key.program();
    let weights: usize = program.matrices.iter().map(|[rows, columns]| rows * columns).sum();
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

/// For `count` rows, or for a sequence of `count` tokens of which half are generated.
pub fn report_sizes(key: &InferenceKey, count: Option<usize>, report: &mut Report) -> Result<()> {
    let most = key.tokens().map_or(MOST_ROWS, |terms| terms.capacity);
    if count.is_some_and(|count| count > most) {
        return Err(Error::refused(format!("`--rows` can be at most {most} for this circuit")));
    }
    if key.tokens().is_none() {
        let rows = count.unwrap_or(1);
        report.field("rows", rows);
        report_estimate(key, &Layout::independent(rows), &counted(rows, "row"), report);
    } else {
        let tokens = count.unwrap_or(TOKENS.min(most)).max(2);
        let layout = Layout { sequences: vec![Sequence { rows: tokens - 1, answers: tokens / 2 }] };
        report_estimate(
            key,
            &layout,
            &format!("{tokens} tokens, {} of them generated", tokens / 2),
            report,
        );
    }
    Ok(())
}

fn report_estimate(key: &InferenceKey, layout: &Layout, job: &str, report: &mut Report) {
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
