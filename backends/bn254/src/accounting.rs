//! What a proof costs, and how likely a false one is to pass.

use vhec_compiler::rowwise::{Layout, Op};
use vhec_core::field::{Field, LANES, PackedField};
use vhec_core::{Security, sumcheck};

use crate::constraints::{Hint, LIMB_BITS, MAX_LIMBS, Step};
use crate::descent::{SIDE_VARIABLES, batch_entries};
use crate::field::{ELEMENT_BYTES, Scalars};
use crate::points::POINT_BYTES;
use crate::sheets::Sheets;
use crate::{Key, hyperkzg, lookups};

/// The best known attack on BN254's pairing takes about two to this power.
const CURVE_BITS: f64 = 100.0;

pub fn security(key: &Key) -> Security {
    let nodes = &key.constraints.program.nodes;
    let columns: usize = key.constraints.advice().map(|(id, _)| nodes[id].width).sum();
    // Padding at most doubles each side of a sheet and each tree, once a sheet fills a block.
    let rows = f64::from(1 << SIDE_VARIABLES).max(f64::from(1 << key.block_variables));
    let cells = 8.0 * f64::from(MAX_LIMBS) * rows * (columns + 1) as f64;
    let degrees = [
        ("the combination of equations", 2.0 * SIDE_VARIABLES as f64 + 1.0),
        ("the lookups' shift and mix", cells + f64::from(1 << LIMB_BITS) * nodes.len() as f64),
        // A challenge costs two at most, and no verifier lives to draw more.
        ("the sumchecks and their merging", sumcheck::error(1) * u64::MAX as f64),
        ("the opening", hyperkzg::error(key.block_variables)),
    ];
    let errors = degrees.into_iter().map(|(step, degree)| (step, degree / Scalars.bits().exp2()));
    Security { errors: errors.chain([("the curve", (-CURVE_BITS).exp2())]).collect() }
}

/// For a job in which nothing saturates, and other elastic advice takes two limbs.
fn usual_sheets(key: &Key, layout: &Layout) -> Sheets {
    let limbs = |id: usize| match key.constraints.program.nodes[id].op {
        Op::Primitive(Step::Advice(Hint::Above(_) | Hint::Below(_), _)) => 0,
        _ => 2,
    };
    let limbs: Vec<u8> = key.constraints.elastic().map(limbs).collect();
    Sheets::new(&key.constraints, layout, &limbs, key.block_variables)
}

pub fn proof_bytes(key: &Key, layout: &Layout) -> usize {
    let sheets = usual_sheets(key, layout);
    let lookups: usize = lookups::arguments(&sheets).map(|it| it.shape().elements()).sum();
    let stacks = key.constraints.by_depth().len() + 2;
    let elements = lookups + stacks * sumcheck::elements(key.block_variables + 6);
    key.constraints.elastic().count()
        + sheets.witness_tiles() * POINT_BYTES
        + elements * ELEMENT_BYTES
        + hyperkzg::proof_bytes(key.block_variables)
}

pub fn prover_memory(key: &Key, layout: &Layout) -> usize {
    // A cell is held in its sheet and in its value, and the other factors take as much as the latter.
    const CELL_BYTES: usize = 2 * size_of::<i32>();
    // The program's copies, and the descent's weights.
    const COLUMN_BYTES: usize = 16;
    // The reference string, and each claim's combined block and weights, for the opening.
    const BLOCK_BYTES: usize = 1536;
    let cells = usual_sheets(key, layout).witness_tiles() << key.block_variables;
    let element = size_of::<<Scalars as PackedField>::Block>() / LANES;
    let nodes = &key.constraints.program.nodes;
    let largest = nodes.iter().map(|node| layout.height(node.domain) * node.width).max();
    let columns: usize = nodes.iter().map(|node| node.width).sum();
    columns * COLUMN_BYTES
        + (BLOCK_BYTES << key.block_variables)
        + cells * CELL_BYTES
        + 2 * batch_entries(cells / 3).min(cells).max(largest.unwrap_or(0)) * element
}
