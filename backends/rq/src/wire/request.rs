//! A request: the row count (`u64`), a seed, the keys, each batch's inputs, and a tag.
//!
//! Keys and inputs are ciphertexts. Component 0 is sent, table by table and then modulus by
//! modulus, and component 1 is expanded from the seed. The tag lets the client know its own request.

use std::ops::Range;

use vhec_compiler::ckks::Plan;
use vhec_compiler::layered::{Gate, Port, TableId};
use vhec_core::hash::Digest;
use vhec_core::{Malformed, vectorized};

use super::packing::{packed_length, unpack};
use crate::Rq;
use crate::arithmetic::Lanes;
use crate::ring::{Ring, Table};

const HEADER: usize = size_of::<u64>() + size_of::<Digest>();

/// Which tables a request holds, and where.
pub struct RequestShape {
    pub sent: Vec<SentTable>,
    rows_per_batch: usize,
    key_bytes: usize,
    batch_bytes: usize,
}

pub struct SentTable {
    pub table: TableId,
    pub port: Port,
    /// For each modulus, the bytes' place among the keys or within a batch.
    places: Vec<Range<usize>>,
}

impl RequestShape {
    pub fn new(plan: &Plan, rings: &[Ring]) -> Self {
        let (mut sent, mut key_bytes, mut batch_bytes) = (Vec::new(), 0, 0);
        for (id, table) in plan.circuit.tables.iter().enumerate() {
            let (port, end) = match table.gate {
                Gate::Public(port @ Port::Input { component: 0, .. }) => (port, &mut batch_bytes),
                Gate::Public(port @ Port::SwitchingKey { component: 0, .. }) => {
                    (port, &mut key_bytes)
                }
                _ => continue,
            };
            let place =
                |ring| std::mem::replace(end, *end + packed_length(ring, table.width))..*end;
            let places = rings[..table.moduli].iter().map(place).collect();
            sent.push(SentTable { table: id, port, places });
        }
        Self { sent, rows_per_batch: plan.rows_per_batch(), key_bytes, batch_bytes }
    }

    pub fn batches(&self, rows: usize) -> usize {
        rows.div_ceil(self.rows_per_batch)
    }

    pub fn length(&self, rows: usize) -> usize {
        let fixed = HEADER + self.key_bytes + size_of::<Digest>();
        self.batches(rows).saturating_mul(self.batch_bytes).saturating_add(fixed)
    }

    /// A request with room for its tables and its tag.
    pub fn blank(&self, rows: usize, seed: &Digest) -> Vec<u8> {
        let mut bytes = vec![0; self.length(rows)];
        bytes[..HEADER].copy_from_slice(&[&(rows as u64).to_le_bytes()[..], seed].concat());
        bytes
    }

    pub fn place(&self, sent: &SentTable, modulus: usize, batch: usize) -> Range<usize> {
        let start = match sent.port {
            Port::Input { .. } => HEADER + self.key_bytes + batch * self.batch_bytes,
            Port::SwitchingKey { .. } => HEADER,
        };
        start + sent.places[modulus].start..start + sent.places[modulus].end
    }
}

pub struct Request<'a> {
    pub rows: usize,
    seed: &'a Digest,
    /// All but the tag.
    tagged: &'a [u8],
    pub tag: &'a Digest,
}

pub struct Digests {
    /// What the tag is made from.
    pub tagged: Digest,
    /// What a proof is bound to.
    pub whole: Digest,
}

impl<'a> Request<'a> {
    /// A request of more rows is refused. It bounds the work on a circuit that reads no input.
    pub const MAX_ROWS: usize = 1 << 28;

    pub fn parse(shape: &RequestShape, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let parts = bytes.split_last_chunk().and_then(|(tagged, tag)| {
            let (rows, rest) = tagged.split_first_chunk()?;
            Some((u64::from_le_bytes(*rows), rest.first_chunk()?, tagged, tag))
        });
        let (rows, seed, tagged, tag) =
            parts.ok_or(Malformed("the request is cut short".into()))?;
        let rows = Self::check_rows(rows.try_into().unwrap_or(usize::MAX))?;
        let (expected, found) = (shape.length(rows), bytes.len());
        if found != expected {
            let cause =
                format!("a request of {rows} rows takes {expected} bytes, and this has {found}");
            return Err(Malformed(cause));
        }
        Ok(Self { rows, seed, tagged, tag })
    }

    pub fn check_rows(rows: usize) -> Result<usize, Malformed> {
        let most = Self::MAX_ROWS;
        let refusal =
            || Malformed(format!("a request holds 1 to {most} rows, and this has {rows}"));
        Some(rows).filter(|rows| (1..=most).contains(rows)).ok_or_else(refusal)
    }

    pub fn digests(&self) -> Digests {
        let tagged: Digest = blake3::hash(self.tagged).into();
        Digests { tagged, whole: blake3::hash([tagged, *self.tag].as_flattened()).into() }
    }

    /// A public table of the circuit.
    pub fn table(
        &self,
        rq: &Rq,
        (id, port): (TableId, Port),
        modulus: usize,
        batch: usize,
    ) -> Result<Table, Malformed> {
        let (ring, width) = (&rq.rings[modulus], rq.plan.circuit.tables[id].width);
        let Some(sent) = rq.request.sent.iter().find(|sent| sent.table == id) else {
            return Ok(expand_seed(self.seed, ring, port, width, batch));
        };
        let table = unpack(ring, width, &self.tagged[rq.request.place(sent, modulus, batch)]);
        table.ok_or_else(|| Malformed("a ciphertext in the request is damaged".into()))
    }
}

/// Component 1 of the ciphertexts at `port`: uniform slots from a Blake3 stream of its own.
pub fn expand_seed(seed: &Digest, ring: &Ring, port: Port, width: usize, batch: usize) -> Table {
    let name = match port {
        Port::Input { input, .. } => [0, input, batch],
        Port::SwitchingKey { power, digit, .. } => [1, power, digit],
    };
    let (prime, mut hasher) = (*ring.prime(), blake3::Hasher::new_keyed(seed));
    for word in name.map(|word| word as u64).into_iter().chain([prime.value]) {
        hasher.update(&word.to_le_bytes());
    }
    let mut stream = hasher.finalize_xof();
    // The rare word that would bias a residue is replaced from after the table's own words.
    let mut table = Table::zeros(width, ring.height());
    let mut spare = stream.clone();
    spare.set_position(size_of_val(table.blocks.as_slice()) as u64);
    let mut words = [[[0; 8]; 8]; 128];
    for vectors in table.blocks.as_flattened_mut().chunks_mut(words.len()) {
        stream.fill(words.as_flattened_mut().as_flattened_mut());
        vectorized!(|simd| for (lanes, words) in vectors.iter_mut().zip(&words) {
            let mut residues = [0; 8];
            for (residue, &word) in residues.iter_mut().zip(words) {
                *residue = match prime.uniform(u64::from_le_bytes(word)) {
                    Some(residue) => residue,
                    None => prime.sample(&mut spare),
                };
            }
            *lanes = Lanes::store(prime.reduce(Lanes::from_integers(simd, residues)));
        });
    }
    table
}
