//! The ring `F_p[X] / (X^N + 1)`, as `N/4` copies of one field `K = F_p[Z] / (Z^4 − g)`.
//!
//! `g` has order `N/2`. Slot `j` of a polynomial `a` is `a(Z^e)`, where `e` is `N/4 + j` with its
//! `log N − 1` bits reversed, so the ring's product is the slots' product in `K`.

mod coefficients;
mod table;
#[cfg(test)]
mod tests;
mod transform;

pub use coefficients::Coefficients;
pub use table::Table;
pub use transform::Ring;
use vhec_compiler::ckks::SLOT_DEGREE;

use crate::arithmetic::{Extension, Lanes};

pub type SlotField = Extension<SLOT_DEGREE>;
pub type Slot = [u64; SLOT_DEGREE];
/// Eight slots, or 32 coefficients.
pub type Block = [Lanes; SLOT_DEGREE];
