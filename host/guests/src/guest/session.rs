//! The host's side of the contract for one instance: what its imports do, and the limits on them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::description::RoleKind;
use super::fault::{Blame, Fault};
use super::watchdog::Watchdog;
use mrhost_base::control::Control;
use mrhost_base::error::{Error, Result, error, excerpt, fail, shortened};
use mrhost_base::limits::oversized;
use mrhost_storage::SideFile;

/// The longest message that is kept from `fail` or `reject`: room for a traceback.
const MOST_MESSAGE: usize = 4096;
/// What one `emit` counts for at least, so that tiny ones without end also reach the quota soon.
const LEAST_CHARGE: u64 = 64;
/// What a pair counts for that the guest has folded away itself.
const FOLDED_PAIR: u64 = 8;
/// The most that one `read-file` returns, and the most for a slow instance.
const FILE_PIECE: u32 = 1 << 20;
const SLOW_FILE_PIECE: u32 = 256;
/// An instance that sets itself up gets one more `--timeout` for so many bytes of side files that it has read.
const SIDE_BYTES_PER_TIMEOUT: u64 = 1 << 20;

/// Where an instance's input comes from and its output goes, for the length of one call.
pub trait Io {
    /// The next batch; empty at the end.
    fn read(&mut self) -> Result<&[u8], Fault> {
        Err(Fault::rule("it called `read`, which this role cannot"))
    }

    fn emit(&mut self, _output: &str, _batch: &[u8]) -> Result<(), Fault> {
        Err(Fault::rule("it emitted where it cannot"))
    }

    /// Whether what is emitted now costs disk or output, as pairs that go to a combiner do not.
    fn stores(&self) -> bool {
        true
    }

    fn reject(&mut self, _index: u32, _message: String) -> Result<(), Fault> {
        Err(Fault::rule("it called `reject`, which only a mapper can"))
    }

    fn folded(&mut self, _pairs: u64) -> Result<(), Fault> {
        Err(Fault::rule("it called `folded`, which only a mapper with the property `fold` can"))
    }
}

/// For calls that take and give nothing.
impl Io for () {}

/// What all instances of a stage can see.
#[derive(Clone)]
pub struct Surroundings {
    pub control: Control,
    pub parameters: BTreeMap<String, String>,
    pub files: BTreeMap<String, Arc<SideFile>>,
    pub properties: Vec<(&'static str, String)>,
    /// Sets the random numbers of this stage and round apart from those of the others.
    pub seed: u64,
    /// Whether the task has timed out once. Its instances then get their input in the smallest pieces.
    pub is_slow: bool,
}

impl Surroundings {
    pub fn bare(control: Control) -> Arc<Self> {
        Arc::new(Self {
            control,
            parameters: BTreeMap::new(),
            files: BTreeMap::new(),
            properties: Vec::new(),
            seed: 0,
            is_slow: false,
        })
    }
}

/// What is particular to one instance.
#[derive(Clone, Default)]
pub struct Assignment {
    seed: u64,
    properties: Vec<(&'static str, String)>,
}

impl Assignment {
    /// `role` is the part that the instance plays. `seed`, for its random numbers, follows from its data.
    pub fn new(role: RoleKind, seed: u64) -> Self {
        Self { seed: seed ^ role as u64, ..Self::default() }.with("role", role.name())
    }

