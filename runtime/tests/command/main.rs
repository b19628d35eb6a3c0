//! The `vhec` binary, used as people and scripts use it. One executable, because linking is slow.

mod bad_input;
mod breast_cancer;
mod harness;
mod pitfalls;
mod random_circuits;
mod rejections;
mod usage;
