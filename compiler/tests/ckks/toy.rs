//! CKKS in a ring of degree 4, with one request in the constant coefficient. It is insecure, and
//! its noise is less than a real ring's, but every key switch and rescale is the real one.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use vhec_compiler::ckks::Plan;
use vhec_compiler::layered::{Element, Integer, Port};

const DEGREE: usize = 4;

/// `sum + left · right` modulo `p` and X^4 + 1.
fn multiply_add(sum: &[u64], left: &[u64], right: &[i64], p: u64) -> Vec<u64> {
    let coefficient = |at: usize| {
        let terms = (0..DEGREE).map(|i| {
            let sign = if i > at { -1 } else { 1 };
            sign * left[i] as i64 * right[(at + DEGREE - i) % DEGREE]
        });
        (sum[at] as i64 + terms.sum::<i64>()).rem_euclid(p as i64) as u64
    };
    (0..DEGREE).map(coefficient).collect()
}

/// The centred integer with these residues, by its digits in the mixed radix of the moduli.
fn reconstruct(residues: &[u64], moduli: &[u64]) -> f64 {
    let (&[first, ref residues @ ..], &[p, ref moduli @ ..]) = (residues, moduli) else {
        return 0.0;
    };
    let digit = i128::from(first) - if first > p / 2 { i128::from(p) } else { 0 };
    let divide = |(&residue, &q): (&u64, &u64)| {
        let (p, q) = (i128::from(p), i128::from(q));
        // Fermat's inverse of p.
        let inverse = (0..64).rev().fold(1, |power, bit| {
            power * power % q * if (q - 2) >> bit & 1 == 1 { p } else { 1 } % q
        });
        ((i128::from(residue) - digit) * inverse).rem_euclid(q) as u64
    };
    let quotient: Vec<u64> = residues.iter().zip(moduli).map(divide).collect();
    digit as f64 + p as f64 * reconstruct(&quotient, moduli)
}

/// Encrypts the inputs, evaluates the circuit, and decrypts the outputs without rounding them.
pub fn evaluate(plan: &Plan, inputs: &[&[f64]], random: &mut Xoshiro256PlusPlus) -> Vec<f64> {
    let moduli = &plan.circuit.moduli;
    let secret = [1, -1, 0, 1];
    let constant = |value: u64| vec![value, 0, 0, 0];
    let mut encrypt = |message: &dyn Fn(usize, u64) -> Vec<u64>| -> [Element; 2] {
        let noise: [i64; DEGREE] = std::array::from_fn(|_| random.random_range(-6..=6));
        let pairs = moduli.iter().enumerate().map(|(index, &p)| {
            let mask: Vec<u64> = (0..DEGREE).map(|_| random.random_range(0..p)).collect();
            let noisy = multiply_add(&message(index, p), &constant(1), &noise, p);
            (multiply_add(&noisy, &mask, &secret.map(|s| -s), p), mask)
        });
        pairs.collect::<(Element, Element)>().into()
    };

    // A port's first component comes first.
    let mut seconds = std::collections::HashMap::new();
    let tables = plan.circuit.interpret(DEGREE, |port| {
        let (wires, second): (Vec<[Element; 2]>, _) = match port {
            Port::Input { input, component: 0 } => {
                let scaled =
                    inputs[input].iter().map(|x| Integer((x * plan.inputs[input].scale).round()));
                let wires = scaled.map(|x| encrypt(&|_, p| constant(x.modulo(p))));
                (wires.collect(), Port::Input { input, component: 1 })
            }
            Port::SwitchingKey { power, digit, component: 0 } => {
                let message = |index, p| {
                    let times_secret = |x: Vec<u64>, _| multiply_add(&constant(0), &x, &secret, p);
                    (0..power).fold(constant(u64::from(index == digit)), times_secret)
                };
                (vec![encrypt(&message)], Port::SwitchingKey { power, digit, component: 1 })
            }
            _ => return seconds.remove(&port).unwrap(),
        };
        let (firsts, rest) = wires.into_iter().map(|[first, second]| (first, second)).unzip();
        seconds.insert(second, rest);
        firsts
    });

    let mut results = Vec::new();
    for output in &plan.outputs {
        let table = &plan.circuit.tables[output.components[0]];
        results.extend((0..table.width).map(|wire| {
            let decrypt = |(index, &p): (usize, &u64)| {
                let components = output.components.iter().rev().map(|&id| &tables[id][wire][index]);
                components.fold(constant(0), |sum, next| multiply_add(next, &sum, &secret, p))[0]
            };
            let residues: Vec<u64> =
                moduli[..table.moduli].iter().enumerate().map(decrypt).collect();
            reconstruct(&residues, moduli) / output.scale
        }));
    }
    results
}
