//! Wiring predicates: integer linear maps from one table's wires to another's.

use itertools::izip;
use serde::{Deserialize, Serialize};

/// A whole number of any size with at most 53 significant bits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Integer(pub f64);

/// A circuit's factors are integers. The compiler also builds wirings of reals, and rounds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wiring<F = Integer> {
    /// `out[to(i)] += factor · in[from(i)]` for every index `i` of `shape`. This one closed form is
    /// identity, broadcast, slice, shift, transpose, padding, windows and sums along an axis.
    Strided {
        shape: Vec<usize>,
        to: Strides,
        from: Strides,
        factor: F,
    },
    /// `out[o, r, i] += Σ_c entries[r, c] · in[o, c, i]` for `o < outer` and `i < inner`.
    Matrix {
        outer: usize,
        rows: usize,
        columns: usize,
        inner: usize,
        entries: Vec<F>,
    },
    Sparse(Vec<SparseEntry<F>>),
}

/// The wire `offset + Σ steps[k] · i[k]` for an index `i`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Strides {
    pub offset: usize,
    pub steps: Vec<usize>,
}

/// `out[to] += factor · in[from]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SparseEntry<F = Integer> {
    pub to: usize,
    pub from: usize,
    pub factor: F,
}

impl Integer {
    /// The residue in `0..modulus`.
    pub fn modulo(self, modulus: u64) -> u64 {
        // The floating-point remainder is exact, and moduli are below 2^53.
        self.0.rem_euclid(modulus as f64) as u64
    }
}

impl<F: Copy> Wiring<F> {
    pub fn identity(width: usize, factor: F) -> Self {
        let strides = Strides { offset: 0, steps: vec![1] };
        Self::Strided { shape: vec![width], to: strides.clone(), from: strides, factor }
    }

    /// The number of terms that [`Self::for_each`] visits, saturating.
    pub fn term_count(&self) -> usize {
        match self {
            Self::Strided { shape, .. } => saturating_product(shape),
            &Self::Matrix { outer, rows, columns, inner, .. } => {
                saturating_product(&[outer, rows, columns, inner])
            }
            Self::Sparse(entries) => entries.len(),
        }
    }

    /// The factors as they are stored: once each, however many terms share them.
    pub fn factors(&self) -> Vec<F> {
        match self {
            Self::Strided { factor, .. } => vec![*factor],
            Self::Matrix { entries, .. } => entries.clone(),
            Self::Sparse(entries) => entries.iter().map(|entry| entry.factor).collect(),
        }
    }

    /// The same predicate with other factors.
    pub fn map<G>(&self, convert: impl Fn(F) -> G) -> Wiring<G> {
        match self {
            Self::Strided { shape, to, from, factor } => Wiring::Strided {
                shape: shape.clone(),
                to: to.clone(),
                from: from.clone(),
                factor: convert(*factor),
            },
            &Self::Matrix { outer, rows, columns, inner, ref entries } => {
                let entries = entries.iter().map(|&entry| convert(entry)).collect();
                Wiring::Matrix { outer, rows, columns, inner, entries }
            }
            Self::Sparse(entries) => {
                let convert = |&SparseEntry { to, from, factor }| SparseEntry {
                    to,
                    from,
                    factor: convert(factor),
                };
                Wiring::Sparse(entries.iter().map(convert).collect())
            }
        }
    }

    /// Visits every term of the map. A pair of wires may come more than once.
    pub fn for_each(&self, mut visit: impl FnMut(SparseEntry<F>)) {
        match self {
            Self::Strided { shape, to, from, factor } => {
                // Counts through the indices in row-major order. Axes of length 1 never move.
                let axes = izip!(shape, &to.steps, &from.steps).rev().filter(|axis| *axis.0 > 1);
                let mut axes: Vec<_> = axes.map(|axis| (0, axis)).collect();
                let mut entry = SparseEntry { to: to.offset, from: from.offset, factor: *factor };
                for _ in 0..self.term_count() {
                    visit(entry);
                    for (index, (length, to, from)) in &mut axes {
                        *index += 1;
                        (entry.to, entry.from) = (entry.to + *to, entry.from + *from);
                        if *index < **length {
                            break;
                        }
                        (entry.to, entry.from) =
                            (entry.to - *index * *to, entry.from - *index * *from);
                        *index = 0;
                    }
                }
            }
            &Self::Matrix { outer, rows, columns, inner, ref entries } => {
                for (o, i) in (0..outer).flat_map(|o| (0..inner).map(move |i| (o, i))) {
                    for (r, row) in entries.chunks(columns).enumerate() {
                        let to = (o * rows + r) * inner + i;
                        for (c, &factor) in row.iter().enumerate() {
                            visit(SparseEntry { to, from: (o * columns + c) * inner + i, factor });
                        }
                    }
                }
            }
            Self::Sparse(entries) => entries.iter().copied().for_each(visit),
        }
    }
}

pub(super) fn saturating_product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}
