//! Provers who lie about products, weights, the statement or single messages.

use std::sync::Arc;

use ark_bn254::Fr;
use ark_ff::Field;
use vhec_compiler::rowwise::{Domain, Integer, Op, Quantiser, Sequence, Table};
use vhec_core::transcript::{Challenger, ProverTape};

use super::{Altering, BINDING, Case, UNEQUAL};
use crate::constraints::Step;
use crate::prover::{Conduct, Honest, Stage};
use crate::{Binding, Job, Key, MAX_NOISE, Scalars, verify};

const NOT_COMMITTED: &str = "an opening does not match its commitment";

/// Has every kind of product, and a table.
fn attention() -> Case {
    Case::of(&[[1, 2, 3, 4], [0, -7, 2, 9], [2, 5, -1, 0]], |program, x| {
        let embedded = program.push(Op::Embed { matrix: 0, column: 0 }, &[], Domain::Rows, 4);
        let x = program.push(Op::Mul, &[x, embedded], Domain::Rows, 4);
        let scores = program.push(Op::Scores, &[x, x], Domain::Pairs, 2);
        let lookup = Integer::Lookup { index: Quantiser { shift: 8, low: -32, bits: 6 }, first: 0 };
        let weights = program.push(Op::Primitive(lookup), &[scores], Domain::Pairs, 2);
        let mixed = program.push(Op::Mix, &[weights, x], Domain::Rows, 4);
        program.push(Op::MatMul { matrix: 0 }, &[mixed], Domain::Rows, 3)
    })
}

#[test]
fn no_computed_value_can_be_changed() {
    let case = attention();
    let constraints = &case.key.constraints;
    let nodes = constraints.by_depth().concat();
    // The one `Input` is left out, since a changed id is only embedded as the job has it.
    for id in nodes.into_iter().filter(|&id| id > 0 && constraints.encoding(id).is_none()) {
        let is_zero_product = constraints.is_product(id)
            && constraints.encoding(constraints.program.nodes[id].operands[0]).is_some();
        if !is_zero_product {
            assert_eq!(case.verdict(&Altering(vec![(id, 0, 1)])), Err(UNEQUAL), "node {id}");
        }
    }
}

/// Claims a false share, and then covers up at each stage before the one given.
struct Covering(Option<Stage>);

impl Conduct for Covering {
    fn on_share(&self, share: &mut Fr) {
        *share += Fr::ONE;
    }

    fn on_ends(&self, stage: Stage, product: Fr, [left, right]: &mut [Fr; 2]) {
        if self.0.is_none_or(|last| stage < last) {
            *right = product / *left;
        }
    }
}

/// Keeps both the product of the ends and their sum.
struct Swapping;

impl Conduct for Swapping {
    fn on_ends(&self, stage: Stage, _: Fr, ends: &mut [Fr; 2]) {
        if stage == Stage::Products {
            ends.reverse();
        }
    }
}

#[test]
fn lies_about_both_ends_do_not_cancel() {
    assert_eq!(attention().verdict(&Swapping), Err(UNEQUAL));
}

#[test]
fn a_lie_is_caught_wherever_its_cover_ends() {
    let case = attention();
    for (stage, check) in [
        (Some(Stage::Products), "a product does not hold"),
        (Some(Stage::Rows), UNEQUAL),
        (Some(Stage::Columns), "the committed columns do not add up"),
        (Some(Stage::Blocks), "the committed blocks do not add up"),
        (None, "an opening's folds disagree"),
    ] {
        assert_eq!(case.verdict(&Covering(stage)), Err(check));
    }
}

#[test]
fn another_model_is_rejected() {
    let changes: [fn(&mut Case); 3] = [
        |case| case.parameters.matrices[0].mantissas = Arc::new(vec![1; 12]),
        |case| case.parameters.matrices[0].multipliers[2] += 1,
        |case| case.parameters.constants[63] += 1,
    ];
    for change in changes {
        let mut case = attention();
        change(&mut case);
        assert_eq!(case.verdict(&Honest), Err(NOT_COMMITTED));
    }
}

