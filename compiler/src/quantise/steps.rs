//! Chooses the steps of a value that its user needs as one integer node.

use itertools::{Itertools, izip};

use super::builder::{Builder, Built, signed};
use super::extent::{Extent, exponent, greatest, power, power_above};
use super::realise::{WIDEST, finer};
use super::value::{Fixed, Value};
use super::{LIMB_BITS, Mode};

/// A column is seen far less often than a whole value, so its own step gets more headroom.
pub const COLUMN_HEADROOM: f64 = 1.5;
/// This share of a calibrated extent is enough, where the rest would take another bit.
const ENOUGH_HEADROOM: f64 = 0.9;
/// In a calibrated circuit, columns' steps differ by at most so many bits. The next matrix loses
/// as many in its smallest weights.
const COLUMN_SPREAD: i32 = 4;
/// A difference of so many bits between columns is not worth a product with a constant.
const IGNORED_SPREAD: i32 = 3;
/// Rounding noise above this share of a typical entry calls for a second limb.
const TOLERATED_NOISE: f64 = 1.0 / 1024.0;
/// The noise of a value that has one. Less would leave fewer bits for the next product's factors.
const WIDE_NOISE: f64 = TOLERATED_NOISE / 3.0;
/// Thousands of squares of such values can still be added up.
const WIDE_BITS: u32 = 24;
const FINEST_STEP: f64 = 1e-70;

/// What a user can take.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// Each run of so many columns has one step.
    pub run: usize,
    /// Whether steps may be negative.
    pub any_sign: bool,
    /// Whether offsets may be other than zero.
    pub any_offset: bool,
    /// A magnitude of more bits has to be rescaled.
    pub limit: u32,
    /// The precision, with the sign.
    pub bits: u32,
}

impl Need {
    /// For an operand of a product.
    pub fn factor(mode: Mode) -> Self {
        Self { any_sign: true, ..Self::positive(mode).limit(mode.operand_bits()) }
    }

    /// For a user that keeps order and zero, and takes any width.
    pub fn positive(mode: Mode) -> Self {
        Self { run: 1, any_sign: false, any_offset: false, limit: WIDEST - 1, bits: mode.bits() }
    }

    pub fn in_runs(self, run: usize) -> Self {
        Self { run, any_sign: self.any_sign && run == 1, ..self }
    }

    pub fn any_offset(self) -> Self {
        Self { any_offset: true, ..self }
    }

    pub fn limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

impl Builder<'_> {
    /// The value as one node, rescaled only if it is too wide as it stands.
    pub fn fix(&mut self, value: &Value, extent: &Extent, need: Need) -> Built<Fixed> {
        let zeros = vec![0.0; value.width()];
        let centres = if need.any_offset { &extent.centres } else { &zeros };
        let wanted = self.resolution(value, extent, centres, need);
        let natural = self.natural_steps(value, need);
        let (steps, bits) = self.coarse_steps(natural.as_deref(), &wanted, extent, need);

        let origins = if need.any_offset { &value.offsets } else { &zeros };
        let tolerances = izip!(&wanted, &steps).map(|(wanted, step)| match self.mode {
            Mode::Calibrated => step.abs().max(extent.typical * TOLERATED_NOISE * 12f64.sqrt()),
            Mode::Bounded { .. } => step.abs().min(2.0 * wanted),
        });
        let tolerances = tolerances.collect_vec();
        for (base, is_natural) in natural.iter().map(|it| (it, true)).chain([(&steps, false)]) {
            let room = need.limit as i32 - self.reach_bits(value, base, origins);
            if let Some((shift, _)) = self.least_shift(value, [base, origins, &tolerances], room) {
                // Whoever takes a wide value commits whole limbs, so factors may as well fill them.
                let is_wide = !is_natural && need.limit > 2 * LIMB_BITS;
                let shift = if is_wide { shift.max(LIMB_BITS.min(room as u32)) } else { shift };
                return self.realise(value, &finer(base, shift as i32), origins, 0);
            }
        }
        // A later user can move such an offset into the node without an error.
        let origins = izip!(centres, &steps).map(|(centre, step)| (centre / step).round() * step);
        self.round(value, &steps, &origins.collect_vec(), signed(bits))
    }

