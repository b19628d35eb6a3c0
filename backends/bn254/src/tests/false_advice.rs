//! Provers who follow the protocol on false advice. Each case breaks exactly one constraint.

use vhec_compiler::rowwise::{Along, Domain, Integer, Op, Quantiser};

use super::{Altering, Case, OUT_OF_RANGE, UNEQUAL};
use crate::prover::Honest;

const NIBBLE: Quantiser = Quantiser { shift: 4, low: -8, bits: 4 };

/// Each change names a piece of advice by its place among them, an entry and an amount.
#[track_caller]
fn rejects(case: &Case, changes: &[(usize, usize, i64)], check: &'static str) {
    let advice: Vec<_> = case.key.constraints.advice().map(|(id, _)| id).collect();
    let changes = changes.iter().map(|&(place, entry, amount)| (advice[place], entry, amount));
    assert_eq!(case.verdict(&Honest), Ok(()));
    assert_eq!(case.verdict(&Altering(changes.collect())), Err(check));
}

fn unary<const WIDTH: usize>(row: [i64; WIDTH], op: Op<i64, Integer>, width: usize) -> Case {
    Case::of(&[row], |program, x| program.push(op, &[x], Domain::Rows, width))
}

#[test]
fn rescaling_has_one_result() {
    let [index, remainder, above, below] = [0, 1, 2, 3];
    let case = unary([37, 1000, -1000], Op::Primitive(Integer::Rescale(NIBBLE)), 3);
    assert_eq!(case.job.outputs.values, [2, 7, -8]);
    rejects(&case, &[(index, 0, 1)], UNEQUAL);
    rejects(&case, &[(index, 0, 1), (remainder, 0, -16)], OUT_OF_RANGE);
    rejects(&case, &[(index, 0, -1), (remainder, 0, 16)], OUT_OF_RANGE);
    // An excess away from its bound.
    rejects(&case, &[(index, 0, -1), (above, 0, 1)], UNEQUAL);
    rejects(&case, &[(index, 0, 1), (below, 0, 1)], UNEQUAL);
    // Saturating where nothing does, and not saturating.
    rejects(&case, &[(index, 0, 5), (above, 0, -5)], OUT_OF_RANGE);
    rejects(&case, &[(index, 0, -10), (below, 0, -10)], OUT_OF_RANGE);
    rejects(&case, &[(index, 1, 55), (above, 1, -55)], OUT_OF_RANGE);
    rejects(&case, &[(index, 2, -55), (below, 2, -55)], OUT_OF_RANGE);
}

#[test]
fn a_table_has_one_entry_at_an_index() {
    let [index, entry, remainder] = [0, 1, 2];
    let lookup = Integer::Lookup { index: Quantiser { bits: 6, ..NIBBLE }, first: 0 };
    let case = unary([37, 5000], Op::Primitive(lookup), 2);
    assert_eq!(case.job.outputs.values, [10 * 10 - 9, 63 * 63 - 9]);
    rejects(&case, &[(entry, 0, 1)], OUT_OF_RANGE);
    rejects(&case, &[(entry, 0, 11 * 11 - 10 * 10)], OUT_OF_RANGE);
    rejects(&case, &[(index, 0, 1)], UNEQUAL);
    rejects(&case, &[(index, 0, 1), (remainder, 0, -16)], OUT_OF_RANGE);
}

fn quotient(dividend: i64, divisor: i64) -> Case {
    Case::of(&[[dividend, divisor]], |program, _| {
        let operands = [0, 1].map(|first| program.push(Op::Input { first }, &[], Domain::Rows, 1));
        program.push(Op::Primitive(Integer::Divide), &operands, Domain::Rows, 1)
    })
}

#[test]
fn a_quotient_cannot_be_off_by_one() {
    let [result, remainder, room] = [0, 1, 2];
    let case = quotient(-100, 7);
    assert_eq!(case.job.outputs.values, [-15]);
    rejects(&case, &[(result, 0, 1)], OUT_OF_RANGE);
    rejects(&case, &[(result, 0, -1)], OUT_OF_RANGE);
    rejects(&case, &[(result, 0, 1), (remainder, 0, 7)], UNEQUAL);
    rejects(&case, &[(result, 0, -1), (room, 0, 7)], UNEQUAL);
    // The remainder may not reach the divisor.
    rejects(&quotient(14, 7), &[(result, 0, -1)], OUT_OF_RANGE);
}

