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

mod circuit;
mod container;
mod error;
pub mod files;
mod key;
mod loader;
mod memory;
mod messages;
mod roles;
mod rows;
mod weights;

pub use circuit::Circuit;
pub use container::{Digest, Kind};
pub use error::{Error, Result, counted};
pub use key::{CircuitKey, Sizes};
pub use loader::FileLoader;
pub use messages::{Request, Response, SecretKey, Stored};
pub use roles::{Proved, Verified};
pub use rows::Rows;
pub use vhec_compiler::ckks::Schedule;
pub use vhec_compiler::ir::Signature;
