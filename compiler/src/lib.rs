//! Compiles `.vhe` source to layered circuits. Reads no file and no network.

pub mod ckks;
pub mod layered;
