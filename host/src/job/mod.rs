//! A job: from its settings to its report.

mod describe;
mod execute;

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

pub(crate) use execute::{execute, new_control, with_plan};

use mrhost_base::control::{Canceller, Event, Listener};
use mrhost_base::error::{Error, Result};
use mrhost_engine::plan::Settings;
use mrhost_engine::report::Report;
use mrhost_guests::plugin::Code;

/// A MapReduce job, described as `mrhost run` describes it. Each has threads and a memory budget of its own, so
/// any number can run at once.
///
/// ```no_run
/// let report = mrhost::Job::new("wordcount.wasm")
///     .input("books/")
///     .output("counts")
///     .memory(256 << 20)
///     .on_event(|event| eprintln!("{event:?}"))
///     .run()?;
/// println!("{} words", report.counters().map_output_records);
/// # Ok::<(), mrhost::Error>(())
/// ```
pub struct Job {
    settings: Settings,
    /// The first thing that was wrong with its description.
    mistake: Option<Error>,
    canceller: Canceller,
    /// Nothing reads it after a panic, which ends the job.
    listener: AssertUnwindSafe<Option<Listener>>,
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Job").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Job {
    /// A job that runs `plugin`. Whatever is wrong with its description shows when it is run.
    pub fn new(plugin: impl AsRef<Path>) -> Self {
        Self {
            settings: Settings::new(Code::File(plugin.as_ref().into())),
            mistake: None,
            canceller: Canceller::default(),
            listener: AssertUnwindSafe(None),
        }
    }

    /// Has `listener` told of stages, progress, the log and warnings. The job's threads call it, and wait for it.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.listener = AssertUnwindSafe(Some(Arc::new(listener)));
        self
    }

    /// What can stop this job from another thread.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Runs the job to its end. Without an [`output`](Self::output), its results go to standard output.
    pub fn run(self) -> Result<Report, Error> {
        self.run_to(mrhost_storage::standard_output()?)
    }

    /// Runs the job to its end. Without an [`output`](Self::output), its results go to `stream`. If the reader of
    /// that closes it early, the job fails as [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn run_to(self, mut stream: impl Write + Send) -> Result<Report, Error> {
        self.mistake.map_or(Ok(()), Err)?;
        let report = execute(self.settings, self.canceller, self.listener.0, &mut stream);
        report.error.clone().map_or(Ok(report), Err)
    }
}
