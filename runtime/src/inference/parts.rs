//! Cuts a large request into parts that are proved one after another, so that memory is bounded.
//!
//! The cuts follow from key and request alone: prover and verifier both compute them.

use std::ops::Range;

use vhec_compiler::rowwise::{Domain, Layout, Program, Sequence};

/// The most entries in all of a part's values together, unless one sequence has more.
const CELLS: u64 = 1 << 27;
const ROWS: usize = 1 << 15;

/// Runs of consecutive `sequences`, each as long as the limits allow.
pub(crate) fn parts<N, P>(program: &Program<N, P>, sequences: &[Sequence]) -> Vec<Range<usize>> {
    let widths = [Domain::Rows, Domain::Pairs, Domain::Answers].map(|domain| {
        let nodes = program.nodes.iter().filter(|node| node.domain == domain);
        (domain, nodes.map(|node| node.width as u64).sum::<u64>())
    });
    let mut parts: Vec<Range<usize>> = Vec::new();
    let (mut cells, mut rows) = (0_u64, 0);
    for (index, &sequence) in sequences.iter().enumerate() {
        let alone = Layout { sequences: vec![sequence] };
        let own = widths.map(|(domain, width)| width.saturating_mul(alone.height(domain) as u64));
        let own = own.into_iter().fold(0, u64::saturating_add);
        (cells, rows) = (cells.saturating_add(own), rows + sequence.rows);
        match parts.last_mut() {
            Some(last) if cells <= CELLS && rows <= ROWS => last.end += 1,
            _ => {
                (cells, rows) = (own, sequence.rows);
                parts.push(index..index + 1);
            }
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use vhec_compiler::rowwise::{IntegerProgram, Op};

    use super::*;

    fn cut(width: usize, lengths: &[usize]) -> Vec<Range<usize>> {
        let mut program = IntegerProgram::new(width);
        program.push(Op::Input { first: 0 }, &[], Domain::Rows, width);
        let sequences: Vec<_> = lengths.iter().map(|&rows| Sequence { rows, answers: 1 }).collect();
        parts(&program, &sequences)
    }

    #[test]
    fn a_part_is_as_long_as_both_limits_allow() {
        assert_eq!(cut(1, &[1; 2 * ROWS + 1]), [0..ROWS, ROWS..2 * ROWS, 2 * ROWS..2 * ROWS + 1]);
        assert_eq!(cut(CELLS as usize / 8, &[3, 5, 1, 20, 4, 4]), [0..2, 2..3, 3..4, 4..6]);
    }
}
