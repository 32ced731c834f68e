//! Runs a script in the user's own interpreter, for `--unsandboxed`. `mrhost/_worker.py` is the other side.
//!
//! An instance borrows a process for its lifetime, and the process loads the script afresh for each. So a thread has
//! one process for each role that it runs at once, and installed packages are imported once in each.

mod imports;
mod process;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

use self::process::{Message, Process};
use super::script::{Survey, Surveyed, brief};
use super::sources::Sources;
use crate::guest::{Call, Export, Fault, Instance, Io, Program, RoleKind, Session};
use mrhost_base::control::Control;
use mrhost_base::error::Result;

/// `folders` are those that the job imports from, the script's first. `scratch` holds them, if they are temporary.
pub fn in_workers(
    sources: Sources,
    folders: Vec<PathBuf>,
    scratch: Option<TempDir>,
    control: &Control,
) -> Result<Surveyed> {
    let pool =
        Pool { sdk: super::sdk::unpacked()?, sources, folders, idle: Mutex::default(), _scratch: scratch };
    let workers = Workers(Arc::new(pool));
    let exports = Survey::of(&workers, control)?.exports;
    Ok(Surveyed { program: Arc::new(workers), exports })
}

struct Workers(Arc<Pool>);

struct Pool {
    sources: Sources,
    folders: Vec<PathBuf>,
    sdk: PathBuf,
    idle: Mutex<Vec<Process>>,
    _scratch: Option<TempDir>,
}

impl Pool {
    /// The process runs the modules as they were when the job began, which is what their digest is of.
    fn start_process(&self, session: &mut Session) -> Result<Process, Fault> {
        let mut process = Process::start(&self.sdk, &self.folders)?;
        for module in self.sources.own_modules() {
            let (path, source) = module?;
            process.send("module", path.as_os_str().as_encoded_bytes(), &source, session)?;
        }
        process.send("begin", &[], &[], session)?;
        Ok(process)
    }
}

impl Program for Workers {
    fn start(&self, export: Export, mut session: Session) -> Result<Box<dyn Instance>, Fault> {
        let pool = self.0.clone();
        let idle = pool.idle.lock().pop();
        let process = match idle {
            Some(process) => process,
            None => pool.start_process(&mut session)?,
        };
        brief(&mut session, &pool.folders[0].join(pool.sources.script()).to_string_lossy());
        Ok(Box::new(Worker { pool, export, process: Some(process), session, memory: 0 }))
    }
}

struct Worker {
    pool: Arc<Pool>,
    export: Export,
    /// None after a fault, which ends the process.
    process: Option<Process>,
    session: Session,
    memory: u64,
}

impl Worker {
    /// Calls a method of the SDK's `Instance`, and serves its imports until it returns.
    fn invoke(&mut self, method: &str, name: &[u8], data: &[u8], io: &mut dyn Io) -> Result<Vec<u8>, Fault> {
        let mut process = self.process.take().ok_or_else(|| Fault::rule("its process has ended"))?;
        process.note_progress();
        process.send(method, name, data, &mut self.session)?;
        let answer: Message = loop {
            let message = process.receive(&mut self.session)?;
            if message.verb == "return" {
                break message;
            }
            imports::serve(&message, &mut process, &mut self.session, io)?;
        };
        process.take_printed(&mut self.session)?;
        self.memory = answer.number as u64;
        self.process = Some(process);
        Ok(answer.data)
    }
}

impl Instance for Worker {
    fn describe(&mut self) -> Result<String, Fault> {
        let json = self.invoke("describe", self.export.name().as_bytes(), &[], &mut ())?;
        Ok(String::from_utf8_lossy(&json).into())
    }

    fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault> {
        let (method, slots, data): (&str, &[u32], &[u8]) = match (call, self.export) {
            (Call::Run, Export::Role(RoleKind::Mapper)) => ("map", &[], &[]),
            (Call::Run, _) => ("reduce", &[], &[]),
            (Call::Fold(slots, values), _) => ("fold", slots, values),
            (Call::Drain, _) => ("drain", &[], &[]),
            (Call::Partition(batch), _) => ("partition", &[], batch),
            (Call::Finish, Export::Role(RoleKind::Combiner)) => ("finish_folding", &[], &[]),
            (Call::Finish, _) => ("finish_partitioning", &[], &[]),
        };
        self.invoke(method, bytemuck::cast_slice(slots), data, io).map(drop)
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take()
            && process.send("end", &[], &[], &mut self.session).is_ok()
        {
            self.pool.idle.lock().push(process);
        }
    }
}
