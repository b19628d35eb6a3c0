//! The rows of one run: a whole layout, or what a decoder's step adds to its sequences.

use std::ops::Range;

use super::Append;
use crate::rowwise::{Domain, Layout};

pub struct Frame {
    pub appends: Vec<Append>,
    /// Each row's first pair, and then the number of pairs.
    starts: Vec<usize>,
    /// Each answer's row.
    pub answers: Vec<usize>,
}

impl Frame {
    /// `earlier` gives the rows that a sequence had before.
    pub fn new(appends: Vec<Append>, earlier: impl Fn(usize) -> usize) -> Self {
        let (mut starts, mut answers, mut pairs) = (Vec::new(), Vec::new(), 0);
        for append in &appends {
            assert!(append.answers <= append.rows, "a sequence has more answers than rows");
            for row in 0..append.rows {
                starts.push(pairs);
                pairs += earlier(append.sequence) + row + 1;
            }
            answers.extend(starts.len() - append.answers..starts.len());
        }
        starts.push(pairs);
        Self { appends, starts, answers }
    }

    pub fn whole(layout: &Layout) -> Self {
        let appends = (layout.sequences.iter().enumerate()).map(|(sequence, whole)| Append {
            sequence,
            rows: whole.rows,
            answers: whole.answers,
        });
        Self::new(appends.collect(), |_| 0)
    }

    pub fn height(&self, domain: Domain) -> usize {
        match domain {
            Domain::Fixed => 1,
            Domain::Rows => self.starts.len() - 1,
            Domain::Pairs => self.starts[self.starts.len() - 1],
            Domain::Answers => self.answers.len(),
        }
    }

    #[inline]
    pub fn keys(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }

    /// Where some rows lie in a table of pairs.
    #[inline]
    pub fn entries(&self, rows: Range<usize>, width: usize) -> Range<usize> {
        self.starts[rows.start] * width..self.starts[rows.end] * width
    }
}
