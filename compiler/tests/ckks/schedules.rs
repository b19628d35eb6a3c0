//! Where key switches go, and the parameters that follow.

use vhec_compiler::ckks::{Planned, Schedule, plan};
use vhec_compiler::layered::Gate;

use crate::support::{SCHEDULES, accurate, assert_accurate, matrix, planned, program};

/// Dense layers of 7-bit weights with a square between each two.
fn network(widths: &[usize], most: i32) -> String {
    let layers = widths.windows(2).zip(0..).map(|(pair, seed)| {
        format!("let h = {} @ h + 0.0625;", matrix(pair[1], pair[0], most, 1.0 / 128.0, seed))
    });
    let body = layers.collect::<Vec<_>>().join(" let h = h ** 2; ");
    let (first, last) = (widths[0], widths[widths.len() - 1]);
    format!("circuit c(secret h: [{first}] in -1..1) -> [{last}] within 0.001 {{ {body} h }}")
}

#[test]
fn a_two_layer_network_needs_no_witness() {
    let [default, eager] = accurate(&network(&[30, 128, 64, 2], 16));
    let tables = &default.plan.circuit.tables;
    assert!(!tables.iter().any(|table| matches!(table.gate, Gate::Residue { .. })));
    assert_eq!((default.plan.log_degree, default.plan.outputs[0].components.len()), (13, 5));
    assert_eq!((eager.summary.key_switches, eager.summary.rescales), (192, 192));
    assert_eq!((eager.plan.log_degree, eager.plan.circuit.moduli.len()), (13, 4));
}

#[test]
fn key_switches_wait_for_the_narrowest_place() {
    let body = "let h = mean(x ** 2); h ** 32";
    let [default, eager] =
        accurate(&format!("circuit c(secret x: [200] in -1..1) -> real {{ {body} }}"));
    assert!(default.summary.key_switches <= 5);
    assert_eq!(eager.summary.key_switches, 205);
}

#[test]
fn high_powers_fit() {
    for (power, squarings, log_degree) in [(64, 6, 14), (1024, 10, 15)] {
        let [default, eager] =
            accurate(&format!("circuit c(secret x: real in -1..1) -> real {{ x ** {power} }}"));
        assert!(
            default.summary.key_switches < squarings && eager.summary.key_switches == squarings
        );
        assert!(default.plan.log_degree <= log_degree && eager.plan.log_degree <= log_degree);
    }
}

/// Ten dense layers of weights up to about 0.35, each followed by a square.
fn ten_layers(width: usize, most: i32, unit: f64) -> String {
    let layer = |seed| {
        let weights = matrix(width, width, most, unit, seed);
        format!("let h = {weights} @ h + 0.3; assume h in -1.5..1.5; let h = h ** 2;")
    };
    let layers: String = (0..10).map(layer).collect();
    format!("circuit c(secret h: [{width}] in -1..1) -> [{width}] within 0.001 {{ {layers} h }}")
}

#[test]
fn ten_layers_fit_with_assumptions() {
    accurate(&ten_layers(16, 45, 1.0 / 128.0));
    accurate(&ten_layers(4, 1_000_000, 0.35e-6));
}

#[test]
fn the_default_fits_where_eager_runs_out() {
    let program = program(&ten_layers(8, 1_000_000, 0.35e-6));
    assert_accurate(&program, &plan(&program, Schedule::Default).unwrap());
    let error = plan(&program, Schedule::Eager).unwrap_err();
    assert!(miette::Diagnostic::help(&error).unwrap().to_string().contains("default schedule"));
}

#[test]
fn a_looser_bound_takes_a_smaller_modulus() {
    let bits = ["0.1", "1e-5", "1e-9"].map(|within| {
        let text =
            format!("circuit c(secret x: real in -1..1) -> real within {within} {{ x * x }}");
        planned(&text, Schedule::Default).summary.modulus_bits
    });
    assert!(bits[0] < bits[1] && bits[1] < bits[2], "{bits:?}");
}

#[test]
fn planning_twice_gives_one_plan() {
    for schedule in SCHEDULES {
        let [first, second]: [Planned; 2] =
            [(); 2].map(|()| planned(&network(&[5, 9, 7, 3, 2], 50), schedule));
        assert_eq!(first.plan, second.plan);
    }
}
