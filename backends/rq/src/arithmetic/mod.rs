//! Fields below 2^48 and their extensions, on vectors of `f64`.
//!
//! A fused multiply-add gives the exact low half of a product, so doubles do modular arithmetic on
//! every instruction set. Vector values are whole numbers, and a *reduced* one is at most `0.75·p`
//! in magnitude. Scalars are canonical `u64`s.

mod butterflies;
mod extension;
mod lanes;
mod prime;
#[cfg(test)]
pub mod tests;

pub use butterflies::{Butterflies, butterfly, inverse_butterfly, leaf_point, reverse_bits};
pub use extension::Extension;
pub use lanes::{Lanes, Vector, fma, splat};
pub use prime::{Prime, ProductSum};
