//! Validation, bounds and printing, and what the random programs cover.

use std::collections::HashSet;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use vhec_compiler::rowwise::testing::Case;
use vhec_compiler::rowwise::*;

#[test]
fn random_programs_are_valid_and_stay_within_their_bounds() {
    for Case { program, parameters, values, bounds, .. } in (0..500).map(Case::random) {
        assert_eq!(program.validate(), Ok(()), "{program}");
        assert_eq!(parameters.validate(&program), Ok(()));
        for (id, table) in values.iter().enumerate() {
            let mut entries = table.values.iter().zip(bounds.columns(id).iter().cycle());
            assert_eq!(bounds.columns(id).len(), table.width);
            assert!(entries.all(|(&x, bound)| bound.contains(x)), "node {id} of\n{program}");
        }
    }
}

#[test]
fn a_few_random_programs_cover_the_hard_cases() {
    let (mut domains, mut seen) = (HashSet::new(), HashSet::new());
    for Case { program, values, layout, .. } in (0..12).map(Case::random) {
        let mut note = |what, happens: bool| happens && seen.insert(what);
        note("sequences", layout.sequences.len() > 1);
        for node in &program.nodes {
            let x = node.operands.first().map_or(&[][..], |&id| &values[id].values);
            match node.op {
                Op::Primitive(Integer::Rescale(to)) => {
                    domains.insert(node.domain);
                    note("below", x.iter().any(|x| x >> to.shift < to.low));
                    note("above", x.iter().any(|x| x >> to.shift > to.high()));
                }
                Op::ArgMax { run } => {
                    note("tie", x.chunks(run).any(|run| run.iter().max_set().len() > 1));
                }
                _ => {}
            }
        }
    }
    assert_eq!((domains.len(), seen.len()), (4, 4), "{domains:?}, {seen:?}");
}

/// A program read from a key may be anything.
#[test]
fn a_damaged_program_is_refused_or_runs() {
    let (mut rng, mut refused) = (Xoshiro256PlusPlus::seed_from_u64(3), 0);
    for case in (0..20).map(Case::random) {
        for _ in 0..100 {
            let mut program = case.program.clone();
            let count = program.nodes.len();
            let other = program.nodes[rng.random_range(0..count)].clone();
            let node = &mut program.nodes[rng.random_range(0..count)];
            match rng.random_range(0..5) {
                0 => node.op = other.op,
                1 => node.operands = other.operands,
                2 => node.domain = other.domain,
                3 => node.width = other.width,
                _ => node.width = [0, usize::MAX][rng.random_range(0..2)],
            }
            if program.validate().is_err() {
                refused += 1;
                continue;
            }
            execute(&program, &case.parameters, &case.layout, &case.inputs, &mut |id, value| {
                let Node { domain, width, .. } = program.nodes[id];
                assert_eq!(value.values.len(), case.layout.height(domain) * width);
            });
        }
    }
    assert!((1000..2000).contains(&refused), "{refused}");
}

#[test]
fn bounds_name_what_could_go_wrong() {
    let cause = |op: Op<i64, Integer>, operands: &[Id], low: i64, high: i64| {
        let mut program = IntegerProgram::new(1);
        program.push(Op::Input { first: 0 }, &[], Domain::Rows, 1);
        program.push(op, operands, Domain::Rows, 1);
        let parameters = Parameters { constants: vec![1 << 31; 64], matrices: Vec::new() };
        let mut bounds = Bounds::new(vec![Interval::new(low, high)], 1);
        bounds.extend(&program, &parameters).err().map(|unbounded| unbounded.cause)
    };
    assert_eq!(cause(Op::Mul, &[0, 0], -1 << 30, 1 << 30), None);
    assert_eq!(cause(Op::Mul, &[0, 0], -1 << 31, 0), Some(Cause::Overflow { bits: 63 }));
    assert_eq!(cause(Op::Primitive(Integer::Divide), &[0, 0], 1, 9), None);
    assert_eq!(cause(Op::Primitive(Integer::Divide), &[0, 0], 0, 9), Some(Cause::Divisor));
    assert_eq!(cause(Op::Primitive(Integer::Sqrt), &[0], -1, 9), Some(Cause::Root));
    let lookup = Integer::Lookup { index: Quantiser { shift: 0, low: 0, bits: 6 }, first: 0 };
    assert_eq!(cause(Op::Primitive(lookup), &[0], 0, 9), Some(Cause::Table));
    // The partial sums pass 2^127, and the whole is far from zero.
    let factors = [vec![i64::MAX; 40], vec![-i64::MAX; 16]].concat();
    let sum = cause(Op::Linear { factors, offset: 0 }, &[0; 56], 1 << 60, 1 << 60);
    assert_eq!(sum, Some(Cause::Overflow { bits: 128 }));
}

#[test]
fn a_program_prints_a_node_a_line() {
    let mut program = IntegerProgram::new(2);
    let x = program.push(Op::Input { first: 0 }, &[], Domain::Rows, 2);
    let y = program.push(Op::Linear { factors: vec![1, -3], offset: 4 }, &[x, x], Domain::Rows, 2);
    program.outputs = vec![program.push(Op::Spread, &[y], Domain::Answers, 2)];
    insta::assert_snapshot!(program, @r"
    inputs: [2]
    constants: [0]
    v0: rows[2] = inputs[0..2]
    v1: rows[2] = v0 - 3 * v0 + 4
    v2: answers[2] = spread v1
    output v2
    ");
}
