//! Reads what a circuit is asked, from `--input` or `--prompt`.

use std::path::Path;

use vhec::{
    Content, Draft, Error, Message, Result, Rows, Signature, Task, TokenTerms, Tokenizer, files,
};

use crate::args::Input;
use crate::report::Report;

/// Input as a user gives it.
pub enum Plain<'a> {
    Rows(Rows),
    Drafts(Vec<Draft>, &'a Input),
}

impl Input {
    /// The contents of `--input`, which are empty if there is none.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.input.as_deref().map_or(Ok(Vec::new()), files::read)
    }

    pub fn path(&self) -> &Path {
        self.input.as_deref().unwrap_or(Path::new(""))
    }

    pub fn parse(
        &self,
        signature: &Signature,
        bytes: Vec<u8>,
        report: &mut Report,
    ) -> Result<Plain<'_>> {
        if signature.tokens.is_none() {
            return self.rows(signature, bytes, report).map(Plain::Rows);
        }
        let mut drafts = match &self.input {
            Some(path) => Draft::parse(signature, &bytes, path)?,
            None => self.prompt.iter().map(|text| Draft::text(text)).collect(),
        };
        drafts.iter_mut().for_each(|draft| self.complete(draft));
        report.field("rows", drafts.len());
        Ok(Plain::Drafts(drafts, self))
    }

    /// A prompt's own settings come before the options.
    fn complete(&self, draft: &mut Draft) {
        draft.limit = draft.limit.or(self.max_tokens);
        draft.temperature = draft.temperature.or(self.temperature);
        draft.seed = draft.seed.or(self.seed);
        if let (true, Content::Text(text)) = (self.chat, &draft.content)
            && !text.is_empty()
        {
            let system = self.system.iter().map(|text| Message::new("system", text));
            draft.content = Content::Chat(system.chain([Message::new("user", text)]).collect());
        }
    }

    pub fn rows(&self, signature: &Signature, bytes: Vec<u8>, report: &mut Report) -> Result<Rows> {
        self.refuse_generation("the circuit takes rows of numbers, not tokens")
            .map_err(|error| error.with_help("give the rows with `--input`"))?;
        let rows = Rows::parse(signature, &bytes, self.path())?;
        report.read_rows(&rows, self.path());
        Ok(rows)
    }

    /// Fails if there is an option about prompts, which would have no effect `because`.
    pub fn refuse_generation(&self, because: &str) -> Result<()> {
        let options = [
            ("--prompt", !self.prompt.is_empty()),
            ("--max-tokens", self.max_tokens.is_some()),
            ("--stop", !self.stop.is_empty()),
            ("--no-stop", self.no_stop),
            ("--temperature", self.temperature.is_some()),
            ("--seed", self.seed.is_some()),
            ("--chat", self.chat),
        ];
        options.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(option, _)| {
            Err(Error::refused(format!("`{option}` does not apply: {because}")))
        })
    }
}

impl Plain<'_> {
    pub fn has_text(&self) -> bool {
        matches!(self, Self::Drafts(drafts, _) if drafts.iter().any(Draft::is_text))
    }

    pub fn into_task(
        self,
        terms: Option<&TokenTerms>,
        tokenizer: Option<&Tokenizer>,
    ) -> Result<Task> {
        match (self, terms) {
            (Self::Rows(rows), _) => Ok(Task::from(&rows)),
            (Self::Drafts(drafts, asked), Some(terms)) => {
                let stop = (asked.no_stop || !asked.stop.is_empty()).then(|| asked.stop.clone());
                let prompts = terms.prompts(drafts, stop, tokenizer).map(Task::Prompts);
                prompts.map_err(|error| {
                    asked.input.iter().fold(error, |error, path| error.at(path.display()))
                })
            }
            (Self::Drafts(..), None) => Err(Error::refused("the circuit takes rows, not prompts")),
        }
    }
}
