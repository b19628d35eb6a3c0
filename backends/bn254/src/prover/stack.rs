//! Proves a [`Stack`]'s inner product on the sumcheck engine.

use std::borrow::Cow;
use std::sync::LazyLock;

use ark_bn254::Fr;
use ark_ff::Field as _;
use bytemuck::Zeroable;
use rayon::prelude::*;
use vhec_core::field::{Field, LANE_VARIABLES, LANES, PackedField};
use vhec_core::multilinear::Evaluation;
use vhec_core::sumcheck::{Prover, Weight, Workspace, prove_inner_product};
use vhec_core::transcript::ProverTape;
use vhec_core::vectorized;

use super::narrow::Narrow;
use crate::field::{Block, Scalars, SmallFactor};
use crate::stack::{Piece, Stack};

const TASK_ROWS: usize = 64;

/// One side of a piece: its entries, each times the weight of its row and of its column, where
/// there are any.
pub struct Side<'a> {
    entries: Entries<'a>,
    rows: Option<Vec<Block>>,
    columns: Option<Vec<<Scalars as PackedField>::Factor>>,
}

/// Missing rows are zero.
pub enum Entries<'a> {
    /// Row-major.
    Elements(Cow<'a, [Fr]>),
    Integers(&'a Narrow),
    /// The named rows of some columns.
    Picked {
        columns: Vec<Vec<Fr>>,
        rows: Vec<usize>,
    },
}

impl<'a> Side<'a> {
    pub fn new(entries: Entries<'a>) -> Self {
        Self { entries, rows: None, columns: None }
    }

    pub fn elements(elements: impl Into<Cow<'a, [Fr]>>) -> Self {
        Self::new(Entries::Elements(elements.into()))
    }

    pub fn weigh_rows(self, weights: &[Fr]) -> Self {
        Self { rows: Some(Scalars.pack_all(weights)), ..self }
    }

    pub fn weigh_columns(self, weights: &[Fr]) -> Self {
        Self {
            columns: Some(weights.iter().map(|&weight| Scalars.factor(weight)).collect()),
            ..self
        }
    }
}

/// The engine's rows, which have the stack's parts side by side.
pub struct Filled<'a> {
    rows: &'a mut [Block],
    variables: usize,
    pub sum: Fr,
}

impl<'a> Filled<'a> {
    pub fn new(stack: &Stack, sides: &[[Side<'_>; 2]], workspace: &'a mut Workspace) -> Self {
        let variables = stack.inner_variables();
        let height = 1 << (variables - LANE_VARIABLES);
        let width = 2 * stack.length.div_ceil(1 << variables).max(1);
        let rows = workspace.blocks::<Block>(height * width);
        let fill = |(task, rows): (usize, &mut [Block])| {
            for part in 0..width / 2 {
                write_part(
                    stack,
                    sides,
                    part * height + task * TASK_ROWS,
                    &mut rows[2 * part..],
                    width,
                );
            }
            let mut sum = Block::zeroed();
            vectorized!(|simd| for [left, right] in rows.as_chunks().0 {
                sum = Scalars.mul_add(simd, left, right, &sum);
            });
            Scalars.sum(Scalars.unpack(&sum))
        };
        let sum = rows.par_chunks_mut(TASK_ROWS * width).enumerate().map(fill).sum();
        Self { rows, variables, sum }
    }

    /// Gives the claim that the verifier is left with, and both sides' values at its point.
    pub fn prove(self, tape: &mut ProverTape, sum: Fr) -> (Evaluation<Fr>, [Fr; 2]) {
        let weight = Weight::One { variables: self.variables };
        let (inner, ends) = Prover::new(&Scalars, weight, sum, self.rows, &|_, _| ()).finish(tape);
        let (left, right): (Vec<_>, Vec<_>) = ends.chunks(2).map(|end| (end[0], end[1])).unzip();
        let (parts, ends) = prove_inner_product(&Scalars, tape, [&left, &right], inner.value);
        (Evaluation { point: [parts.point, inner.point].concat(), value: parts.value }, ends)
    }
}

/// Writes the stack's blocks from the `first` on, both sides together, at every `step`-th of `out`.
fn write_part(
    stack: &Stack,
    sides: &[[Side<'_>; 2]],
    first: usize,
    out: &mut [Block],
    step: usize,
) {
    let mut pairs = out.chunks_mut(step).zip(first..).peekable();
    let end = |piece: usize| (stack.starts[piece] + stack.pieces[piece].length()) / LANES;
    let later = &stack.order[stack.order.partition_point(|&piece| end(piece) <= first)..];
    for (piece, sides) in later.iter().zip(later.iter().map(|&piece| sides.get(piece))) {
        let (Some(sides), Some(_)) = (sides, pairs.peek()) else { break };
        let (start, end) = (stack.starts[*piece] / LANES, end(*piece));
        let own = std::iter::from_fn(|| pairs.next_if(|&(_, block)| block < end));
        write_piece(stack.pieces[*piece], sides, own.map(|(out, block)| (out, block - start)));
    }
    pairs.for_each(|(out, _)| out[..2].fill(Block::zeroed()));
}

fn write_piece<'a>(
    piece: Piece,
    sides: &[Side<'_>; 2],
    blocks: impl Iterator<Item = (&'a mut [Block], usize)>,
) {
    static ONE: LazyLock<SmallFactor> = LazyLock::new(|| Scalars::small_factor(Fr::ONE));
    let zero = Block::zeroed();
    let down = piece.row_variables() - LANE_VARIABLES;
    vectorized!(|simd| for (out, block) in blocks {
        let (column, block) = (block >> down, block & ((1 << down) - 1));
        let row = block * LANES;
        for (out, Side { entries, rows, columns }) in out.iter_mut().zip(sides) {
            *out = match entries {
                Entries::Elements(all) => pack(|lane| all.get((row + lane) * piece.width + column)),
                Entries::Picked { columns, rows } => {
                    pack(|lane| rows.get(row + lane).map(|&row| &columns[column][row]))
                }
                Entries::Integers(table) => {
                    Scalars::scale_wide(simd, &ONE, &table.lanes(row, column), &zero)
                }
            };
            if let Some(rows) = rows {
                *out = Scalars.mul_add(simd, rows.get(block).unwrap_or(&zero), out, &zero);
            }
            if let Some(columns) = columns {
                *out = Scalars.scale_add(simd, &columns[column], out, &zero);
            }
        }
    });
}

#[inline(always)]
fn pack<'a>(lane: impl Fn(usize) -> Option<&'a Fr>) -> Block {
    Scalars.pack(std::array::from_fn(|at| lane(at).copied().unwrap_or_default()))
}
