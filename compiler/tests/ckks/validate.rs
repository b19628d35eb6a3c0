//! A plan from a damaged key file is refused, or is still safe to evaluate.

use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use vhec_compiler::ckks::{Plan, Schedule};
use vhec_compiler::layered::{Gate, Integer, Port, ProductTerm, Table, Wiring};

use crate::support::{planned, seeded};

fn plan() -> Plan {
    let body =
        "let h = [[1, 2, 3], [4, 5, 0.5]] @ x + 1; assume h in -4..4; h ** 2 * [2, 3] + x[0]";
    planned(&format!("circuit c(secret x: [3] in -1..1) -> [2] {{ {body} }}"), Schedule::Eager).plan
}

/// Adds a table of one wire under one modulus.
fn append(plan: &mut Plan, gate: Gate) {
    plan.circuit.tables.push(Table { width: 1, moduli: 1, gate });
}

fn deepen(plan: &mut Plan, above: fn(usize) -> Gate) {
    append(plan, divided_by(1));
    (0..129).for_each(|_| append(plan, above(plan.circuit.tables.len() - 1)));
}

fn divided_by(divisor: u64) -> Gate {
    Gate::Linear { terms: Vec::new(), bias: Vec::new(), divisor }
}

fn key_for_power(power: usize) -> Gate {
    Gate::Public(Port::SwitchingKey { power, digit: 0, component: 0 })
}

fn squares(of: usize, count: usize) -> Gate {
    Gate::Product(vec![ProductTerm { factor: 1, left: of, right: of }; count])
}

#[test]
fn too_many_products_are_refused() {
    let mut plan = plan();
    let (zeros, wide) =
        (plan.circuit.tables.len(), |gate| Table { width: 1 << 22, moduli: 1, gate });
    plan.circuit.tables.extend([wide(divided_by(1)), wide(squares(zeros, 9))]);
    assert!(plan.validate().unwrap_err().contains("products"));
}

#[test]
fn each_broken_invariant_is_named() {
    type Damage = fn(&mut Plan);
    let cases: [(Damage, &str); 26] = [
        (|plan| plan.log_degree = 64, "no ring"),
        (|plan| plan.log_degree += 1, "does not suit"),
        (|plan| plan.circuit.moduli[0] += 2, "does not suit"),
        (|plan| plan.circuit.moduli[0] = plan.circuit.moduli[1], "repeated"),
        (|plan| plan.circuit.moduli = plan.circuit.moduli.repeat(9), "128-bit security"),
        (|plan| plan.circuit.tables[0].moduli = 0, "0 moduli"),
        (|plan| plan.circuit.tables[0].moduli = 1, "too few moduli"),
        (|plan| plan.circuit.tables[0].width = 2, "does not fit"),
        (|plan| plan.circuit.tables[0].gate = Gate::Output { of: 0 }, "not earlier"),
        (|plan| plan.circuit.tables[1] = plan.circuit.tables[0].clone(), "share a port"),
        (|plan| plan.circuit.wirings[0] = Wiring::identity(1, Integer(0.5)), "not whole"),
        (|plan| plan.circuit.wirings[0] = Wiring::identity(usize::MAX, Integer(1.0)), "too many"),
        (
            |plan| append(plan, Gate::Output { of: plan.outputs[0].components[0] }),
            "reads an output",
        ),
        (|plan| append(plan, divided_by(plan.circuit.moduli[0])), "no inverse"),
        (|plan| append(plan, divided_by((1 << 53) + 1)), "53 bits"),
        (|plan| append(plan, key_for_power(1)), "matches no key"),
        (|plan| append(plan, key_for_power(9)), "lacks its other component"),
        (|plan| deepen(plan, |of| squares(of, 1)), "128 layers"),
        (|plan| deepen(plan, |of| Gate::Residue { of, modulus: 0 }), "128 layers"),
        (|plan| plan.inputs[0].width = 4, "matches no input"),
        (|plan| plan.inputs[0].scale = f64::NAN, "bad scale"),
        (|plan| plan.outputs[0].decimals = i32::MIN, "decimal places"),
        (|plan| plan.outputs[0].components.reverse(), "in order"),
        (|plan| plan.filler[0] = f64::INFINITY, "filler"),
        (|plan| plan.canary.as_mut().unwrap().slots = usize::MAX, "canary slots"),
        (|plan| plan.canary.as_mut().unwrap().answer.clear(), "canary's answer"),
    ];
    let plan = plan();
    for (damage, expected) in cases {
        let mut plan = plan.clone();
        damage(&mut plan);
        let cause = plan.validate().expect_err(expected);
        assert!(cause.contains(expected), "{cause}");
    }
}

/// Every size and index in the circuit.
fn numbers(plan: &mut Plan) -> Vec<&mut usize> {
    let mut numbers: Vec<&mut usize> = plan.outputs[0].components.iter_mut().collect();
    for wiring in &mut plan.circuit.wirings {
        match wiring {
            Wiring::Strided { shape, to, from, .. } => {
                numbers.extend([&mut to.offset, &mut from.offset]);
                numbers.extend(shape.iter_mut().chain(&mut to.steps).chain(&mut from.steps));
            }
            Wiring::Matrix { outer, rows, columns, inner, .. } => {
                numbers.extend([outer, rows, columns, inner])
            }
            Wiring::Sparse(entries) => numbers
                .extend(entries.iter_mut().flat_map(|entry| [&mut entry.to, &mut entry.from])),
        }
    }
    for table in &mut plan.circuit.tables {
        numbers.extend([&mut table.width, &mut table.moduli]);
        match &mut table.gate {
            Gate::Public(Port::Input { input, component }) => numbers.extend([input, component]),
            Gate::Public(Port::SwitchingKey { power, digit, component }) => {
                numbers.extend([power, digit, component])
            }
            Gate::Output { of } => numbers.push(of),
            Gate::Residue { of, modulus } => numbers.extend([of, modulus]),
            Gate::Linear { terms, .. } => {
                numbers.extend(terms.iter_mut().flat_map(|(wiring, table)| [wiring, table]))
            }
            Gate::Product(terms) => {
                numbers.extend(terms.iter_mut().flat_map(|term| [&mut term.left, &mut term.right]))
            }
        }
    }
    numbers
}

#[test]
fn whatever_passes_can_be_evaluated() {
    let (original, mut random, mut passed) = (plan(), seeded(0), 0);
    for _ in 0..20_000 {
        let mut plan = original.clone();
        for _ in 0..random.random_range(1..4) {
            let choices = [0, 1, 2, random.random_range(0..30), 1 << 32, 1 << 63, usize::MAX];
            **numbers(&mut plan).choose_mut(&mut random).unwrap() =
                *choices.choose(&mut random).unwrap();
        }
        if plan.validate().is_ok() {
            passed += 1;
            let wire = vec![vec![1]; plan.circuit.moduli.len()];
            let tables = plan.circuit.interpret(1, |_| vec![wire.clone(); 3]);
            assert!(
                tables.iter().map(Vec::len).eq(plan.circuit.tables.iter().map(|table| table.width))
            );
        }
    }
    assert!((100..10_000).contains(&passed), "{passed} passed");
}
