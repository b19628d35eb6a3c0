//! The real prover on a false witness, or lying in one step. Each test names the check that must
//! catch it, so it fails if that check is removed.

use vhec_compiler::layered::{Gate, Integer, TableId};
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::ProverTape;

use super::*;
use crate::batchfold::Committed;
use crate::evaluate::{Advisor, Evaluation, evaluate, honest_advice};
use crate::prover::{prove_batch, prove_circuit, public_tables};
use crate::ring::Coefficients;
use crate::wire::Request;
use crate::witness::link::Link;
use crate::witness::{Layout, Residue, range};

const LAYER: &str = "a layer of the circuit does not hold";
const SOURCES: &str = "the evaluation does not match the request";
const LINK: &str = "the evaluation does not match the request and the witness";
const RANGE: &str = "a value is outside its range or table";
const OPENING: &str = "a claim on the committed witness does not hold";

/// Cells are 32 bits wide, so that they can be out of range.
type Witness = Evaluation<u32>;

impl Job {
    fn layout(&self) -> &Layout {
        self.rq.layout.as_ref().unwrap()
    }

    fn witness_of(&self, rq: &Rq, advisor: Advisor<'_, u32>) -> Witness {
        let request = Request::parse(&rq.request, &self.request).unwrap();
        evaluate(rq, public_tables(rq, &request, 0).unwrap(), advisor)
    }

    fn witness(&self) -> Witness {
        self.witness_of(&self.rq, &honest_advice)
    }

    fn verdict_on_proof(
        &self,
        witness: Witness,
        prove: impl FnOnce(&mut ProverTape, Witness),
    ) -> Result<(), &'static str> {
        let digest = Request::parse(&self.rq.request, &self.request).unwrap().digests().whole;
        let outputs = self.rq.outputs.write(&self.rq.rings, &witness.tables);
        let mut tape = ProverTape::new(&self.rq.statement(&digest, 0, &outputs));
        prove(&mut tape, witness);
        self.verdict(&[outputs, tape.finish()].concat())
    }

    fn verdict_on(&self, witness: Witness) -> Result<(), &'static str> {
        self.verdict_on_proof(witness, |tape, witness| {
            prove_batch(&self.rq, tape, witness, &mut Workspace::default(), &|_, _| ());
        })
    }

    /// Lets `cheat` change one residue table's first coefficient and its three digits. The rest of
    /// the evaluation goes on from there.
    fn with_advice(&self, table: TableId, cheat: fn(&Residue, &mut f64, [&mut u32; 3])) -> Witness {
        let advisor = |residue: &Residue, centred: &mut Coefficients, planes: &mut [u32]| {
            honest_advice(residue, centred, planes);
            if residue.table == table {
                let digits = planes.get_disjoint_mut([0, 1, 2].map(|k| k * self.rq.plan.degree()));
                cheat(residue, &mut centred.stored_mut()[0], digits.unwrap());
            }
        };
        self.witness_of(&self.rq, &advisor)
    }

    /// The first is a key switch's digit, and the last a rescale's remainder.
    fn residues(&self) -> [TableId; 2] {
        let residues = &self.layout().residues;
        [residues[0].table, residues[residues.len() - 1].table]
    }

    fn counted(&self, mut cells: Vec<u32>) -> Vec<u32> {
        range::count(self.layout(), &mut cells);
        cells
    }

    /// Proves with its own cells for the commitment, the link and the range proof.
    fn verdict_on_cells(
        &self,
        witness: Witness,
        cells: [&[u32]; 3],
        table: range::Table,
    ) -> Result<(), &'static str> {
        let (layout, workspace) = (self.layout(), &mut Workspace::default());
        let [committed, linked, checked] = cells;
        self.verdict_on_proof(witness, |tape, witness| {
            let commitment = Committed::new(tape, layout.matrix, committed);
            let mut link = Link::new(layout);
            prove_circuit(&self.rq, tape, witness.tables, workspace, |tape, modulus, claim| {
                link.prove(tape, &self.rq.rings[modulus], claim, linked);
            });
            let linked = link.finish(tape);
            let mut claims = range::prove(tape, layout, checked, table, workspace);
            claims.push(linked);
            commitment.open(tape, claims, workspace);
        })
    }
}

