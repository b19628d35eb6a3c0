//! Every checked cell is a 16-bit number: one lookup into the table `0, 1, …, 65535`.

use rayon::prelude::*;
use vhec_core::field::{Field, LANES};
use vhec_core::lookup::{self, Claims, Columns};
use vhec_core::multilinear::{Evaluation, index_point};
use vhec_core::sumcheck::Workspace;
use vhec_core::transcript::{ProverTape, VerifierTape};
use vhec_core::{Rejected, require, vectorized};

use super::Layout;
use crate::arithmetic::Lanes;
use crate::batchfold::cells::{CELL_BITS, Cell};
use crate::batchfold::{Block, ChallengeField, Claim, Element, challenge_field};

const TABLE: usize = 1 << CELL_BITS;

/// The checked cells are in range if the returned claims on the commitment hold.
pub fn verify(tape: &mut VerifierTape<'_>, layout: &Layout) -> Result<Vec<Claim>, Rejected> {
    let field = challenge_field();
    let claims = lookup::verify(&field, tape, &layout.lookup)?;
    let Evaluation { point, value } = &claims.table;
    let index =
        point.iter().fold(ChallengeField::ZERO, |sum, &bit| field.add(field.add(sum, sum), bit));
    require(index == *value, "the lookup used another table")?;
    Ok(on_matrix(layout, claims))
}

/// Restates the claims on columns and multiplicities as claims on the whole matrix.
fn on_matrix(layout: &Layout, claims: Claims<Element>) -> Vec<Claim> {
    let field = challenge_field();
    // low + 2^16·high is 65537 times the line through the halves, at 65536/65537.
    let shrink = field.inverse(field.number(TABLE as u64 + 1));
    let mut halves = claims.multiplicities;
    halves.point.insert(0, field.scale(shrink, TABLE as u64));
    halves.value = field.mul(halves.value, shrink);

    let place = |(start, Evaluation { point, value }): (usize, Evaluation<Element>)| {
        let above = layout.matrix.variables() - point.len();
        let prefix = index_point::<ChallengeField>(start >> point.len(), above);
        Evaluation { point: [prefix, point].concat(), value }.into()
    };
    let columns = layout.column_starts().zip(claims.columns);
    columns.chain([(layout.multiplicities, halves)]).map(place).collect()
}

/// Writes the multiplicities of the checked cells to their place.
pub fn count<C: Cell>(layout: &Layout, cells: &mut [C]) {
    let tally = |cells: &[C]| {
        let mut counts = vec![0u32; TABLE];
        cells.iter().for_each(|&cell| counts[Into::<u32>::into(cell) as usize % TABLE] += 1);
        counts
    };
    let share = layout.checked.div_ceil(rayon::current_num_threads());
    let tallies: Vec<_> = cells[..layout.checked].par_chunks(share).map(tally).collect();
    let (lows, highs) = cells[layout.multiplicities..].split_at_mut(TABLE);
    for (value, (low, high)) in lows.iter_mut().zip(highs).enumerate() {
        let count: u32 = tallies.iter().map(|counts| counts[value]).sum();
        (*low, *high) = (C::from(count as u16), C::from((count >> CELL_BITS) as u16));
    }
}

/// The entry at each place of the table. Only a cheating prover passes another.
pub type Table = fn(usize) -> usize;

pub fn prove<C: Cell>(
    tape: &mut ProverTape,
    layout: &Layout,
    cells: &[C],
    table: Table,
    workspace: &mut Workspace,
) -> Vec<Claim> {
    let half = |at: usize| Into::<f64>::into(cells[layout.multiplicities + at]);
    let counts = in_base_field(|at| half(at) + half(TABLE + at) * TABLE as f64);
    let table = in_base_field(|at| table(at) as f64);
    let columns = layout.column_starts().map(|start| cells[start..].as_chunks().0).collect();
    let (field, columns) = (challenge_field(), CellColumns(columns));
    let claims =
        lookup::prove(&field, tape, &layout.lookup, &columns, [&table, &counts], workspace);
    on_matrix(layout, claims)
}

fn in_base_field(entry: impl Fn(usize) -> f64) -> Vec<Block> {
    let lanes = |first: usize| Lanes(std::array::from_fn(|lane| entry(first + lane)));
    let block = |first| [lanes(first), Lanes::default(), Lanes::default()];
    (0..TABLE).step_by(LANES).map(block).collect()
}

struct CellColumns<'a, C>(Vec<&'a [[C; LANES]]>);

impl<C: Cell> Columns<ChallengeField> for CellColumns<'_, C> {
    fn write(&self, column: usize, first: usize, shift: &Block, out: &mut [Block], step: usize) {
        // A centred shift stays reduced when a cell is added.
        vectorized!(|simd| {
            let shift = [shift[0].load(simd), shift[1].load(simd), shift[2].load(simd)];
            for (out, cells) in out.chunks_mut(step).zip(&self.0[column][first..]) {
                let sum = shift[0] + Lanes::widen(cells).load(simd);
                out[0] = [Lanes::store(sum), Lanes::store(shift[1]), Lanes::store(shift[2])];
            }
        });
    }
}
