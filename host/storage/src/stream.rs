//! What can only be read or written from start to end.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::address::Address;
use super::web;
use mrhost_base::error::{ErrorKind, OrError, Result};

pub enum Stream {
    Pipe(File),
    Web(Box<dyn Read + Send>),
}

impl Stream {
    /// Waits a moment for input, and tells whether it is time to read.
    pub fn is_ready(&self) -> bool {
        let Self::Pipe(file) = self else { return true };
        let moment = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        let ready = poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&moment));
        !matches!(ready, Ok(0) | Err(rustix::io::Errno::INTR))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self {
            Self::Pipe(file) => file.read(buffer),
            Self::Web(download) => download.read(buffer),
        }
    }
}

pub fn open_stream(path: &Path) -> Result<Stream> {
    let file = match Address::parse(path)? {
        Address::Web(resource) => return web::download(resource).map(Stream::Web),
        _ if path == "-" => std::io::stdin().as_fd().try_clone_to_owned().map(File::from),
        _ => File::open(path),
    };
    file.map(Stream::Pipe).or_error(ErrorKind::Input, || format!("cannot read {}", path.display()))
}

/// What messages and plugins call a stream.
pub fn stream_name(path: &Path) -> String {
    match Address::parse(path) {
        Ok(Address::Web(resource)) => resource.to_string(),
        _ => path.display().to_string(),
    }
}

/// Standard output, without the standard library's buffering by lines.
pub fn standard_output() -> Result<File> {
    std::io::stdout()
        .as_fd()
        .try_clone_to_owned()
        .map(File::from)
        .or_error(ErrorKind::System, || "cannot write to standard output")
}
