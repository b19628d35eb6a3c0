//! Linear work that has no operation yet: `Σ gain · map(source) + bias`.
//!
//! Folding constants in f64 rounds them, and cancellation can make that matter, so a form carries
//! a running bound on the error.

use std::sync::Arc;

use super::map::{Entry, Map, SMALL};
use super::program::{Offset, Op, Term, ValueId};

/// A source with more terms than this has them merged, if they are short.
const TERMS_PER_SOURCE: usize = 4;
/// Sums with more terms become an operation, which keeps a long loop linear in time.
const MAX_TERMS: usize = 32;
/// Below this, a constant may have lost bits to underflow.
const TINY: f64 = 1e-290;

#[derive(Clone)]
pub struct Affine {
    terms: Vec<Term>,
    offset: Offset,
    /// What each element's terms could add up to if none cancelled another.
    reach: Vec<f64>,
    /// The most roundings of one coefficient that the drift does not count yet.
    roundings: usize,
}

impl Affine {
    pub fn constant(bias: Vec<f64>) -> Self {
        let zeros = vec![0.0; bias.len()];
        let offset = Offset { bias, drift: zeros.clone() };
        Self { terms: Vec::new(), offset, reach: zeros, roundings: 0 }
    }

    pub fn of(source: ValueId, magnitudes: &[f64]) -> Self {
        let terms = vec![Term { source, map: Map::identity(magnitudes.len()), gain: 1.0 }];
        Self { terms, reach: magnitudes.to_vec(), ..Self::constant(vec![0.0; magnitudes.len()]) }
    }

    /// The value that this form is, if it does nothing to it.
    pub fn as_value(&self) -> Option<ValueId> {
        let [term] = &self.terms[..] else { return None };
        let plain = term.gain == 1.0 && term.map.as_scalar() == Some(1.0);
        let Offset { bias, drift } = &self.offset;
        (plain && bias.iter().chain(drift).all(|&x| x == 0.0)).then_some(term.source)
    }

    pub fn is_long(&self) -> bool {
        self.terms.len() > MAX_TERMS
    }

    /// Whether to compute it once, and not again in each of its users.
    pub fn is_costly(&self) -> bool {
        term_count(&self.terms) > SMALL.max(TERMS_PER_SOURCE * self.reach.len())
    }

    /// Adds `map(other)`. Does nothing and gives `None` if `other` is better computed first.
    pub fn add(&mut self, map: &Arc<Map>, other: &Self) -> Option<()> {
        let mut summands = 0;
        let compose = |term: &Term| {
            let (map, factor) = match (map.as_scalar(), term.map.as_scalar()) {
                (Some(factor), _) => (term.map.clone(), factor),
                (_, Some(factor)) => (map.clone(), factor),
                _ => {
                    let merged = map.after(&term.map)?;
                    summands = summands.max(merged.summands);
                    (merged.map, 1.0)
                }
            };
            Some(Term { source: term.source, map, gain: term.gain * factor })
        };
        self.terms.extend(other.terms.iter().map(compose).collect::<Option<Vec<_>>>()?);
        let moves = summands == 0 && map.as_scalar().is_none_or(|factor| factor.abs() == 1.0);
        let exact = moves
            && other
                .terms
                .iter()
                .all(|term| term.map.as_scalar().is_none_or(|factor| factor == 1.0));
        self.roundings = self.roundings.max(summands + usize::from(!exact));

        let Offset { bias, drift } = &mut self.offset;
        map.wiring.for_each(|Entry { to, from, factor }| {
            let reach = other.reach[from];
            self.reach[to] +=
                factor.abs() * reach + if reach > 0.0 { TINY * (1.0 + reach) } else { 0.0 };
            drift[to] += factor.abs() * other.offset.drift[from];
            let addend = factor * other.offset.bias[from];
            if addend != 0.0 {
                bias[to] += addend;
                drift[to] += f64::EPSILON * addend.abs().max(bias[to].abs());
            }
        });
        Some(())
    }

    /// Collects like terms, once all have been added.
    pub fn collect(&mut self) {
        self.collect_beyond(TERMS_PER_SOURCE);
    }

    fn collect_beyond(&mut self, per_source: usize) {
        let mut terms = std::mem::take(&mut self.terms);
        terms.sort_by_key(|term| term.source);
        let mut summands = 0;
        for group in terms.chunk_by(|a, b| a.source == b.source) {
            let (like, most) = collect_source(group, per_source);
            self.terms.extend(
                like.into_iter().filter(|term| term.gain != 0.0 && term.map.term_count() > 0),
            );
            summands = summands.max(most);
        }
        self.roundings += summands;
        self.count_roundings();
    }

    fn count_roundings(&mut self) {
        let relative = std::mem::take(&mut self.roundings) as f64 * f64::EPSILON;
        if relative > 0.0 {
            for (drift, reach) in self.offset.drift.iter_mut().zip(&self.reach) {
                *drift += relative * reach;
            }
        }
    }

    pub fn into_op(mut self) -> Op {
        self.collect_beyond(1);
        // Scaling the constants to integers rounds each at most four times, by half an epsilon.
        for (reach, bias) in self.reach.iter_mut().zip(&self.offset.bias) {
            *reach += bias.abs();
        }
        self.roundings = 2;
        self.count_roundings();
        Op::Linear { terms: self.terms, offset: Arc::new(self.offset) }
    }
}

fn term_count(terms: &[Term]) -> usize {
    terms.iter().map(|term| term.map.term_count()).fold(0, usize::saturating_add)
}

/// One source's terms in fewer, and the most roundings that this cost a coefficient.
fn collect_source(group: &[Term], per_source: usize) -> (Vec<Term>, usize) {
    let mut like: Vec<Term> = Vec::new();
    for term in group {
        let same = |other: &&mut Term| other.map.wiring == term.map.wiring;
        match like.iter_mut().take(MAX_TERMS).find(same) {
            Some(other) => other.gain += term.gain,
            None => like.push(term.clone()),
        }
    }
    let roundings = group.len() - like.len();
    if like.len() <= per_source || term_count(&like) > SMALL.max(TERMS_PER_SOURCE * like.len()) {
        return (like, roundings);
    }
    let entries = like.iter().flat_map(|term| {
        term.map.entries().iter().map(|&entry| Entry { factor: entry.factor * term.gain, ..entry })
    });
    let merged = Map::merge(entries.collect(), group[0].map.widths);
    (
        vec![Term { source: group[0].source, map: merged.map, gain: 1.0 }],
        roundings + merged.summands,
    )
}
