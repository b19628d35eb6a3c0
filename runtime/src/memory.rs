//! Refuses a job that this process has no memory for, before the job starts, and decides whether
//! weights stay in memory beside it. No result depends on that decision.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

use bytesize::{ByteSize, MIB};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use vhec_compiler::rowwise::BAND;

use crate::{Error, Result};

/// Jobs below this size are not worth asking the system about.
const SMALL: u64 = 32 * MIB;
/// The program itself, a tokenizer, and what the allocator has yet to give back.
pub(crate) const BASE: u64 = 128 * MIB;
/// Weights stay in memory only if they leave this much over.
const SPARE: u64 = 256 * MIB;

static LIMIT: AtomicU64 = AtomicU64::new(u64::MAX);

/// Bounds the resident memory of this process's later jobs, mapped weights included. Jobs that run
/// at the same time each count on all of it.
pub fn limit_memory(bytes: u64) {
    LIMIT.store(bytes, Ordering::Relaxed);
}

pub(crate) fn require(bytes: u64, job: impl Display) -> Result<()> {
    let (whole, limit) = (bytes.saturating_add(BASE), LIMIT.load(Ordering::Relaxed));
    if whole > limit {
        let (needed, limit) = (ByteSize(whole), ByteSize(limit));
        let message = format!("{job} needs about {needed} of memory, and the limit is {limit}");
        let help = format!("allow it with `--memory {}MiB`", whole.div_ceil(MIB));
        return Err(Error::refused(message).with_help(help));
    }
    if bytes > SMALL
        && let Some(available) = available()
        && bytes > available
    {
        let (needed, available) = (ByteSize(bytes), ByteSize(available));
        let message = format!("{job} needs about {needed} of memory, and {available} is available");
        return Err(Error::refused(message)
            .with_help("make the request smaller, or use a machine with more memory"));
    }
    Ok(())
}

/// Whether so many bytes fit with ease.
pub(crate) fn holds(bytes: u64) -> bool {
    bytes.saturating_add(BASE + SPARE) <= LIMIT.load(Ordering::Relaxed)
        && (bytes <= SMALL || available().is_none_or(|left| bytes.saturating_add(SPARE) <= left))
}

/// What is open at a time of so many bytes of streamed weights. A thread that waits for help with
/// its band may start on another.
pub(crate) fn bands(weights: usize) -> u64 {
    weights.min(2 * rayon::current_num_threads() * BAND * size_of::<i16>()) as u64
}

/// The least of what the machine, the process's cgroup and its `ulimit -v` leave.
fn available() -> Option<u64> {
    #[cfg(unix)]
    let address_space = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    let address_space = None;
    let physical = System::new().map_or([None; 2], |mut system| {
        system.refresh_memory();
        [Some(system.available_memory()).filter(|&bytes| bytes > 0), left_in_cgroup(&mut system)]
    });
    physical.into_iter().chain([address_space]).flatten().min()
}

fn left_in_cgroup(system: &mut System) -> Option<u64> {
    let pid = sysinfo::get_current_pid().ok()?;
    let this_process = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(this_process, false, ProcessRefreshKind::nothing());
    let limits = system.process(pid)?.cgroup_limits()?;
    // `free_memory` counts the page cache as used, though the kernel gives it back.
    Some(limits.total_memory.saturating_sub(limits.rss))
}
