//! The planner's error bound, against real encryption of a batch of corner and inner rows.

use vhec_compiler::ckks::Planned;
use vhec_compiler::ir::Interpreter;

use super::*;

/// The greatest error before rounding, as a share of its bound.
fn share_of_bound(source: &str, schedule: Schedule) -> f64 {
    let source = Source::new("test.vhe", source);
    let program = vhec_compiler::compile(&source, &MemoryLoader::default()).unwrap();
    let Planned { mut plan, summary, .. } = plan(&program, schedule).unwrap();
    let bound = summary.error_bounds[0] - 0.5 * 10f64.powi(-plan.outputs[0].decimals);
    plan.outputs[0].decimals = 22;

    let (input, mut rng) = (&program.signature.inputs[0], seeded(5));
    let (mut interpreter, mut rows, mut exact) = (Interpreter::new(&program), vec![], vec![]);
    while exact.len() < plan.rows_per_batch() {
        let inner = rng.random_bool(0.25);
        let row = (0..input.size()).map(|at| input.bounds.at(at)).map(|range| match inner {
            true => rng.random_range(range.low..=range.high),
            false => [range.low, range.high][rng.random_range(0..2)],
        });
        let row: Vec<f64> = row.collect();
        if let Ok(results) = interpreter.run(&row) {
            rows.extend(row);
            exact.push(results);
        }
    }
    let job = Job::of_plan(plan, rows);
    let found = job.results(&job.respond()).unwrap().concat();
    let errors = found.iter().zip(exact.concat()).map(|(found, exact)| (found - exact).abs());
    errors.max_by(f64::total_cmp).unwrap() / bound
}

#[test]
fn errors_stay_below_their_bound_and_not_far_below() {
    for source in [
        NETWORK,
        "circuit c(secret x: [30] in -1..1) -> real { sum(x) }",
        "circuit c(secret x: real in -1..1) -> real { x ** 8 }",
        "circuit c(secret x: real in -1..1) -> real { x ** 64 }",
        "circuit c(secret x: [2] in 0..10) -> real { x[0] ** 3 * 0.37 + x[1] / 3 }",
        // Here f64 takes much of the bound.
        "circuit c(secret x: real in -5e10..5e10) -> real within 0.001 { x }",
    ] {
        for schedule in [Schedule::Default, Schedule::Eager] {
            let share = share_of_bound(source, schedule);
            assert!((0.01..1.0).contains(&share), "{share} for {source}");
        }
    }
}
