use rand::RngExt;
use vhec_compiler::layered::{
    Circuit, Gate, Integer, MAX_LAYERS, Port, ProductTerm, SparseEntry, Table as Shape, Wiring,
};

use super::*;
use crate::evaluate::{evaluate, honest_advice};
use crate::prover::public_tables;
use crate::ring::Table;
use crate::wire::Request;

#[test]
fn results_are_verified_and_right_over_several_batches() {
    for schedule in [Schedule::Default, Schedule::Eager] {
        let job = Job::network(schedule, 4097);
        let response = job.respond();
        let results = job.results(&response).unwrap();
        assert_eq!(results.len(), 4097);
        for (row, result) in job.rows.chunks(2).zip(results) {
            for (expected, found) in network(row).into_iter().zip(result) {
                assert!((expected - found).abs() <= 1e-3, "{found} for {expected}");
            }
        }

        let estimate = job.rq.estimate(4097);
        let proof = response.len() as u64 - estimate.outputs;
        assert_eq!(estimate.request, job.request.len() as u64);
        assert!(proof.abs_diff(estimate.proof) < proof / 10 + 1024, "{proof}, {estimate:?}");
        assert!(job.rq.security().bits() >= 128.0);
    }
}

#[test]
fn the_response_is_the_same_on_any_number_of_threads() {
    let job = Job::network(Schedule::Eager, 5);
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert!(on(1).install(|| job.respond()) == on(3).install(|| job.respond()));
}

/// A dense layer with factors of every size, a product, and residues under the larger and the
/// smaller modulus. Evaluation knows nothing of CKKS, so the circuit need not mean anything.
fn every_gate(moduli: Vec<u64>) -> Circuit {
    let mut rng = seeded(12);
    let mut factor = |at: usize| {
        let bits = [3, 6, 12, 47, 52][at / 60];
        Integer(
            rng.random_range(-(1i64 << bits)..1 << bits) as f64
                * if bits == 52 { 1e30 } else { 1.0 },
        )
    };
    let entry = |at| SparseEntry { to: at / 150, from: at % 2, factor: factor(at) };
    let gates = [
        Gate::Public(Port::Input { input: 0, component: 0 }),
        Gate::Public(Port::Input { input: 0, component: 1 }),
        Gate::Linear { terms: vec![(0, 0), (0, 1)], bias: vec![Integer(-7.0); 2], divisor: 1 },
        Gate::Residue { of: 2, modulus: 0 },
        Gate::Product(vec![ProductTerm { factor: 2, left: 3, right: 0 }]),
        Gate::Residue { of: 4, modulus: 1 },
        Gate::Linear { terms: vec![(0, 5), (1, 2), (2, 4)], bias: Vec::new(), divisor: 12_345 },
        Gate::Output { of: 6 },
    ];
    let tables = gates.into_iter().map(|gate| Shape { width: 2, moduli: 2, gate }).collect();
    let repeated = |outer, inner| Wiring::Matrix {
        outer,
        rows: 1,
        columns: 1,
        inner,
        entries: vec![Integer(-3.0)],
    };
    let wirings =
        vec![Wiring::Sparse((0..300).map(entry).collect()), repeated(2, 1), repeated(1, 2)];
    Circuit { moduli, wirings, tables }
}

#[test]
fn evaluation_agrees_with_the_schoolbook_interpreter() {
    let job =
        Job::new("circuit c(secret x: [2] in 0..1) -> [2] { x }", Schedule::Default, vec![0.0; 2]);
    let mut plan = job.rq.plan;
    (plan.circuit, plan.log_degree) =
        (every_gate(crate::arithmetic::tests::MODULI[..2].to_vec()), 12);
    plan.outputs[0].components = vec![7];
    let rq = Rq::new(plan, [1; 32]).unwrap();
    let bytes = rq.encrypt(&job.secret, &job.rows).unwrap();
    let public = public_tables(&rq, &Request::parse(&rq.request, &bytes).unwrap(), 0).unwrap();

    let elements = |tables: &[Vec<Table>], id: usize| {
        let under = |wire: usize, modulus: usize| {
            let ring = &rq.rings[modulus];
            let polynomial = ring.to_coefficients(tables[modulus][id].wire(wire));
            (0..ring.degree()).map(|power| ring.prime().canonical(polynomial.get(power))).collect()
        };
        (0..2).map(|wire| vec![under(wire, 0), under(wire, 1)]).collect::<Vec<_>>()
    };
    let port =
        |port| elements(&public, usize::from(port != Port::Input { input: 0, component: 0 }));
    let expected = rq.plan.circuit.interpret(rq.plan.degree(), port);
    assert!(
        elements(&evaluate::<u16>(&rq, public.clone(), &honest_advice).tables, 7) == expected[7]
    );
}

#[test]
fn the_deepest_plan_on_the_smallest_modulus_keeps_128_bits() {
    let job =
        Job::new("circuit c(secret x: real in 0..1) -> real { x }", Schedule::Default, vec![0.0]);
    let mut plan = job.rq.plan;
    let smallest = (513..).step_by(2).map(|odd| 65_535 * 2048 * odd + 1).find(|&modulus| {
        plan.circuit.moduli = vec![modulus];
        plan.validate().is_ok()
    });
    assert!(smallest.is_some());
    for last in (0..1).chain(plan.circuit.tables.len()..).take(MAX_LAYERS) {
        let gate = Gate::Product(vec![ProductTerm { factor: 1, left: last, right: last }]);
        plan.circuit.tables.push(Shape { width: 1, moduli: 1, gate });
    }
    assert!(Rq::new(plan, [1; 32]).unwrap().security().bits() >= 128.0);
}
