//! Seeded random circuits, compared with their exact meaning.

use rand::RngExt;
use rand::seq::IndexedRandom;
use vhec_compiler::ckks;

use crate::support::{SCHEDULES, assert_accurate, matrix, program, seeded};

const CIRCUITS: u64 = 300;

/// Every variable is a 3×3 tensor, made from earlier ones.
fn circuit(seed: u64) -> String {
    let mut random = seeded(seed);
    let steps = random.random_range(1..12);
    let mut body = String::new();
    for step in 2..2 + steps {
        let (a, b) = (format!("v{}", step - 1), format!("v{}", random.random_range(0..step)));
        let constant = [3.0, -0.5, 0.0046, 1.0 / 3.0, 17.25, 0.0].choose(&mut random).unwrap();
        let weights =
            matrix(3, 3, 9, *[0.125, 0.0371].choose(&mut random).unwrap(), random.random());
        let choices = [
            format!("{a} + {b}"),
            format!("{b} - {a} * {constant}"),
            format!("{a} * {b}"),
            format!("{a} ** 2 + {constant}"),
            format!("{a} @ {b} / 3"),
            format!("{weights} @ {a}"),
            format!("{a} @ {weights} + {b}"),
            format!("{a} * {weights} - {weights}"),
            format!("transpose({a}) + {b}[1]"),
            format!("mean({a}, keepdims = true) * {b}"),
            format!("concat([{a}[1..3], {b}[0..1]])"),
            format!("[{a}[2], [1, 0, {constant}], sum({b}, axis = 0)]"),
        ];
        body += &format!("let v{step} = {};\n", choices.choose(&mut random).unwrap());
    }
    let range = ["-1..1", "0..2", "-0.01..0.03", "5..6"].choose(&mut random).unwrap();
    let within = ["", "within 0.5", "within 2e-6"].choose(&mut random).unwrap();
    let inputs = format!("secret v0: [3, 3] in {range}, secret v1: [3, 3] in -1..1");
    let outputs = format!("(v{}, v{})", steps + 1, random.random_range(0..steps));
    format!("circuit c({inputs}) -> (a: [3, 3], b: [3, 3]) {within} {{\n{body}{outputs} }}")
}

#[test]
fn random_circuits_are_right_or_too_precise() {
    let mut refused = 0;
    for seed in 0..CIRCUITS {
        let program = program(&circuit(seed));
        for schedule in SCHEDULES {
            match ckks::plan(&program, schedule) {
                Ok(planned) => assert_accurate(&program, &planned),
                Err(error) => {
                    assert!(error.message().contains("floating point"), "seed {seed}: {error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused < CIRCUITS / 10, "{refused} were refused");
}
