//! Intervals of the operations that are no polynomials.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::{Div, Mul};

use super::Interval;
use crate::rowwise::Function;

/// Far above the relative error of `libm`, and of the functions that are built from it.
const SLACK: f64 = 1e-12;

impl Interval {
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// Holds `function` of every point of this interval at which it is defined.
    pub fn apply(self, function: Function) -> Self {
        let least = if matches!(function, Function::Sqrt | Function::Log) { 0.0 } else { f64::MIN };
        let ends = [self.low, self.high].map(|x| function.apply(x.clamp(least, f64::MAX)));
        let mut image: Self = ends.into_iter().map(Self::point).collect();
        match function {
            Function::Sin => image = self.wave(image, FRAC_PI_2),
            Function::Cos => image = self.wave(image, 0.0),
            Function::Gelu | Function::GeluTanh if self.meets(-0.76, -0.74) => image.low = -0.17005,
            Function::Silu if self.meets(-1.29, -1.27) => image.low = -0.27847,
            _ => {}
        }
        if !matches!(function, Function::Relu | Function::Floor) {
            // Scaling keeps each end's sign, and so keeps a root or an exponential from below zero.
            image.low = image.low.min(f64::MAX) * (1.0 - SLACK.copysign(image.low));
            image.high = image.high.max(f64::MIN) * (1.0 + SLACK.copysign(image.high));
        }
        let is_bounded = matches!(
            function,
            Function::Sin | Function::Cos | Function::Tanh | Function::Sigmoid | Function::Erf
        );
        match self.magnitude() {
            _ if is_bounded => Self { low: image.low.max(-1.0), high: image.high.min(1.0) },
            f64::INFINITY if function == Function::Floor => Self::ALL,
            _ if self.high == f64::INFINITY => Self { high: f64::INFINITY, ..image },
            _ => image,
        }
    }

    fn meets(self, low: f64, high: f64) -> bool {
        self.intersect(Self { low, high }).is_some()
    }

    /// Adds to `image` each crest and trough in range, of a wave with a crest at `crest`.
    fn wave(self, image: Self, crest: f64) -> Self {
        let margin = SLACK * (1.0 + self.magnitude());
        let passes = |at: f64| {
            ((self.high + margin - at) / TAU).floor() >= ((self.low - margin - at) / TAU).ceil()
        };
        Self {
            low: if passes(crest + PI) { -1.0 } else { image.low },
            high: if passes(crest) { 1.0 } else { image.high },
        }
    }
}

/// Unbounded if the divisor may be zero.
impl Div for Interval {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        if divisor.contains(0.0) {
            return Self::ALL;
        }
        let (low, high) = (divisor.high.recip().next_down(), divisor.low.recip().next_up());
        self.mul(Self { low, high })
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::ir::FUNCTIONS;

    #[test]
    fn an_image_holds_every_sample_and_little_more() {
        let mut rng = StdRng::seed_from_u64(1);
        for &(name, function) in FUNCTIONS.iter().cycle().take(200 * FUNCTIONS.len()) {
            let least = if matches!(name, "sqrt" | "log") { 0.01 } else { -8.0 };
            let (low, width) = (rng.random_range(least..8.0), rng.random_range(0.0..7.0));
            let samples =
                (0..=500).map(|step| function.apply(low + width * f64::from(step) / 500.0));
            let seen: Interval = samples.map(Interval::point).collect();
            let image = Interval { low, high: low + width }.apply(function);
            assert_eq!(image.hull(seen), image, "{name} from {low}");
            assert!(image.width() < seen.width() + 1e-3, "{name} from {low}: {image}, {seen}");
        }
    }

    #[test]
    fn unbounded_operands_give_no_nan() {
        for &(name, function) in
            FUNCTIONS.iter().filter(|(name, _)| !matches!(*name, "sqrt" | "log"))
        {
            let image = Interval::ALL.apply(function);
            assert!([-1e6, 0.0, 9.0].iter().all(|&x| image.contains(function.apply(x))), "{name}");
        }
        let quotient = Interval::point(1.0) / Interval { low: 2.0, high: f64::INFINITY };
        assert!(quotient.contains(0.0) && quotient.contains(0.5) && quotient.high < 0.51);
    }
}
