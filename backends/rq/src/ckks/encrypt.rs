//! Builds a request. A ciphertext is `(message + noise − a·s, a)`, with `a` expanded from a seed.

use fearless_simd::prelude::*;
use rayon::prelude::*;
use vhec_compiler::layered::Port;
use vhec_core::field::PackedField;
use vhec_core::hash::Digest;
use vhec_core::{Malformed, vectorized};
use zeroize::Zeroizing;

use super::SecretKey;
use super::encoding::Encoder;
use super::sampling::Sampler;
use crate::Rq;
use crate::arithmetic::{Lanes, Prime, splat};
use crate::ring::{Block, Coefficients, Ring, Table};
use crate::wire::{Request, SentTable, expand_seed, pack};

impl Rq {
    /// Encrypts `rows`, each the circuit's inputs flattened in order and within their ranges, and
    /// adds the evaluation keys.
    pub fn encrypt(&self, secret: &SecretKey, rows: &[f64]) -> Result<Vec<u8>, Malformed> {
        let mut randomness = Digest::default();
        let failed = |error| Malformed(format!("the system gave no randomness: {error}"));
        getrandom::fill(&mut randomness).map_err(failed)?;
        self.encrypt_with(secret, rows, &randomness)
    }

    pub(crate) fn encrypt_with(
        &self,
        secret: &SecretKey,
        rows: &[f64],
        randomness: &Digest,
    ) -> Result<Vec<u8>, Malformed> {
        // Randomness can repeat, as in a restored virtual machine. Other rows still get other masks.
        let digest = Zeroizing::new(Digest::from(blake3::hash(bytemuck::cast_slice(rows))));
        let seed = &*secret.derive("vhec rq 1 request seed", &[&self.key, randomness, &digest]);
        let width = self.plan.filler.len();
        if width == 0 || !rows.len().is_multiple_of(width) {
            return Err(Malformed(format!("{} numbers are not rows of {width}", rows.len())));
        }
        let count = Request::check_rows(rows.len() / width)?;
        let encryptor = Encryptor {
            rq: self,
            encoder: Encoder::new(self.plan.degree()),
            secret: secret.in_slots(self),
            noise_key: secret.derive("vhec rq 1 noise", &[&self.key, seed]),
            seed,
        };
        let mut bytes = self.request.blank(count, seed);
        for (batch, rows) in rows.chunks(width * self.plan.rows_per_batch()).enumerate() {
            let is_due = |sent: &&SentTable| batch == 0 || matches!(sent.port, Port::Input { .. });
            for sent in self.request.sent.iter().filter(is_due) {
                for (modulus, table) in encryptor.encrypt(sent, batch, rows).iter().enumerate() {
                    let place = self.request.place(sent, modulus, batch);
                    pack(&self.rings[modulus], table, &mut bytes[place]);
                }
            }
        }
        if let Some((tagged, tag)) = bytes.split_last_chunk_mut::<32>() {
            *tag = secret.tag(&self.key, blake3::hash(tagged).as_bytes()).into();
        }
        Ok(bytes)
    }
}

struct Encryptor<'a> {
    rq: &'a Rq,
    encoder: Encoder,
    secret: Zeroizing<Vec<Vec<Block>>>,
    noise_key: Zeroizing<[u8; 32]>,
    seed: &'a Digest,
}

impl Encryptor<'_> {
    /// Component 0 of a table's ciphertexts, under each of its moduli.
    fn encrypt(&self, sent: &SentTable, batch: usize, rows: &[f64]) -> Vec<Table> {
        let table = &self.rq.plan.circuit.tables[sent.table];
        let expand = |ring| expand_seed(self.seed, ring, sent.port, table.width, batch);
        let mut tables: Vec<_> = self.rq.rings[..table.moduli].par_iter().map(expand).collect();
        let wires = Table::wires_across(&mut tables).into_par_iter().enumerate();
        wires.for_each(|(wire, targets)| {
            let mut sampler = Sampler::new(&self.noise_key, [sent.table, batch, wire]);
            let noise = sampler.noise(self.rq.plan.degree());
            let mut message = self.encode(sent.port, wire, rows);
            sampler.round(&mut message);
            for (modulus, mut target) in targets.into_iter().enumerate() {
                let (ring, secret) = (&self.rq.rings[modulus], &self.secret[modulus]);
                let mut plain =
                    Zeroizing::new(ring.to_slots(&add_modulo(ring.prime(), &message, &noise)));
                if let Port::SwitchingKey { power, digit, .. } = sent.port
                    && digit == modulus
                {
                    add_power(ring, &mut plain, secret, power);
                }
                let (field, operands) = (ring.field, plain.iter().zip(secret));
                vectorized!(|simd| for (a, (plain, secret)) in target.blocks().zip(operands) {
                    let mask = field.mul_add(simd, a, secret, &Block::default());
                    *a = field.sub_blocks(simd, plain, &mask);
                });
            }
        });
        tables
    }

    /// One input element of all rows. A key's message is no integer polynomial, so it gets zero.
    fn encode(&self, port: Port, wire: usize, rows: &[f64]) -> Zeroizing<Coefficients> {
        let plan = &self.rq.plan;
        let Port::Input { input, .. } = port else {
            return Zeroizing::new(Coefficients::zero(plan.degree()));
        };
        let column = plan.inputs[..input].iter().map(|input| input.width).sum::<usize>() + wire;
        let value =
            |row| rows.get(row * plan.filler.len() + column).unwrap_or(&plan.filler[column]);
        self.encoder.encode(|row| value(row) * plan.inputs[input].scale)
    }
}

fn add_power(ring: &Ring, sum: &mut [Block], secret: &[Block], power: usize) {
    let field = ring.field;
    vectorized!(|simd| for (sum, secret) in sum.iter_mut().zip(secret) {
        let mut product = *secret;
        for _ in 1..power {
            product = field.mul_add(simd, &product, secret, &Block::default());
        }
        *sum = field.add_blocks(simd, sum, &product);
    });
}

/// `message + noise` modulo the prime. The message may be far above 2^53, so it is taken in limbs.
fn add_modulo(
    prime: &Prime,
    message: &Coefficients,
    noise: &Coefficients,
) -> Zeroizing<Coefficients> {
    const LIMB: f64 = (1u64 << 50) as f64;
    let mut sum = Zeroizing::new(noise.clone());
    // Two limbs serve all but extreme scales, and then the count tells only the order of magnitude.
    let largest = message.lanes().iter().flat_map(|lanes| lanes.0).fold(0.0, |a, b| b.abs().max(a));
    let limbs = (2..21).find(|&limbs| largest < LIMB.powi(limbs)).unwrap_or(21);
    let radix = prime.centred((1 << 50) % prime.value);
    vectorized!(|simd| for (sum, message) in sum.lanes_mut().iter_mut().zip(message.lanes()) {
        let (mut rest, mut residue) = (message.load(simd), splat(simd, 0.0));
        let mut unit = LIMB.powi(limbs - 1);
        for _ in 0..limbs {
            let limb = (rest * unit.recip()).trunc();
            rest -= limb * unit;
            residue = prime.mul_lanes(residue, splat(simd, radix)) + prime.reduce(limb);
            unit /= LIMB;
        }
        *sum = Lanes::store(sum.load(simd) + residue);
    });
    sum
}
