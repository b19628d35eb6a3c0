//! A table under one modulus as bytes: its residues in `0..p`, in stored order, each in as many
//! bits as `p` has, least significant first.

use vhec_core::field::LANES;
use vhec_core::vectorized;

use crate::arithmetic::Lanes;
use crate::ring::{Block, Ring, Table};

/// Room for a vector's residues, and for reading a whole word at the last one.
const WINDOW: usize = 56;

pub fn packed_length(ring: &Ring, width: usize) -> usize {
    width * ring.height() * Block::default().len() * ring.prime().bits as usize
}

pub fn pack(ring: &Ring, table: &Table, bytes: &mut [u8]) {
    let (prime, bits) = (*ring.prime(), ring.prime().bits as usize);
    let vectors = bytes.chunks_exact_mut(bits).zip(table.blocks.as_flattened());
    vectorized!(|simd| for (bytes, lanes) in vectors {
        let (mut window, mut carry) = ([0; WINDOW], 0);
        for (lane, value) in Lanes::integers(lanes.load(simd)).into_iter().enumerate() {
            let (start, shift) = (lane * bits / 8, lane * bits % 8);
            let word = carry | prime.lift_negative(value) << shift;
            window[start..start + 8].copy_from_slice(&word.to_le_bytes());
            carry = word >> ((shift + bits) / 8 * 8);
        }
        bytes.copy_from_slice(&window[..bits]);
    });
}

/// Takes [`packed_length`] bytes, and gives nothing if a residue is not below `p`.
pub fn unpack(ring: &Ring, width: usize, bytes: &[u8]) -> Option<Table> {
    let (prime, bits) = (*ring.prime(), ring.prime().bits as usize);
    let (mut table, mut largest) = (Table::zeros(width, ring.height()), 0);
    let mut padded = [0; WINDOW];
    vectorized!(|simd| for (at, lanes) in table.blocks.as_flattened_mut().iter_mut().enumerate() {
        let rest = &bytes[at * bits..];
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let mut residues = [0; LANES];
        for (lane, residue) in residues.iter_mut().enumerate() {
            let word =
                window[lane * bits / 8..].first_chunk().map_or(0, |&b| u64::from_le_bytes(b));
            *residue = (word >> (lane * bits % 8)) & ((1 << bits) - 1);
            largest = largest.max(*residue);
        }
        *lanes = Lanes::store(prime.reduce(Lanes::from_integers(simd, residues)));
    });
    (largest < prime.value).then_some(table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arithmetic::tests::{MODULI, random_lanes, seeded};

    #[test]
    fn residues_are_packed_bit_by_bit_and_only_canonical_ones_are_read() {
        for ring in MODULI.map(|modulus| Ring::new(modulus, 12)) {
            let (mut rng, prime, mut table) =
                (seeded(10), ring.prime(), Table::zeros(3, ring.height()));
            table.blocks.as_flattened_mut().fill_with(|| random_lanes(&mut rng, prime));
            let residues = |table: &Table| {
                let values = table.blocks.as_flattened().iter().flat_map(|lanes| lanes.0);
                values.map(|value| prime.canonical(value)).collect::<Vec<_>>()
            };
            let mut bytes = vec![0; packed_length(&ring, 3)];
            pack(&ring, &table, &mut bytes);

            let bits_of = |word: u64, count| (0..count).map(move |bit| (word >> bit) & 1);
            let expected = residues(&table).into_iter().flat_map(|word| bits_of(word, prime.bits));
            assert!(bytes.iter().flat_map(|&byte| bits_of(byte.into(), 8)).eq(expected));
            assert_eq!(residues(&unpack(&ring, 3, &bytes).unwrap()), residues(&table));

            bytes[..8].copy_from_slice(&prime.value.to_le_bytes());
            assert!(unpack(&ring, 3, &bytes).is_none());
        }
    }
}
