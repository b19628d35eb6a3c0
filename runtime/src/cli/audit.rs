//! The commands of a sampled audit: `seal`, `challenge`, `prove --challenge` and `odds`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use bytesize::ByteSize;
use clap::Args;
use serde_json::json;
use vhec::files::Outputs;
use vhec::{
    Audited, Challenge, Circuit, Error, InferenceKey, Ledger, Manifest, Odds, Policy, Request,
    Result, Stored, counted,
};

use crate::args::{Ceremony, Prove};
use crate::progress::Progress;
use crate::report::Report;
use crate::results::ResultsFile;
use crate::{answers, setup};

#[derive(Args)]
pub struct Sampled {
    /// For a sampled audit: the chunks to draw beside the anchors, or `all`
    #[arg(long, value_name = "S", value_parser = count)]
    pub samples: Option<u32>,
    /// The matrix products to draw for Freivalds' check, or `all`
    #[arg(long, value_name = "K", value_parser = count, requires = "samples")]
    pub products: Option<u32>,
}

#[derive(Args)]
pub struct Seal {
    /// The .vhe source
    file: PathBuf,
    /// The client's request
    #[arg(long, value_name = "request.bin", requires = "samples")]
    input: PathBuf,
    /// The folder for manifest.bin
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write all results: CSV, or JSON Lines for prompts
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    #[command(flatten)]
    sampled: Sampled,
    #[command(flatten)]
    ceremony: Ceremony,
}

#[derive(Args)]
pub struct Issue {
    /// The worker's manifest.bin
    manifest: PathBuf,
    /// The circuit key
    #[arg(long, value_name = "circuit.vk")]
    key: PathBuf,
    /// The request that was sent
    #[arg(long, value_name = "request.bin", requires = "samples")]
    input: PathBuf,
    /// The challenge to write
    #[arg(long, value_name = "challenge.bin")]
    out: PathBuf,
    #[command(flatten)]
    sampled: Sampled,
}

#[derive(Args)]
pub struct Chances {
    /// A .vhe source, whose chunks are counted
    #[arg(required_unless_present = "candidates", conflicts_with = "candidates")]
    file: Option<PathBuf>,
    /// The chunks that are not anchors
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    candidates: Option<u32>,
    /// The chunks that an audit draws, or `all`
    #[arg(long, value_name = "S", value_parser = count)]
    samples: u32,
    /// The chunks that a cheat makes false
    #[arg(long, value_name = "B", default_value = "1")]
    bad: u32,
    /// The obligations on which it cheats. A packed window is one
    #[arg(long, value_name = "K", default_value = "1")]
    audits: u32,
    /// The share of obligations that are audited
    #[arg(long, value_name = "A", default_value = "1")]
    audit_rate: f64,
    /// Give the obligations that it takes to reach these chances of a catch
    #[arg(long, value_name = "P,…", value_delimiter = ',', default_value = "0.5,0.95,0.99")]
    confidence: Vec<f64>,
}

fn count(text: &str) -> Result<u32, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        Ok(u32::MAX)
    } else {
        text.parse().or(Err("give a whole number, or `all`"))
    }
}

impl Sampled {
    fn or(&self, agreed: Policy) -> Policy {
        Policy {
            samples: self.samples.unwrap_or(agreed.samples),
            products: self.products.unwrap_or(agreed.products),
        }
    }

    fn policy(&self) -> Policy {
        self.or(Policy { samples: 0, products: 0 })
    }
}

pub fn always_whole() -> Error {
    Error::refused("a circuit with a secret input is always proved whole")
}

fn read_public(file: &Path, progress: &Progress, report: &mut Report) -> Result<Circuit> {
    let circuit = report.timed("setup", || Circuit::read_with(file, &progress.bar()))?;
    if circuit.signature().is_encrypted() {
        return Err(always_whole());
    }
    Ok(circuit)
}

pub fn seal(args: &Seal, report: &mut Report) -> Result<()> {
    let (progress, ptau) = (Progress::start("compiling"), args.ceremony.ptau.as_deref());
    let (circuit, request) =
        (read_public(&args.file, &progress, report)?, Request::read(&args.input)?);
    let mut files =
        Outputs::new(circuit.files().iter().chain([&args.input]).chain(&args.ceremony.ptau));
    let path = args.out.join("manifest.bin");
    let slot = files.reserve(&path)?;
    let results = ResultsFile::reserve("--results", args.results.as_deref(), &mut files)?;
    let prover = setup::prover(&circuit, Some(&request), ptau, &progress, report)?;

    let start = Instant::now();
    let (manifest, answers, evaluate) =
        prover.seal(&circuit, &request, args.sampled.policy(), &progress.bar())?;
    files.fill(slot, &manifest.parts())?;
    report.spent("evaluate", evaluate);
    report.spent("seal", start.elapsed().saturating_sub(evaluate));
    let tokenizer = circuit.tokenizer(&progress.bar())?;
    answers::deliver(circuit.signature(), answers, tokenizer, &results, &mut files, report)?;
    report.used_key(prover.key());
    report.line("\nSealed. Nothing is proved yet: the auditor answers with `vhec challenge`.");
    report.wrote("manifest_bytes", &path, manifest.size());
    files.commit()
}

