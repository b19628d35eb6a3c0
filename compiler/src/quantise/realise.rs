//! Computes a lazy value as an integer node, at steps that are already chosen.
//!
//! Terms need whole factors, and weights need enough bits. So the sum is formed at steps that are
//! finer by a power of two, and one shift takes it back.

use itertools::{Itertools, izip};

use super::LIMB_BITS;
use super::builder::{Builder, Built, Multiple, signed};
use super::extent::{exponent, greatest, power};
use super::value::{Fixed, Source, Term, Value};
use crate::rowwise::{Id, Quantiser};

/// The longest magnitude that is planned for. It leaves a bit for rounding.
pub const WIDEST: u32 = 60;
/// Covers the rounding of gains and offsets in `f64`, as a share of the terms' magnitudes.
const FLOATING_ERROR: f64 = 8.0 * f64::EPSILON;

impl Builder<'_> {
    /// For each column, a bound on the term that also holds for the integers that will compute it.
    pub fn term_reach(&self, term: &Term) -> Vec<f64> {
        let magnitudes = match &term.source {
            &Source::Node(node) => self.magnitudes(node),
            Source::Product { product, rows } => {
                let input = product.largest_input();
                rows.iter().map(|&row| product.norms[row] * input).collect()
            }
            &Source::Embed { magnitude, .. } => vec![magnitude; term.gains.len()],
        };
        izip!(magnitudes, &term.gains).map(|(magnitude, gain)| magnitude * gain.abs()).collect()
    }

    /// For each column, a bound on the magnitudes of the terms and the offset together.
    pub fn reach(&self, value: &Value, origins: &[f64]) -> Vec<f64> {
        let mut reach = izip!(&value.offsets, origins).map(|(a, b)| (a - b).abs()).collect_vec();
        for term in &value.terms {
            izip!(&mut reach, self.term_reach(term)).for_each(|(reach, term)| *reach += term);
        }
        reach
    }

    /// The bits of the greatest integer that the sum can give at these steps.
    pub fn reach_bits(&self, value: &Value, steps: &[f64], origins: &[f64]) -> i32 {
        let reach = izip!(self.reach(value, origins), steps).map(|(reach, step)| reach / step);
        exponent(greatest(reach).max(1.0))
    }

    pub fn with_floating_error(&self, mut value: Value) -> Value {
        let reach = self.reach(&value, &vec![0.0; value.width()]);
        for (error, reach) in izip!(&mut value.errors, reach) {
            *error += FLOATING_ERROR * (*error + reach);
        }
        value
    }

    /// The least shift, up to `most`, at which no part of the sum is off by more than half its
    /// `tolerance`. The flag tells whether the terms are then exact.
    pub fn least_shift(
        &self,
        value: &Value,
        [steps, origins, tolerances]: [&[f64]; 3],
        most: i32,
    ) -> Option<(u32, bool)> {
        let magnitudes = |term: &Term| term.node().map(|node| self.magnitudes(node));
        let magnitudes = value.terms.iter().map(magnitudes).collect_vec();
        // Each error is a share of what is tolerated.
        let shares = |fine: &[f64], error: &dyn Fn(usize) -> f64| {
            greatest((0..fine.len()).map(|at| 2.0 * error(at) * fine[at] / tolerances[at]))
        };
        let term_share = |term: &Term, magnitudes: &Option<Vec<f64>>, fine: &[f64]| {
            let factor = |at: usize| term.gains[at] / fine[at];
            match (&term.source, magnitudes) {
                (&Source::Node(node), Some(magnitudes)) => {
                    let share = shares(fine, &|at| misfit(factor(at)) * magnitudes[at]);
                    let is_cheap =
                        self.repeated(node).is_some() && (0..fine.len()).map(factor).all_equal();
                    if is_cheap { share.min(shares(fine, &|_| 0.5)) } else { share }
                }
                (Source::Product { product, .. }, _) => shares(fine, &|_| product.rounding),
                _ => shares(fine, &|_| 0.5),
            }
        };
        (0..=most).find_map(|shift| {
            let fine = finer(steps, shift);
            let offset = shares(&fine, &|at| misfit((value.offsets[at] - origins[at]) / fine[at]));
            let terms = izip!(&value.terms, &magnitudes);
            let terms = greatest(terms.map(|(term, it)| term_share(term, it, &fine)));
            (offset.max(terms) <= 1.0).then_some((shift as u32, terms == 0.0))
        })
    }

    /// The shift for a sum that a quantiser will take back to `steps`.
    pub fn shift_for(&self, value: &Value, steps: &[f64], origins: &[f64]) -> u32 {
        let room = (WIDEST as i32 - self.reach_bits(value, steps, origins)).max(0);
        match self.least_shift(value, [steps, origins, steps], room) {
            Some((shift, true)) => shift,
            // The remainder fills whole limbs, so these bits are free.
            Some((shift, false)) => shift.next_multiple_of(LIMB_BITS).min(room as u32),
            None => room as u32,
        }
    }

    /// The value less its origins in whole steps, plus `bias`.
    pub fn realise(
        &mut self,
        value: &Value,
        steps: &[f64],
        origins: &[f64],
        bias: i64,
    ) -> Built<Fixed> {
        let constants = izip!(&value.offsets, origins, steps);
        let constants = constants.map(|(offset, origin, step)| (offset - origin) / step);
        let constants = constants.collect_vec();
        let mut missed = constants.iter().map(|&constant| misfit(constant)).collect_vec();
        let mut terms = Vec::new();
        for term in &value.terms {
            let factors = izip!(&term.gains, steps).map(|(gain, step)| gain / step).collect_vec();
            let (parts, errors) = match &term.source {
                &Source::Node(node) => self.scale(node, &factors).map(|it| (vec![it.0], it.1))?,
                Source::Product { product, rows } => self.product(product, rows, &factors)?,
                &Source::Embed { matrix, column, .. } => {
                    (vec![(1, self.embedding(matrix, column, &factors)?)], Vec::new())
                }
            };
            terms.extend(parts);
            izip!(&mut missed, errors).for_each(|(missed, error)| *missed += error);
        }
        let constants = constants.iter().map(|it| (it.round() as i64).saturating_add(bias));
        let node = self.sum(&terms, &constants.collect_vec(), value.domain)?;
        let errors = izip!(self.with_floating_error(value.clone()).errors, missed, steps);
        let errors = errors.map(|(error, missed, step)| error + missed * step.abs()).collect();
        Ok(Fixed { node, steps: steps.into(), offsets: origins.into(), errors })
    }

    /// A node whose quotient by `2^shift` is the value in the nearest whole steps. The errors are
    /// those of that quotient.
    pub fn before_shift(
        &mut self,
        value: &Value,
        steps: &[f64],
        origins: &[f64],
    ) -> Built<(Fixed, u32)> {
        let shift = self.shift_for(value, steps, origins);
        let mut fixed = self.realise(value, &finer(steps, shift as i32), origins, half(shift))?;
        if shift > 0 {
            izip!(&mut fixed.errors, steps).for_each(|(error, step)| *error += step.abs() / 2.0);
        }
        Ok((Fixed { steps: steps.into(), ..fixed }, shift))
    }

    /// The value in whole steps, saturated to `range`. Where the exact value lies in that range,
    /// saturation can only bring the result nearer to it.
    pub fn round(
        &mut self,
        value: &Value,
        steps: &[f64],
        origins: &[f64],
        range: Quantiser,
    ) -> Built<Fixed> {
        let (mut fixed, shift) = self.before_shift(value, steps, origins)?;
        if shift > 0 || !self.holds(fixed.node, range) {
            fixed.node = self.rescale(fixed.node, Quantiser { shift, ..range })?;
        }
        Ok(fixed)
    }

    /// `node` times real factors, as a term of a sum, and each column's error.
    fn scale(&mut self, node: Id, factors: &[f64]) -> Built<(Multiple, Vec<f64>)> {
        let magnitudes = self.magnitudes(node);
        let errors = izip!(factors, &magnitudes).map(|(&factor, it)| misfit(factor) * it);
        let errors = errors.collect_vec();
        let worst = greatest(errors.iter().copied());
        let largest = greatest(izip!(factors, &magnitudes).map(|(factor, it)| factor * it));
        let inner = self.repeated(node).filter(|_| factors.iter().all_equal());
        // Rounding the factors is right unless it costs bits that the mode wants to keep.
        let tolerated = if inner.is_some() { 0.0 } else { largest / power(self.kept_bits()) };
        if worst <= tolerated.max(0.5) {
            return Ok((self.times(node, &whole(factors, 0))?, errors));
        }
        let Some(inner) = inner else {
            return self.scale_and_shift(node, factors).map(|(node, errors)| ((1, node), errors));
        };
        let view = self.program.nodes[node].clone();
        let factors = vec![factors[0]; self.program.nodes[inner].width];
        let (inner, errors) = self.scale_and_shift(inner, &factors)?;
        let node = self.push(view.op, &[inner], view.domain, view.width)?;
        Ok(((1, node), vec![greatest(errors); view.width]))
    }

    fn kept_bits(&self) -> i32 {
        self.mode.bits() as i32 - 2
    }

    /// `node` times factors that are too small to be rounded, and each column's error.
    fn scale_and_shift(&mut self, mut node: Id, factors: &[f64]) -> Built<(Id, Vec<f64>)> {
        let width = factors.len();
        // Half of the bits go to the node, and half to the factors.
        let dropped = self.bits(node).saturating_sub(WIDEST / 2 + 6);
        if dropped > 0 {
            node = self.rescale(node, Quantiser { shift: dropped, ..signed(WIDEST / 2 + 7) })?;
        }
        let factors = factors.iter().map(|it| it * power(dropped as i32)).collect_vec();
        let magnitudes = self.magnitudes(node);
        let largest = greatest(izip!(&factors, &magnitudes).map(|(factor, it)| factor * it));
        let result_bits = exponent(largest + 2.0).min(WIDEST as i32) as u32;
        let shift = (self.bits(node) + 1).min(WIDEST - result_bits);
        let fine = self.affine(node, &whole(&factors, shift), half(shift))?;
        let errors = (0..width).map(|at| {
            let rounding = misfit(factors[at] * power(shift as i32)) / power(shift as i32);
            0.5 + rounding * magnitudes[at] + if dropped > 0 { factors[at].abs() } else { 0.0 }
        });
        let bits = (self.bits(fine) + 2).saturating_sub(shift).clamp(2, WIDEST + 2);
        Ok((self.rescale(fine, Quantiser { shift, ..signed(bits) })?, errors.collect()))
    }
}

pub fn finer(steps: &[f64], shift: i32) -> Vec<f64> {
    let scale = power(-shift);
    steps.iter().map(|step| step * scale).collect()
}

fn whole(factors: &[f64], shift: u32) -> Vec<i64> {
    factors.iter().map(|factor| (factor * power(shift as i32)).round() as i64).collect()
}

fn misfit(x: f64) -> f64 {
    (x - x.round()).abs()
}

/// Makes a shift round to the nearest.
fn half(shift: u32) -> i64 {
    (1 << shift) >> 1
}
