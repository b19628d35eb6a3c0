//! Turns a real row program into the integer one that is served and proved.

mod codec;

pub use codec::{Codec, InputScale, Logits, Scale};

use crate::Span;
use crate::rowwise::{IntegerProgram, Parameters, Table};

/// Changes whenever the same circuit may give other integers.
pub const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Quantised {
    pub program: IntegerProgram,
    pub parameters: Parameters<i64>,
    pub codec: Codec,
    /// Where each node comes from.
    pub spans: Vec<Span>,
    /// How far each of the signature's outputs can be from its exact value. A calibrated circuit
    /// has no such bounds.
    pub error_bounds: Option<Vec<f64>>,
}

/// The requests that a calibrated circuit takes its ranges from.
#[derive(Clone, Debug)]
pub enum Calibration {
    /// A request a row, with its inputs flattened in order.
    Rows(Table<f64>),
    /// Sequences of ids. Those longer than the circuit's capacity are cut into pieces.
    Tokens(Vec<Vec<u32>>),
}
