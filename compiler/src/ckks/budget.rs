//! Divides each output's `within` between rounding, f64 and noise.

use itertools::izip;

use super::errors::float_errors;
use super::program::Program;
use super::refusal;
use super::validate::MAX_DECIMALS;
use crate::ranges::Ranges;
use crate::{Diagnostic, ir};

/// A finer bound would take scales past the range of f64.
const FINEST_WITHIN: f64 = 1e-100;
/// Rounding may take half of `within`, and noise needs some of the rest.
const MOST_FOR_FLOATS: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Budget {
    pub within: f64,
    /// Results are rounded to this many places, to hide the noise.
    pub decimals: i32,
    /// Spent on f64, whatever the scales.
    pub floats: f64,
}

/// Rounds to the fewest places that take no more than half of `within`. Refuses a bound of which
/// f64 alone would take too much.
pub fn budgets(
    source: &ir::Program,
    ranges: &Ranges,
    fused: &Program,
) -> Result<Vec<Budget>, Diagnostic> {
    let outputs = izip!(
        &source.signature.outputs,
        &fused.outputs,
        ranges.within(source),
        float_errors(fused)
    );
    let budget = |(output, &id, within, floats): (&ir::Output, &usize, f64, f64)| {
        let least = (floats / MOST_FOR_FLOATS).max(FINEST_WITHIN);
        if within < least {
            return Err(refusal::too_precise(&output.name, &fused.values[id].real, within, least));
        }
        let decimals = ((-libm::log10(within) - 1e-9).ceil() as i32).max(-(MAX_DECIMALS as i32));
        Ok(Budget { within, decimals, floats })
    };
    outputs.map(budget).collect()
}

impl Budget {
    /// How far rounding can move a result.
    pub fn rounding(&self) -> f64 {
        libm::exp10(-f64::from(self.decimals)) / 2.0
    }

    /// What is left for noise and rounded constants.
    pub fn spare(&self) -> f64 {
        self.within - self.rounding() - self.floats
    }

    /// One more decimal place. It leaves noise up to twice the room, and hides less of it.
    pub fn finer(&self) -> Self {
        Self { decimals: self.decimals + 1, ..*self }
    }
}