#[test]
fn an_answer_to_other_inputs_is_rejected() {
    assert_eq!(attention().verdict(&Altering(vec![(0, 5, 1)])), Err(UNEQUAL));
}

fn first_challenge(key: &Key, job: &Job) -> Fr {
    job.tape(key, &BINDING, ProverTape::new).challenge(&Scalars)
}

#[test]
fn a_proof_holds_for_its_own_statement_only() {
    let case = attention();
    let proof = case.proof();
    let changes: [fn(&mut Job); 7] = [
        |job| job.inputs.values[5] += 1,
        |job| job.outputs.values[8] += 1,
        |job| job.layout.sequences = vec![Sequence { rows: 1, answers: 1 }; 3],
        |job| job.layout.sequences[0].answers = 4,
        |job| job.layout.sequences[0].rows = usize::MAX,
        |job| job.outputs.values.truncate(6),
        |job| (job.layout.sequences[0].answers, job.outputs.values) = (0, Vec::new()),
    ];
    for change in changes {
        let mut job = case.job.clone();
        change(&mut job);
        assert!(verify(&case.key, &BINDING, &job, &proof).is_err());
        assert_ne!(first_challenge(&case.key, &job), first_challenge(&case.key, &case.job));
    }
    let other = Case::of(&[[0]], |_, x| x).key;
    assert_ne!(first_challenge(&other, &case.job), first_challenge(&case.key, &case.job));
    for binding in [
        Binding { key: [0; 32], ..BINDING },
        Binding { request: [0; 32], ..BINDING },
        Binding { part: 1, ..BINDING },
    ] {
        assert!(verify(&case.key, &binding, &case.job, &proof).is_err());
    }
}

#[test]
fn every_message_matters() {
    let case = attention();
    let proof = case.proof();
    let verdict = |proof: &[u8]| verify(&case.key, &BINDING, &case.job, proof).map_err(|it| it.0);
    assert_eq!(verdict(&proof), Ok(()));
    assert_eq!(verdict(&[&proof[..], &[0]].concat()), Err("the proof has bytes left over"));
    assert_eq!(verdict(&[&[5], &proof[1..]].concat()), Err("a value has too many limbs"));
    for at in (0..proof.len()).step_by(31).chain([1, proof.len() - 1]) {
        let mut changed = proof.clone();
        changed[at] ^= 1;
        assert!(verdict(&changed).is_err(), "byte {at}");
        assert!(at % 8 > 0 || verdict(&proof[..at]).is_err(), "{at} bytes");
    }
}

#[test]
fn an_answer_under_other_noise_is_rejected() {
    let mut case = Case::of(&[[5, 9, 7]], |program, x| {
        let logits = program.push(Op::Spread, &[x], Domain::Answers, 3);
        program.push(Op::ArgMax { run: 3 }, &[logits], Domain::Answers, 1)
    });
    let quiet = first_challenge(&case.key, &case.job);
    case.job.noise = Some(Table { width: 3, values: vec![-MAX_NOISE, 0, 3] });
    assert_ne!(first_challenge(&case.key, &case.job), quiet);
    case.job.outputs.values = vec![2];
    assert_eq!(verify(&case.key, &BINDING, &case.job, &case.proof()), Ok(()));

    let nodes = &case.key.constraints.program.nodes;
    let noise = nodes.iter().position(|node| node.op == Op::Primitive(Step::Noise)).unwrap();
    assert_eq!(case.verdict(&Altering(vec![(noise, 2, -3)])), Err(UNEQUAL));
    case.job.noise = Some(Table { width: 3, values: vec![0, 0, MAX_NOISE + 1] });
    assert_eq!(case.verdict(&Honest), Err("the noise does not fit the program"));
}
