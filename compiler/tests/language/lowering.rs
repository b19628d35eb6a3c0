//! A lowered program computes what the IR's interpreter does.

use rand::prelude::*;
use vhec_compiler::ir::{self, Interpreter, Program};
use vhec_compiler::rowwise::{Domain, Layout, Lowered, Op, Sequence, Table, execute, lower};

use crate::{compile, program, render};

#[track_caller]
pub fn lowered(program: &Program) -> Lowered {
    lower(program).unwrap_or_else(|error| panic!("{}", render(&error)))
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], context: &str) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{context}\n{actual:?}\n{expected:?}"
    );
}

/// The operand of the final `argmax`, for the last `answers` of the ids.
pub fn logits(lowered: &Lowered, ids: &[f64], answers: usize) -> Vec<f64> {
    let program = &lowered.program;
    let choice = program.nodes.iter().rfind(|node| matches!(node.op, Op::ArgMax { .. })).unwrap();
    let layout = Layout { sequences: vec![Sequence { rows: ids.len(), answers }] };
    let values = ids.iter().zip(0..).flat_map(|(&id, position)| [id, f64::from(position)]);
    let (inputs, mut logits) = (Table { width: 2, values: values.collect() }, Vec::new());
    execute(program, &lowered.parameters().unwrap(), &layout, &inputs, &mut |id, table| {
        if id == choice.operands[0] {
            logits = table.values.clone();
        }
    });
    logits
}

const LIBRARY: &str = "use std::nn; use std::math; weights net = \"net.safetensors\";
    fn noise(lengths) {
        let mut count = 1;
        for i in 0..len(lengths) { count *= lengths[i]; }
        reshape(sin(7 * arange(count) ** 2 + count), lengths)
    }";

fn real_circuit(body: &str) -> String {
    let inputs = "x: [2, 3] in -1..1, y: [3] in 1..2, z: real in -1..1";
    format!(
        "{LIBRARY} circuit c({inputs}) -> (a: [64], b: real) {{
        let result = reshape(if true {{ {body} }}, [-1]);
        (pad(result, [0, 64 - len(result)]), z)
    }}"
    )
}

fn check_real(program: &Program, context: &str, rng: &mut StdRng) {
    let (lowered, inputs) = (lowered(program), &program.signature.inputs);
    let ranges = inputs.iter().flat_map(|x| (0..x.size()).map(|at| x.bounds.at(at)));
    let values = ranges.clone().chain(ranges).map(|range| rng.random_range(range.low..range.high));
    let rows = Table { width: lowered.program.inputs, values: values.collect() };
    let (parameters, layout) = (lowered.parameters().unwrap(), Layout::independent(2));
    let actual = execute(&lowered.program, &parameters, &layout, &rows, &mut |_, _| {});
    let expected = Interpreter::new(program).run_rows(rows.rows()).unwrap().concat();
    assert_close(&actual.values, &expected, context);
    assert_eq!(lowered.spans.len(), lowered.program.nodes.len());
}