#[test]
fn nothing_is_divided_by_zero_or_less() {
    assert_eq!(quotient(0, 0).verdict(&Honest), Err(OUT_OF_RANGE));
    assert_eq!(quotient(0, -3).verdict(&Honest), Err(OUT_OF_RANGE));
}

#[test]
fn a_normalisation_cannot_be_off_by_one() {
    let [root, remainder, room] = [0, 1, 2];
    let case = unary([48, 49], Op::Primitive(Integer::Sqrt), 2);
    assert_eq!(case.job.outputs.values, [6, 7]);
    rejects(&case, &[(root, 0, 1)], OUT_OF_RANGE);
    rejects(&case, &[(root, 1, -1)], OUT_OF_RANGE);
    rejects(&case, &[(root, 1, -14)], OUT_OF_RANGE);
    rejects(&case, &[(root, 0, 1), (remainder, 0, 1)], UNEQUAL);
    rejects(&case, &[(root, 1, -1), (room, 1, 1)], UNEQUAL);
}

#[test]
fn a_maximum_is_an_element_and_no_element_is_greater() {
    let [maximum, shortfall, selector] = [0, 1, 2];
    let case = unary([3, 9, 8], Op::Max(Along::Run(3)), 1);
    rejects(&case, &[(maximum, 0, -1)], OUT_OF_RANGE);
    rejects(&case, &[(maximum, 0, -1), (shortfall, 1, 2)], UNEQUAL);
    rejects(&case, &[(maximum, 0, 1)], UNEQUAL);
    rejects(&case, &[(maximum, 0, 1), (selector, 1, 1)], UNEQUAL);
}

#[test]
fn softmax_shifts_by_the_greatest_score_so_far() {
    let [maximum, above, selector] = [0, 3, 4];
    let case = Case::of(&[[2], [3], [50]], |program, x| {
        let scores = program.push(Op::Scores, &[x, x], Domain::Pairs, 1);
        let shortfall = program.push(Op::Shortfall(Along::Keys), &[scores], Domain::Pairs, 1);
        let lookup = Integer::Lookup { index: Quantiser { shift: 0, low: 0, bits: 6 }, first: 0 };
        let weights = program.push(Op::Primitive(lookup), &[shortfall], Domain::Pairs, 1);
        program.push(Op::Mix, &[weights, x], Domain::Rows, 1)
    });
    // The second row's scores are 6 and 9, in pairs 1 and 2.
    rejects(&case, &[(maximum, 1, 1)], UNEQUAL);
    rejects(&case, &[(maximum, 1, 1), (selector, 2, 1)], UNEQUAL);
    rejects(&case, &[(maximum, 1, -3)], UNEQUAL);
    rejects(&case, &[(maximum, 1, -3), (above, 2, -3)], OUT_OF_RANGE);
}

#[test]
fn a_tie_is_not_broken_upward() {
    let [maximum, selector, lead] = [0, 1, 2];
    let case = unary([4, 9, 9, 2, 8], Op::ArgMax { run: 5 }, 1);
    assert_eq!(case.job.outputs.values, [1]);
    let upward = [(selector, 1, -1), (selector, 2, 1)];
    rejects(&case, &upward, OUT_OF_RANGE);
    rejects(&case, &[upward[0], upward[1], (lead, 1, 1)], UNEQUAL);
    // A loser, a lower maximum, no winner, and a selector that is not 0 or 1.
    rejects(&case, &[(selector, 1, -1), (selector, 0, 1)], UNEQUAL);
    rejects(&case, &[(maximum, 0, -1)], OUT_OF_RANGE);
    rejects(&case, &[(selector, 1, -1)], UNEQUAL);
    rejects(&case, &[(selector, 1, 1), (selector, 2, -1)], UNEQUAL);
}
