//! Estimates what one batch of a scheduled program costs: time on one core, plus time on the wire.
//!
//! All figures are nanoseconds, per coefficient unless they say otherwise.

use super::primes;
use super::program::{Op, Program, Value};
use super::validate::max_residues;

/// Per prime: a table's wire, a term of a product, and an entry of a wiring.
const WIRE: f64 = 0.5;
const PRODUCT_TERM: f64 = 1.2;
const ENTRY: f64 = 0.1;
/// An entry when no row's sum can pass 2^53, so that it is reduced only once.
const LAZY_ENTRY: f64 = 0.03;
/// Committing and range-checking the three digits of a residue.
const RESIDUE: f64 = 120.0;
/// Per prime: bringing a residue to slot form.
const TRANSFORM: f64 = 1.0;
/// One byte sent, at 100 MB/s.
const BYTE: f64 = 10.0;
/// Once, if there is any residue: opening the commitment, and its 550 KB of proof.
const COMMITMENT: f64 = 30e6 + 550e3 * BYTE;

pub fn cost(program: &Program) -> f64 {
    let bytes = |primes: usize| {
        program.moduli[..primes]
            .iter()
            .map(|&modulus| f64::from(primes::bits(modulus)) / 8.0)
            .sum::<f64>()
    };
    // For each power of the secret, the most primes that it is switched on.
    let mut keys = [0; super::MAX_COMPONENTS];
    let (mut total, mut committed) = (0.0, 0);
    for value in &program.values {
        total += computing(program, value);
        committed += residues(program, value);
        match value.op {
            Op::Input(_) => total += BYTE * value.width() as f64 * bytes(value.primes),
            Op::Relinearise(of) => {
                let powers = &mut keys[2..program.values[of].components];
                powers.iter_mut().for_each(|primes| *primes = value.primes.max(*primes));
            }

            _ => {}
        }
    }
    total += keys.iter().map(|&primes| BYTE * primes as f64 * bytes(primes)).sum::<f64>();
    for output in program.outputs.iter().map(|&id| &program.values[id]) {
        total += BYTE * (output.width() * output.components) as f64 * bytes(output.primes);
    }
    let once = match committed {
        0 => 0.0,
        _ if committed <= max_residues(program.log_degree) => COMMITMENT,
        // Validation refuses such a plan, so any other comes first.
        _ => f64::INFINITY,
    };
    total * f64::from(1 << program.log_degree) + once
}

fn residues(program: &Program, value: &Value) -> usize {
    value.width()
        * match value.op {
            Op::Relinearise(of) => (program.values[of].components - 2) * value.primes,
            Op::Rescale { .. } => value.components,
            _ => 0,
        }
}

fn computing(program: &Program, value: &Value) -> f64 {
    let components = |id: usize| program.values[id].components as f64;
    let (width, primes) = (value.width() as f64, value.primes as f64);
    let residues = residues(program, value) as f64;
    let gates = match value.op {
        Op::Input(_) | Op::Raise(_) | Op::Rescale { .. } => 0.0,
        Op::Linear { ref terms, .. } => {
            let each = terms.iter().map(|term| {
                let row = term.map.row_norm() * program.multiplier(term, value.scale).abs();
                let lazy = row * program.moduli[0] as f64 / 2.0 < (1u64 << 53) as f64;
                let entries = term.map.term_count() as f64 * components(term.source);
                entries * if lazy { LAZY_ENTRY } else { ENTRY }
            });
            primes * each.sum::<f64>()
        }
        Op::Product(left, right) => {
            let seconds =
                if left == right { (components(left) + 1.0) / 2.0 } else { components(right) };
            width * primes * components(left) * seconds * PRODUCT_TERM
        }
        Op::Relinearise(_) => residues * 2.0 * primes * PRODUCT_TERM,
    };
    let advice = residues * (RESIDUE + primes * (TRANSFORM + WIRE));
    gates + advice + width * value.components as f64 * primes * WIRE
}
