//! Cuts a large request into parts that are proved one after another, so that memory is bounded.
//!
//! The cuts follow from key and request alone: prover and verifier both compute them.

use std::ops::Range;

use vhec_compiler::rowwise::{Domain, Layout, Program, Sequence};

/// The most entries in all of a part's values together, unless one sequence has more.
const CELLS: u64 = 1 << 27;
const ROWS: usize = 1 << 15;
const PAIRS: usize = 1 << 25;

/// Runs of consecutive `sequences`, each as long as the limits allow.
pub(crate) fn parts<N, P>(program: &Program<N, P>, sequences: &[Sequence]) -> Vec<Range<usize>> {
    let widths = [Domain::Rows, Domain::Pairs, Domain::Answers].map(|domain| {
        let nodes = program.nodes.iter().filter(|node| node.domain == domain);
        (domain, nodes.map(|node| node.width as u64).sum::<u64>())
    });
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut used = [0_u64; 3];
    for (index, &sequence) in sequences.iter().enumerate() {
        let alone = Layout { sequences: vec![sequence] };
        let height = |domain| alone.height(domain) as u64;
        let cells = widths.iter().map(|&(domain, width)| width.saturating_mul(height(domain)));
        let own = [cells.fold(0, u64::saturating_add), height(Domain::Rows), height(Domain::Pairs)];
        used = std::array::from_fn(|at| used[at].saturating_add(own[at]));
        let fits = used.iter().zip([CELLS, ROWS as u64, PAIRS as u64]).all(|(&n, most)| n <= most);
        match parts.last_mut() {
            Some(last) if fits => last.end += 1,
            _ => {
                used = own;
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
    fn a_part_is_as_long_as_the_limits_allow() {
        assert_eq!(cut(1, &[1; 2 * ROWS + 1]), [0..ROWS, ROWS..2 * ROWS, 2 * ROWS..2 * ROWS + 1]);
        assert_eq!(cut(CELLS as usize / 8, &[3, 5, 1, 20, 4, 4]), [0..2, 2..3, 3..4, 4..6]);
        assert_eq!(cut(1, &[5000; 3]), [0..2, 2..3], "pairs");
    }
}
