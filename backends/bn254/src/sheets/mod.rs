//! Where everything that is committed lies. A sheet is a matrix of integers, committed by tiles.
//!
//! The key commits to each weight matrix and to the constants. The prover commits to one sheet for
//! each domain and role of advice cells, and to one that counts how often each table row is used.

mod grid;

use std::collections::{BTreeMap, BTreeSet};

pub use grid::Grid;
use vhec_compiler::rowwise::{Domain, Id, Layout, Program};

use crate::constraints::{Constraints, Form, Lookup, Role};

/// The key's matrices come first, then its constants, any sealed ports, the advice, and last the counts.
pub type Sheet = usize;

pub struct Sheets {
    pub grids: Vec<Grid>,
    pub constants: Sheet,
    /// The first that the proof itself commits to.
    pub witness: Sheet,
    /// What each sheet of advice holds.
    pub advice: BTreeMap<(Role, Domain), Sheet>,
    pub placements: BTreeMap<Id, Placement>,
    /// Each table in use, with its first column among the counts.
    pub lookups: Vec<(Lookup, usize)>,
}

pub struct Placement {
    pub form: Form,
    /// Each limb's sheet and first column.
    pub limbs: Vec<(Sheet, usize)>,
}

/// Some of a sheet's tiles, from the `first` on, each with a weight.
pub struct Tiles {
    pub sheet: Sheet,
    pub first: usize,
    pub weights: Vec<ark_bn254::Fr>,
}

/// The sheets that a key commits to.
pub fn key_grids<N, P>(program: &Program<N, P>, block_variables: usize) -> Vec<Grid> {
    let shapes = program.matrices.iter().copied().chain([[1, program.constants]]);
    shapes.map(|shape| Grid::new(shape, block_variables)).collect()
}

pub fn port_grids(
    ports: impl Iterator<Item = (Domain, usize)>,
    layout: &Layout,
    block_variables: usize,
) -> Vec<Grid> {
    ports
        .map(|(domain, width)| Grid::new([layout.height(domain), width], block_variables))
        .collect()
}

impl Sheets {
    /// `chosen` has the number of limbs of each piece of elastic advice.
    pub fn new(
        constraints: &Constraints,
        layout: &Layout,
        chosen: &[u8],
        block_variables: usize,
    ) -> Self {
        let mut grids = key_grids(&constraints.program, block_variables);
        let constants = grids.len() - 1;
        grids.extend(port_grids(constraints.ports.iter().copied(), layout, block_variables));
        let witness = grids.len();
        let (mut advice, mut shapes) = (BTreeMap::new(), Vec::new());
        let (mut placements, mut chosen) = (BTreeMap::new(), chosen.iter());
        for (id, encoding) in constraints.advice() {
            let node = &constraints.program.nodes[id];
            let limbs = if encoding.is_elastic() { chosen.next() } else { None };
            let form = encoding.form(limbs.copied().unwrap_or(0));
            let place = |&role| {
                let sheet = *advice.entry((role, node.domain)).or_insert_with(|| {
                    shapes.push([layout.height(node.domain), 0]);
                    witness + shapes.len() - 1
                });
                let [_, columns] = &mut shapes[sheet - witness];
                *columns += node.width;
                (sheet, *columns - node.width)
            };
            let limbs = form.roles.iter().map(place).collect();
            placements.insert(id, Placement { form, limbs });
        }

        let tables = advice.keys().filter_map(|(role, _)| match role {
            Role::Index(table) => Some(*table),
            Role::Free | Role::Entry(_) => None,
        });
        let (mut lookups, mut counts) = (Vec::new(), 0);
        for table in tables.collect::<BTreeSet<_>>() {
            lookups.push((table, counts));
            counts += 1 << table.variables();
        }
        shapes.push([1, counts]);
        grids.extend(shapes.into_iter().map(|shape| Grid::new(shape, block_variables)));
        Self { grids, constants, witness, advice, placements, lookups }
    }

    /// Whether this is advice in no limbs.
    pub fn is_zero(&self, id: Id) -> bool {
        self.placements.get(&id).is_some_and(|placement| placement.limbs.is_empty())
    }

    pub fn counts(&self) -> Sheet {
        self.grids.len() - 1
    }

    /// The sheets that the prover commits to.
    pub fn witness_grids(&self) -> &[Grid] {
        &self.grids[self.witness..]
    }

    pub fn witness_tiles(&self) -> usize {
        self.witness_grids().iter().map(Grid::tiles).sum()
    }

    /// A sheet's number among the prover's.
    pub fn in_witness(&self, sheet: Sheet) -> usize {
        sheet - self.witness
    }

    pub fn block_variables(&self) -> usize {
        self.grids[self.constants].block().ilog2() as usize
    }
}
