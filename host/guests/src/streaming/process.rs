//! Runs a command as a process, for `--unsandboxed`.

use std::env;
use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::folder::ShippedCopies;
use super::watched::Watched;
use crate::guest::{Command, Exit, Fault, Invocation, Session, Streams};
use crate::lifeline::Lifeline;
use mrhost_base::error::{ErrorKind, OrError, Result, error, excerpt};

/// How long to wait on the pipes before looking whether the job was stopped or the process has ended.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// The same where no pipe would tell, as when the process has closed its output just before it ends.
const SHORT_TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000 };
/// A longer turn means that mrhost was suspended.
const LONGEST_TURN: Duration = Duration::from_secs(1);

/// Held to copy files and to start a process. A process that is starting holds all our open files for a moment,
/// and a file that is open for writing cannot be run.
static STARTING: Mutex<()> = Mutex::new(());

/// What a process is taken to need, for the job's budget: about what Python starts with.
const MEMORY: u64 = 12 << 20;

pub struct Process {
    /// What runs the command, if that is a script.
    interpreter: Option<PathBuf>,
    python_path: Vec<PathBuf>,
    /// Only a job with a work folder has any.
    watched: Option<Watched>,
    copies: OnceLock<Result<ShippedCopies>>,
}

impl Process {
    pub fn new(interpreter: Option<PathBuf>, python_path: &[PathBuf], watched: Option<Watched>) -> Self {
        // The command starts in another folder. A bare name is looked for on PATH.
        let anchored = |path: PathBuf| match path.components().count() {
            1 => path,
            _ => std::path::absolute(&path).unwrap_or(path),
        };
        let python_path = python_path.iter().flat_map(std::path::absolute).collect();
        Self { interpreter: interpreter.map(anchored), python_path, watched, copies: OnceLock::new() }
    }

    fn command(
        &self,
        Invocation { arguments, variables }: &Invocation,
        folder: &Path,
    ) -> std::process::Command {
        // As in Hadoop, a shipped file comes before one on PATH.
        let shipped = Some(folder.join(&arguments[0])).filter(|path| path.is_file());
        let program = self.interpreter.clone().or(shipped).unwrap_or_else(|| (&arguments[0]).into());
        let mut command = std::process::Command::new(program);
        command
            .args(&arguments[usize::from(self.interpreter.is_none())..])
            .envs(variables)
            .current_dir(folder);
        if !self.python_path.is_empty() {
            let before = variables.get("PYTHONPATH").map(Into::into).or_else(|| env::var_os("PYTHONPATH"));
            let folders = self.python_path.iter().map(|folder| folder.as_os_str()).chain(before.as_deref());
            command.env("PYTHONPATH", folders.collect::<Vec<_>>().join(OsStr::new(":")));
        }
        command
    }
}

impl Command for Process {
    fn run(
        &self,
        invocation: Invocation,
        session: &mut Session,
        streams: &mut dyn Streams,
    ) -> Result<Exit, Fault> {
        let starting = STARTING.lock();
        let copies = self.copies.get_or_init(|| ShippedCopies::new(&session.surroundings.files));
        let copies = copies.as_ref().map_err(Clone::clone)?;
        let folder = copies.working_folder()?;
        let mut command = self.command(&invocation, folder.path());
        if self.watched.is_some() {
            // Python would run its old bytecode for a module that was edited with the same size and time.
            command.env("PYTHONPYCACHEPREFIX", copies.bytecode_folder());
        }
        let program = excerpt(command.get_program().as_encoded_bytes());
        let mut running = Running::start(command)
            .map_err(|cause| Fault::rule(&format!("cannot run {program}: {cause}")))?;
        drop(starting);
        running.serve(session, streams)?;
        self.watched.iter().try_for_each(Watched::verify)?;
        Ok(running.exit().or_error(ErrorKind::System, || "cannot wait for a command")?)
    }

    fn memory(&self) -> u64 {
        MEMORY
    }
}

struct Running {
    /// It leads a group of its own, so that all it starts ends with it.
    child: Child,
    _lifeline: Lifeline,
    is_reaped: bool,
    /// Each is none once it is closed.
    input: Option<PipeWriter>,
    output: Option<PipeReader>,
    error_output: Option<PipeReader>,
    /// The command's end of `input`, which shows how much it has not read.
    unread: PipeReader,
}

