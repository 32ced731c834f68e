//! The threads and memory that a job uses on this machine.

use super::settings::{LEAST_MEMORY, Settings};
use mrhost_guests::sandbox::address_limit;

#[derive(Clone, Copy)]
pub struct Resources {
    pub threads: usize,
    pub memory: u64,
}

impl Resources {
    /// As `settings` say, or else as the machine allows.
    pub fn of(settings: &Settings) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(1024));
        Self {
            threads: settings.threads.map_or_else(cores, usize::from),
            memory: settings.memory.unwrap_or_else(default_memory),
        }
    }
}

/// A quarter of the memory leaves room for the page cache, which spills and output go through.
fn default_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return 1 << 30 };
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok();
    system.refresh_processes_specifics(
        sysinfo::ProcessesToUpdate::Some(own.as_slice()),
        false,
        sysinfo::ProcessRefreshKind::nothing(),
    );
    let limits = [system.cgroup_limits(), own.and_then(|own| system.process(own)?.cgroup_limits())];
    let total = limits
        .into_iter()
        .flatten()
        .fold(system.total_memory(), |total, limit| total.min(limit.total_memory));
    (total.min(address_limit().unwrap_or(u64::MAX)) / 4).max(LEAST_MEMORY)
}
