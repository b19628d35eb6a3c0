//! Reads a verified response. A ciphertext's message is `Σ component[k] · s^k`.

use rayon::prelude::*;
use vhec_compiler::ckks::EncryptedOutput;
use vhec_core::field::PackedField;
use vhec_core::vectorized;
use zeroize::Zeroizing;

use super::SecretKey;
use super::encoding::Encoder;
use crate::arithmetic::{Lanes, fma, splat};
use crate::ring::{Block, Coefficients, Ring, Table};
use crate::wire::Outputs;
use crate::{Rq, Verified};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecryptError {
    #[error("the request was not made with this secret key")]
    ForeignRequest,
    #[error("a row broke an `assume`, and the overflow spoiled the results of its batch")]
    Canary,
}

/// One output element in every slot of a batch.
struct Column {
    values: Vec<f64>,
    within: f64,
}

impl Rq {
    /// Each row's outputs, flattened in order and rounded to the promised precision.
    ///
    /// Decrypting what someone else chose would leak the secret, so the response must be verified,
    /// and the request must be the client's own.
    pub fn decrypt(
        &self,
        secret: &SecretKey,
        verified: &Verified<'_>,
    ) -> Result<Vec<Vec<f64>>, DecryptError> {
        if verified.key != self.key || secret.tag(&self.key, &verified.tagged) != verified.tag {
            return Err(DecryptError::ForeignRequest);
        }
        let (secret, encoder) = (secret.in_slots(self), Encoder::new(self.plan.degree()));
        let (mut rows, capacity) = (Vec::with_capacity(verified.rows), self.plan.rows_per_batch());
        for bytes in &verified.batches {
            let mut columns = Vec::new();
            for output in &self.plan.outputs {
                let column = |message: Zeroizing<Coefficients>| {
                    let slots = encoder.decode(&message);
                    let values = slots.iter().map(|&slot| round(output, slot)).collect();
                    Column { values, within: output.within }
                };
                let messages = self.messages(output, bytes, &secret)?;
                columns.par_extend(messages.into_par_iter().map(column));
            }
            if let Some(canary) = &self.plan.canary {
                let is_right = |(column, answer): (&Column, &f64)| {
                    let slots = &column.values[capacity..];
                    slots.iter().all(|value| (value - answer).abs() <= column.within)
                };
                if !columns.iter().zip(&canary.answer).all(is_right) {
                    return Err(DecryptError::Canary);
                }
            }
            let row = |row: usize| columns.iter().map(|column| column.values[row]).collect();
            rows.extend((0..capacity.min(verified.rows - rows.len())).map(row));
        }
        Ok(rows)
    }

    /// Each wire's message, as centred integers.
    fn messages(
        &self,
        output: &EncryptedOutput,
        bytes: &[u8],
        secret: &[Vec<Block>],
    ) -> Result<Vec<Zeroizing<Coefficients>>, DecryptError> {
        let shape = &self.plan.circuit.tables[output.components[0]];
        let components = |modulus| {
            let table = |&id| Outputs::table(self, bytes, id, modulus).ok();
            output.components.iter().map(table).collect::<Option<Vec<_>>>()
        };
        let tables: Option<Vec<_>> = (0..shape.moduli).into_par_iter().map(components).collect();
        // Verification under this key has read these very tables.
        let tables = tables.ok_or(DecryptError::ForeignRequest)?;
        let message = |wire| {
            let under = self.rings.iter().zip(&tables).zip(secret);
            let residues =
                under.map(|((ring, tables), secret)| residue(ring, tables, wire, secret));
            from_residues(&self.rings, residues.collect())
        };
        Ok((0..shape.width).into_par_iter().map(message).collect())
    }
}

fn round(output: &EncryptedOutput, slot: f64) -> f64 {
    let (value, power) = (slot / output.scale, 10f64.powi(output.decimals.saturating_abs()));
    // Adding zero turns −0 into 0, whose sign would be a bit of the noise.
    0.0 + if output.decimals >= 0 {
        (value * power).round() / power
    } else {
        (value / power).round() * power
    }
}

/// One wire's message under one modulus.
fn residue(
    ring: &Ring,
    components: &[Table],
    wire: usize,
    secret: &[Block],
) -> Zeroizing<Coefficients> {
    let (field, mut message) = (ring.field, vec![Block::default(); ring.height()]);
    vectorized!(|simd| for (at, (sum, secret)) in message.iter_mut().zip(secret).enumerate() {
        for component in components.iter().rev() {
            *sum = field.mul_add(simd, sum, secret, &component.row(at)[wire]);
        }
    });
    Zeroizing::new(ring.to_coefficients(message))
}

/// Garner's reconstruction with centred digits, so that nothing large cancels in the doubles.
fn from_residues(
    rings: &[Ring],
    mut digits: Vec<Zeroizing<Coefficients>>,
) -> Zeroizing<Coefficients> {
    for (at, ring) in rings[..digits.len()].iter().enumerate() {
        let (prime, (lower, upper)) = (*ring.prime(), digits.split_at_mut(at));
        for (lower, below) in lower.iter().zip(rings) {
            let reciprocal = prime.centred(prime.inverse(below.prime().value % prime.value));
            let pairs = upper[0].lanes_mut().iter_mut().zip(lower.lanes());
            vectorized!(|simd| for (digit, lower) in pairs {
                let difference = prime.reduce(digit.load(simd) - lower.load(simd));
                *digit = Lanes::store(
                    prime.reduce(prime.mul_lanes(difference, splat(simd, reciprocal))),
                );
            });
        }
    }
    let mut whole = Zeroizing::new(Coefficients::zero(rings[0].degree()));
    for (digits, ring) in digits.iter().zip(rings).rev() {
        let radix = ring.prime().value as f64;
        vectorized!(
            |simd| for (whole, digit) in whole.lanes_mut().iter_mut().zip(digits.lanes()) {
                *whole = Lanes::store(fma(whole.load(simd), splat(simd, radix), digit.load(simd)));
            }
        );
    }
    whole
}
