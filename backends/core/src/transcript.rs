//! Fiat–Shamir over Blake3, with the proof as a tape.
//!
//! A tape starts from a whole [`Statement`]. Writing or reading a message hashes it, so no byte is
//! used unhashed. Callers give every length, from the key and the statement, so messages need no
//! framing and the proof cannot choose its own shape.

use blake3::{BLOCK_LEN, Hasher, OutputReader};

use crate::field::Field;
use crate::hash::{Digest, hash_each};
use crate::{Rejected, require};

/// Everything that a proof is about.
pub struct Statement<'a> {
    /// The protocol's name and version.
    pub protocol: &'static str,
    pub key: &'a Digest,
    /// Covers the inputs and any evaluation keys.
    pub request: &'a Digest,
    /// Which part of the request this proof answers.
    pub part: usize,
    pub outputs: &'a [u8],
}

/// The verifier's coins, which both sides derive alike.
pub trait Challenger {
    /// Random bytes that depend on all that went before.
    fn stream(&mut self) -> OutputReader;

    fn challenge<F: Field>(&mut self, field: &F) -> F::Element {
        field.sample(&mut self.stream())
    }

    fn challenges<F: Field>(&mut self, field: &F, count: usize) -> Vec<F::Element> {
        let mut stream = self.stream();
        (0..count).map(|_| field.sample(&mut stream)).collect()
    }

    /// Independent numbers below `2^bits`.
    fn indices(&mut self, count: usize, bits: usize) -> Vec<usize> {
        let mut words = vec![[0; 8]; count];
        self.stream().fill(words.as_flattened_mut());
        words.into_iter().map(|word| u64::from_le_bytes(word) as usize % (1 << bits)).collect()
    }
}

#[derive(Clone)]
struct Sponge(Hasher);

impl Sponge {
    fn new(statement: &Statement<'_>) -> Self {
        let mut hasher = Hasher::new_derive_key(statement.protocol);
        // Only the first field varies in length, and bulk hashing is fastest at the start.
        hasher.update(statement.outputs).update(statement.key).update(statement.request);
        hasher.update(&(statement.part as u64).to_le_bytes());
        Self(Hasher::new_keyed(hasher.finalize().as_bytes()))
    }

    fn squeeze(&mut self) -> OutputReader {
        let mut stream = self.0.finalize_xof();
        self.0 = Hasher::new_keyed(&next_digest(&mut stream));
        stream
    }
}

fn next_digest(stream: &mut OutputReader) -> Digest {
    let mut digest = Digest::default();
    stream.fill(&mut digest);
    digest
}

fn work_input(nonce: u64) -> [u8; BLOCK_LEN] {
    let mut input = [0; BLOCK_LEN];
    input[..8].copy_from_slice(&nonce.to_le_bytes());
    input
}

fn shows_work(digest: &Digest, bits: u32) -> bool {
    let [words, ..]: [u64; 4] = bytemuck::cast(*digest);
    u64::from_le(words).trailing_zeros() >= bits
}

#[derive(Clone)]
pub struct ProverTape {
    sponge: Sponge,
    proof: Vec<u8>,
}

impl ProverTape {
    pub fn new(statement: &Statement<'_>) -> Self {
        Self { sponge: Sponge::new(statement), proof: Vec::new() }
    }

    /// Hashes bytes that the verifier already has, without sending them.
    pub fn absorb(&mut self, bytes: &[u8]) {
        self.sponge.0.update(bytes);
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.absorb(bytes);
        self.proof.extend_from_slice(bytes);
    }

    pub fn write<F: Field>(&mut self, field: &F, elements: &[F::Element]) {
        let start = self.proof.len();
        elements.iter().for_each(|&element| field.encode(element, &mut self.proof));
        self.sponge.0.update(&self.proof[start..]);
    }

    /// Makes each try at the next challenge cost `2^bits` hashes. Writes the smallest nonce.
    pub fn grind(&mut self, bits: u32) {
        const BATCH: usize = 64;
        if bits == 0 {
            return;
        }
        let key = next_digest(&mut self.stream());
        let mut digests = [Digest::default(); BATCH];
        for first in (0..).step_by(BATCH) {
            let inputs: [_; BATCH] = std::array::from_fn(|at| work_input(first + at as u64));
            hash_each(&key, inputs.as_flattened(), &mut digests);
            if let Some(at) = digests.iter().position(|digest| shows_work(digest, bits)) {
                return self.write_bytes(&(first + at as u64).to_le_bytes());
            }
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.proof
    }
}

impl Challenger for ProverTape {
    fn stream(&mut self) -> OutputReader {
        self.sponge.squeeze()
    }
}

pub struct VerifierTape<'a> {
    sponge: Sponge,
    unread: &'a [u8],
}

