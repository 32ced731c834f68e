//! What both versions of WASI do, whatever the form of their calls.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::FileExt;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::guest::{
    Content, DATE_VARIABLE, Entry, EntryId, Fault, Files, Invocation, NotFound, Session, Streams,
};
use crate::sandbox::state::State;
use mrhost_base::error::{ErrorKind, OrError, error, excerpt};

pub const MOST_HANDLES: usize = 1 << 16;
/// The most that one call reads, and the pieces in which a write is taken.
const PIECE: usize = 1 << 16;
/// What is kept of a plugin's standard error, for its last words.
const LAST_WORDS: usize = 1024;
pub(super) const LONGEST_PATH: usize = 4096;

/// The streams of the command that is running.
#[derive(Clone, Copy)]
pub struct LentStreams(pub NonNull<dyn Streams>);

// SAFETY: it exists only during one run, which stays on one thread from start to end.
#[allow(unsafe_code)]
unsafe impl Send for LentStreams {}

/// What a handle or file descriptor stands for.
#[derive(Clone, Copy)]
pub enum Open {
    Input,
    Output,
    ErrorOutput,
    /// A file, or the list of a folder, with how far it has been read.
    Entry(EntryId, u64),
    /// The same for a file that is written only at its end.
    Appending(EntryId, u64),
    /// A wait that ends when the clock shows this.
    Wait(u64),
    Other,
}

impl Open {
    /// The file or folder, and the position in it.
    pub fn cursor(&mut self) -> Option<(EntryId, &mut u64)> {
        match self {
            Self::Entry(id, position) | Self::Appending(id, position) => Some((*id, position)),
            _ => None,
        }
    }
}

/// Why a call did not succeed.
pub enum Failure {
    Refused(Refusal),
    /// The guest must end.
    Fatal(Fault),
}

/// An error that the guest is told of.
#[derive(Clone, Copy)]
pub enum Refusal {
    BadHandle,
    Exists,
    Invalid,
    IsAFolder,
    Missing,
    NotAFolder,
    NotAFile,
    NotEmpty,
    NotPermitted,
    ReadOnly,
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fatal(fault)
    }
}

#[derive(Default)]
pub struct System {
    pub files: Option<Arc<Files>>,
    pub invocation: Invocation,
    /// Only a command has them.
    pub streams: Option<LentStreams>,
    pub exit_status: Option<i32>,
    /// In nanoseconds.
    pub clock: u64,
    pub last_error_output: Vec<u8>,
    /// The side files that it has read.
    pub side_files: BTreeSet<String>,
    /// What it has removed from its scratch folder, and still has open.
    pub(super) removed: BTreeSet<EntryId>,
    pub(super) handles: Vec<Option<Open>>,
    free_handles: Vec<u32>,
    /// For each handle that is listing a folder: how many entries it has had, and the name of the last.
    last_listed: BTreeMap<u32, (u64, String)>,
}

impl System {
    /// Sets the arguments and variables, and the clock if those give a date.
    pub fn invoke(&mut self, invocation: Invocation) -> Result<(), Fault> {
        if let Some(date) = invocation.variables.get(DATE_VARIABLE) {
            let Ok(seconds) = date.parse::<u32>() else {
                return Err(error!(
                    Call,
                    "{DATE_VARIABLE} must be seconds since 1970, not `{}`",
                    excerpt(date)
                )
                .into());
            };
            self.clock += u64::from(seconds) * 1_000_000_000;
        }
        self.invocation = invocation;
        Ok(())
    }

    pub fn open(&mut self, open: Open) -> Result<u32, Fault> {
        if let Some(handle) = self.free_handles.pop() {
            self.handles[handle as usize] = Some(open);
            return Ok(handle);
        }
        if self.handles.len() == MOST_HANDLES {
            return Err(Fault::rule(&format!("it holds more than {MOST_HANDLES} handles")));
        }
        self.handles.push(Some(open));
        Ok(self.handles.len() as u32 - 1)
    }

    pub fn get(&mut self, handle: u32) -> Result<&mut Open, Refusal> {
        self.handles.get_mut(handle as usize).and_then(Option::as_mut).ok_or(Refusal::BadHandle)
    }

    pub fn entry_of(&mut self, handle: u32) -> Result<EntryId, Refusal> {
        self.cursor(handle).map(|(id, _)| id)
    }

    pub fn cursor(&mut self, handle: u32) -> Result<(EntryId, &mut u64), Refusal> {
        self.get(handle)?.cursor().ok_or(Refusal::NotAFile)
    }

    pub(super) fn files(&self) -> Result<&Files, Refusal> {
        self.files.as_deref().ok_or(Refusal::BadHandle)
    }

    pub fn find(&mut self, folder: u32, path: &str) -> Result<EntryId, Refusal> {
        if path.len() > LONGEST_PATH {
            return Err(Refusal::Invalid);
        }
        let folder = self.entry_of(folder)?;
        self.files()?.find(folder, path).map_err(|cause| match cause {
            NotFound::Missing => Refusal::Missing,
            NotFound::NotAFolder => Refusal::NotAFolder,
            NotFound::Outside => Refusal::NotPermitted,
        })
    }

    pub fn is_folder(&self, id: EntryId) -> bool {
        self.files().is_ok_and(|files| matches!(files.entry(id), Entry::Folder(_)))
    }

    /// The entries of the folder that `handle` is listing, after the first `listed`.
    pub fn list(
        &self,
        handle: u32,
        id: EntryId,
        listed: u64,
    ) -> Result<impl Iterator<Item = (&String, &EntryId)>, Refusal> {
        // A listing goes on by name, since a program may remove the entries that it has seen.
        let last = self.last_listed.get(&handle).filter(|(count, _)| *count == listed).map(|(_, name)| name);
        let entries = self.files()?.list(id).ok_or(Refusal::NotAFolder)?;
        let skipped = if last.is_some() { 0 } else { listed as usize };
        Ok(entries.skip(skipped).skip_while(move |(name, _)| Some(*name) <= last))
    }

