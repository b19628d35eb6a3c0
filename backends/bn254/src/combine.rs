//! Sums of products of small integers with field elements.

use ark_bn254::Fr;

/// A small integer.
pub trait Cell: Copy + Into<i64> + Sync {}

impl Cell for i16 {}
impl Cell for i32 {}
impl Cell for i64 {}

/// Field elements, prepared as weights.
pub struct Limbs(Vec<Fr>);

impl Limbs {
    pub fn new(weights: &[Fr]) -> Self {
        Self(weights.to_vec())
    }
}

/// `Σ_i weights[i] · cells[i]`. There may be fewer cells than weights.
pub fn dot<C: Cell>(weights: &Limbs, cells: &[C]) -> Fr {
    weights.0.iter().zip(cells).map(|(weight, &cell)| Fr::from(cell.into()) * weight).sum()
}

/// [`dot`] for each row.
pub fn dots<C: Cell>(weights: &Limbs, rows: &[&[C]]) -> Vec<Fr> {
    rows.iter().map(|row| dot(weights, row)).collect()
}

/// `Σ_r weights[r] · rows[r][·]`. Missing rows and cells are zero.
pub fn combine<C: Cell>(weights: &Limbs, rows: &[&[C]], width: usize) -> Vec<Fr> {
    let mut sums = vec![Fr::from(0); width];
    for (weight, row) in weights.0.iter().zip(rows) {
        for (sum, &cell) in sums.iter_mut().zip(*row) {
            *sum += Fr::from(cell.into()) * weight;
        }
    }
    sums
}
