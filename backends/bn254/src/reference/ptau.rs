//! Reads the first powers of a snarkjs ceremony file.
//!
//! The file is little-endian: `ptau`, a version, a count, and that many sections in any order, each
//! with an id and a length. Only the few bytes that are needed are read, and all of them are checked.

use std::io::{ErrorKind, Read, Seek, SeekFrom};

use ark_bn254::{Fq, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::PrimeField;
use rayon::prelude::*;

use super::ReferenceError::{self, Ceremony};
use super::coordinates::{G1_BYTES, G2_BYTES, read_g1, write_g1, write_g2};
use super::opening_key::mixer;
use super::{OpeningKey, Reference, length};
use crate::field::{self, ELEMENT_BYTES};

const HEADER: u32 = 1;
const G1_POWERS: u32 = 2;
const G2_POWERS: u32 = 3;

/// snarkjs writes 7 sections, or 11 in a prepared file.
const MAX_SECTIONS: u32 = 64;

const CUT_SHORT: ReferenceError = Ceremony("it ends too early");

impl Reference {
    pub fn from_ptau(reader: impl Read + Seek, variables: usize) -> Result<Self, ReferenceError> {
        let length = length(variables)?;
        let mut file = File::open(reader)?;
        let power = file.power()?;
        if (power as usize) < variables {
            return Err(ReferenceError::TooSmall { found: power, needed: variables });
        }
        let in_g1 = file.start_of(G1_POWERS, length * G1_BYTES)?;
        let in_g2 = file.start_of(G2_POWERS, 4 * G2_BYTES)?;

        let points = in_g1.as_chunks().0.par_iter().map(read_g1).collect::<Option<Vec<_>>>();
        let points = points.ok_or(Ceremony("a point is not in G1, or is the identity"))?;
        let Some(in_g2) = in_g2.strip_prefix(&write_g2(G2Affine::generator())) else {
            return Err(Ceremony("its powers in G2 do not start at the generator"));
        };
        let opening_key =
            OpeningKey::read(&[&write_g1(points[1]), in_g2].concat()).map_err(Ceremony)?;
        Self::checked(&points, opening_key, mixer(&in_g1)).map_err(Ceremony)
    }
}

struct Section {
    id: u32,
    start: u64,
    length: u64,
}

struct File<R> {
    reader: R,
    sections: Vec<Section>,
}

impl<R: Read + Seek> File<R> {
    fn open(mut reader: R) -> Result<Self, ReferenceError> {
        let size = reader.seek(SeekFrom::End(0)).map_err(ReferenceError::Read)?;
        let mut file = Self { reader, sections: Vec::new() };
        if size < 4 || file.array(0)? != *b"ptau" {
            return Err(Ceremony("it is not a snarkjs .ptau file"));
        }
        if file.word(4)? != 1 {
            return Err(Ceremony("its version is not 1"));
        }
        let (count, mut at) = (file.word(8)?, 12);
        if count > MAX_SECTIONS {
            return Err(Ceremony("it has too many sections"));
        }
        for _ in 0..count {
            let (id, length, start) =
                (file.word(at)?, u64::from_le_bytes(file.array(at + 4)?), at + 12);
            at = start.checked_add(length).filter(|&end| end <= size).ok_or(CUT_SHORT)?;
            file.sections.push(Section { id, start, length });
        }
        Ok(file)
    }

    /// The header holds the size of a coordinate, the curve's prime, and the power.
    fn power(&mut self) -> Result<u32, ReferenceError> {
        let curve =
            [&(ELEMENT_BYTES as u32).to_le_bytes()[..], &field::bytes(Fq::MODULUS)].concat();
        let header = self.start_of(HEADER, curve.len() + 4)?;
        let power = header.strip_prefix(&curve[..]).and_then(|power| power.try_into().ok());
        power.map(u32::from_le_bytes).ok_or(Ceremony("it is for another curve than BN254"))
    }

    fn start_of(&mut self, id: u32, length: usize) -> Result<Vec<u8>, ReferenceError> {
        let mut found = self.sections.iter().filter(|section| section.id == id);
        let (Some(section), None) = (found.next(), found.next()) else {
            return Err(Ceremony("a section is missing or repeated"));
        };
        if section.length < length as u64 {
            return Err(Ceremony("a section is too short"));
        }
        let mut bytes = vec![0; length];
        self.fill(section.start, &mut bytes)?;
        Ok(bytes)
    }

    fn word(&mut self, at: u64) -> Result<u32, ReferenceError> {
        self.array(at).map(u32::from_le_bytes)
    }

    fn array<const LENGTH: usize>(&mut self, at: u64) -> Result<[u8; LENGTH], ReferenceError> {
        let mut bytes = [0; LENGTH];
        self.fill(at, &mut bytes)?;
        Ok(bytes)
    }

    fn fill(&mut self, at: u64, bytes: &mut [u8]) -> Result<(), ReferenceError> {
        let read =
            self.reader.seek(SeekFrom::Start(at)).and_then(|_| self.reader.read_exact(bytes));
        read.map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => CUT_SHORT,
            _ => ReferenceError::Read(error),
        })
    }
}
