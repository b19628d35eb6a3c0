//! Runs the program with its hints, and lays the advice out in sheets.

use std::sync::Arc;

use rayon::prelude::*;
use vhec_compiler::rowwise::{Id, Op, Parameters, Table, execute};
use vhec_core::vectorized;

use super::hints::mark_first_zeros;
use super::narrow::Narrow;
use super::{Conduct, lookups};
use crate::constraints::{Constraints, Encoding, Form, LIMB_BITS, MAX_LIMBS, Step};
use crate::sheets::{Sheet, Sheets};
use crate::{Job, Key, Trace};

pub struct Witness {
    /// How many each piece of elastic advice has.
    pub limbs: Vec<u8>,
    pub sheets: Sheets,
    /// The prover's sheets.
    pub cells: Vec<Table<i32>>,
    /// The operands of products.
    factors: Vec<Option<Narrow>>,
    pub outputs: Table<i64>,
    pub trace: Trace,
}

impl Witness {
    pub fn new(
        key: &Key,
        (parameters, trace): (&Parameters<i64>, &Trace),
        job: &Job,
        conduct: &dyn Conduct,
    ) -> Self {
        let (constraints, nodes) = (&key.constraints, &key.constraints.program.nodes);
        let is_factor = factors(constraints, |_| false);
        let mut values: Vec<_> = nodes.iter().map(|_| None).collect();
        let mut limbs = Vec::new();
        let mut visit = |id: Id, value: &mut Arc<Table<i64>>| {
            let encoding = constraints.encoding(id);
            if let Some(Encoding::Selector(along)) = encoding {
                mark_first_zeros(Arc::make_mut(value), along, &job.layout);
            }
            match (&nodes[id].op, &job.noise) {
                (Op::Primitive(Step::Noise), Some(noise)) => *value = Arc::new(noise.clone()),
                (&Op::Primitive(Step::Sealed(port)), _) => *value = trace.0[port].clone(),
                _ => {}
            }
            conduct.on_value(id, value);
            if encoding.is_some() || is_factor[id] {
                let value = Narrow::new(value);
                let count = encoding.filter(|it| it.is_elastic()).map(|it| limbs_for(&value, it));
                limbs.extend(count);
                values[id] = (count != Some(0)).then_some(value);
            }
        };
        let outputs =
            execute(&constraints.program, parameters, &job.layout, &job.inputs, &mut visit);

        let sheets = Sheets::new(constraints, &job.layout, &limbs, key.block_variables);
        let own = sheets.witness..sheets.grids.len();
        let mut cells: Vec<_> = own.map(|sheet| lay_out(&sheets, sheet, &values)).collect();
        let is_factor = factors(constraints, |id| sheets.is_zero(id));
        let factors =
            values.into_iter().zip(is_factor).map(|(value, is)| value.filter(|_| is)).collect();
        lookups::count(&sheets, &mut cells);
        conduct.on_cells(&sheets, &mut cells);
        Self { limbs, sheets, cells, factors, outputs, trace: trace.clone() }
    }

    pub fn factor(&self, id: Id) -> &Narrow {
        self.factors[id].as_ref().unwrap_or_else(|| unreachable!("a product's operands are kept"))
    }
}

/// Whether each node is an operand of a product that needs a proof.
fn factors(constraints: &Constraints, is_zero: impl Fn(Id) -> bool) -> Vec<bool> {
    let nodes = &constraints.program.nodes;
    let mut is_factor = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        if constraints.is_product(id) && !node.operands.iter().any(|&operand| is_zero(operand)) {
            node.operands.iter().for_each(|&operand| is_factor[operand] = true);
        }
    }
    is_factor
}

/// The fewest that hold every entry.
fn limbs_for(value: &Narrow, encoding: Encoding) -> u8 {
    let bits = |entry: i64| match encoding {
        Encoding::Signed => (entry << 1) ^ (entry >> 63),
        _ => entry.wrapping_abs(),
    };
    let length = i64::BITS - (bits(value.least) | bits(value.greatest)).leading_zeros();
    (length.div_ceil(LIMB_BITS) as u8).min(MAX_LIMBS)
}

/// A value's last limb takes whatever is left, so its cells always add up to it.
fn lay_out(sheets: &Sheets, sheet: Sheet, values: &[Option<Narrow>]) -> Table<i32> {
    let mut strips = Vec::new();
    for (&id, placement) in &sheets.placements {
        let own = placement.limbs.iter().zip(0..).filter(|((its, _), _)| *its == sheet);
        for (&(_, first), limb) in own {
            strips.extend(values[id].as_ref().map(|value| (first, value, &placement.form, limb)));
        }
    }
    let grid = sheets.grids[sheet];
    let mut cells = vec![0; grid.rows * grid.columns];
    cells.par_chunks_mut(grid.columns.max(1)).enumerate().for_each(|(row, out)| {
        vectorized!(|simd| for &(first, value, &Form { low, lift, ref roles }, limb) in &strips {
            let mask = if limb + 1 == roles.len() as u32 { -1 } else { (1 << LIMB_BITS) - 1 };
            value.map_row(row, &mut out[first..], move |entry| {
                ((entry.wrapping_sub(low) << lift) as u64 >> (limb * LIMB_BITS)) as i32 & mask
            });
        });
    });
    Table { width: grid.columns, values: cells }
}
