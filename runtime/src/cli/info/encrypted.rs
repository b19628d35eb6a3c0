//! The parameters, security and sizes of a circuit with a secret input.

use bytesize::ByteSize;
use serde_json::json;
use vhec::{CircuitKey, Stored, counted};
use vhec_compiler::ckks::{SLOT_DEGREE, Summary, max_modulus_bits};
use vhec_compiler::tensor::Number;

use super::{facts, report_soundness, section};
use crate::args::schedule_name;
use crate::report::{Report, key_digest};

pub fn report(key: &CircuitKey, summary: &Summary, rows: Option<usize>, report: &mut Report) {
    report_parameters(key, summary, report);
    report_security(key, summary, report);
    report_sizes(key, rows, report);
    report_accuracy(key, summary, report);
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
    report.field("key_bytes", key.size());
}

fn report_security(key: &CircuitKey, summary: &Summary, report: &mut Report) {
    let overall = report.used_key(key);
    let allowed = max_modulus_bits(key.plan().log_degree).unwrap_or_default();
    let modulus =
        format!("128 bits: a modulus of {} bits, of {allowed} allowed", summary.modulus_bits);
    report_soundness(overall, ["encryption".to_owned(), modulus], key.security(), report);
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
