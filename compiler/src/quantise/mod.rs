//! Turns a real row program into the integer one that is served and proved.
//!
//! First each node gets an [`Extent`](extent::Extent), from [`intervals`] or from a run of
//! [`calibrate`]. Then [`translate`] walks the program once. Sums, constant factors and matrices
//! stay lazy in a [`Value`](value::Value) until a product or a function needs an integer.

mod archive;
mod builder;
mod calibrate;
mod codec;
mod columns;
mod extent;
mod functions;
mod intervals;
mod matrices;
mod products;
mod prompts;
mod realise;
mod steps;
mod tables;
mod translate;
mod value;
mod within;

pub use archive::{Archive, InMemory, Maker, Step};
pub use codec::{Codec, InputScale, Logits, Scale};
pub use prompts::Workload;

use crate::ir::Signature;
use crate::rowwise::{IntegerProgram, Parameters, RealProgram, Table};
use crate::{Diagnostic, Span};

/// Changes whenever the same circuit may give other integers.
pub const VERSION: u32 = 3;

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
    program: &RealProgram,
    parameters: &Parameters<f64>,
    spans: &[Span],
    signature: &Signature,
    calibration: Option<&Calibration>,
    archive: &dyn Archive,
    progress: Progress<'_>,
) -> Result<Quantised, Diagnostic> {
    let circuit = Circuit { program, parameters, spans, signature, archive, progress };
    if !signature.calibrated {
        return within::quantise(circuit);
    }
    let extents = archive::extents(circuit, calibration)?;
    Ok(translate::translate(circuit, &extents, Mode::Calibrated)?.quantised)
}

#[derive(Clone, Copy)]
struct Circuit<'a> {
    program: &'a RealProgram,
    parameters: &'a Parameters<f64>,
    spans: &'a [Span],
    signature: &'a Signature,
    archive: &'a dyn Archive,
    progress: Progress<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// Precision is judged by typical values, and values beyond their extents saturate.
    Calibrated,
    /// Extents hold every value, each is kept to so many bits, and errors are bounded.
    Bounded { bits: u32 },
}

/// What the backend commits in one piece.
const LIMB_BITS: u32 = 16;

impl Mode {
    /// The precision of a value, with its sign.
    fn bits(self) -> u32 {
        match self {
            Self::Calibrated => LIMB_BITS,
            Self::Bounded { bits } => bits,
        }
    }

    /// The longest magnitude that enters a product without being rescaled.
    fn operand_bits(self) -> u32 {
        match self {
            Self::Calibrated => 25,
            Self::Bounded { bits } => (bits + 4).min(30),
        }
    }
}

impl Circuit<'_> {
    /// Where errors about the whole circuit point.
    fn span(&self) -> &Span {
        &self.spans[self.program.outputs[0]]
    }
}
