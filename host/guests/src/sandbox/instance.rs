//! One instance of a component, and the calls into it.

use std::ptr::NonNull;

use wasmtime::component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};
use wasmtime::{Store, Trap, WasmBacktrace};

use super::state::{Lent, State};
use crate::guest::{Blame, Call, Fault, Instance, Io, Session, description};
use mrhost_base::error::{error, excerpt};

pub struct Running {
    store: Store<State>,
    instance: wasmtime::component::Instance,
    interface: Option<ComponentExportIndex>,
}

impl Running {
    pub fn start(
        linked: &InstancePre<State>,
        interface: &str,
        mut store: Store<State>,
    ) -> Result<Self, Fault> {
        let instance = linked.instantiate(&mut store).map_err(|trap| explain(store.data_mut(), &trap))?;
        Ok(Self { store, instance, interface: linked.component().get_export_index(None, interface) })
    }

    fn invoke<Arguments, Results>(&mut self, name: &str, arguments: Arguments) -> Result<Results, Fault>
    where
        Arguments: ComponentNamedList + Lower,
        Results: ComponentNamedList + Lift,
    {
        let export = self.instance.get_export_index(&mut self.store, self.interface.as_ref(), name);
        let Some(Ok(function)) = export.map(|export| self.instance.get_typed_func(&mut self.store, export))
        else {
            return Err(Fault::rule(&format!("it has no `{name}` as the contract describes it")));
        };
        function.call(&mut self.store, arguments).map_err(|trap| explain(self.store.data_mut(), &trap))
    }
}

impl Instance for Running {
    fn describe(&mut self) -> Result<String, Fault> {
        self.store.set_hostcall_fuel(2 * description::MOST_BYTES);
        self.invoke("describe", ()).map(|(json,)| json)
    }

    #[allow(unsafe_code)]
    fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault> {
        // SAFETY: this changes only the lifetime. The pointer is used by imports alone, which run only inside
        // `invoke`; it is replaced before any later call, and `describe` runs on an instance that never had one.
        let io = unsafe { std::mem::transmute::<NonNull<dyn Io + '_>, NonNull<dyn Io + 'static>>(io.into()) };
        self.store.data_mut().io = Some(Lent(io));
        let outcome = match call {
            Call::Run => self.invoke("run", ()),
            Call::Fold(slots, values) => self.invoke("fold", (slots, values)),
            Call::Drain => self.invoke("drain", ()),
            Call::Partition(batch) => self.invoke("partition", (batch,)),
            Call::Finish => self.invoke("finish", ()),
        };
        self.store.data_mut().io = None;
        outcome
    }

    fn memory(&self) -> u64 {
        self.store.data().memory
    }

    fn session(&mut self) -> &mut Session {
        &mut self.store.data_mut().session
    }
}

/// Why an instance trapped: because the host ended it, or else as the trap says.
pub fn explain(state: &mut State, trap: &wasmtime::Error) -> Fault {
    if let Some(fault) = state.fault.take() {
        return fault;
    }
    let cause = match trap.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "it overflowed its stack, as endless recursion does".into(),
        Some(Trap::UnreachableCodeReached) => {
            "it aborted, by running WebAssembly's `unreachable` instruction".into()
        }
        // One import was handed more than the largest batch.
        _ if trap.root_cause().to_string().contains("fuel allocated for hostcalls has been exhausted") => {
            return Fault::broke(mrhost_base::limits::oversized(
                state.session.control().limits.record_size(),
            ));
        }
        _ => excerpt(trap.root_cause().to_string()),
    };
    let mut error = error!(Plugin, "{cause}");
    if !state.system.last_error_output.is_empty() {
        error = error.note(format_args!(
            "it last printed: {}",
            String::from_utf8_lossy(&state.system.last_error_output).trim()
        ));
    }
    let frames = trap.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    for frame in frames.iter().take(6) {
        let name = frame.func_name().map(|name| format!("{:#}", rustc_demangle::demangle(name)));
        error = error
            .note(format_args!("in {}", excerpt(name.unwrap_or(format!("function {}", frame.func_index())))));
    }
    Fault { error, blame: Blame::Trap }
}
