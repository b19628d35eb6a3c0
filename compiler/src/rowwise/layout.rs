//! How a job's rows fall into sequences, which fixes the height of each domain.

use std::ops::Range;

use super::Domain;

/// Rows that may look back at one another. A request of a real-valued circuit is one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    pub rows: usize,
    /// How many of the last rows have their output wanted.
    pub answers: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub sequences: Vec<Sequence>,
}

impl Layout {
    pub fn independent(rows: usize) -> Self {
        Self { sequences: vec![Sequence { rows: 1, answers: 1 }; rows] }
    }

    pub fn height(&self, domain: Domain) -> usize {
        let total = |count: fn(&Sequence) -> usize| self.sequences.iter().map(count).sum();
        match domain {
            Domain::Fixed => 1,
            Domain::Rows => total(|sequence| sequence.rows),
            Domain::Pairs => total(|sequence| sequence.rows * (sequence.rows + 1) / 2),
            Domain::Answers => total(|sequence| sequence.answers),
        }
    }

    fn spans(&self) -> impl Iterator<Item = (Range<usize>, &Sequence)> {
        self.sequences.iter().scan(0, |end, sequence| {
            *end += sequence.rows;
            Some((*end - sequence.rows..*end, sequence))
        })
    }

    /// Each row's keys. The last of them is the row itself.
    pub fn keys(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans().flat_map(|(rows, _)| rows.clone().map(move |row| rows.start..row + 1))
    }

    /// Each pair's row and key.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.keys().enumerate().flat_map(|(row, keys)| keys.map(move |key| (row, key)))
    }

    /// Each answer's row.
    pub fn answers(&self) -> impl Iterator<Item = usize> {
        self.spans().flat_map(|(rows, sequence)| rows.end - sequence.answers..rows.end)
    }

    /// For each row of `to`, the row of `from` that [`super::Op::Spread`] gives it.
    pub fn spread(&self, from: Domain, to: Domain) -> Vec<usize> {
        match (from, to) {
            (Domain::Rows, Domain::Pairs) => self.pairs().map(|(row, _)| row).collect(),
            (Domain::Rows, Domain::Answers) => self.answers().collect(),
            _ => vec![0; self.height(to)],
        }
    }
}
