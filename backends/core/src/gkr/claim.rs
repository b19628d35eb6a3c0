//! The claim, and the steps on it that need no message. Prover and verifier take them alike.

use std::collections::BTreeMap;

use vhec_compiler::layered::{Circuit, Gate, Integer, TableId};

use crate::field::Field;
use crate::multilinear::eq_table;
use crate::transcript::Challenger;

/// `Σ_table Σ_wire weights[table][wire] · table(wire, point) = value`.
#[must_use]
#[derive(Debug, PartialEq)]
pub struct Claim<E> {
    pub point: Vec<E>,
    pub weights: BTreeMap<TableId, Vec<E>>,
    pub value: E,
}

/// A layer's products that share a right operand: `Σ_wire right[wire] · mixture[wire]`. The mixture
/// sums the weighted left operands, and over their wires too if `right` has only one.
pub(super) struct Pairing<E> {
    pub right: TableId,
    pub width: usize,
    pub lefts: Vec<(TableId, Vec<E>)>,
}

/// The wires of a layer's sumcheck: those of each pairing, then one for the tables that ride along.
pub(super) fn wire_count<E>(pairings: &[Pairing<E>]) -> usize {
    pairings.iter().map(|pairing| pairing.width).sum::<usize>() + 1
}

/// Walks a claim down a circuit.
pub(super) struct Descent<'a, F: Field> {
    field: &'a F,
    circuit: &'a Circuit,
    modulus: usize,
    layers: Vec<usize>,
    /// Layers from this one up are done.
    reached: usize,
    pub claim: Claim<F::Element>,
}

impl<'a, F: Field> Descent<'a, F> {
    pub fn new(field: &'a F, circuit: &'a Circuit, modulus: usize, point: Vec<F::Element>) -> Self {
        let layers = circuit.layers();
        let reached = layers.iter().max().map_or(0, |top| top + 1);
        let claim = Claim { point, weights: BTreeMap::new(), value: F::ZERO };
        Self { field, circuit, modulus, layers, reached, claim }
    }

    /// Goes down to the next products that have weight, and takes them out of the claim's weights.
    /// Gives nothing once only sources are left.
    pub fn next_products(
        &mut self,
        tape: &mut impl Challenger,
    ) -> Option<Vec<Pairing<F::Element>>> {
        while self.reached > 0 {
            self.reached -= 1;
            self.add_equalities(tape);
            let pairings = self.pass_through_layer();
            if !pairings.is_empty() {
                return Some(pairings);
            }
        }
        None
    }

    /// Replaces the claim by `right + merge · left`, where `left` and `right` are the two sides of
    /// the layer's sumcheck at its last point. The wire that rides along has 1 on its right.
    pub fn move_to_operands(
        &mut self,
        pairings: Vec<Pairing<F::Element>>,
        [lane_point, wire_point]: [Vec<F::Element>; 2],
        [left, right]: [F::Element; 2],
        merge: F::Element,
    ) {
        let (field, eq) = (self.field, eq_table(self.field, &wire_point));
        let riding = eq[wire_count(&pairings) - 1];
        let rescale = field.mul(merge, riding);
        for weight in self.claim.weights.values_mut().flatten() {
            *weight = field.mul(*weight, rescale);
        }
        let mut start = 0;
        for Pairing { right, width, lefts } in pairings {
            let eq = &eq[start..start + width];
            self.add_weights(right, eq.iter().copied());
            let merged: Vec<_> = eq.iter().map(|&eq| field.mul(eq, merge)).collect();
            for (table, weights) in lefts {
                let weights = weights.iter().zip(merged.iter().cycle());
                self.add_weights(table, weights.map(|(&weight, &eq)| field.mul(weight, eq)));
            }
            start += width;
        }
        self.claim.point = lane_point;
        self.claim.value = field.add(field.sub(right, riding), field.mul(merge, left));
    }

    fn add_equalities(&mut self, tape: &mut impl Challenger) {
        let field = self.field;
        for (claimed, computed) in self.circuit.equalities(self.modulus) {
            if self.layers[computed] == self.reached {
                let weights = tape.challenges(field, self.circuit.tables[computed].width);
                self.add_weights(claimed, weights.iter().map(|&weight| field.sub(F::ZERO, weight)));
                self.add_weights(computed, weights.into_iter());
            }
        }
    }

    fn pass_through_layer(&mut self) -> Vec<Pairing<F::Element>> {
        let (field, circuit) = (self.field, self.circuit);
        let mut by_right = BTreeMap::<TableId, Vec<_>>::new();
        for (id, table) in circuit.tables.iter().enumerate().rev() {
            if self.layers[id] != self.reached {
                continue;
            }
            match &table.gate {
                Gate::Public(_) | Gate::Output { .. } | Gate::Residue { .. } => {}
                Gate::Linear { terms, bias, divisor } => {
                    let Some(mut weights) = self.claim.weights.remove(&id) else { continue };
                    let reciprocal = field.inverse(field.number(*divisor));
                    weights.iter_mut().for_each(|weight| *weight = field.mul(*weight, reciprocal));
                    let biases = weights.iter().zip(bias).map(|(&w, &bias)| field.times(w, bias));
                    self.claim.value = field.sub(self.claim.value, field.sum(biases));
                    for &(wiring, operand) in terms {
                        let below = self.weights_of(operand);
                        circuit.wirings[wiring].for_each(|entry| {
                            let term = field.times(weights[entry.to], entry.factor);
                            below[entry.from] = field.add(below[entry.from], term);
                        });
                    }
                }
                Gate::Product(terms) => {
                    let Some(weights) = self.claim.weights.remove(&id) else { continue };
                    for term in terms {
                        let factor = Integer(term.factor.into());
                        let weights = weights.iter().map(|&weight| field.times(weight, factor));
                        by_right
                            .entry(term.right)
                            .or_default()
                            .push((term.left, weights.collect()));
                    }
                }
            }
        }
        let pairing = |(right, lefts)| Pairing { right, width: self.width(right), lefts };
        by_right.into_iter().map(pairing).collect()
    }

    fn width(&self, table: TableId) -> usize {
        self.circuit.tables[table].width
    }

    fn weights_of(&mut self, table: TableId) -> &mut [F::Element] {
        let width = self.width(table);
        self.claim.weights.entry(table).or_insert_with(|| vec![F::ZERO; width])
    }

    fn add_weights(&mut self, table: TableId, more: impl Iterator<Item = F::Element>) {
        let field = self.field;
        for (weight, more) in self.weights_of(table).iter_mut().zip(more) {
            *weight = field.add(*weight, more);
        }
    }
}
