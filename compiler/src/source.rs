//! Source files, and places in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The text of a `.vhe` file. Its name is shown to users and identifies it among modules.
#[derive(Clone, Debug)]
pub struct Source {
    name: Arc<str>,
    text: Arc<str>,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.strip_prefix('\u{feff}').unwrap_or(text).into() }
    }

    /// A file of the standard library, such as `std/nn.vhe`.
    pub(crate) fn standard(path: &str, text: &str) -> Self {
        Self::new(&format!("<{path}>"), text)
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.name.starts_with("<std/")
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span { source: self.clone(), range, call_site: None }
    }
}

/// A range of bytes in a file. It carries the file, so a diagnostic needs nothing else.
#[derive(Clone)]
pub struct Span {
    pub source: Source,
    pub range: Range<usize>,
    /// The call that this code was inlined for.
    pub call_site: Option<Arc<Span>>,
}

impl Span {
    /// The calls that led here, innermost first.
    pub fn call_sites(&self) -> impl Iterator<Item = &Span> {
        std::iter::successors(self.call_site.as_deref(), |span| span.call_site.as_deref())
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }
}

/// `file:line:column`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let before = &self.source.text[..self.range.start];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
