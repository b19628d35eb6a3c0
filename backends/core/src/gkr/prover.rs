use bytemuck::Zeroable;
use vhec_compiler::layered::{Circuit, TableId};

use super::claim::{Claim, Descent, Pairing, wire_count};
use crate::field::{LANE_VARIABLES, PackedField};
use crate::multilinear::combine;
use crate::sumcheck::{self, Weight, Workspace};
use crate::transcript::{Challenger, ProverTape};
use crate::vectorized;

/// Which tables [`prove`] may read: those that get a weight before their own layer is reached.
pub fn tables_read(circuit: &Circuit) -> Vec<bool> {
    let layers = circuit.layers();
    let mut read = vec![false; layers.len()];
    for (table, layer) in circuit.tables.iter().zip(&layers) {
        for operand in table.gate.operands() {
            read[operand] |= layers[operand] < *layer;
        }
    }
    for modulus in 0..circuit.moduli.len() {
        circuit.equalities(modulus).for_each(|(claimed, _)| read[claimed] = true);
    }
    read
}

/// Proves the circuit's equalities under `modulus`. A table is stored as one row for each block of
/// lanes, and a row has one block a wire.
pub fn prove<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    circuit: &Circuit,
    modulus: usize,
    lane_variables: usize,
    tables: &[&[F::Block]],
    workspace: &mut Workspace,
) -> Claim<F::Element> {
    let mut descent = Descent::new(field, circuit, modulus, tape.challenges(field, lane_variables));
    while let Some(pairings) = descent.next_products(tape) {
        let claim = &descent.claim;
        let layer = Layer::new(field, tables, &pairings, claim);
        let rows = workspace.blocks(layer.width << (lane_variables - LANE_VARIABLES));
        let fill = |first, tile: &mut [F::Block]| {
            tile.chunks_mut(layer.width).zip(first..).for_each(|(row, at)| layer.fill(at, row));
        };
        let prover =
            sumcheck::Prover::new(field, Weight::Eq(&claim.point), claim.value, rows, &fill);
        let (lanes, values) = prover.finish(tape);

        let (lefts, rights): (Vec<_>, Vec<_>) = values.chunks(2).map(|p| (p[0], p[1])).unzip();
        let (wires, sides) =
            sumcheck::prove_inner_product(field, tape, [&lefts, &rights], lanes.value);
        tape.write(field, &sides);
        let merge = tape.challenge(field);
        descent.move_to_operands(pairings, [lanes.point, wires.point], sides, merge);
    }
    descent.claim
}

/// A table with a factor for each wire.
struct Weighted<'a, F: PackedField> {
    table: &'a [F::Block],
    factors: Vec<F::Factor>,
}

impl<F: PackedField> Weighted<'_, F> {
    fn row(&self, at: usize) -> &[F::Block] {
        &self.table[at * self.factors.len()..][..self.factors.len()]
    }
}

/// One run of a sumcheck row's wires. Without a right operand, the right is 1.
struct Run<'a, F: PackedField> {
    width: usize,
    lefts: Vec<Weighted<'a, F>>,
    right: Option<&'a [F::Block]>,
}

/// Builds the rows of a layer's sumcheck over lanes.
struct Layer<'a, F: PackedField> {
    field: F,
    runs: Vec<Run<'a, F>>,
    one: F::Block,
    width: usize,
}

impl<'a, F: PackedField> Layer<'a, F> {
    fn new(
        field: &F,
        tables: &[&'a [F::Block]],
        pairings: &[Pairing<F::Element>],
        riding: &Claim<F::Element>,
    ) -> Self {
        let weighted = |table: TableId, weights: &[F::Element]| Weighted {
            table: tables[table],
            factors: weights.iter().map(|&weight| field.factor(weight)).collect(),
        };
        let products = pairings.iter().map(|pairing| Run {
            width: pairing.width,
            lefts: pairing.lefts.iter().map(|(table, weights)| weighted(*table, weights)).collect(),
            right: Some(tables[pairing.right]),
        });
        let lefts = riding.weights.iter().map(|(table, weights)| weighted(*table, weights));
        let runs =
            products.chain([Run { width: 1, lefts: lefts.collect(), right: None }]).collect();
        Self { field: *field, runs, one: field.splat(F::ONE), width: 2 * wire_count(pairings) }
    }

    fn fill(&self, at: usize, row: &mut [F::Block]) {
        let (field, mut rest) = (self.field, row.as_chunks_mut::<2>().0);
        for run in &self.runs {
            let pairs;
            (pairs, rest) = rest.split_at_mut(run.width);
            for (wire, pair) in pairs.iter_mut().enumerate() {
                let right = run.right.map_or(&self.one, |right| &right[at * run.width + wire]);
                *pair = [Zeroable::zeroed(), *right];
            }
            for left in &run.lefts {
                let (factors, blocks) = (&left.factors, left.row(at));
                vectorized!(|simd| if let [[mixture, _]] = pairs {
                    *mixture = combine(simd, &field, factors, blocks, *mixture);
                } else {
                    for ([mixture, _], (factor, block)) in
                        pairs.iter_mut().zip(factors.iter().zip(blocks))
                    {
                        *mixture = field.scale_add(simd, factor, block, mixture);
                    }
                });
            }
        }
    }
}
