//! A reference string as the cache holds it: a tag, the opening key, the powers, and their digest.
//!
//! Anyone can write such a file, and a key made with doctored powers would commit to other weights.
//! So reading checks the powers as it does a ceremony's.

use rayon::prelude::*;
use vhec_core::Malformed;
use vhec_core::hash::Digest;

use super::coordinates::{read_g1, write_g1};
use super::opening_key::mixer;
use super::{OpeningKey, Reference, length};

const TAG: &[u8] = b"vhec bn254 reference 1\n";

impl Reference {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [TAG, &self.opening_key.to_bytes()].concat();
        bytes.extend(self.powers.points().flat_map(write_g1));
        bytes.extend(Digest::from(blake3::hash(&bytes)));
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        if !bytes.starts_with(TAG) {
            return Err(Malformed("this is not a reference string of this version".into()));
        }
        Self::read(bytes).ok_or_else(|| Malformed("the reference string is damaged".into()))
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let (body, digest): (_, &Digest) = bytes.split_last_chunk()?;
        let body = Some(body).filter(|body| blake3::hash(body) == *digest)?;
        let (opening_key, powers) = body.strip_prefix(TAG)?.split_at_checked(OpeningKey::BYTES)?;
        let (powers, []) = powers.as_chunks() else { return None };
        length(powers.len().checked_ilog2()? as usize).ok().filter(|&full| full == powers.len())?;
        let powers: Vec<_> = powers.par_iter().map(read_g1).collect::<Option<_>>()?;
        Self::checked(&powers, OpeningKey::read(opening_key).ok()?, mixer(digest)).ok()
    }
}
