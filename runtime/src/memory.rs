//! Refuses a job that this process has no memory for, before the job starts.

use std::fmt::Display;

use bytesize::ByteSize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Jobs below this size are not worth asking the system about.
const SMALL: u64 = 32 << 20;

pub(crate) fn require(bytes: u64, job: impl Display) -> Result<()> {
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
