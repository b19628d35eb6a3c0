//! [`Op::Scores`](crate::rowwise::Op::Scores) and [`Op::Mix`](crate::rowwise::Op::Mix), over keys
//! and values that are kept as the kernel's panels.

use std::ops::Range;

use super::arithmetic::Limb;
use super::panels::{LANES, Lanes, TILE_ROWS, accumulate};
use super::threads::{each, split, strips};
use super::{Arithmetic, Frame};
use crate::rowwise::{Domain, Table};
use crate::vectorized;

/// Fits an `f32`, and leaves 27 bits of an exact sum for the other operand and the number of terms.
const PLANE_BITS: u32 = 24;
/// Multiplications that are worth a task.
const TASK_PRODUCTS: usize = 1 << 17;
/// The rows of a task.
const BLOCK_ROWS: usize = 2 * TILE_ROWS;

type Panel<N> = Vec<Lanes<<N as Arithmetic>::Kept>>;

/// The keys, or the values, of one sequence.
#[derive(Clone, Default)]
pub struct Cache<N: Arithmetic> {
    rows: usize,
    bits: u32,
    /// The panels of each limb. Reals have one limb, and integers seldom more.
    planes: Vec<Vec<Panel<N>>>,
}

impl<N: Arithmetic> Cache<N> {
    /// Counts in the new rows, and gives the planes that they must be written to.
    fn extend(
        &mut self,
        entries: &[N],
        width: usize,
    ) -> impl Iterator<Item = (Limb, &mut Vec<Panel<N>>)> {
        self.rows += entries.len() / width;
        self.bits = self.bits.max(N::bits(entries));
        let limbs = Limb::covering(self.bits, PLANE_BITS);
        self.planes.resize(limbs.len(), Vec::new());
        limbs.zip(&mut self.planes)
    }

    /// A panel holds eight keys, one a lane.
    fn push_keys(&mut self, entries: &[N], width: usize) {
        let (earlier, rows) = (self.rows, self.rows + entries.len() / width);
        for (limb, panels) in self.extend(entries, width) {
            panels.resize_with(rows.div_ceil(LANES), || vec![Lanes::default(); width]);
            for (key, row) in (earlier..).zip(entries.chunks(width)) {
                for (lanes, entry) in panels[key / LANES].iter_mut().zip(row) {
                    lanes.0[key % LANES] = N::keep(entry.limb(limb));
                }
            }
        }
    }

    /// A panel holds up to eight columns of one head, for every key.
    fn push_values(&mut self, entries: &[N], width: usize, heads: usize) {
        let (earlier, size) = (self.rows, width / heads);
        for (limb, panels) in self.extend(entries, width) {
            panels.resize(heads * size.div_ceil(LANES), Vec::new());
            panels.iter_mut().for_each(|panel| panel.resize(earlier, Lanes::default()));
            for row in entries.chunks(width) {
                let groups = row.chunks(size).flat_map(|head| head.chunks(LANES));
                for (panel, group) in panels.iter_mut().zip(groups) {
                    let mut lanes = Lanes::default();
                    lanes
                        .0
                        .iter_mut()
                        .zip(group)
                        .for_each(|(lane, x)| *lane = N::keep(x.limb(limb)));
                    panel.push(lanes);
                }
            }
        }
    }

    /// The pairs of a limb of `other` and a plane, with their product's shift.
    fn parts(&self, other: &[N], terms: usize) -> Vec<(Limb, &[Panel<N>], u32)> {
        let mut parts = Vec::new();
        for limb in Limb::exact(other, self.bits.min(PLANE_BITS), terms) {
            for (shift, panels) in (limb.shift..).step_by(PLANE_BITS as usize).zip(&self.planes) {
                parts.push((limb, &panels[..], shift));
            }
        }
        parts
    }
}

/// Calls `work` on each sequence's new rows, its cache, and its part of the result, whose length
/// `entries` gives.
fn by_sequence<N: Arithmetic>(
    frame: &Frame,
    caches: Option<&mut [Cache<N>]>,
    entries: impl Fn(Range<usize>) -> usize,
    work: impl Fn(Range<usize>, &mut Cache<N>, &mut [N]) + Sync,
) -> Vec<N> {
    let mut values = vec![N::default(); entries(0..frame.height(Domain::Rows))];
    let mut caches: Vec<_> = caches.into_iter().flatten().map(Some).collect();
    let (mut rest, mut end, mut tasks) = (&mut values[..], 0, Vec::new());
    for append in frame.appends.iter().filter(|append| append.rows > 0) {
        let rows = end..end + append.rows;
        let out;
        (out, rest) = rest.split_at_mut(entries(rows.clone()));
        end = rows.end;
        tasks.push((rows, caches.get_mut(append.sequence).and_then(Option::take), out));
    }
    each(tasks.into_iter(), |(rows, cache, out)| {
        work(rows, cache.unwrap_or(&mut Cache::default()), out);
    });
    values
}

