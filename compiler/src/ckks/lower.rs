//! From scheduled CKKS operations to a layered circuit over ring elements: a table a component.

use std::collections::HashMap;

use itertools::{Itertools, iproduct};

use super::program::{Op, Program, Term, Value};
use crate::layered::{Circuit, Gate, Integer, Port, ProductTerm, Table, TableId, Wiring, WiringId};

struct Lowerer<'a> {
    program: &'a Program,
    circuit: Circuit,
    /// Each value's components.
    lowered: Vec<Vec<TableId>>,
    /// Multiples of the identity, by width and the factor's bits.
    scalars: HashMap<(usize, u64), WiringId>,
    keys: HashMap<Port, TableId>,
}

/// A term of a linear gate. A multiple of the identity gets a wiring only if a table needs one.
#[derive(Clone, Copy)]
enum Weight {
    Scalar(f64),
    Wiring(WiringId),
}

/// The circuit, and the tables of each output's components.
pub fn lower(program: &Program) -> (Circuit, Vec<Vec<TableId>>) {
    let circuit =
        Circuit { moduli: program.moduli.clone(), wirings: Vec::new(), tables: Vec::new() };
    let (lowered, scalars, keys) = Default::default();
    let mut lowerer = Lowerer { program, circuit, lowered, scalars, keys };
    for value in &program.values {
        let components = lowerer.value(value);
        lowerer.lowered.push(components);
    }
    let outputs = program.outputs.iter().map(|&id| {
        let components = lowerer.lowered[id].clone().into_iter();
        components.map(|of| lowerer.table(&program.values[id], Gate::Output { of })).collect()
    });
    let outputs = outputs.collect();
    (lowerer.circuit, outputs)
}

impl Lowerer<'_> {
    fn value(&mut self, value: &Value) -> Vec<TableId> {
        match value.op {
            Op::Input(input) => (0..2)
                .map(|component| self.table(value, Gate::Public(Port::Input { input, component })))
                .collect(),
            Op::Linear { ref terms, ref offset } => self.sum(value, terms, &offset.bias),
            Op::Product(left, right) => self.product(value, left, right),
            Op::Raise(of) => {
                let weight = Weight::Scalar(value.scale / self.program.values[of].scale);
                let components = self.lowered[of].clone().into_iter();
                components
                    .map(|table| self.linear(value, &[(weight, table)], Vec::new(), 1))
                    .collect()
            }
            Op::Relinearise(of) => self.relinearise(value, &self.lowered[of].clone()),
            Op::Rescale { of, modulus } => {
                let components = self.lowered[of].clone().into_iter();
                components.map(|table| self.rescale(value, table, modulus)).collect()
            }
        }
    }

    fn push(&mut self, table: Table) -> TableId {
        self.circuit.tables.push(table);
        self.circuit.tables.len() - 1
    }

    fn table(&mut self, value: &Value, gate: Gate) -> TableId {
        self.push(Table { width: value.width(), moduli: value.primes, gate })
    }

    fn linear(
        &mut self,
        value: &Value,
        terms: &[(Weight, TableId)],
        bias: Vec<Integer>,
        divisor: u64,
    ) -> TableId {
        if let (&[(Weight::Scalar(1.0), table)], [], 1) = (terms, &bias[..], divisor) {
            return table;
        }
        let wirings = &mut self.circuit.wirings;
        let mut wiring = |weight| match weight {
            Weight::Wiring(id) => id,
            Weight::Scalar(factor) => {
                *self.scalars.entry((value.width(), f64::to_bits(factor))).or_insert_with(|| {
                    wirings.push(Wiring::identity(value.width(), Integer(factor)));
                    wirings.len() - 1
                })
            }
        };
        let terms = terms.iter().map(|&(weight, table)| (wiring(weight), table)).collect();
        self.table(value, Gate::Linear { terms, bias, divisor })
    }

    fn sum(&mut self, value: &Value, terms: &[Term], bias: &[f64]) -> Vec<TableId> {
        let weights = terms.iter().map(|term| {
            let multiplier = self.program.multiplier(term, value.scale);
            let whole = |factor: f64| (factor * multiplier).round();
            term.map.as_scalar().map(whole).map(Weight::Scalar).unwrap_or_else(|| {
                self.circuit.wirings.push(term.map.wiring.map(|factor| Integer(whole(factor))));
                Weight::Wiring(self.circuit.wirings.len() - 1)
            })
        });
        let weights = weights.collect_vec();
        let mut bias = bias.iter().map(|bias| Integer((bias * value.scale).round())).collect_vec();
        if bias.iter().all(|bias| bias.0 == 0.0) {
            bias.clear();
        }
        let component = |power: usize| {
            let present = (weights.iter().zip(terms))
                .filter_map(|(&weight, term)| {
                    Some((weight, *self.lowered[term.source].get(power)?))
                })
                .collect_vec();
            // The bias goes to the first component alone.
            self.linear(value, &present, std::mem::take(&mut bias), 1)
        };
        (0..value.components).map(component).collect()
    }

    /// The product of two polynomials in the secret. A square has each cross term once, doubled.
    fn product(&mut self, value: &Value, left: usize, right: usize) -> Vec<TableId> {
        let mut sums = vec![Vec::new(); value.components];
        let (lefts, rights) = (self.lowered[left].iter(), self.lowered[right].iter());
        let is_square = left == right;
        for ((i, &left), (j, &right)) in iproduct!(lefts.enumerate(), rights.enumerate()) {
            if !is_square || i <= j {
                let factor = if is_square && i < j { 2 } else { 1 };
                sums[i + j].push(ProductTerm { factor, left, right });
            }
        }
        sums.into_iter().map(|terms| self.table(value, Gate::Product(terms))).collect()
    }

    fn relinearise(&mut self, value: &Value, components: &[TableId]) -> Vec<TableId> {
        let digits = iproduct!(2..components.len(), 0..value.primes).map(|(power, modulus)| {
            (power, modulus, self.table(value, Gate::Residue { of: components[power], modulus }))
        });
        let digits = digits.collect_vec();
        let switched = |component: usize| {
            let terms = digits.iter().map(|&(power, digit, left)| {
                let right = self.key(Port::SwitchingKey { power, digit, component }, value.primes);
                ProductTerm { factor: 1, left, right }
            });
            let gate = Gate::Product(terms.collect());
            let terms = [components[component], self.table(value, gate)];
            self.linear(value, &terms.map(|table| (Weight::Scalar(1.0), table)), Vec::new(), 1)
        };
        (0..2).map(switched).collect()
    }

    /// A key is sent once, under the most moduli that any key switch reads.
    fn key(&mut self, port: Port, moduli: usize) -> TableId {
        let tables = &mut self.circuit.tables;
        let id = *self.keys.entry(port).or_insert_with(|| {
            tables.push(Table { width: 1, moduli, gate: Gate::Public(port) });
            tables.len() - 1
        });
        tables[id].moduli = tables[id].moduli.max(moduli);
        id
    }

    fn rescale(&mut self, value: &Value, of: TableId, modulus: usize) -> TableId {
        let gate = Gate::Residue { of, modulus };
        let remainder = self.push(Table { width: value.width(), moduli: modulus + 1, gate });
        let terms = [(Weight::Scalar(1.0), of), (Weight::Scalar(-1.0), remainder)];
        self.linear(value, &terms, Vec::new(), self.program.moduli[modulus])
    }
}
