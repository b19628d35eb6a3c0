//! Keyed Blake3 of many short inputs at once, one input to a vector lane.

use blake3::platform::{Platform, words_from_le_bytes_32};
use blake3::{BLOCK_LEN, IncrementCounter};

pub type Digest = [u8; blake3::OUT_LEN];

/// The longest input of [`hash_each`]: one Blake3 chunk.
pub const MAX_INPUT: usize = blake3::CHUNK_LEN;

// Blake3's domain flags (its specification, table 3).
const CHUNK_START: u8 = 1;
const CHUNK_END: u8 = 2;
const ROOT: u8 = 8;
const KEYED_HASH: u8 = 16;

/// Cuts `inputs` into one equal piece a digest, and gives `blake3::keyed_hash` of each. A piece is
/// a whole number of 64-byte blocks, and at most [`MAX_INPUT`] bytes.
pub fn hash_each(key: &Digest, inputs: &[u8], digests: &mut [Digest]) {
    macro_rules! by_length {
        ($($blocks:literal)*) => {
            match inputs.len() / digests.len() / BLOCK_LEN {
                $($blocks => hash_sized::<{ $blocks * BLOCK_LEN }>(key, inputs, digests),)*
                blocks => unreachable!("inputs of {blocks} blocks"),
            }
        };
    }
    by_length!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
}

fn hash_sized<const LENGTH: usize>(key: &Digest, inputs: &[u8], digests: &mut [Digest]) {
    assert_eq!(inputs.len(), LENGTH * digests.len());
    let inputs: Vec<&[u8; LENGTH]> = inputs.as_chunks().0.iter().collect();
    Platform::detect().hash_many(
        &inputs,
        &words_from_le_bytes_32(key),
        0,
        IncrementCounter::No,
        KEYED_HASH,
        CHUNK_START,
        CHUNK_END | ROOT,
        digests.as_flattened_mut(),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_plain_hash_at_every_length() {
        let key = [7; 32];
        for length in (BLOCK_LEN..=MAX_INPUT).step_by(BLOCK_LEN) {
            let inputs: Vec<u8> = (0..37 * length).map(|at| (at % 251) as u8).collect();
            let mut digests = [[0; 32]; 37];
            hash_each(&key, &inputs, &mut digests);
            for (input, digest) in inputs.chunks(length).zip(digests) {
                assert_eq!(blake3::keyed_hash(&key, input), digest);
            }
        }
    }
}
