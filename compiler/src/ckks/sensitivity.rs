//! Estimates how much of the outputs' error budget an error at each value would use.
//!
//! This steers the choice of scales and proves nothing: the error analysis checks the result.

use super::map::Entry;
use super::program::{Op, Program};

/// Keeps scales finite. A value this sensitive fails the error analysis at any scale.
const EXTREME: f64 = 1e120;

#[derive(Clone, Default)]
pub struct Sensitivity {
    /// The share of the budget used by an error of 1 in every element.
    pub value: f64,
    /// For each term of a sum, the share used by rounding its constants to whole numbers.
    pub terms: Vec<f64>,
}

/// One for each value of a fused program, given the error that each output can afford.
pub fn sensitivities(program: &Program, budgets: &[f64]) -> Vec<Sensitivity> {
    let values = &program.values;
    let mut shares: Vec<Vec<f64>> = values.iter().map(|value| vec![0.0; value.width()]).collect();
    for (&id, budget) in program.outputs.iter().zip(budgets) {
        let each = 1.0 / (budget * values[id].width() as f64);
        shares[id].iter_mut().for_each(|share| *share += each);
    }
    let mut found = vec![Sensitivity::default(); values.len()];
    for (id, value) in values.iter().enumerate().rev() {
        let own: Vec<f64> =
            std::mem::take(&mut shares[id]).iter().map(|share| share.min(EXTREME)).collect();
        found[id].value = own.iter().sum::<f64>().max(1.0 / EXTREME);
        match value.op {
            Op::Linear { ref terms, .. } => {
                for term in terms {
                    let (magnitudes, mut exposure) = (&values[term.source].real.magnitudes, 0.0);
                    term.map.wiring.for_each(|Entry { to, from, factor }| {
                        shares[term.source][from] += own[to] * (factor * term.gain).abs();
                        exposure += if factor == 0.0 { 0.0 } else { own[to] * magnitudes[from] };
                    });
                    found[id].terms.push(exposure / 2.0);
                }
            }
            Op::Product(left, right) => {
                // The other factor is as large as its own error, even where its range is tiny.
                let tolerated = 1.0 / found[id].value.sqrt();
                for (factor, other) in [(left, right), (right, left)] {
                    let gains = own.iter().zip(&values[other].real.magnitudes);
                    for (share, (own, magnitude)) in shares[factor].iter_mut().zip(gains) {
                        *share += own * magnitude.max(tolerated);
                    }
                }
            }
            _ => {}
        }
    }
    found
}
