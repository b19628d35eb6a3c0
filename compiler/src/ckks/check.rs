//! Derives components, scales and primes afresh, and compares them with what the passes recorded.

use itertools::Itertools;

use super::Plan;
use super::program::{Op, Program, Value};
use crate::layered::{Gate, Port, ensure};

/// Checks a scheduled program and the valid plan that it was lowered to.
pub fn check(program: &Program, plan: &Plan) -> Result<(), String> {
    for (id, value) in program.values.iter().enumerate() {
        check_value(program, plan, value).map_err(|cause| format!("%{id}: {cause}"))?;
    }
    let powers = powers(plan)?;
    for (&id, output) in program.outputs.iter().zip(&plan.outputs) {
        let (value, table) = (&program.values[id], &plan.circuit.tables[output.components[0]]);
        let found = output.components.iter().map(|&table| powers[table]);
        ensure!(found.eq(0..value.components), "%{id} is sent with the wrong components");
        let same = table.width == value.width() && output.scale == value.scale;
        ensure!(same, "%{id} is sent with another width or scale");
        let moduli = &plan.circuit.moduli[..table.moduli];
        let half = moduli.iter().fold(0.5, |product, &modulus| product * modulus as f64);
        ensure!(value.scale * (value.real.peak + output.within) < half, "%{id} can overflow");
    }
    Ok(())
}

fn check_value(program: &Program, plan: &Plan, value: &Value) -> Result<(), String> {
    let at = |id: usize| &program.values[id];
    let (components, scale) = match value.op {
        Op::Input(input) => (2, plan.inputs[input].scale),
        Op::Linear { ref terms, .. } => {
            let fits = terms
                .iter()
                .all(|term| term.map.widths == (value.width(), at(term.source).width()));
            ensure!(fits, "a map does not fit its tensors");
            (terms.iter().map(|term| at(term.source).components).fold(1, usize::max), value.scale)
        }
        Op::Product(left, right) => {
            (at(left).components + at(right).components - 1, at(left).scale * at(right).scale)
        }
        Op::Raise(of) => (at(of).components, at(of).scale * (value.scale / at(of).scale).round()),
        Op::Relinearise(of) => (2, at(of).scale),
        Op::Rescale { of, modulus } => {
            let between = value.primes <= modulus && modulus < at(of).primes;
            ensure!(between, "it divides by the wrong prime");
            (at(of).components, at(of).scale / program.moduli[modulus] as f64)
        }
    };
    ensure!(components == value.components, "it has {components} components");
    ensure!(scale == value.scale && scale.is_normal(), "it has scale {scale}");
    let present = value.op.operands().all(|operand| at(operand).primes >= value.primes);
    ensure!(present, "an operand has too few primes");
    Ok(())
}

/// The power of the secret that each table is multiplied by in decryption.
fn powers(plan: &Plan) -> Result<Vec<usize>, String> {
    let tables = &plan.circuit.tables;
    let mut powers: Vec<usize> = Vec::with_capacity(tables.len());
    for (id, table) in tables.iter().enumerate() {
        let found = match &table.gate {
            &Gate::Public(Port::Input { component, .. } | Port::SwitchingKey { component, .. }) => {
                vec![component]
            }
            &Gate::Output { of } | &Gate::Residue { of, .. } => vec![powers[of]],
            Gate::Linear { terms, bias, .. } => {
                let constant = (terms.is_empty() || !bias.is_empty()).then_some(0);
                terms.iter().map(|&(_, table)| powers[table]).chain(constant).collect()
            }
            Gate::Product(terms) => (terms.iter())
                .map(|term| match (&tables[term.left].gate, &tables[term.right].gate) {
                    (left, &Gate::Public(Port::SwitchingKey { power, digit, component })) => {
                        let is_digit =
                            matches!(left, &Gate::Residue { modulus, .. } if modulus == digit);
                        ensure!(
                            is_digit && powers[term.left] == power,
                            "table {id} uses the wrong key"
                        );
                        Ok(component)
                    }
                    _ => Ok(powers[term.left] + powers[term.right]),
                })
                .try_collect()?,
        };
        let power = found.into_iter().all_equal_value();
        powers.push(power.map_err(|_| format!("table {id} mixes powers of the secret"))?);
    }
    Ok(powers)
}
