use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::Rejected;
use crate::field::{Field, PackedField};
use crate::multilinear::evaluate;
use crate::sumcheck::Workspace;
use crate::testing::{STATEMENT, Toy, random};
use crate::transcript::{ProverTape, VerifierTape};

/// Columns that turn into `later` once `switch` blocks of them have been read.
struct Entries {
    first: Vec<Vec<u64>>,
    later: Vec<Vec<u64>>,
    switch: usize,
    read: AtomicUsize,
}

impl Columns<Toy> for Entries {
    fn write(
        &self,
        column: usize,
        first: usize,
        shift: &[u64; 8],
        out: &mut [[u64; 8]],
        step: usize,
    ) {
        for (out, at) in out.iter_mut().step_by(step).zip(first..) {
            let early = self.read.fetch_add(1, Ordering::Relaxed) < self.switch;
            let entries = &if early { &self.first } else { &self.later }[column][8 * at..];
            *out = std::array::from_fn(|lane| Toy.add(entries[lane], shift[lane]));
        }
    }
}

struct Instance {
    shape: Shape,
    table: Vec<u64>,
    counts: Vec<u64>,
    columns: Vec<Vec<u64>>,
}

impl Instance {
    fn new() -> Self {
        let shape = Shape { columns: vec![12, 6, 8], table: 6, grinding: 4 };
        let (table, mut counts) = (random(0, 64), vec![0; 64]);
        let mut look_up = |random: u64| {
            counts[random as usize % 64] += 1;
            table[random as usize % 64]
        };
        let column = |&v: &usize| random(v as u64, 1 << v).into_iter().map(&mut look_up).collect();
        let columns = shape.columns.iter().map(column).collect();
        Self { shape, table, counts, columns }
    }

    fn prove(&self, later: Vec<Vec<u64>>, switch: usize) -> Vec<u8> {
        let entries = Entries { first: self.columns.clone(), later, switch, read: 0.into() };
        let (table, counts) = (Toy.pack_all(&self.table), Toy.pack_all(&self.counts));
        let (mut tape, workspace) = (ProverTape::new(&STATEMENT), &mut Workspace::default());
        let _ = prove(&Toy, &mut tape, &self.shape, &entries, [&table, &counts], workspace);
        tape.finish()
    }

    fn proof(&self) -> Vec<u8> {
        self.prove(Vec::new(), usize::MAX)
    }

    fn verify(&self, proof: &[u8]) -> Result<Claims<u64>, Rejected> {
        verify(&Toy, &mut VerifierTape::new(&STATEMENT, proof), &self.shape)
    }
}

const OUTSIDE: Rejected = Rejected("a value is outside its range or table");
const LEVEL: Rejected = Rejected("a level of the lookup does not hold");

#[test]
fn an_honest_lookup_ends_in_true_claims() {
    let instance = Instance::new();
    let proof = instance.proof();
    assert!(proof.len() <= 8 * (instance.shape.elements() + 1));
    let Claims { columns, table, multiplicities } = instance.verify(&proof).unwrap();
    let tables = instance.columns.iter().chain([&instance.table, &instance.counts]);
    for (claim, table) in columns.into_iter().chain([table, multiplicities]).zip(tables) {
        assert_eq!(evaluate(&Toy, table, &claim.point), claim.value);
    }
}

#[test]
fn an_entry_outside_the_table_is_rejected() {
    for column in 0..3 {
        let mut instance = Instance::new();
        instance.columns[column][17] += 1;
        assert_eq!(instance.verify(&instance.proof()), Err(OUTSIDE));
    }
}

#[test]
fn a_wrong_multiplicity_is_rejected() {
    let mut instance = Instance::new();
    instance.counts[3] += 1;
    assert_eq!(instance.verify(&instance.proof()), Err(OUTSIDE));
}

#[test]
fn an_honest_tree_over_other_leaves_is_rejected() {
    let instance = Instance::new();
    let mut leaves = instance.columns.clone();
    leaves[0][17] += 1;
    // The tree reads its leaves three times before their own level does.
    assert_eq!(instance.verify(&instance.prove(leaves, 3 * (1 << 12) / 8)), Err(LEVEL));
}

#[test]
fn a_false_top_is_rejected_at_the_next_level() {
    let instance = Instance::new();
    let mut proof = instance.proof();
    proof[8] ^= 1;
    // The table's tree comes first and has no level of unit fractions.
    proof.truncate(8 * (1 + 16 + sumcheck::elements(3) + 4));
    assert_eq!(instance.verify(&proof), Err(LEVEL));
}

#[test]
fn a_zero_denominator_is_rejected() {
    let instance = Instance::new();
    let mut proof = instance.proof();
    proof[8 * 9..8 * 10].fill(0);
    assert_eq!(instance.verify(&proof), Err(Rejected("the lookup divides by zero")));
}

#[test]
fn a_shift_without_its_work_is_rejected() {
    let mut instance = Instance::new();
    let proof = instance.proof();
    instance.shape.grinding = 20;
    assert_eq!(instance.verify(&proof), Err(Rejected("a proof of work is wrong")));
}
