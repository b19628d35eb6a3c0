//! Schedules a fused program by one recipe: gives each value a scale, and inserts the refreshes.
//!
//! Each source of noise gets the least scale at which it uses its share of the error budget.

use super::moduli::{self, Excess};
use super::noise::Noise;
use super::primes::Primes;
use super::program::{Op, Program, ValueId};
use super::scales::{doublings, sum_scale};
use super::sensitivity::Sensitivity;
use super::{MAX_COMPONENTS, max_modulus_bits};

/// Far more rescales in a row than any ring allows. Up to here, a refusal can count the bits.
const MAX_LEVELS: usize = 128;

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
    pub within: &'a [f64],
}

struct Assembler<'a> {
    recipe: Recipe<'a>,
    noise: Noise,
    primes: &'a mut Primes,
    program: Program,
    /// For each value, the number of primes divided out on the way to it.
    levels: Vec<usize>,
}

/// The error is `None` if a ciphertext would have too many components, or the primes run out.
pub fn assemble(
    problem: &Problem,
    recipe: Recipe,
    primes: &mut Primes,
) -> Result<Program, Option<Excess>> {
    let program = Program { log_degree: recipe.log_degree, ..Program::default() };
    let noise = Noise::of_ring(recipe.log_degree);
    let mut assembler = Assembler { recipe, noise, primes, program, levels: Vec::new() };
    let mut renamed = Vec::with_capacity(problem.fused.values.len());
    for (id, value) in problem.fused.values.iter().enumerate() {
        let (op, sensitivity) = (value.op.renamed(&renamed), &problem.sensitivities[id]);
        let scale = assembler.scale(&op, sensitivity);
        let mut new = assembler.program.push(op, scale, value.real.clone());
        assembler.note_level(new);
        if assembler.program.values[new].components > MAX_COMPONENTS {
            return Err(None);
        }
        let precision = sensitivity.value * recipe.caution;
        if recipe.placement[id] && assembler.program.values[new].components > 2 {
            new = assembler.refresh(new, precision).ok_or(None)?;
        } else if recipe.style.trim_operands && problem.is_factor[id] {
            let floor = noise.rescale(assembler.program.values[new].components) * precision;
            let count = assembler.spare_primes(scale / floor);
            let raised = assembler.raise_for(new, floor, count);
            new = assembler.rescale(raised, count).ok_or(None)?;
        }
        if !assembler.program.values[new].scale.is_normal() || assembler.levels[new] > MAX_LEVELS {
            let Assembler { program, levels, .. } = &assembler;
            return Err(Some(Excess::so_far(program, levels, recipe.style.prime_bits)));
        }
        renamed.push(new);
    }
    let Assembler { mut program, levels, primes, .. } = assembler;
    program.outputs = problem.fused.outputs.iter().map(|&id| renamed[id]).collect();
    moduli::choose(&mut program, &levels, problem.within, recipe.style.prime_bits, primes)?;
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

    fn note_level(&mut self, id: ValueId) {
        let op = &self.program.values[id].op;
        let level = op.operands().map(|operand| self.levels[operand]).max().unwrap_or(0);
        self.levels.push(level + usize::from(matches!(op, Op::Rescale { .. })));
    }

    /// Another encryption of the same tensor.
    fn follow(&mut self, of: ValueId, op: Op, scale: f64) -> ValueId {
        let id = self.program.push(op, scale, self.program.values[of].real.clone());
        self.note_level(id);
        id
    }

    /// `precision` is the scale at which noise of size 1 would use this value's share.
    fn refresh(&mut self, id: ValueId, precision: f64) -> Option<ValueId> {
        let (bits, value) = (self.recipe.style.prime_bits, &self.program.values[id]);
        // The moduli come later, so suppose that the ring is full.
        let digits = max_modulus_bits(self.recipe.log_degree).unwrap_or(0) / bits;
        let moduli = (0..digits).map(|_| (1u64 << bits) as f64);
        let switching = self.noise.key_switch(value.components, moduli) * precision;
        let floor = self.noise.rescale(2) * precision;
        let count = self.spare_primes(value.scale.max(switching) / floor).max(1);
        let floor = floor.max(libm::scalbn(switching, -((count as u32 * bits) as i32)));
        let raised = self.raise_for(id, floor, count);
        let linear =
            self.follow(raised, Op::Relinearise(raised), self.program.values[raised].scale);
        self.rescale(linear, count)
    }

    /// How many primes to divide out of a scale that is `spare` times what it need be.
    fn spare_primes(&self, spare: f64) -> usize {
        let style = self.recipe.style;
        let primes = libm::log2(spare) / f64::from(style.prime_bits) + style.round_up;
        (primes as usize).min(style.most_primes)
    }

    /// Raises the scale, if need be, so that dividing out `count` primes leaves `floor`.
    fn raise_for(&mut self, id: ValueId, floor: f64, count: usize) -> ValueId {
        let scale = self.program.values[id].scale;
        let left = libm::scalbn(scale, -((count as u32 * self.recipe.style.prime_bits) as i32));
        if count == 0 || left >= floor {
            return id;
        }
        self.follow(id, Op::Raise(id), libm::scalbn(scale, doublings(floor / left)))
    }

    fn rescale(&mut self, id: ValueId, count: usize) -> Option<ValueId> {
        (0..count).try_fold(id, |of, _| {
            // Until the moduli are chosen, they are numbered in the order they are divided out.
            let modulus = self.levels[of];
            let prime =
                self.primes.nth(self.recipe.log_degree, self.recipe.style.prime_bits, modulus)?;
            let scale = self.program.values[of].scale / prime as f64;
            Some(self.follow(of, Op::Rescale { of, modulus }, scale))
        })
    }
}
