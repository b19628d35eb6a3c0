use ark_ff::{AdditiveGroup, Field as _};
use vhec_core::Rejected;
use vhec_core::multilinear::evaluate;
use vhec_core::transcript::{Challenger, ProverTape, Statement, VerifierTape};

use super::prover::{commit_folds, commit_quotient, folds, values_at};
use super::*;
use crate::field::random;
use crate::points::decode_points;
use crate::reference::Reference;

const STATEMENT: Statement<'static> =
    Statement { protocol: "test", key: &[1; 32], request: &[2; 32], part: 0, outputs: b"" };

const DISAGREE: Result<(), Rejected> = Err(Rejected("an opening's folds disagree"));
const MISMATCH: Result<(), Rejected> = Err(Rejected("an opening does not match its commitment"));

const VARIABLES: usize = 4;

struct Case {
    reference: Reference,
    table: Vec<Fr>,
    commitment: G1Projective,
    claim: Evaluation<Fr>,
}

impl Case {
    fn new(variables: usize, length: usize) -> Self {
        let reference = Reference::insecure(variables.max(2));
        let (table, point) = (random(1, length), random(2, variables));
        let claim = Evaluation { value: evaluate(&Scalars, &table, &point), point };
        Self { commitment: reference.commit_scalars(&table), reference, table, claim }
    }

    /// A claim that is one too large.
    fn false_claim() -> Self {
        let mut case = Self::new(VARIABLES, 1 << VARIABLES);
        case.claim.value += Fr::ONE;
        case
    }

    fn prove(&self) -> Vec<u8> {
        let mut tape = ProverTape::new(&STATEMENT);
        prove(&self.reference, &mut tape, self.table.clone(), self.commitment, &self.claim);
        tape.finish()
    }

    /// Adds one to the folds from `first_wrong` on, which adds one to the value that they end in.
    /// Then `lie` may change their values, knowing `r`.
    fn cheat(&self, first_wrong: usize, lie: impl Fn(&mut [[Fr; 3]], Fr)) -> Result<(), Rejected> {
        let mut tape = ProverTape::new(&STATEMENT);
        tape.absorb(&statement(self.commitment, &self.claim));
        let mut folds = folds(self.table.clone(), &self.claim.point);
        folds[first_wrong..].iter_mut().flatten().for_each(|entry| *entry += Fr::ONE);
        let r = commit_folds(&self.reference, &mut tape, &folds);
        let mut values: Vec<_> = folds.iter().map(|fold| values_at(fold, r)).collect();
        lie(&mut values, r);
        tape.write(&Scalars, values.as_flattened());
        commit_quotient(&self.reference, &mut tape, folds, r);
        self.verify(&tape.finish())
    }

    fn verify(&self, proof: &[u8]) -> Result<(), Rejected> {
        let mut tape = VerifierTape::new(&STATEMENT, proof);
        verify(&self.reference.opening_key(), &mut tape, self.commitment, &self.claim)?;
        assert!(tape.finish().is_empty());
        Ok(())
    }
}

#[test]
fn true_claims_verify() {
    for (variables, length) in [(1, 2), (2, 4), (3, 0), (3, 5), (8, 256), (12, 4096)] {
        let case = Case::new(variables, length);
        let proof = case.prove();
        assert_eq!(proof.len(), proof_bytes(variables));
        assert_eq!(case.verify(&proof), Ok(()));
    }
    assert_eq!(Case::new(VARIABLES, 16).cheat(VARIABLES, |_, _| ()), Ok(()));
}

#[test]
fn a_false_value_is_caught_at_whichever_fold_first_departs() {
    let case = Case::false_claim();
    for first_wrong in 1..=VARIABLES {
        assert_eq!(case.cheat(first_wrong, |_, _| ()), DISAGREE);
    }
}

#[test]
fn folds_of_another_table_are_rejected() {
    assert_eq!(Case::false_claim().cheat(0, |_, _| ()), MISMATCH);
}

