//! The `rq` target: schedules a tensor program as CKKS operations and lowers it to a circuit.
//!
//! [`plan`] fuses the linear work, searches placements, rings and scales for the cheapest that
//! passes the error analysis, lowers that to tables, and checks the result.

mod affine;
mod assemble;
mod check;
mod cost;
mod errors;
mod filler;
mod fuse;
mod interpret;
mod lower;
mod map;
mod moduli;
mod noise;
mod placement;
mod plan;
mod primes;
mod print;
mod program;
mod refusal;
mod scales;
mod search;
mod sensitivity;
mod shapes;
mod summary;
mod validate;

use std::ops::RangeInclusive;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

pub use plan::{Canary, EncryptedInput, EncryptedOutput, Plan, SLOT_DEGREE, max_modulus_bits};
pub use program::Program;
pub use summary::Summary;
pub use validate::MAX_COMPONENTS;

use crate::ranges::Ranges;
use crate::{Diagnostic, ir};
use search::Budget;

const LOG_DEGREES: RangeInclusive<u32> = 12..=15;
/// A finer bound would take scales past the range of f64.
const FINEST_WITHIN: f64 = 1e-100;

/// Where key switches and rescales go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// Wherever the estimated cost is least, which may be nowhere.
    #[default]
    Default,
    /// After every product of ciphertexts.
    Eager,
}

/// A plan, and what the planner knows of it.
#[derive(Clone, Debug)]
pub struct Planned {
    pub plan: Plan,
    pub summary: Summary,
    /// The CKKS operations that the plan's circuit computes.
    pub program: Program,
}

/// Chooses a ring, scales and a schedule that keep every output `within` its bound.
pub fn plan(source: &ir::Program, schedule: Schedule) -> Result<Planned, Diagnostic> {
    refusal::check_secrecy(source)?;
    let ranges = Ranges::derive(source)?;
    let fused = fuse::fuse(source, &ranges)?;
    refusal::check_magnitudes(&fused)?;
    let within = ranges.within(source);
    let budgets = budgets(source, &fused, &within)?;
    let (program, errors) =
        search::search(&fused, schedule, &within, &budgets).map_err(|excess| {
            excess.map_or_else(
                || refusal::no_scales(source),
                |excess| refusal::too_many_bits(&excess),
            )
        })?;

    let (circuit, components) = lower::lower(&program);
    let outputs = izip!(components, &program.outputs, &within).map(|(components, &id, &within)| {
        let scale = program.values[id].scale;
        EncryptedOutput { components, scale, decimals: decimals(within), within }
    });
    let mut inputs = (source.signature.inputs.iter())
        .map(|input| EncryptedInput { width: input.size(), scale: 1.0 })
        .collect_vec();
    for value in &program.values {
        if let program::Op::Input(input) = value.op {
            inputs[input].scale = value.scale;
        }
    }
    let (filler, canary) = filler::filler(source)?;
    let log_degree = program.log_degree;
    let plan = Plan { log_degree, circuit, inputs, outputs: outputs.collect(), filler, canary };
    plan.validate().map_err(|cause| refusal::too_large(&source.span, &cause))?;
    check::check(&program, &plan).map_err(|cause| {
        Diagnostic::new(&source.span, format!("the compiler made a faulty plan: {cause}"))
            .help("this is a bug in vhec; the other `--schedule` may avoid it")
    })?;

    let bounds = errors.iter().zip(&within).map(|(error, &within)| error + rounding(within));
    Ok(Planned { summary: Summary::new(&program, &plan, bounds.collect()), plan, program })
}

/// The fewest decimal places at which rounding takes no more than half of `within`.
fn decimals(within: f64) -> i32 {
    ((-libm::log10(within) - 1e-9).ceil() as i32).max(-(validate::MAX_DECIMALS as i32))
}

/// How far rounding to those places can move a result.
fn rounding(within: f64) -> f64 {
    libm::exp10(-f64::from(decimals(within))) / 2.0
}

/// Refuses a bound of which f64 alone would take too much.
fn budgets(
    source: &ir::Program,
    fused: &Program,
    within: &[f64],
) -> Result<Vec<Budget>, Diagnostic> {
    let outputs =
        izip!(&source.signature.outputs, &fused.outputs, within, errors::float_errors(fused));
    let budget = |(output, &id, &within, fixed): (&ir::Output, &usize, &f64, f64)| {
        // Rounding may take half, and noise needs some of the rest.
        let least = (fixed / 0.4).max(FINEST_WITHIN);
        if within < least {
            return Err(refusal::too_precise(&output.name, &fused.values[id].real, within, least));
        }
        Ok(Budget { fixed, total: within - rounding(within) })
    };
    outputs.map(budget).collect()
}
