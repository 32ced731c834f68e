//! Measures how long a guest has run without progress.
//!
//! It counts the processor time of the guest's thread, so neither a loaded machine nor a suspended process uses
//! up `--timeout`. That clock is a system call, so it is read only at ticks.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[derive(Default)]
pub struct Watchdog {
    /// The thread's clock at the first tick after the last progress.
    since: Option<Duration>,
    /// How often there has been progress.
    pub steps: u64,
}

impl Watchdog {
    pub fn note_progress(&mut self) {
        self.since = None;
        self.steps += 1;
    }

    /// The time without progress, short by up to one tick. It must be called on the thread that runs the guest.
    pub fn tick(&mut self) -> Duration {
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        now.saturating_sub(*self.since.get_or_insert(now))
    }
}