    pub fn with(mut self, property: &'static str, value: impl ToString) -> Self {
        self.properties.push((property, value.to_string()));
        self
    }
}

/// What an instance counted, logged and used.
#[derive(Default)]
pub struct Notes {
    pub counters: BTreeMap<String, i64>,
    /// Lines, of which the last may lack its line feed.
    pub log: Vec<u8>,
    /// What it used of the quota of output.
    pub emitted: u64,
    pub time: Duration,
    pub asked_file_number: bool,
    pub has_folded: bool,
}

impl Notes {
    /// Adds to one of at most `most` counters.
    pub fn add(counters: &mut BTreeMap<String, i64>, name: &str, amount: i64, most: usize) -> Result<()> {
        if let Some(total) = counters.get_mut(name) {
            *total = total.saturating_add(amount);
        } else if counters.len() < most {
            counters.insert(name.into(), amount);
        } else {
            fail!(Limit, "there are more than {most} counters; --max-counters raises that");
        }
        Ok(())
    }
}

pub struct Session {
    pub surroundings: Arc<Surroundings>,
    pub random: fastrand::Rng,
    assignment: Assignment,
    notes: Notes,
    /// Whether `read` has been called, and whether it has returned its empty batch.
    has_read: bool,
    is_drained: bool,
    /// What it has emitted since it last took input, stored or not.
    emitted_since_input: u64,
    /// How far it has read each side file.
    file_ends: BTreeMap<String, u64>,
    asked_file_number: Cell<bool>,
    watchdog: Watchdog,
    /// When the guest last took over from the host.
    resumed: Instant,
}

impl Session {
    pub fn new(surroundings: Arc<Surroundings>, assignment: Assignment) -> Self {
        Self {
            random: fastrand::Rng::with_seed(assignment.seed ^ surroundings.seed),
            surroundings,
            assignment,
            notes: Notes::default(),
            has_read: false,
            is_drained: false,
            emitted_since_input: 0,
            file_ends: BTreeMap::new(),
            asked_file_number: Cell::new(false),
            watchdog: Watchdog::default(),
            resumed: Instant::now(),
        }
    }

    /// Has the instance go on with other input, as a new one would.
    pub(super) fn reassign(&mut self, assignment: Assignment) {
        self.random.seed(assignment.seed ^ self.surroundings.seed);
        self.assignment = assignment;
    }

    pub fn control(&self) -> &Control {
        &self.surroundings.control
    }

    pub(super) fn begin_call(&mut self) {
        self.is_drained = false;
        self.emitted_since_input = 0;
        self.watchdog.note_progress();
        self.resumed = Instant::now();
    }

    /// Returns whether the guest read its input to the end.
    pub(super) fn end_call(&mut self) -> bool {
        self.notes.time += self.resumed.elapsed();
        self.is_drained
    }

    pub(super) fn take_notes(&mut self) -> Notes {
        Notes { asked_file_number: self.asked_file_number.get(), ..std::mem::take(&mut self.notes) }
    }

    /// Does the host's work for an import, off the guest's clock.
    fn serve<T>(&mut self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.control().stop.check()?;
        self.notes.time += self.resumed.elapsed();
        let outcome = work();
        self.resumed = Instant::now();
        outcome
    }

    /// Fails if the guest should end. It is called often while the guest runs, on the guest's thread.
    pub fn tick(&mut self) -> Result<(), Fault> {
        self.control().stop.check()?;
        let timeout = self.control().limits.timeout;
        let side_bytes: u64 = if self.has_read { 0 } else { self.file_ends.values().sum() };
        let allowed = timeout.saturating_mul(1 + (side_bytes / SIDE_BYTES_PER_TIMEOUT).min(1 << 20) as u32);
        if self.watchdog.tick() > allowed {
            return Err(Fault { error: Error::timeout(timeout), blame: Blame::Timeout });
        }
        Ok(())
    }

    pub fn read<'i>(&mut self, io: &'i mut dyn Io) -> Result<&'i [u8], Fault> {
        if self.is_drained {
            return Ok(&[]);
        }
        let batch = self.serve(|| io.read())?;
        self.has_read = true;
        self.is_drained = batch.is_empty();
        self.emitted_since_input = 0;
        self.watchdog.note_progress();
        Ok(batch)
    }

    pub fn emit(&mut self, io: &mut dyn Io, output: &str, batch: &[u8]) -> Result<(), Fault> {
        if batch.is_empty() {
            return Ok(());
        }
        let limits = &self.control().limits;
        if batch.len() > limits.batch_size() {
            return Err(Fault::broke(oversized(limits.record_size())));
        }
        self.charge((batch.len() as u64).max(LEAST_CHARGE), io.stores())?;
        self.watchdog.note_progress();
        self.serve(|| io.emit(output, batch))
    }

    /// For a command, which takes and prints less than a batch at a time.
    pub fn note_progress(&mut self) {
        self.watchdog.note_progress();
    }

