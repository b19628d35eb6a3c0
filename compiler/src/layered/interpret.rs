//! Evaluates a circuit over Z_p[X]/(X^n + 1) by schoolbook arithmetic: the backends' naive twin.

use super::{Circuit, Gate, Port, Table};

/// A wire's value: for each of its table's moduli, the n coefficients as residues.
pub type Element = Vec<Vec<u64>>;

impl Circuit {
    /// Every wire of every table of a valid circuit, in the ring of the given degree. `public`
    /// gives a port's wires, each under at least its table's moduli.
    pub fn interpret(
        &self,
        degree: usize,
        mut public: impl FnMut(Port) -> Vec<Element>,
    ) -> Vec<Vec<Element>> {
        let mut values: Vec<Vec<Element>> = Vec::with_capacity(self.tables.len());
        for table in &self.tables {
            let port = if let Gate::Public(port) = table.gate { public(port) } else { Vec::new() };
            let mut wires = vec![Element::new(); table.width];
            for under in 0..table.moduli {
                let polynomials = self.evaluate(table, under, degree, &values, &port);
                for (wire, polynomial) in wires.iter_mut().zip(polynomials) {
                    wire.push(polynomial);
                }
            }
            values.push(wires);
        }
        values
    }

    /// One table's wires under one modulus.
    fn evaluate(
        &self,
        table: &Table,
        under: usize,
        degree: usize,
        values: &[Vec<Element>],
        port: &[Element],
    ) -> Vec<Vec<u64>> {
        let p = self.moduli[under];
        let copy = |wires: &[Element]| wires.iter().map(|wire| wire[under].clone()).collect();
        let mut out = vec![vec![0; degree]; table.width];
        match &table.gate {
            Gate::Public(_) => return copy(port),
            &Gate::Output { of } => return copy(&values[of]),
            &Gate::Residue { of, modulus } => {
                let q = self.moduli[modulus];
                let centre = |&c: &u64| if c > q / 2 { (c + p - q % p) % p } else { c % p };
                return values[of]
                    .iter()
                    .map(|wire| wire[modulus].iter().map(centre).collect())
                    .collect();
            }
            Gate::Linear { terms, bias, divisor } => {
                let inverse = power(divisor % p, p - 2, p);
                for (wire, bias) in out.iter_mut().zip(bias) {
                    wire[0] = multiply(bias.modulo(p), inverse, p);
                }
                for &(wiring, from) in terms {
                    self.wirings[wiring].for_each(|entry| {
                        let factor = multiply(entry.factor.modulo(p), inverse, p);
                        add_shifted(
                            &mut out[entry.to],
                            &values[from][entry.from][under],
                            factor,
                            0,
                            p,
                        );
                    });
                }
            }
            Gate::Product(terms) => {
                for term in terms {
                    let rights = values[term.right].iter().cycle();
                    for ((sum, left), right) in out.iter_mut().zip(&values[term.left]).zip(rights) {
                        for (shift, &coefficient) in right[under].iter().enumerate() {
                            let factor = multiply(coefficient, term.factor.into(), p);
                            add_shifted(sum, &left[under], factor, shift, p);
                        }
                    }
                }
            }
        }
        out
    }
}

/// `sum += factor · X^shift · polynomial`, where X^n = −1.
fn add_shifted(sum: &mut [u64], polynomial: &[u64], factor: u64, shift: usize, p: u64) {
    let degree = sum.len();
    for (at, &coefficient) in (shift..).zip(polynomial) {
        let term = multiply(coefficient, factor, p);
        sum[at % degree] = (sum[at % degree] + if at < degree { term } else { p - term }) % p;
    }
}

fn multiply(a: u64, b: u64, p: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(p)) as u64
}

fn power(base: u64, exponent: u64, p: u64) -> u64 {
    (0..u64::BITS).rev().fold(1, |result, bit| {
        multiply(multiply(result, result, p), if exponent >> bit & 1 == 1 { base } else { 1 }, p)
    })
}
