use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::layered::{Integer, Port, ProductTerm, SparseEntry, Table, Wiring};

use super::*;
use crate::Rejected;
use crate::field::{Field, PackedField};
use crate::multilinear::evaluate;
use crate::sumcheck::Workspace;
use crate::testing::{MODULUS, STATEMENT, Toy, random};
use crate::transcript::{ProverTape, VerifierTape};

const LANE_VARIABLES: usize = 5;
const LANE_COUNT: usize = 1 << LANE_VARIABLES;
const WIDTH: usize = 3;

/// Each table as its wires' lanes.
type Values = Vec<Vec<Vec<u64>>>;

/// Table 0 has one wire. Every later table feeds the next, and the last is an output.
fn random_circuit(seed: u64) -> Circuit {
    let mut rng = StdRng::seed_from_u64(seed);
    let table = |width, gate| Table { width, moduli: 1, gate };
    let public = |input| Gate::Public(Port::Input { input, component: 0 });
    let mut tables = vec![table(1, public(0)), table(WIDTH, public(1))];
    let entry =
        |at| SparseEntry { to: at % WIDTH, from: at / WIDTH, factor: Integer(at as f64 - 9.0) };
    let wirings = vec![Wiring::Sparse((0..WIDTH * WIDTH).map(entry).collect())];
    for last in 1..9 {
        let (wide, any) = (rng.random_range(1..=last), rng.random_range(0..=last));
        let gate = match rng.random_range(0..5) {
            0 => Gate::Residue { of: last, modulus: 0 },
            1 | 2 => {
                let bias = vec![Integer(-5.0), Integer(1e30), Integer(0.0)];
                Gate::Linear { terms: vec![(0, last), (0, wide)], bias, divisor: 7 }
            }
            _ => Gate::Product(vec![
                ProductTerm { factor: 2, left: last, right: any },
                ProductTerm { factor: 1, left: wide, right: wide },
            ]),
        };
        tables.push(table(WIDTH, gate));
    }
    tables.push(table(WIDTH, Gate::Output { of: tables.len() - 1 }));
    Circuit { moduli: vec![MODULUS], wirings, tables }
}

/// Evaluates gate by gate, with one lane of the `faulty` table off by one.
fn run(circuit: &Circuit, faulty: Option<usize>) -> Values {
    let mut values = Values::new();
    for (id, table) in circuit.tables.iter().enumerate() {
        let cell = |wire: usize, lane: usize| match &table.gate {
            Gate::Public(_) => random((id * WIDTH + wire) as u64, LANE_COUNT)[lane],
            Gate::Output { of } | Gate::Residue { of, .. } => values[*of][wire][lane],
            Gate::Linear { terms, bias, divisor } => {
                let mut sum = Toy.times(1, bias[wire]);
                for &(wiring, operand) in terms {
                    circuit.wirings[wiring].for_each(|entry| {
                        let term = Toy.times(values[operand][entry.from][lane], entry.factor);
                        sum = Toy.add(sum, if entry.to == wire { term } else { 0 });
                    });
                }
                Toy.mul(sum, Toy.inverse(*divisor))
            }
            Gate::Product(terms) => Toy.sum(terms.iter().map(|term| {
                let right = &values[term.right][wire % values[term.right].len()];
                Toy.mul(Toy.mul(values[term.left][wire][lane], right[lane]), term.factor.into())
            })),
        };
        let wire = |wire| (0..LANE_COUNT).map(|lane| cell(wire, lane)).collect();
        let mut wires: Vec<Vec<u64>> = (0..table.width).map(wire).collect();
        if faulty == Some(id) {
            wires[1][11] = Toy.add(wires[1][11], 1);
        }
        values.push(wires);
    }
    values
}

/// Runs the real prover on `values`, and tells whether the verifier's last claim holds of them.
fn accepts(circuit: &Circuit, values: &Values) -> Result<bool, Rejected> {
    let stored = |(wires, read): (&Vec<Vec<u64>>, bool)| {
        let blocks: Vec<_> = wires.iter().map(|lanes| Toy.pack_all(lanes)).collect();
        let rows = if read { LANE_COUNT / 8 } else { 0 };
        (0..rows).flat_map(|row| blocks.iter().map(move |wire| wire[row])).collect::<Vec<_>>()
    };
    let tables: Vec<_> = values.iter().zip(tables_read(circuit)).map(stored).collect();
    let tables: Vec<_> = tables.iter().map(Vec::as_slice).collect();
    let (mut tape, workspace) = (ProverTape::new(&STATEMENT), &mut Workspace::default());
    let sent = prove(&Toy, &mut tape, circuit, 0, LANE_VARIABLES, &tables, workspace);

    let proof = tape.finish();
    assert!(proof.len() <= 8 * elements(circuit, LANE_VARIABLES));
    let mut tape = VerifierTape::new(&STATEMENT, &proof);
    let claim = verify(&Toy, &mut tape, circuit, 0, LANE_VARIABLES)?;
    assert_eq!(claim, sent);
    let terms = claim.weights.iter().map(|(&id, weights)| {
        assert!(circuit.tables[id].gate.operands().is_empty(), "table {id} is no source");
        let at_point = values[id].iter().map(|lanes| evaluate(&Toy, lanes, &claim.point));
        Toy.dot(weights, &at_point.collect::<Vec<_>>())
    });
    Ok(Toy.sum(terms) == claim.value)
}

#[test]
fn honest_evaluations_are_accepted() {
    for circuit in (0..40).map(random_circuit) {
        assert_eq!(accepts(&circuit, &run(&circuit, None)), Ok(true));
    }
}

#[test]
fn one_wrong_lane_in_any_table_is_caught() {
    let mut caught_in_a_layer = 0;
    for circuit in (0..40).map(random_circuit) {
        for faulty in 2..circuit.tables.len() {
            match accepts(&circuit, &run(&circuit, Some(faulty))) {
                Ok(last_claim_holds) => assert!(!last_claim_holds),
                Err(Rejected("a layer of the circuit does not hold")) => caught_in_a_layer += 1,
                Err(other) => panic!("{other}"),
            }
        }
    }
    assert!(caught_in_a_layer > 100);
}
