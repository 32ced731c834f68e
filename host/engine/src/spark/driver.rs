//! Starts `driver.py` through `spark-submit`, and talks to it over a socket in a private folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind as IoKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::messages::{Answer, Command};
use mrhost_base::control::{Control, Event};
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, excerpt, fail};
use mrhost_storage::{Scratch, Source};

const MOMENT: Duration = Duration::from_millis(20);

pub struct Driver {
    /// For each file of the job, the name under which Spark ships it.
    pub shipped: BTreeMap<PathBuf, PathBuf>,
    child: Child,
    listener: UnixListener,
    socket: Option<BufReader<UnixStream>>,
    scratch: Scratch,
}

impl Driver {
    /// Submits the application. Spark starts up while the job plans its splits.
    pub fn submit(master: &str, settings: &[String], files: Vec<(PathBuf, Source)>) -> Result<Self> {
        // Not in --temp-dir, whose path may be too long for a socket.
        let scratch = Scratch::new(&std::env::temp_dir(), 0o700)?;
        let (folder, failed) = (scratch.path(), || "cannot prepare the files for Spark");
        let mut shipped = BTreeMap::new();
        let prepare = || {
            std::fs::create_dir(folder.join("ship"))?;
            // Spark would ship a link under the name of its target.
            std::fs::copy(std::env::current_exe()?, folder.join("ship/mrhost"))?;
            std::fs::write(folder.join("driver.py"), include_str!("driver.py"))?;
            let listener = UnixListener::bind(folder.join("socket"))?;
            listener.set_nonblocking(true)?;
            std::io::Result::Ok((listener, File::create(folder.join("log"))?))
        };
        let (listener, log) = prepare().or_error(ErrorKind::System, failed)?;
        for (number, (path, source)) in files.into_iter().enumerate() {
            let (name, mut content) = (format!("mrhost-file-{number}"), source.read(0..source.size)?);
            File::create(folder.join("ship").join(&name))
                .and_then(|mut copy| std::io::copy(&mut content, &mut copy))
                .or_error(ErrorKind::System, failed)?;
            shipped.insert(path, name.into());
        }
        let mut submit = std::process::Command::new("spark-submit");
        submit
            .args(["--master", master, "--deploy-mode", "client"])
            .args(settings.iter().flat_map(|setting| ["--conf", setting]));
        submit.arg(folder.join("driver.py")).arg(folder).process_group(0);
        submit.envs(mrhost_storage::variables_for_executors());
        submit.stdin(Stdio::null()).stdout(log.try_clone().or_error(ErrorKind::System, failed)?).stderr(log);
        match submit.spawn() {
            Ok(child) => Ok(Self { shipped, child, listener, socket: None, scratch }),
            Err(cause) if cause.kind() == IoKind::NotFound => {
                fail!(
                    Call,
                    "--spark needs `spark-submit` on PATH; install Apache Spark and Java 17, for example with `pip install pyspark`"
                )
            }
            Err(cause) => fail!(System, "cannot run spark-submit: {cause}"),
        }
    }

    fn socket(&mut self, control: &Control) -> Result<&mut BufReader<UnixStream>> {
        if self.socket.is_none() {
            control.events.tell(Event::Phase("starting Spark", None));
        }
        while self.socket.is_none() {
            control.stop.check()?;
            match self.listener.accept() {
                Ok((socket, _)) => {
                    socket
                        .set_nonblocking(false)
                        .and_then(|()| socket.set_read_timeout(Some(MOMENT)))
                        .map_err(|_| self.ended())?;
                    self.socket = Some(BufReader::new(socket));
                }
                Err(_) if matches!(self.child.try_wait(), Ok(None)) => std::thread::sleep(MOMENT),
                Err(_) => return Err(self.ended()),
            }
        }
        self.socket.as_mut().ok_or_else(Error::given_up)
    }

    pub(super) fn send(&mut self, command: &Command, control: &Control) -> Result<()> {
        let line = serde_json::to_string(command)
            .or_error(ErrorKind::Call, || "the job cannot be sent to Spark")?
            + "\n";
        self.socket(control)?.get_mut().write_all(line.as_bytes()).map_err(|_| self.ended())
    }

    pub(super) fn receive(&mut self, control: &Control) -> Result<Answer> {
        let mut line = Vec::new();
        loop {
            control.stop.check()?;
            match self.socket(control)?.read_until(b'\n', &mut line) {
                Err(cause) if matches!(cause.kind(), IoKind::WouldBlock | IoKind::TimedOut) => {}
                _ => return serde_json::from_slice(&line).map_err(|_| self.ended()),
            }
        }
    }

    /// The error for a driver that has gone, with the last that it said.
    fn ended(&self) -> Error {
        let log = std::fs::read(self.scratch.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let said: Vec<&str> = log
            .lines()
            .filter(|line| !line.starts_with(char::is_whitespace) && !line.contains(" INFO "))
            .collect();
        said[said.len().saturating_sub(6)..]
            .iter()
            .fold(error!(System, "spark-submit ended early"), |error, line| error.note(excerpt(line)))
    }
}

impl Drop for Driver {
    /// The driver stops Spark when its socket closes.
    fn drop(&mut self) {
        let patience = if self.socket.take().is_some() { Duration::from_secs(10) } else { Duration::ZERO };
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if asked.elapsed() >= patience {
                _ = rustix::process::kill_process_group(
                    rustix::process::Pid::from_child(&self.child),
                    rustix::process::Signal::KILL,
                );
            }
            std::thread::sleep(MOMENT);
        }
    }
}
