//! Multilinear polynomials as tables. A point's first coordinate is an index's top bit.
//!
//! `eq(point, x)` is the polynomial that is 1 where the bits `x` equal `point` and 0 at other bits,
//! so a table's value at a point is its dot product with the table of `eq(point, ·)`.

use bytemuck::Zeroable;

use crate::field::{Field, LANE_VARIABLES, PackedField};
use crate::simd::Simd;
use crate::vectorized;

/// The claim that a table has `value` at `point`. Whoever receives one must check it.
#[must_use]
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation<E> {
    pub point: Vec<E>,
    pub value: E,
}

/// The variables of the smallest table of whole blocks that holds `length` entries.
pub fn variables_for(length: usize) -> usize {
    (length.next_power_of_two().ilog2() as usize).max(LANE_VARIABLES)
}

/// The point whose coordinates are the lowest `variables` bits of `index`.
pub fn index_point<F: Field>(index: usize, variables: usize) -> Vec<F::Element> {
    (0..variables).rev().map(|bit| if (index >> bit) & 1 == 1 { F::ONE } else { F::ZERO }).collect()
}

pub fn eq<F: Field>(field: &F, a: &[F::Element], b: &[F::Element]) -> F::Element {
    let agree = |(&a, &b)| field.interpolate(field.sub(F::ONE, a), a, b);
    a.iter().zip(b).map(agree).fold(F::ONE, |product, factor| field.mul(product, factor))
}

pub fn eq_table<F: Field>(field: &F, point: &[F::Element]) -> Vec<F::Element> {
    point.iter().fold(vec![F::ONE], |table, &coordinate| {
        let split = |entry| {
            let high = field.mul(entry, coordinate);
            [field.sub(entry, high), high]
        };
        table.into_iter().flat_map(split).collect()
    })
}

/// [`eq_table`] in blocks, padded with zeros to one block.
pub fn eq_blocks<F: PackedField>(field: &F, point: &[F::Element]) -> Vec<F::Block> {
    let (high, lanes) = point.split_at(point.len().saturating_sub(LANE_VARIABLES));
    let mut table = field.pack_all(&eq_table(field, lanes));
    table.resize(1 << high.len(), Zeroable::zeroed());
    for (done, &coordinate) in high.iter().rev().enumerate() {
        let (factor, (lows, highs)) = (field.factor(coordinate), table.split_at_mut(1 << done));
        vectorized!(|simd| for (low, high) in lows.iter_mut().zip(highs) {
            *high = field.scale_add(simd, &factor, low, &Zeroable::zeroed());
            *low = field.sub_blocks(simd, low, high);
        });
    }
    table
}

/// A table's value at a point. Missing entries are zero.
pub fn evaluate<F: Field>(field: &F, table: &[F::Element], point: &[F::Element]) -> F::Element {
    field.dot(table, &eq_table(field, point))
}

/// `Σ factors[i] · blocks[i] + sum`.
#[inline(always)]
pub fn combine<S: Simd, F: PackedField>(
    simd: S,
    field: &F,
    factors: &[F::Factor],
    blocks: &[F::Block],
    mut sum: F::Block,
) -> F::Block {
    for (factor, block) in factors.iter().zip(blocks) {
        sum = field.scale_add(simd, factor, block, &sum);
    }
    sum
}

/// `Σ_wire weights[wire] · table(wire, point)`, given [`eq_blocks`] of the point. The table has a
/// row for each block of lanes, with one block a wire.
pub fn evaluate_wires<F: PackedField>(
    field: &F,
    table: &[F::Block],
    weights: &[F::Element],
    eq: &[F::Block],
) -> F::Element {
    let factors: Vec<_> = weights.iter().map(|&weight| field.factor(weight)).collect();
    let mut sum = F::Block::zeroed();
    vectorized!(|simd| for (row, eq) in table.chunks(factors.len()).zip(eq) {
        let row = combine(simd, field, &factors, row, Zeroable::zeroed());
        sum = field.mul_add(simd, &row, eq, &sum);
    });
    field.sum(field.unpack(&sum))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Toy, random};

    #[test]
    fn tables_of_eq_agree_with_its_closed_form() {
        for variables in 0..7 {
            let point = random(variables as u64, variables);
            let at = |index| eq(&Toy, &point, &index_point::<Toy>(index, variables));
            let expected: Vec<_> = (0..1 << variables).map(at).collect();
            assert_eq!(eq_table(&Toy, &point), expected);
            assert_eq!(eq_blocks(&Toy, &point), Toy.pack_all(&expected));
        }
    }

    #[test]
    fn wires_are_evaluated_as_one_by_one() {
        let (point, weights) = (random(0, 5), random(1, 3));
        let wires = [2, 3, 4].map(|seed| random(seed, 32));
        let blocks = wires.each_ref().map(|wire| Toy.pack_all(wire));
        let table: Vec<_> =
            (0..4).flat_map(|row| blocks.each_ref().map(|wire| wire[row])).collect();
        let expected = Toy.dot(&weights, &wires.map(|wire| evaluate(&Toy, &wire, &point)));
        assert_eq!(evaluate_wires(&Toy, &table, &weights, &eq_blocks(&Toy, &point)), expected);
    }

    #[test]
    fn a_table_takes_its_own_entries_on_the_cube() {
        let table = random(1, 16);
        for (index, &entry) in table.iter().enumerate() {
            assert_eq!(evaluate(&Toy, &table, &index_point::<Toy>(index, 4)), entry);
        }
    }
}
