//! The proof engine that both backends share.

mod backend;

pub use backend::{Backend, Estimate, Malformed, Proved, Rejected, Security, VerifyError};
