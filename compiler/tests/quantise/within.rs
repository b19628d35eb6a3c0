//! Particular circuits with a `within`: their decisions, their limits and their refusals.

use vhec_compiler::ir::Bounds;
use vhec_compiler::rowwise::{Function, Id, Op, Real, Table};

use crate::support::{Circuit, as_proved, distance, seeded, uniform};

fn circuit(
    ranges: &[(f64, f64)],
    within: Option<f64>,
    body: impl FnOnce(&mut Circuit, Id) -> Id,
) -> Circuit {
    let (mut circuit, x) = Circuit::over(ranges);
    let result = body(&mut circuit, x);
    circuit.output(result);
    circuit.signature.within = within;
    circuit
}

fn run(circuit: &Circuit, values: &[f64]) -> Vec<f64> {
    let rows = Table { width: circuit.program.inputs, values: values.into() };
    as_proved(&circuit.quantise(None).unwrap(), &rows).values
}

fn assert_within(circuit: &Circuit, within: f64) {
    let rows = circuit.requests(&mut seeded(0), 400);
    let error = distance(&run(circuit, &rows.values), &circuit.exact(&rows).values);
    assert!(error <= within, "off by {error}, not {within}");
}

fn two(circuit: &mut Circuit, x: Id) -> [Id; 2] {
    [0, 1].map(|column| circuit.slice(x, column, 1))
}

#[test]
fn constants_of_any_size_survive() {
    let scaled = |k| circuit(&[(0.0, 1000.0)], None, |c, x| c.linear(&[(k, x)], 0.0));
    assert_within(&scaled(0.0046), 0.001);
    assert_within(&scaled(1e-30), 1e-27 / 4096.0);
    assert_eq!(run(&scaled(0.0), &[7.0]), [0.0]);
    let cancelled = circuit(&[(-1.0, 1.0)], None, |c, x| c.linear(&[(1.0, x), (-1.0, x)], 1.0));
    assert_eq!(run(&cancelled, &[0.3]), [1.0]);
    let mixed = circuit(&[(-1.0, 1.0); 2], None, |c, x| {
        let [x, y] = two(c, x);
        c.linear(&[(1e6, x), (1e-6, y)], 0.0)
    });
    assert_within(&mixed, 0.001);
}

#[test]
fn whole_numbers_and_ties_are_exact() {
    let binary = |op: Op<f64, Real>| {
        circuit(&[(0.0, 10.0); 2], None, |c, x| {
            let operands = two(c, x);
            c.beside(op, &operands)
        })
    };
    assert_eq!(run(&binary(Op::Mul), &[7.0, 8.0]), [56.0]);
    let less = binary(Op::Primitive(Real::Less));
    assert_eq!(run(&less, &[0.3, 0.3, 0.3, 0.301, 10.0, 0.0]), [0.0, 1.0, 0.0]);
    let floor = circuit(&[(-100.0, 100.0)], None, |c, x| c.apply(Function::Floor, x));
    assert_eq!(run(&floor, &[3.0, -3.0, 2.99, -0.01, 100.0]), [3.0, -3.0, 2.0, -1.0, 100.0]);
    let argmax = circuit(&[(-1.0, 1.0); 3], None, |c, x| c.shaped(Op::ArgMax { run: 3 }, &[x], 1));
    assert_eq!(run(&argmax, &[0.1, 0.7, 0.7, -1.0, -1.0, -0.999]), [1.0, 2.0]);
}

#[test]
fn every_function_reaches_a_millionth() {
    use Function::*;
    for function in [Relu, Sqrt, Exp, Log, Sin, Cos, Tanh, Sigmoid, Erf, Gelu, GeluTanh, Silu] {
        let range = match function {
            Sqrt | Log => (0.01, 100.0),
            Exp => (-100.0, 1.0),
            _ => (-50.0, 50.0),
        };
        for within in [1e-2, 1e-6] {
            assert_within(&circuit(&[range], Some(within), |c, x| c.apply(function, x)), within);
        }
    }
}

#[test]
fn a_network_goes_past_the_precision_of_one_matrix() {
    let network = circuit(&[(-1.0, 1.0); 30], Some(1e-5), |c, mut x| {
        for (layer, rows) in [32, 16, 2].into_iter().enumerate() {
            let entries = uniform(&mut seeded(layer as u64), rows * c.width(x), 0.2);
            let matrix = c.matrix(entries.into_iter().map(|it| it as f32).collect(), c.width(x));
            x = c.product(x, matrix);
            x = c.apply(Function::Relu, x);
        }
        x
    });
    assert_within(&network, 1e-5);
}

#[test]
fn a_long_sum_stays_small() {
    let sum = circuit(&[(-1.0, 1.0)], Some(0.01), |c, x| {
        (0..20_000).fold(x, |total, _| c.linear(&[(1.0, total), (0.1, x)], 0.5))
    });
    assert!(sum.quantise(None).unwrap().program.nodes.len() < 10);
    assert_within(&sum, 0.01);
}

#[test]
fn an_assumption_rescues_a_circuit_and_breaking_it_saturates() {
    let squarings = |assumes: bool| {
        circuit(&[(-2.0, 2.0)], Some(0.001), |c, x| {
            (0..6).fold(x, |x, _| {
                let bounds = Bounds { low: vec![-1.0], high: vec![1.0] };
                let x = if assumes { c.primitive(Real::Assume(bounds), &[x]) } else { x };
                c.mul(x, x)
            })
        })
    };
    let error = squarings(false).quantise(None).err().unwrap();
    assert_eq!(error.message(), "this cannot be computed within 0.001");
    let results = run(&squarings(true), &[0.99, -1.0, 2.0]);
    assert!(distance(&results[..2], &[0.99f64.powi(64), 1.0]) <= 0.001);
    assert!(results[2].is_finite());
}

#[test]
fn refusals_say_where_and_why() {
    let refusal = |circuit: Circuit| {
        let error = circuit.quantise(None).err().unwrap();
        format!("{}: {}", error.span(), error.message())
    };
    let quotient = circuit(&[(-1.0, 1.0)], None, |c, x| c.primitive(Real::Divide, &[x, x]));
    assert_eq!(refusal(quotient), "test.vhe:3:1: this may divide by zero");
    let squarings = circuit(&[(-2.0, 2.0)], None, |c, x| (0..30).fold(x, |x, _| c.mul(x, x)));
    assert_eq!(refusal(squarings), "test.vhe:10:1: this is too large to compute");
    let root = circuit(&[(-1.0, 1.0)], None, |c, x| c.apply(Function::Sqrt, x));
    assert!(refusal(root).starts_with("test.vhe:3:1: this function is not defined"));
    let blurred = circuit(&[(0.0, 1e18); 2], Some(0.001), |c, x| {
        let operands = two(c, x);
        c.primitive(Real::Less, &operands)
    });
    let message = "test.vhe:5:1: the values compared here cannot be computed within 0.001";
    assert_eq!(refusal(blurred), message);
}
