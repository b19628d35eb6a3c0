//! `vhec info`: what a circuit will cost and how safe it is, before any request is made.

pub mod encrypted;
mod forecast;
pub mod inference;

use comfy_table::CellAlignment;
use serde_json::json;
use vhec::{Circuit, Draft, Result, Rows, files};
use vhec_compiler::ir::{Interpreter, Op};
use vhec_compiler::ranges::{Interval, Ranges};
use vhec_compiler::rowwise::Layout;
use vhec_compiler::tensor::Shape;
use vhec_core::Security;

use crate::args::Info;
use crate::progress::Progress;
use crate::report::{Report, table};
use crate::results::Window;
use crate::{setup, source};

/// A model with no more weights is set up in a moment.
const QUICK_WEIGHTS: u64 = 1 << 22;
const VALUES: Window = Window { whole: 40, head: 20, tail: 10 };

pub fn info(args: &Info, report: &mut Report) -> Result<()> {
    let (progress, ptau) = (Progress::start("compiling"), args.ceremony.ptau.as_deref());
    let circuit = source::read(&args.source, ptau, &progress, report)?;
    let signature = circuit.signature();
    let (mut rows, mut layout) = (None, None);
    match (&args.input, circuit.token_terms(&progress.bar())?) {
        (None, _) => {}
        (Some(path), None) => report.read_rows(rows.insert(Rows::read(signature, path)?), path),
        (Some(path), Some(terms)) => {
            let drafts = Draft::parse(signature, &files::read(path)?, path)?;
            let prompts = terms.prompts(drafts, None, circuit.tokenizer(&progress.bar())?)?;
            layout = Some(Layout { sequences: prompts.sequences() });
        }
    }
    let count = args.size.rows.map(|rows| rows as usize).or(rows.as_ref().map(Rows::count));
    report.line(signature);
    report.field("signature", signature);
    report.field("instructions", vhec_core::simd::name());
    if signature.is_encrypted() {
        let (key, summary) =
            report.timed("setup", || circuit.setup_with_summary(args.source.schedule()))?;
        encrypted::report(&key, &summary, count, report);
    } else {
        let job = inference::Job::new(signature, count, layout)?;
        let forecast = circuit.forecast(&job.layout)?;
        forecast::report(&forecast, &job.name, report);
        if forecast.weights > QUICK_WEIGHTS && !args.setup {
            report.line("\nNothing was set up. `--setup` does that, and reports on the key.");
            return Ok(());
        }
        let prover = setup::prover(&circuit, None, ptau, &progress, report)?;
        inference::report(prover.key(), &job, report);
    }
    // Intervals say nothing of a calibrated circuit, whose values saturate.
    if signature.calibrated { Ok(()) } else { report_ranges(&circuit, rows.as_ref(), report) }
}

fn section(report: &mut Report, title: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    report.line(format_args!("\n{title}\n{}", table(rows, CellAlignment::Left)));
}

fn facts<const N: usize>(report: &mut Report, title: &str, facts: [(&str, String); N]) {
    section(report, title, facts.map(|(name, value)| vec![name.to_owned(), value]));
}

/// `assumed` is the line about what the backend's hard problem gives.
fn report_soundness(overall: u32, assumed: [String; 2], security: Security, report: &mut Report) {
    let bits = security.bits();
    let proof = format!("{bits:.1} bits: the sum of these chances of a false pass");
    let totals = [assumed.to_vec(), vec!["proof".to_owned(), proof]];
    let errors = security.errors.into_iter().filter(|&(_, error)| error > 0.0);
    let steps: Vec<_> = errors.map(|(step, error)| (step, -error.log2())).collect();
    let lines = steps.iter().map(|(step, bits)| vec![format!("  {step}"), format!("2^-{bits:.1}")]);
    section(report, &format!("Security: {overall} bits"), totals.into_iter().chain(lines));
    let steps = steps.iter().map(|(step, bits)| json!({"step": step, "bits": bits}));
    report.field("soundness_bits", bits);
    report.field("soundness", steps.collect::<Vec<_>>());
}

/// The ranges of inputs, named values and outputs.
fn report_ranges(circuit: &Circuit, rows: Option<&Rows>, report: &mut Report) -> Result<()> {
    let program = circuit.program();
    let ranges = Ranges::derive(program)?;
    let mut observer = Interpreter::new(program).observing();
    for (index, row) in rows.into_iter().flat_map(Rows::iter).enumerate() {
        observer.run(row).map_err(|error| error.context(format!("row {}", index + 1)))?;
    }
    let named = program.nodes().filter(|&(id, node)| {
        let is_only_an_output = program.outputs.contains(&id) && !matches!(node.op, Op::Input(_));
        !is_only_an_output && program.underlying_constant(id).is_none()
    });
    let named = named.filter_map(|(id, node)| Some((id, node.name.as_deref()?)));
    let outputs = program.signature.outputs.iter().map(|output| output.name.as_str());
    let values: Vec<_> = named.chain(program.outputs.iter().copied().zip(outputs)).collect();

    let observed = |id| rows.and(observer.observed(id));
    let header = ["value", "shape", "derived", if rows.is_some() { "observed" } else { "" }];
    let lines = VALUES.over(values.len()).map(|at| {
        let Some((id, name)) = at.map(|at| values[at]) else {
            return vec!["…".to_owned(), String::new(), "all are in `--json`".to_owned()];
        };
        let seen = observed(id).map(|seen| seen.to_string()).unwrap_or_default();
        let shape = Shape(&program.node(id).shape).to_string();
        vec![name.to_owned(), shape, ranges.hull(id).to_string(), seen]
    });
    section(report, "Ranges", std::iter::once(header.map(String::from).to_vec()).chain(lines));
    let ends = |range: Interval| [range.low, range.high];
    let values = values.iter().map(|&(id, name)| {
        json!({"name": name, "derived": ends(ranges.hull(id)), "observed": observed(id).map(ends)})
    });
    report.field("ranges", values.collect::<Vec<_>>());
    Ok(())
}