fn eager() -> Job {
    Job::network(Schedule::Eager, 3)
}

fn add_the_modulus(residue: &Residue, value: &mut f64, [low, middle, high]: [&mut u32; 3]) {
    *value += (2 * residue.digits.offset + 1) as f64;
    (*low, *middle, *high) = (*low + 65_536, *middle + 65_535, *high + 65_535);
}

#[test]
fn the_harness_accepts_an_honest_prover() {
    let job = eager();
    assert_eq!(job.verdict_on(job.with_advice(job.residues()[0], |_, _, _| ())), Ok(()));
    let cells = job.counted(job.witness().cells);
    assert_eq!(job.verdict_on_cells(job.witness(), [&cells; 3], |entry| entry), Ok(()));
}

#[test]
fn a_digit_out_of_range() {
    let job = eager();
    let borrow = |_: &Residue, _: &mut f64, [low, middle, _]: [&mut u32; 3]| {
        (*low, *middle) = (*low + 65_536, *middle - 1);
    };
    assert_eq!(job.verdict_on(job.with_advice(job.residues()[0], borrow)), Err(RANGE));
}

/// Every congruence holds, and the response decrypts almost alike. Only the range is broken.
#[test]
fn a_residue_off_by_its_modulus() {
    let job = eager();
    for table in job.residues() {
        assert_eq!(job.verdict_on(job.with_advice(table, add_the_modulus)), Err(RANGE));
    }
}

#[test]
fn a_residue_in_range_that_is_not_the_remainder() {
    let job = eager();
    let next = |_: &Residue, value: &mut f64, [low, ..]: [&mut u32; 3]| {
        (*value, *low) = (*value + 1.0, *low + 1);
    };
    for table in job.residues() {
        // Under its own modulus the table still equals its source, and so not its digits.
        let mut witness = job.with_advice(table, next);
        assert_eq!(job.verdict_on(job.with_advice(table, next)), Err(LINK));

        let Gate::Residue { modulus, .. } = job.rq.plan.circuit.tables[table].gate else {
            panic!()
        };
        for block in &mut witness.tables[modulus][table].blocks {
            block[0].0 = block[0].0.map(|slot| slot + 1.0);
        }
        assert!(matches!(job.verdict_on(witness), Err(LAYER)));
    }
}

#[test]
fn junk_in_the_padding() {
    let job = eager();
    let padding = job.layout().residues.last().unwrap().planes.end * job.rq.plan.degree();
    assert!(padding < job.layout().checked, "this circuit has no padding");
    let mut witness = job.witness();
    witness.cells[job.layout().checked - 1] = 1 << 20;
    assert_eq!(job.verdict_on(witness), Err(RANGE));
}

#[test]
fn a_table_with_a_row_for_the_bad_digit() {
    let job = eager();
    let (witness, checked) = (job.witness(), job.layout().checked);
    // All cells that were 7 become 65543, and so does the table's entry 7.
    let honest = job.counted(witness.cells.clone());
    let mut cells = honest.clone();
    cells[..checked].iter_mut().filter(|cell| **cell == 7).for_each(|cell| *cell += 65_536);
    let table = |entry| if entry == 7 { 65_543 } else { entry };
    let verdict = job.verdict_on_cells(witness, [&cells, &honest, &cells], table);
    assert_eq!(verdict, Err("the lookup used another table"));
}

/// The link sees digits out of range and the range proof sees honest ones, but only one set can be
/// the committed one.
#[test]
fn other_digits_for_the_link_than_for_the_range_proof() {
    let job = eager();
    let witness = || job.with_advice(job.residues()[1], add_the_modulus);
    let (false_cells, honest) = (job.counted(witness().cells), job.counted(job.witness().cells));
    for committed in [&false_cells, &honest] {
        let cells = [committed, &false_cells, &honest].map(Vec::as_slice);
        assert_eq!(job.verdict_on_cells(witness(), cells, |entry| entry), Err(OPENING));
    }
}

