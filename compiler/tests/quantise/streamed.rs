//! Bands and interruptions change no integer.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use itertools::Itertools;
use vhec_compiler::quantise::{Archive, Codec, InMemory, Maker, Quantised, Step};
use vhec_compiler::rowwise::testing::thin;
use vhec_compiler::rowwise::{IntegerProgram, Words};

use crate::random::random_circuit;
use crate::support::seeded;
use crate::transformer::{LLAMA, random_model};

type Contents = (IntegerProgram, Codec, Vec<i64>, Vec<(Vec<i16>, Vec<i64>)>, Option<Vec<f64>>);

pub fn contents(Quantised { program, parameters, codec, error_bounds, .. }: Quantised) -> Contents {
    let matrices = parameters.matrices.into_iter().map(|matrix| {
        let all = matrix.mantissas.rows(0..1, matrix.mantissas.size());
        ((*all).as_ref().to_vec(), matrix.multipliers)
    });
    (program, codec, parameters.constants, matrices.collect_vec(), error_bounds)
}

/// Gives thin bands, and is full after `room` more steps.
struct Disk {
    steps: Mutex<BTreeMap<Step, Words>>,
    room: AtomicUsize,
}

impl Disk {
    fn new(room: usize) -> Self {
        Self { steps: Mutex::default(), room: room.into() }
    }
}

impl Archive for Disk {
    fn get(&self, step: Step) -> Option<Words> {
        self.steps.lock().unwrap().get(&step).cloned()
    }

    fn put(&self, step: Step, make: Maker<'_>) -> Result<Words, String> {
        let room = self.room.load(SeqCst).checked_sub(1).ok_or("the disk is full")?;
        self.room.store(room, SeqCst);
        let words = thin(&InMemory.put(step, make)?, 100);
        self.steps.lock().unwrap().insert(step, words.clone());
        Ok(words)
    }
}

#[test]
fn a_streamed_model_resumes_and_equals_the_resident_one() {
    let mut circuit = random_model(LLAMA, |_, _| {});
    let resident = contents(circuit.quantise(None).unwrap());
    circuit.parameters.matrices.iter_mut().for_each(|matrix| *matrix = thin(matrix, 1000));
    let disk = Disk::new(5);
    assert_eq!(circuit.quantise_into(&disk, None).err().unwrap().message(), "the disk is full");
    // The calibration and four matrices are kept, so there is just room for the others.
    disk.room.store(resident.3.len() - 4, SeqCst);
    assert!(contents(circuit.quantise_into(&disk, None).unwrap()) == resident);
}

#[test]
fn bands_change_no_bounded_circuit() {
    for seed in 0..60 {
        let mut circuit = random_circuit(&mut seeded(seed));
        circuit.signature.within = Some(1e-5);
        let resident = circuit.quantise(None).ok().map(contents);
        circuit.parameters.matrices.iter_mut().for_each(|matrix| *matrix = thin(matrix, 1));
        let streamed = circuit.quantise_into(&Disk::new(usize::MAX), None).ok().map(contents);
        assert!(streamed == resident, "seed {seed}");
    }
}
