//! Why a job did not finish, in words for its user.

use std::fmt::Display;
use std::path::Path;

use miette::Diagnostic;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error, Diagnostic)]
pub enum Error {
    /// A fault in a `.vhe` file, with its place.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Source(#[from] vhec_compiler::Diagnostic),

    /// The response is not this key's answer to this request.
    #[error("proof rejected: {message}")]
    Rejected {
        message: String,
        #[help]
        help: Option<String>,
    },

    /// An input or a job that cannot be used or done.
    #[error("{message}")]
    Refused {
        message: String,
        #[help]
        help: Option<String>,
    },
}

impl Error {
    pub fn refused(message: impl Display) -> Self {
        Self::Refused { message: message.to_string(), help: None }
    }

    pub(crate) fn rejected(message: impl Display) -> Self {
        Self::Rejected { message: message.to_string(), help: None }
    }

    pub(crate) fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::refused(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// Offers a way out.
    pub fn with_help(mut self, way_out: impl Display) -> Self {
        if let Self::Refused { help, .. } | Self::Rejected { help, .. } = &mut self {
            *help = Some(way_out.to_string());
        }
        self
    }

    /// Names the file or the place that the message is about.
    pub fn at(mut self, place: impl Display) -> Self {
        if let Self::Refused { message, .. } | Self::Rejected { message, .. } = &mut self {
            *message = format!("{place}: {message}");
        }
        self
    }

    /// The message with its way out, for a place that takes only words.
    pub(crate) fn in_one_line(&self) -> String {
        self.help().map_or(self.to_string(), |way_out| format!("{self}; {way_out}"))
    }

    /// The same fault, found where it means that the proof does not hold.
    pub fn into_rejection(self) -> Self {
        match self {
            Self::Refused { message, help } => Self::Rejected { message, help },
            other => other,
        }
    }
}

/// A user's text, cut short and with no character that a terminal would act on.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 40;
    let mut shown = String::new();
    for character in text.chars().take(SHOWN) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    format!("`{shown}{}`", if text.chars().nth(SHOWN).is_some() { "…" } else { "" })
}

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
