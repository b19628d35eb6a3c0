use std::cell::RefCell;
use std::collections::BTreeMap;

use vhec_compiler::rowwise::testing::thin;

use super::REFERENCE;
use super::honest::random;
use crate::Key;

#[test]
fn bands_change_neither_key_nor_proof() {
    for seed in 0..9 {
        let mut case = random(seed);
        let proof = case.proof();
        let shapes = &case.key.program.matrices;
        for (matrix, [_, columns]) in case.parameters.matrices.iter_mut().zip(shapes) {
            matrix.mantissas = thin(&matrix.mantissas, columns * (1 + seed as usize % 3));
        }
        let key = Key::setup(case.key.program.clone(), &case.parameters, &REFERENCE, &|_, _| ());
        assert!(key.unwrap().to_bytes() == case.key.to_bytes(), "seed {seed}");
        assert!(case.proof() == proof, "seed {seed}");
    }
}

#[test]
fn a_setup_commits_only_to_the_batches_that_were_lost() {
    let case = (0..).map(random).find(|case| case.key.commitments.len() > 3).unwrap();
    let (kept, made) = (RefCell::new(BTreeMap::new()), RefCell::new(Vec::new()));
    let keep = |batch: usize, make: &dyn Fn() -> Vec<u8>| {
        let counted = || {
            made.borrow_mut().push(batch);
            make()
        };
        kept.borrow_mut().entry(batch).or_insert_with(counted).clone()
    };
    let resume = || {
        let program = case.key.program.clone();
        let key = Key::resume(program, &case.parameters, &REFERENCE, &keep, &|_, _| ()).unwrap();
        assert!(key.to_bytes() == case.key.to_bytes());
        made.take()
    };
    assert!(resume().len() > 1);
    kept.borrow_mut().remove(&1);
    assert_eq!(resume(), [1]);
}
