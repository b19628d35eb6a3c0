//! `vhec run`: a circuit's answers with no cryptography, exact or as a proof would give them.

use std::fmt::Write;

use vhec::files::Outputs;
use vhec::{Answers, Cache, Circuit, Error, Result, Rows, Task, Watch};
use vhec_compiler::tensor::Number;

use crate::progress::Progress;
use crate::report::Report;
use crate::results::ResultsFile;
use crate::{answers, args};

pub fn run(args: &args::Run, report: &mut Report) -> Result<()> {
    let progress = Progress::start("running");
    let bar = progress.bar();
    let circuit = report.timed("setup", || Circuit::read_with(&args.file, &bar))?;
    let mut files = Outputs::new(circuit.files().iter().chain(&args.asked.input));
    let file = ResultsFile::reserve("--out", args.out.as_deref(), &mut files)?;
    let logits_slot = args.logits.as_deref().map(|path| files.reserve(path)).transpose()?;
    let (terms, tokenizer) = (circuit.token_terms(&bar)?, circuit.tokenizer(&bar)?);
    let plain = args.asked.parse(circuit.signature(), args.asked.read()?, report)?;
    let task = plain.into_task(terms.as_ref(), tokenizer)?;
    let quantise = || circuit.model(&Cache::default(), &bar);
    let model = args.as_proved.then(|| report.timed("setup", quantise)).transpose()?;

    let mut logits = Vec::new();
    let answers = report.timed("evaluate", || match task {
        Task::Rows(values) => {
            let rows = Rows::new(circuit.signature(), values)?;
            match &model {
                Some(model) => circuit.check_assumptions(&rows).map(|()| model.run(&rows)),
                None => circuit.run(&rows),
            }
            .map(Answers::Rows)
        }
        Task::Prompts(prompts) => {
            logits.resize(prompts.prompts.len(), String::new());
            let mut keep = |prompt: usize, row: &[f64]| write_row(&mut logits[prompt], row);
            let watch = logits_slot.map(|_| &mut keep as Watch);
            match &model {
                Some(model) => Ok(model.generate(&prompts, watch, &bar)),
                None => circuit.generate(&prompts, watch, &bar),
            }
            .map(Answers::Generations)
        }
    })?;
    if let Some(slot) = logits_slot {
        if logits.iter().all(String::is_empty) {
            return Err(Error::refused(
                "`--logits` needs a circuit over tokens that ends in `argmax`",
            ));
        }
        files.fill(slot, &logits.iter().map(String::as_bytes).collect::<Vec<_>>())?;
    }
    answers::deliver(circuit.signature(), answers, tokenizer, &file, &mut files, report)?;
    files.commit()
}

fn write_row(csv: &mut String, row: &[f64]) {
    for (index, &value) in row.iter().enumerate() {
        let _ = write!(csv, "{}{}", Number(value), if index + 1 == row.len() { '\n' } else { ',' });
    }
}
