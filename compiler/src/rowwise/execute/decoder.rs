//! Runs a program a few rows at a time, keeping the keys and values of earlier rows.

use itertools::Itertools;

use super::{Cache, Frame, Machine, Primitive, Visit};
use crate::rowwise::{Number, Op, Parameters, Program, Table};

/// New rows for one sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Append {
    pub sequence: usize,
    pub rows: usize,
    /// How many of the last new rows have their output wanted.
    pub answers: usize,
}

/// Gives the same bits as one [`execute`](super::execute) over the finished sequences.
pub struct Decoder<'a, N: Number, P> {
    machine: Machine<'a, N, P>,
    lengths: Vec<usize>,
}

impl<'a, N: Number, P: Primitive<N>> Decoder<'a, N, P> {
    /// Starts with so many empty sequences.
    pub fn new(
        program: &'a Program<N, P>,
        parameters: &'a Parameters<N>,
        sequences: usize,
    ) -> Self {
        let caches = program.nodes.iter().map(|node| match node.op {
            Op::Scores | Op::Mix => vec![Cache::default(); sequences],
            _ => Vec::new(),
        });
        let machine = Machine::new(program, parameters, Some(caches.collect()));
        Self { machine, lengths: vec![0; sequences] }
    }

    /// The rows that a sequence has so far.
    pub fn rows(&self, sequence: usize) -> usize {
        self.lengths[sequence]
    }

    /// Empties a sequence, and frees its keys and values.
    pub fn clear(&mut self, sequence: usize) {
        self.lengths[sequence] = 0;
        let caches = self.machine.caches.iter_mut().flatten();
        caches.filter_map(|node| node.get_mut(sequence)).for_each(|old| *old = Cache::default());
    }

    /// The outputs of the wanted rows. Inputs and outputs follow the order of `appends`, which
    /// names a sequence at most once.
    pub fn step(&mut self, appends: &[Append], inputs: &Table<N>) -> Table<N> {
        self.step_visiting(appends, inputs, &mut |_, _| {})
    }

    /// `visit` sees the new rows of each value, and `Fixed` values in the first step only.
    pub fn step_visiting(
        &mut self,
        appends: &[Append],
        inputs: &Table<N>,
        visit: &mut Visit<'_, N>,
    ) -> Table<N> {
        let distinct = appends.iter().map(|append| append.sequence).all_unique();
        assert!(distinct, "a step names a sequence twice");
        let frame = Frame::new(appends.to_vec(), |sequence| self.lengths[sequence]);
        appends.iter().for_each(|append| self.lengths[append.sequence] += append.rows);
        self.machine.run(&frame, inputs, visit)
    }
}