    /// Notes that `handle` has listed so many entries, of which the last has that name.
    pub fn note_listed(&mut self, handle: u32, count: u64, name: String) {
        self.last_listed.insert(handle, (count, name));
    }

    /// Waits for the first of `deadlines`, by moving the clock there.
    pub fn wait(&mut self, deadlines: &[u64]) {
        self.clock = self.clock.max(deadlines.iter().copied().min().unwrap_or(0));
    }
}

impl State {
    #[allow(unsafe_code)]
    fn streams(&mut self) -> Option<(&mut dyn Streams, &mut Session)> {
        // SAFETY: `WasiCommand::run` holds the only borrow of the target for as long as this store lives, and the
        // result borrows the store's state, so there is one at a time.
        self.system
            .streams
            .map(|LentStreams(mut streams)| (unsafe { streams.as_mut() } as _, &mut self.session))
    }

    pub fn close(&mut self, handle: u32) -> Result<(), Refusal> {
        let id = self.system.get(handle)?.cursor().map(|(id, _)| id);
        self.system.handles[handle as usize] = None;
        self.system.last_listed.remove(&handle);
        self.system.free_handles.push(handle);
        id.map_or(Ok(()), |id| self.free_if_unused(id))
    }

    /// Ends the guest, as it has asked.
    pub fn exit(&mut self, status: i32) -> Fault {
        self.system.exit_status = Some(status);
        Fault::rule("it called `exit`")
    }

    /// The bytes of a file. A folder has none.
    pub fn size(&self, id: EntryId) -> Result<u64, Refusal> {
        Ok(match self.system.files()?.entry(id) {
            Entry::Folder(_) => 0,
            Entry::File(Content::Bytes(bytes)) => bytes.len() as u64,
            Entry::File(Content::Written(bytes)) => bytes.len() as u64,
            Entry::File(Content::Stored(_, range)) => range.end - range.start,
            Entry::File(Content::Side(name)) => {
                self.session.surroundings.files.get(name).map_or(0, |file| file.0.size)
            }
        })
    }

    /// Up to `most` bytes, or none at the end.
    pub fn read(&mut self, handle: u32, most: usize) -> Result<Vec<u8>, Failure> {
        match *self.system.get(handle)? {
            Open::Input => {
                let Some((streams, session)) = self.streams() else { return Ok(Vec::new()) };
                let input = streams.input(session)?;
                let bytes = input[..input.len().min(most).min(PIECE)].to_vec();
                streams.consume(session, bytes.len());
                Ok(bytes)
            }
            Open::Entry(id, position) | Open::Appending(id, position) => {
                let bytes = self.read_at(id, position, most)?;
                *self.system.cursor(handle)?.1 += bytes.len() as u64;
                Ok(bytes)
            }
            _ => Err(Refusal::BadHandle.into()),
        }
    }

    pub fn read_at(&mut self, id: EntryId, offset: u64, most: usize) -> Result<Vec<u8>, Failure> {
        let length = self.size(id)?.saturating_sub(offset).min(most.min(PIECE) as u64) as usize;
        match self.system.files.as_deref().ok_or(Refusal::BadHandle)?.entry(id) {
            Entry::Folder(_) => Err(Refusal::IsAFolder.into()),
            _ if length == 0 => Ok(Vec::new()),
            Entry::File(Content::Bytes(bytes)) => Ok(bytes[offset as usize..][..length].to_vec()),
            Entry::File(Content::Written(bytes)) => Ok(bytes[offset as usize..][..length].to_vec()),
            Entry::File(Content::Side(name)) => {
                self.system.side_files.insert(name.clone());
                Ok(self.session.read_file(name, offset, length as u32)?.unwrap_or_default())
            }
            Entry::File(Content::Stored(file, range)) => {
                let mut bytes = vec![0; length];
                let read = file.read_exact_at(&mut bytes, range.start + offset);
                read.or_error(ErrorKind::System, || "cannot read the job's modules").map_err(Fault::from)?;
                Ok(bytes)
            }
        }
    }

    pub fn write(&mut self, handle: u32, bytes: &[u8]) -> Result<(), Failure> {
        let is_error = match *self.system.get(handle)? {
            Open::Output => false,
            Open::ErrorOutput => true,
            Open::Entry(id, position) => return self.write_on(handle, id, position, bytes),
            Open::Appending(id, _) => return self.write_on(handle, id, self.size(id)?, bytes),
            _ => return Err(Refusal::BadHandle.into()),
        };
        for piece in bytes.chunks(PIECE) {
            self.session.control().stop.check().map_err(Fault::from)?;
            match self.streams() {
                Some((streams, session)) if is_error => streams.error_output(session, piece)?,
                Some((streams, session)) => streams.output(session, piece)?,
                None => self.log(piece, is_error)?,
            }
        }
        Ok(())
    }

    fn write_on(&mut self, handle: u32, id: EntryId, position: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.write_at(id, position, bytes)?;
        *self.system.cursor(handle)?.1 = position + bytes.len() as u64;
        Ok(())
    }

    fn log(&mut self, bytes: &[u8], is_error: bool) -> Result<(), Fault> {
        if is_error {
            let last = &mut self.system.last_error_output;
            last.extend(bytes);
            last.drain(..last.len().saturating_sub(LAST_WORDS));
        }
        self.session.print(bytes)
    }
}
