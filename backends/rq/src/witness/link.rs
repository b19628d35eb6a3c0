//! Opens the commitment over `F_P` in each modulus's own field `K`.
//!
//! GKR's claim on the residues is `Σ_plane weight[plane] · ⟨c, plane⟩`, where `c` holds the ring's
//! coefficient weights. A sumcheck over planes makes the planes' weights a tensor, so the claim
//! becomes `Σ_row eq(top, row) · ⟨w, row⟩` over the link rows, with one vector `w` over `K`.
//!
//! `w` is cut into 16-bit limbs, and the prover sends each row's dot product with each limb. These
//! give the claim modulo `p`. Once all are sent, a random combination of them is a claim on the
//! commitment. A range-checked row's dot product is below `P`, so equality modulo `P` is equality.

use vhec_compiler::ckks::SLOT_DEGREE;
use vhec_core::field::{Field, LANES, PackedField};
use vhec_core::multilinear::{eq_table, evaluate, variables_for};
use vhec_core::sumcheck::{self, Weight};
use vhec_core::transcript::{Challenger, ProverTape, VerifierTape};
use vhec_core::{Rejected, gkr, require, vectorized};

use super::Layout;
use crate::batchfold::cells::{self, Cell, LIMBS};
use crate::batchfold::{Claim, Mixture, PRIME, base_field, challenge_field};
use crate::ring::{Block, Ring, Slot, SlotField};

/// The dot products that are sent for each link row and modulus.
pub const DOTS_PER_ROW: usize = SLOT_DEGREE * LIMBS;

/// The limbs and dot products of the moduli so far.
#[must_use]
pub struct Link<'a> {
    layout: &'a Layout,
    limbs: Vec<u16>,
    dots: Vec<Vec<u64>>,
}

impl<'a> Link<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, limbs: Vec::new(), dots: Vec::new() }
    }

    /// Checks a claim that has weights on residue tables only, given [`Self::finish`]'s claim.
    pub fn verify(
        &mut self,
        tape: &mut VerifierTape<'_>,
        ring: &Ring,
        mut claim: gkr::Claim<Slot>,
    ) -> Result<(), Rejected> {
        let (field, layout) = (&ring.field, self.layout);
        let coefficients = ring.coefficient_weights(&claim.point);
        let (weights, offset) = plane_weights(layout, field, &mut claim);
        let offset = field.mul(offset, field.sum(field.unpack_all(&coefficients)));
        let planes = Weight::One { variables: variables_for(weights.len()) };
        let last = sumcheck::verify(field, tape, planes, field.add(claim.value, offset))?;

        let (top, limbs) = row_limbs(layout, field, &coefficients, &last.point);
        let count = layout.matrix.cells() / layout.link_length * DOTS_PER_ROW;
        let dots = tape.read_many(&base_field(), count)?.into_flattened();
        let rows = dots.chunks(DOTS_PER_ROW).take(layout.checked / layout.link_length);
        let rows: Vec<_> = rows.map(|dots| cells::recombine(&field.prime, dots)).collect();
        let sum = field.mul(evaluate(field, &weights, &last.point), evaluate(field, &rows, top));
        let is_settled = claim.weights.is_empty() && sum == last.value;
        require(is_settled, "the evaluation does not match the request and the witness")?;
        self.limbs.extend(limbs);
        self.dots.push(dots);
        Ok(())
    }

    pub fn prove<C: Cell>(
        &mut self,
        tape: &mut ProverTape,
        ring: &Ring,
        mut claim: gkr::Claim<Slot>,
        cells: &[C],
    ) {
        let (field, layout) = (&ring.field, self.layout);
        let coefficients = ring.coefficient_weights(&claim.point);
        let (weights, _) = plane_weights(layout, field, &mut claim);
        let planes = cells::weigh_rows(field, &cells[..layout.checked], &coefficients);
        let sum = field.dot(&weights, &planes);
        let point = sumcheck::prove_inner_product(field, tape, [&weights, &planes], sum).0.point;

        let (_, limbs) = row_limbs(layout, field, &coefficients, &point);
        let dots = cells::dots(cells, &limbs, layout.link_length);
        let dots: Vec<_> = dots.into_iter().map(|dot| dot % PRIME.value).collect();
        tape.write(&base_field(), dots.as_chunks().0);
        self.limbs.extend(limbs);
        self.dots.push(dots);
    }

    /// The claim that all dot products are right modulo `P`.
    pub fn finish(self, tape: &mut impl Challenger) -> Claim {
        let (field, layout) = (challenge_field(), self.layout);
        let point = tape.challenges(&field, row_variables(layout));
        let factors = tape.challenges(&field, self.dots.len() * DOTS_PER_ROW);
        let rows = eq_table(&field, &point);
        let mut value = [0; 3];
        for (dots, factors) in self.dots.iter().zip(factors.chunks(DOTS_PER_ROW)) {
            for (dots, &row) in dots.chunks(DOTS_PER_ROW).zip(&rows) {
                let mixed =
                    field.sum(factors.iter().zip(dots).map(|(&f, &dot)| field.scale(f, dot)));
                value = field.add(value, field.mul(row, mixed));
            }
        }
        Claim { point, mixture: Some(Mixture { limbs: self.limbs, factors }), value }
    }
}

/// The variables of a link row's number.
pub fn row_variables(layout: &Layout) -> usize {
    layout.matrix.variables() - layout.link_length.ilog2() as usize
}

/// Takes the residues' weights out of a claim. Gives each checked plane's weight, and the weight of
/// what centring subtracts from all coefficients.
fn plane_weights(
    layout: &Layout,
    field: &SlotField,
    claim: &mut gkr::Claim<Slot>,
) -> (Vec<Slot>, Slot) {
    let (mut planes, mut offset) =
        (vec![SlotField::ZERO; layout.checked_planes()], SlotField::ZERO);
    for residue in &layout.residues {
        let Some(wires) = claim.weights.remove(&residue.table) else { continue };
        let digits = residue.digits.weights.map(|weight| field.number(weight));
        let weights = wires.iter().flat_map(|&wire| digits.map(|digit| field.mul(wire, digit)));
        planes[residue.planes.clone()].iter_mut().zip(weights).for_each(|(to, from)| *to = from);
        let total = field.sum(wires.iter().copied());
        offset = field.add(offset, field.mul(total, field.number(residue.digits.offset)));
    }
    (planes, offset)
}

/// Splits a point over planes into the part that picks a link row, and the limbs of a row's weights.
fn row_limbs<'p>(
    layout: &Layout,
    field: &SlotField,
    coefficients: &[Block],
    point: &'p [Slot],
) -> (&'p [Slot], Vec<u16>) {
    let within = (layout.link_length / layout.degree).ilog2() as usize;
    let (top, within) = point.split_at(point.len() - within);
    let mut weights = Vec::with_capacity(layout.link_length / LANES);
    for plane in eq_table(field, within) {
        let factor = field.factor(plane);
        vectorized!(|simd| for block in coefficients {
            weights.push(field.scale_add(simd, &factor, block, &Block::default()));
        });
    }
    (top, cells::limbs(&field.prime, &weights))
}
