//! Why a circuit has no row program, and what its author can do.

use crate::rowwise::MAX_WIDTH;
use crate::{Diagnostic, Span};

const ATTEND: &str = "a position sees earlier ones only through attention, as in \
                      `softmax(q @ transpose(k), mask = causal(ids)) @ v`, or `causal(ids) @ x`";

/// `what` is an operation that runs along the tokens, such as "this sum".
pub fn reads_all_positions(span: &Span, what: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{what} reads later positions"))
        .label("runs over all the tokens")
        .help(ATTEND)
}

/// `what` is an operation that runs along the keys of scores.
pub fn unmasked(span: &Span, what: &str) -> Diagnostic {
    Diagnostic::new(span, format!("{what} reads later positions"))
        .label("nothing here masks them")
        .help("write `softmax(s, mask = causal(ids))`, or multiply the scores by `causal(ids)`")
}

pub fn moves_positions(span: &Span) -> Diagnostic {
    Diagnostic::new(span, "this moves values from one position to another")
        .label("the tokens' axis must stay whole and in order")
        .help(ATTEND)
}

pub fn misaligned(span: &Span) -> Diagnostic {
    Diagnostic::new(span, "this combines each position with every other, later ones included")
        .label("the operands count tokens along different axes")
        .help("in scores, as in `causal(ids)`, the queries' axis comes before the keys'")
}

pub fn constant_by_key(span: &Span) -> Diagnostic {
    Diagnostic::new(span, "a constant cannot vary along the keys of scores")
        .help("mask with `causal(ids)`, and add positions to the queries and keys themselves")
}

pub fn too_wide(span: &Span, width: usize) -> Diagnostic {
    let message = format!("this needs {width} numbers a row, and the most is {MAX_WIDTH}");
    Diagnostic::new(span, message).help("use smaller tensors")
}

pub fn too_large(span: &Span, cause: &str) -> Diagnostic {
    Diagnostic::new(span, format!("this circuit is too large to prove: {cause}"))
        .help("use smaller tensors, or split the work between circuits")
}
