//! The sequences that a circuit over tokens is calibrated on.
//!
//! With no text given, the float model writes its own. Random ids, repeated ids and one long
//! sequence then cover what ordinary text does not.

use std::sync::Arc;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Circuit;
use super::calibrate::Observer;
use crate::ir::Tokens;
use crate::rowwise::{Append, Decoder, Real, RealProgram, Table};

const SEED: u64 = 0x7668_6563;
/// Each of these is a number of sequences and their length. A step of sampling reads every weight,
/// so its sequences are many and short.
const SAMPLED: [usize; 2] = [20, 24];
const RANDOM: [usize; 2] = [48, 2];
const REPEATED: [usize; 2] = [6, 12];
/// With a greater capacity, the long sequence skips positions.
const LONG_ROWS: usize = 1024;
/// A model with more weights may not fit in memory, and takes fewer passes over them.
const LARGE: usize = 1 << 29;
const LARGE_SAMPLED: [usize; 2] = [32, 8];
const LARGE_LONG_ROWS: usize = 2 * STEP_ROWS;
/// Tokenizers put single bytes and control tokens first, and a uniform draw would miss them.
const EARLY_IDS: usize = 256;
/// The rows of a sequence that are evaluated at once, and how many of them are answered.
const STEP_ROWS: usize = 192;
const STEP_ANSWERS: usize = 8;

/// How much is read when no text is given. It depends on the circuit alone.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// So many sequences are sampled, each of `length` tokens.
    pub sequences: usize,
    pub length: usize,
    pub long_rows: usize,
}

impl Workload {
    pub fn new(program: &RealProgram, capacity: usize) -> Self {
        let is_large = program.weights() > LARGE;
        let ([sequences, length], long_rows) =
            if is_large { (LARGE_SAMPLED, LARGE_LONG_ROWS) } else { (SAMPLED, LONG_ROWS) };
        Self { sequences, length: length.min(capacity), long_rows: long_rows.min(capacity) }
    }

    /// The most rows that are evaluated at once.
    pub const STEP_ROWS: usize = STEP_ROWS;

    pub fn rows(self) -> usize {
        let odd = RANDOM[0] * RANDOM[1] + REPEATED[0] * REPEATED[1];
        self.sequences * self.length + odd + self.long_rows
    }

    /// The most rows whose keys and values are held at once. Keys take room eight rows at a time.
    pub fn kept_rows(self) -> usize {
        let odd = 8 * (RANDOM[0] + 2 * REPEATED[0] + 2);
        (self.sequences * self.length).max(odd).max(self.long_rows)
    }
}

struct Runner<'a> {
    circuit: Circuit<'a>,
    observer: &'a mut Observer,
    rows_done: usize,
    rows_planned: usize,
}

pub fn run(circuit: Circuit<'_>, tokens: &Tokens, texts: &[Vec<u32>], observer: &mut Observer) {
    let &Tokens { capacity, vocabulary } = tokens;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(SEED);
    let mut draw = |count: usize| {
        let end = |index: usize| {
            if index.is_multiple_of(3) { vocabulary.min(EARLY_IDS) } else { vocabulary }
        };
        (0..count).map(|index| random.random_range(0..end(index) as u32)).collect_vec()
    };
    let mut texts =
        texts.iter().flat_map(|text| text.chunks(capacity)).map(Vec::from).collect_vec();
    let mut odd = draw(RANDOM[0] * RANDOM[1]).chunks(RANDOM[1]).map(Vec::from).collect_vec();
    odd.extend(draw(REPEATED[0]).into_iter().map(|id| vec![id; REPEATED[1]]));
    odd.extend([vec![0], vec![vocabulary as u32 - 1]]);
    odd.iter_mut().for_each(|sequence| sequence.truncate(capacity));

    let Workload { sequences, length, long_rows } = Workload::new(circuit.program, capacity);
    let rows = |sequences: &[Vec<u32>]| sequences.iter().map(Vec::len).sum::<usize>();
    let text_rows = if texts.is_empty() { sequences * length } else { rows(&texts) };
    let rows_planned = text_rows + rows(&odd) + long_rows;
    let mut runner = Runner { circuit, observer, rows_done: 0, rows_planned };
    if texts.is_empty() {
        texts = runner.sample(draw(sequences), length, vocabulary);
    } else {
        // Short texts share a pass over the weights.
        let together = STEP_ROWS / texts.iter().map(Vec::len).max().unwrap_or(1);
        texts.chunks(together.max(1)).for_each(|texts| runner.read(texts, |row| row));
    }
    runner.read(&odd, |row| row);

    // Text and random ids take turns, so that late positions see both.
    let pieces = texts.iter().flat_map(|text| text.chunks(SAMPLED[1])).cycle();
    let long = pieces.flat_map(|piece| [piece.to_vec(), draw(SAMPLED[1] / 4)].concat());
    let position = |row: usize| row * (capacity - 1) / (long_rows - 1).max(1);
    runner.read(&[long.take(long_rows).collect()], position);
}

