//! Circuits on which similar tools give wrong numbers or demand scales.

use vhec_compiler::ckks::Planned;
use vhec_compiler::layered::{Gate, Port, Wiring};

use crate::support::{accurate, matrix};

fn of_reals(range: &str, body: &str) -> [Planned; 2] {
    let inputs = ["x", "y", "z"].map(|name| format!("secret {name}: real in {range}")).join(", ");
    accurate(&format!("circuit c({inputs}) -> real {{ {body} }}"))
}

#[test]
fn results_that_cancel_or_are_constant() {
    for body in ["x * 0", "x - x", "0 * x + 1", "2.5", "x", "(x - x) * y", "(x - x + 3) * y * y"] {
        of_reals("-1..1", body);
    }
}

#[test]
fn constants_of_every_size() {
    of_reals("0..1000", "x * 0.0046");
    for body in [
        "x * 1e6 + y * 1e-6",
        "x / 3",
        "x / 3 + y / 7",
        "x * 1e-30",
        "x * 1e-300 + y",
        "x * 1e-9 * y + 1",
    ] {
        of_reals("-1..1", body);
    }
}

#[test]
fn scales_and_levels_are_reconciled() {
    for body in
        ["x * y", "x * x * x * x", "x ** 3 + x", "(x * y) * z + x * 2", "x ** 7 - y ** 2 / 3 + z"]
    {
        of_reals("0..10", body);
        of_reals("-0.001..0.002", body);
    }
}

#[test]
fn large_inputs_keep_a_tight_bound() {
    accurate("circuit c(secret x: [3] in 0..1e9) -> real within 0.001 { sum(x) / 3 }");
    accurate("circuit c(secret x: real in -1e4..1e4) -> real within 0.0001 { x * x }");
}

#[test]
fn tensors_move_and_contract() {
    let inputs = "secret a: [2, 3] in -1..2, secret b: [3, 2] in -2..1";
    for (shape, body) in [
        ("[2, 2]", "a @ b"),
        ("[3, 3]", "transpose(a) @ a + 1"),
        ("real", "dot(a[0], b[.., 1])"),
        ("[3]", "sum(a * transpose(b), axis = 0)"),
        ("[2, 2]", "a @ [[0.1, 2], [3, -4], [0, 0.7]]"),
        ("[1, 2]", "[[0.1, 2, 5]] @ b"),
        ("[2, 1, 1]", "reshape(a, [2, 1, 3]) @ [[[1], [2], [3]], [[4], [5], [0.6]]]"),
        ("[2, 3]", "a * [0.5, 0, 0.3] + a[0, 0] * a"),
        ("[7]", "concat([a[1] ** 2, [4, 5], b[0]])"),
        ("[3]", "roll(a[0], 1) - a[0]"),
    ] {
        accurate(&format!("circuit c({inputs}) -> {shape} {{ {body} }}"));
    }
    accurate("circuit c(secret x: [100] in -1..1) -> real { sum(x ** 2) }");
}

#[test]
fn outputs_leave_at_their_own_levels() {
    accurate(
        "circuit c(secret x: real in -3..3) -> (a: real, b: real, c: real, d: real, e: real) { (x ** 8, x, 7, x * x, x) }",
    );
}

#[test]
fn an_unused_input_is_not_sent() {
    for Planned { plan, .. } in of_reals("-1..1", "y + z - z") {
        let ports = plan.circuit.tables.iter().filter_map(|table| match table.gate {
            Gate::Public(port) => Some(port),
            _ => None,
        });
        assert!(ports.eq([0, 1].map(|component| Port::Input { input: 1, component })));
    }
}

#[test]
fn long_loops_make_small_circuits() {
    for step in ["y + x[0]", "y + x[i % 50] * 0.001", "y * 0.999 + x[i % 3]"] {
        let body = format!("let mut y = x[0]; for i in 0..20000 {{ y = {step}; }} y");
        let [planned, _] =
            accurate(&format!("circuit c(secret x: [50] in -1..1) -> real {{ {body} }}"));
        assert!(planned.plan.circuit.tables.len() <= 6);
    }
}

#[test]
fn dyadic_weights_stay_an_exact_matrix() {
    let weights = matrix(40, 40, 60, 1.0 / 128.0, 0);
    for body in [format!("{weights} @ x"), format!("x @ {weights} / 3")] {
        let [planned, _] =
            accurate(&format!("circuit c(secret x: [40] in -1..1) -> [40] {{ {body} }}"));
        let [Wiring::Matrix { entries, .. }] = &planned.plan.circuit.wirings[..] else {
            panic!("{}", planned.plan.circuit);
        };
        assert_eq!(entries.iter().map(|entry| entry.0.abs()).fold(0.0, f64::max), 60.0);
    }
}

#[test]
fn the_filler_keeps_every_assumption() {
    for assumption in [
        "x[0] in 0.9..1",
        "sum(x) in 1..1",
        "sum(x ** 2) in 0.5..0.501",
        "x[0] * x[1] - x[2] in -0.31..-0.3",
    ] {
        let (value, range) = assumption.split_once(" in ").unwrap();
        let body = format!("let h = {value}; assume h in {range}; h * h");
        let [planned, _] = accurate(&format!(
            "circuit c(secret x: [4] in 0..1) -> real within 0.001 {{ {body} }}"
        ));
        assert!(planned.plan.rows_per_batch() < planned.plan.degree() / 2);
    }
}
