//! The `.vhe` standard library, embedded.
