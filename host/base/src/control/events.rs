//! The way from a job to whoever watches it: progress, the plugins' log and warnings.

use std::sync::Arc;

use parking_lot::Mutex;

use super::stop::Stop;
use crate::error::{error, printable};
use crate::size;

/// More warnings than this, as one for each of 100,000 files, would only hide the first.
const MOST_WARNINGS: usize = 200;

/// What a running job tells the function given to `Job::on_event`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stage begins, or a round of one.
    #[non_exhaustive]
    Stage {
        /// Its name in the pipeline, or else its plugin.
        name: &'a str,
        /// Counted from 1.
        round: u32,
        /// Whether it is all that the job runs.
        is_only: bool,
    },
    /// A phase begins, such as mapping or reducing, with its bytes if they are known.
    Phase(&'a str, Option<u64>),
    /// So many more bytes of the phase are done.
    Progress(u64),
    /// A line that a plugin logged.
    Log(&'a str),
    /// Something that may make the result other than what was meant.
    Warning(&'a str),
    /// A debugger is about to use the terminal, so progress should keep out of its way.
    Debugging,
    /// A detail for `--verbose`.
    Detail(&'a str),
}

impl<'a> Event<'a> {
    #[doc(hidden)]
    pub fn stage(name: &'a str, round: u32, is_only: bool) -> Self {
        Self::Stage { name, round, is_only }
    }
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// Passes events on, and keeps the log and the warnings for the report. Clones share them.
#[derive(Clone, Default)]
pub struct Events {
    listener: Option<Listener>,
    max_log: u64,
    /// What a warning stops, under `--strict`.
    strict: Option<Stop>,
    kept: Arc<Mutex<Messages>>,
}

#[derive(Default)]
pub struct Messages {
    pub log: Vec<String>,
    pub warnings: Vec<String>,
    logged_bytes: u64,
}

impl Events {
    pub fn new(listener: Option<Listener>, max_log: u64, strict: Option<Stop>) -> Self {
        Self { listener, max_log, strict, kept: Arc::default() }
    }

    pub fn tell(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    /// Adds a plugin's line to the job's log, while there is room.
    pub fn log(&self, line: &str) {
        let mut kept = self.kept.lock();
        kept.logged_bytes += line.len() as u64 + 1;
        if kept.logged_bytes > self.max_log {
            drop(kept);
            return self.warn_log_is_full();
        }
        let line = printable(line);
        self.tell(Event::Log(&line));
        kept.log.push(line);
    }

    pub fn warn_log_is_full(&self) {
        self.warn(&format!("the log is cut at {}; --max-log raises that", size::show(self.max_log)));
    }

    /// Warns the user, once for each text. Under `--strict` it stops the job instead.
    pub fn warn(&self, warning: &str) {
        if let Some(stop) = &self.strict {
            stop.halt(error!(Input, "{warning}").note("--strict makes this warning a failure"));
            return;
        }
        let mut kept = self.kept.lock();
        let warning = match kept.warnings.len() {
            ..MOST_WARNINGS => printable(warning),
            _ => format!("there are more than {MOST_WARNINGS} warnings; the rest are left out"),
        };
        if !kept.warnings.contains(&warning) {
            self.tell(Event::Warning(&warning));
            kept.warnings.push(warning);
        }
    }

    /// Takes the log and the warnings so far.
    pub fn take_messages(&self) -> Messages {
        std::mem::take(&mut self.kept.lock())
    }
}
