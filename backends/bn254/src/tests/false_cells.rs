//! Provers who commit to cells that no value has, or look up other cells than they committed to.

use std::sync::Arc;

use vhec_compiler::rowwise::{Domain, Id, Integer, Op, Quantiser, Table};

use super::{Altering, Case, OUT_OF_RANGE, UNEQUAL};
use crate::Trace;
use crate::prover::{Conduct, Honest, Witness, count};
use crate::sheets::Sheets;

type Cells = [Table<i32>];
type Change<'a> = &'a (dyn Fn(&Sheets, &mut Cells) + Sync);

#[derive(Default)]
struct Cheat<'a> {
    values: Vec<(Id, usize, i64)>,
    committed: Option<Change<'a>>,
    looked_up: Option<&'a Cells>,
    /// Gives a short range's repeated rows numbers of their own.
    widens_table: bool,
}

impl Conduct for Cheat<'_> {
    fn on_value(&self, id: Id, value: &mut Arc<Table<i64>>) {
        Altering(self.values.clone()).on_value(id, value);
    }

    fn on_cells(&self, sheets: &Sheets, cells: &mut Cells) {
        self.committed.into_iter().for_each(|change| change(sheets, cells));
    }

    fn looked_up<'a>(&'a self, committed: &'a Cells) -> &'a Cells {
        self.looked_up.unwrap_or(committed)
    }

    fn on_table(&self, indices: &mut [i32]) {
        indices.iter_mut().zip(0..).filter(|_| self.widens_table).for_each(|(at, row)| *at = row);
    }
}

/// Its sheets are the index, the remainder and the counts. Node 1 is the index, 2 the remainder.
fn rescale() -> (Case, Vec<Table<i32>>) {
    let rescale = Op::Primitive(Integer::Rescale(Quantiser { shift: 4, low: -8, bits: 4 }));
    let case = Case::of(&[[7 * 16 + 5]], |program, x| program.push(rescale, &[x], Domain::Rows, 1));
    let cells =
        Witness::new(&case.key, (&case.parameters, &Trace::default()), &case.job, &Honest).cells;
    assert_eq!([&cells[0].values, &cells[1].values], [&[15], &[5 << 12]]);
    (case, cells)
}

#[test]
fn a_remainder_has_no_fraction() {
    let fraction = |sheets: &Sheets, cells: &mut Cells| {
        cells[1].values[0] += 1;
        count(sheets, cells);
    };
    let cheat = Cheat { committed: Some(&fraction), ..Cheat::default() };
    assert_eq!(rescale().0.verdict(&cheat), Err(UNEQUAL));
}

#[test]
fn padding_holds_no_junk() {
    let junk = |sheets: &Sheets, cells: &mut Cells| {
        cells[1] = Table { width: 2, values: vec![5 << 12, 1 << 16] };
        count(sheets, cells);
    };
    let cheat = Cheat { committed: Some(&junk), ..Cheat::default() };
    assert_eq!(rescale().0.verdict(&cheat), Err(OUT_OF_RANGE));
}

#[test]
fn the_cells_that_are_looked_up_are_the_committed_ones() {
    let (case, honest) = rescale();
    let honest_counts = |_: &Sheets, cells: &mut Cells| cells[2] = honest[2].clone();
    let cheat = Cheat {
        values: vec![(1, 0, -1), (2, 0, 16)],
        committed: Some(&honest_counts),
        looked_up: Some(&honest),
        widens_table: false,
    };
    assert_eq!(case.verdict(&cheat), Err("the committed blocks do not add up"));
}

#[test]
fn the_counts_are_the_committed_ones() {
    let (case, honest) = rescale();
    let no_counts = |_: &Sheets, cells: &mut Cells| cells[2].values.fill(0);
    let cheat = Cheat { committed: Some(&no_counts), looked_up: Some(&honest), ..Cheat::default() };
    assert_eq!(case.verdict(&cheat), Err(UNEQUAL));
}

#[test]
fn a_range_cannot_be_widened() {
    let rescale = Op::Primitive(Integer::Rescale(Quantiser { shift: 0, low: 0, bits: 4 }));
    let case = Case::of(&[[20]], |program, x| program.push(rescale, &[x], Domain::Rows, 1));
    // With the index at 20, the hint for its excess is undone.
    let values = vec![(1, 0, 5), (2, 0, -5)];
    assert_eq!(
        case.verdict(&Cheat { values: values.clone(), ..Cheat::default() }),
        Err(OUT_OF_RANGE)
    );
    assert_eq!(
        case.verdict(&Cheat { values, widens_table: true, ..Cheat::default() }),
        Err(UNEQUAL)
    );
}

#[test]
fn an_index_and_its_entry_are_not_merely_added() {
    let lookup =
        Op::Primitive(Integer::Lookup { index: Quantiser { shift: 0, low: 0, bits: 6 }, first: 0 });
    let case = Case::of(&[[10]], |program, x| program.push(lookup, &[x], Domain::Rows, 1));
    // 10 + 122 is 11 + 11².
    let as_eleven =
        |_: &Sheets, cells: &mut Cells| cells[2].values[10..12].copy_from_slice(&[0, 1]);
    let cheat = Cheat { values: vec![(2, 0, 22)], committed: Some(&as_eleven), ..Cheat::default() };
    assert_eq!(case.verdict(&cheat), Err(OUT_OF_RANGE));
}
