//! Runs the program with its hints, and lays the advice out in sheets.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use vhec_compiler::rowwise::{Id, Parameters, Table, execute};

use super::hints::mark_first_zeros;
use super::{Conduct, lookups};
use crate::constraints::{Encoding, Form, LIMB_BITS, MAX_LIMBS};
use crate::sheets::Sheets;
use crate::{Job, Key};

const TASK_CELLS: usize = 1 << 14;

pub struct Witness {
    /// How many each piece of elastic advice has.
    pub limbs: Vec<u8>,
    pub sheets: Sheets,
    /// The prover's sheets.
    pub cells: Vec<Table<i32>>,
    /// The operands of products.
    factors: Vec<Option<Arc<Table<i64>>>>,
    pub outputs: Table<i64>,
}

impl Witness {
    pub fn new(key: &Key, parameters: &Parameters<i64>, job: &Job, conduct: &dyn Conduct) -> Self {
        let (constraints, nodes) = (&key.constraints, &key.constraints.program.nodes);
        let mut uses = vec![0usize; nodes.len()];
        let products = (0..nodes.len()).filter(|&id| constraints.is_product(id));
        products.flat_map(|id| &nodes[id].operands).for_each(|&operand| uses[operand] += 1);

        let (mut limbs, mut factors) = (Vec::new(), vec![None; nodes.len()]);
        let mut strips = BTreeMap::<Id, Vec<Vec<i32>>>::new();
        let mut visit = |id: Id, value: &mut Arc<Table<i64>>| {
            let encoding = constraints.encoding(id);
            if let Some(Encoding::Selector(along)) = encoding {
                mark_first_zeros(Arc::make_mut(value), along, &job.layout);
            }
            conduct.on_value(id, value);
            if let Some(encoding) = encoding {
                let count = encoding.is_elastic().then(|| limbs_for(&value.values, encoding));
                limbs.extend(count);
                strips.insert(id, cut(&value.values, &encoding.form(count.unwrap_or(0))));
            }
            factors[id] = (uses[id] > 0).then(|| value.clone());
            // A product with advice in no limbs is zero, and needs no proof.
            let operands = &nodes[id].operands;
            let is_zero = |operand| strips.get(operand).is_some_and(Vec::is_empty);
            if constraints.is_product(id) && operands.iter().any(is_zero) {
                for &operand in operands {
                    uses[operand] -= 1;
                    factors[operand].take_if(|_| uses[operand] == 0);
                }
            }
        };
        let outputs =
            execute(&constraints.program, parameters, &job.layout, &job.inputs, &mut visit);

        let sheets = Sheets::new(constraints, &job.layout, &limbs, key.block_variables);
        let mut cells = lay_out(&sheets, strips);
        lookups::count(&sheets, &mut cells);
        conduct.on_cells(&sheets, &mut cells);
        Self { limbs, sheets, cells, factors, outputs }
    }

    pub fn factor(&self, id: Id) -> &Table<i64> {
        self.factors[id].as_deref().unwrap_or_else(|| unreachable!("a product's operands are kept"))
    }
}

/// The fewest that hold every value.
fn limbs_for(values: &[i64], encoding: Encoding) -> u8 {
    let bits = |&value: &i64| match encoding {
        Encoding::Signed => (value << 1) ^ (value >> 63),
        _ => value.wrapping_abs(),
    };
    let in_task = |values: &[i64]| values.iter().map(bits).fold(0, |all, bits| all | bits);
    let all = values.par_chunks(TASK_CELLS).map(in_task).reduce(|| 0, |a, b| a | b);
    ((i64::BITS - all.leading_zeros()).div_ceil(LIMB_BITS) as u8).min(MAX_LIMBS)
}

/// The cells of each limb. The last takes whatever is left, so the cells always add up to the value.
fn cut(values: &[i64], form: &Form) -> Vec<Vec<i32>> {
    let limb = |limb: usize| {
        let (start, is_last) = (limb as u32 * LIMB_BITS, limb + 1 == form.roles.len());
        let mask = if is_last { -1 } else { (1 << LIMB_BITS) - 1 };
        let (low, lift) = (form.low, form.lift);
        let cell =
            move |&value: &i64| ((value.wrapping_sub(low) << lift) as u64 >> start) as i32 & mask;
        values.par_iter().with_min_len(TASK_CELLS).map(cell).collect()
    };
    (0..form.roles.len()).map(limb).collect()
}

fn lay_out(sheets: &Sheets, strips: BTreeMap<Id, Vec<Vec<i32>>>) -> Vec<Table<i32>> {
    let mut by_sheet = vec![Vec::new(); sheets.witness_grids().len()];
    for (id, limbs) in strips {
        for (&(sheet, first), cells) in sheets.placements[&id].limbs.iter().zip(limbs) {
            by_sheet[sheets.in_witness(sheet)].push((first, cells));
        }
    }
    let grids = sheets.witness_grids().iter().zip(by_sheet);
    grids.map(|(grid, strips)| side_by_side(grid.rows, grid.columns, &strips)).collect()
}

fn side_by_side(height: usize, width: usize, strips: &[(usize, Vec<i32>)]) -> Table<i32> {
    let mut values = vec![0; height * width];
    values.par_chunks_mut(width.max(1)).enumerate().for_each(|(row, out)| {
        for (first, cells) in strips {
            let length = cells.len() / height;
            out[*first..][..length].copy_from_slice(&cells[row * length..][..length]);
        }
    });
    Table { width, values }
}
