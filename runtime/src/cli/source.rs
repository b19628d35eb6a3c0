//! The commands of a circuit's author and owner, which read its source.

use std::path::Path;

use clap::ValueEnum;
use serde_json::json;
use vhec::{Cache, Circuit, Error, FileLoader, Result, counted};
use vhec_compiler::ranges::Ranges;

use crate::args::{self, Planning, Stage};
use crate::progress::Progress;
use crate::report::{Report, error_object};

/// Compiles, and refuses the options of the backend that does not take the circuit.
pub fn read(
    source: &Planning,
    ptau: Option<&Path>,
    progress: &Progress,
    report: &mut Report,
) -> Result<Circuit> {
    let circuit = report.timed("setup", || Circuit::read_with(&source.file, &progress.bar()))?;
    match circuit.signature().is_encrypted() {
        true if ptau.is_some() => Err(Error::refused(
            "`--ptau` is for circuits with no secret input; this needs no ceremony",
        )),
        false if source.chosen().is_some() => {
            Err(Error::refused("`--schedule` is for circuits with a secret input"))
        }
        _ => Ok(circuit),
    }
}

pub fn check(args: &Planning, report: &mut Report) -> Result<()> {
    let progress = Progress::start("compiling");
    let circuit = read(args, None, &progress, report)?;
    report.timed("setup", || match circuit.signature().is_encrypted() {
        true => circuit.setup(args.schedule()).map(drop),
        false => circuit.check_public(&progress.bar()),
    })?;
    report.line(format_args!("{}: no errors", args.file.display()));
    Ok(())
}

pub fn test(args: &args::File, report: &mut Report) -> Result<()> {
    let progress = Progress::start("testing");
    let bar = progress.bar();
    let loader = FileLoader::new(&bar);
    let results = vhec_compiler::run_tests(&loader.open(&args.file)?, &loader)?;
    let mut tests = Vec::new();
    for result in results {
        let failure = result.outcome.err().map(Error::from);
        let verdict = if failure.is_some() { "FAILED" } else { "ok" };
        report.line(format_args!("test {} … {verdict}", result.name));
        let mut test = failure.as_ref().map_or(json!({"ok": true}), error_object);
        test["name"] = json!(result.name);
        tests.push(test);
        report.failures.extend(failure);
    }
    report.line(format!("{}, {} failed", counted(tests.len(), "test"), report.failures.len()));
    report.field("tests", tests);
    Ok(())
}

pub fn compile(args: &args::Compile, report: &mut Report) -> Result<()> {
    let progress = Progress::start("compiling");
    let (source, bar) = (&args.source, progress.bar());
    let mut circuit = || read(source, None, &progress, report);
    let model = |circuit: Circuit| circuit.model(&Cache::default(), &bar);
    let text = match args.emit {
        Stage::Ast => {
            vhec_compiler::syntax::parse(&FileLoader::default().open(&source.file)?)?.to_string()
        }
        Stage::Ir => circuit()?.program().to_string(),
        Stage::Dot => circuit()?.program().to_dot(),
        Stage::Ranges => {
            let circuit = circuit()?;
            Ranges::derive(circuit.program())?.to_text(circuit.program(), None)
        }
        Stage::Ckks => circuit()?.plan(source.schedule())?.program.to_string(),
        Stage::Rows => circuit()?.lower()?.program.to_string(),
        Stage::Integer => model(circuit()?)?.program().to_string(),
        Stage::Gkr => match circuit()? {
            circuit if circuit.signature().is_encrypted() => {
                circuit.plan(source.schedule())?.plan.circuit.to_string()
            }
            circuit => vhec_bn254::describe(model(circuit)?.program()),
        },
        Stage::Chunks => return chunks(&circuit()?, source, report),
    };
    report.line(text.trim_end());
    if let Some(stage) = args.emit.to_possible_value() {
        report.field(stage.get_name(), text);
    }
    Ok(())
}

fn chunks(circuit: &Circuit, source: &Planning, report: &mut Report) -> Result<()> {
    if circuit.signature().is_encrypted() {
        let chunks = circuit.plan(source.schedule())?.plan.circuit.chunks();
        chunks.iter().for_each(|chunk| report.line(chunk));
        report.field("chunks", chunks);
        return Ok(());
    }
    let mut chunks = Vec::new();
    let lowered = circuit.lower()?;
    for (index, chunk) in lowered.chunks().into_iter().enumerate() {
        let (nodes, place) = (chunk.nodes, lowered.starts[index].to_string());
        report.line(format_args!(
            "chunk {index}{}: nodes {nodes:?}, reads {:?}, gives {:?}, from {place}",
            if chunk.is_anchor { " (anchor)" } else { "" },
            chunk.inputs,
            chunk.outputs,
        ));
        chunks.push(json!({
            "index": index,
            "nodes": [nodes.start, nodes.end],
            "inputs": chunk.inputs,
            "outputs": chunk.outputs,
            "anchor": chunk.is_anchor,
            "place": place,
        }));
    }
    report.field("chunks", chunks);
    Ok(())
}
