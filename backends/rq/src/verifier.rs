//! Checks a response from the key and the request alone. Each batch has its own proof:
//!
//! 1. the commitment to the witness, if the circuit has one;
//! 2. under each modulus, GKR, whose last claim the verifier evaluates on the request and the
//!    outputs, and links to the commitment for the rest;
//! 3. the range of every digit;
//! 4. one opening of all claims on the commitment.

use rayon::prelude::*;
use vhec_compiler::layered::{Gate, TableId};
use vhec_core::field::Field;
use vhec_core::hash::Digest;
use vhec_core::multilinear::{eq_blocks, evaluate_wires};
use vhec_core::transcript::VerifierTape;
use vhec_core::{VerifyError, gkr, require};

use crate::Rq;
use crate::batchfold::Commitment;
use crate::ring::{Slot, SlotField};
use crate::wire::{Outputs, Request};
use crate::witness::link::Link;
use crate::witness::range;

/// Output ciphertexts that are exactly what the circuit gives for a request.
pub struct Verified<'a> {
    pub(crate) key: Digest,
    /// The hash of the request without its tag.
    pub(crate) tagged: Digest,
    pub(crate) tag: Digest,
    pub(crate) rows: usize,
    pub(crate) batches: Vec<&'a [u8]>,
}

pub fn verify<'a>(
    rq: &Rq,
    request: &[u8],
    mut response: &'a [u8],
) -> Result<Verified<'a>, VerifyError> {
    let request = Request::parse(&rq.request, request)?;
    let (digests, mut batches) = (request.digests(), Vec::new());
    for number in 0..rq.request.batches(request.rows) {
        let outputs = response.split_off(..rq.outputs.length).ok_or(VerifierTape::CUT_SHORT)?;
        let mut tape = VerifierTape::new(&rq.statement(&digests.whole, number, outputs), response);
        Batch { rq, request: &request, number, outputs }.verify(&mut tape)?;
        response = tape.finish();
        batches.push(outputs);
    }
    require(response.is_empty(), "the response goes on after its proof")?;
    Ok(Verified {
        key: rq.key,
        tagged: digests.tagged,
        tag: *request.tag,
        rows: request.rows,
        batches,
    })
}

struct Batch<'a> {
    rq: &'a Rq,
    request: &'a Request<'a>,
    number: usize,
    outputs: &'a [u8],
}

impl Batch<'_> {
    fn verify(&self, tape: &mut VerifierTape<'_>) -> Result<(), VerifyError> {
        let Some(layout) = &self.rq.layout else {
            for modulus in 0..self.rq.rings.len() {
                let left = self.verify_circuit(tape, modulus)?;
                let is_settled = left.weights.is_empty() && left.value == SlotField::ZERO;
                require(is_settled, "the evaluation does not match the request")?;
            }
            return Ok(());
        };
        let commitment = Commitment::read(tape, layout.matrix)?;
        let mut link = Link::new(layout);
        for (modulus, ring) in self.rq.rings.iter().enumerate() {
            let claim = self.verify_circuit(tape, modulus)?;
            link.verify(tape, ring, claim)?;
        }
        let linked = link.finish(tape);
        let mut claims = range::verify(tape, layout)?;
        claims.push(linked);
        Ok(commitment.verify(tape, claims)?)
    }

    /// Runs GKR under one modulus, and gives what its last claim says of the residues.
    fn verify_circuit(
        &self,
        tape: &mut VerifierTape<'_>,
        modulus: usize,
    ) -> Result<gkr::Claim<Slot>, VerifyError> {
        let (circuit, ring) = (&self.rq.plan.circuit, &self.rq.rings[modulus]);
        let mut claim = gkr::verify(&ring.field, tape, circuit, modulus, ring.slot_variables())?;
        let is_known = |id: TableId| !matches!(circuit.tables[id].gate, Gate::Residue { .. });
        let known: Vec<_> = claim.weights.extract_if(.., |&id, _| is_known(id)).collect();

        let eq = eq_blocks(&ring.field, &claim.point);
        let evaluate = |(id, weights): (TableId, Vec<Slot>)| -> Result<_, VerifyError> {
            let table = match circuit.tables[id].gate {
                Gate::Public(port) => {
                    self.request.table(self.rq, (id, port), modulus, self.number)?
                }
                _ => Outputs::table(self.rq, self.outputs, id, modulus)?,
            };
            Ok(evaluate_wires(&ring.field, &table.blocks, &weights, &eq))
        };
        for value in known.into_par_iter().map(evaluate).collect::<Vec<_>>() {
            claim.value = ring.field.sub(claim.value, value?);
        }
        Ok(claim)
    }
}
