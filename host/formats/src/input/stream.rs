//! Cuts a stream, or the content of a compressed file, into splits as it arrives.
//! Each is kept until its task has succeeded.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrhost_wire::{Buffer, batch};
use tempfile::{SpooledData, SpooledTempFile};

use super::blocks::{Blocks, Stop, count_breaks};
use super::coding::Bytes;
use super::cut::DEFAULT_SIZE;
use super::file::{InputFile, Numbering, Position, Scan};
use super::open::{Examined, examine, file_format};
use super::options::Division;
use super::spec::Input;
use super::split::{Split, splits};
use mrhost_base::error::{Error, ErrorKind, OrError, Result};
use mrhost_storage::{self as storage, Source, open_stream};

/// A piece up to this size is kept in memory, and a larger one in a file with no name.
const IN_MEMORY: usize = 256 << 10;
/// A smaller compressed file is left to one task.
const LEAST_PACKED: u64 = 1 << 20;
/// Cores wait for the first piece of a compressed file and idle during the last, so it has eight or so.
const LEAST_UNPACKED: u64 = 8 << 20;

/// The splits of a stream, in order.
pub struct Stream(Box<dyn Iterator<Item = Result<Split>> + Send>);

impl Stream {
    /// Opens standard input or a pipe.
    pub fn open(path: &Path, input: &Arc<Input>, split_size: Option<u64>, temp_dir: &Path) -> Result<Self> {
        let pipe = Pipe { file: open_stream(path)?, stop: input.stop.clone() };
        Self::new(&storage::stream_name(path), Box::new(pipe), input, split_size, temp_dir)
    }

    pub fn new(
        name: &str,
        raw: Bytes,
        input: &Arc<Input>,
        split_size: Option<u64>,
        temp_dir: &Path,
    ) -> Result<Self> {
        let input = &super::folders::input_for(input, name)?;
        let unread = Source::generated(name, 0);
        let Examined { format, coding, mut content } = examine(input, &unread, raw)?;
        if format.is_container() {
            let copy = copy(&unread, input, &mut content, temp_dir)?;
            let format = file_format(format, input, &copy, &mut content)?;
            return Self::of_splits(InputFile::new(input, copy, format), split_size);
        }
        let format = file_format(format, input, &unread, &mut content)?;
        let mut whole = InputFile::new(input, unread, format);
        whole.encoding = coding.encoding;
        Self::cut(whole, content, split_size, temp_dir)
    }

    /// Decompresses or decodes a file once, for several tasks.
    pub fn unpack(file: InputFile, split_size: Option<u64>, temp_dir: &Path) -> Result<Self> {
        let content = file.content(0..file.source.size)?;
        let size = split_size.unwrap_or((file.source.size / 2).clamp(LEAST_UNPACKED, DEFAULT_SIZE));
        Self::cut(file, content, Some(size), temp_dir)
    }

    fn cut(whole: InputFile, mut content: Bytes, split_size: Option<u64>, temp_dir: &Path) -> Result<Self> {
        let input = &whole.input;
        let Some(framing) = whole.format.framing().filter(|_| input.options.division == Division::BySize)
        else {
            let copy = copy(&whole.source, input, &mut content, temp_dir)?;
            return Self::of_splits(whole.piece(copy, Position::FIRST), split_size);
        };
        Ok(Self(Box::new(Pieces {
            blocks: Blocks::new(content, 0, framing, input.limits.record_size()),
            whole,
            temp_dir: temp_dir.into(),
            size: split_size.unwrap_or(DEFAULT_SIZE),
            line: 1,
            so_far: Scan::default(),
            ended: false,
        })))
    }

    fn of_splits(file: InputFile, split_size: Option<u64>) -> Result<Self> {
        Ok(Self(Box::new(splits(file, split_size)?.into_iter().map(Ok))))
    }
}

impl InputFile {
    /// Whether it is better read by [`Stream::unpack`] than as one split, in an input of `total` bytes. Where there
    /// are several such files, each core does better to decompress one of its own.
    pub fn is_worth_unpacking(&self, total: u64) -> bool {
        let size = self.source.size;
        let can_be_cut = self.format.framing().is_some() && self.format.numbering() != Numbering::None;
        match self.input.options.division {
            _ if self.coding.is_none() => false,
            Division::BySize => can_be_cut && size >= LEAST_PACKED && size >= total / 4 * 3,
            Division::WholeFiles => false,
            Division::Records(_) => true,
        }
    }
}

