use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_compiler::rowwise::testing;
use vhec_compiler::rowwise::{Domain, Op};

use super::{Altering, BINDING, Case, REFERENCE, UNEQUAL};
use crate::{Key, Reference, prove, verify};

pub fn random(seed: u64) -> Case {
    let testing::Case { program, parameters, layout, inputs, .. } = testing::Case::random(seed);
    Case::new(program, parameters, layout, inputs)
}

#[test]
fn random_programs_prove() {
    for seed in 0..24 {
        let case = random(seed);
        let proof = case.proof();
        let key = Key::from_bytes(&case.key.to_bytes()).unwrap();
        assert_eq!(verify(&key, &BINDING, &case.job, &proof), Ok(()), "seed {seed}");
        let ratio = key.proof_bytes(&case.job.layout) as f64 / proof.len() as f64;
        assert!((0.5..2.0).contains(&ratio), "the estimate is {ratio} of the length");
        assert_eq!(key.security().bits(), 100.0);
    }
}

#[test]
fn a_program_that_commits_to_nothing_proves() {
    let sum = Op::Linear { factors: vec![3], offset: 1 };
    let case = Case::of(&[[1, -2]], |program, x| program.push(sum, &[x], Domain::Rows, 2));
    assert_eq!(case.job.outputs.values, [4, -5]);
    assert_eq!(verify(&case.key, &BINDING, &case.job, &case.proof()), Ok(()));
}

#[test]
fn a_proof_is_the_same_on_any_number_of_threads() {
    let case = random(0);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| case.proof())
    };
    assert!(on(1) == on(3));
}

#[test]
fn the_prover_refuses_what_cannot_verify() {
    let mut case = random(1);
    let refusal = |case: &Case, reference: &Reference| {
        prove(&case.key, reference, &case.parameters, &BINDING, &case.job, &|_, _| ())
            .unwrap_err()
            .0
    };
    let other = Reference::local(REFERENCE.variables()).unwrap();
    assert_eq!(refusal(&case, &other), "the key was made with another reference string");
    case.job.outputs.values[0] += 1;
    assert_eq!(refusal(&case, &REFERENCE), "the program does not give these outputs");
}

#[test]
fn a_damaged_key_is_refused_or_rejects() {
    let case = random(2);
    let (bytes, proof, mut rng) = (case.key.to_bytes(), case.proof(), StdRng::seed_from_u64(0));
    assert!(Key::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
    for _ in 0..300 {
        let (mut damaged, at) = (bytes.clone(), rng.random_range(0..bytes.len()));
        assert!(Key::from_bytes(&damaged[..at]).is_err());
        damaged[at] ^= 1 << rng.random_range(0..8);
        let verdict =
            Key::from_bytes(&damaged).map(|key| verify(&key, &BINDING, &case.job, &proof));
        assert!(!matches!(verdict, Ok(Ok(()))), "byte {at}");
    }
}

#[test]
fn a_long_chain_of_products_proves() {
    let case = Case::of(&[[1, 0], [0, 1]], |program, bits| {
        (0..40).fold(bits, |x, _| {
            let product = program.push(Op::Mul, &[x, bits], Domain::Rows, 2);
            let sum = Op::Linear { factors: vec![1, 1], offset: 0 };
            program.push(sum, &[x, product], Domain::Rows, 2)
        })
    });
    assert_eq!(case.job.outputs.values, [1 << 40, 0, 0, 1 << 40]);
    assert_eq!(verify(&case.key, &BINDING, &case.job, &case.proof()), Ok(()));
    for (id, _) in case.key.constraints.advice().step_by(9) {
        assert_eq!(case.verdict(&Altering(vec![(id, 0, 1)])), Err(UNEQUAL));
    }
}
