//! Checks a proof, in the order that it was written.

use ark_bn254::{Fr, G1Affine};
use vhec_core::multilinear::Evaluation;
use vhec_core::transcript::{Challenger, VerifierTape};
use vhec_core::{Rejected, lookup, require};

use crate::constraints::MAX_LIMBS;
use crate::descent::Descent;
use crate::field::Scalars;
use crate::opening::{BlockClaims, RowClaims};
use crate::points::read_points;
use crate::sheets::Sheets;
use crate::stack::Stack;
use crate::{Binding, Job, Key, hyperkzg, lookups};

/// Accepts only if the key's program, on the key's weights and the job's inputs, gives its outputs.
pub fn verify(key: &Key, binding: &Binding, job: &Job, proof: &[u8]) -> Result<(), Rejected> {
    job.check(&key.program).map_err(Rejected)?;
    let mut tape = job.tape(key, binding, |statement| VerifierTape::new(statement, proof));

    let limbs = tape.read_slice(key.constraints.elastic().count())?;
    require(limbs.iter().all(|&count| count <= MAX_LIMBS), "a value has too many limbs")?;
    let sheets = Sheets::new(&key.constraints, &job.layout, limbs, key.block_variables);
    let witness = read_points(&mut tape, sheets.witness_tiles())?;

    let mut descent = Descent::new(&mut tape, &key.constraints, &sheets, job);
    let mut blocks = BlockClaims::default();
    let mix = tape.challenge(&Scalars);
    for argument in lookups::arguments(&sheets) {
        let claims = lookup::verify(&Scalars, &mut tape, &argument.shape())?;
        argument.defer(&mut tape, claims, mix, &mut descent, &mut blocks);
    }

    while let Some(batch) = descent.next_batch() {
        let [share] = tape.read(&Scalars)?;
        let end = batch.stack.verify(&mut tape, share)?;
        let [left, right] = tape.read(&Scalars)?;
        require(left * right == end.value, "a product does not hold")?;
        descent.resume(&mut tape, batch, share, &end.point, [left, right]);
    }

    let commitments = [&key.commitments[..], &witness].concat();
    verify_opening(key, &mut tape, &sheets, &commitments, descent.finish(), blocks)?;
    require(tape.finish().is_empty(), "the proof has bytes left over")
}

/// Drains every claim that is left.
fn verify_opening(
    key: &Key,
    tape: &mut VerifierTape<'_>,
    sheets: &Sheets,
    commitments: &[G1Affine],
    rows: RowClaims,
    mut blocks: BlockClaims,
) -> Result<(), Rejected> {
    let stack = rows.stack(sheets);
    let check = "the computation does not hold";
    let end = committed_end(tape, &stack, rows.total, |at| rows.public_end(&stack, at), check)?;
    let columns = rows.onto_columns(sheets, &stack, &end);

    let stack = columns.stack(sheets);
    let check = "the committed columns do not add up";
    let end =
        committed_end(tape, &stack, columns.total, |at| columns.public_end(&stack, at), check)?;
    columns.onto_blocks(tape, sheets, &stack, &end, &mut blocks);

    let stack = blocks.stack(sheets);
    let check = "the committed blocks do not add up";
    let end = committed_end(tape, &stack, blocks.total, |at| blocks.public_end(&stack, at), check)?;
    let (commitment, claim) = blocks.onto_one(sheets, &stack, &end, commitments);
    hyperkzg::verify(&key.opening_key, tape, commitment, &claim)
}

/// Reduces a sum whose left side is public to a claim on its right side.
fn committed_end(
    tape: &mut VerifierTape<'_>,
    stack: &Stack,
    sum: Fr,
    public_end: impl FnOnce(&[Fr]) -> Fr,
    check: &'static str,
) -> Result<Evaluation<Fr>, Rejected> {
    let Evaluation { point, value } = stack.verify(tape, sum)?;
    let [right] = tape.read(&Scalars)?;
    require(public_end(&point) * right == value, check)?;
    Ok(Evaluation { point, value: right })
}
