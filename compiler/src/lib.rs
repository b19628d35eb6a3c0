//! Compiles `.vhe` source to layered circuits. Reads no file and no network.

pub mod ckks;
mod diagnostic;
mod elaborate;
pub mod ir;
pub mod layered;
pub mod limits;
pub mod loader;
pub mod passes;
pub mod quantise;
pub mod ranges;
pub mod rowwise;
pub mod simd;
mod source;
pub mod syntax;
pub mod tensor;

pub use diagnostic::Diagnostic;
pub use elaborate::{TestResult, elaborate, run_tests};
pub use source::{Source, Span};

/// The optimised program of the circuit in `source`.
pub fn compile(source: &Source, loader: &dyn loader::Loader) -> Result<ir::Program, Diagnostic> {
    let program = passes::optimise(&elaborate(source, loader)?)?;
    if program.signature.tokens.is_some() {
        return Ok(program);
    }
    for (_, node) in program.nodes() {
        if let ir::Op::Constant(constant) = &node.op {
            constant.read(&node.span)?;
        }
    }
    // An assumption that can never hold, or a divisor that may be zero, is an error in the source,
    // whatever is done with it next.
    if program.nodes().any(|(_, node)| ranges::needs_check(&node.op)) {
        ranges::Ranges::derive(&program)?;
    }
    Ok(program)
}