impl<'a> VerifierTape<'a> {
    pub const CUT_SHORT: Rejected = Rejected("the response ends too early");

    pub fn new(statement: &Statement<'_>, proof: &'a [u8]) -> Self {
        Self { sponge: Sponge::new(statement), unread: proof }
    }

    /// Hashes bytes that are no part of the proof, as [`ProverTape::absorb`] did.
    pub fn absorb(&mut self, bytes: &[u8]) {
        self.sponge.0.update(bytes);
    }

    pub fn read_slice(&mut self, length: usize) -> Result<&'a [u8], Rejected> {
        let bytes = self.unread.split_off(..length).ok_or(Self::CUT_SHORT)?;
        self.absorb(bytes);
        Ok(bytes)
    }

    pub fn read_bytes<const LENGTH: usize>(&mut self) -> Result<[u8; LENGTH], Rejected> {
        self.read_slice(LENGTH)?.try_into().or(Err(Self::CUT_SHORT))
    }

    pub fn read_many<F: Field>(
        &mut self,
        field: &F,
        count: usize,
    ) -> Result<Vec<F::Element>, Rejected> {
        let encodings = self.read_slice(count * field.encoded_length())?;
        let elements = encodings.chunks(field.encoded_length()).map(|bytes| field.decode(bytes));
        elements.collect::<Option<_>>().ok_or(Rejected("a number in the proof is out of range"))
    }

    pub fn read<F: Field, const COUNT: usize>(
        &mut self,
        field: &F,
    ) -> Result<[F::Element; COUNT], Rejected> {
        self.read_many(field, COUNT)?.try_into().or(Err(Self::CUT_SHORT))
    }

    pub fn check_grinding(&mut self, bits: u32) -> Result<(), Rejected> {
        if bits == 0 {
            return Ok(());
        }
        let key = next_digest(&mut self.stream());
        let nonce = u64::from_le_bytes(self.read_bytes()?);
        let digest = blake3::keyed_hash(&key, &work_input(nonce));
        require(shows_work(digest.as_bytes(), bits), "a proof of work is wrong")
    }

    /// The bytes after this proof. The caller must account for all of them.
    #[must_use]
    pub fn finish(self) -> &'a [u8] {
        self.unread
    }
}

impl Challenger for VerifierTape<'_> {
    fn stream(&mut self) -> OutputReader {
        self.sponge.squeeze()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{STATEMENT, Toy};

    #[test]
    fn every_part_of_the_statement_and_each_message_steers_the_challenges() {
        let first = |statement: Statement<'_>, message: u64| {
            let mut tape = ProverTape::new(&statement);
            tape.write(&Toy, &[message]);
            tape.challenge(&Toy)
        };
        let challenges = std::collections::BTreeSet::from([
            first(STATEMENT, 0),
            first(STATEMENT, 1),
            first(Statement { protocol: "another", ..STATEMENT }, 0),
            first(Statement { key: &[9; 32], ..STATEMENT }, 0),
            first(Statement { request: &[9; 32], ..STATEMENT }, 0),
            first(Statement { part: 1, ..STATEMENT }, 0),
            first(Statement { outputs: b"another", ..STATEMENT }, 0),
        ]);
        assert_eq!(challenges.len(), 7);
    }

    #[test]
    fn challenges_in_a_row_differ() {
        let mut tape = ProverTape::new(&STATEMENT);
        assert_ne!(tape.challenge(&Toy), tape.challenge(&Toy));
    }

    #[test]
    fn short_and_non_canonical_messages_are_rejected() {
        let read = |proof: &[u8]| VerifierTape::new(&STATEMENT, proof).read::<_, 1>(&Toy);
        assert_eq!(read(&5u64.to_le_bytes()), Ok([5]));
        assert_eq!(read(&[0; 7]), Err(VerifierTape::CUT_SHORT));
        assert_eq!(read(&[0xff; 8]), Err(Rejected("a number in the proof is out of range")));
    }

    #[test]
    fn too_little_work_is_rejected() {
        let check = |done, asked| {
            let mut tape = ProverTape::new(&STATEMENT);
            tape.grind(done);
            VerifierTape::new(&STATEMENT, &tape.finish()).check_grinding(asked)
        };
        assert_eq!(check(12, 12), Ok(()));
        assert_eq!(check(2, 12), Err(Rejected("a proof of work is wrong")));
    }
}
