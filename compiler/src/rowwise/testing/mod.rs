//! Random programs and a naive interpreter, for the tests of whatever runs or proves row programs.

mod naive;
mod operands;
mod random;
mod thin;

pub use naive::{Plain, evaluate};
pub use random::{Case, Size};
pub use thin::thin;
