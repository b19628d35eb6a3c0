//! Verifiable CKKS.
