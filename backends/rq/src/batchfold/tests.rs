//! An honest opening, and a cheating prover for each of the verifier's checks.

use rand::RngExt;
use vhec_core::Rejected;
use vhec_core::field::Field;
use vhec_core::multilinear::{Evaluation, evaluate};
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::{Challenger, ProverTape, Statement, VerifierTape};

use super::*;
use crate::arithmetic::tests::seeded;

const STATEMENT: Statement<'static> =
    Statement { protocol: "test", key: &[1; 32], request: &[2; 32], part: 0, outputs: b"" };

fn random_cells(seed: u64, count: usize) -> Vec<u16> {
    let mut rng = seeded(seed);
    (0..count).map(|_| rng.random()).collect()
}

fn random_point(seed: u64, count: usize) -> Vec<Element> {
    let mut rng = seeded(seed);
    (0..count).map(|_| [(); 3].map(|()| rng.random_range(0..PRIME.value))).collect()
}

/// True claims of both kinds, worked out naively.
fn claims_on(shape: Shape, cells: &[u16]) -> Vec<Claim> {
    let field = challenge_field();
    let lift = |cells: &[u16]| Vec::from_iter(cells.iter().map(|&cell| [cell.into(), 0, 0]));
    let point = random_point(1, shape.variables());
    let plain = Evaluation { value: evaluate(&field, &lift(cells), &point), point };

    let mixture = Mixture { limbs: random_cells(2, 3 << 10), factors: random_point(3, 3) };
    let mix = |row: &[u16]| {
        let dots = mixture.limbs.chunks(1 << 10).map(|limb| field.dot(&lift(limb), &lift(row)));
        field.dot(&dots.collect::<Vec<_>>(), &mixture.factors)
    };
    let point = random_point(4, shape.variables() - 10);
    let value = evaluate(&field, &cells.chunks(1 << 10).map(mix).collect::<Vec<_>>(), &point);
    vec![plain.into(), Claim { point, mixture: Some(mixture), value }]
}

fn verify(shape: Shape, tape: ProverTape, claims: Vec<Claim>) -> Result<(), Rejected> {
    let proof = tape.finish();
    let mut tape = VerifierTape::new(&STATEMENT, &proof);
    Commitment::read(&mut tape, shape)?.verify(&mut tape, claims)?;
    assert!(tape.finish().is_empty());
    assert!(proof.len().abs_diff(shape.proof_bytes()) < proof.len() / 20);
    Ok(())
}

#[test]
fn true_claims_open() {
    for (rows, column_variables) in [(1, 12), (11, 13), (128, 12), (2, 17)] {
        let shape = Shape { rows, column_variables };
        let (cells, mut tape) = (random_cells(5, shape.cells()), ProverTape::new(&STATEMENT));
        let committed = Committed::new(&mut tape, shape, &cells);
        committed.open(&mut tape, claims_on(shape, &cells), &mut Workspace::default());
        assert_eq!(verify(shape, tape, claims_on(shape, &cells)), Ok(()));
    }
}

/// Where a prover that committed to one matrix starts to speak of another.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Switch {
    Codewords,
    FirstFold,
    /// Or the remainder, if there is only one fold.
    SecondFold,
    RowValues,
    Claims,
}

/// The claims are true of a matrix that differs from the committed one by `1 − X^(columns/2)`, so the
/// first quarter of the positions shows nothing. What lies between the commitment and the switch is
/// made from the committed matrix, and the rest from the other.
fn open_other_matrix(shape: Shape, switch: Switch) -> Result<(), Rejected> {
    let (real, workspace) = (random_cells(5, shape.cells()), &mut Workspace::default());
    let mut other = real.clone();
    other[0] += 1;
    other[shape.columns() / 2] -= 1;
    let mut tape = ProverTape::new(&STATEMENT);
    let mut committed = Committed::new(&mut tape, shape, &real);
    if switch == Switch::Codewords {
        committed = Committed::new(&mut ProverTape::new(&STATEMENT), shape, &other);
    }
    committed.cells = if switch <= Switch::RowValues { &other } else { &real };
    let (point, rows) =
        committed.move_to_common_point(&mut tape, claims_on(shape, &other), workspace);

    committed.cells = if switch <= Switch::SecondFold { &other } else { &real };
    let mut peek = tape.clone();
    peek.grind(shape.grinding(0));
    let factor = peek.challenge(&challenge_field());
    let (combined, claim) = committed.combine(&mut tape, point, &rows);
    // The first row's factor is the difference that the two matrices make to the combined row.
    let honest_first_fold = |fold, parts: &mut [f64]| {
        if fold == 1 && switch == Switch::SecondFold {
            for (row, factor) in parts.chunks_mut(shape.columns() >> Shape::FOLD).zip(factor) {
                let shifted = |value: f64, by| PRIME.centred(PRIME.add(PRIME.canonical(value), by));
                row[0] = shifted(row[0], PRIME.sub(0, factor));
                row[row.len() / 2] = shifted(row[row.len() / 2], factor);
            }
        }
    };
    let folds = committed.fold(&mut tape, &combined, claim, workspace, honest_first_fold);
    committed.answer_queries(&mut tape, &folds);
    verify(shape, tape, claims_on(shape, &other))
}

#[test]
fn a_switch_to_another_matrix_is_caught_wherever_it_is_made() {
    let two_folds = Shape { rows: 3, column_variables: 16 };
    for (switch, check) in [
        (Switch::Codewords, "an opened value is not the committed one"),
        (Switch::FirstFold, "a fold of the witness does not continue the one before"),
        (Switch::SecondFold, "a fold of the witness does not continue the one before"),
        (Switch::RowValues, "the folded witness has another value"),
        (Switch::Claims, "a claim on the committed witness does not hold"),
    ] {
        assert_eq!(open_other_matrix(two_folds, switch), Err(Rejected(check)));
    }
    let one_fold = Shape { rows: 3, column_variables: 13 };
    let check = "the last fold of the witness is no codeword";
    assert_eq!(open_other_matrix(one_fold, Switch::SecondFold), Err(Rejected(check)));
}

#[test]
fn each_proof_of_work_is_checked() {
    let shape = Shape { rows: 2, column_variables: 12 };
    let (cells, mut tape) = (random_cells(5, shape.cells()), ProverTape::new(&STATEMENT));
    let committed = Committed::new(&mut tape, shape, &cells);
    committed.open(&mut tape, claims_on(shape, &cells), &mut Workspace::default());
    let proof = tape.finish();

    let (root, element, nonce) = (32, 18, 8);
    let before_combining = root + (2 * 12 + 2) * element;
    let before_folding = before_combining + nonce + root + 2 * element;
    let before_queries = before_folding + nonce + 3 * (2 * element + nonce) + 256 * element;
    for at in [before_combining, before_folding, before_queries] {
        // The prover sends the smallest nonce that works, so zero works only if it was sent.
        let mut proof = proof.clone();
        proof[at..at + nonce].fill(0);
        let mut tape = VerifierTape::new(&STATEMENT, &proof);
        let verdict =
            Commitment::read(&mut tape, shape).unwrap().verify(&mut tape, claims_on(shape, &cells));
        assert_eq!(verdict, Err(Rejected("a proof of work is wrong")));
    }
}
