//! One small circuit at each stage.

use vhec_compiler::ckks::{Planned, Schedule};

use crate::support::planned;

const SOURCE: &str = "circuit c(secret x: [3] in -1..1) -> [2] within 0.001 {
    let h = [[0.5, -0.25, 1], [0.75, 0, -1]] @ x + [0.1, 0];
    h ** 2 / 3 + x[1..3]
}";

#[test]
fn default_schedule() {
    let Planned { plan, program, .. } = planned(SOURCE, Schedule::Default);
    insta::assert_snapshot!("default_ckks", program);
    insta::assert_snapshot!("default_gkr", plan.circuit);
}

#[test]
fn eager_schedule() {
    let Planned { plan, program, summary } = planned(SOURCE, Schedule::Eager);
    insta::assert_snapshot!("eager_ckks", program);
    insta::assert_snapshot!("eager_gkr", plan.circuit);
    insta::assert_snapshot!("eager_chunks", plan.circuit.chunks()[0]);
    insta::assert_debug_snapshot!("eager_summary", summary);
}
