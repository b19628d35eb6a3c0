//! Chooses the moduli for a program with scales, and the fewest of them for each value.
//!
//! The primes that rescales divide out come last. Before them comes a *base* that holds the outputs.

use std::sync::Arc;

use super::budget::Budget;
use super::max_modulus_bits;
use super::primes::{Primes, log2, total_bits};
use super::program::{Op, Program, Real, Value};

/// Bits to spare, which cover the rounding of logarithms.
const SPARE: f64 = 0.01;

/// The primes that rescales divide out, in that order.
#[derive(Default)]
pub struct Chain {
    pub primes: Vec<u64>,
    /// For each value, how many are divided out on the way to it.
    pub levels: Vec<usize>,
}

/// A modulus too large for the ring.
#[derive(Clone)]
pub struct Excess {
    pub bits: u64,
    /// Otherwise the planner gave up part way, and more bits are needed.
    pub complete: bool,
    /// The first value that does not fit, and the most products on a path to it.
    pub culprit: Arc<Real>,
    pub depth: usize,
}

/// The bits that hold a value and its error. No coefficient is larger than the largest slot.
pub fn bits_to_hold(value: &Value, error: f64) -> f64 {
    libm::log2(value.scale) + libm::log2(value.real.peak + error) + 1.0
}

impl Excess {
    pub fn so_far(program: &Program, Chain { primes, levels }: &Chain) -> Self {
        let allowed = f64::from(max_modulus_bits(program.log_degree).unwrap_or(0));
        let divided: Vec<u64> =
            (0..=primes.len()).map(|level| total_bits(&primes[..level])).collect();
        let used = program.values.iter().zip(levels).map(|(value, &level)| {
            divided[level] as f64 + bits_to_hold(value, 0.0).clamp(0.0, 1024.0)
        });
        let culprit = used.clone().position(|bits| bits > allowed).unwrap_or(levels.len() - 1);
        let mut depths: Vec<usize> = Vec::new();
        for value in &program.values[..=culprit] {
            let below = value.op.operands().map(|operand| depths[operand]).max().unwrap_or(0);
            depths.push(below + usize::from(matches!(value.op, Op::Product(..))));
        }
        Self {
            bits: used.fold(allowed, f64::max) as u64,
            complete: false,
            culprit: program.values[culprit].real.clone(),
            depth: depths[culprit],
        }
    }
}

/// The base has primes of at most `prime_bits` bits. The error is `None` if they run out.
pub fn choose(
    program: &mut Program,
    chain: &Chain,
    budgets: &[Budget],
    prime_bits: u32,
    primes: &mut Primes,
) -> Result<(), Option<Excess>> {
    let (log_degree, Chain { primes: divided, levels }) = (program.log_degree, chain);
    let needs: Vec<f64> = (program.outputs.iter().zip(budgets))
        .map(|(&id, budget)| bits_to_hold(&program.values[id], budget.within) + SPARE)
        .collect();
    let unmet = (program.outputs.iter().zip(&needs))
        .map(|(&id, need)| need - divided[levels[id]..].iter().copied().map(log2).sum::<f64>());
    let unmet = unmet.fold(1.0, f64::max);

    let allowed = max_modulus_bits(log_degree).unwrap_or(0).into();
    let mut bits = total_bits(divided).saturating_add(unmet as u64);
    if bits <= allowed {
        program.moduli = base(unmet, divided, log_degree, prime_bits, primes).ok_or(None)?;
        program.moduli.extend(divided.iter().rev());
        bits = total_bits(&program.moduli);
    }
    if bits > allowed {
        return Err(Some(Excess { bits, complete: true, ..Excess::so_far(program, chain) }));
    }

    for (&id, need) in program.outputs.iter().zip(needs) {
        let held = program.moduli.iter().scan(SPARE / 2.0, |held, &modulus| {
            *held += log2(modulus);
            Some(*held)
        });
        let enough = 1 + held.take_while(|&held| held < need).count();
        program.values[id].primes = program.values[id].primes.max(enough);
    }
    trim(program);
    Ok(())
}

/// The fewest primes whose product has `unmet` bits, each no larger than its share needs.
fn base(
    mut unmet: f64,
    taken: &[u64],
    log_degree: u32,
    prime_bits: u32,
    primes: &mut Primes,
) -> Option<Vec<u64>> {
    let mut all = taken.to_vec();
    while unmet > 0.0 {
        let mut free_below = |bits| primes.largest(log_degree, bits, &all);
        let largest = free_below(prime_bits)?;
        let share = unmet / (unmet / log2(largest)).ceil();
        let mut smaller = (share.ceil() as u32..prime_bits).filter_map(free_below);
        let prime = smaller.find(|&prime| log2(prime) >= share).unwrap_or(largest);
        unmet -= log2(prime);
        all.push(prime);
    }
    Some(all.split_off(taken.len()))
}

/// Gives each value the primes that its users read.
fn trim(program: &mut Program) {
    let last = program.moduli.len() - 1;
    for id in (0..program.values.len()).rev() {
        let (operands, rest) = program.values.split_at_mut(id);
        let value = &mut rest[0];
        let read = match &mut value.op {
            Op::Rescale { modulus, .. } => {
                *modulus = last - *modulus;
                *modulus + 1
            }
            _ => value.primes,
        };
        for operand in value.op.operands() {
            operands[operand].primes = operands[operand].primes.max(read);
        }
    }
}
