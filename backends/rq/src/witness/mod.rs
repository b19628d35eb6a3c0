//! The witness: each residue's coefficients as 16-bit digits, committed once over `F_P`.
//!
//! [`range`] proves that every digit has 16 bits, which by [`digits`] puts each coefficient among
//! exactly `p` centred values. [`link`] proves GKR's claims on the residues, which live in each
//! modulus's own field, against the same commitment.

pub mod digits;
mod layout;
pub mod link;
pub mod range;

pub use layout::{Layout, Residue};
