//! One worker process: its start, its messages, its time and its end.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::guest::{Fault, Session};
use crate::lifeline::Lifeline;
use crate::python::interpreter;
use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_base::limits::oversized;

/// Its arguments are the SDK's folder, and those that the job imports from. Old versions of Python can parse it.
const BOOT: &str = "
import sys
if sys.version_info < (3, 11):
    sys.exit('mrhost needs Python 3.11 or later, and this is ' + sys.version)
sys.path[0] = sys.argv[1]
# The SDK is in mrhost's own cache, and compiling it would double the time of a start.
sys.dont_write_bytecode = False
from mrhost._worker import main
del sys.path[0]
main(sys.argv[2:])
";
/// A message begins with its verb, a number, and the lengths of its name and its data.
const VERB: usize = 20;
const HEADER: usize = VERB + 8 + 4 + 4;
/// How long to wait for the process before looking whether the job was stopped.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// How often the processor time of a process that makes no progress is read.
const WATCH: Duration = Duration::from_millis(100);
/// How much is kept of what a process printed past Python's own streams, as a crash does.
const LAST_WORDS: usize = 2048;

pub struct Message {
    pub verb: String,
    pub number: i64,
    pub name: String,
    pub data: Vec<u8>,
}

pub struct Process {
    /// It leads a group of its own, so that all it starts ends with it.
    child: Child,
    is_reaped: bool,
    socket: UnixStream,
    printed: PipeReader,
    last_words: Vec<u8>,
    _lifeline: Lifeline,
    /// When it last made progress or was watched, and its processor time when first watched since that progress.
    watched: Instant,
    stalled_at: Option<Duration>,
}

impl Process {
    pub fn start(sdk: &Path, folders: &[PathBuf]) -> Result<Self> {
        let python = interpreter();
        let start = || {
            let (socket, their_socket) = UnixStream::pair()?;
            let (printed, their_errors) = io::pipe()?;
            socket.set_nonblocking(true)?;
            rustix::io::ioctl_fionbio(&printed, true)?;
            let mut command = Command::new(&python);
            command.args(["-X", "faulthandler", "-c", BOOT]).arg(sdk).args(folders);
            // Sets of strings must have one order in every task and every run.
            command.env("PYTHONHASHSEED", "0");
            command.stdin(OwnedFd::from(their_socket)).stdout(their_errors.try_clone()?).stderr(their_errors);
            let (child, lifeline) = Lifeline::spawn(&mut command)?;
            io::Result::Ok(Self {
                child,
                is_reaped: false,
                socket,
                printed,
                last_words: Vec::new(),
                _lifeline: lifeline,
                watched: Instant::now(),
                stalled_at: None,
            })
        };
        start().or_error(ErrorKind::System, || {
            format!("cannot run {}; MRHOST_PYTHON names the interpreter for --unsandboxed", python.display())
        })
    }

    pub fn send(&mut self, verb: &str, name: &[u8], data: &[u8], session: &mut Session) -> Result<(), Fault> {
        let mut message = vec![0; VERB + 8];
        message[..verb.len()].copy_from_slice(verb.as_bytes());
        message.extend((name.len() as u32).to_le_bytes());
        message.extend((data.len() as u32).to_le_bytes());
        message.extend(name);
        message.extend(data);
        let mut rest = &message[..];
        while !rest.is_empty() {
            match self.socket.write(rest) {
                Ok(written) => rest = &rest[written..],
                Err(cause) if is_transient(&cause) => self.wait(PollFlags::OUT, session)?,
                Err(_) => return Err(self.crash(session)),
            }
        }
        Ok(())
    }

