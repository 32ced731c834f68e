//! Shares work among the threads of the job's rayon pool.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};

use crate::control::Stop;
use crate::error::{Error, Result};

/// Runs `work` on `threads` threads at once. Of their errors it returns one that is a cause, not a consequence.
fn on_threads(threads: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    let failure = Mutex::new(None::<Error>);
    let run = || {
        if let Err(error) = work() {
            let mut failure = failure.lock();
            if failure.as_ref().is_none_or(Error::is_given_up) {
                *failure = Some(error);
            }
        }
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| run()));
        run();
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Does `work` for each item, on `threads` threads that each keep a `State` of their own, and returns the
/// results in order. The first error stops the job.
pub fn map<Item, State: Default, Output: Send>(
    stop: &Stop,
    threads: usize,
    items: impl Iterator<Item = Result<Item>> + Send,
    work: impl Fn(&mut State, usize, Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    map_or_help(stop, threads, items, || false, work)
}

/// As [`map`], where items take long to make. While one thread makes the next, the others call `help` for as long as
/// that finds something to do.
pub fn map_or_help<Item, State: Default, Output: Send>(
    stop: &Stop,
    threads: usize,
    items: impl Iterator<Item = Result<Item>> + Send,
    help: impl Fn() -> bool + Sync,
    work: impl Fn(&mut State, usize, Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let (items, results) = (Mutex::new(items.fuse().enumerate()), Mutex::new(Vec::new()));
    let worker = || {
        let mut state = State::default();
        loop {
            stop.check()?;
            if items.is_locked() && help() {
                continue;
            }
            let Some((index, item)) = items.lock().next() else { return Ok(()) };
            let output = work(&mut state, index, item?)?;
            results.lock().push((index, output));
        }
    };
    on_threads(threads, || worker().map_err(|error| stop.halt(error)))?;
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, output)| output).collect())
}

/// Lets numbered pieces of work use something one after the other.
pub struct Turns {
    /// Whose turn it is, or none once the work has been given up.
    state: Mutex<Option<usize>>,
    changed: Condvar,
}

impl Turns {
    pub fn new() -> Self {
        Self { state: Mutex::new(Some(0)), changed: Condvar::new() }
    }

    fn is_turn(&self, index: usize) -> Result<bool> {
        Ok(self.state.lock().ok_or_else(Error::given_up)? == index)
    }

    pub fn wait(&self, index: usize) -> Result<()> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |turn| turn.is_some_and(|turn| turn != index));
        state.map(drop).ok_or_else(Error::given_up)
    }

    /// Runs a piece of work, which must [`Self::wait`] at some point, and passes the turn on after it.
    pub fn take<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // Also on a panic, so that no thread waits for ever.
        struct Pass<'t>(&'t Turns, bool);
        impl Drop for Pass<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state.lock();
                *state = state.filter(|_| self.1).map(|turn| turn + 1);
                self.0.changed.notify_all();
            }
        }
        let mut pass = Pass(self, false);
        let result = work();
        pass.1 = result.is_ok();
        result
    }
}

/// Takes chunks of bytes, each with the name of the output that it belongs to.
pub type Chunks<'a> = dyn FnMut(&str, &[u8]) -> Result<()> + Send + 'a;

/// Produces `count` pieces on `threads` threads, and hands their chunks to `sink` in order.
/// A thread that is ahead holds up to `room` bytes, and then waits.
pub fn in_order(
    (threads, room): (usize, usize),
    count: usize,
    sink: &mut Chunks,
    produce: impl Fn(usize, &mut Chunks) -> Result<()> + Sync,
) -> Result<()> {
    let (next, turns, sink) = (AtomicUsize::new(0), Turns::new(), Mutex::new(sink));
    on_threads(threads.min(count), || {
        let mut held = Held::default();
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= count {
                return Ok(());
            }
            turns.take(|| {
                produce(index, &mut |name, chunk| {
                    if held.size() + chunk.len() <= room && !turns.is_turn(index)? {
                        held.push(name, chunk);
                        return Ok(());
                    }
                    turns.wait(index)?;
                    let mut sink = sink.lock();
                    held.flush(*sink)?;
                    sink(name, chunk)
                })?;
                turns.wait(index)?;
                held.flush(*sink.lock())
            })?;
        }
    })
}

/// Chunks that wait for their turn.
#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    chunks: Vec<(String, usize)>,
    /// The memory that `chunks` take.
    overhead: usize,
}

impl Held {
    fn size(&self) -> usize {
        self.bytes.len() + self.overhead
    }

    fn push(&mut self, name: &str, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        self.overhead += 64 + name.len();
        self.chunks.push((name.into(), self.bytes.len()));
    }

    fn flush(&mut self, sink: &mut Chunks) -> Result<()> {
        let mut start = 0;
        for (name, end) in self.chunks.drain(..) {
            sink(&name, &self.bytes[start..end])?;
            start = end;
        }
        self.bytes.clear();
        self.overhead = 0;
        Ok(())
    }
}
