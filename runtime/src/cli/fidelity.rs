//! `vhec fidelity`: how closely the model that is proved follows the real one.

use comfy_table::CellAlignment;
use serde_json::{Map, json};
use vhec::{Cache, Circuit, Result, Sample, counted, files};

use crate::args;
use crate::progress::Progress;
use crate::report::{Report, table};

pub fn fidelity(args: &args::Fidelity, report: &mut Report) -> Result<()> {
    let progress = Progress::start("compiling");
    let bar = progress.bar();
    let text = files::read(&args.text)?;
    let circuit = report.timed("setup", || Circuit::read_with(&args.file, &bar))?;
    let sample = Sample { tokens: args.tokens, context: args.context };
    let found =
        report.timed("fidelity", || circuit.fidelity(&text, sample, &Cache::default(), &bar))?;

    let tokens = counted(found.tokens, "token");
    if found.tokens < args.tokens.get() {
        report.notes.push(format!("{} has only {tokens} to predict", args.text.display()));
    }
    let change = found.integer_perplexity / found.real_perplexity - 1.0;
    let figures = [
        ("real perplexity", format!("{:.4}", found.real_perplexity)),
        (
            "integer perplexity",
            format!("{:.4} ({:+.3}%)", found.integer_perplexity, 100.0 * change),
        ),
        ("argmax agreement", format!("{:.2}%", 100.0 * found.argmax_agreement)),
        ("top-5 overlap", format!("{:.2}%", 100.0 * found.top5_overlap)),
        ("KL divergence", format!("{:.2e} nats", found.kl_divergence)),
    ];
    let digests = found.digests.map(|(name, it)| (name, blake3::Hash::from(it).to_string()));
    let lines = |pairs: &[(&str, String)]| {
        table(
            pairs.iter().map(|(name, it)| vec![name.to_string(), it.clone()]),
            CellAlignment::Left,
        )
    };
    report.line(format_args!("Predicted {tokens}, in windows of {}", found.context));
    report.line(format_args!("{}\nDigests\n{}", lines(&figures), lines(&digests)));

    for (name, value) in json!(found).as_object().into_iter().flatten() {
        report.field(name, value);
    }
    report.field("perplexity_change", change);
    report.field("digests", Map::from_iter(digests.map(|(name, it)| (name.into(), it.into()))));
    Ok(())
}
