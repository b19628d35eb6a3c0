//! Between coefficients and slots.
//!
//! With `a = Σ_t X^t · a_t(X^4)`, slot `a(Z^e)` is `Σ_t Z^(e·t) · a_t(g^e)`: four negacyclic NTTs of
//! length `N/4`, then a twist by `g^⌊e·t/4⌋` into coordinate `e·t mod 4`.

use std::array::from_fn;

use fearless_simd::prelude::*;
use vhec_compiler::ckks::SLOT_DEGREE;
use vhec_core::field::{Field, LANE_VARIABLES, LANES, PackedField};
use vhec_core::multilinear::eq_blocks;
use vhec_core::vectorized;

use super::{Block, Coefficients, Slot, SlotField};
use crate::arithmetic::{Butterflies, Lanes, Prime, butterfly, inverse_butterfly, reverse_bits};

pub struct Ring {
    pub field: SlotField,
    forward: Direction,
    backward: Direction,
}

struct Direction {
    network: Butterflies,
    /// For each pair of blocks, the roots of the three levels that lie within a vector.
    lane_roots: Vec<[Lanes; LANE_VARIABLES]>,
    twists: Vec<Block>,
}

impl Direction {
    fn new(prime: Prime, root: u64, scale: u64, slot_variables: usize) -> Self {
        let network = Butterflies::new(prime, root, slot_variables);
        let (slots, pairs) = (1 << slot_variables, (1 << slot_variables) / (2 * LANES));
        let level = |node: usize, level: usize| {
            Lanes(from_fn(|lane| network.roots[(node << level) + lane % (1 << level)]))
        };
        let lane_roots = (pairs..2 * pairs).map(|node| from_fn(|at| level(node, at + 1))).collect();

        let powers = std::iter::successors(Some(scale), |&power| Some(prime.mul(power, root)));
        let powers: Vec<_> = powers.take(2 * slots).map(|power| prime.centred(power)).collect();
        let twist = |slot: usize, t: usize| {
            powers[reverse_bits(slots + slot, slot_variables + 1) * t / SLOT_DEGREE]
        };
        let block = |first: usize| from_fn(|t| Lanes(from_fn(|lane| twist(first + lane, t))));
        Self { network, lane_roots, twists: (0..slots).step_by(LANES).map(block).collect() }
    }
}

impl Ring {
    pub fn new(modulus: u64, log_degree: u32) -> Self {
        let (prime, variables) = (Prime::new(modulus), (log_degree - SLOT_DEGREE.ilog2()) as usize);
        let root = prime.root_of_unity(variables + 1);
        let unscale = prime.inverse(1 << variables);
        Self {
            field: SlotField::new(prime, root),
            forward: Direction::new(prime, root, 1, variables),
            backward: Direction::new(prime, prime.inverse(root), unscale, variables),
        }
    }

    pub fn prime(&self) -> &Prime {
        &self.field.prime
    }

    /// The blocks in a polynomial.
    pub fn height(&self) -> usize {
        self.forward.twists.len()
    }

    pub fn degree(&self) -> usize {
        self.height() * Coefficients::PER_BLOCK
    }

    pub fn slot_variables(&self) -> usize {
        self.height().ilog2() as usize + LANE_VARIABLES
    }

    /// Takes coefficients of up to 2^53.
    pub fn to_slots(&self, polynomial: &Coefficients) -> Vec<Block> {
        let (prime, Direction { network, lane_roots, twists }) = (*self.prime(), &self.forward);
        let mut blocks = polynomial.0.clone();
        vectorized!(|simd| for lanes in blocks.as_flattened_mut() {
            *lanes = Lanes::store(prime.reduce(lanes.load(simd)));
        });
        network.split(blocks.as_flattened_mut(), 1, SLOT_DEGREE);
        let pairs = blocks.as_chunks_mut().0.iter_mut().zip(twists.as_chunks::<2>().0);
        vectorized!(|simd| for (([low, high], twists), roots) in pairs.zip(lane_roots) {
            for t in 0..SLOT_DEGREE {
                // Each interleaving brings the next bit of the lane index between the two vectors.
                let (mut a, mut b) = low[t].load(simd).interleave(high[t].load(simd));
                for root in roots {
                    let [sum, difference] = butterfly(&prime, [a, b, root.load(simd)]);
                    (a, b) = sum.interleave(difference);
                }
                low[t] = Lanes::store(prime.mul_lanes(a, twists[0][t].load(simd)));
                high[t] = Lanes::store(prime.mul_lanes(b, twists[1][t].load(simd)));
            }
        });
        swap_odd_coordinates(&mut blocks);
        blocks
    }

    /// The coefficients come out exactly centred.
    pub fn to_coefficients(&self, mut blocks: Vec<Block>) -> Coefficients {
        let (prime, Direction { network, lane_roots, twists }) = (*self.prime(), &self.backward);
        swap_odd_coordinates(&mut blocks);
        let pairs = blocks.as_chunks_mut().0.iter_mut().zip(twists.as_chunks::<2>().0);
        vectorized!(|simd| for (([low, high], twists), roots) in pairs.zip(lane_roots) {
            for t in 0..SLOT_DEGREE {
                let a = prime.mul_lanes(low[t].load(simd), twists[0][t].load(simd));
                let b = prime.mul_lanes(high[t].load(simd), twists[1][t].load(simd));
                let (mut a, mut b) = a.deinterleave(b);
                for root in roots.iter().rev() {
                    let [low, high] = inverse_butterfly(&prime, [a, b, root.load(simd)]);
                    (a, b) = low.deinterleave(high);
                }
                (low[t], high[t]) = (Lanes::store(a), Lanes::store(b));
            }
        });
        network.join(blocks.as_flattened_mut(), 1, SLOT_DEGREE);
        vectorized!(|simd| for lanes in blocks.as_flattened_mut() {
            *lanes = Lanes::store(prime.reduce(lanes.load(simd)));
        });
        Coefficients(blocks)
    }

    /// What each stored coefficient adds to the slots' multilinear value at `point`.
    ///
    /// Power `i` has weight `Σ_e eq(point, e) · Z^(e·i)`. Its coordinate `t` is a quarter of the
    /// trace of that times `Z^−t`, and the inverse transform of `eq · Z^−t` is that trace over `N`,
    /// at the power `−i`.
    pub fn coefficient_weights(&self, point: &[Slot]) -> Vec<Block> {
        let (field, eq) = (self.field, eq_blocks(&self.field, point));
        let degree = self.degree();
        let coordinates: [_; SLOT_DEGREE] = from_fn(|t| {
            let over_power = field.inverse(from_fn(|at| u64::from(at == t)));
            let factor = field.factor(field.scale(over_power, (degree / SLOT_DEGREE) as u64));
            let mut slots = eq.clone();
            vectorized!(|simd| for block in &mut slots {
                *block = field.scale_add(simd, &factor, block, &Block::default());
            });
            let traces = self.to_coefficients(slots);
            let at_negated = |i| if i == 0 { traces.get(0) } else { -traces.get(degree - i) };
            Coefficients::from_fn(degree, at_negated)
        });
        (0..degree / LANES).map(|at| from_fn(|t| coordinates[t].lanes()[at])).collect()
    }
}

/// The upper half of the slots has `e ≡ 3 (mod 4)`.
fn swap_odd_coordinates(blocks: &mut [Block]) {
    let half = blocks.len() / 2;
    blocks[half..].iter_mut().for_each(|block| block.swap(1, 3));
}
