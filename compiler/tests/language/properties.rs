//! Seeded random programs: passes keep their meaning, ranges hold, and damaged source never panics.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use vhec_compiler::ir::{Interpreter, Op, Program};
use vhec_compiler::ranges::Ranges;
use vhec_compiler::rowwise::lower;
use vhec_compiler::{elaborate, passes, run_tests};

use crate::{compile, loader, render, source};

/// Each takes `[2, 3]` operands `A` and `B` to a `[2, 3]` result.
const FORMS: &[&str] = &[
    "A + B",
    "A - B",
    "A * B",
    "B * A - A * B",
    "A * 0",
    "1 * A + 0",
    "-A / 3",
    "0.3 * A * 7",
    "A ** 2",
    "A * [1, 0, -2] + 0.1",
    "A - mean(B, keepdims = true)",
    "A + sum(B, axis = 0)",
    "A @ transpose(B) @ A / 8",
    "[[1, 0.5], [0, -1]] @ A",
    "zeros([2, 2]) @ A",
    "reshape(transpose(A), [2, 3])",
    "reshape(reshape(A, 6), [2, 3])",
    "roll(A, 1)",
    "pad(A, 1)[1..3, ..3]",
    "[A[1], B[0]]",
    "A * B[1, -1]",
    "sum(windows(pad(A, [[0, 0], [1, 0]]), 2))",
    "where(A < B, abs(A), clip(B, -1, 1))",
    "gelu(A) / (1 + sigmoid(B))",
    "softmax(A, axis = 0) * max(B, keepdims = true)",
    "sqrt(A * A) + sin(B)",
];

fn random_program(rng: &mut StdRng) -> String {
    let mut body = String::new();
    for new in 2..9 {
        let [a, b] = [(); 2].map(|()| format!("v{}", rng.random_range(0..new)));
        let value = FORMS.choose(rng).unwrap().replace('A', &a).replace('B', &b);
        body += &format!("let v{new} = {value};\n");
        if rng.random_bool(0.15) {
            body += &format!("assume {a} in -2..3;\n");
        }
    }
    let inputs = "v0: [2, 3] in -1..2, v1: [2, 3] in [-3, 0, 0.5]..1";
    format!("circuit c({inputs}) -> ([2, 3], [2, 3]) {{\n{body}(v7, v8) }}")
}

/// Often at the ends of the ranges, where the bounds are tight.
fn random_row(program: &Program, rng: &mut StdRng) -> Vec<f64> {
    let inputs = program.signature.inputs.iter();
    let ranges = inputs.flat_map(|input| (0..input.size()).map(|at| input.bounds.at(at)));
    let share = |rng: &mut StdRng| rng.random_range(-0.3..1.3f64).clamp(0.0, 1.0);
    ranges.map(|range| range.low + range.width() * share(rng)).collect()
}

#[test]
fn passes_keep_the_meaning_and_ranges_hold() {
    let mut rng = StdRng::seed_from_u64(1);
    let (mut kept, mut broken) = (0, 0);
    for _ in 0..400 {
        let text = random_program(&mut rng);
        let original = elaborate(&source(&text), &loader()).unwrap();
        let rows: Vec<_> = (0..6).map(|_| random_row(&original, &mut rng)).collect();
        let Ok(optimised) = compile(&text) else {
            assert!(rows.iter().all(|row| Interpreter::new(&original).run(row).is_err()), "{text}");
            continue;
        };
        check_invariants(&optimised);
        assert_eq!(optimised.to_string(), compile(&text).unwrap().to_string());
        for program in [
            passes::fold_constants(&original).unwrap(),
            passes::merge_common_subexpressions(&original),
            passes::remove_dead_code(&original),
            passes::use_assumptions(&original),
            optimised,
        ] {
            let (ranges, mut interpreter) = (Ranges::derive(&program), Interpreter::new(&program));
            for row in &rows {
                let (before, after) = (Interpreter::new(&original).run(row), interpreter.run(row));
                assert_eq!(before.is_ok(), after.is_ok(), "{text}\n{row:?}");
                let (Ok(before), Ok(after)) = (before, after) else {
                    broken += 1;
                    continue;
                };
                kept += 1;
                let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
                assert!(before.iter().zip(&after).all(close), "{text}\n{row:?}");
                for (id, _) in program.nodes() {
                    let mut pairs =
                        ranges.as_ref().unwrap().of(id).iter().zip(interpreter.value(id));
                    assert!(pairs.all(|(range, &value)| range.contains(value)), "{text}\n{row:?}");
                }
            }
        }
    }
    assert!(kept > 5000 && broken > 500, "{kept} rows kept their assumptions, {broken} did not");
}

