//! The `vhec` binary, used as people and scripts use it. One executable, because linking is slow.

mod audit;
mod bad_input;
mod breast_cancer;
mod fidelity;
mod forgeries;
mod generation;
mod gguf;
mod harness;
mod hub;
mod llama;
mod pitfalls;
mod public_rows;
mod random_circuits;
mod rejections;
mod sampling;
mod setup;
mod shards;
mod streaming;
mod tampering;
mod tiny;
mod tiny_llama;
mod usage;
