//! What stores and web servers have in common: waiting for requests, and reading by ranges.

use std::cell::RefCell;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};

use mrhost_base::control::{Control, Event};
use mrhost_base::error::{ErrorKind, OrError, Result};

/// For how long a failed request is tried again, and the shortest and longest pause between tries.
pub const RETRY_FOR: Duration = Duration::from_secs(90);
pub const FIRST_PAUSE: Duration = Duration::from_millis(100);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A server that sends nothing for this long has failed.
pub const SILENCE: Duration = Duration::from_secs(30);

/// What one request reads. The first reads less, since many readers want only a file's first lines.
const FIRST_READ: u64 = 256 << 10;
const LATER_READ: u64 = 8 << 20;

/// Runs `request` to its end.
pub fn wait<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    let runtime = RUNTIME.as_ref().or_error(ErrorKind::System, || "cannot start the network's threads")?;
    runtime.block_on(request)
}

thread_local! {
    static JOB: RefCell<Option<Control>> = const { RefCell::new(None) };
}

/// Tells `control` when this thread waits for a server, and lets it end the wait.
pub fn watch(control: &Control) {
    JOB.set(Some(control.clone()));
}

/// Says why the job stands still. That has no bearing on its result, so `--strict` allows it.
pub fn announce(why: &str) {
    JOB.with_borrow(|job| {
        if let Some(job) = job {
            job.events.tell(Event::Warning(&mrhost_base::error::printable(why)));
        }
    });
}

/// Sleeps, unless the job is stopped.
pub fn pause(time: Duration) -> Result<()> {
    let started = Instant::now();
    while let Some(left) = time.checked_sub(started.elapsed()) {
        JOB.with_borrow(|job| job.as_ref().map_or(Ok(()), |job| job.stop.check()))?;
        std::thread::sleep(left.min(FIRST_PAUSE));
    }
    Ok(())
}

/// The pauses between the tries of a request, which grow.
#[derive(Default)]
pub struct Backoff {
    first_failure: Option<Instant>,
    last_pause: Duration,
}

impl Backoff {
    pub fn failing_for(&mut self) -> Duration {
        self.first_failure.get_or_insert_with(Instant::now).elapsed()
    }

    pub fn pause(&mut self) -> Result<()> {
        self.last_pause = (2 * self.last_pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        pause(self.last_pause.mul_f64(0.5 + fastrand::f64() / 2.0))
    }
}

/// An error with all its causes.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Reads a range of a remote file, with one call of `fetch` for each piece.
pub struct RangeReader<F> {
    fetch: F,
    left: Range<u64>,
    step: u64,
    piece: Cursor<Vec<u8>>,
}

impl<F: FnMut(Range<u64>) -> Result<Vec<u8>>> RangeReader<F> {
    pub fn new(range: Range<u64>, fetch: F) -> Self {
        Self { fetch, left: range, step: FIRST_READ, piece: Cursor::default() }
    }
}

impl<F: FnMut(Range<u64>) -> Result<Vec<u8>>> Read for RangeReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 && !self.left.is_empty() {
            let end = self.left.end.min(self.left.start + self.step);
            // Only one piece is held at a time.
            self.piece = Cursor::default();
            self.piece = Cursor::new((self.fetch)(self.left.start..end).map_err(std::io::Error::other)?);
            self.left.start = end;
            self.step = LATER_READ;
        }
        self.piece.read(buffer)
    }
}
