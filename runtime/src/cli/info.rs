//! `vhec info`: what a circuit will cost and how safe it is, before anything is encrypted.

use bytesize::ByteSize;
use comfy_table::CellAlignment;
use serde_json::json;
use vhec::{Circuit, CircuitKey, Result, Rows, Stored, counted};
use vhec_compiler::ckks::{SLOT_DEGREE, Summary, max_modulus_bits};
use vhec_compiler::ir::{Interpreter, Op};
use vhec_compiler::ranges::{Interval, Ranges};
use vhec_compiler::tensor::{Number, Shape};

use crate::args::{Info, schedule_name};
use crate::progress::Progress;
use crate::report::{Report, key_digest, table};
use crate::results::Window;

const VALUES: Window = Window { whole: 40, head: 20, tail: 10 };

pub fn info(args: &Info, report: &mut Report) -> Result<()> {
    let _progress = Progress::start("compiling");
    let circuit = report.timed("setup", || Circuit::read(&args.source.file))?;
    let (key, summary) =
        report.timed("setup", || circuit.setup_with_summary(args.source.schedule()))?;
    let mut rows = None;
    if let Some(path) = &args.input {
        report.read_rows(rows.insert(Rows::read(circuit.signature(), path)?), path);
    }
    report.line(circuit.signature());
    report_parameters(&key, &summary, report);
    report_security(&key, &summary, report);
    let count = args.size.rows.map(|rows| rows as usize).or(rows.as_ref().map(Rows::count));
    report_sizes(&key, count, report);
    report_accuracy(&key, &summary, report);
    report_ranges(&circuit, rows.as_ref(), report)
}

fn section(report: &mut Report, title: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    report.line(format_args!("\n{title}\n{}", table(rows, CellAlignment::Left)));
}

fn facts<const N: usize>(report: &mut Report, title: &str, facts: [(&str, String); N]) {
    section(report, title, facts.map(|(name, value)| vec![name.to_owned(), value]));
}

fn report_parameters(key: &CircuitKey, summary: &Summary, report: &mut Report) {
    let plan = key.plan();
    let primes = &plan.circuit.moduli;
    let bits: Vec<_> = primes.iter().map(|prime| (prime.ilog2() + 1).to_string()).collect();
    let work = format!(
        "{}, key switches {}, rescales {}",
        summary.products, summary.key_switches, summary.rescales
    );
    let parameters = [
        ("schedule", schedule_name(key.schedule()).to_owned()),
        ("ring", format!("N = 2^{}, slots of degree {SLOT_DEGREE}", plan.log_degree)),
        ("primes", format!("{} ({} bits)", primes.len(), bits.join(", "))),
        ("batch", format!("up to {}", counted(plan.rows_per_batch(), "row"))),
        ("products", work),
        ("layers", summary.layers.to_string()),
        ("key", format!("{}, Blake3 digest {}", ByteSize(key.size()), key_digest(key))),
        ("instructions", vhec_core::simd::name().to_owned()),
    ];
    facts(report, "Parameters", parameters);
    let mut parameters = json!(summary);
    parameters["degree"] = json!(plan.degree());
    parameters["primes"] = json!(primes);
    parameters["rows_per_batch"] = json!(plan.rows_per_batch());
    report.field("parameters", parameters);
    report.field("signature", key.signature());
    report.field("key_bytes", key.size());
    report.field("instructions", vhec_core::simd::name());
}

fn report_security(key: &CircuitKey, summary: &Summary, report: &mut Report) {
    let (overall, bits) = (report.used_key(key), key.security().bits());
    let allowed = max_modulus_bits(key.plan().log_degree).unwrap_or_default();
    let modulus =
        format!("128 bits: a modulus of {} bits, of {allowed} allowed", summary.modulus_bits);
    let totals = [
        vec!["encryption".to_owned(), modulus],
        vec![
            "proof".to_owned(),
            format!("{bits:.1} bits: the sum of these chances of a false pass"),
        ],
    ];
    let errors = key.security().errors.into_iter().filter(|&(_, error)| error > 0.0);
    let steps: Vec<_> = errors.map(|(step, error)| (step, -error.log2())).collect();
    let lines = steps.iter().map(|(step, bits)| vec![format!("  {step}"), format!("2^-{bits:.1}")]);
    section(report, &format!("Security: {overall} bits"), totals.into_iter().chain(lines));
    let steps = steps.iter().map(|(step, bits)| json!({"step": step, "bits": bits}));
    report.field("soundness_bits", bits);
    report.field("soundness", steps.collect::<Vec<_>>());
}

/// With no `rows`, for one full batch.
pub fn report_sizes(key: &CircuitKey, rows: Option<usize>, report: &mut Report) {
    let batch = key.plan().rows_per_batch();
    let rows = rows.unwrap_or(batch);
    let sizes = key.sizes(rows);
    let (response, proof) = (ByteSize(sizes.response()), ByteSize(sizes.proof));
    let lines = [
        ("request", ByteSize(sizes.request).to_string()),
        ("response", format!("about {response}, of which {proof} is proof")),
        ("server memory", format!("about {}", ByteSize(sizes.prover_memory))),
    ];
    let title = if rows <= batch {
        format!("Sizes for 1 to {batch} rows")
    } else {
        format!("Sizes for {rows} rows, in {} batches", rows.div_ceil(batch))
    };
    facts(report, &title, lines);
    report.field("rows", rows);
    report.field("request_bytes", sizes.request);
    report.field("response_bytes", sizes.response());
    report.field("proof_bytes", sizes.proof);
    report.field("memory_bytes", sizes.prover_memory);
}

fn report_accuracy(key: &CircuitKey, summary: &Summary, report: &mut Report) {
    let outputs =
        key.signature().outputs.iter().zip(&key.plan().outputs).zip(&summary.error_bounds);
    let lines = outputs.map(|((output, encrypted), &bound)| {
        let (within, bound) = (Number::brief(encrypted.within), Number::brief(bound));
        vec![output.name.clone(), format!("within {within}; the error is at most {bound}")]
    });
    section(report, "Accuracy", lines);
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