impl Iterator for Stream {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Result<Split>> {
        self.0.next()
    }
}

/// Keeps all the content of `origin`, for a format that cannot be cut as it arrives.
fn copy(origin: &Source, input: &Input, content: &mut Bytes, temp_dir: &Path) -> Result<Source> {
    let mut spool = Spool::new(&origin.name, temp_dir);
    let mut block = vec![0; batch::SIZE];
    loop {
        input.stop.check()?;
        match content.read(&mut block).map_err(|cause| origin.unreadable(cause))? {
            0 => return Ok(spool.finish()),
            read => spool.write(&block[..read])?,
        }
    }
}

/// A copy of some of a stream.
struct Spool<'s> {
    name: &'s str,
    temp_dir: &'s Path,
    file: SpooledTempFile,
    size: u64,
}

impl<'s> Spool<'s> {
    fn new(name: &'s str, temp_dir: &'s Path) -> Self {
        Self { name, temp_dir, file: SpooledTempFile::new_in(IN_MEMORY, temp_dir), size: 0 }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).or_error(ErrorKind::System, || {
            format!("cannot keep a copy of {} in {}", self.name, self.temp_dir.display())
        })
    }

    fn finish(self) -> Source {
        match self.file.into_inner() {
            SpooledData::InMemory(bytes) => Source::memory(self.name, bytes.into_inner().into()),
            SpooledData::OnDisk(file) => Source::spool(self.name, file, self.size),
        }
    }
}

/// Cuts a stream after the first block that brings a piece to `size`.
struct Pieces {
    /// Stands for all of the stream.
    whole: InputFile,
    temp_dir: PathBuf,
    blocks: Blocks<'static>,
    size: u64,
    /// The number of the next block's first line.
    line: u64,
    so_far: Scan,
    ended: bool,
}

impl Pieces {
    fn read_piece(&mut self) -> Result<Option<Split>> {
        let start = Position { offset: self.blocks.offset, line: self.line };
        let mut spool = Spool::new(&self.whole.source.name, &self.temp_dir);
        let mut block = Buffer::new();
        while spool.size < self.size && !self.ended {
            self.whole.input.stop.check()?;
            let read = self.blocks.next_of(batch::SIZE.min(self.size as usize), &mut block);
            read.map_err(|stop| self.stopped(stop))?;
            self.ended = self.blocks.is_drained;
            if self.whole.format.numbering() == Numbering::Lines {
                self.line += count_breaks(&block);
            }
            spool.write(&block)?;
        }
        let range = 0..spool.size;
        let mut piece = self.whole.piece(spool.finish(), start);
        // A stream's only piece is read as a whole file is.
        piece.is_followed = start.offset > 0 || !self.ended;
        if piece.is_followed {
            piece.format.follow(&piece, &mut self.so_far, self.ended)?;
        }
        // An empty stream is still one split, as an empty file is.
        Ok((start.offset == 0 || !range.is_empty()).then(|| Split { file: Arc::new(piece), range }))
    }

    fn stopped(&self, stop: Stop) -> Error {
        let name = &self.whole.source.name;
        match stop {
            Stop::Io(cause) => self.whole.source.unreadable(cause),
            Stop::Oversized(_, error) if self.whole.format.numbering() == Numbering::Lines => {
                error.within(format_args!("{name}, line {}", self.line))
            }
            Stop::Oversized(offset, error) => error.within(format_args!("{name}, offset {offset}")),
        }
    }
}

impl Iterator for Pieces {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Result<Split>> {
        if self.ended {
            return None;
        }
        self.read_piece().inspect_err(|_| self.ended = true).transpose()
    }
}

/// Waits for input without missing the word to stop.
struct Pipe {
    file: storage::Stream,
    stop: mrhost_base::control::Stop,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            self.stop.check().map_err(std::io::Error::other)?;
            if self.file.is_ready() {
                return self.file.read(buffer);
            }
        }
    }
}
