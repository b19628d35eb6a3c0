//! Real linear maps between tensors: composed where that is cheap, and kept in closed form.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use crate::layered::{SparseEntry, Strides, Wiring};

pub type Entry = SparseEntry<f64>;

/// Below this many terms, a map's form makes no difference to the cost of a circuit.
pub const SMALL: usize = 1024;
/// The most multiplications that the planner spends on composing two maps.
const COMPOSE_WORK: usize = 1 << 20;

/// No pair of wires comes twice, which the noise bound relies on.
#[derive(Debug)]
pub struct Map {
    pub wiring: Wiring<f64>,
    /// The widths of the result and of the operand.
    pub widths: (usize, usize),
    unit: OnceLock<f64>,
    row_norm: OnceLock<f64>,
    sorted: OnceLock<Vec<Entry>>,
}

/// A map made by adding up entries, and the most that went into one of its own.
pub struct Merged {
    pub map: Arc<Map>,
    pub summands: usize,
}

impl Map {
    pub fn new(wiring: Wiring<f64>, widths: (usize, usize)) -> Arc<Self> {
        let (unit, row_norm, sorted) = Default::default();
        Arc::new(Self { wiring, widths, unit, row_norm, sorted })
    }

    pub fn identity(width: usize) -> Arc<Self> {
        Self::new(Wiring::identity(width, 1.0), (width, width))
    }

    /// Adds up entries for the same wires, and finds a closed form if there is one.
    pub fn merge(mut entries: Vec<Entry>, widths: (usize, usize)) -> Merged {
        entries.sort_by_key(|entry| (entry.to, entry.from));
        let runs = entries.chunk_by(|a, b| (a.to, a.from) == (b.to, b.from));
        let summands = runs.clone().map(<[_]>::len).max().unwrap_or(0);
        let sums =
            runs.map(|run| Entry { factor: run.iter().map(|entry| entry.factor).sum(), ..run[0] });
        let entries = sums.filter(|entry| entry.factor != 0.0).collect_vec();
        let closed = as_strided(&entries).or_else(|| as_matrix(&entries, widths));
        Merged { map: Self::new(closed.unwrap_or(Wiring::Sparse(entries)), widths), summands }
    }

    pub fn term_count(&self) -> usize {
        self.wiring.term_count()
    }

    /// The factor, if the map is a multiple of the identity.
    pub fn as_scalar(&self) -> Option<f64> {
        let Wiring::Strided { factor, .. } = self.wiring else { return None };
        let (to, from) = self.widths;
        (to == from && self.wiring == Wiring::identity(to, factor)).then_some(factor)
    }

    /// The greatest number of which every entry is a whole multiple.
    pub fn unit(&self) -> f64 {
        // Floating-point remainders are exact, so Euclid's algorithm works on them.
        let euclid = |mut unit: f64, mut other: f64| {
            while unit > 0.0 {
                (unit, other) = (other % unit, unit);
            }
            other.abs()
        };
        *self.unit.get_or_init(|| self.wiring.factors().into_iter().map(f64::abs).fold(0.0, euclid))
    }

    /// The greatest sum of absolute entries that go to one wire.
    pub fn row_norm(&self) -> f64 {
        *self.row_norm.get_or_init(|| {
            let mut sums = vec![0.0; self.widths.0];
            self.wiring.for_each(|entry| sums[entry.to] += entry.factor.abs());
            super::program::greatest(&sums)
        })
    }

    /// The entries, by the wire they go to.
    pub fn entries(&self) -> &[Entry] {
        self.sorted.get_or_init(|| {
            let mut entries = Vec::with_capacity(self.term_count());
            self.wiring.for_each(|entry| entries.push(entry));
            entries.sort_by_key(|entry| entry.to);
            entries
        })
    }

    fn row(&self, to: usize) -> &[Entry] {
        let entries = self.entries();
        let start = entries.partition_point(|entry| entry.to < to);
        &entries[start..entries.partition_point(|entry| entry.to <= to)]
    }

    /// `self ∘ inner`, unless the two are cheaper to evaluate one after the other.
    pub fn after(&self, inner: &Self) -> Option<Merged> {
        let apart = self.term_count().saturating_add(inner.term_count());
        if apart > COMPOSE_WORK {
            return None;
        }
        let firsts = |second: &Entry| inner.row(second.from);
        if self.entries().iter().map(|second| firsts(second).len()).sum::<usize>() > COMPOSE_WORK {
            return None;
        }
        let paths = self.entries().iter().flat_map(|second| {
            let through = |first: &Entry| Entry {
                to: second.to,
                from: first.from,
                factor: first.factor * second.factor,
            };
            firsts(second).iter().map(through)
        });
        let merged = Self::merge(paths.collect(), (self.widths.0, inner.widths.1));
        // A list costs the prover, the verifier and the key far more a term than a closed form.
        let is_list = |map: &Self| matches!(map.wiring, Wiring::Sparse(_));
        let listed = [self, inner].into_iter().filter(|map| is_list(map)).map(Self::term_count);
        let limit =
            if is_list(&merged.map) { listed.sum::<usize>().max(SMALL) } else { usize::MAX };
        (merged.map.term_count() <= limit.min(apart + self.widths.0)).then_some(merged)
    }
}

/// Finds the axes of sorted entries, innermost first: each is the first run of equal steps.
fn as_strided(entries: &[Entry]) -> Option<Wiring<f64>> {
    let first = entries.first()?;
    if entries.iter().any(|entry| entry.factor != first.factor) {
        return None;
    }
    let step =
        |pair: &[Entry]| Some((pair[1].to - pair[0].to, pair[1].from.checked_sub(pair[0].from)?));
    let mut axes = Vec::new();
    let mut corners = entries.to_vec();
    while corners.len() > 1 {
        let steps = step(&corners)?;
        let is_step = |pair: &[Entry]| step(pair) == Some(steps);
        let length = 1 + corners.windows(2).take_while(|pair| is_step(pair)).count();
        if !corners.chunks(length).all(|run| run.len() == length && run.windows(2).all(is_step)) {
            return None;
        }
        axes.push((length, steps.0, steps.1));
        corners = corners.into_iter().step_by(length).collect();
    }
    if axes.is_empty() {
        axes.push((1, 1, 1));
    }
    let (shape, to, from) = axes.into_iter().rev().multiunzip();
    Some(Wiring::Strided {
        shape,
        to: Strides { offset: first.to, steps: to },
        from: Strides { offset: first.from, steps: from },
        factor: first.factor,
    })
}

fn as_matrix(sparse: &[Entry], (rows, columns): (usize, usize)) -> Option<Wiring<f64>> {
    (rows.saturating_mul(columns) < 2 * sparse.len()).then(|| {
        let mut entries = vec![0.0; rows * columns];
        sparse.iter().for_each(|entry| entries[entry.to * columns + entry.from] = entry.factor);
        Wiring::Matrix { outer: 1, rows, columns, inner: 1, entries }
    })
}
