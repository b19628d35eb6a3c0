//! Evaluates a request and proves it, one batch at a time, so memory does not grow with the rows.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use vhec_compiler::layered::Gate;
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::ProverTape;
use vhec_core::{Malformed, Progress, Proved, gkr};

use crate::Rq;
use crate::batchfold::Committed;
use crate::batchfold::cells::Cell;
use crate::evaluate::{Evaluation, Tables, evaluate, honest_advice};
use crate::ring::{Slot, Table};
use crate::wire::Request;
use crate::witness::link::Link;
use crate::witness::range;

pub fn prove(rq: &Rq, request: &[u8], progress: Progress<'_>) -> Result<Proved, Malformed> {
    let (start, mut evaluating) = (Instant::now(), Duration::ZERO);
    let request = Request::parse(&rq.request, request)?;
    let (digest, batches) = (request.digests().whole, rq.request.batches(request.rows));
    let (mut response, mut workspace) = (Vec::new(), Workspace::default());
    for batch in 0..batches {
        let progress =
            |step: &str, share: f64| progress(step, (batch as f64 + share) / batches as f64);
        progress("evaluating", 0.0);
        let start = Instant::now();
        let evaluation = evaluate::<u16>(rq, public_tables(rq, &request, batch)?, &honest_advice);
        let outputs = rq.outputs.write(&rq.rings, &evaluation.tables);
        evaluating += start.elapsed();

        let mut tape = ProverTape::new(&rq.statement(&digest, batch, &outputs));
        prove_batch(rq, &mut tape, evaluation, &mut workspace, &progress);
        response.extend(outputs);
        response.extend(tape.finish());
    }
    Ok(Proved { response, evaluate: evaluating, prove: start.elapsed() - evaluating })
}

pub fn public_tables(rq: &Rq, request: &Request<'_>, batch: usize) -> Result<Tables, Malformed> {
    let under = |modulus| {
        let tables = rq.plan.circuit.tables.par_iter().enumerate();
        let load = tables.map(|(id, table)| match table.gate {
            Gate::Public(port) if modulus < table.moduli => {
                request.table(rq, (id, port), modulus, batch)
            }
            _ => Ok(Table::default()),
        });
        load.collect()
    };
    (0..rq.rings.len()).into_par_iter().map(under).collect()
}

pub fn prove_batch<C: Cell>(
    rq: &Rq,
    tape: &mut ProverTape,
    Evaluation { tables, mut cells }: Evaluation<C>,
    workspace: &mut Workspace,
    progress: Progress<'_>,
) {
    let Some(layout) = &rq.layout else {
        progress("proving the circuit", 0.6);
        return prove_circuit(rq, tape, tables, workspace, |_, _, _| ());
    };
    progress("committing", 0.2);
    range::count(layout, &mut cells);
    let committed = Committed::new(tape, layout.matrix, &cells);

    progress("proving the circuit", 0.4);
    let mut link = Link::new(layout);
    prove_circuit(rq, tape, tables, workspace, |tape, modulus, claim| {
        link.prove(tape, &rq.rings[modulus], claim, &cells);
    });
    let linked = link.finish(tape);

    progress("proving ranges", 0.55);
    let mut claims = range::prove(tape, layout, &cells, |entry| entry, workspace);
    claims.push(linked);

    progress("opening", 0.9);
    committed.open(tape, claims, workspace);
}

/// Runs GKR under each modulus, and hands its last claim to `settle`.
pub fn prove_circuit(
    rq: &Rq,
    tape: &mut ProverTape,
    tables: Tables,
    workspace: &mut Workspace,
    mut settle: impl FnMut(&mut ProverTape, usize, gkr::Claim<Slot>),
) {
    for (modulus, (ring, tables)) in rq.rings.iter().zip(tables).enumerate() {
        let (circuit, variables) = (&rq.plan.circuit, ring.slot_variables());
        let tables: Vec<_> = tables.iter().map(|table| table.blocks.as_slice()).collect();
        let claim = gkr::prove(&ring.field, tape, circuit, modulus, variables, &tables, workspace);
        settle(tape, modulus, claim);
    }
}
