//! Tensor operations mean what they do in NumPy, at run time and at compile time alike.

use vhec_compiler::tensor::size;

use crate::run;

const OPERANDS: [(&str, &[usize]); 7] = [
    ("s", &[]),
    ("v", &[3]),
    ("w", &[4]),
    ("m", &[2, 3]),
    ("n", &[3, 4]),
    ("t", &[2, 3, 4]),
    ("u", &[2, 4, 2]),
];

fn elements(operand: usize) -> Vec<f64> {
    let element = |at| ((at * (operand + 1) + 3) % 11) as f64 - 5.0;
    (0..size(OPERANDS[operand].1)).map(element).collect()
}

fn constant(name: &str, operand: usize) -> String {
    format!("const {name} = reshape({:?}, {:?});\n", elements(operand), OPERANDS[operand].1)
}

/// Evaluates `expression` with some operands as inputs, and the rest as constants.
fn evaluate(expression: &str, shape: &str, is_input: fn(usize) -> bool) -> Vec<f64> {
    let (mut constants, mut inputs, mut row) = (constant("K", 5), String::new(), Vec::new());
    for (operand, (name, shape)) in OPERANDS.iter().enumerate() {
        if is_input(operand) {
            inputs += &format!("{name}: {shape:?} in -5..5, ");
            row.extend(elements(operand));
        } else {
            constants += &constant(name, operand);
        }
    }
    run(&format!("{constants}circuit c({inputs}) -> {shape} {{ {expression} }}"), &row)
}

#[test]
fn results_match() {
    let splits: [fn(usize) -> bool; 4] = [|_| true, |_| false, |i| i % 2 == 0, |i| i % 2 == 1];
    for case in include_str!("numpy.txt").lines().skip(1) {
        let [expression, shape, values] = case.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("malformed case: {case}");
        };
        let expected: Vec<f64> = values.split(' ').map(|value| value.parse().unwrap()).collect();
        for is_input in splits {
            let actual = evaluate(expression, shape, is_input);
            let close = actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9);
            assert!(close && actual.len() == expected.len(), "{case}\ngave {actual:?}");
        }
    }
}
