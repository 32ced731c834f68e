//! What the host keeps for one instance, and the limits that it holds the instance to.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::RoleKind;
use super::guest::{Blame, Fault};
use crate::control::{Control, log_is_full};
use crate::error::{Error, Result, error, excerpt, fail};
use crate::size;
use crate::storage::SideFile;

/// Where an instance's input comes from and its output goes, for the length of one call.
pub trait Io {
    /// The next batch; empty at the end.
    fn read(&mut self) -> Result<&[u8], Fault> {
        Err(Fault::rule("it called `read`, which this role cannot"))
    }

    fn emit(&mut self, _output: &str, _batch: &[u8]) -> Result<(), Fault> {
        Err(Fault::rule("it emitted where it cannot"))
    }

    fn reject(&mut self, _index: u32, _message: String) -> Result<(), Fault> {
        Err(Fault::rule("it called `reject`, which only a mapper can"))
    }
}

/// For calls that take and give nothing.
impl Io for () {}

/// What all instances of a stage can see.
pub struct Surroundings {
    pub control: Arc<Control>,
    pub parameters: BTreeMap<String, String>,
    pub files: BTreeMap<String, Arc<SideFile>>,
    pub properties: Vec<(&'static str, String)>,
}

impl Surroundings {
    pub fn bare(control: Arc<Control>) -> Arc<Self> {
        Arc::new(Self {
            control,
            parameters: BTreeMap::new(),
            files: BTreeMap::new(),
            properties: Vec::new(),
        })
    }
}

/// What is particular to one instance.
#[derive(Clone)]
pub struct Setting {
    pub(super) seed: u64,
    pub(super) properties: Vec<(&'static str, String)>,
}

impl Setting {
    /// `role` is the part that the instance plays. `seed`, for its random numbers, follows from its data.
    pub fn new(role: RoleKind, seed: u64) -> Self {
        Self { seed: seed ^ role as u64, properties: vec![("role", role.name().into())] }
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
    pub emitted: u64,
    pub time: Duration,
}

/// The `Io` of the call that is running.
#[derive(Clone, Copy)]
pub struct Lent(pub NonNull<dyn Io>);

// SAFETY: it exists only during one call, which runs on one thread from start to end.
#[allow(unsafe_code)]
unsafe impl Send for Lent {}

pub struct State {
    pub surroundings: Arc<Surroundings>,
    pub properties: Vec<(&'static str, String)>,
    pub random: fastrand::Rng,
    pub notes: Notes,
    /// Set by `Guest::call` for as long as it borrows the target.
    pub io: Option<Lent>,
    /// Why the host ended the instance.
    pub fault: Option<Fault>,
    /// Whether `read` has returned its empty batch.
    pub drained: bool,
    pub memory: u64,
    /// The end of what was written to standard error, where a runtime puts its last words.
    pub last_error_output: Vec<u8>,
    /// When the instance last got the processor, or was last interrupted.
    resumed: Instant,
    /// How long it has run since it last made progress.
    idle: Duration,
}

impl State {
    pub fn new(surroundings: Arc<Surroundings>, setting: Setting) -> Self {
        Self {
            surroundings,
            properties: setting.properties,
            random: fastrand::Rng::with_seed(setting.seed),
            notes: Notes::default(),
            io: None,
            fault: None,
            drained: false,
            memory: 0,
            last_error_output: Vec::new(),
            resumed: Instant::now(),
            idle: Duration::ZERO,
        }
    }

    /// Records why the instance must end, and returns the trap that ends it.
    pub fn end(&mut self, fault: impl Into<Fault>) -> wasmtime::Error {
        self.fault.get_or_insert(fault.into());
        wasmtime::Error::msg("ended by the host")
    }

    /// Stops the instance's clock, as the host takes over.
    pub fn pause(&mut self) {
        let ran = self.resumed.elapsed();
        self.notes.time += ran;
        // Ticks come far more often than this. A longer gap means that the process was suspended.
        self.idle += ran.min(Duration::from_secs(1));
    }

    pub fn resume(&mut self, progressed: bool) {
        self.resumed = Instant::now();
        if progressed {
            self.idle = Duration::ZERO;
        }
    }

    /// Called at each tick of the clock.
    pub fn tick(&mut self) -> wasmtime::Result<()> {
        self.pause();
        self.resume(false);
        let control = self.surroundings.control.clone();
        control.check().map_err(|stop| self.end(stop))?;
        match control.limits.timeout {
            most if self.idle > most => {
                Err(self.broke(error!(Limit, "it made no progress for {most:?}; --timeout raises that")))
            }
            _ => Ok(()),
        }
    }

    /// Ends the instance for reaching a limit or breaking a rule.
    pub fn broke(&mut self, error: Error) -> wasmtime::Error {
        self.end(Fault { error, blame: Blame::Rule })
    }

    /// Counts bytes against the quota of output.
    pub fn charge(&mut self, bytes: usize) -> wasmtime::Result<()> {
        self.notes.emitted += bytes as u64;
        self.surroundings.control.emit(bytes as u64).map_err(|error| self.broke(error))
    }

    pub fn print(&mut self, bytes: &[u8]) -> wasmtime::Result<()> {
        self.charge(bytes.len())?;
        let control = &self.surroundings.control;
        let room = (control.limits.max_log as usize).saturating_sub(self.notes.log.len());
        self.notes.log.extend(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room {
            control.warn(&log_is_full(&control.limits));
        }
        Ok(())
    }

    pub fn count(&mut self, name: &str, amount: i64) -> Result<()> {
        if name.is_empty() || name.len() > 200 || name.contains(char::is_control) {
            fail!(
                Plugin,
                "`{}` cannot name a counter: use 1 to 200 bytes, with no control characters",
                excerpt(name)
            );
        }
        Notes::add(&mut self.notes.counters, name, amount, self.surroundings.control.limits.max_counters)
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let most = self.surroundings.control.limits.plugin_memory;
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > most {
            return Err(self.broke(error!(
                Limit,
                "it needs more than {} of memory; --plugin-memory raises that",
                size::show(most)
            )));
        }
        Ok(true)
    }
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

impl wasmtime::ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if most.is_some_and(|most| desired > most) {
            Ok(false)
        } else {
            self.grow(desired.saturating_sub(current))
        }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = desired.saturating_sub(current).saturating_mul(size_of::<usize>());
        if most.is_some_and(|most| desired > most) { Ok(false) } else { self.grow(bytes) }
    }

    // A Python component, the largest kind known, has some twenty modules and one memory. Each memory
    // reserves 4 GiB of addresses.
    fn instances(&self) -> usize {
        256
    }

    fn memories(&self) -> usize {
        16
    }

    fn tables(&self) -> usize {
        256
    }
}
