//! Address space, where it is scarce.
//!
//! By default each memory of a guest reserves 4 GiB of addresses, which spares its code all bounds checks, and each
//! thread's allocator reserves 64 MiB. That costs nothing, except under `ulimit -v` and on YARN, which kills a
//! container whose virtual memory passes 2.1 times its size.

use rustix::process::{Resource, getrlimit};
use wasmtime::Config;

/// How far a memory grows before it has to move.
const ROOM_TO_GROW: u64 = 16 << 20;
const GUARD: u64 = 64 << 10;

/// The bytes of address space that the process may use, if there is a limit.
pub fn address_limit() -> Option<u64> {
    getrlimit(Resource::As).current
}

fn are_scarce() -> bool {
    // YARN sets it in every container.
    address_limit().is_some() || std::env::var("CONTAINER_ID").is_ok_and(|id| id.starts_with("container_"))
}

pub fn fit_memories(config: &mut Config) {
    if are_scarce() {
        config.memory_reservation(0).memory_reservation_for_growth(ROOM_TO_GROW).memory_guard_size(GUARD);
    }
}

/// It must be called before any thread starts.
#[allow(unsafe_code)]
pub fn fit_allocator() {
    #[cfg(target_env = "gnu")]
    if are_scarce() {
        // SAFETY: it only sets an option of the allocator, and no other thread is running.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}