#[test]
fn real_circuits() {
    let mut rng = StdRng::seed_from_u64(1);
    for body in [
        "x",
        "z",
        "[1, 2]",
        "0 * x + 1",
        "x - y",
        "2 - x * z",
        "x * y",
        "x * x",
        "x * [[1], [2]]",
        "x / y",
        "y / (z + 2)",
        "1 / y",
        "x / (x + 3)",
        "x % 0.3",
        "y % (z + 2)",
        "y ** -2",
        "y ** 1.5",
        "y ** -0.5",
        "y ** 0.3",
        "2 ** x",
        "y ** x",
        "abs(x)",
        "ceil(3 * x)",
        "clip(x, -0.5, y - 1)",
        "maximum(x, z)",
        "minimum(0.1, x)",
        "x < z",
        "x >= y - 1.5",
        "floor(z) == 0",
        "where(x > 0 && x < 0.5 || !(y > 1.2), y, z)",
        "where(floor(x), 1, y)",
        "exp(x) + log(y) + sqrt(y) + sin(x) + cos(x) + tanh(x) + sigmoid(x) + erf(x)",
        "relu(x) + gelu(x) + gelu_tanh(x) + silu(x) + nn::leaky_relu(x)",
        "exp(0 * x + y)",
        "sum(x)",
        "sum(x, axis = 0)",
        "mean(x, axis = [0, 1])",
        "max(x)",
        "min(x, axis = 0)",
        "argmax(x, axis = [1, 0])",
        "argmin(x, axis = 0, keepdims = true)",
        "max(z)",
        "softmax(x)",
        "softmax(x, axis = 0)",
        "softmax(9 * x, mask = [1, 0, 1])",
        "softmax(x, mask = y >= mean(y))",
        "softmax(x, mask = [[0], [1]] * (y < 1.9))",
        "nn::log_softmax(x)",
        "nn::layer_norm(x, y, z)",
        "nn::rms_norm(x)",
        "x @ y",
        "y @ y",
        "transpose(x) @ x",
        "x @ noise([3, 4])",
        "noise([4, 2]) @ x",
        "noise([2, 4, 2]) @ x",
        "[x, -x] @ noise([2, 3, 2])",
        "x @ ones([3, 2])",
        "noise([4, 2]) @ [x, x * x]",
        "dot(x, [transpose(x)])",
        "nn::dense(y, net.fc1)",
        "concat([x, [y], noise([1, 3])])",
        "concat([x, x[.., 1..]], axis = 1)",
        "roll(x, 2)",
        "pad(x, 1, constant_values = 2)",
        "windows(transpose(x), 2, axis = 0)",
        "x[.., [2, 0, 0]]",
        "transpose(reshape(transpose(x), [2, 3]))",
        "reshape(transpose(x), [-1])[1..5]",
        "nn::conv2d([x], noise([2, 1, 2, 2]), padding = 1)",
        "nn::max_pool2d([x], 2, 1)",
        "let mut h = x; h[0, 1] = z; h",
        "let h = x * y; assume h in -y_max()..2; chunk; h * h",
        "nn::attention([x, -x], [x], [x * y])",
        "math::variance(x)",
    ] {
        let text = real_circuit(body) + "fn y_max() { [2, 3, 4] }";
        check_real(&program(&text), body, &mut rng);
    }
}

/// `x` is `[n, 6]`, and the result has a row for each token.
pub fn token_circuit(n: usize, body: &str) -> String {
    format!(
        "{LIBRARY} const n = {n};
circuit c(ids: tokens[n]) -> tokens[n] {{
    let x = noise([100, 6])[ids];
    argmax(reshape(if true {{
        {body}
    }}, [n, -1]))
}}"
    )
}

/// Runs on a prefix too, which shows that no position depends on a later one.
fn check_tokens(program: &Program, lowered: &Lowered, context: &str, rng: &mut StdRng) {
    let n = program.signature.tokens.unwrap().capacity;
    let ids: Vec<_> = (0..n).map(|_| f64::from(rng.random_range(0..100))).collect();
    let mut interpreter = Interpreter::new(program);
    interpreter.run(&ids).unwrap();
    let choice = program.nodes().rfind(|(_, node)| matches!(node.op, ir::Op::ArgMax { .. }));
    let expected = interpreter.value(program.operands(choice.unwrap().0)[0]);
    let width = expected.len() / n;
    assert_close(&logits(lowered, &ids, n), expected, context);
    assert_close(
        &logits(lowered, &ids[..n - 1], 1),
        &expected[(n - 2) * width..][..width],
        context,
    );
}