    /// The least steps at which the extent fits the bits, on either side of the origins.
    pub fn resolution(
        &self,
        value: &Value,
        extent: &Extent,
        origins: &[f64],
        need: Need,
    ) -> Vec<f64> {
        let levels = power(need.bits as i32 - 1) - 2.0;
        let columns = izip!(&extent.ranges, origins, self.reach(value, origins));
        let steps = columns.map(|(range, origin, reach)| {
            let radius = (range.high - origin).max(origin - range.low);
            // The sum must still fit after a second limb has been added.
            (radius / levels).max(reach / power((WIDEST - 2 - (WIDE_BITS - LIMB_BITS)) as i32))
        });
        let steps = steps.collect_vec();
        // A column that is always zero can have any step.
        let spare = greatest(steps.iter().copied());
        let spare = if spare > 0.0 { spare } else { 1.0 };
        let of_run = |run: &[f64]| {
            let step = greatest(run.iter().copied());
            vec![if step > 0.0 { step.max(FINEST_STEP) } else { spare }; run.len()]
        };
        steps.chunks(need.run).flat_map(of_run).collect()
    }

    /// The steps at which the largest node in the sum needs no factor. A node that only repeats a
    /// narrow one is cheap to rescale, so the others come first.
    pub fn natural_steps(&self, value: &Value, need: Need) -> Option<Vec<f64>> {
        let nodes = value.terms.iter().filter_map(|term| Some((term, term.node()?)));
        let mut terms = nodes.min_set_by_key(|&(_, node)| self.repeated(node).is_some());
        terms.sort_by_cached_key(|(term, _)| greatest(self.term_reach(term)).to_bits());
        let mut steps = vec![f64::INFINITY; value.width()];
        for (term, node) in terms {
            for (step, &gain, magnitude) in izip!(&mut steps, &term.gains, self.magnitudes(node)) {
                if gain.abs() >= FINEST_STEP && magnitude > 0.0 {
                    *step = if need.any_sign { gain } else { gain.abs() };
                }
            }
        }
        let finest =
            |steps: &[f64]| steps.iter().copied().min_by(|a, b| a.abs().total_cmp(&b.abs()));
        let spare = finest(&steps).filter(|step| step.is_finite())?;
        let of_run = |run: &[f64]| {
            vec![finest(run).filter(|step| step.is_finite()).unwrap_or(spare); run.len()]
        };
        Some(steps.chunks(need.run).flat_map(of_run).collect())
    }

    /// The steps and bits of a rescaled value, from the least steps that would hold it.
    pub fn coarse_steps(
        &self,
        natural: Option<&[f64]>,
        wanted: &[f64],
        extent: &Extent,
        need: Need,
    ) -> (Vec<f64>, u32) {
        if self.mode != Mode::Calibrated || need.bits > LIMB_BITS {
            let steps = match natural {
                Some(natural) => aligned(natural, wanted),
                None => wanted.iter().map(|&step| power_above(step)).collect(),
            };
            return (steps, need.bits);
        }
        let steps = match natural {
            // Steps for each column would take a product with a constant, and products have such
            // long tails that single columns would saturate.
            Some(natural) => {
                shared(natural, &wanted.iter().map(|step| step * ENOUGH_HEADROOM).collect_vec())
            }
            None if need.run > 1 => wanted.iter().map(|&step| power_above(step)).collect(),
            None => per_column(wanted),
        };
        let energy = steps.iter().map(|step| step * step).sum::<f64>() / steps.len() as f64;
        let noise = (energy / 12.0).sqrt() / extent.typical;
        if extent.typical == 0.0 || noise <= TOLERATED_NOISE {
            return (steps, need.bits);
        }
        (finer(&steps, exponent(noise / WIDE_NOISE).min((WIDE_BITS - need.bits) as i32)), WIDE_BITS)
    }
}

/// A calibrated value's own step for each column.
pub fn per_column(wanted: &[f64]) -> Vec<f64> {
    let floor = greatest(wanted.iter().copied()) / power(COLUMN_SPREAD);
    wanted.iter().map(|step| (step * COLUMN_HEADROOM).max(floor)).collect()
}

/// `natural` times the least powers of two that reach `wanted`: one power, if they are close.
pub fn aligned(natural: &[f64], wanted: &[f64]) -> Vec<f64> {
    let own = izip!(natural, wanted).map(|(natural, it)| natural * power_above(it / natural.abs()));
    let (own, shared) = (own.collect_vec(), shared(natural, wanted));
    let is_close = izip!(&own, &shared).all(|(own, shared)| shared / own <= power(IGNORED_SPREAD));
    if is_close { shared } else { own }
}

/// `natural` times the least power of two that reaches all of `wanted`.
pub fn shared(natural: &[f64], wanted: &[f64]) -> Vec<f64> {
    finer(natural, -exponent(greatest(izip!(natural, wanted).map(|(natural, it)| it / natural))))
}
