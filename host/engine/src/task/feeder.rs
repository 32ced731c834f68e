//! Runs the tasks of a map-only stage within those of the stage that it feeds, so that its dataset is never whole.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, sync_channel};

use parking_lot::{Mutex, MutexGuard};

use super::bundle::{Help, MapTask, TaskList, Tasks};
use mrhost_base::control::Stop;
use mrhost_base::error::{Error, Result};
use mrhost_storage::Source;

/// Runs the task of a number, and returns its parts.
type RunTask<'t> = Box<dyn Fn(usize, MapTask) -> Result<Vec<Source>> + Send + Sync + 't>;

pub struct Feeder<'t> {
    /// The bytes that the first stage of the chain reads.
    pub input_size: Option<u64>,
    run: RunTask<'t>,
    /// How many of its tasks the memory admits at once. Twice as many may be ahead of the reader.
    pub threads: usize,
    waiting: Mutex<std::iter::Enumerate<std::iter::Fuse<TaskList<'t>>>>,
    /// The outcomes of the tasks that have started, in order.
    started: Mutex<VecDeque<Receiver<Result<Vec<Source>>>>>,
    /// Of the stage that feeds this one.
    help: Option<Help<'t>>,
    stop: Stop,
    has_failed: AtomicBool,
}

impl<'t> Feeder<'t> {
    pub fn new(tasks: Tasks<'t>, threads: usize, stop: Stop, run: RunTask<'t>) -> Self {
        Self {
            input_size: tasks.expected_size,
            run,
            threads,
            waiting: Mutex::new(tasks.list.fuse().enumerate()),
            started: Mutex::default(),
            help: tasks.help,
            stop,
            has_failed: AtomicBool::new(false),
        }
    }

    /// Whether the reader was given an error, other than one that had already stopped the job.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// The parts of the next task. It runs that task, unless another thread has started it.
    pub fn next_parts(&self) -> Option<Result<Vec<Source>>> {
        if self.started.lock().is_empty() {
            self.run_next(self.waiting.lock());
        }
        let outcome = self.started.lock().pop_front()?;
        let parts = outcome.recv().unwrap_or_else(|_| Err(Error::given_up()));
        self.has_failed.fetch_or(parts.is_err() && self.stop.check().is_ok(), Relaxed);
        Some(parts)
    }

    /// Runs a task ahead of the reader, for a thread that would otherwise wait. Tells whether there was one.
    pub fn help(&self) -> bool {
        match self.waiting.try_lock() {
            Some(_) if self.started.lock().len() >= 2 * self.threads => false,
            Some(waiting) => self.run_next(waiting),
            None => self.help.as_ref().is_some_and(|help| help()),
        }
    }

    fn run_next(&self, mut waiting: MutexGuard<impl Iterator<Item = (usize, Result<MapTask>)>>) -> bool {
        let Some((number, task)) = waiting.next() else { return false };
        let (sender, receiver) = sync_channel(1);
        self.started.lock().push_back(receiver);
        drop(waiting);
        _ = sender.send(task.and_then(|task| (self.run)(number, task)));
        true
    }
}