/// Each of these breaks one of the range proof's claims on the commitment, and nothing else.
#[test]
fn a_range_proof_of_other_cells_or_other_counts() {
    let job = eager();
    let (uncounted, honest) = (job.witness().cells, job.counted(job.witness().cells));
    let mut swapped = honest.clone();
    swapped.swap(0, 1);
    for (committed, checked) in [(&honest, &swapped), (&uncounted, &honest)] {
        let cells = [committed, committed, checked].map(Vec::as_slice);
        assert_eq!(job.verdict_on_cells(job.witness(), cells, |entry| entry), Err(OPENING));
    }
}

/// The output is a rescale's quotient on the eager schedule.
#[test]
fn a_wrong_quotient_or_output() {
    for job in [eager(), Job::network(Schedule::Default, 3)] {
        for &table in &job.rq.plan.outputs[0].components {
            let mut witness = job.witness();
            let last = job.rq.plan.circuit.tables[table].moduli - 1;
            witness.tables[last][table].blocks[5][2].0[3] += 1.0;
            assert!(matches!(job.verdict_on(witness), Err(LAYER | SOURCES | LINK)));
        }
    }
}

#[test]
fn another_models_weights() {
    for (schedule, check) in [(Schedule::Eager, LINK), (Schedule::Default, SOURCES)] {
        let job = Job::network(schedule, 3);
        let mut plan = job.rq.plan.clone();
        let first_layer = plan.circuit.tables.iter_mut().find_map(|table| match &mut table.gate {
            Gate::Linear { bias, .. } => bias.first_mut(),
            _ => None,
        });
        *first_layer.unwrap() = Integer(0.0);
        let other = Rq::new(plan, job.rq.key).unwrap();
        assert_eq!(job.verdict_on(job.witness_of(&other, &honest_advice)), Err(check));
    }
}

#[test]
fn another_request_or_key() {
    let mut job = eager();
    let response = job.respond();
    // Neither of these bytes enters the evaluation, so only the transcript can notice.
    for at in [0, job.request.len() - 1] {
        job.request[at] ^= 1;
        assert_eq!(job.verdict(&response), Err(LAYER));
        job.request[at] ^= 1;
    }
    job.rq.key[0] ^= 1;
    assert_eq!(job.verdict(&response), Err(LAYER));
}

#[test]
fn batches_swapped_repeated_or_missing() {
    let job = Job::network(Schedule::Default, 2 * eager().rq.plan.rows_per_batch());
    let response = job.respond();
    let batches: Vec<_> =
        response.chunks(response.len() / job.rq.request.batches(job.rows.len() / 2)).collect();
    let with = |first: usize, second: usize| {
        [&[batches[first], batches[second]], &batches[2..]].concat().concat()
    };
    assert_eq!(job.verdict(&with(0, 1)), Ok(()));
    assert_eq!(job.verdict(&with(1, 0)), Err(LAYER));
    assert_eq!(job.verdict(&with(0, 0)), Err(LAYER));
    assert_eq!(job.verdict(batches[0]), Err("the response ends too early"));
    assert_eq!(
        job.verdict(&[&response[..], &[0]].concat()),
        Err("the response goes on after its proof")
    );
}

#[test]
fn an_output_that_is_not_canonical() {
    let job =
        Job::new("circuit c(secret x: real in 0..1) -> real { x }", Schedule::Default, vec![0.5]);
    let mut response = job.respond();
    response[..6].fill(0xff);
    assert_eq!(job.verdict(&response), Err("a number in an output ciphertext is out of range"));
}

#[test]
fn any_changed_byte() {
    let (job, mut rng) = (eager(), seeded(13));
    let mut response = job.respond();
    let proof = job.rq.outputs.length;
    for round in 0..300 {
        // The many short messages come first, and the openings take most of the bytes.
        let at = rng.random_range([0..response.len(), proof..proof + 50_000][round % 2].clone());
        let bit = 1 << rng.random_range(0..8);
        response[at] ^= bit;
        assert!(job.verdict(&response).is_err(), "byte {at}");
        response[at] ^= bit;
    }
}
