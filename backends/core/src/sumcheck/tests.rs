use super::*;
use crate::field::{Field, PackedField};
use crate::multilinear::{eq_table, evaluate};
use crate::testing::{STATEMENT, Toy, random};
use crate::transcript::{ProverTape, VerifierTape};

/// Whether the verifier's last claim holds when the prover claims the true sum plus `lie`.
fn last_claim_holds(weight: Weight<'_, u64>, pairs: usize, lie: u64) -> bool {
    let length = 1 << weight.variables();
    let tables: Vec<_> = (0..2 * pairs).map(|seed| random(seed as u64, length)).collect();
    let weights = match weight {
        Weight::One { .. } => vec![1; length],
        Weight::Eq(point) => eq_table(&Toy, point),
    };
    let summand = |x| Toy.sum(tables.chunks(2).map(|pair| Toy.mul(pair[0][x], pair[1][x])));
    let sum = Toy.add(Toy.dot(&weights, &(0..length).map(summand).collect::<Vec<_>>()), lie);

    let packed: Vec<_> = tables.iter().map(|table| Toy.pack_all(table)).collect();
    let mut rows: Vec<_> =
        (0..packed[0].len()).flat_map(|row| packed.iter().map(move |table| table[row])).collect();
    let original = rows.clone();
    let mut tape = ProverTape::new(&STATEMENT);
    let (sent, values) = Prover::new(&Toy, weight, sum, &mut rows, &|_, _| ()).finish(&mut tape);

    let proof = tape.finish();
    if weight.variables() > 3 {
        let source = |first: usize, tile: &mut [[u64; 8]]| {
            tile.copy_from_slice(&original[2 * pairs * first..][..tile.len()]);
        };
        let (mut tape, room) = (ProverTape::new(&STATEMENT), &mut rows[..original.len() / 2]);
        let _ = Prover::generating(&Toy, weight, sum, room, &source).finish(&mut tape);
        assert_eq!(tape.finish(), proof);
    }
    assert_eq!(proof.len(), 8 * elements(weight.variables()));
    let claim = verify(&Toy, &mut VerifierTape::new(&STATEMENT, &proof), weight, sum).unwrap();
    assert_eq!(claim, sent);
    let expected: Vec<_> = tables.iter().map(|table| evaluate(&Toy, table, &claim.point)).collect();
    assert_eq!(values, expected);
    claim.value == Toy.sum(values.chunks(2).map(|pair| Toy.mul(pair[0], pair[1])))
}

#[test]
fn only_the_true_sum_leads_to_a_true_claim() {
    for (variables, pairs) in [(3, 1), (4, 3), (7, 2), (13, 1), (6, 300)] {
        let point = random(99, variables);
        for weight in [Weight::One { variables }, Weight::Eq(&point)] {
            assert!(last_claim_holds(weight, pairs, 0));
            assert!(!last_claim_holds(weight, pairs, 1));
        }
    }
}
