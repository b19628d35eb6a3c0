//! A snapshot of each diagnostic, with the source that causes it.

use vhec_compiler::ir::Interpreter;

use crate::{compile, program, render};

/// One snapshot a group. A case that starts with `>` is the body of a standard circuit.
fn snapshot(group: &str, cases: &[&str]) {
    let report = |case: &&str| {
        let text = match case.strip_prefix("> ") {
            None => case.to_string(),
            Some(body) => format!(
                "weights net = \"net.safetensors\";\n\
                 circuit c(secret x: [3] in -1..1, secret y: real in 1..4) -> [3] {{\n    {body}\n}}"
            ),
        };
        format!("{case}\n\n{}", render(&compile(&text).expect_err(case)))
    };
    let reports: Vec<_> = cases.iter().map(report).collect();
    insta::assert_snapshot!(group, reports.join("\n========\n"));
}

#[test]
fn syntax() {
    snapshot(
        "syntax",
        &[
            "> x ^ 2",
            "> x − 1",
            "> x * 1e999",
            "weights net = \"net;",
            "> let h = x * x\n    h",
            "> x + ",
            "> sum(x y)",
            "> let in = 1;",
            "> return x;",
            "> x[0:2]",
            "> net.0.weight",
            "> for i in 0..=3 { }",
            "> if true and false { x }",
            "> 1 + if true { x } else { x }",
            "let n = 3;",
            "circuit c(x: float in 0..1) -> real { x }",
            "circuit c(x: real in 0..1) { x }",
            "fn f(x) { x",
        ],
    );
}

#[test]
fn unsupported_forms() {
    snapshot(
        "unsupported_forms",
        &[
            "circuit c(shared secret w: [9] in -1..1) -> [9] { w }",
            "circuit c(ids: tokens[32]) -> tokens[32] { ids }",
            "circuit c(x: [2] in 0..1) -> sum [2] { x }",
            "circuit c(x: [2] in 0..1) -> [2] { x } then y { y }",
            "circuit c(x: [2] in 0..1) -> [2] calibrated \"rows.csv\" { x }",
            "> chunk; x",
            "use std::nn::{softmax};",
            "use std::models::gpt2;",
            "> x * sigmoid(1, degree = 3)",
        ],
    );
}

#[test]
fn not_polynomial() {
    snapshot(
        "not_polynomial",
        &[
            "> y / x",
            "> x / y",
            "> x / (y - 2)",
            "> x ** 0.5",
            "> 2 ** x",
            "> x % 2",
            "> if y > 2 { x } else { -x }",
            "> max(x)",
            "use std::nn::relu;\ncircuit c(x: real in -1..1) -> real { relu(x) }",
            "> x[y]",
        ],
    );
}

#[test]
fn names() {
    snapshot(
        "names",
        &[
            "> let hidden = x; hiden",
            "> tranpose(x)",
            "> square(x)",
            "> math::square(x)",
            "> sum",
            "> y(x)",
            "const A = LATER;\nconst LATER = 1;",
            "fn f(x) { x }\nconst f = 1;",
            "fn f(x, x) { x }",
            "> let h = x;\n    h = h * h; h",
            "> x + 1 = x; x",
        ],
    );
}

#[test]
fn modules_and_weights() {
    snapshot(
        "modules_and_weights",
        &[
            "use missing;",
            "use layers::{amplfy};",
            "use layers;\nconst A = layers;",
            "use ping;",
            "use faulty;",
            "weights net = \"missing.safetensors\";",
            "> net.fc1.wieght @ x",
            "> net.decoder",
            "> net.h[2]",
            "> net.fc1 @ x",
            "> x.T",
            "> net.broken.nan",
            "> net.broken.complex ?? 0",
        ],
    );
}

#[test]
fn calls() {
    snapshot(
        "calls",
        &[
            "> sum(x, dim = 0)",
            "> sum(axis = 0, x)",
            "> dot(x, x, x)",
            "> dot(x, a = x)",
            "> roll(x)",
            "> pad(x, 1, 2)",
            "fn f(x) { f(x) }\nconst A = f(1);",
            "fn f(x: [n], y: [n]) { x }\nconst A = f([1, 2], [3]);",
            "fn f(x: [m, n]) { x }\nconst A = f([1, 2]);",
            "fn f(x) { x; }\nconst A = 1 + f(1);",
            "> let (a, b) = x; a",
            "> (x, x) + 1",
            "> std::nn::dense(x, net.out)",
            "> assert(len(x) == 4, \"x holds a quaternion\"); x",
            "> assert_close([1, 2], [1, 2.5]); x",
            "> assert_close([1, 2], [[1, 2]]); x",
        ],
    );
}

#[test]
fn shapes() {
    snapshot(
        "shapes",
        &[
            "> x + [1, 2]",
            "> net.out.weight @ x",
            "> y @ x",
            "> [x, [1, 2]] * 2",
            "> x[3]",
            "> x[0, 0]",
            "> x[3 / 2]",
            "> net.out.weight[0, [1, 2]]",
            "> sum(x, axis = 1)",
            "> x * max(1, 2)",
            "> mean(x[..0])",
            "> concat([x, [[1]]])",
            "> reshape(x, [2, -1])",
            "> transpose([x], [0])",
            "> transpose([x], [0, -2])",
            "> pad(x, -1)",
            "> roll(x, [1, 2])",
            "> windows(x, 4)",
            "> let mut h = x; h[..2] = x; h",
        ],
    );
}

#[test]
fn constants() {
    snapshot(
        "constants",
        &[
            "> x / [1, 0, 2]",
            "> x * 10 ** 400",
            "> x * sqrt(-1)",
            "> (0 * x + 1e200) ** 2",
            "> arange(0, 1, 0)",
            "> if 1 { x }",
            "> for i in 0..1e9 { } x",
            "> zeros([100000, 100000])",
        ],
    );
}

#[test]
fn circuits() {
    snapshot(
        "circuits",
        &[
            "",
            "circuit a(x: real in 0..1) -> real { x }\ncircuit b(x: real in 0..1) -> real { x }",
            "circuit c(secret x: [3]) -> [3] { x }",
            "circuit c(x: real in 1..-1) -> real { x }",
            "circuit c(x: [2] in [0, 2]..1) -> [2] { x }",
            "circuit c(x: [3] in [0, 0]..1) -> [3] { x }",
            "circuit c(x: [0] in 0..1) -> real { 0 }",
            "circuit c(x: (real, real) in 0..1) -> real { 0 }",
            "circuit c(x: real in 0..1) -> () { x }",
            "circuit c(x: real in 0..1) -> real within 0 { x }",
            "circuit c(x: real in 0..1) -> (a: real, b: real) { x }",
            "> sum(x)",
            "> x;",
            "> let h = x;",
            "> if true { x } else { 2 * x } - x",
            "> for i in 0..2 { x * x } x",
            "> let h = x * x;\n    assume h in 2..3; h",
        ],
    );
}

#[test]
fn rows() {
    let program = program(
        "circuit c(x: [2] in -1e300..1e300) -> [2] {\n    let h = x * x;\n    assume h in 0..4;\n    h\n}",
    );
    let reports = [&[1.0, -3.0][..], &[1e200, 0.0], &[1.0]]
        .map(|row| render(&Interpreter::new(&program).run_rows([&[0.0, 0.0], row]).unwrap_err()));
    insta::assert_snapshot!(reports.join("\n"));
}
