//! Writes the proof that [`crate::verify`] reads.

mod cells;
mod hints;
mod lookups;
mod narrow;
mod opening;
mod products;
mod stack;
mod witness;

use std::sync::Arc;

use ark_bn254::Fr;
use cells::{AnySheet, Cells};
pub use cells::{commit, commit_some, key_sheets};
#[cfg(test)]
pub use lookups::count;
use rayon::prelude::*;
use stack::Filled;
use vhec_compiler::rowwise::{Id, Integer, IntegerProgram, Op, Parameters, Table};
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::{Challenger, ProverTape};
use vhec_core::{Malformed, Progress};
pub use witness::Witness;

use crate::descent::Descent;
use crate::field::Scalars;
use crate::lookups::arguments;
use crate::opening::BlockClaims;
use crate::points::encode_points;
use crate::sheets::Sheets;
use crate::{Binding, Job, Key, Reference, Trace};

/// Keeps each count of a table row's uses, padding included, within a cell.
const MAX_CELLS: usize = 7 << 28;

/// The sumchecks over stacks, in the order of the proof.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    Products,
    Rows,
    Columns,
    Blocks,
}

/// The places where the tests' cheating provers leave the protocol.
pub trait Conduct: Sync {
    fn on_value(&self, _node: Id, _value: &mut Arc<Table<i64>>) {}
    fn on_cells(&self, _sheets: &Sheets, _cells: &mut [Table<i32>]) {}
    /// The cells to run the lookups on.
    fn looked_up<'a>(&'a self, committed: &'a [Table<i32>]) -> &'a [Table<i32>] {
        committed
    }
    fn on_table(&self, _indices: &mut [i32]) {}
    fn on_share(&self, _share: &mut Fr) {}
    /// The verifier will ask that the ends multiply to `product`.
    fn on_ends(&self, _stage: Stage, _product: Fr, _ends: &mut [Fr; 2]) {}
}

pub struct Honest;

impl Conduct for Honest {}

/// Proves a job, whose outputs must be the program's.
pub fn prove(
    key: &Key,
    reference: &Reference,
    parameters: &Parameters<i64>,
    binding: &Binding,
    job: &Job,
    progress: Progress<'_>,
) -> Result<Vec<u8>, Malformed> {
    prove_from(key, reference, (parameters, &Trace::default()), binding, job, progress)
}

/// The trace has the value of each port among the key's constraints.
pub fn prove_from(
    key: &Key,
    reference: &Reference,
    (parameters, trace): (&Parameters<i64>, &Trace),
    binding: &Binding,
    job: &Job,
    progress: Progress<'_>,
) -> Result<Vec<u8>, Malformed> {
    job.check(&key.program).map_err(|cause| Malformed(cause.into()))?;
    check_parameters(&key.program, parameters)?;
    if (reference.variables(), &reference.opening_key()) != (key.block_variables, &key.opening_key)
    {
        return Err(Malformed("the key was made with another reference string".into()));
    }
    progress("running the program", 0.0);
    let witness = Witness::new(key, (parameters, trace), job, &Honest);
    if witness.outputs != job.outputs {
        return Err(Malformed("the program does not give these outputs".into()));
    }
    if witness.sheets.witness_tiles() << key.block_variables > MAX_CELLS {
        return Err(Malformed(format!("one proof holds at most {MAX_CELLS} values")));
    }
    let tape = job.tape(key, binding, ProverTape::new);
    Ok(prove_witness(key, reference, parameters, (job, tape), &witness, &Honest, progress))
}

/// Beside their shapes: each weight must fit an `i64`, and each table's differences an `i32`.
pub fn check_parameters(
    program: &IntegerProgram,
    parameters: &Parameters<i64>,
) -> Result<(), Malformed> {
    parameters.validate(program).map_err(Malformed)?;
    let multipliers = parameters.matrices.iter().flat_map(|matrix| &matrix.multipliers);
    if multipliers.max().is_some_and(|&largest| largest > i64::MAX >> i16::BITS) {
        return Err(Malformed("a matrix's multiplier is too large".into()));
    }
    let mut checked = std::collections::BTreeSet::new();
    for node in &program.nodes {
        if let Op::Primitive(Integer::Lookup { index, first }) = node.op
            && checked.insert((first, index.bits))
        {
            let table = &parameters.constants[first..][..1 << index.bits];
            let fits = |entry: &i64| i32::try_from(entry.saturating_sub(table[0])).is_ok();
            if !table.iter().all(fits) {
                return Err(Malformed(format!(
                    "the table at constant {first} spans more than 31 bits"
                )));
            }
        }
    }
    Ok(())
}

pub fn port_sheets(trace: &Trace) -> Vec<AnySheet<'_>> {
    trace.0.iter().map(|table| Box::new(Cells::from(&**table)) as AnySheet<'_>).collect()
}

struct Prover<'a> {
    tape: ProverTape,
    reference: &'a Reference,
    sheets: &'a Sheets,
    cells: &'a [AnySheet<'a>],
    workspace: Workspace,
    conduct: &'a dyn Conduct,
}

pub fn prove_witness(
    key: &Key,
    reference: &Reference,
    parameters: &Parameters<i64>,
    (job, tape): (&Job, ProverTape),
    witness: &Witness,
    conduct: &dyn Conduct,
    progress: Progress<'_>,
) -> Vec<u8> {
    let (sheets, mut cells) = (&witness.sheets, key_sheets(&key.program, parameters));
    cells.extend(port_sheets(&witness.trace));
    cells.extend(witness.cells.iter().map(|table| Box::new(Cells::from(table)) as AnySheet<'_>));
    let workspace = Workspace::default();
    let mut prover = Prover { tape, reference, sheets, cells: &cells, workspace, conduct };

    let report = |share| progress("committing to the values", 0.1 + 0.3 * share);
    let own = commit(reference, sheets.witness_grids(), &cells[sheets.witness..], &report);
    prover.tape.write_bytes(&witness.limbs);
    prover.tape.write_bytes(&encode_points(&own));

    progress("proving ranges and tables", 0.4);
    let mut descent = Descent::new(&mut prover.tape, &key.constraints, sheets, job);
    let mut blocks = BlockClaims::default();
    let mix = prover.tape.challenge(&Scalars);
    for argument in arguments(sheets) {
        let Prover { tape, workspace, .. } = &mut prover;
        let claims = lookups::prove(
            tape,
            &argument,
            mix,
            witness,
            &parameters.constants,
            workspace,
            conduct,
        );
        argument.defer(tape, claims, mix, &mut descent, &mut blocks);
    }

    progress("proving products", 0.7);
    prover.descend(&mut descent, witness);
    progress("opening the commitments", 0.85);
    prover.open(&[&key.commitments[..], &own].concat(), descent.finish(), blocks);
    prover.tape.finish()
}

impl Prover<'_> {
    fn descend(&mut self, descent: &mut Descent<'_>, witness: &Witness) {
        while let Some(batch) = descent.next_batch() {
            let sides = |product| products::sides(descent, product, witness, self.cells);
            let sides: Vec<_> = batch.products.par_iter().map(sides).collect();
            let filled = Filled::new(&batch.stack, &sides, &mut self.workspace);
            drop(sides);
            let mut share = filled.sum;
            self.conduct.on_share(&mut share);
            self.tape.write(&Scalars, &[share]);
            let (end, mut ends) = filled.prove(&mut self.tape, share);
            self.conduct.on_ends(Stage::Products, end.value, &mut ends);
            self.tape.write(&Scalars, &ends);
            descent.resume(&mut self.tape, batch, share, &end.point, ends);
        }
    }
}
