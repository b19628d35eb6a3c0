//! Proves that an integer row program, with committed weights, gave these outputs on public inputs.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]
