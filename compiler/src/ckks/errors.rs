//! Bounds each element's distance from its exact value, as a complex number.
//!
//! Ring arithmetic commutes with reduction modulo Q, and so does a rescale, so a value may wrap on
//! the way. The analysis follows the integer polynomials, and only outputs have to fit the modulus.

use super::map::Entry;
use super::noise::{FFT_ERROR, Noise};
use super::program::{Offset, Op, Program, Term, Value, greatest};

/// Covers the rounding of this analysis itself.
const MARGIN: f64 = 1.0 + 1.0 / 65536.0;

struct Analysis<'a> {
    program: &'a Program,
    noise: Noise,
    round: fn(f64) -> f64,
    errors: Vec<Vec<f64>>,
}

/// Each output's greatest error once decoded, for a scheduled program.
pub fn output_errors(program: &Program) -> Vec<f64> {
    analyse(program, Noise::of_ring(program.log_degree), f64::round)
}

/// The part of each output's error that comes from f64, which no choice of scales can reduce.
pub fn float_errors(program: &Program) -> Vec<f64> {
    analyse(program, Noise::NONE, |exact| exact)
}

fn analyse(program: &Program, noise: Noise, round: fn(f64) -> f64) -> Vec<f64> {
    let mut analysis = Analysis { program, noise, round, errors: Vec::new() };
    for value in &program.values {
        let errors = analysis.of(value);
        analysis.errors.push(errors);
    }
    let decoded = program.outputs.iter().map(|&id| {
        let errors = plus(&analysis.errors[id], &program.values[id], FFT_ERROR, 0.0);
        greatest(&errors) * MARGIN
    });
    decoded.collect()
}

/// Adds an error relative to the value's magnitudes, and noise at its scale.
fn plus(errors: &[f64], value: &Value, relative: f64, noise: f64) -> Vec<f64> {
    let pairs = errors.iter().zip(&value.real.magnitudes);
    pairs.map(|(error, magnitude)| error + relative * magnitude + noise / value.scale).collect()
}

impl Analysis<'_> {
    fn of(&self, value: &Value) -> Vec<f64> {
        let Self { program, noise, errors, .. } = self;
        let components = |of: usize| program.values[of].components;
        match value.op {
            Op::Input(_) => plus(&vec![0.0; value.width()], value, FFT_ERROR, noise.fresh()),
            Op::Linear { ref terms, ref offset } => self.of_sum(terms, offset, value.scale),
            Op::Product(left, right) => {
                let side = |id: usize| program.values[id].real.magnitudes.iter().zip(&errors[id]);
                let product = side(left).zip(side(right)).map(|((a, a_error), (b, b_error))| {
                    a * b_error + b * a_error + a_error * b_error
                });
                // The result's scale is rounded to an f64, here and in a rescale.
                plus(&product.collect::<Vec<_>>(), value, f64::EPSILON / 2.0, 0.0)
            }
            Op::Raise(of) => errors[of].clone(),
            Op::Relinearise(of) => {
                let moduli = program.moduli[..value.primes].iter().map(|&modulus| modulus as f64);
                plus(&errors[of], value, 0.0, noise.key_switch(components(of), moduli))
            }
            Op::Rescale { of, .. } => {
                plus(&errors[of], value, f64::EPSILON / 2.0, noise.rescale(components(of)))
            }
        }
    }

    fn of_sum(&self, terms: &[Term], offset: &Offset, scale: f64) -> Vec<f64> {
        let rounding = |exact: f64| ((self.round)(exact) - exact).abs();
        let mut errors: Vec<f64> = (offset.bias.iter().zip(&offset.drift))
            .map(|(bias, drift)| rounding(bias * scale) / scale + drift)
            .collect();
        let mut squares = vec![0.0; errors.len()];
        for term in terms {
            let source = &self.program.values[term.source];
            let (multiplier, step) = (self.program.multiplier(term, scale), source.scale / scale);
            let is_fresh = matches!(source.op, Op::Input(_));
            term.map.wiring.for_each(|Entry { to, from, factor }| {
                let (exact, magnitude) = (factor * multiplier, source.real.magnitudes[from]);
                let weight = (self.round)(exact).abs() * step;
                let inherited =
                    if is_fresh { FFT_ERROR * magnitude } else { self.errors[term.source][from] };
                errors[to] += weight * inherited + rounding(exact) * step * magnitude;
                if is_fresh {
                    // Each wire of an input has its own noise, and comes once in a row of the map.
                    let noise = weight * (self.noise.fresh() / source.scale);
                    squares[to] += noise * noise;
                }
            });
            if is_fresh {
                let settle = |entry: Entry| {
                    errors[entry.to] += std::mem::take(&mut squares[entry.to]).sqrt()
                };
                term.map.wiring.for_each(settle);
            }
        }
        errors
    }
}