pub fn challenge(args: &Issue, report: &mut Report) -> Result<()> {
    let mut files = Outputs::new([&args.manifest, &args.key, &args.input]);
    let slot = files.reserve(&args.out)?;
    let (key, request) = (InferenceKey::read(&args.key)?, Request::read(&args.input)?);
    let manifest = Manifest::read(&args.manifest)?;
    let challenge =
        key.challenge(&request, &manifest, args.sampled.policy(), &Ledger::of_user()?)?;
    files.fill(slot, &challenge.parts())?;
    report.used_key(&key);
    report.wrote("challenge_bytes", &args.out, challenge.size());
    files.commit()
}

pub fn prove(args: &Prove, challenge_path: &Path, report: &mut Report) -> Result<()> {
    let (progress, ptau) = (Progress::start("compiling"), &args.ceremony.ptau);
    args.asked.refuse_generation("the answers are already sealed")?;
    let circuit = read_public(&args.source.file, &progress, report)?;
    let (request, challenge) =
        (Request::read(args.asked.path())?, Challenge::read(challenge_path)?);
    let inputs = circuit
        .files()
        .iter()
        .chain(&args.asked.input)
        .chain(ptau)
        .map(PathBuf::as_path)
        .chain([challenge_path]);
    let (mut files, path) = (Outputs::new(inputs), args.out.join("response.bin"));
    let slot = files.reserve(&path)?;
    let prover = setup::prover(&circuit, Some(&request), ptau.as_deref(), &progress, report)?;
    let demand = args.sampled.or(challenge.policy());
    let prove = || prover.prove_sample(&circuit, &request, &challenge, demand, &progress.bar());
    let response = report.timed("prove", prove)?;
    files.fill(slot, &response.parts())?;
    report.used_key(prover.key());
    report.wrote("proof_bytes", &path, response.size());
    files.commit()
}

/// Never in the words, or the JSON fields, of a full proof's verdict.
pub fn verdict(key: &InferenceKey, audited: &Audited, report: &mut Report) {
    let Audited { anchors, sampled, candidates, products, sealed_products, detection, .. } =
        audited;
    report.line(format_args!(
        "Sample passed: anchors {anchors:?}, and {} of {candidates} others {sampled:?}, in {}.",
        counted(sampled.len(), "chunk"),
        ByteSize(audited.proof_bytes),
    ));
    report.line(if sampled.len() == *candidates {
        "Every chunk was checked.".to_owned()
    } else {
        let chance = percent(*detection);
        format!("This is not a proof of the answer: one false chunk had a {chance} chance of being caught.")
    });
    if *sealed_products > 0 {
        report.line(format_args!(
            "Freivalds' check passed for {} of {sealed_products} matrix products. It shows that they \
             follow from their sealed operands, and nothing of the steps between.",
            products.len(),
        ));
    }
    report.used_key(key);
    report.field("proof_bytes", audited.proof_bytes);
    report.field("detection", detection);
    let sample = json!({
        "anchors": anchors, "chunks": sampled, "candidates": candidates,
        "products": products, "sealed_products": sealed_products,
    });
    report.field("sample", sample);
}

pub fn odds(args: &Chances, report: &mut Report) -> Result<()> {
    let candidates = match &args.file {
        Some(file) => {
            let chunks =
                read_public(file, &Progress::start("compiling"), report)?.lower()?.chunks();
            chunks.iter().filter(|chunk| !chunk.is_anchor).count()
        }
        None => args.candidates.unwrap_or(0) as usize,
    };
    if let Some(bad) = args.confidence.iter().find(|&&it| !(it > 0.0 && it < 1.0)) {
        return Err(Error::refused(format!(
            "a confidence lies between 0 and 1, and {bad} does not"
        )));
    }
    let samples = candidates.min(args.samples as usize);
    let odds = Odds::new(candidates, samples, args.bad as usize, args.audit_rate)?;
    let detection = odds.detection(args.audits);
    report.line(format_args!(
        "Drawing {samples} of {candidates} candidates, {} false, over {}: a {} chance of a catch",
        args.bad,
        counted(args.audits as usize, "obligation"),
        percent(detection),
    ));
    let mut needed = Vec::new();
    for &confidence in &args.confidence {
        let audits = odds.audits_for(confidence);
        let shown = audits.map_or("never".to_owned(), |it| counted(it as usize, "obligation"));
        report.line(format_args!("  for {}%: {shown}", 100.0 * confidence));
        needed.push(json!({"confidence": confidence, "audits": audits}));
    }
    report.line(odds.penalty_ratio().map_or("No penalty deters.".to_owned(), |ratio| {
        format!("A penalty deters if it is more than {ratio:.1} times the gain from one cheat.")
    }));
    report.field("candidates", candidates);
    report.field("samples", samples);
    report.field("detection", detection);
    report.field("audits_needed", needed);
    report.field("penalty_ratio", odds.penalty_ratio());
    Ok(())
}

fn percent(chance: f64) -> String {
    format!("{:.3}%", 100.0 * chance)
}
