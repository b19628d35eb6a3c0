//! Finds the cheapest ring, placement and scales that pass the error analysis.
//!
//! Every pair of ring and placement starts with too little caution, so its cost is an underestimate.
//! The cheapest is analysed. If it fails, it comes back with as much more caution as it lacked.

use itertools::{Itertools, iproduct};

use super::assemble::{Problem, Recipe, Style, assemble};
use super::budget::Budget;
use super::cost::cost;
use super::errors::output_errors;
use super::moduli::Excess;
use super::placement::placements;
use super::primes::{MAX_PRIME_BITS, Primes};
use super::program::{Op, Program, greatest};
use super::sensitivity::sensitivities;
use super::{LOG_DEGREES, Schedule};

const FIRST_CAUTION: f64 = 0.25;
/// The factor by which caution grows. Errors multiply each other, so a wide miss overstates it.
const GROWTH: (f64, f64) = (1.2, 256.0);
const MAX_ATTEMPTS: usize = 24;
/// A program with more values tries fewer styles.
const THOROUGH_VALUES: usize = 400;

struct Candidate<'a> {
    recipe: Recipe<'a>,
    attempts: usize,
    program: Program,
    cost: f64,
}

struct Search<'a> {
    problem: Problem<'a>,
    styles: Vec<Style>,
    primes: Primes,
    /// The nearest miss in the largest ring.
    excess: Option<Excess>,
}

/// The scheduled program and each output's error. Without an [`Excess`], the scales never sufficed.
pub fn search(
    fused: &Program,
    schedule: Schedule,

    budgets: &[Budget],
) -> Result<(Program, Vec<f64>), Option<Excess>> {
    let spare = budgets.iter().map(Budget::spare).collect_vec();
    let mut is_factor = vec![false; fused.values.len()];
    for value in fused.values.iter().filter(|value| matches!(value.op, Op::Product(..))) {
        value.op.operands().for_each(|operand| is_factor[operand] = true);
    }
    let styles = styles(fused.values.len(), is_factor.contains(&true));
    let problem =
        Problem { fused, sensitivities: sensitivities(fused, &spare), is_factor, budgets };
    let style = styles[0];
    let mut search = Search { problem, styles, primes: Primes::default(), excess: None };

    let placements = placements(fused, schedule);
    let recipes = iproduct!(LOG_DEGREES, &placements).map(|(log_degree, placement)| Recipe {
        log_degree,
        placement,
        caution: FIRST_CAUTION,
        style,
    });
    let mut open = recipes.filter_map(|recipe| search.in_best_style(recipe, 0)).collect_vec();
    while let Some(best) = open.iter().position_min_by(|a, b| a.cost.total_cmp(&b.cost)) {
        let Candidate { mut recipe, attempts, program, .. } = open.remove(best);
        let errors = output_errors(&program);
        if errors
            .iter()
            .zip(budgets)
            .all(|(&error, budget)| error + budget.rounding() <= budget.within)
        {
            return Ok((program, errors));
        }
        let misses = errors
            .iter()
            .zip(budgets)
            .map(|(error, budget)| (error - budget.floats) / budget.spare());
        recipe.caution *= greatest(&misses.collect_vec()).clamp(GROWTH.0, GROWTH.1);
        if attempts < MAX_ATTEMPTS {
            open.extend(search.in_best_style(recipe, attempts + 1));
        }
    }
    Err(search.excess)
}

fn styles(values: usize, has_products: bool) -> Vec<Style> {
    let style = |(prime_bits, (most_primes, round_up), trim_operands)| Style {
        prime_bits,
        most_primes,
        round_up,
        trim_operands,
    };
    const ANY: usize = 32;
    if !has_products {
        return vec![style((MAX_PRIME_BITS, (0, 0.0), false))];
    }
    if values > THOROUGH_VALUES {
        return iproduct!([MAX_PRIME_BITS, 41], [(ANY, 0.3)], [false, true]).map(style).collect();
    }
    let roundings = [(1, 0.0), (ANY, 0.0), (ANY, 0.3), (ANY, 0.6)];
    iproduct!([MAX_PRIME_BITS, 46, 44, 42, 40, 39, 37], roundings, [false, true])
        .map(style)
        .collect()
}

impl Search<'_> {
    fn in_best_style<'a>(&mut self, recipe: Recipe<'a>, attempts: usize) -> Option<Candidate<'a>> {
        let mut best: Option<Candidate> = None;
        for &style in &self.styles {
            let recipe = Recipe { style, ..recipe };
            match assemble(&self.problem, recipe, &mut self.primes) {
                Ok(program) => {
                    let cost = cost(&program);
                    if best.as_ref().is_none_or(|best| cost < best.cost) {
                        best = Some(Candidate { recipe, attempts, program, cost });
                    }
                }
                Err(Some(excess)) if recipe.log_degree == *LOG_DEGREES.end() => {
                    let rank = |excess: &Excess| (!excess.complete, excess.bits);
                    self.excess = self.excess.take().into_iter().chain([excess]).min_by_key(rank);
                }
                Err(_) => {}
            }
        }
        best
    }
}
