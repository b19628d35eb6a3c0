//! The weights that claims put on rows. Every layer of a model asks for the same few, so each is
//! made once.

use std::collections::HashMap;
use std::ops::Index;

use ark_bn254::Fr;
use ark_ff::{AdditiveGroup, Field};
use vhec_compiler::rowwise::{Domain, Layout, Table};
use vhec_core::multilinear::variables_for;

use crate::vectors::{add_scaled, eq_range, scale_runs, scatter};

/// Names a vector among the [`RowWeights`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rows(usize);

impl Rows {
    /// The weight 1 on a single row.
    pub const ONE: Self = Self(0);
}

pub struct RowWeights {
    /// Each with the sum of its entries.
    vectors: Vec<(Vec<Fr>, Fr)>,
    made: HashMap<Recipe, Rows>,
    layout: Layout,
}

#[derive(PartialEq, Eq, Hash)]
enum Recipe {
    Eq(Vec<Fr>, Domain),
    Times(Rows, Rows),
    BeforeSpread(Rows, Domain),
    BeforeSum(Rows),
    OnKeys(Rows, Rows),
    OnIds { rows: Rows, column: usize, height: usize },
}

impl Index<Rows> for RowWeights {
    type Output = [Fr];

    fn index(&self, rows: Rows) -> &[Fr] {
        &self.vectors[rows.0].0
    }
}

impl RowWeights {
    pub fn new(layout: &Layout) -> Self {
        let vectors = vec![(vec![Fr::ONE], Fr::ONE)];
        Self { vectors, made: HashMap::new(), layout: layout.clone() }
    }

    pub fn sum(&self, rows: Rows) -> Fr {
        self.vectors[rows.0].1
    }

    pub fn add(&mut self, weights: Vec<Fr>) -> Rows {
        let sum = weights.iter().sum();
        self.vectors.push((weights, sum));
        Rows(self.vectors.len() - 1)
    }

    fn once(&mut self, recipe: Recipe, make: impl FnOnce(&Self) -> Vec<Fr>) -> Rows {
        let rows = self.made.get(&recipe).copied().unwrap_or_else(|| self.add(make(self)));
        self.made.insert(recipe, rows);
        rows
    }

    /// `eq(point, ·)` on a domain's rows, for as many of the last coordinates as it needs.
    pub fn eq(&mut self, point: &[Fr], domain: Domain) -> Rows {
        let height = self.layout.height(domain);
        let point = &point[point.len() - variables_for(height)..];
        self.once(Recipe::Eq(point.to_vec(), domain), |_| eq_range(point, 0..height))
    }

    pub fn times(&mut self, a: Rows, b: Rows) -> Rows {
        self.once(Recipe::Times(a, b), |weights| scale_runs(&weights[a], &weights[b]))
    }

    /// On [`Domain::Rows`], from weights on the domain that they are spread to.
    pub fn before_spread(&mut self, rows: Rows, domain: Domain) -> Rows {
        self.once(Recipe::BeforeSpread(rows, domain), |weights| {
            let sources = weights.layout.spread(Domain::Rows, domain).into_iter();
            scatter(weights.layout.height(Domain::Rows), sources.zip(weights[rows].iter().copied()))
        })
    }

    /// On pairs, from weights on their sums over keys.
    pub fn before_sum(&mut self, rows: Rows) -> Rows {
        self.once(Recipe::BeforeSum(rows), |weights| {
            weights.layout.pairs().map(|(row, _)| weights[rows][row]).collect()
        })
    }

    /// For each id below `height`, the weights of the rows that have it in an input column.
    pub fn on_ids(
        &mut self,
        rows: Rows,
        inputs: &Table<i64>,
        column: usize,
        height: usize,
    ) -> Rows {
        self.once(Recipe::OnIds { rows, column, height }, |weights| {
            let ids = inputs.rows().map(|row| usize::try_from(row[column]).unwrap_or(height));
            scatter(height, ids.zip(weights[rows].iter().copied()).filter(|&(id, _)| id < height))
        })
    }

    /// For each key, `Σ_row pairs[row, key] · rows[row]`.
    pub fn on_keys(&mut self, pairs: Rows, rows: Rows) -> Rows {
        self.once(Recipe::OnKeys(pairs, rows), |weights| {
            let (mut sums, mut pairs) = (vec![Fr::ZERO; weights[rows].len()], &weights[pairs]);
            for (keys, &weight) in weights.layout.keys().zip(&weights[rows]) {
                let own = pairs.split_off(..keys.len()).unwrap_or_default();
                add_scaled(&mut sums[keys], weight, own);
            }
            sums
        })
    }
}