impl Running {
    fn start(mut command: std::process::Command) -> io::Result<Self> {
        let (unread, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let (error_output, stderr) = io::pipe()?;
        for ours in [input.as_fd(), output.as_fd(), error_output.as_fd()] {
            rustix::io::ioctl_fionbio(ours, true)?;
        }
        let (child, lifeline) =
            Lifeline::spawn(command.stdin(unread.try_clone()?).stdout(stdout).stderr(stderr))?;
        Ok(Self {
            child,
            _lifeline: lifeline,
            is_reaped: false,
            input: Some(input),
            output: Some(output),
            error_output: Some(error_output),
            unread,
        })
    }

    /// Moves bytes until the process has ended and all that it printed is taken.
    fn serve(&mut self, session: &mut Session, streams: &mut dyn Streams) -> Result<(), Fault> {
        let broken = |cause: io::Error| error!(System, "cannot talk to a command: {cause}");
        let mut chunk = vec![0; 1 << 16];
        let mut idle = Duration::ZERO;
        let mut unread = 0;
        loop {
            let turn_started = Instant::now();
            session.control().stop.check()?;
            let had_ended = self.has_ended().map_err(broken)?;
            let progress_before = session.progress();
            let printed = take(&mut self.output, &mut chunk).map_err(broken)?;
            streams.output(session, &chunk[..printed])?;
            let logged = take(&mut self.error_output, &mut chunk).map_err(broken)?;
            streams.error_output(session, &chunk[..logged])?;
            if had_ended && printed + logged == 0 {
                return Ok(());
            }
            // A process reads ahead, so only by holding back its next record do we see when it has done the last.
            let holds_back = session.surroundings.is_slow && unread > 0;
            if self.input.is_some() && !had_ended && !holds_back {
                let written = give(&mut self.input, streams.input(session)?).map_err(broken)?;
                streams.consume(session, written);
                unread += written;
            }
            self.wait(holds_back).map_err(broken)?;
            let was_unread = std::mem::replace(&mut unread, self.unread().map_err(broken)?);
            let is_stuck = session.progress() == progress_before && unread == was_unread;
            idle = if is_stuck { idle + turn_started.elapsed().min(LONGEST_TURN) } else { Duration::ZERO };
            if idle > session.control().limits.timeout {
                return Err(session.timed_out());
            }
        }
    }

    /// Waits for a pipe to be ready, for at most a tick.
    fn wait(&self, holds_back: bool) -> io::Result<()> {
        let readers = [&self.output, &self.error_output].into_iter().flatten();
        let mut pipes: Vec<PollFd> = readers.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let tick = if pipes.is_empty() || holds_back { SHORT_TICK } else { TICK };
        pipes.extend(self.input.iter().filter(|_| !holds_back).map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        rustix::io::retry_on_intr(|| poll(&mut pipes, Some(&tick)))?;
        Ok(())
    }

    fn unread(&self) -> io::Result<usize> {
        Ok(rustix::io::ioctl_fionread(&self.unread)? as usize)
    }

    /// It leaves the process to be reaped, so that its number still names its group.
    fn has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let has_ended = waitid(WaitId::Pid(Pid::from_child(&self.child)), options)?.is_some();
        if has_ended {
            self.kill_group();
        }
        Ok(has_ended)
    }

    fn kill_group(&self) {
        // It fails only if none of them is left.
        _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
    }

    fn exit(&mut self) -> io::Result<Exit> {
        self.is_reaped = true;
        let status = self.child.wait()?;
        let failure = match status.signal() {
            Some(signal) => Some(format!("it was killed by signal {signal}")),
            None => Exit::with_status(status.code().unwrap_or(1)).failure,
        };
        Ok(Exit { failure, left_input: self.unread()? > 0 })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_reaped {
            self.kill_group();
            _ = self.child.wait();
        }
    }
}

/// Reads what is there, and closes the pipe at its end.
fn take(pipe: &mut Option<PipeReader>, chunk: &mut [u8]) -> io::Result<usize> {
    match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(chunk)) {
        Ok(0) => *pipe = None,
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
        outcome => return outcome,
    }
    Ok(0)
}

/// Writes what fits, and closes the pipe if there are no more bytes.
fn give(pipe: &mut Option<PipeWriter>, bytes: &[u8]) -> io::Result<usize> {
    pipe.take_if(|_| bytes.is_empty());
    match pipe.as_mut().map_or(Ok(0), |pipe| pipe.write(bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(0),
        outcome => outcome,
    }
}
