//! A snapshot of each diagnostic, with the source that causes it.

use vhec_compiler::ir::Interpreter;
use vhec_compiler::rowwise::lower;

use crate::{compile, program, render};

/// One snapshot a group. A case that starts with `>` is the body of an encrypted circuit, one with
/// `$` of a circuit with no secret input, and one with `#` of a circuit over tokens.
fn snapshot(group: &str, cases: &[&str]) {
    let report = |case: &&str| {
        let text = match case.split_at_checked(2) {
            Some(("$ ", body)) => {
                format!("circuit c(x: [3] in -1..1, y: real in 0..4) -> [3] {{\n    {body}\n}}")
            }
            Some(("# ", body)) => format!(
                "circuit c(ids: tokens[8]) -> tokens[8] {{\n    \
                 let x = reshape(arange(16), [4, 4])[ids];\n    argmax({body})\n}}"
            ),
            Some(("> ", body)) => format!(
                "weights net = \"net.safetensors\";\n\
                 circuit c(secret x: [3] in -1..1, secret y: real in 1..4) -> [3] {{\n    {body}\n}}"
            ),
            _ => case.to_string(),
        };
        let error = compile(&text).and_then(|program| lower(&program)).expect_err(case);
        format!("{case}\n\n{}", render(&error))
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
            "circuit c(x: [2] in 0..1) -> sum [2] { x }",
            "circuit c(x: [2] in 0..1) -> [2] { x } then y { y }",
            "circuit c(secret x: [2] in 0..1) -> [2] calibrated \"rows.csv\" { x }",
            "> chunk; x",
            "> positions(x)",
            "use std::models::bert;",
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
            "use std::nn::relu;\ncircuit c(secret x: real in -1..1) -> real { relu(x) }",
            "> x[y]",
            "> softmax(x)",
            "> where(x, 1, 2)",
            "> clip(x, 0, 1)",
            "> std::nn::layer_norm(x)",
        ],
    );
}

#[test]
fn public_circuits() {
    snapshot(
        "public_circuits",
        &[
            "$ x / y",
            "$ sqrt(x)",
            "$ x * log(y)",
            "$ if y > 2 { x } else { -x }",
            "$ x == y",
            "$ x * softmax(y)",
            "$ softmax(x, mask = [1, 0])",
            "$ where(x > 0, x, [1, 2])",
            "$ arange(9)[x]",
            "circuit c(x: real in 0..1) -> real within 0.1 calibrated \"rows.csv\" { x }",
            "circuit c(x: [20000000] in 0..1) -> real { sum(x) }",
        ],
    );
}

#[test]
fn tokens() {
    snapshot(
        "tokens",
        &[
            "circuit c(ids: tokens[8]) -> [8] { ids }",
            "circuit c(ids: tokens[8], t: real in 0..1) -> tokens[8] { ids }",
            "circuit c(secret ids: tokens[8]) -> tokens[8] { ids }",
            "circuit c(ids: tokens[8] in 0..9) -> tokens[8] { ids }",
            "circuit c(ids: tokens[1]) -> tokens[1] { ids }",
            "circuit c(ids: tokens[8]) -> tokens[9] { ids }",
            "circuit c(ids: tokens[8]) -> tokens[8] within 0.1 { ids }",
            "circuit c(ids: tokens[8]) -> tokens[8] { ids }",
            "circuit c(ids: tokens[8]) -> tokens[8] { argmax([ids, -ids], axis = 0) }",
            "# concat([x, x], axis = 1)",
            "# x[ids]",
            "# ones([9, 4])[ids + 1]",
            "# x + ones([7, 4])[positions(ids)]",
            "# gpt2::logits(x)",
        ],
    );
}

#[test]
fn later_positions() {
    snapshot(
        "later_positions",
        &[
            "# x - mean(x, axis = 0)",
            "# x - max(x, axis = 0)",
            "# softmax(x, axis = 0)",
            "# x + x[-1]",
            "# roll(x, -1, axis = 0)",
            "# x @ (transpose(x) @ x)",
            "# softmax(x @ transpose(x)) @ x",
            "# (x @ transpose(x)) @ x",
            "# (softmax(x @ transpose(x), mask = causal(ids)) + 1) @ x",
            "# softmax(x @ transpose(x), mask = transpose(causal(ids))) @ x",
            "# softmax(x @ transpose(x) + arange(8), mask = causal(ids)) @ x",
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
