//! Public answers: generated text for people, and all of it as JSON Lines.

use serde::Serialize;
use vhec::files::Outputs;
use vhec::{Answers, Error, Generation, Result, Signature, Tokenizer, counted};

use crate::report::Report;
use crate::results::{ROWS, Results, ResultsFile};

#[derive(Serialize)]
struct Record {
    prompt: Option<String>,
    prompt_ids: Vec<u32>,
    text: Option<String>,
    ids: Vec<u32>,
    finish: &'static str,
    temperature: f64,
    seed: Option<u64>,
}

pub fn deliver(
    signature: &Signature,
    answers: Answers,
    tokenizer: Option<&Tokenizer>,
    file: &ResultsFile,
    files: &mut Outputs,
    report: &mut Report,
) -> Result<()> {
    let generations = match answers {
        Answers::Rows(rows) => return Results::exact(signature, rows).deliver(file, files, report),
        Answers::Generations(generations) => generations,
    };
    let texts = tokenizer.map(|tokenizer| tokenizer.texts(&generations)).transpose()?;
    let mut texts = texts.into_iter().flatten();
    let records: Vec<_> =
        generations.into_iter().map(|one| Record::new(one, texts.next())).collect();
    let shown =
        ROWS.over(records.len()).map(|at| at.map_or("…".to_owned(), |at| records[at].to_text()));
    report.line(shown.collect::<Vec<_>>().join("\n\n"));
    let mut lines = Vec::new();
    for record in &records {
        serde_json::to_writer(&mut lines, record).map_err(Error::refused)?;
        lines.push(b'\n');
    }
    let size = counted(records.len(), "prompt");
    file.deliver(|| Ok(lines), &size, records.len() > ROWS.whole, files, report)?;

    let column =
        |field: fn(&Record) -> serde_json::Value| records.iter().map(field).collect::<Vec<_>>();
    report.field("outputs", column(|record| record.ids.clone().into()));
    report.field("prompt_ids", column(|record| record.prompt_ids.clone().into()));
    report.field("finish", column(|record| record.finish.into()));
    report.field("temperature", column(|record| record.temperature.into()));
    report.field("seed", column(|record| record.seed.into()));
    if tokenizer.is_some() {
        report.field("text", column(|record| record.text.clone().into()));
        report.field("prompts", column(|record| record.prompt.clone().into()));
    }
    Ok(())
}

impl Record {
    fn new(generation: Generation, texts: Option<[String; 2]>) -> Self {
        let Generation { prompt: prompt_ids, ids, stopped, sampling } = generation;
        let [prompt, text] = texts.map_or([None, None], |texts| texts.map(Some));
        let (temperature, seed) =
            sampling.map_or((0.0, None), |it| (it.temperature, Some(it.seed)));
        let finish = if stopped { "stop" } else { "limit" };
        Self { prompt, prompt_ids, text, ids, finish, temperature, seed }
    }

    fn to_text(&self) -> String {
        let show = |text: &Option<String>, ids| text.as_deref().map_or(format!("{ids:?}"), inert);
        let end = if self.finish == "stop" { "a stop id" } else { "the limit" };
        let sampled =
            |seed| format!(", sampled at temperature {} with seed {seed}", self.temperature);
        let sampling = self.seed.map(sampled).unwrap_or_default();
        format!(
            "Prompt: {}\nText:   {}\n        {}{sampling}, ended by {end}",
            show(&self.prompt, &self.prompt_ids),
            show(&self.text, &self.ids),
            counted(self.ids.len(), "token"),
        )
    }
}

/// In quotes and on one line, with every control or invisible character spelled out. So a model's
/// text can neither act on a terminal nor pass for a line of the report.
fn inert(text: &str) -> String {
    let pieces: Vec<_> = text.split('\'').map(|piece| piece.escape_debug().to_string()).collect();
    format!("\"{}\"", pieces.join("'"))
}
