//! Where to *refresh*: relinearise a value and rescale it.
//!
//! A *strict* product takes only two-component operands, so every path to it from an earlier
//! product needs a refresh. The narrowest set of such places is a minimum vertex cut.

use itertools::Itertools;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::Schedule;
use super::assemble::MAX_LEVELS;
use super::program::{Op, Program};

/// How many of the last layers of products are not strict. Each may double the components.
const TAILS: [usize; 6] = [usize::MAX, 4, 3, 2, 1, 0];

/// For each value of a fused program, whether it is refreshed.
pub type Placement = Vec<bool>;

/// The placements to compare by cost.
pub fn placements(program: &Program, schedule: Schedule) -> Vec<Placement> {
    let eager = program.values.iter().map(|value| matches!(value.op, Op::Product(..))).collect();
    let heights = heights(program);
    let top = heights.iter().copied().max().unwrap_or(0);
    // No ring holds so deep a circuit, so cuts would only delay the refusal.
    if schedule == Schedule::Eager || top > MAX_LEVELS {
        return vec![eager];
    }
    let mut found = Vec::new();
    for tail in TAILS.map(|tail| tail.min(top)).into_iter().dedup() {
        let cut = minimum_cut(program, |product| heights[product] >= tail);
        // A wide layer before a narrow one is cheaper to refresh together with it.
        let mut widths = vec![0; top + 2];
        for id in cut.iter().positions(|&refreshed| refreshed) {
            widths[heights[id]] += program.values[id].width();
        }
        let mut skipped = vec![false; top + 1];
        for height in 1..=top {
            let narrows = widths[height] > 0 && widths[height + 1] > 2 * widths[height];
            skipped[height] = narrows && !skipped[height - 1];
        }
        found.push(cut);
        if skipped.contains(&true) {
            let strict = |product: usize| heights[product] >= tail && !skipped[heights[product]];
            found.push(minimum_cut(program, strict));
        }
    }
    found.into_iter().chain([eager]).unique().collect()
}

/// For each value, the most products between it and an output.
fn heights(program: &Program) -> Vec<usize> {
    let mut heights = vec![0; program.values.len()];
    for (id, value) in program.values.iter().enumerate().rev() {
        let below = heights[id] + usize::from(matches!(value.op, Op::Product(..)));
        value.op.operands().for_each(|operand| heights[operand] = heights[operand].max(below));
    }
    heights
}

/// Of equal cuts, takes the latest, so that its rescale also removes the constants' scale.
fn minimum_cut(program: &Program, strict: impl Fn(usize) -> bool) -> Placement {
    const UNCUT: u64 = 1 << 60;
    let count = program.values.len();
    let (entry, exit) = (|id| NodeIndex::new(2 * id), |id| NodeIndex::new(2 * id + 1));
    let (source, sink) = (entry(count), exit(count));
    let mut network = DiGraph::<(), u64>::new();
    (0..=sink.index()).for_each(|_| _ = network.add_node(()));
    for (id, value) in program.values.iter().enumerate() {
        let is_product = matches!(value.op, Op::Product(..));
        network.add_edge(entry(id), exit(id), value.width() as u64);
        if is_product {
            network.add_edge(source, entry(id), UNCUT);
        }
        if !is_product || strict(id) {
            for operand in value.op.operands() {
                network.add_edge(exit(operand), if is_product { sink } else { entry(id) }, UNCUT);
            }
        }
    }
    let (_, flows) = dinics(&network, source, sink);

    let mut reaches_sink = vec![false; network.node_count()];
    let mut pending = vec![sink];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reaches_sink[node.index()], true) {
            let spare = network.edges_directed(node, Incoming);
            let spare = spare.filter(|edge| flows[edge.id().index()] < *edge.weight());
            let used = network.edges_directed(node, Outgoing);
            let used = used.filter(|edge| flows[edge.id().index()] > 0);
            pending.extend(spare.map(|edge| edge.source()).chain(used.map(|edge| edge.target())));
        }
    }
    (0..count)
        .map(|id| reaches_sink[exit(id).index()] && !reaches_sink[entry(id).index()])
        .collect()
}