#[test]
fn token_circuits() {
    let mut rng = StdRng::seed_from_u64(2);
    let scores = "let s = x @ transpose(x * x); let mask = causal(ids);";
    let heads = "let q = nn::split_heads(x, 3); let mask = causal(ids);";
    for body in [
        "x".to_owned(),
        "x + noise([9, 6])[positions(ids)]".into(),
        "x + noise([9, 6])[..n]".into(),
        "(0 * x + noise([6])) * noise([6]) + x".into(),
        "transpose(transpose(x) * sin(positions(ids) / 3 + ids))".into(),
        "x * reshape(arange(n), [n, 1]) + noise([100, 2, 6])[ids][.., 1]".into(),
        "transpose(noise([4, 6]) @ transpose(x))".into(),
        "reshape(x, [n, 3, 2]) @ reshape(x, [n, 2, 3])".into(),
        "reshape(x, [n, 3, 2]) @ noise([2, 5])".into(),
        "transpose([x, -x] @ noise([2, 6, 3]), [1, 0, 2])".into(),
        "concat([pad(x, [[0, 0], [1, 2]]), roll(x, 1, axis = 1)], axis = 1)".into(),
        "assume x in -1..1; where(x > 0, softmax(x), nn::layer_norm(x))".into(),
        "causal(ids) @ x / sum(causal(ids), keepdims = true)".into(),
        "causal(ids) @ noise([n, 3]) + x[.., ..3]".into(),
        format!("{scores} softmax(s, mask = mask) @ x"),
        format!("{scores} (relu(s) * mask) @ x"),
        format!("{scores} where(mask, s, 0) @ x"),
        format!("{scores} let e = exp(s) * mask; (e / sum(e, keepdims = true)) @ x"),
        format!("{scores} (softmax(s, mask = mask) ** 2) @ x"),
        format!(
            "{scores} softmax(s, mask = mask && s <= max(x * 99, keepdims = true) ** 2 + 9) @ x"
        ),
        format!("{scores} transpose(softmax(transpose(s), axis = 0, mask = transpose(mask))) @ x"),
        format!("{scores} x * sum(softmax(s, mask = mask) * s, keepdims = true)"),
        format!("{heads} nn::merge_heads(nn::attention(q, q * q, q + 1, mask = mask))"),
        format!("{heads} nn::merge_heads(nn::attention(q, q[..1], q[1..2], mask = mask))"),
        format!("{heads} nn::merge_heads(softmax(q @ transpose(q[0]), mask = mask) @ q[1])"),
        format!(
            "{heads} let q = nn::rotary(concat([q, -q]), nn::rotary_angles(ids, [0.3]));
            let h = nn::merge_heads(nn::attention(q, q[..2], q[2..4], mask = mask));
            silu(nn::rms_norm(h) @ noise([12, 5])) * (h @ noise([12, 5]))"
        ),
    ] {
        // Lengths that equal other axes' must not be confused with them.
        for n in [2, 3, 5, 6] {
            let program = program(&token_circuit(n, &body));
            check_tokens(&program, &lowered(&program), &body, &mut rng);
        }
    }
}

/// Whatever a program does with its axes, it is refused or it is right.
#[test]
fn random_token_circuits() {
    const STEPS: &[&str] = &[
        "transpose(h)",
        "transpose(h)",
        "reshape(h, [-1, 2])",
        "reshape(h, [n, -1])",
        "reshape(h, [-1, n])",
        "reshape(h, [2, -1])",
        "h[.., 1..]",
        "h[1..]",
        "h + g",
        "h * g",
        "h @ g",
        "h @ transpose(g)",
        "h * causal(ids)",
        "causal(ids) @ h",
        "h @ x",
        "h + 1",
        "softmax(h)",
        "softmax(h, mask = causal(ids))",
        "h - max(h, keepdims = true)",
        "h * sum(h, keepdims = true)",
        "h + sum(h, axis = 0)",
        "concat([h, g], axis = 1)",
        "concat([h, g])",
        "roll(h, 1, axis = 1)",
        "cos(h)",
        "tanh(h)",
        "h * noise(shape(h))",
        "h @ noise([shape(h)[1], 4])",
        "noise([4, len(h)]) @ h",
        "x @ transpose(h)",
    ];
    let mut rng = StdRng::seed_from_u64(3);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..3000 {
        let mut body = "let (g, h) = (x, x);".to_owned();
        if rng.random() {
            body += "let h = x @ transpose(x);";
        }
        for _ in 0..rng.random_range(1..5) {
            body += &format!("let (g, h) = (h, {});", STEPS.choose(&mut rng).unwrap());
        }
        body += ["h", "h @ x", "transpose(h)"].choose(&mut rng).unwrap();
        let Ok(program) = compile(&token_circuit(rng.random_range(2..7), &body)) else { continue };
        match lower(&program) {
            Ok(lowered) => {
                check_tokens(&program, &lowered, &body, &mut rng);
                accepted += 1;
            }
            Err(error) => {
                assert!(!error.message().contains("too large"), "{body}: {error}");
                refused += 1;
            }
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} and {refused}");
}

#[test]
fn attention_divides_after_mixing_and_the_head_sees_only_answers() {
    let body = "let q = nn::split_heads(nn::layer_norm(x), 2);
        let h = nn::merge_heads(nn::attention(q, q, q, mask = causal(ids)));
        chunk;
        (x + h) @ transpose(noise([100, 6]))";
    let lowered = lowered(&program(&token_circuit(8, body)));
    let is_product = |op: &Op<_, _>| matches!(op, Op::Mul | Op::MatMul { .. });
    let mut products = lowered.program.nodes.iter().filter(|node| is_product(&node.op));
    assert!(products.all(|node| node.domain != Domain::Pairs));
    insta::assert_snapshot!("attention", lowered.program.to_string());
}
