//! One batch's output ciphertexts: each output table, modulus by modulus. A response is these and
//! then the batch's proof, for each batch in turn.

use std::collections::BTreeMap;
use std::ops::Range;

use vhec_compiler::ckks::Plan;
use vhec_compiler::layered::{Gate, TableId};
use vhec_core::Rejected;

use super::packing::{pack, packed_length, unpack};
use crate::Rq;
use crate::evaluate::Tables;
use crate::ring::{Ring, Table};

pub struct Outputs {
    /// By table and modulus.
    places: BTreeMap<(TableId, usize), Range<usize>>,
    pub length: usize,
}

impl Outputs {
    pub fn new(plan: &Plan, rings: &[Ring]) -> Self {
        let (mut places, mut length) = (BTreeMap::new(), 0);
        for (id, table) in plan.circuit.tables.iter().enumerate() {
            if let Gate::Output { .. } = table.gate {
                for (modulus, ring) in rings[..table.moduli].iter().enumerate() {
                    let start = length;
                    length += packed_length(ring, table.width);
                    places.insert((id, modulus), start..length);
                }
            }
        }
        Self { places, length }
    }

    pub fn write(&self, rings: &[Ring], tables: &Tables) -> Vec<u8> {
        let mut bytes = vec![0; self.length];
        for (&(id, modulus), place) in &self.places {
            pack(&rings[modulus], &tables[modulus][id], &mut bytes[place.clone()]);
        }
        bytes
    }

    /// One output table, from a batch's [`Self::length`] bytes.
    pub fn table(rq: &Rq, bytes: &[u8], id: TableId, modulus: usize) -> Result<Table, Rejected> {
        let bytes = &bytes[rq.outputs.places[&(id, modulus)].clone()];
        let table = unpack(&rq.rings[modulus], rq.plan.circuit.tables[id].width, bytes);
        table.ok_or(Rejected("a number in an output ciphertext is out of range"))
    }
}
