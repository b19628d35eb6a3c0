//! Seeded random circuits, compared with their exact meaning.

use rand::RngExt;
use rand::seq::IndexedRandom;
use vhec_compiler::ckks;

use crate::support::{SCHEDULES, assert_accurate, matrix, program, seeded};

const CIRCUITS: u64 = 250;

/// What a circuit's numbers are drawn from.
struct Numbers {
    constants: &'static [f64],
    ranges: &'static [&'static str],
    bounds: &'static [&'static str],
}

const USUAL: Numbers = Numbers {
    constants: &[3.0, -0.5, 0.0046, 1.0 / 3.0, 17.25, 0.0],
    ranges: &["-1..1", "0..2", "-0.01..0.03", "5..6"],
    bounds: &["", "within 0.5", "within 2e-6"],
};

const EXTREME: Numbers = Numbers {
    constants: &[1e-320, 1e-200, 3e-40, 1e-9, 1e9, -7e40, 1e200],
    ranges: &["0..0", "0..1e-200", "-1e-30..1e-30", "-1..1", "1e9..1e10", "-1e40..1e40"],
    bounds: &["", "within 1e-90", "within 1e-20", "within 1", "within 1e30", "within 1e305"],
};

/// Every variable is a 3×3 tensor, made from earlier ones.
fn circuit(seed: u64, numbers: &Numbers) -> String {
    let mut random = seeded(seed);
    let steps = random.random_range(1..12);
    let mut body = String::new();
    for step in 2..2 + steps {
        let (a, b) = (format!("v{}", step - 1), format!("v{}", random.random_range(0..step)));
        let constant = format!("{:e}", numbers.constants.choose(&mut random).unwrap());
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
    let range = numbers.ranges.choose(&mut random).unwrap();
    let within = numbers.bounds.choose(&mut random).unwrap();
    let inputs = format!("secret v0: [3, 3] in {range}, secret v1: [3, 3] in -1..1");
    let outputs = format!("(v{}, v{})", steps + 1, random.random_range(0..steps));
    format!("circuit c({inputs}) -> (a: [3, 3], b: [3, 3]) {within} {{\n{body}{outputs} }}")
}

/// The share of plans that are refused, each for one of the `reasons`. The rest are accurate.
fn refused(numbers: &Numbers, reasons: &[&str]) -> f64 {
    let mut refused = 0;
    for seed in 0..CIRCUITS {
        let text = circuit(seed, numbers);
        let program = program(&text);
        for schedule in SCHEDULES {
            match ckks::plan(&program, schedule) {
                Ok(planned) => assert_accurate(&program, &planned),
                Err(error) => {
                    assert!(
                        reasons.iter().any(|reason| error.message().contains(reason)),
                        "{error}\n{text}"
                    );
                    refused += 1;
                }
            }
        }
    }
    f64::from(refused) / (2 * CIRCUITS) as f64
}

#[test]
fn usual_circuits_are_right_or_too_precise() {
    assert!(refused(&USUAL, &["floating point"]) < 0.05);
}

#[test]
fn extreme_circuits_are_right_or_refused() {
    assert!(
        refused(&EXTREME, &["floating point", "128-bit security", "no choice of scales"]) < 0.7
    );
}
