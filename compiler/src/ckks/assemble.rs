//! Schedules a fused program by one recipe: gives each value a scale, and inserts the refreshes.
//!
//! Each source of noise gets the least scale at which it uses its share of the error budget.

use std::sync::Arc;

use super::budget::Budget;
use super::moduli::{self, Chain, Excess};
use super::noise::Noise;
use super::primes::{Primes, log2, min_prime_bits};
use super::program::{Op, Program, Real, Value, ValueId};
use super::scales::{doublings, sum_scale};
use super::sensitivity::Sensitivity;
use super::{MAX_COMPONENTS, max_modulus_bits};

/// Far more rescales in a row than any ring allows. Up to here, a refusal can count the bits.
pub const MAX_LEVELS: usize = 128;

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub log_degree: u32,
    pub placement: &'a [bool],
    /// Each source of error aims at the budget divided by this.
    pub caution: f64,
    pub style: Style,
}

/// How to rescale.
#[derive(Clone, Copy)]
pub struct Style {
    /// The most bits in a prime. Longer primes are fewer, but add more noise to a key switch.
    pub prime_bits: u32,
    /// The most primes that one value is divided by.
    pub most_primes: usize,
    /// A scale is raised by up to this share of a prime, if one more prime can then be divided out.
    pub round_up: f64,
    /// Also rescale a product's operands, before the product doubles their spare bits.
    pub trim_operands: bool,
}

/// What all recipes share.
pub struct Problem<'a> {
    pub fused: &'a Program,
    pub sensitivities: Vec<Sensitivity>,
    pub is_factor: Vec<bool>,
    pub budgets: &'a [Budget],
}

struct Assembler<'a> {
    recipe: Recipe<'a>,
    noise: Noise,
    primes: &'a mut Primes,
    program: Program,
    chain: Chain,
}

/// The error is `None` if a ciphertext would have too many components, or the primes run out.
pub fn assemble(
    problem: &Problem,
    recipe: Recipe,
    primes: &mut Primes,
) -> Result<Program, Option<Excess>> {
    let program = Program { log_degree: recipe.log_degree, ..Program::default() };
    let noise = Noise::of_ring(recipe.log_degree);
    let mut assembler = Assembler { recipe, noise, primes, program, chain: Chain::default() };
    let mut renamed = Vec::with_capacity(problem.fused.values.len());
    for (id, value) in problem.fused.values.iter().enumerate() {
        let (op, sensitivity) = (value.op.renamed(&renamed), &problem.sensitivities[id]);
        let scale = assembler.scale(&op, sensitivity);
        let mut new = assembler.push(op, scale, value.real.clone());
        if assembler.program.values[new].components > MAX_COMPONENTS {
            return Err(None);
        }
        let precision = sensitivity.value * recipe.caution;
        if recipe.placement[id] && assembler.program.values[new].components > 2 {
            new = assembler.refresh(new, precision).ok_or(None)?;
        } else if recipe.style.trim_operands && problem.is_factor[id] {
            let floor = noise.rescale(assembler.program.values[new].components) * precision;
            new = assembler.rescale(new, floor, None).ok_or(None)?;
        }
        let Assembler { program, chain, .. } = &assembler;
        if !program.values[new].scale.is_normal() || chain.primes.len() > MAX_LEVELS {
            return Err(Some(Excess::so_far(program, chain)));
        }
        renamed.push(new);
    }
    let Assembler { mut program, chain, primes, .. } = assembler;
    program.outputs = problem.fused.outputs.iter().map(|&id| renamed[id]).collect();
    moduli::choose(&mut program, &chain, problem.budgets, recipe.style.prime_bits, primes)?;
    Ok(program)
}

