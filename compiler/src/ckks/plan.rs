//! All that the `rq` backend needs to know of a program.

use serde::{Deserialize, Serialize};

use crate::layered::{Circuit, TableId};

/// The degree d of a ring slot. Every modulus is `65535 · a · 2N/d + 1` with `a` odd. It is below
/// 2^48, and above 2^36 if N = 2^12 or 2^38 if N is larger.
pub const SLOT_DEGREE: usize = 4;

/// The most bits of modulus that leave 128-bit security to a ternary secret with noise σ = 3.2, in
/// the ring of degree `2^log_degree` (Homomorphic Encryption Standard, table 1).
pub fn max_modulus_bits(log_degree: u32) -> Option<u32> {
    match log_degree {
        12 => Some(109),
        13 => Some(218),
        14 => Some(438),
        15 => Some(881),
        _ => None,
    }
}

/// One ciphertext per tensor element, and one request per CKKS slot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The ring is Z_Q[X]/(X^N + 1) with N = 2^log_degree and Q the product of the circuit's moduli.
    pub log_degree: u32,
    pub circuit: Circuit,
    /// In the program's order. An input that no table reads is not sent.
    pub inputs: Vec<EncryptedInput>,
    pub outputs: Vec<EncryptedOutput>,
    /// A request, inputs flattened in order, that is in range and keeps every `assume`. It fills
    /// unused slots.
    pub filler: Vec<f64>,
    /// Present when the program has an `assume`, which a request could break.
    pub canary: Option<Canary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncryptedInput {
    pub width: usize,
    /// A slot holds its value times this.
    pub scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncryptedOutput {
    /// Output tables of one width and modulus count. The plaintext is `Σ components[k] · s^k`.
    pub components: Vec<TableId>,
    pub scale: f64,
    /// Results are rounded to this many decimal places (tens and up, if negative), to hide noise.
    pub decimals: i32,
    /// The promised distance from the exact result, rounding included.
    pub within: f64,
}

/// Slots that always hold the filler. An overflow corrupts every slot, so it shows in them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Canary {
    pub slots: usize,
    /// The filler's exact outputs, flattened in order.
    pub answer: Vec<f64>,
}

impl Plan {
    pub fn degree(&self) -> usize {
        1 << self.log_degree
    }

    /// The requests that one ciphertext carries.
    pub fn rows_per_batch(&self) -> usize {
        self.degree() / 2 - self.canary.as_ref().map_or(0, |canary| canary.slots)
    }
}
