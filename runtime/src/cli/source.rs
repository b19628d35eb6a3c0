//! The commands of a circuit's author and owner, which read its source.

use clap::ValueEnum;
use serde_json::json;
use vhec::files::Outputs;
use vhec::{Circuit, Error, FileLoader, Result, Rows, Stored, counted};
use vhec_compiler::ranges::Ranges;

use crate::args::{self, Planning, Stage};
use crate::info::report_sizes;
use crate::progress::Progress;
use crate::report::{Report, error_object, key_digest};
use crate::results::{Results, ResultsFile};

pub fn check(args: &Planning, report: &mut Report) -> Result<()> {
    report.timed("setup", || -> Result<()> {
        let circuit = Circuit::read(&args.file)?;
        if circuit.is_provable() {
            circuit.setup(args.schedule())?;
        }
        Ok(())
    })?;
    report.line(format_args!("{}: no errors", args.file.display()));
    Ok(())
}

pub fn test(args: &args::File, report: &mut Report) -> Result<()> {
    let loader = FileLoader::default();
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
    let file = &args.source.file;
    let planned = || Circuit::read(file)?.plan(args.source.schedule());
    let text = match args.emit {
        Stage::Ast => vhec_compiler::syntax::parse(&FileLoader::default().open(file)?)?.to_string(),
        Stage::Ir => Circuit::read(file)?.program().to_string(),
        Stage::Dot => Circuit::read(file)?.program().to_dot(),
        Stage::Ranges => {
            let circuit = Circuit::read(file)?;
            Ranges::derive(circuit.program())?.to_text(circuit.program(), None)
        }
        Stage::Ckks => planned()?.program.to_string(),
        Stage::Gkr => planned()?.plan.circuit.to_string(),
        Stage::Chunks => {
            let chunks = planned()?.plan.circuit.chunks();
            chunks.iter().for_each(|chunk| report.line(chunk));
            report.field("chunks", chunks);
            return Ok(());
        }
    };
    report.line(text.trim_end());
    if let Some(stage) = args.emit.to_possible_value() {
        report.field(stage.get_name(), text);
    }
    Ok(())
}

pub fn run(args: &args::Run, report: &mut Report) -> Result<()> {
    let _progress = Progress::start("running");
    let circuit = report.timed("setup", || Circuit::read(&args.file))?;
    let mut files = Outputs::new(circuit.files().iter().chain([&args.input]));
    let file = ResultsFile::reserve("--out", args.out.as_deref(), &mut files)?;
    let rows = Rows::read(circuit.signature(), &args.input)?;
    report.read_rows(&rows, &args.input);
    let values = report.timed("evaluate", || circuit.run(&rows))?;
    Results::exact(circuit.signature(), values).deliver(&file, &mut files, report)?;
    files.commit()
}

pub fn setup(args: &args::Setup, report: &mut Report) -> Result<()> {
    let _progress = Progress::start("compiling");
    let circuit = report.timed("setup", || Circuit::read(&args.source.file))?;
    let (mut files, path) = (Outputs::new(circuit.files()), args.out.join("circuit.vk"));
    let slot = files.reserve(&path)?;
    let key = report.timed("setup", || circuit.setup(args.source.schedule()))?;
    files.fill(slot, &key.parts())?;
    files.commit()?;
    report.wrote("key_bytes", &path, key.size());
    let bits = report.used_key(&key);
    report.line(format_args!("{bits}-bit security, Blake3 digest {}", key_digest(&key)));
    report_sizes(&key, args.size.rows.map(|rows| rows as usize), report);
    Ok(())
}
