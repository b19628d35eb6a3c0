use super::tree::{self, Fill, Row};
use super::verifier::{LevelClaim, column_claim};
use super::{Claims, Shape};
use crate::field::{LANE_VARIABLES, PackedField};
use crate::multilinear::Evaluation;
use crate::sumcheck::{Prover, Weight, Workspace};
use crate::transcript::{Challenger, ProverTape};
use crate::vectorized;

/// The entries that are looked up. They stay small integers until a shift makes them elements.
pub trait Columns<F: PackedField>: Sync {
    /// Writes the column's blocks from `first` on, each plus `shift`, to every `step`-th of `out`.
    fn write(
        &self,
        column: usize,
        first: usize,
        shift: &F::Block,
        out: &mut [F::Block],
        step: usize,
    );
}

pub fn prove<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    shape: &Shape,
    columns: &impl Columns<F>,
    [table, multiplicities]: [&[F::Block]; 2],
    workspace: &mut Workspace,
) -> Claims<F::Element> {
    tape.grind(shape.grinding);
    let shift = tape.challenge(field);

    let (shifts, half) = (field.splat(shift), table.len() / 2);
    let fill = |first: usize, rows: &mut [Row<F>]| {
        vectorized!(|simd| for (row, at) in rows.iter_mut().zip(first..) {
            let q0 = field.add_blocks(simd, &table[at], &shifts);
            let q1 = field.add_blocks(simd, &table[half + at], &shifts);
            *row = [multiplicities[at], q1, q0, multiplicities[half + at]];
        });
    };
    let leaves = prove_tree(field, tape, shape.table, &fill, workspace);
    let (table, multiplicities) = leaves.into_table_claims(field, shift);

    let prove_column = |(column, &variables)| {
        let write = |first, shift: &F::Block, out: &mut [F::Block], step| {
            columns.write(column, first, shift, out, step);
        };
        prove_column(field, tape, variables, shift, &write, workspace)
    };
    let columns = shape.columns.iter().enumerate().map(prove_column).collect();
    Claims { columns, table, multiplicities }
}

fn prove_column<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    variables: usize,
    shift: F::Element,
    write: &(impl Fn(usize, &F::Block, &mut [F::Block], usize) + Sync),
    workspace: &mut Workspace,
) -> Evaluation<F::Element> {
    let blocks = 1 << (variables - LANE_VARIABLES);
    // Cuts the column into `parts`, and lays them side by side.
    let interleave = |parts: usize, first: usize, shift: &F::Block, rows: &mut [F::Block]| {
        for part in 0..parts {
            write(part * blocks / parts + first, shift, &mut rows[part..], parts);
        }
    };

    let shifts = field.splat(shift);
    let fill = |first, rows: &mut [Row<F>]| {
        interleave(4, first, &shifts, rows.as_flattened_mut());
        tree::pair_unit_fractions(*field, rows);
    };
    let pairs = prove_tree(field, tape, variables - 1, &fill, workspace);

    let (offset, sum) = pairs.as_product(field, tape);
    let shift = field.add(shift, offset);
    let shifts = field.splat(shift);
    let fill = |first, rows: &mut [F::Block]| interleave(2, first, &shifts, rows);
    let room = workspace.blocks(blocks / 2);
    let prover = Prover::generating(field, Weight::Eq(&pairs.point), sum, room, &fill);
    let (claim, halves) = prover.finish(tape);
    tape.write(field, &halves);
    column_claim(field, tape, claim.point, [halves[0], halves[1]], shift)
}

/// Proves a tree down to its level of so many variables, which `fill` writes.
fn prove_tree<F: PackedField>(
    field: &F,
    tape: &mut ProverTape,
    variables: usize,
    fill: Fill<'_, F>,
    workspace: &mut Workspace,
) -> LevelClaim<F> {
    let rows = workspace.blocks::<F::Block>(2 << (variables - LANE_VARIABLES)).as_chunks_mut().0;
    let [numerators, denominators] = tree::build(field, rows, fill).map(|top| field.unpack(&top));
    tape.write(field, &numerators);
    tape.write(field, &denominators);

    let mut level = LevelClaim::top(field, tape, &numerators, &denominators);
    while level.point.len() < variables {
        let (merge, merged) = level.merged(field, tape);
        let factor = field.factor(merge);
        let height = 1 << (level.point.len() - LANE_VARIABLES);
        let is_stored = height < rows.len();
        let prepare = |first, tile: &mut [F::Block]| {
            if !is_stored {
                fill(first, tile.as_chunks_mut().0);
            }
            tree::merge_rows(*field, tile.as_chunks_mut().0, factor);
        };
        let weight = Weight::Eq(&level.point);
        let prover = if is_stored {
            Prover::new(
                field,
                weight,
                merged,
                rows[height..2 * height].as_flattened_mut(),
                &prepare,
            )
        } else {
            Prover::generating(
                field,
                weight,
                merged,
                rows[height / 2..].as_flattened_mut(),
                &prepare,
            )
        };
        let (claim, row) = prover.finish(tape);
        tape.write(field, &row);
        level =
            LevelClaim::below(field, tape, claim.point, [row[0], row[1], row[2], row[3]], merge);
    }
    level
}
