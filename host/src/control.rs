//! What all tasks of a job share: the word to stop, the quotas, and the way to the user.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use parking_lot::Mutex;

use crate::error::{Error, Result, error, fail, printable};
use crate::limits::Limits;
use crate::size;

/// Stops a running [`Job`](crate::Job) from another thread.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the job clean up and fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), unless it has
    /// already committed its output.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

/// What a job tells whoever watches it.
pub enum Event<'a> {
    /// A line from a plugin.
    Log(&'a str),
    Warning(&'a str),
    /// A detail for `--verbose`.
    Detail(&'a str),
    /// A new phase, and its bytes if they are known.
    Phase(&'a str, Option<u64>),
    /// So many more bytes of the phase are done.
    Progress(u64),
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

pub struct Control {
    pub limits: Limits,
    pub started: Instant,
    canceller: Canceller,
    listener: Option<Listener>,
    stopped: AtomicBool,
    /// The error that stopped the job.
    cause: Mutex<Option<Error>>,
    consumed: AtomicU64,
    emitted: AtomicU64,
    logged: AtomicU64,
    bad_records: AtomicU64,
    output_files: AtomicU64,
    log: Mutex<Vec<String>>,
    warnings: Mutex<Vec<String>>,
}

impl Control {
    pub fn new(limits: Limits, canceller: Canceller, listener: Option<Listener>) -> Arc<Self> {
        Arc::new(Self {
            limits,
            started: Instant::now(),
            canceller,
            listener,
            stopped: false.into(),
            cause: None.into(),
            consumed: 0.into(),
            emitted: 0.into(),
            logged: 0.into(),
            bad_records: 0.into(),
            output_files: 0.into(),
            log: Mutex::default(),
            warnings: Mutex::default(),
        })
    }

    /// Fails once the job should end. Every long loop calls it.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed)
            && let Some(cause) = &*self.cause.lock()
        {
            return Err(cause.clone());
        }
        if self.canceller.0.load(Relaxed) {
            return Err(self.stop(error!(Cancelled, "the job was cancelled")));
        }
        match self.limits.max_time {
            Some(most) if self.started.elapsed() > most => Err(self.stop(out_of_time(most))),
            _ => Ok(()),
        }
    }

    /// Ends all tasks, and returns the first error that did so.
    pub fn stop(&self, error: Error) -> Error {
        let cause = self.cause.lock().get_or_insert(error).clone();
        self.stopped.store(true, Relaxed);
        cause
    }

    pub fn tell(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    /// Starts the quotas that hold for each stage.
    pub fn begin_stage(&self) {
        self.emitted.store(0, Relaxed);
        self.output_files.store(0, Relaxed);
    }

    /// Raises the default quota of output for bytes of the job's own input.
    pub fn consume(&self, bytes: u64) {
        self.consumed.fetch_add(bytes, Relaxed);
    }

    pub fn consumed(&self) -> u64 {
        self.consumed.load(Relaxed)
    }

    /// Counts bytes that a plugin emitted or printed.
    pub fn emit(&self, bytes: u64) -> Result<()> {
        let earned = || self.consumed.load(Relaxed).saturating_mul(100).saturating_add(4 << 30);
        let most = self.limits.max_emit.unwrap_or_else(earned);
        if self.emitted.fetch_add(bytes, Relaxed) + bytes > most {
            fail!(Limit, "more than {} was emitted; --max-emit raises that", size::show(most));
        }
        Ok(())
    }

    /// Takes back what a discarded attempt counted.
    pub fn refund(&self, consumed: u64, emitted: u64) {
        self.consumed.fetch_sub(consumed, Relaxed);
        self.emitted.fetch_sub(emitted, Relaxed);
    }

    /// Counts a bad record. `error` tells of it, should it be one too many.
    pub fn skip_bad_record(&self, error: impl FnOnce() -> Error) -> Result<()> {
        match self.limits.max_bad_records {
            most if self.bad_records.fetch_add(1, Relaxed) < most => Ok(()),
            0 => Err(error().note("--max-bad-records N skips up to N such records")),
            most => {
                Err(error().note(format_args!("that is one more bad record than --max-bad-records {most}")))
            }
        }
    }

    /// Counts the file of a named output.
    pub fn add_output_file(&self) -> Result<()> {
        self.allow_output_file(self.output_files.fetch_add(1, Relaxed))
    }

    /// Fails unless there may be one more such file than `existing`.
    pub fn allow_output_file(&self, existing: u64) -> Result<()> {
        let most = self.limits.max_output_files;
        if existing >= most {
            fail!(Limit, "the named outputs need more than {most} files; --max-output-files raises that");
        }
        Ok(())
    }

    /// Adds a plugin's line to the job's log, while there is room.
    pub fn log(&self, line: &str) {
        let cost = line.len() as u64 + 1;
        if self.logged.fetch_add(cost, Relaxed) + cost > self.limits.max_log {
            return self.warn(&log_is_full(&self.limits));
        }
        let line = printable(line);
        self.tell(Event::Log(&line));
        self.log.lock().push(line);
    }

    /// Warns the user, once for each text.
    pub fn warn(&self, warning: &str) {
        let (mut warnings, warning) = (self.warnings.lock(), printable(warning));
        if !warnings.contains(&warning) {
            self.tell(Event::Warning(&warning));
            warnings.push(warning);
        }
    }

    /// Takes the log and the warnings so far.
    pub fn take_messages(&self) -> (Vec<String>, Vec<String>) {
        (std::mem::take(&mut self.log.lock()), std::mem::take(&mut self.warnings.lock()))
    }
}

pub fn out_of_time(most: std::time::Duration) -> Error {
    error!(Limit, "the job took more than {most:?}; --max-time raises that")
}

pub fn log_is_full(limits: &Limits) -> String {
    format!("the log is cut at {}; --max-log raises that", size::show(limits.max_log))
}
