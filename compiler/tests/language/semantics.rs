//! What programs mean, and what the compiler promises about their IR.

use vhec_compiler::ir::{Interpreter, Op, Program};
use vhec_compiler::ranges::{Interval, Ranges};
use vhec_compiler::run_tests;

use crate::{loader, program, render, run, source};

fn scalar(range: &str, body: &str) -> Program {
    program(&format!("circuit c(secret x: real in {range}) -> real {{ {body} }}"))
}

fn output_range(program: &Program) -> Interval {
    Ranges::derive(program).unwrap().hull(program.outputs[0])
}

#[test]
fn test_blocks_pass() {
    let text = include_str!("semantics.vhe");
    let results = run_tests(&source(text), &loader()).unwrap_or_else(|e| panic!("{}", render(&e)));
    assert_eq!(results.len(), text.matches("\ntest ").count());
    let failures: String =
        results.iter().filter_map(|x| x.outcome.as_ref().err()).map(render).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn a_failed_test_does_not_stop_the_next() {
    let text = "test a { let x = 1; assert_close(x, 2); } test b { let y = 1; } test c { x; }";
    let results = run_tests(&source(text), &loader()).unwrap();
    let passed: Vec<_> = results.iter().map(|x| (&x.name[..], x.outcome.is_ok())).collect();
    assert_eq!(passed, [("a", false), ("b", true), ("c", false)]);
}

#[test]
fn windows_text_files_compile() {
    let text = "\u{feff}// é\r\ncircuit c(x: real in -1..2.5) -> real {\r\n x + 1e-5 // y\r\n}\r\n";
    assert_eq!(run(text, &[0.0]), [1e-5]);
}

#[test]
fn identities_leave_constants() {
    for (body, value) in [("x * 0", 0.0), ("x - x", 0.0), ("0 * x + 1", 1.0), ("x*x - x**2", 0.0)] {
        let program = scalar("-1..1", body);
        assert_eq!(program.constant(program.outputs[0]).unwrap().values(), [value], "{body}");
    }
}

#[test]
fn outputs_may_be_inputs_or_constants() {
    let text = "circuit c(x: [2] in 0..9, unused: real in 0..1) -> ([2], real, [2]) { (x, 7, x) }";
    assert_eq!(run(text, &[1.0, 2.0, 0.5]), [1.0, 2.0, 7.0, 1.0, 2.0]);
}

#[test]
fn a_circuit_may_share_the_name_of_what_it_calls() {
    assert_eq!(run("circuit dot(x: [2] in 0..9) -> real { dot(x, x) }", &[3.0, 4.0]), [25.0]);
}

#[test]
fn elements_are_assigned_at_run_time() {
    let text = "circuit c(x: [3] in 0..9) -> [2, 3] {
        let mut sums = zeros([2, 3]);
        for i in 0..3 { sums[1, i] = sum(x[..i + 1]); }
        sums[0, 1..] -= x[0];
        sums
    }";
    assert_eq!(run(text, &[1.0, 2.0, 4.0]), [0.0, -1.0, -1.0, 1.0, 3.0, 7.0]);
}

#[test]
fn assignment_leaves_earlier_uses_alone() {
    let text = "circuit c(x: [2] in 0..9) -> [2] {
        let mut w = [1, 2];
        let early = w * x;
        w[0] = 100;
        early + w * x
    }";
    assert_eq!(run(text, &[1.0, 1.0]), [101.0, 4.0]);
}

#[test]
fn powers_have_the_least_depth() {
    for exponent in 1..=70u32 {
        let program = scalar("-1..1", &format!("x ** {exponent}"));
        let mut depths = Vec::new();
        for (id, _) in program.nodes() {
            depths.push(
                program.operands(id).iter().map(|x| depths[x.index()] + 1).max().unwrap_or(0),
            );
        }
        assert_eq!(depths[program.outputs[0].index()], exponent.next_power_of_two().ilog2());
    }
}

#[test]
fn broadcast_constants_stay_small_and_weights_keep_their_path() {
    let program = program(
        "weights net = \"net.safetensors\";
        circuit c(x: [1000, 3] in 0..1) -> [1000, 4] { x @ transpose(net.fc1.weight) + net.fc1.bias }",
    );
    let constants = program.nodes().filter_map(|(_, node)| match &node.op {
        Op::Constant(constant) => Some((constant.weight.as_deref(), node.size())),
        _ => None,
    });
    assert_eq!(
        constants.collect::<Vec<_>>(),
        [(Some("net.fc1.weight"), 12), (Some("net.fc1.bias"), 4)]
    );
}

#[test]
fn ranges_know_squares_and_assumptions() {
    for (body, low, high) in [
        ("x * x", 0.0, 9.0),
        ("dot([x, x], [x, x])", 0.0, 18.0),
        ("assume x in -1..9; 2 * x", -2.0, 6.0),
        ("assume x + 1 in 0..1; (x + 1) * 2", 0.0, 2.0),
        ("let y = 2 * x; assume y in 0..1; y", 0.0, 1.0),
        ("let y = 2 * x; assume y in 0..1; y * 3", 0.0, 3.0),
        ("x ** 2048", 0.0, f64::INFINITY),
        ("x ** 2048 - x ** 2049", f64::NEG_INFINITY, f64::INFINITY),
    ] {
        assert_eq!(output_range(&scalar("-2..3", body)), Interval { low, high }, "{body}");
    }
}

#[test]
fn ranges_hold_the_real_result() {
    let third = output_range(&scalar("3..3", "x * 0.1"));
    assert_eq!((third.low, third.high), ((3.0 * 0.1f64).next_down(), 3.0 * 0.1));
    assert_eq!(output_range(&scalar("2..2", "x ** 2048")).low, f64::MAX);
    assert!(output_range(&scalar("1e-200..1e-200", "x * x")).high > 0.0);
}

#[test]
fn bounds_may_differ_by_element() {
    let program = program("circuit c(x: [2, 2] in [0, 10]..20) -> real { x[1, 1] - x[1, 0] }");
    assert_eq!(output_range(&program), Interval { low: -10.0, high: 20.0 });
}

#[test]
fn within_has_a_default() {
    for (body, within) in
        [("x * 100", 0.001), ("x", 2.0 / 4096.0), ("x * 0", 0.001), ("0.5", 0.5 / 4096.0)]
    {
        let program = scalar("-1..1", body);
        assert_eq!(Ranges::derive(&program).unwrap().within(&program), [within], "{body}");
    }
    let program = program("circuit c(x: real in 0..1) -> (real, real) within 0.5 { (x, x) }");
    assert_eq!(Ranges::derive(&program).unwrap().within(&program), [0.5, 0.5]);
}

#[test]
fn an_unused_assumption_is_still_checked() {
    let program = scalar("0..9", "assume x * x in 0..4; 1");
    let mut interpreter = Interpreter::new(&program);
    assert!(interpreter.run(&[3.0]).is_err());
    assert_eq!(interpreter.run(&[2.0]).unwrap(), [1.0]);
}
