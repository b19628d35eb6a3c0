//! Random programs and a naive interpreter, for the tests of whatever runs or proves row programs.

mod naive;
mod operands;
mod random;

pub use naive::{Plain, evaluate};
pub use random::{Case, Size};
