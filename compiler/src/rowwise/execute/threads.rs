//! Spreads work over threads, at no cost where there is little of it.

use std::sync::Mutex;

use super::Arithmetic;
use crate::rowwise::Table;

/// Entries of a table that are worth a task.
pub const TASK_ENTRIES: usize = 1 << 15;

/// The caller starts on the tasks at once, while the other threads wake: decoding a token is
/// dozens of jobs, each hardly longer than that wait.
pub fn each<T>(tasks: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let count = tasks.len();
    let tasks = Mutex::new(tasks);
    let next = || tasks.lock().ok()?.next();
    together(count, &|| std::iter::from_fn(next).for_each(&work));
}

fn together(tasks: usize, work: &(dyn Fn() + Sync)) {
    if tasks < 2 {
        return work();
    }
    rayon::in_place_scope(|scope| {
        for _ in 1..tasks.min(rayon::current_num_threads()) {
            scope.spawn(|_| work());
        }
        work();
    });
}

/// A table that `fill` writes some whole rows at a time, given the first of them and zeros. A row
/// takes about `cost` operations.
pub fn tabulate<N: Arithmetic>(
    [height, width]: [usize; 2],
    cost: usize,
    fill: impl Fn(usize, &mut [N]) + Sync,
) -> Table<N> {
    let mut values = vec![N::default(); height * width];
    let rows = (TASK_ENTRIES / cost.max(1)).max(1);
    each(values.chunks_mut((rows * width).max(1)).enumerate(), |(task, out)| {
        fill(task * rows, out);
    });
    Table { width, values }
}

/// Consecutive slices of the given lengths.
pub fn split<T>(mut rest: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.filter_map(|length| rest.split_off_mut(..length)).collect()
}

/// Cuts rows into strips of so many columns. A strip lacks the rows that end before it.
pub fn strips<'a, T>(
    rows: impl IntoIterator<Item = &'a mut [T]>,
    columns: usize,
) -> Vec<Vec<&'a mut [T]>> {
    let mut strips = Vec::new();
    for row in rows {
        strips.resize_with(strips.len().max(row.len().div_ceil(columns)), Vec::new);
        strips.iter_mut().zip(row.chunks_mut(columns)).for_each(|(strip, part)| strip.push(part));
    }
    strips
}
