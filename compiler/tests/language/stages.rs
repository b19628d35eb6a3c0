//! Snapshots of what each stage prints.

use insta::assert_snapshot;
use vhec_compiler::ir::{Interpreter, Program};
use vhec_compiler::ranges::Ranges;
use vhec_compiler::{elaborate, passes, syntax};

use crate::{loader, program, run, source};

const NETWORK: &str = r#"
weights net = "net.safetensors";

fn dense(x, layer) { layer.weight @ x + layer.bias }

circuit classify(secret x: [3] in -1..1) -> [2] within 0.001 {
    let h = dense(x, net.fc1) ** 2;
    dense(h, net.out)
}
"#;

const EVERY_FORM: &str = r#"
use std::math;
use std::nn::{dense, linear,};
const W = [[1, .5], [0., -2e-3], [1_000, 1E+21]]; // A comment.
weights net = "net.safetensors";
fn f(a: [n, 2], b: real, eps = 1e-5) -> (real, real) {
    let (mut c, d) = (-a ** -2 ** 3 * 4 + 5 @ 6 % 7 - 8, (b,));
    for i in 0..n - 1 { c[i, ..] += net.h[3].attn ?? net["0"] ?? 1 + 2; }
    if !true && 1 < 2 || a != b { c = a[.., 1..][..-1]; } else if false { } else { assert(true); }
    assume c + 1 in -1..2.5;
    if eps > 0 { math::square(x = c) } else { (1 + 2) / 3 }
}
circuit c(secret x: [3] in net.low..net.high, y: real in 0..10) -> (dw: [9], db: real) within 1e-2 { f(x) }
test name { assert_close(f(2), 4); }
"#;

#[test]
fn syntax_tree() {
    let printed = syntax::parse(&source(EVERY_FORM)).unwrap().to_string();
    assert_snapshot!(printed);
    assert_eq!(syntax::parse(&source(&printed)).unwrap().to_string(), printed);
}

#[test]
fn network_ir() {
    assert_snapshot!(program(NETWORK));
    assert_eq!(run(NETWORK, &[1.0, 0.0, -1.0]), [-6.046875, -2.015625]);
}

#[test]
fn network_graph() {
    assert_snapshot!(program(NETWORK).to_dot());
}

#[test]
fn network_ranges() {
    let program = program(NETWORK);
    let mut interpreter = Interpreter::new(&program).observing();
    interpreter.run_rows([[1.0, 0.0, -1.0], [0.5, 0.5, 0.5]]).unwrap();
    assert_snapshot!(Ranges::derive(&program).unwrap().to_text(&program, Some(&interpreter)));
}

fn before_and_after(body: &str, pass: fn(&Program) -> Program) -> String {
    let text = format!("circuit c(x: [2] in -4..4, y: [2] in -1..1) -> [2] {{ {body} }}");
    let before = elaborate(&source(&text), &loader()).unwrap();
    format!("{text}\n\n{before}\n{}", pass(&before))
}

#[test]
fn fold_constants() {
    let body = "(x * 1 + 0) * 2 * 3 + (y - y + 2) * (0 * x + [1, 2])";
    let fold = |program: &_| passes::remove_dead_code(&passes::fold_constants(program).unwrap());
    assert_snapshot!(before_and_after(body, fold));
}

#[test]
fn common_subexpressions() {
    let body = "(x * y + 2) * (y * x + 2) + (x - y) * (y - x)";
    assert_snapshot!(before_and_after(body, passes::merge_common_subexpressions));
}

#[test]
fn dead_code() {
    let body = "let unused = x * y; assume x + x in 0..1; x";
    assert_snapshot!(before_and_after(body, passes::remove_dead_code));
}

#[test]
fn use_assumptions() {
    let body = "let early = x * y; assume x in -2..2; assume x in 0..3; early + x * x";
    assert_snapshot!(before_and_after(body, passes::use_assumptions));
}