#[test]
fn a_lie_at_r_or_at_minus_r_that_mends_the_last_fold_is_rejected() {
    let case = Case::false_claim();
    let coordinate = case.claim.point[0];
    for (at, sign) in [(0, Fr::ONE), (1, -Fr::ONE)] {
        let lie = |values: &mut [[Fr; 3]], r: Fr| {
            values[VARIABLES - 1][at] +=
                Fr::from(2) / (Fr::ONE - coordinate + sign * coordinate / r);
        };
        assert_eq!(case.cheat(VARIABLES, lie), MISMATCH);
    }
}

#[test]
fn a_lie_at_the_square_that_hides_a_wrong_fold_is_rejected() {
    let case = Case::false_claim();
    let true_folds = folds(case.table.clone(), &case.claim.point);
    // The table's own value there is in no fold's equation, and could cancel the lie in a plain sum.
    for (wrong, cancelled) in (1..VARIABLES).flat_map(|wrong| [(wrong, Fr::ZERO), (wrong, Fr::ONE)])
    {
        let lie = |values: &mut [[Fr; 3]], r: Fr| {
            let excess = values[wrong][2] - values_at(&true_folds[wrong], r)[2];
            values[wrong][2] -= excess;
            values[0][2] += cancelled * excess;
        };
        assert_eq!(case.cheat(wrong, lie), MISMATCH);
    }
}

#[test]
fn a_commitment_chosen_after_the_challenge_is_rejected() {
    let mut case = Case::new(VARIABLES, 1 << VARIABLES);
    let mut proof = case.prove();
    let mut tape = ProverTape::new(&STATEMENT);
    tape.absorb(&statement(case.commitment, &case.claim));
    tape.absorb(&proof[..(VARIABLES - 1) * POINT_BYTES]);
    let square = tape.challenge(&Scalars).square();

    // Adding the divisor to the table adds one to the quotient, and changes no value that is sent.
    case.commitment += case.reference.commit_scalars(&[square.square(), -square, -square, Fr::ONE]);
    let quotient = decode_points(&proof.split_off(proof.len() - POINT_BYTES)).unwrap()[0];
    let quotient = case.reference.commit_scalars(&[Fr::ONE]) + quotient;
    proof.extend(encode_points(&[quotient.into_affine()]));
    assert_eq!(case.verify(&proof), DISAGREE);
}

#[test]
fn a_value_chosen_after_the_challenge_is_rejected() {
    // A polynomial that is too long has a last fold that depends on `r`.
    let mut case = Case::new(1, 4);
    let proof = case.prove();
    let mut tape = ProverTape::new(&STATEMENT);
    tape.absorb(&statement(case.commitment, &case.claim));
    let square = tape.challenge(&Scalars).square();
    case.claim.value += square * evaluate(&Scalars, &case.table[2..], &case.claim.point);
    assert_eq!(case.verify(&proof), DISAGREE);
}

#[test]
fn a_proof_serves_no_other_point() {
    let mut case = Case::new(1, 2);
    case.table[1] = case.table[0];
    (case.commitment, case.claim.value) =
        (case.reference.commit_scalars(&case.table), case.table[0]);
    let proof = case.prove();
    assert_eq!(case.verify(&proof), Ok(()));
    case.claim.point[0] += Fr::ONE;
    assert_eq!(case.verify(&proof), DISAGREE);
}

#[test]
fn damaged_and_short_proofs_and_empty_points_are_rejected() {
    let mut case = Case::new(3, 8);
    let proof = case.prove();
    for at in (0..proof.len()).filter(|at| [0, 31].contains(&(at % 32))) {
        let mut damaged = proof.clone();
        damaged[at] ^= 0x80;
        assert!(case.verify(&damaged).is_err());
        assert_eq!(case.verify(&proof[..at]), Err(VerifierTape::CUT_SHORT));
    }
    case.claim.point.clear();
    assert_eq!(case.verify(&proof), Err(Rejected("an opening has no variables")));
}
