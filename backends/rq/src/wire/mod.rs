//! The bytes of a request and of a response's outputs.

mod outputs;
mod packing;
mod request;

pub use outputs::Outputs;
pub use packing::pack;
pub use request::{Request, RequestShape, SentTable, expand_seed};
