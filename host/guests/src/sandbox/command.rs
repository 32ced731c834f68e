//! Runs a WASI command: a module of preview 1, or a component of 0.2.

use std::ptr::NonNull;
use std::sync::Arc;

use wasmtime::component::ComponentExportIndex;
use wasmtime::{InstancePre, Linker, Module, Store};

use super::component::Component;
use super::instance::explain;
use super::state::State;
use super::wasi::{LentStreams, preview1};
use super::{cache, engine};
use crate::guest::{Assignment, Command, Content, Exit, Fault, Files, Invocation, Session, Streams};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

const RUN: &str = "wasi:cli/run@0.2.";
/// The export of the Python runtime that runs a script. Unlike WASI's, it gives the exit status.
const SCRIPT: &str = "mrhost:python/script";
const PAGE: u64 = 1 << 16;
/// Go's runtime takes a clock at zero for a broken one.
const START_OF_TIME: u64 = 1;

pub struct WasiCommand(Code);

enum Code {
    Module(InstancePre<State>),
    Component(Component, ComponentExportIndex),
    Python(Component, ComponentExportIndex),
}

impl WasiCommand {
    pub fn compile(bytes: &[u8]) -> Result<Self> {
        if wasmparser::Parser::is_core_wasm(bytes) {
            return Self::module(bytes);
        }
        Self::of_component(Component::compile(bytes)?)
    }

    pub fn of_component(component: Component) -> Result<Self> {
        match (run_function(&component, RUN), run_function(&component, SCRIPT)) {
            (Some(run), _) => Ok(Self(Code::Component(component, run))),
            (_, Some(run)) => Ok(Self(Code::Python(component, run))),
            _ if component.exports().is_empty() => {
                fail!(Plugin, "it is no command: it does not export `wasi:cli/run`")
            }
            _ => fail!(Call, "it is a plugin, not a command; `mrhost run` runs it"),
        }
    }

    fn module(bytes: &[u8]) -> Result<Self> {
        let engine = engine::engine()?;
        let module: Module = cache::compile(engine, bytes)?;
        if module.get_export("_start").is_none() {
            fail!(Plugin, "it is no command: it does not export `_start`");
        }
        let mut linker = Linker::new(engine);
        preview1::define(&mut linker, &module)?;
        let linked =
            linker.instantiate_pre(&module).or_error(ErrorKind::Plugin, || "its imports do not fit WASI")?;
        Ok(Self(Code::Module(linked)))
    }

    /// Gives the exit status, unless the command calls `exit`.
    fn call(&self, store: &mut Store<State>) -> wasmtime::Result<i32> {
        match &self.0 {
            Code::Module(linked) => {
                preview1::prepare(&mut store.data_mut().system)
                    .map_err(|fault| store.data_mut().end(fault))?;
                let start = linked.instantiate(&mut *store)?.get_typed_func(&mut *store, "_start")?;
                start.call(store, ()).map(|()| 0)
            }
            Code::Component(component, run) => {
                let run = component.linked.instantiate(&mut *store)?.get_typed_func(&mut *store, run)?;
                run.call(store, ()).map(|(outcome,): (Result<(), ()>,)| outcome.is_err().into())
            }
            Code::Python(component, run) => {
                let run = component.linked.instantiate(&mut *store)?.get_typed_func(&mut *store, run)?;
                run.call(store, ()).map(|(status,): (u8,)| status.into())
            }
        }
    }
}

/// The function `run` of the interface whose name starts with `interface`.
fn run_function(component: &Component, interface: &str) -> Option<ComponentExportIndex> {
    let name = component.interfaces.iter().find(|name| name.starts_with(interface))?;
    let code = component.linked.component();
    code.get_export_index(Some(&code.get_export_index(None, name)?), "run")
}

impl Command for WasiCommand {
    #[allow(unsafe_code)]
    fn run(
        &self,
        mut invocation: Invocation,
        session: &mut Session,
        streams: &mut dyn Streams,
    ) -> Result<Exit, Fault> {
        let mut files = match &self.0 {
            Code::Python(Component { files: Some(own), .. }, _) => Files::clone(own),
            _ => Files::default(),
        };
        for name in session.surroundings.files.keys() {
            files.add(name, Content::Side(name.clone()));
        }
        invocation.variables.entry("TMPDIR".into()).or_insert(files.add_scratch_folder());
        // SAFETY: this changes only the lifetime. The pointer is kept in `store` alone, which ends with this call.
        let streams = unsafe {
            std::mem::transmute::<NonNull<dyn Streams + '_>, NonNull<dyn Streams + 'static>>(streams.into())
        };
        // A store owns its state, so it has the session until the command ends.
        let stand_in = Session::new(session.surroundings.clone(), Assignment::default());
        let mut store =
            State::store(engine::engine()?, std::mem::replace(session, stand_in), Some(Arc::new(files)));
        let system = &mut store.data_mut().system;
        system.streams = Some(LentStreams(streams));
        system.clock = START_OF_TIME;

        let invoked = system.invoke(invocation).map_err(|fault| store.data_mut().end(fault));
        let outcome = invoked.and_then(|()| self.call(&mut store));
        let mut state = store.into_data();
        let status =
            outcome.or_else(|trap| state.system.exit_status.ok_or_else(|| explain(&mut state, &trap)));
        *session = state.session;
        // A work folder knows a shipped file by what it held when the job began.
        for name in &state.system.side_files {
            session.surroundings.files[name].0.verify()?;
        }
        status.map(Exit::with_status)
    }

    fn memory(&self) -> u64 {
        let required = match &self.0 {
            Code::Module(linked) => Some(linked.module().resources_required()),
            Code::Component(component, _) | Code::Python(component, _) => {
                component.linked.component().resources_required()
            }
        };
        required.and_then(|required| required.max_initial_memory_size).unwrap_or(0) * PAGE
    }
}