impl<'a> Runner<'a> {
    fn decoder(&self, sequences: usize) -> Decoder<'a, f64, Real> {
        Decoder::new(self.circuit.program, self.circuit.parameters, sequences)
    }

    /// The answers, and the logits behind them if there are any.
    fn step(
        &mut self,
        decoder: &mut Decoder<'a, f64, Real>,
        appends: &[Append],
        rows: Vec<(u32, usize)>,
    ) -> (Table<f64>, Option<Arc<Table<f64>>>) {
        (self.circuit.progress)("calibrating", self.rows_done as f64 / self.rows_planned as f64);
        self.rows_done += rows.len();
        let values = rows.into_iter().flat_map(|(id, position)| [id.into(), position as f64]);
        let (inputs, mut logits) = (Table { width: 2, values: values.collect() }, None);
        let answers = decoder.step_visiting(appends, &inputs, &mut |id, table| {
            self.observer.see(id, table);
            if Some(id) == self.circuit.program.logits() {
                logits = Some(table.clone());
            }
        });
        (answers, logits)
    }

    fn read(&mut self, sequences: &[Vec<u32>], position: impl Fn(usize) -> usize) {
        let mut decoder = self.decoder(sequences.len());
        let longest = sequences.iter().map(Vec::len).max().unwrap_or(0);
        for start in (0..longest).step_by(STEP_ROWS) {
            let (mut appends, mut inputs) = (Vec::new(), Vec::new());
            for (sequence, ids) in sequences.iter().enumerate().filter(|it| it.1.len() > start) {
                let rows = STEP_ROWS.min(ids.len() - start);
                appends.push(Append { sequence, rows, answers: rows.min(STEP_ANSWERS) });
                inputs.extend((start..start + rows).map(|row| (ids[row], position(row))));
            }
            self.step(&mut decoder, &appends, inputs);
        }
    }

    /// A sequence from each first id, drawn at a temperature of 1.
    fn sample(&mut self, firsts: Vec<u32>, length: usize, vocabulary: usize) -> Vec<Vec<u32>> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!SEED);
        let mut decoder = self.decoder(firsts.len());
        let append = |sequence| Append { sequence, rows: 1, answers: 1 };
        let appends = (0..firsts.len()).map(append).collect_vec();
        let mut sequences = firsts.into_iter().map(|first| vec![first]).collect_vec();
        for position in 0..length {
            let inputs = sequences.iter().map(|ids| (ids[position], position)).collect();
            let (answers, logits) = self.step(&mut decoder, &appends, inputs);
            for (index, ids) in sequences.iter_mut().enumerate() {
                let drawn = logits.as_ref().map(|logits| draw(logits.row(index), random.random()));
                let id = drawn.unwrap_or(answers.values[index] as usize);
                ids.push(id.min(vocabulary - 1) as u32);
            }
        }
        sequences
    }
}

/// The id at which the softmax's running total passes `share`.
fn draw(logits: &[f64], share: f64) -> usize {
    let maximum = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let totals = logits.iter().scan(0.0, |total, logit| {
        *total += libm::exp(logit - maximum);
        Some(*total)
    });
    let totals = totals.collect_vec();
    totals.partition_point(|&total| total <= share * totals[totals.len() - 1])
}
