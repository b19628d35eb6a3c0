//! Proofs of drawn chunks, and workers who seal a false value.

use std::sync::Arc;

use vhec_compiler::rowwise::{Domain, Id, Integer, Op, Quantiser, execute, testing};
use vhec_core::transcript::ProverTape;

use super::{BINDING, Case, REFERENCE, UNEQUAL};
use crate::prover::{Honest, Witness, prove_witness};
use crate::{Draw, Job, Plan};

/// Five chunks: the input, three times a product and its rescaling, and the output.
fn layers() -> Case {
    Case::of(&[[1, 2, 3, 4], [0, -7, 2, 9]], |program, mut x| {
        for _ in 0..3 {
            program.cuts.push(program.nodes.len());
            let y = program.push(Op::MatMul { matrix: 0 }, &[x], Domain::Rows, 3);
            let bias = program.push(Op::Constant { first: 5 }, &[], Domain::Fixed, 1);
            let bias = program.push(Op::Spread, &[bias], Domain::Rows, 1);
            let y = program.push(Op::Concat, &[y, bias], Domain::Rows, 4);
            let rescale = Integer::Rescale(Quantiser { shift: 4, low: -1 << 23, bits: 24 });
            x = program.push(Op::Primitive(rescale), &[y], Domain::Rows, 4);
        }
        program.cuts.push(program.nodes.len());
        x
    })
}

/// The verdict on a worker who adds to one value, and goes on honestly from there.
fn verdict(
    case: &Case,
    plan: &Plan<'_>,
    forged: Option<Id>,
    draw: &Draw,
) -> Result<(), &'static str> {
    let mut forge = |id, value: &mut Arc<_>| {
        let value: &mut vhec_compiler::rowwise::Table<i64> = Arc::make_mut(value);
        value.values[0] += if Some(id) == forged { 64 } else { 0 };
    };
    let Job { layout, inputs, .. } = &case.job;
    let outputs = execute(case.key.program(), &case.parameters, layout, inputs, &mut forge);
    let job = Job { outputs, ..case.job.clone() };
    let trace = plan.trace(&case.parameters, &job, &mut forge);
    let seal = plan.seal(&REFERENCE, &job, &trace);
    assert_eq!(plan.read_seal(&job, &mut &seal.to_bytes()[..]), Ok(seal.clone()));
    let key = plan.excerpt(&job, &seal, draw).unwrap();
    let witness = Witness::new(&key, (&case.parameters, &trace), &job, &Honest);
    let start = (&job, job.tape(&key, &BINDING, ProverTape::new));
    let proof =
        prove_witness(&key, &REFERENCE, &case.parameters, start, &witness, &Honest, &|_, _| ());
    plan.verify((&BINDING, &job), &seal, draw, &proof).map_err(|rejected| rejected.0)
}

fn chunks(chunks: &[usize]) -> Draw {
    Draw { chunks: chunks.to_vec(), products: Vec::new() }
}

#[test]
fn a_false_value_is_caught_exactly_when_its_chunk_is_drawn() {
    let case = layers();
    let plan = Plan::new(&case.key, false, false);
    assert_eq!(
        plan.chunks.iter().map(|it| it.is_anchor).collect::<Vec<_>>(),
        [true, false, false, false, true]
    );
    for drawn in [&[][..], &[1], &[2], &[3], &[1, 3], &[1, 2, 3]] {
        assert_eq!(verdict(&case, &plan, None, &chunks(drawn)), Ok(()));
        let answer = Some(case.key.program().outputs[0]);
        assert_eq!(verdict(&case, &plan, answer, &chunks(drawn)), Err(UNEQUAL));
        for (bad, chunk) in plan.chunks.iter().enumerate().take(4) {
            let is_caught = chunk.is_anchor || drawn.contains(&bad);
            let verdict = verdict(&case, &plan, Some(chunk.outputs[0]), &chunks(drawn));
            assert_eq!(
                verdict,
                if is_caught { Err(UNEQUAL) } else { Ok(()) },
                "{bad} in {drawn:?}"
            );
        }
    }
}

#[test]
fn a_false_product_is_caught_by_itself_or_with_its_chunk() {
    let case = layers();
    let plan = Plan::new(&case.key, false, true);
    let product = |product| Draw { chunks: Vec::new(), products: vec![product] };
    let forged = Some(plan.products[1]);
    assert_eq!(verdict(&case, &plan, None, &product(1)), Ok(()));
    assert_eq!(verdict(&case, &plan, forged, &product(0)), Ok(()));
    assert_eq!(verdict(&case, &plan, forged, &product(1)), Err(UNEQUAL));
    assert_eq!(verdict(&case, &plan, forged, &chunks(&[2])), Err(UNEQUAL));
}

#[test]
fn a_proof_holds_for_its_own_seal_and_draw_only() {
    let case = layers();
    let (plan, statement) = (Plan::new(&case.key, false, false), (&BINDING, &case.job));
    let trace = plan.trace(&case.parameters, &case.job, &mut |_, _| ());
    let prove = |seal, draw| {
        plan.prove(&REFERENCE, &case.parameters, statement, (seal, &trace), draw, &|_, _| ())
            .unwrap()
    };
    let (seal, draw) = (plan.seal(&REFERENCE, &case.job, &trace), chunks(&[1]));
    let proof = prove(&seal, &draw);
    assert_eq!(plan.verify(statement, &seal, &draw, &proof), Ok(()));
    for other in [chunks(&[]), chunks(&[2]), chunks(&[1, 2]), chunks(&[5])] {
        assert!(plan.verify(statement, &seal, &other, &proof).is_err());
    }
    assert!(crate::verify(&case.key, &BINDING, &case.job, &proof).is_err());

    // Port 1 is the drawn chunk's output, and no drawn chunk touches port 2.
    let seals = [1, 2].map(|port| {
        let mut other = trace.clone();
        Arc::make_mut(&mut other.0[port]).values[0] += 1;
        plan.seal(&REFERENCE, &case.job, &other)
    });
    assert!(plan.verify(statement, &seals[1], &draw, &proof).is_err());
    let verdict = plan.verify(statement, &seals[0], &draw, &prove(&seals[0], &draw));
    assert_eq!(verdict.unwrap_err().0, "an opening does not match its commitment");
}

#[test]
fn random_programs_prove_chunk_by_chunk() {
    for seed in 0..6 {
        let testing::Case { mut program, parameters, layout, inputs, .. } =
            testing::Case::random(seed);
        program.cuts = (1..program.nodes.len()).step_by(7).collect();
        let case = Case::new(program, parameters, layout, inputs);
        let plan = Plan::new(&case.key, seed % 2 == 0, seed % 3 == 0);
        for first in 0..2 {
            let draw = Draw {
                chunks: (first..plan.chunks.len()).step_by(2).collect(),
                products: (0..plan.products.len()).collect(),
            };
            assert_eq!(verdict(&case, &plan, None, &draw), Ok(()), "seed {seed}");
        }
    }
}
