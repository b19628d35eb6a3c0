//! A scheduled program's fixed-point meaning: rounded constants and rescales, and no noise.

use super::program::{Op, Program};

impl Program {
    /// One request's outputs, flattened in order. `inputs` has one tensor for each input.
    pub fn interpret(&self, inputs: &[&[f64]]) -> Vec<f64> {
        // What each slot holds: its value times its scale.
        let mut slots: Vec<Vec<f64>> = Vec::with_capacity(self.values.len());
        for value in &self.values {
            let rounded = |reals: &[f64], factor: f64| -> Vec<f64> {
                reals.iter().map(|real| (real * factor).round()).collect()
            };
            slots.push(match value.op {
                Op::Input(input) => rounded(inputs[input], value.scale),
                Op::Linear { ref terms, ref offset } => {
                    let mut sums = rounded(&offset.bias, value.scale);
                    for term in terms {
                        let multiplier = self.multiplier(term, value.scale);
                        term.map.wiring.for_each(|entry| {
                            let whole = (entry.factor * multiplier).round();
                            sums[entry.to] += whole * slots[term.source][entry.from];
                        });
                    }
                    sums
                }
                Op::Product(left, right) => {
                    slots[left].iter().zip(&slots[right]).map(|(a, b)| a * b).collect()
                }
                Op::Raise(of) => rounded(&slots[of], value.scale / self.values[of].scale),
                Op::Relinearise(of) => slots[of].clone(),
                Op::Rescale { of, modulus } => {
                    rounded(&slots[of], 1.0 / self.moduli[modulus] as f64)
                }
            });
        }
        let decoded = |&id: &usize| slots[id].iter().map(move |slot| slot / self.values[id].scale);
        self.outputs.iter().flat_map(decoded).collect()
    }
}