pub fn scores<N: Arithmetic>(
    queries: &Table<N>,
    keys: &Table<N>,
    heads: usize,
    frame: &Frame,
    caches: Option<&mut [Cache<N>]>,
) -> Table<N> {
    let width = queries.width;
    let entries = |rows| frame.entries(rows, heads).len();
    let values = by_sequence(frame, caches, entries, |rows, cache, out| {
        cache.push_keys(&keys.values[rows.start * width..rows.end * width], width);
        let strip = (TASK_PRODUCTS / width).max(1).next_multiple_of(LANES);
        let mut out = split(out, rows.clone().map(|row| frame.keys(row) * heads));
        let mut tasks = Vec::new();
        for (first, block) in rows.step_by(BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS)) {
            let end = first + block.len();
            let strips = strips(block.iter_mut().map(|row| &mut **row), strip * heads);
            tasks.extend((0..).step_by(strip / LANES).zip(strips).map(|task| (end, task)));
        }
        each(tasks.into_iter(), |(end, (first_panel, mut out))| {
            let queries = &queries.values[(end - out.len()) * width..end * width];
            for (limb, panels, shift) in cache.parts(queries, width / heads) {
                let queries: Vec<f64> = queries.iter().map(|entry| entry.limb(limb)).collect();
                score_block(&queries, &panels[first_panel..], heads, shift, &mut out);
            }
        });
    });
    Table { width: heads, values }
}

/// Each row of `out` is as long as its keys need, and the last is the longest.
fn score_block<N: Arithmetic>(
    queries: &[f64],
    panels: &[Panel<N>],
    heads: usize,
    shift: u32,
    out: &mut [&mut [N]],
) {
    let (height, width) = (out.len(), queries.len() / out.len());
    let size = width / heads;
    let mut sums = vec![Lanes::default(); heads * height];
    for (start, panel) in (0..out[height - 1].len()).step_by(LANES * heads).zip(panels) {
        sums.fill(Lanes::default());
        for (head, sums) in sums.chunks_mut(height).enumerate() {
            accumulate(&queries[head * size..], width, &panel[head * size..][..size], sums);
        }
        for (row, out) in out.iter_mut().enumerate() {
            let pairs = out.get_mut(start..).unwrap_or_default().chunks_mut(heads);
            for (lane, pair) in (0..LANES).zip(pairs) {
                for (head, out) in pair.iter_mut().enumerate() {
                    *out = out.plus_part(sums[head * height + row].0[lane], shift);
                }
            }
        }
    }
}

pub fn mix<N: Arithmetic>(
    weights: &Table<N>,
    values: &Table<N>,
    frame: &Frame,
    caches: Option<&mut [Cache<N>]>,
) -> Table<N> {
    let (width, heads) = (values.width, weights.width);
    let size = width / heads;
    let entries = |rows: Range<usize>| rows.len() * width;
    let values = by_sequence(frame, caches, entries, |rows, cache, out| {
        cache.push_values(&values.values[rows.start * width..rows.end * width], width, heads);
        // Heads share cache lines of the weights, so only a lone block is cut between them.
        let products = rows.len() * cache.rows * size;
        let strip = if rows.len() > BLOCK_ROWS { heads } else { TASK_PRODUCTS.div_ceil(products) };
        let mut tasks = Vec::new();
        for (first, block) in rows.step_by(BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS * width)) {
            let strips = strips(block.chunks_mut(width), strip * size);
            tasks.extend((0..).step_by(strip).zip(strips).map(|task| (first, task)));
        }
        each(tasks.into_iter(), |(first, (first_head, mut out))| {
            let block = Block {
                weights: &weights.values[frame.entries(first..first + out.len(), heads)],
                heads,
                size,
                least_keys: frame.keys(first),
            };
            for part in cache.parts(block.weights, cache.rows) {
                block.mix(part, first_head, &mut out);
            }
        });
    });
    Table { width, values }
}

/// The weights of consecutive rows of a sequence, each of which has one more key than the last.
struct Block<'a, N> {
    weights: &'a [N],
    heads: usize,
    size: usize,
    least_keys: usize,
}

impl<N: Arithmetic> Block<'_, N> {
    fn mix(
        &self,
        (limb, panels, shift): (Limb, &[Panel<N>], u32),
        first_head: usize,
        out: &mut [&mut [N]],
    ) {
        let Self { heads, size, least_keys: common, .. } = *self;
        let (stride, groups) = (common + out.len(), size.div_ceil(LANES));
        let mut weights = vec![0.0; stride * out.len()];
        let mut sums = vec![Lanes::default(); out.len()];
        for (start, head) in (0..out[0].len()).step_by(size).zip(first_head..) {
            let mut pairs = self.weights.chunks_exact(heads);
            vectorized!(|simd| for (keys, row) in (common..).zip(weights.chunks_mut(stride)) {
                for (weight, pair) in row[..keys].iter_mut().zip(&mut pairs) {
                    *weight = pair[head].limb(limb);
                }
            });
            for (group, panel) in panels[head * groups..][..groups].iter().enumerate() {
                sums.fill(Lanes::default());
                accumulate(&weights, stride, &panel[..common], &mut sums);
                for (row, out) in out.iter_mut().enumerate() {
                    let (later, sums) = (&panel[common..][..row], &mut sums[row..=row]);
                    accumulate(&weights[row * stride + common..], 0, later, sums);
                    let columns = &mut out[start + group * LANES..start + size];
                    for (out, sum) in columns.iter_mut().zip(sums[0].0) {
                        *out = out.plus_part(sum, shift);
                    }
                }
            }
        }
    }
}
