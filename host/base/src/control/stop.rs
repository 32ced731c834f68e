//! Tells all tasks of a job to end, and why.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::error::{Error, Result, error};

/// Stops a running job from another thread.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the job clean up and fail with `ErrorKind::Cancelled`, unless it has
    /// already committed its output.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Whether a job should go on. Clones share the answer.
#[derive(Clone)]
pub struct Stop {
    canceller: Canceller,
    started: Instant,
    max_time: Option<Duration>,
    cause: Arc<OnceLock<Error>>,
}

impl Default for Stop {
    fn default() -> Self {
        Self::new(Canceller::default(), None)
    }
}

impl Stop {
    pub fn new(canceller: Canceller, max_time: Option<Duration>) -> Self {
        Self { canceller, started: Instant::now(), max_time, cause: Arc::default() }
    }

    /// For work that ends with the job, but whose own failure does not end the job.
    pub fn apart(&self) -> Self {
        Self { cause: Arc::default(), ..self.clone() }
    }

    /// Fails once the job should end. Every long loop calls it.
    pub fn check(&self) -> Result<()> {
        if let Some(cause) = self.cause.get() {
            return Err(cause.clone());
        }
        if self.canceller.0.load(Relaxed) {
            return Err(self.halt(error!(Cancelled, "the job was cancelled")));
        }
        match self.max_time {
            Some(most) if self.elapsed() > most => Err(self.halt(out_of_time(most))),
            _ => Ok(()),
        }
    }

    /// Ends all tasks, and returns the first error that did so.
    pub fn halt(&self, error: Error) -> Error {
        self.cause.get_or_init(|| error).clone()
    }

    /// The time since the job began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

pub fn out_of_time(most: Duration) -> Error {
    error!(Limit, "the job took more than {most:?}; --max-time raises that")
}
