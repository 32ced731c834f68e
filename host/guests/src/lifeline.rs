//! Ties a process and all that it starts to the life of mrhost.

use std::io::{self, PipeWriter};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::io::{FdFlags, fcntl_setfd};

/// Linux's command to choose the signal of `O_ASYNC`, which `libc` does not name.
const F_SETSIG: libc::c_int = 10;

/// One end of a pipe whose other end the process has inherited. When it closes, the kernel kills the process's group,
/// so that happens however mrhost ends, `kill -9` included.
pub struct Lifeline {
    _ours: PipeWriter,
}

impl Lifeline {
    /// Starts `command` as the leader of a group of its own.
    #[allow(unsafe_code)]
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let (theirs, ours) = io::pipe()?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let mut child = command.process_group(0).spawn()?;
        let group = -(child.id() as libc::c_int);
        for (setting, value) in
            [(libc::F_SETOWN, group), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
        {
            // SAFETY: the descriptor is open, and each of these commands takes one number.
            if unsafe { libc::fcntl(theirs.as_raw_fd(), setting, value) } == -1 {
                let cause = io::Error::last_os_error();
                _ = child.kill().and_then(|()| child.wait());
                return Err(cause);
            }
        }
        Ok((child, Self { _ours: ours }))
    }
}
