//! The client's half of CKKS. The server's half is gates of the circuit.
//!
//! Code that touches a secret neither branches on it nor indexes by it, and erases it on drop.

mod decrypt;
mod encoding;
mod encrypt;
mod sampling;
mod secret;

pub use decrypt::DecryptError;
pub use secret::SecretKey;
