//! A real node's value while it is being translated: a sum that has not been computed yet.

use std::rc::Rc;

use itertools::izip;

use super::matrices::Product;
use crate::rowwise::{Domain, Id};

/// In each column, the exact value is within `error` of `Σ gain · source + offset`.
///
/// Errors mean nothing in a calibrated circuit, where values may saturate.
#[derive(Clone)]
pub struct Value {
    pub domain: Domain,
    pub terms: Vec<Term>,
    pub offsets: Vec<f64>,
    pub errors: Vec<f64>,
}

#[derive(Clone)]
pub struct Term {
    pub source: Source,
    pub gains: Vec<f64>,
}

/// A matrix is converted only when its user has chosen a scale, which then costs nothing.
#[derive(Clone)]
pub enum Source {
    Node(Id),
    /// Some rows of a product with a real matrix.
    Product {
        product: Rc<Product>,
        rows: Vec<usize>,
    },
    /// A real matrix's row, whose entries are at most `magnitude`.
    Embed {
        matrix: usize,
        column: usize,
        magnitude: f64,
    },
}

/// In each column, the exact value is within `error` of `step · node + offset`.
#[derive(Clone)]
pub struct Fixed {
    pub node: Id,
    pub steps: Vec<f64>,
    pub offsets: Vec<f64>,
    pub errors: Vec<f64>,
}

impl Term {
    pub fn node(&self) -> Option<Id> {
        if let Source::Node(node) = self.source { Some(node) } else { None }
    }
}

impl Fixed {
    pub fn new(node: Id, steps: Vec<f64>, errors: Vec<f64>) -> Self {
        Self { node, offsets: vec![0.0; steps.len()], steps, errors }
    }

    pub fn value(self, domain: Domain) -> Value {
        let terms = vec![Term { source: Source::Node(self.node), gains: self.steps }];
        Value { domain, terms, offsets: self.offsets, errors: self.errors }
    }
}

impl Value {
    pub fn constant(domain: Domain, offsets: Vec<f64>) -> Self {
        Self { domain, terms: Vec::new(), errors: vec![0.0; offsets.len()], offsets }
    }

    pub fn width(&self) -> usize {
        self.offsets.len()
    }

    pub fn has_matrix(&self) -> bool {
        self.terms.iter().any(|term| term.node().is_none())
    }

    /// Multiplies each column by its factor.
    pub fn scaled(mut self, factor: impl Fn(usize) -> f64) -> Self {
        let gains = self.terms.iter_mut().map(|term| &mut term.gains);
        for list in gains.chain([&mut self.offsets]) {
            list.iter_mut().enumerate().for_each(|(column, entry)| *entry *= factor(column));
        }
        self.errors.iter_mut().enumerate().for_each(|(at, error)| *error *= factor(at).abs());
        self.without_zero_terms()
    }

    pub fn plus(mut self, other: Self) -> Self {
        let add = |to: &mut [f64], from: &[f64]| izip!(to, from).for_each(|(to, from)| *to += from);
        add(&mut self.offsets, &other.offsets);
        add(&mut self.errors, &other.errors);
        for term in other.terms {
            let same = |old: &&mut Term| old.node().is_some() && old.node() == term.node();
            match self.terms.iter_mut().find(same) {
                Some(old) => add(&mut old.gains, &term.gains),
                None => self.terms.push(term),
            }
        }
        self.without_zero_terms()
    }

    fn without_zero_terms(mut self) -> Self {
        self.terms.retain(|term| term.gains.iter().any(|&gain| gain != 0.0));
        self
    }
}

pub fn pick<T: Copy>(entries: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| entries[position]).collect()
}
