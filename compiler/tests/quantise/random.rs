//! Random real programs keep their error bounds, or are refused.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use vhec_compiler::quantise::Calibration;
use vhec_compiler::rowwise::{Along, Function, Id, Op, Real};

use crate::support::{Circuit, Random, as_proved, distance, seeded, uniform};

const WIDTH: usize = 4;
const FUNCTIONS: [Function; 10] = {
    use Function::*;
    [Relu, Relu, Sin, Cos, Tanh, Sigmoid, Erf, Gelu, GeluTanh, Silu]
};

fn number(random: &mut Random) -> f64 {
    let magnitude = *[1.0, 1.0, 1.0, 1.0, 0.3, 4.0, 1e-4, 50.0].choose(random).unwrap();
    match random.random_range(0..8) {
        0 => 0.0,
        1 | 2 => *[1.0, -1.0, 0.5, 2.0].choose(random).unwrap(),
        _ => random.random_range(-magnitude..magnitude),
    }
}

/// A value that is continuous in the inputs, so that no tie excuses an error.
fn operation(circuit: &mut Circuit, random: &mut Random, x: Id, y: Id) -> Id {
    let numbers = |random: &mut Random, count| (0..count).map(|_| number(random)).collect_vec();
    let positive = |circuit: &mut Circuit, sign: f64| {
        let square = circuit.mul(y, y);
        circuit.linear(&[(sign, square)], 0.5 * sign)
    };
    match random.random_range(0..19) {
        0 | 1 => circuit.linear(&[(number(random), x), (number(random), y)], number(random)),
        2 | 3 => circuit.mul(x, y),
        4 => {
            let gains = circuit.constant(&numbers(random, WIDTH), x);
            let scaled = circuit.mul(x, gains);
            circuit.add_constant(scaled, &numbers(random, WIDTH))
        }
        5 | 6 => {
            let side = *[WIDTH, WIDTH, WIDTH / 2].choose(random).unwrap();
            let entries = numbers(random, side * side).into_iter().map(|it| it as f32);
            let matrix = circuit.matrix(entries.collect(), side);
            circuit.product(x, matrix)
        }
        7 | 8 => circuit.apply(*FUNCTIONS.choose(random).unwrap(), x),
        9 => {
            let divisor = positive(circuit, *[1.0, -1.0].choose(random).unwrap());
            circuit.primitive(Real::Divide, &[x, divisor])
        }
        10 => {
            let operand = positive(circuit, 1.0);
            circuit.apply(*[Function::Sqrt, Function::Log].choose(random).unwrap(), operand)
        }
        11 => {
            let bounded = circuit.apply(Function::Tanh, x);
            circuit.apply(Function::Exp, bounded)
        }
        12 => {
            // The greater of the two, by `where`.
            let is_less = circuit.primitive(Real::Less, &[x, y]);
            let is_not = circuit.linear(&[(-1.0, is_less)], 1.0);
            let terms = [(1.0, circuit.mul(is_less, y)), (1.0, circuit.mul(is_not, x))];
            circuit.linear(&terms, 0.0)
        }
        13 => {
            let along = Along::Run(2);
            let op = [Op::Max(along), Op::Sum(along)].choose(random).unwrap().clone();
            let halves = [x, y].map(|x| circuit.shaped(op.clone(), &[x], WIDTH / 2));
            circuit.shaped(Op::Concat, &halves, WIDTH)
        }
        14 => circuit.view(x, &[2, 2], *[&[1, 2], &[0, 3], &[1, 1]].choose(random).unwrap(), 0),
        15 => circuit.softmax(x),
        16 => circuit.centred(x),
        17 => circuit.normalised(x, 0.1),
        _ => {
            let rectified = circuit.apply(Function::Relu, x);
            circuit.apply(Function::Sqrt, rectified)
        }
    }
}

pub fn random_circuit(random: &mut Random) -> Circuit {
    let range = |_| {
        let magnitude = *[1.0, 1.0, 3.0, 0.01, 20.0].choose(random).unwrap();
        let ends = uniform(random, 2, magnitude);
        (ends[0].min(ends[1]), ends[0].max(ends[1]))
    };
    let (mut circuit, x) = Circuit::over(&(0..WIDTH).map(range).collect_vec());
    let mut values = vec![x];
    for _ in 0..random.random_range(1..7) {
        let (x, y) = (values[values.len() - 1], *values.choose(random).unwrap());
        values.push(operation(&mut circuit, random, x, y));
        if random.random_bool(0.1) {
            circuit.program.cuts.push(circuit.program.nodes.len());
        }
    }
    circuit.output(values[values.len() - 1]);
    circuit
}

#[test]
fn random_circuits_keep_their_bounds() {
    const CIRCUITS: u64 = 300;
    let mut accepted = 0;
    for seed in 0..CIRCUITS {
        let mut random = seeded(seed);
        let mut circuit = random_circuit(&mut random);
        let within = *[0.1, 1e-2, 1e-3, 1e-5].choose(&mut random).unwrap();
        circuit.signature.within = Some(within);
        let quantised = match circuit.quantise(None) {
            Ok(quantised) => quantised,
            Err(error) => {
                assert!(
                    error.message().contains("cannot be computed within"),
                    "seed {seed}: {}\n{}",
                    error.message(),
                    circuit.program
                );
                continue;
            }
        };
        accepted += 1;
        let (rows, bound) =
            (circuit.requests(&mut random, 96), quantised.error_bounds.as_ref().unwrap()[0]);
        let error = distance(&as_proved(&quantised, &rows).values, &circuit.exact(&rows).values);
        // A comparison near a tie may pick the other value, which the bound leaves out.
        let compares =
            circuit.program.nodes.iter().any(|node| node.op == Op::Primitive(Real::Less));
        let allowed = if compares { bound + within } else { bound };
        assert!(bound <= within && error <= allowed, "seed {seed}: {error} > {bound} or {within}");
    }
    assert!(accepted > CIRCUITS * 8 / 10, "only {accepted} circuits were accepted");
}

#[test]
fn random_circuits_can_all_be_calibrated() {
    const CIRCUITS: u64 = 300;
    let mut close = 0;
    for seed in 0..CIRCUITS {
        let mut random = seeded(seed);
        let mut circuit = random_circuit(&mut random);
        circuit.signature.calibrated = true;
        let rows = circuit.requests(&mut random, 96);
        let quantised = circuit.quantise(Some(&Calibration::Rows(rows.clone())));
        let quantised = quantised.unwrap_or_else(|error| {
            panic!("seed {seed}: {}\n{}", error.message(), circuit.program)
        });
        let exact = circuit.exact(&rows).values;
        let size = exact.iter().fold(0.01, |size: f64, x| size.max(x.abs()));
        close += u64::from(distance(&as_proved(&quantised, &rows).values, &exact) < size / 200.0);
    }
    // Cancellation, or a root near zero, magnifies the noise of the rest.
    assert!(close > CIRCUITS * 9 / 10, "only {close} circuits were close");
}
