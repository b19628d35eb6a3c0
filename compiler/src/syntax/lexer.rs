//! Source text to tokens.

use logos::{Lexer, Logos};

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub enum Token<'a> {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name(&'a str),
    #[regex(r"([0-9]+(_[0-9]+)*(\.[0-9]+(_[0-9]+)*)?|\.[0-9]+)([eE][+-]?[0-9]+)?", number)]
    Number(f64),
    /// There are no escapes, so a Windows path needs none.
    #[regex(r#""[^"\r\n]*""#, |lexer| lexer.slice().trim_matches('"'))]
    Text(&'a str),
    /// A keyword or punctuation, which the grammar matches by its spelling.
    #[regex("assume|circuit|const|else|false|fn|for|if|in|let|mut|true|use", priority = 9)]
    #[regex("calibrated|real|secret|test|tokens|weights|within", priority = 9)]
    #[regex(r"[-+*/%@<>=!.,:;()\[\]{}]|[-+*/<>=!]=|\*\*|&&|\|\||\?\?|\.\.|::|->")]
    Fixed(&'a str),
}

fn number<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> Option<f64> {
    // The point belongs to the number in `1.`, but not in `1..2`.
    let after_point = lexer.remainder().strip_prefix('.');
    let is_whole = !lexer.slice().contains(['.', 'e', 'E']);
    if is_whole && after_point.is_some_and(|rest| !rest.starts_with('.')) {
        lexer.bump(1);
    }
    lexer.slice().replace('_', "").parse().ok().filter(|value: &f64| value.is_finite())
}

/// Each token between its start and its end.
pub fn tokens(
    source: &Source,
) -> impl Iterator<Item = Result<(usize, Token<'_>, usize), Diagnostic>> {
    let mut open_brackets = 0usize;
    Token::lexer(source.text()).spanned().map(move |(token, at)| {
        let token = token.map_err(|()| super::errors::bad_token(source, at.clone()))?;
        match token {
            Token::Fixed("(" | "[" | "{") => open_brackets += 1,
            Token::Fixed(")" | "]" | "}") => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        if open_brackets > limits::NESTING {
            return Err(super::errors::too_deep(&source.span(at)));
        }
        Ok((at.start, token, at.end))
    })
}
