//! The compiler's one error type: a message, the places it is about, and a way out.

use std::fmt::{self, Display};

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::source::{Source, Span};

/// Generated files have lines of megabytes, so excerpts are cut to these many bytes.
const LABEL_BYTES: usize = 600;
const CONTEXT_BYTES: usize = 300;
const EXCERPT_BYTES: usize = 4000;

/// An error that [`miette`] renders with its source, and with the calls that led to it.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    message: String,
    help: Option<String>,
    span: Span,
    /// One for each file. The first label of the first is at `span`.
    excerpts: Vec<Excerpt>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("in {}", file.name())]
struct Excerpt {
    file: Source,
    labels: Vec<LabeledSpan>,
}

impl Diagnostic {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        let (message, excerpts) = (message.into(), Vec::new());
        let mut error = Self(Box::new(Parts { message, help: None, span: span.clone(), excerpts }));
        error.mark(span, None);
        // The user's innermost and outermost calls say the most; a recursion has dozens between.
        let calls = || span.call_sites().filter(|call| !call.source.is_standard());
        calls()
            .take(1)
            .chain(calls().last())
            .fold(error, |error, call| error.also(call, "in this call"))
    }

    fn mark(&mut self, span: &Span, text: Option<String>) {
        let excerpts = &mut self.0.excerpts;
        match excerpts.iter_mut().find(|excerpt| excerpt.file.name() == span.source.name()) {
            Some(excerpt) if excerpt.labels.iter().any(|old| *old.inner() == underline(span)) => {}
            Some(excerpt) => excerpt.labels.push(LabeledSpan::new_with_span(text, underline(span))),
            None => excerpts.push(Excerpt {
                file: span.source.clone(),
                labels: vec![LabeledSpan::new_primary_with_span(text, underline(span))],
            }),
        }
    }

    /// The excerpt under the message: code that the user can change, if there is any.
    fn leading(&self) -> &Excerpt {
        let excerpts = &self.0.excerpts;
        excerpts.iter().find(|excerpt| !excerpt.file.is_standard()).unwrap_or(&excerpts[0])
    }

    /// Writes `text` under the error's own place.
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.0.excerpts[0].labels[0].set_label(Some(text.into()));
        self
    }

    /// Points at another place, in any file.
    pub fn also(mut self, span: &Span, text: impl Into<String>) -> Self {
        self.mark(span, Some(text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.0.help = Some(text.into());
        self
    }

    /// Puts `context`, such as `row 3`, before the message.
    pub fn context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> &Span {
        &self.0.span
    }
}

fn underline(span: &Span) -> SourceSpan {
    (span.range.start, span.text().floor_char_boundary(LABEL_BYTES)).into()
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Diagnostic {}

impl miette::Diagnostic for Diagnostic {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.0.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.leading().source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.leading().labels()
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        let others = self.0.excerpts.iter().filter(|&other| !std::ptr::eq(other, self.leading()));
        Some(Box::new(others.map(|other| other as &dyn miette::Diagnostic)))
    }
}

impl miette::Diagnostic for Excerpt {
    fn severity(&self) -> Option<miette::Severity> {
        Some(miette::Severity::Advice)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.file)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}

impl SourceCode for Source {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        lines_before: usize,
        lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        // miette then shows the two labels that it tried to join in an excerpt each.
        if span.len() > EXCERPT_BYTES {
            return Err(MietteError::OutOfBounds);
        }
        let text = self.text();
        let whole = text.read_span(span, lines_before, lines_after)?;
        let first = whole.span().offset();
        let start =
            text.floor_char_boundary(span.offset().saturating_sub(CONTEXT_BYTES).max(first));
        let end = (span.offset() + span.len() + CONTEXT_BYTES).min(first + whole.span().len());
        let excerpt = &text[start..text.ceil_char_boundary(end)];
        Ok(Box::new(MietteSpanContents::new_named(
            self.name().to_owned(),
            excerpt.as_bytes(),
            (start, excerpt.len()).into(),
            text[..start].matches('\n').count(),
            whole.column(),
            whole.line_count(),
        )))
    }
}