    pub fn receive(&mut self, session: &mut Session) -> Result<Message, Fault> {
        self.watch(session)?;
        let header = self.read(HEADER, session)?;
        let (verb, numbers) = header.split_at(VERB);
        let length = |bytes: &[u8]| u32::from_le(bytemuck::pod_read_unaligned(bytes)) as usize;
        let name_length = length(&numbers[8..12]);
        let data_length = length(&numbers[12..]);
        let limits = &session.control().limits;
        if name_length.max(data_length) > limits.batch_size() {
            return Err(Fault::broke(oversized(limits.record_size())));
        }
        Ok(Message {
            verb: String::from_utf8_lossy(verb).trim_end_matches('\0').into(),
            number: i64::from_le(bytemuck::pod_read_unaligned(&numbers[..8])),
            name: String::from_utf8_lossy(&self.read(name_length, session)?).into(),
            data: self.read(data_length, session)?,
        })
    }

    fn read(&mut self, length: usize, session: &mut Session) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; length];
        let mut filled = 0;
        while filled < length {
            match self.socket.read(&mut bytes[filled..]) {
                Ok(count @ 1..) => filled += count,
                Err(cause) if is_transient(&cause) => self.wait(PollFlags::IN, session)?,
                _ => return Err(self.crash(session)),
            }
        }
        Ok(bytes)
    }

    /// Waits a moment for the socket to be ready.
    fn wait(&mut self, ready_for: PollFlags, session: &mut Session) -> Result<(), Fault> {
        let mut waits = [PollFd::new(&self.socket, ready_for), PollFd::new(&self.printed, PollFlags::IN)];
        // An interrupted wait is only a shorter one.
        _ = poll(&mut waits, Some(&TICK));
        let [is_ready, has_printed] = waits.map(|wait| !wait.revents().is_empty());
        if has_printed {
            self.take_printed(session)?;
        }
        // A child of the process may keep the socket open after the process has ended.
        if !is_ready && self.has_ended() {
            return Err(self.crash(session));
        }
        self.watch(session)
    }

    /// Moves what native code or a child process printed to the log.
    pub fn take_printed(&mut self, session: &mut Session) -> Result<(), Fault> {
        let mut chunk = [0; 1 << 16];
        let count = self.printed.read(&mut chunk).unwrap_or(0);
        self.last_words.extend(&chunk[..count]);
        self.last_words.drain(..self.last_words.len().saturating_sub(LAST_WORDS));
        session.print(&chunk[..count])
    }

    pub fn note_progress(&mut self) {
        self.watched = Instant::now();
        self.stalled_at = None;
    }

    /// Fails if the job was stopped, or the process has used up `--timeout`. Waiting, as in a debugger, is free.
    fn watch(&mut self, session: &Session) -> Result<(), Fault> {
        session.control().stop.check()?;
        if self.watched.elapsed() < WATCH {
            return Ok(());
        }
        self.watched = Instant::now();
        let timeout = session.control().limits.timeout;
        let used = self.processor_time();
        if used.saturating_sub(*self.stalled_at.get_or_insert(used)) > timeout {
            return Err(session.timed_out());
        }
        Ok(())
    }

    fn processor_time(&self) -> Duration {
        let pid = sysinfo::Pid::from_u32(self.child.id());
        let Ok(mut system) = System::new() else { return Duration::ZERO };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
        Duration::from_millis(system.process(pid).map_or(0, sysinfo::Process::accumulated_cpu_time))
    }

    /// It leaves the process to be reaped, so that its number still names its group.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }

    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            // It fails only if none of them is left.
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.wait()
    }

    /// The fault of a process that has hung up. No record is blamed, since the kernel may have chosen to kill it.
    fn crash(&mut self, session: &mut Session) -> Fault {
        // An interpreter closes the socket a moment before it exits.
        let hung_up = Instant::now();
        while !self.has_ended() && hung_up.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(2));
        }
        let ending = match self.end().map(|status| (status.signal(), status.code())) {
            Ok((Some(signal), _)) => {
                let name = signal_hook::low_level::signal_name(signal).unwrap_or("unknown");
                format!("was killed by signal {signal} ({name})")
            }
            Ok((_, Some(code))) => format!("exited with status {code}"),
            _ => "ended".into(),
        };
        _ = self.take_printed(session);
        let error = error!(Plugin, "its Python process {ending}");
        Fault::broke(match String::from_utf8_lossy(&self.last_words).trim() {
            "" => error,
            words => error.note(format_args!("it last printed: {words}")),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.end();
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
