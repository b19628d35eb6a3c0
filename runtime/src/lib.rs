//! Hand a tensor computation to an untrusted server, and check the answer.
//!
//! The owner of a [`Circuit`] makes its [`CircuitKey`], which is all that the other roles need.
//! Work runs on the current rayon pool.
//!
//! ```
//! use vhec::{Circuit, Rows, Schedule};
//!
//! # fn main() -> vhec::Result<()> {
//! let source = "circuit area(secret side: real in 0..10) -> real within 0.001 { side ** 2 }";
//! let key = Circuit::from_text("area.vhe", source)?.setup(Schedule::default())?;
//!
//! // The client encrypts.
//! let secret = key.keygen()?;
//! let request = key.encrypt(&secret, &Rows::new(key.signature(), vec![3.0, 7.5])?)?;
//!
//! // The server evaluates and proves.
//! let response = key.prove(&request, &|_step, _share| {})?.response;
//!
//! // Anyone verifies, and only a verified response can be decrypted.
//! let results = key.decrypt(&secret, &key.verify(&request, &response)?)?;
//! assert!((results[1][0] - 56.25).abs() <= 0.001);
//! # Ok(())
//! # }
//! ```
//!
//! A circuit with no secret input is proved against commitments to its weights, and its
//! [`InferenceKey`] is small. For one over tokens, [`TokenTerms::prompts`] makes the [`Task`].
//!
//! ```
//! use vhec::{Answers, Cache, Circuit, Setup, Task, Trust};
//!
//! # fn main() -> vhec::Result<()> {
//! let source = "circuit area(side: real in 0..10) -> real within 0.001 { side ** 2 }";
//! let (circuit, cache) = (Circuit::from_text("area.vhe", source)?, Cache::default());
//! # let folder = tempfile::tempdir().unwrap();
//! # let cache = Cache::at(folder.path());
//! let prover = circuit.prover(Setup::new(&cache))?;
//! let key = prover.key();
//!
//! let request = key.request(Task::Rows(vec![3.0, 7.5]))?;
//! let (proved, _) = prover.prove(&circuit, &request, &|_step, _share| {})?;
//!
//! let accepted = key.verify(&request, &proved.response, Trust::Own(&cache))?;
//! assert!(matches!(accepted.answers, Answers::Rows(rows) if (rows[1][0] - 56.25).abs() <= 0.001));
//! # Ok(())
//! # }
//! ```

mod cache;
mod chat;
mod circuit;
mod container;
mod encrypted;
mod error;
pub mod files;
mod home;
mod hub;
mod inference;
mod key;
mod loader;
mod mapping;
mod memory;
mod messages;
mod prompts;
mod rows;
mod tokenizer;
mod weights;

pub use cache::Cache;
pub use chat::{ChatTemplate, Message};
pub use circuit::Circuit;
pub use container::{Digest, Kind};
pub use encrypted::{CircuitKey, Sizes, Verified};
pub use error::{Error, Result, counted};
pub use inference::{
    Accepted, Answers, Audited, Challenge, Fidelity, Forecast, Generation, InferenceKey, Ledger,
    Manifest, Model, Odds, Policy, Prover, Sample, SampledResponse, Setup, Task, TokenTerms, Trust,
    Watch,
};
pub use key::{Key, KeyFile, Scheme};
pub use loader::FileLoader;
pub use memory::limit_memory;
pub use messages::{Proved, Request, Response, SecretKey, Stored};
pub use prompts::{Content, Draft, Prompt, Prompts, Sampling};
pub use rows::Rows;
pub use tokenizer::{Tokenizer, TokenizerName, TokenizerSearch};
pub use vhec_bn254::Origin;
pub use vhec_compiler::ckks::Schedule;
pub use vhec_compiler::ir::Signature;
pub use vhec_core::Progress;
