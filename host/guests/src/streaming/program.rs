//! Puts a command or a class behind the contract, so that tasks run it as they run a plugin.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::classes::Task;
use super::code::{Player, Step, StreamingCode};
use super::configuration::as_variables;
use super::pairs::{Emitter, Groups};
use super::pipes::Pipes;
use crate::guest::{
    Blame, Call, Command, Export, Fault, Instance, Invocation, Io, Program, RoleKind, Session,
};
use mrhost_base::error::Error;

#[derive(Clone)]
pub struct StreamingProgram {
    pub code: Arc<StreamingCode>,
    /// What runs the code's command, if it has one.
    pub command: Option<Arc<dyn Command>>,
}

struct Running {
    program: StreamingProgram,
    session: Session,
}

impl Program for StreamingProgram {
    fn start(&self, _: Export, session: Session) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(Running { program: self.clone(), session }))
    }

    fn is_streaming_command(&self) -> bool {
        self.command.is_some()
    }
}

impl Instance for Running {
    fn describe(&mut self) -> Result<String, Fault> {
        Ok(self.program.code.description().to_string())
    }

    fn call(&mut self, call: Call, io: &mut dyn Io) -> Result<(), Fault> {
        let StreamingProgram { code, command } = &self.program;
        let session = &mut self.session;
        if let (Player::Command(_, arguments), Some(command)) = (&code.player, command) {
            let invocation = Invocation { arguments: arguments.clone(), variables: variables(code, session) };
            return run_command(code, &**command, invocation, session, io);
        }
        let mut task = Task { protocol: &code.protocol, session, io, emitter: Emitter::new(code.form()) };
        match call {
            Call::Partition(batch) => task.partition(batch),
            Call::Run if code.player == Player::Aggregate => task.aggregate(code.step == Step::Combine),
            Call::Run if code.step.role() == RoleKind::Mapper => task.pass_records(),
            Call::Run => task.pass_groups(),
            Call::Fold(..) | Call::Drain | Call::Finish => Ok(()),
        }
    }

    fn memory(&self) -> u64 {
        self.program.command.as_ref().map_or(0, |command| command.memory())
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

/// The job's variables, and those of the task.
fn variables(code: &StreamingCode, session: &Session) -> BTreeMap<String, String> {
    let is_map = code.step != Step::Reduce;
    let mut settings = vec![("mapreduce.task.ismap", is_map.to_string())];
    settings.extend(
        session.property("file").map(|file| ("mapreduce.map.input.file", uri(file, &code.protocol.folder))),
    );
    if let Some(number) = session.property(if is_map { "split" } else { "partition" }) {
        let task = format!("local_0001_{}_{number:0>6}", if is_map { 'm' } else { 'r' });
        settings.push(("mapreduce.task.partition", number.into()));
        settings.push(("mapreduce.task.id", format!("task_{task}")));
        settings.push(("mapreduce.task.attempt.id", format!("attempt_{task}_0")));
    }
    let own = settings.iter().flat_map(|(name, value)| as_variables(name, value));
    own.chain(code.protocol.variables.clone()).collect()
}

/// A file's name as Hadoop gives it: absolute, with a scheme, and not escaped.
fn uri(file: &str, folder: &Path) -> String {
    if mrhost_storage::is_url(file) {
        return file.into();
    }
    let mut path = PathBuf::new();
    for part in folder.join(if file == "-" { "/dev/stdin" } else { file }).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
    }
    format!("file:{}", path.display())
}

fn run_command(
    code: &StreamingCode,
    command: &dyn Command,
    invocation: Invocation,
    session: &mut Session,
    io: &mut dyn Io,
) -> Result<(), Fault> {
    let protocol = &code.protocol;
    let (groups, cut) = match code.step {
        Step::Combine => (Some(Groups::new(protocol)), protocol.combine_output()),
        Step::Reduce => (Some(Groups::new(protocol)), &protocol.reduce_output),
        _ => (None, &protocol.map_output),
    };
    let mut pipes = Pipes::new(protocol, io, groups, cut, Emitter::new(code.form()));
    let exit = pipes.begin(session).and_then(|()| command.run(invocation, session, &mut pipes));
    let logged = pipes.reporter.finish(session);
    let Err(Fault { error, blame }) = exit.and_then(|exit| pipes.finish(session, exit)).and(logged) else {
        return Ok(());
    };
    Err(match blame {
        Blame::Elsewhere => Fault { error, blame },
        Blame::Timeout => Fault { error: pipes.reporter.explain(with_input(error, session)), blame },
        // A command reads ahead and prints late, so the task could only guess at the record to blame.
        Blame::Trap | Blame::Rule => {
            let error = error.within(format_args!("the {} `{}` failed", code.step.name(), code.name));
            pipes.reporter.explain(with_input(error, session)).into()
        }
    })
}

fn with_input(error: Error, session: &Session) -> Error {
    match (session.property("file"), session.property("partition")) {
        (Some(file), _) => error.note(format_args!("its input: {file}")),
        (_, Some(partition)) => error.note(format_args!("its input: partition {partition}")),
        (None, None) => error,
    }
}