/// What the IR's documentation promises to later stages.
fn check_invariants(program: &Program) {
    for (id, node) in program.nodes() {
        let operands = program.operands(id);
        assert!(node.size() > 0 && operands.iter().all(|operand| *operand < id));
        let is_input = matches!(node.op, Op::Input(_));
        let varies = operands.iter().any(|&operand| program.constant(operand).is_none());
        assert!(is_input || varies || program.constant(id).is_some(), "{program}");
        if matches!(node.op, Op::Add | Op::Sub | Op::Mul) {
            assert!(operands.iter().all(|&operand| program.node(operand).shape == node.shape));
        }
    }
}

#[test]
fn damaged_source_is_diagnosed() {
    const SPLICES: &str =
        "0 -1 1e300 0.5 [] [[]] () .. , ; net x \"é\" é true zeros([0,2]) - @ [0]";
    let splices: Vec<_> = SPLICES.split(' ').collect();
    let mut rng = StdRng::seed_from_u64(2);
    let mut diagnosed = 0;
    for round in 0..3000 {
        let whole =
            if round % 10 == 0 { include_str!("semantics.vhe") } else { &random_program(&mut rng) };
        let mut pieces: Vec<_> =
            whole.split_inclusive([' ', '(', '[', ',']).map(String::from).collect();
        let piece = rng.random_range(0..pieces.len());
        let end = pieces[piece].pop().unwrap();
        pieces[piece] = format!("{}{end}", splices.choose(&mut rng).unwrap());
        let text = pieces.concat();
        let tests = run_tests(&source(&text), &loader()).into_iter().flatten();
        for error in tests.filter_map(|test| test.outcome.err()).chain(compile(&text).err()) {
            assert!(render(&error).contains("╭─["), "{text}");
            diagnosed += 1;
        }
    }
    assert!(diagnosed > 1500);
}

#[test]
fn builtins_take_any_arguments_without_panic() {
    const FUNCTIONS: &str = "arange argmax assert assert_close concat dot has len max mean min ones \
                             pad reshape roll shape sum transpose windows zeros floor argmin \
                             abs ceil log softmax where clip maximum positions causal";
    const ARGUMENTS: &str = "0 1 -1 2 0.5 9e15 [] [[]] [0] [1,0] [-1,0] [2,-1] [9e15,9e15] (1,2) x x x \
                             x[0] x[0,0] x[..0] [x,x] [x,x[0]] zeros([0,2]) ones([2,2]) true \"a\"";
    let functions: Vec<_> = FUNCTIONS.split(' ').collect();
    let arguments: Vec<_> = ARGUMENTS.split(' ').collect();
    let mut rng = StdRng::seed_from_u64(3);
    let mut accepted = 0;
    for _ in 0..30_000 {
        let count = rng.random_range(1..=4).min(rng.random_range(2..=4));
        let chosen: Vec<_> = (0..count).map(|_| *arguments.choose(&mut rng).unwrap()).collect();
        let value = match rng.random_range(0..8) {
            0 => chosen.join(["@", "*", "/", "**", "%", "<", "==", "&&"].choose(&mut rng).unwrap()),
            1 => format!("x[{}]", chosen.join(",")),
            _ => format!("{}({})", functions.choose(&mut rng).unwrap(), chosen.join(",")),
        };
        let text = format!("circuit c(x: [2, 3] in -1..1) -> real {{ sum(reshape({value}, -1)) }}");
        if let Ok(program) = compile(&text) {
            check_invariants(&program);
            lower(&program).unwrap();
            let range = Ranges::derive(&program).unwrap().hull(program.outputs[0]);
            if let Ok(outputs) = Interpreter::new(&program).run(&[0.5, -1.0, 1.0, 0.0, 0.25, 1.0]) {
                assert!(range.contains(outputs[0]), "{text}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
