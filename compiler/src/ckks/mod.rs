//! The `rq` target: schedules a tensor program as CKKS operations and lowers it to a circuit.
//!
//! [`plan`] fuses the linear work, searches placements, rings and scales for the cheapest that
//! passes the error analysis, lowers that to tables, and checks the result.

mod affine;
mod assemble;
mod budget;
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
use budget::Budget;

const LOG_DEGREES: RangeInclusive<u32> = 12..=15;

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
    let mut budgets = budget::budgets(source, &ranges, &fused)?;
    let found = search::search(&fused, schedule, &budgets).or_else(|_| {
        budgets = budgets.iter().map(Budget::finer).collect();
        search::search(&fused, schedule, &budgets)
    });
    let (program, errors) = found.map_err(|excess| {
        excess.map_or_else(
            || refusal::no_scales(source),
            |excess| refusal::too_many_bits(&excess, schedule),
        )
    })?;

    let (circuit, components) = lower::lower(&program);
    let outputs = izip!(components, &program.outputs, &budgets).map(|(components, &id, budget)| {
        let &Budget { decimals, within, .. } = budget;
        EncryptedOutput { components, scale: program.values[id].scale, decimals, within }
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

    let bounds = errors.iter().zip(&budgets).map(|(error, budget)| error + budget.rounding());
    Ok(Planned { summary: Summary::new(&program, &plan, bounds.collect()), plan, program })
}
