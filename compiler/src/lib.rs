//! Compiles `.vhe` source to layered circuits. Reads no file and no network.

pub mod ckks;
mod diagnostic;
pub mod ir;
pub mod layered;
pub mod loader;
pub mod ranges;
mod source;
pub mod tensor;

pub use diagnostic::Diagnostic;
pub use source::{Source, Span};

/// The optimised program of the circuit in `source`.
pub fn compile(source: &Source, _: &dyn loader::Loader) -> Result<ir::Program, Diagnostic> {
    Err(Diagnostic::new(&source.span(0..0), "this build has no parser"))
}