impl Assembler<'_> {
    fn scale(&self, op: &Op, sensitivity: &Sensitivity) -> f64 {
        let caution = self.recipe.caution;
        match *op {
            Op::Linear { ref terms, .. } => {
                let precisions = sensitivity.terms.iter().map(|share| share * caution);
                // A fine bias is nearly free, as the scale must rise far above the noise anyway.
                sum_scale(&self.program, terms, precisions, 64.0 * sensitivity.value * caution)
            }
            Op::Product(left, right) => {
                self.program.values[left].scale * self.program.values[right].scale
            }
            _ => libm::scalbn(1.0, doublings(self.noise.fresh() * sensitivity.value * caution)),
        }
    }

    fn push(&mut self, op: Op, scale: f64, real: Arc<Real>) -> ValueId {
        let level = op.operands().map(|operand| self.chain.levels[operand]).max().unwrap_or(0);
        self.chain.levels.push(level + usize::from(matches!(op, Op::Rescale { .. })));
        self.program.push(op, scale, real)
    }

    /// `precision` is the scale at which noise of size 1 would use this value's share.
    fn refresh(&mut self, id: ValueId, precision: f64) -> Option<ValueId> {
        let bits = self.recipe.style.prime_bits;
        // The moduli come later, so suppose that the ring is full of the longest.
        let digits = max_modulus_bits(self.recipe.log_degree)? / bits;
        let moduli = (0..digits).map(|_| (1u64 << bits) as f64);
        let switching = self.noise.key_switch(self.program.values[id].components, moduli);
        self.rescale(id, self.noise.rescale(2) * precision, Some(switching * precision))
    }

    /// Brings a scale down towards `floor`. With `switching`, first relinearises at no less than
    /// that scale, and then divides at least once.
    fn rescale(&mut self, mut id: ValueId, floor: f64, switching: Option<f64>) -> Option<ValueId> {
        let Value { mut scale, ref real, .. } = self.program.values[id];
        let (real, level, least) = (real.clone(), self.chain.levels[id], switching.unwrap_or(0.0));
        let spare = libm::log2(scale.max(least) / floor);
        let levels =
            level..level + self.divisors(level, spare, usize::from(switching.is_some()))?;
        if levels.is_empty() {
            return Some(id);
        }
        let divisors = self.chain.primes[levels.clone()].iter();
        let least = divisors.fold(floor, |floor, &prime| floor * prime as f64).max(least);
        if scale < least {
            scale = libm::scalbn(scale, doublings(least / scale));
            id = self.push(Op::Raise(id), scale, real.clone());
        }
        if switching.is_some() {
            id = self.push(Op::Relinearise(id), scale, real.clone());
        }
        // Until the moduli are chosen, they are numbered in the order they are divided out.
        for modulus in levels {
            scale /= self.chain.primes[modulus] as f64;
            id = self.push(Op::Rescale { of: id, modulus }, scale, real.clone());
        }
        Some(id)
    }

    /// How many primes from `level` on to spend `spare` bits on. The first value to reach a level
    /// picks its prime, to fit.
    fn divisors(&mut self, level: usize, mut spare: f64, at_least: usize) -> Option<usize> {
        let Recipe { log_degree, style, .. } = self.recipe;
        let (shortest, longest) = (min_prime_bits(log_degree), style.prime_bits);
        for count in 0..style.most_primes {
            let known = self.chain.primes.get(level + count).copied();
            let affordable = (spare / known.map_or(shortest.into(), log2) + style.round_up).floor();
            if affordable < 1.0 && count >= at_least {
                return Some(count);
            }
            if known.is_none() {
                let sharing = (spare / f64::from(longest)).ceil().min(affordable).max(1.0);
                let mut lengths = ((spare / sharing) as u32).max(shortest).min(longest)..=longest;
                let taken = &self.chain.primes;
                let prime =
                    lengths.find_map(|bits| self.primes.largest(log_degree, bits, taken))?;
                self.chain.primes.push(prime);
            }
            spare -= log2(self.chain.primes[level + count]);
        }
        Some(style.most_primes)
    }
}
