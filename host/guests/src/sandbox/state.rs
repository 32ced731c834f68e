//! What the store of one instance holds, and the limit on its memory.

use std::ptr::NonNull;
use std::sync::Arc;

use wasmtime::{CallHook, Engine, Store, UpdateDeadline};

use super::engine::ticks;
use super::wasi::{MOST_HANDLES, System};
use crate::guest::{Fault, Files, Io, Session};
use mrhost_base::error::error;
use mrhost_base::size;

/// The `Io` of the call that is running.
#[derive(Clone, Copy)]
pub struct Lent(pub NonNull<dyn Io>);

// SAFETY: it exists only during one call, which runs on one thread from start to end.
#[allow(unsafe_code)]
unsafe impl Send for Lent {}

pub struct State {
    pub session: Session,
    /// Set by `Running::call` for as long as it borrows the target.
    pub io: Option<Lent>,
    /// Why the host ended the instance.
    pub fault: Option<Fault>,
    /// The bytes of its memories, tables and scratch files.
    pub memory: u64,
    pub system: System,
    pub bzip2: super::bzip2::Coders,
}

impl State {
    /// A store that holds its guest to the job's limits.
    pub fn store(engine: &Engine, session: Session, files: Option<Arc<Files>>) -> Store<Self> {
        // The most that one call may make the host copy. A Latin-1 batch can be twice its size in UTF-8.
        let fuel = 2 * session.control().limits.batch_size();
        let mut store = Store::new(
            engine,
            Self {
                session,
                io: None,
                fault: None,
                memory: 0,
                system: System::default(),
                bzip2: Default::default(),
            },
        );
        store.data_mut().system.files = files;
        store.limiter(|state| state);
        store.set_hostcall_fuel(fuel);
        store.set_max_component_handles(MOST_HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            store.data_mut().serve(Session::tick).map(|()| UpdateDeadline::Continue(1))
        });
        // Compiled code looks at the epoch in loops and in its own calls, but not between calls to the host.
        let mut last_tick = ticks();
        store.call_hook(move |mut store, hook| {
            if !matches!(hook, CallHook::CallingHost) || ticks() == last_tick {
                return Ok(());
            }
            last_tick = ticks();
            store.data_mut().serve(Session::tick)
        });
        store
    }

    /// Records why the instance must end, and returns the trap that ends it.
    pub fn end(&mut self, fault: Fault) -> wasmtime::Error {
        self.fault.get_or_insert(fault);
        wasmtime::Error::msg("ended by the host")
    }

    /// Does `work` for the instance, and ends the instance if it fails.
    pub fn serve<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T, Fault>) -> wasmtime::Result<T> {
        work(&mut self.session).map_err(|fault| self.end(fault))
    }

    /// Counts more bytes against `--plugin-memory`. `purpose` says what they are for.
    pub fn take_memory(&mut self, bytes: u64, purpose: &str) -> Result<(), Fault> {
        let most = self.session.control().limits.plugin_memory;
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > most {
            let most = size::show(most);
            return Err(Fault::broke(error!(
                Limit,
                "it needs more than {most} {purpose}; --plugin-memory raises that"
            )));
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.take_memory(bytes as u64, "of memory").map_err(|fault| self.end(fault))?;
        Ok(true)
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
