//! Bounds on the compiler's stack, time and memory. docs/language.md lists them for users.

/// The length of one source file.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Brackets within brackets, and expressions within expressions.
pub const NESTING: usize = 100;
/// Calls within calls, and imports within imports.
pub const CALL_DEPTH: usize = 64;
/// Expressions and loops under evaluation at once, across all calls. Unoptimised builds must fit
/// this in a 2 MiB stack too.
pub const EVALUATION_DEPTH: usize = 192;
/// Expressions evaluated and loop rounds taken while unrolling.
pub const STEPS: usize = 1 << 24;
/// Tensor operations left for run time.
pub const NODES: usize = 1 << 21;
pub const RANK: usize = 16;
/// The length of `tokens[n]`.
pub const TOKENS: usize = 1 << 17;
/// Elements in one tensor, other than stored weights and the run-time values of tokens.
pub const TENSOR_ELEMENTS: usize = 1 << 26;
/// Elements in all the tensors of a program, and apart from those, computed at compile time.
pub const TOTAL_ELEMENTS: usize = 1 << 27;
/// Scalar operations, at compile time and for one request together.
pub const ARITHMETIC: usize = 1 << 30;
