//! Turns a real row program into the integer one that is served and proved.

mod codec;

pub use codec::{Codec, InputScale, Logits, Scale};

use crate::ir::Signature;
use crate::rowwise::{IntegerProgram, Parameters, RealProgram, Table};
use crate::{Diagnostic, Span};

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

/// Hears the name of a stage, and the share of it that is done.
pub type Progress<'a> = &'a (dyn Fn(&str, f64) + Sync);

/// `spans` has an entry for each node. A circuit over tokens needs no `calibration`.
pub fn quantise(
    _program: &RealProgram,
    _parameters: &Parameters<f64>,
    spans: &[Span],
    _signature: &Signature,
    _calibration: Option<&Calibration>,
    _progress: Progress<'_>,
) -> Result<Quantised, Diagnostic> {
    Err(Diagnostic::new(&spans[0], "quantisation is not available yet"))
}
