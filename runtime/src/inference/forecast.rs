//! What setup and a proof will take, from the shapes of the real program alone. All are estimates.

use serde::Serialize;
use vhec_compiler::quantise::Workload;
use vhec_compiler::rowwise::{Domain, Layout, Lowered, Op, Real, RealProgram};

use super::parts::parts;
use crate::{Circuit, Result, memory};

/// Seconds of one core for each unit of work, fitted to the runs in docs/large-models.md.
const PER_CALIBRATED_PRODUCT: f64 = 0.08e-9;
const PER_WEIGHT_SET_UP: f64 = 90e-9;
const PER_WEIGHT_READ: f64 = 0.2e-9;
const PER_WEIGHT_PROVED: f64 = 5e-9;
const PER_LIMB: f64 = 650e-9;

/// What the quantiser knows of each column of a real node, and of the integer nodes for it.
const COLUMN_BYTES: usize = 96;
/// The rows of a calibration on real inputs that are evaluated together.
const BATCH_ROWS: usize = 1024;

/// Memory is the least limit that the work needs. It takes more where there is more.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Forecast {
    pub weights: u64,
    pub disk_bytes: u64,
    pub key_bytes: u64,
    pub reference_power: usize,
    pub setup_seconds: f64,
    pub setup_memory_bytes: u64,
    /// For evaluating and proving.
    pub prove_seconds: f64,
    pub prove_memory_bytes: u64,
    pub proof_bytes: u64,
}

impl Circuit {
    /// For a job of this layout, on the current threads. Reads no large weight.
    pub fn forecast(&self, layout: &Layout) -> Result<Forecast> {
        let lowered = self.lower()?;
        let program = &lowered.program;
        let (multiplied, committed) = (multiplied(program), committed(program));
        let power = block_variables(program);
        let threads = rayon::current_num_threads() as f64;

        let calibrated = self.workload(program).map_or(0, Workload::rows) as f64;
        let setup = calibrated * multiplied as f64 * PER_CALIBRATED_PRODUCT
            + committed as f64 * PER_WEIGHT_SET_UP;
        let (mut prove, mut most_limbs, mut proof_bytes) = (0.0, 0, 0);
        for part in parts(program, &layout.sequences) {
            let part = Layout { sequences: layout.sequences[part].to_vec() };
            let limbs = limbs(program, &part);
            let passes = part.sequences.iter().map(|it| it.answers).max().unwrap_or(0) + 1;
            prove += (passes * multiplied) as f64 * PER_WEIGHT_READ
                + committed as f64 * PER_WEIGHT_PROVED
                + limbs as f64 * PER_LIMB;
            most_limbs = most_limbs.max(limbs);
            proof_bytes += (power << 13) + 48 * program.nodes.len() + 32 * (limbs >> power);
        }
        // Cells, the sumchecks' tables, weights on columns, and the opening.
        let proving = 16 * most_limbs
            + (32 * most_limbs).min(1 << 30)
            + 160 * columns(program)
            + (1536 << power);
        let reference = 64 << power;
        Ok(Forecast {
            weights: program.weights() as u64,
            disk_bytes: (2 * committed + 24 * columns(program) + 2 * reference) as u64,
            key_bytes: (32 * (committed >> power) + 24 * program.nodes.len() + 1024) as u64,
            reference_power: power,
            setup_seconds: setup / threads,
            setup_memory_bytes: memory::BASE + self.setup_memory(&lowered),
            prove_seconds: prove / threads,
            prove_memory_bytes: memory::BASE + proving as u64 + memory::bands(2 * committed),
            proof_bytes: proof_bytes as u64,
        })
    }

    /// For calibrating and quantising with streamed weights, and then committing.
    pub(super) fn setup_memory(&self, lowered: &Lowered) -> u64 {
        let program = &lowered.program;
        let (kept_rows, step) = match self.workload(program) {
            Some(workload) => {
                let rows = workload.long_rows.min(Workload::STEP_ROWS);
                let pairs = rows * workload.long_rows;
                (workload.kept_rows(), [Workload::STEP_ROWS, pairs, Workload::STEP_ROWS])
            }
            None if self.signature().calibrated => (0, [BATCH_ROWS, 0, BATCH_ROWS]),
            None => (0, [0; 3]),
        };
        let height = |domain| match domain {
            Domain::Fixed => 1,
            Domain::Rows => step[0],
            Domain::Pairs => step[1],
            Domain::Answers => step[2],
        };
        let largest = program.nodes.iter().map(|node| node.width * height(node.domain)).max();
        let running = 8 * (kept_rows * cached_columns(program) * 3 / 2 + 5 * largest.unwrap_or(0));
        // A band is read, widened and perhaps transposed.
        let band = 12 * lowered.largest_band();
        let quantising = (running + COLUMN_BYTES * columns(program) + band) as u64;
        quantising.max(commitment_memory(block_variables(program)))
            + memory::bands(4 * program.weights())
    }

    fn workload(&self, program: &RealProgram) -> Option<Workload> {
        self.signature().tokens.map(|tokens| Workload::new(program, tokens.capacity))
    }
}

/// For drawing or checking a reference string, and a block and its buckets on each thread.
pub(super) fn commitment_memory(variables: usize) -> u64 {
    ((512 + 128 * rayon::current_num_threads()) << variables) as u64
}

fn block_variables(program: &RealProgram) -> usize {
    let usual = Layout::independent(256);
    vhec_bn254::Key::block_variables_for(committed(program).max(limbs(program, &usual) / 2))
}

fn columns(program: &RealProgram) -> usize {
    program.nodes.iter().map(|node| node.width).sum()
}

/// The keys and values that a row leaves for later ones.
fn cached_columns(program: &RealProgram) -> usize {
    let nodes = program.nodes.iter().filter(|node| matches!(node.op, Op::Scores | Op::Mix));
    nodes.map(|node| program.nodes[node.operands[1]].width).sum()
}

fn matrix_entries(program: &RealProgram, embeddings: bool) -> usize {
    let shapes = program.nodes.iter().filter_map(|node| match node.op {
        Op::MatMul { matrix } => Some(program.matrices[matrix]),
        Op::Embed { matrix, .. } if embeddings => Some(program.matrices[matrix]),
        _ => None,
    });
    shapes.map(|[rows, columns]| rows * columns).sum()
}

fn multiplied(program: &RealProgram) -> usize {
    matrix_entries(program, false)
}

/// Each use of a matrix has its own scales, and so its own integers.
fn committed(program: &RealProgram) -> usize {
    matrix_entries(program, true)
}

/// The committed cells, as docs/quantisation.md counts them.
fn limbs(program: &RealProgram, layout: &Layout) -> usize {
    let heights = [Domain::Rows, Domain::Pairs, Domain::Answers].map(|it| (it, layout.height(it)));
    let entries = |id: usize| {
        let node = &program.nodes[id];
        heights.iter().find(|it| it.0 == node.domain).map_or(0, |it| it.1 * node.width)
    };
    let limbs = program.nodes.iter().enumerate().map(|(id, node)| match node.op {
        Op::Primitive(Real::Assume(_)) => 0,
        Op::Primitive(_) => 3 * entries(id),
        Op::MatMul { .. } => 2 * entries(id),
        Op::Mul | Op::Mix => entries(id),
        Op::Max(_) | Op::Shortfall(_) | Op::ArgMax { .. } => 2 * entries(node.operands[0]),
        _ => 0,
    });
    limbs.sum()
}
