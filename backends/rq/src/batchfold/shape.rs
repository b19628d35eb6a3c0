//! The sizes of a commitment, and the soundness and costs that follow from them.

use vhec_core::field::{Field, LANES};
use vhec_core::hash::{Digest, MAX_INPUT};
use vhec_core::sumcheck;

use super::code::PIECES;
use super::{base_field, challenge_field};

/// A leaf, eight bytes a row, is one Blake3 chunk at most.
const MAX_ROWS: usize = MAX_INPUT / 8;
/// The combined row is sent once it has no more variables than this.
const SENT_VARIABLES: usize = 11;

/// Bits of work that bring a step's error, given times the size of the field, down to 2^-136.
pub fn grinding_for(error: f64) -> u32 {
    // The field has more than 2^143 elements. Integers keep this the same on every platform.
    (error as u64).next_power_of_two().ilog2().saturating_sub(143 - 136)
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub rows: usize,
    pub column_variables: usize,
}

impl Shape {
    pub const QUERIES: usize = 263;
    pub const QUERY_GRINDING: u32 = 20;
    /// The variables that are bound between one commitment and the next.
    pub const FOLD: usize = 4;
    /// The rows over `F_P` of a commitment to the combined row.
    pub const FOLD_ROWS: usize = 3 << Self::FOLD;

    /// Room for so many cells. Fewer rows shorten the proof, and shorter rows speed up the opening.
    pub fn holding(cells: usize, least_columns: usize) -> Self {
        let columns = cells.div_ceil(32).min(1 << 17).max(cells.div_ceil(MAX_ROWS));
        let columns = columns.max(least_columns).next_power_of_two();
        Self { rows: cells.div_ceil(columns), column_variables: columns.ilog2() as usize }
    }

    pub fn columns(&self) -> usize {
        1 << self.column_variables
    }

    pub fn cells(&self) -> usize {
        self.rows * self.columns()
    }

    pub fn row_variables(&self) -> usize {
        self.rows.next_power_of_two().ilog2() as usize
    }

    /// The variables of a cell's index.
    pub fn variables(&self) -> usize {
        self.row_variables() + self.column_variables
    }

    /// How often the combined row is committed.
    pub fn folds(&self) -> usize {
        self.column_variables.saturating_sub(SENT_VARIABLES).div_ceil(Self::FOLD)
    }

    /// The variables that are left after so many folds. The codeword has one more.
    pub fn variables_after(&self, folds: usize) -> usize {
        self.column_variables - folds * Self::FOLD
    }

    /// Combining or folding brings a word that is far from the code near to it for at most as many
    /// challenges as it has positions (Ben-Sasson, Carmon, Ishai, Kopparty and Saraf, "Proximity
    /// Gaps for Reed–Solomon Codes"). The claim on its value adds 2.
    fn step_error(&self, fold: usize) -> f64 {
        (2u64 << self.variables_after(fold.saturating_sub(1))) as f64 + 2.0
    }

    /// Bits of work before the challenges that combine the rows (0) or make the given fold.
    pub fn grinding(&self, fold: usize) -> u32 {
        grinding_for(self.step_error(fold))
    }

    /// The soundness error of all challenges from the field, times its size.
    pub fn field_error(&self) -> f64 {
        let ground = |fold| self.step_error(fold) / f64::from(1 << self.grinding(fold));
        let folding: f64 = (1..=self.folds()).map(|fold| Self::FOLD as f64 * ground(fold)).sum();
        1.0 + sumcheck::error(self.column_variables) + ground(0) + folding
    }

    /// A word beyond the unique-decoding radius differs from the code in a quarter of its positions.
    pub fn query_error() -> f64 {
        0.75f64.powi(Self::QUERIES as i32) / f64::from(1 << Self::QUERY_GRINDING)
    }

    /// The expected length of an opening.
    pub fn proof_bytes(&self) -> usize {
        let hit = |nodes: usize| {
            nodes as f64 * (1.0 - (1.0 - 1.0 / nodes as f64).powi(Self::QUERIES as i32))
        };
        let oracle = |folds: usize| {
            let depth = self.variables_after(folds) + 1;
            let siblings = (0..depth).map(|level| 2.0 * hit(1 << level) - hit(2 << level));
            let leaf = if folds == 0 { self.rows } else { Self::FOLD_ROWS };
            hit(1 << depth) * (leaf * base_field().encoded_length()) as f64
                + siblings.sum::<f64>() * size_of::<Digest>() as f64
        };
        let elements = sumcheck::elements(self.column_variables + self.folds() * Self::FOLD)
            + self.rows
            + (1 << self.variables_after(self.folds()));
        (0..=self.folds()).map(oracle).sum::<f64>() as usize
            + elements * challenge_field().encoded_length()
    }

    /// The bytes of the cells, a piece of their codewords and the Merkle tree.
    pub fn prover_memory(&self) -> usize {
        let position =
            self.rows.next_multiple_of(LANES) * size_of::<f64>() / PIECES + 2 * size_of::<Digest>();
        self.cells() * size_of::<u16>() + 2 * self.columns() * position
    }
}
