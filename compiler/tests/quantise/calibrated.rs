//! Real-valued circuits that take their ranges from sample rows.

use vhec_compiler::quantise::Calibration;
use vhec_compiler::rowwise::{Function, Real, Table};

use crate::support::{Circuit, as_proved, distance, seeded, uniform};

fn rows(width: usize, values: &[f64]) -> Calibration {
    Calibration::Rows(Table { width, values: values.into() })
}

#[test]
fn a_network_too_deep_for_intervals_is_close_and_saturates_far_outside() {
    let (mut circuit, mut x) = Circuit::over(&[(-1000.0, 1000.0); 16]);
    let mut random = seeded(0);
    for _ in 0..24 {
        let entries = uniform(&mut random, 16 * 16, 0.6).into_iter().map(|it| it as f32);
        let matrix = circuit.matrix(entries.collect(), 16);
        x = circuit.product(x, matrix);
        x = circuit.apply(Function::Relu, x);
    }
    circuit.output(x);
    assert!(circuit.quantise(None).is_err());

    circuit.signature.calibrated = true;
    let quantised =
        circuit.quantise(Some(&rows(16, &uniform(&mut random, 16 * 2000, 1.0)))).unwrap();
    assert!(quantised.error_bounds.is_none());
    let size = |table: &Table<f64>| distance(&table.values, &vec![0.0; table.values.len()]);
    let near = Table { width: 16, values: uniform(&mut random, 16 * 100, 1.0) };
    let exact = circuit.exact(&near);
    assert!(distance(&as_proved(&quantised, &near).values, &exact.values) < size(&exact) / 500.0);
    let far = circuit.requests(&mut random, 100);
    assert!(size(&as_proved(&quantised, &far)) < 20.0 * size(&exact));
}

#[test]
fn a_divisor_is_kept_from_zero() {
    let (mut circuit, x) = Circuit::over(&[(-4.0, 4.0); 2]);
    let operands = [0, 1].map(|column| circuit.slice(x, column, 1));
    let quotient = circuit.primitive(Real::Divide, &operands);
    circuit.output(quotient);
    circuit.signature.calibrated = true;
    let quantised = circuit.quantise(Some(&rows(2, &[1.0, -1.0, -3.0, -4.0]))).unwrap();
    let results = as_proved(&quantised, &Table { width: 2, values: vec![1.0, -2.0, 1.0, 0.0] });
    assert!((results.values[0] + 0.5).abs() < 1e-4 && results.values[1] < -100.0);

    let refusal = |calibration: Option<&Calibration>| {
        circuit.quantise(calibration).err().unwrap().message().to_owned()
    };
    assert_eq!(refusal(Some(&rows(2, &[1.0, -1.0, 1.0, 1.0]))), "this may divide by zero");
    assert!(refusal(Some(&rows(2, &[1.0, 0.0]))).contains("not a number"));
    assert_eq!(refusal(Some(&rows(1, &[1.0]))), "calibration rows have 1 numbers, not 2");
    assert_eq!(refusal(Some(&rows(2, &[]))), "this circuit has no rows to be calibrated on");
    assert_eq!(refusal(None), "this circuit has no rows to be calibrated on");
}
