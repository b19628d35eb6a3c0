//! Source text to a syntax tree, and the tree back to text.

pub mod ast;
mod build;
mod errors;
mod lexer;
mod print;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Source;

pub fn parse(source: &Source) -> Result<ast::File, Diagnostic> {
    if source.text().len() > limits::SOURCE_BYTES {
        let message = format!("this file is longer than {} MiB", limits::SOURCE_BYTES >> 20);
        return Err(Diagnostic::new(&source.span(0..0), message)
            .help("keep large tensors in a safetensors file, and name it with `weights`"));
    }
    grammar::FileParser::new()
        .parse(source, lexer::tokens(source))
        .map_err(|failure| errors::explain(source, failure))
}
