//! Wiring predicates: integer linear maps from one table's wires to another's.

use serde::{Deserialize, Serialize};

/// A whole number of any size with at most 53 significant bits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Integer(pub f64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wiring {
    /// `out[to(i)] += factor · in[from(i)]` for every index `i` of `shape`. This one closed form is
    /// identity, broadcast, slice, shift, transpose, padding, windows and sums along an axis.
    Strided {
        shape: Vec<usize>,
        to: Strides,
        from: Strides,
        factor: Integer,
    },
    /// `out[o, r, i] += Σ_c entries[r, c] · in[o, c, i]` for `o < outer` and `i < inner`.
    Matrix {
        outer: usize,
        rows: usize,
        columns: usize,
        inner: usize,
        entries: Vec<Integer>,
    },
    Sparse(Vec<SparseEntry>),
}

/// The wire `offset + Σ steps[k] · i[k]` for an index `i`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Strides {
    pub offset: usize,
    pub steps: Vec<usize>,
}

/// `out[to] += factor · in[from]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SparseEntry {
    pub to: usize,
    pub from: usize,
    pub factor: Integer,
}

impl Integer {
    /// The residue in `0..modulus`.
    pub fn modulo(self, modulus: u64) -> u64 {
        // The floating-point remainder is exact, and moduli are below 2^53.
        self.0.rem_euclid(modulus as f64) as u64
    }
}

impl Strides {
    /// The wire of the `position`-th index of `shape`, counted in row-major order.
    fn wire(&self, shape: &[usize], mut position: usize) -> usize {
        let mut wire = self.offset;
        for (length, step) in shape.iter().zip(&self.steps).rev() {
            wire += position % length * step;
            position /= length;
        }
        wire
    }
}

impl Wiring {
    /// Visits every term of the map. A pair of wires may come more than once.
    pub fn for_each(&self, mut visit: impl FnMut(SparseEntry)) {
        match self {
            Self::Strided { shape, to, from, factor } => {
                for position in 0..shape.iter().product() {
                    let (to, from) = (to.wire(shape, position), from.wire(shape, position));
                    visit(SparseEntry { to, from, factor: *factor });
                }
            }
            &Self::Matrix { outer, rows, columns, inner, ref entries } => {
                for (o, i) in (0..outer).flat_map(|o| (0..inner).map(move |i| (o, i))) {
                    for (at, &factor) in entries.iter().enumerate() {
                        let to = (o * rows + at / columns) * inner + i;
                        let from = (o * columns + at % columns) * inner + i;
                        visit(SparseEntry { to, from, factor });
                    }
                }
            }
            Self::Sparse(entries) => entries.iter().copied().for_each(visit),
        }
    }
}
