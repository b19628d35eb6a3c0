//! Tensor IR to row programs.

mod lowered;

pub use lowered::{Chunk, Lowered};

use crate::{Diagnostic, ir};

pub fn lower(source: &ir::Program) -> Result<Lowered, Diagnostic> {
    Err(Diagnostic::new(&source.span, "this circuit cannot be lowered to rows"))
}
