//! One instance of a role, and the calls into it.

use std::ptr::NonNull;
use std::sync::Arc;

use wasmtime::component::{ComponentNamedList, Instance, Lift, Lower};
use wasmtime::{Store, Trap, UpdateDeadline, WasmBacktrace};

use super::state::{Io, Lent, Notes, Setting, State, Surroundings};
use super::{Role, description};
use crate::error::{Error, ErrorKind, Result, error, excerpt};

/// The exports of the four roles.
#[derive(Clone, Copy)]
pub enum Call<'a> {
    Run,
    Fold(&'a [u32], &'a [u8]),
    Drain,
    Partition(&'a [u8]),
    Finish,
}

/// Why a call into a guest failed.
pub struct Fault {
    pub error: Error,
    pub blame: Blame,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// The guest failed, panicked or trapped. Another record might not make it.
    Trap,
    /// It broke a rule or reached a limit.
    Rule,
    /// Something else failed while it ran.
    Elsewhere,
}

impl Fault {
    pub fn rule(message: &str) -> Self {
        Self { error: Error::new(ErrorKind::Plugin, message), blame: Blame::Rule }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { blame: if error.is_malformed() { Blame::Rule } else { Blame::Elsewhere }, error }
    }
}

impl From<mrhost_wire::Malformed> for Fault {
    fn from(malformed: mrhost_wire::Malformed) -> Self {
        Error::from(malformed).into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

pub struct Guest<'r> {
    role: &'r Role,
    store: Store<State>,
    instance: Instance,
}

impl<'r> Guest<'r> {
    pub fn start(role: &'r Role, surroundings: &Arc<Surroundings>, setting: Setting) -> Result<Self> {
        let mut store = Store::new(role.component.engine(), State::new(surroundings.clone(), setting));
        store.limiter(|state| state);
        store.set_max_component_handles(1 << 16);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            store.data_mut().tick().map(|()| UpdateDeadline::Continue(1))
        });
        // The most that one call may make the host copy. A Latin-1 batch can be twice its size in UTF-8.
        store.set_hostcall_fuel(2 * super::imports::most_batch(&surroundings.control.limits));
        match role.component.instantiate(&mut store) {
            Ok(instance) => Ok(Self { role, store, instance }),
            Err(trap) => Err(explain(role, store.data_mut(), &trap).error.note("while it started")),
        }
    }

    pub(super) fn describe(&mut self) -> Result<String> {
        self.store.set_hostcall_fuel(2 * description::MOST_BYTES);
        let (json,) =
            self.invoke("describe", ()).map_err(|fault| fault.error.note("while it described itself"))?;
        Ok(json)
    }

    /// Calls an export, which reads from and emits to `io`.
    #[allow(unsafe_code)]
    pub fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault> {
        // SAFETY: this changes only the lifetime. The pointer is used by imports alone, which run only inside
        // `invoke`; it is replaced before any later call, and `describe` runs on an instance that never had one.
        let io = unsafe { std::mem::transmute::<NonNull<dyn Io + '_>, NonNull<dyn Io + 'static>>(io.into()) };
        let state = self.store.data_mut();
        (state.io, state.drained) = (Some(Lent(io)), false);
        let outcome = match call {
            Call::Run => self.invoke("run", ()),
            Call::Fold(slots, values) => self.invoke("fold", (slots, values)),
            Call::Drain => self.invoke("drain", ()),
            Call::Partition(batch) => self.invoke("partition", (batch,)),
            Call::Finish => self.invoke("finish", ()),
        };
        self.store.data_mut().io = None;
        let () = outcome?;
        if matches!(call, Call::Run) && !self.store.data().drained {
            return Err(self.broke("it returned before the end of its input"));
        }
        Ok(())
    }

    fn invoke<Arguments, Results>(&mut self, name: &str, arguments: Arguments) -> Result<Results, Fault>
    where
        Arguments: ComponentNamedList + Lower,
        Results: ComponentNamedList + Lift,
    {
        let component = self.role.component.component();
        let interface = component.get_export_index(None, self.role.interface.as_str());
        let export = interface.and_then(|interface| component.get_export_index(Some(&interface), name));
        let Some(Ok(function)) = export.map(|export| self.instance.get_typed_func(&mut self.store, export))
        else {
            return Err(self.broke(&format!("it has no `{name}` as the contract describes it")));
        };
        self.store.data_mut().resume(true);
        let outcome = function.call(&mut self.store, arguments);
        self.store.data_mut().pause();
        outcome.map_err(|trap| explain(self.role, self.store.data_mut(), &trap))
    }

    /// The fault for a rule that this instance broke.
    pub fn broke(&self, message: &str) -> Fault {
        Fault::rule(&format!("{} failed: {message}", self.role))
    }

    /// The bytes of its memories and tables.
    pub fn memory(&self) -> u64 {
        self.store.data().memory
    }

    pub fn into_notes(self) -> Notes {
        self.store.into_data().notes
    }
}

fn explain(role: &Role, state: &mut State, trap: &wasmtime::Error) -> Fault {
    let Fault { error, blame } = state.fault.take().unwrap_or_else(|| {
        let cause = match trap.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => "it overflowed its stack, as endless recursion does".into(),
            Some(Trap::UnreachableCodeReached) => {
                "it aborted, by running WebAssembly's `unreachable` instruction".into()
            }
            _ => excerpt(trap.root_cause().to_string()),
        };
        let mut error = error!(Plugin, "{cause}");
        if !state.last_error_output.is_empty() {
            error = error.note(format_args!(
                "it last printed: {}",
                String::from_utf8_lossy(&state.last_error_output).trim()
            ));
        }
        for frame in
            trap.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames).iter().take(6)
        {
            let name = frame.func_name().map(|name| format!("{:#}", rustc_demangle::demangle(name)));
            error = error.note(format_args!(
                "in {}",
                excerpt(name.unwrap_or(format!("function {}", frame.func_index())))
            ));
        }
        Fault { error, blame: Blame::Trap }
    });
    Fault {
        error: if blame == Blame::Elsewhere { error } else { error.within(format_args!("{role} failed")) },
        blame,
    }
}
