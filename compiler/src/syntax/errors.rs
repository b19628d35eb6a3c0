//! Syntax errors, put in the user's terms.

use lalrpop_util::ParseError;

use super::ast::At;
use super::build::Failure;
use super::lexer::tokens;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::{Source, Span};

pub fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::new(span, format!("this is nested more than {} deep", limits::NESTING))
        .help("name the inner parts with `let`")
}

pub fn bad_token(source: &Source, at: At) -> Diagnostic {
    let first = source.text()[at.start..].chars().next().unwrap_or_default();
    let span = source.span(at.start..source.text().ceil_char_boundary(at.end));
    let error = |message: &str| Diagnostic::new(&span, message);
    let stray = error(&format!("unexpected character `{}`", first.escape_debug()));
    match first {
        '"' => error("this text has no closing quote").help("end it with `\"` on the same line"),
        '0'..='9' | '.' => error("this number is too large").help("the largest is about 1.8e308"),
        '^' => stray.help("a power is written `x ** 2`"),
        '#' => stray.help("a comment starts with `//`"),
        '\'' => stray.help("text goes in double quotes"),
        '&' | '|' => stray.help("logic is written `&&`, `||` and `!`"),
        _ => stray,
    }
}

pub fn explain(source: &Source, failure: Failure) -> Diagnostic {
    let end = source.text().len();
    let (at, expected) = match failure {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            (start..end, expected)
        }
        ParseError::ExtraToken { token: (start, _, end) } => (start..end, Vec::new()),
        ParseError::UnrecognizedEof { expected, .. } => (end..end, expected),
        ParseError::InvalidToken { location } => (location..location, Vec::new()),
    };
    let expected: Vec<_> = expected.iter().map(|token| token.trim_matches('"')).collect();
    let before = tokens(source).flatten().take_while(|&(start, ..)| start < at.start).last();
    let previous = source.span(before.map_or(0..0, |(start, _, end)| start..end));
    let found = source.span(at);
    if let Some(error) = unsupported(&previous, &found, &expected) {
        return error;
    }
    let wanted = summarise(&expected);
    if found.range.is_empty() {
        return Diagnostic::new(&previous, "the file ends too soon")
            .label(format!("expected {wanted} after this"));
    }
    let error = Diagnostic::new(&found, format!("unexpected `{:.40}`", found.text()))
        .label(format!("expected {wanted}"));
    let on_new_line = source.text()[previous.range.end..found.range.start].contains('\n');
    match (previous.text(), found.text()) {
        _ if on_new_line && expected.contains(&";") => error.also(&previous, "add `;` after this"),
        ("return", _) => error.help("the last expression, with no `;`, is the result"),
        ("while", _) => error.help("loops have a fixed length: `for i in 0..n { … }`"),
        ("/", "*") => error.help("a comment starts with `//`"),
        ("..", "=") => error.help("write `a..b`: ranges include `b`; loops and slices stop before"),
        ("not", _) | (_, "and" | "or") => error.help("logic is written `&&`, `||` and `!`"),
        (_, "if") if expected.contains(&"number") => error.help("put the `if` in parentheses"),
        (_, ":") if expected.contains(&"]") || expected.contains(&"..") => {
            error.help("a slice is written `x[a..b]`")
        }
        (_, "let") if expected.contains(&"const") => error.help("outside a function, use `const`"),
        (_, text) if text.starts_with('.') && expected.contains(&".") => {
            error.help("a numbered entry is written `net[0]`")
        }
        _ => error,
    }
}

/// Forms that belong to the language, but that no backend here can run.
fn unsupported(previous: &Span, found: &Span, expected: &[&str]) -> Option<Diagnostic> {
    let (span, what, help) = match (previous.text(), found.text()) {
        ("shared", _) if expected.contains(&":") => {
            (previous, "`shared` inputs are", "drop `shared`, and give the value in every row")
        }
        ("->", "sum" | "mean") => (
            found,
            "results over all rows are",
            "return a result a row, and combine them afterwards",
        ),
        ("}", "then") => (found, "`then` is", "apply this step to the decrypted results"),
        _ => return None,
    };
    Some(Diagnostic::new(span, format!("{what} not supported")).help(help))
}

/// Names whole classes of tokens, where a list of thirty would hide the one that matters.
fn summarise(expected: &[&str]) -> String {
    const CLASSES: [(&str, &str, &str); 4] = [
        ("let", "a statement", "let for assume if ; number text name true false ( [ - ! real"),
        ("number", "an expression", "if number text name true false ( [ - ! real"),
        ("name", "a name", "name real"),
        ("*", "an operator", "+ - * / % @ ** < <= > >= == != && || ?? . :: ( [ = += -= *= /="),
    ];
    let mut left = expected.to_vec();
    if left.contains(&"name") {
        let words = ["calibrated", "secret", "test", "tokens", "weights", "within"];
        left.retain(|token| !words.contains(token));
    }
    let mut classes = Vec::new();
    for (marker, class, members) in CLASSES {
        if left.contains(&marker) {
            left.retain(|token| !members.split(' ').any(|member| member == *token));
            classes.push(class.to_owned());
        }
    }
    let spell = |token| if token == "text" { "quoted text".into() } else { format!("`{token}`") };
    let choices: Vec<_> = left.into_iter().map(spell).chain(classes).collect();
    match &choices[..] {
        [] => "nothing more".to_owned(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}
