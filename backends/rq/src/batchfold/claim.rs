//! What an opening proves.

use vhec_core::field::Field;
use vhec_core::multilinear::{Evaluation, eq, eq_blocks, eq_table};

use super::{Element, Shape, cells, challenge_field};

/// `Σ eq(point, index's top bits) · mixture[index's other bits] · cell[index] = value`, where
/// `index` counts cells row by row. The point covers at least the bits that name the row.
#[must_use]
pub struct Claim {
    pub point: Vec<Element>,
    /// Absent when the point covers the whole index.
    pub mixture: Option<Mixture>,
    pub value: Element,
}

/// `Σ factors[k] · (row k of limbs)`.
pub struct Mixture {
    pub limbs: Vec<u16>,
    pub factors: Vec<Element>,
}

impl From<Evaluation<Element>> for Claim {
    fn from(Evaluation { point, value }: Evaluation<Element>) -> Self {
        Self { point, mixture: None, value }
    }
}

impl Claim {
    /// Each row's weight, times `scale`.
    pub(super) fn row_weights(&self, shape: &Shape, scale: Element) -> Vec<Element> {
        let field = challenge_field();
        let weights = eq_table(&field, &self.point[..shape.row_variables()]);
        weights[..shape.rows].iter().map(|&weight| field.mul(weight, scale)).collect()
    }

    /// The multilinear value of the columns' weights at a point.
    pub(super) fn column_weight(&self, shape: &Shape, at: &[Element]) -> Element {
        let (field, own) = (challenge_field(), &self.point[shape.row_variables()..]);
        let (top, rest) = at.split_at(own.len());
        let weight = eq(&field, own, top);
        self.mixture.as_ref().map_or(weight, |Mixture { limbs, factors }| {
            let rows = cells::weigh_rows(&field, limbs, &eq_blocks(&field, rest));
            field.mul(weight, field.dot(&rows, factors))
        })
    }
}
