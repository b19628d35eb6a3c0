//! Security and sizes, computed from a circuit's real parameters.

use vhec_compiler::layered::Gate;
use vhec_core::field::{Field, LANES};
use vhec_core::multilinear::variables_for;
use vhec_core::{Estimate, Security, gkr, sumcheck};

use crate::Rq;
use crate::batchfold::{self, Shape, base_field, challenge_field};
use crate::witness::Layout;
use crate::witness::link::{self, DOTS_PER_ROW};

pub fn security(rq: &Rq) -> Security {
    let over_moduli =
        |error: f64| rq.rings.iter().map(|ring| error / ring.field.bits().exp2()).sum();
    let circuit = gkr::error(&rq.plan.circuit, rq.rings[0].slot_variables());
    let mut errors = vec![("circuit", over_moduli(circuit))];
    if let Some(layout) = &rq.layout {
        let (size, lookup) = (challenge_field().bits().exp2(), &layout.lookup);
        let combination = (link::row_variables(layout) + 1) as f64 / size;
        let shift = lookup.shift_error() / f64::from(lookup.grinding).exp2();
        errors.extend([
            ("link", over_moduli(sumcheck::error(plane_variables(layout))) + combination),
            ("ranges", (shift + lookup.tree_error()) / size),
            ("opening", layout.matrix.field_error() / size),
            ("queries", Shape::query_error()),
        ]);
    }
    Security { errors }
}

pub fn estimate(rq: &Rq, rows: usize) -> Estimate {
    let batches = rq.request.batches(rows) as u64;
    let request = rq.request.length(rows) as u64;
    let [outputs, proof] =
        [rq.outputs.length, proof_bytes(rq)].map(|bytes| batches.saturating_mul(bytes as u64));
    // The response is copied as it grows.
    let files = request.saturating_add(outputs.saturating_add(proof).saturating_mul(2));
    Estimate {
        request,
        outputs,
        proof,
        prover_memory: files.saturating_add(batch_memory(rq) as u64),
    }
}

fn plane_variables(layout: &Layout) -> usize {
    variables_for(layout.checked_planes())
}

fn proof_bytes(rq: &Rq) -> usize {
    let (ring, moduli) = (&rq.rings[0], rq.rings.len());
    let circuit =
        gkr::elements(&rq.plan.circuit, ring.slot_variables()) * ring.field.encoded_length();
    let witness = rq.layout.as_ref().map_or(0, |layout| {
        let dots = layout.matrix.cells() / layout.link_length * DOTS_PER_ROW;
        let link = sumcheck::elements(plane_variables(layout)) * ring.field.encoded_length()
            + dots * base_field().encoded_length();
        let ranges = layout.lookup.elements() * challenge_field().encoded_length();
        moduli * link + ranges + layout.matrix.proof_bytes()
    });
    moduli * circuit + witness
}

fn batch_memory(rq: &Rq) -> usize {
    let (circuit, polynomial) = (&rq.plan.circuit, rq.plan.degree() * size_of::<f64>());
    // A layer's sumcheck holds two polynomials for each wire of a right operand.
    let layers = circuit.layers();
    let mut rights = vec![std::collections::BTreeSet::new(); circuit.tables.len() + 1];
    for (table, &layer) in circuit.tables.iter().zip(&layers) {
        if let Gate::Product(terms) = &table.gate {
            rights[layer].extend(terms.iter().map(|term| term.right));
        }
    }
    let wires =
        rights.iter().map(|ids| ids.iter().map(|&id| circuit.tables[id].width).sum::<usize>());
    let layer = 2 * wires.max().unwrap_or(0) * polynomial;

    let (commitment, lookup) = rq.layout.as_ref().map_or((0, 0), |layout| {
        let element = size_of::<batchfold::Block>() / LANES;
        let column = layout.lookup.columns.iter().max().map_or(0, |variables| 1 << variables);
        let opening = 2 * (layout.lookup.columns.len() + 2) * layout.matrix.columns();
        (layout.matrix.prover_memory(), opening.max(column) * element)
    });
    rq.schedule.peak_memory(circuit, rq.plan.degree()) + commitment + layer.max(lookup)
}
