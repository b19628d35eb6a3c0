//! The data that row programs work on: reals before quantisation, and integers after it.

use std::fmt::Debug;
use std::sync::Arc;

use rayon::prelude::*;

use super::execute::{Arithmetic, Matrix};
use super::{Reals, Words};

/// Entries that a clone shares, in memory or in a mapped file.
pub type Shared<T> = Arc<dyn AsRef<[T]> + Send + Sync>;

pub trait Number: Arithmetic + Debug {
    type Matrix: Matrix<Self> + Clone + Send + Sync;
}

impl Number for f64 {
    type Matrix = Reals;
}

impl Number for i64 {
    type Matrix = IntegerMatrix;
}

/// A value of a row program, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<N> {
    pub width: usize,
    pub values: Vec<N>,
}

/// The weights of a row program. A key holds commitments to them.
#[derive(Clone)]
pub struct Parameters<N: Number> {
    /// Every bias, gain and function table, end to end.
    pub constants: Vec<N>,
    pub matrices: Vec<N::Matrix>,
}

/// Entries that have been read. A matrix is row-major, with a row for each output channel.
#[derive(Clone)]
pub enum RealMatrix {
    Single(Shared<f32>),
    Double(Shared<f64>),
}

/// Row-major, with a row for each output channel. An entry's value is its row's multiplier times
/// its mantissa, so each channel has its own scale and the proof sees one plain matrix.
#[derive(Clone)]
pub struct IntegerMatrix {
    pub mantissas: Words,
    /// Positive.
    pub multipliers: Vec<i64>,
}

impl IntegerMatrix {
    /// Gives `rule` each row's mantissas and multiplier, on all threads.
    pub fn map_rows<T: Send>(
        &self,
        columns: usize,
        rule: impl Fn(&[i16], i64) -> T + Sync,
    ) -> Vec<T> {
        let mut results = Vec::with_capacity(self.multipliers.len());
        for (rows, band) in self.mantissas.bands(columns) {
            let rows = (*band).as_ref().par_chunks(columns).zip(&self.multipliers[rows]);
            results.par_extend(rows.map(|(row, &multiplier)| rule(row, multiplier)));
        }
        results
    }
}

impl<N> Table<N> {
    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, row: usize) -> &[N] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[N]> {
        self.values.chunks(self.width)
    }
}