    /// A number that changes with any progress.
    pub fn progress(&self) -> u64 {
        self.watchdog.steps
    }

    /// Takes a command's report of so many bytes as a sign of life. Reports without end reach `--max-emit`.
    pub fn keep_alive(&mut self, bytes: usize) -> Result<(), Fault> {
        self.watchdog.note_progress();
        self.charge((bytes as u64).max(LEAST_CHARGE), false)
    }

    pub fn timed_out(&self) -> Fault {
        Fault { error: Error::timeout(self.control().limits.timeout), blame: Blame::Timeout }
    }

    pub fn folded(&mut self, io: &mut dyn Io, pairs: u64) -> Result<(), Fault> {
        if pairs == 0 {
            return Ok(());
        }
        self.charge(pairs.saturating_mul(FOLDED_PAIR).max(LEAST_CHARGE), false)?;
        self.watchdog.note_progress();
        self.notes.has_folded = true;
        io.folded(pairs)
    }

    /// Counts bytes against `--max-emit`. Those that are not stored use none of the stage's quota, but an instance
    /// that emits a whole quota of them without taking input is an endless emitter.
    fn charge(&mut self, bytes: u64, are_stored: bool) -> Result<(), Fault> {
        let quotas = &self.surroundings.control.quotas;
        self.emitted_since_input = self.emitted_since_input.saturating_add(bytes);
        if are_stored {
            self.notes.emitted += bytes;
            quotas.emit(bytes).map_err(Fault::broke)?;
        }
        quotas.allow_emitted(self.emitted_since_input).map_err(Fault::broke)
    }

    pub fn reject(&mut self, io: &mut dyn Io, index: u32, message: &str) -> Result<(), Fault> {
        self.serve(|| io.reject(index, shortened(message.as_bytes(), MOST_MESSAGE)))
    }

    /// The fault of a guest that called `fail`.
    pub fn failure(message: &str) -> Fault {
        let error = error!(Plugin, "{}", shortened(message.trim().as_bytes(), MOST_MESSAGE));
        Fault { error, blame: Blame::Trap }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.surroundings.parameters.get(name).map(String::as_str)
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.asked_file_number.update(|asked| asked || matches!(name, "file-number" | "split"));
        let mut properties = self.assignment.properties.iter().chain(&self.surroundings.properties);
        properties.find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    /// Adds a property that only one kind of program has.
    pub fn set_property(&mut self, name: &'static str, value: impl ToString) {
        self.assignment.properties.push((name, value.to_string()));
    }

    pub fn read_file(&mut self, name: &str, offset: u64, length: u32) -> Result<Option<Vec<u8>>, Fault> {
        let Some(file) = self.surroundings.files.get(name) else { return Ok(None) };
        let most = if self.surroundings.is_slow { SLOW_FILE_PIECE } else { FILE_PIECE };
        let bytes = file.read(offset, length.min(most).into())?;
        // Only reading on in order is progress, or a guest could spin by reading one piece again and again.
        let end = self.file_ends.entry(name.into()).or_default();
        let new_end = offset.saturating_add(bytes.len() as u64);
        if offset <= *end && new_end > *end {
            *end = new_end;
            self.watchdog.note_progress();
        }
        Ok(Some(bytes))
    }

    pub fn count(&mut self, name: &str, amount: i64) -> Result<(), Fault> {
        if name.is_empty() || name.len() > 200 || name.contains(char::is_control) {
            return Err(Fault::rule(&format!(
                "`{}` cannot name a counter: use 1 to 200 bytes, with no control characters",
                excerpt(name)
            )));
        }
        let most = self.control().limits.max_counters;
        Notes::add(&mut self.notes.counters, name, amount, most).map_err(Fault::broke)
    }

    /// Adds bytes to the log, as `log` and a guest's standard streams do.
    pub fn print(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.charge(bytes.len() as u64, true)?;
        let control = &self.surroundings.control;
        let room = (control.limits.max_log as usize).saturating_sub(self.notes.log.len());
        self.notes.log.extend(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room {
            control.events.warn_log_is_full();
        }
        Ok(())
    }
}
