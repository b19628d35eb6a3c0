//! The least scale for a sum at which each term's constants are exact, or precise enough.

use itertools::Itertools;

use super::program::{Program, Term};

/// Absorbing a constant into the scale makes later sums inexact, so it must save this factor.
const WORTH_ABSORBING: f64 = 16.0;
/// The terms whose scales are tried for the result, the most demanding first.
const ANCHORS: usize = 3;

/// What one term asks of the result's scale.
struct Demand {
    source: f64,
    /// Its constants are exact at whole multiples of this scale.
    exact: f64,
    /// They may be rounded at any scale from this one up.
    rounded: f64,
}

/// `precisions[t]` is the least ratio of the result's scale to that of term `t` at which rounding
/// is harmless. The result is at least `floor`.
pub fn sum_scale(
    program: &Program,
    terms: &[Term],
    precisions: impl Iterator<Item = f64>,
    floor: f64,
) -> f64 {
    let demands = terms.iter().zip(precisions).map(|(term, precision)| {
        let source = program.values[term.source].scale;
        Demand {
            source,
            exact: source / (term.gain.abs() * term.map.unit()),
            rounded: source * precision,
        }
    });
    let demands = demands.collect_vec();
    // The least `base · 2^j` that meets every demand.
    let least_from = |base: f64| {
        let asked = demands.iter().map(|demand| {
            doublings_until_whole(base / demand.exact).min(doublings(demand.rounded / base))
        });
        libm::scalbn(base, asked.fold(doublings(floor / base), i32::max))
    };
    let least = |demand: &&Demand| demand.exact.min(demand.rounded);
    let anchors = demands.iter().sorted_by(|a, b| least(b).total_cmp(&least(a))).take(ANCHORS);
    let (mut kept, mut absorbed) = (f64::INFINITY, f64::INFINITY);
    for anchor in anchors {
        kept = kept.min(least_from(anchor.source));
        absorbed =
            absorbed.min(if anchor.exact.is_normal() { least_from(anchor.exact) } else { kept });
    }
    match terms {
        [] => least_from(1.0),
        _ if absorbed * WORTH_ABSORBING < kept => absorbed,
        _ => kept,
    }
}

/// The least `j` with `2^j ≥ ratio`.
pub fn doublings(ratio: f64) -> i32 {
    libm::log2(ratio).ceil() as i32
}

/// The least `j` that makes `ratio · 2^j` whole, overlooking its last two bits as rounding.
fn doublings_until_whole(ratio: f64) -> i32 {
    if !ratio.is_normal() {
        return i32::MAX;
    }
    let (fraction, exponent) = libm::frexp(ratio);
    let significand = libm::scalbn(fraction, 51).round() as u64;
    51 - exponent - significand.trailing_zeros() as i32
}
