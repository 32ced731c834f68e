//! One file of an input, and what a format must do for it to be cut and read.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use encoding_rs::UTF_8;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::batch::{Reader, Rests};
use super::blocks::{Blocks, Framing, LineCounter, Stop};
use super::coding::{Bytes, Coding};
use super::spec::Input;
use mrhost_base::error::{Error, ErrorKind, OrError, Result};
use mrhost_storage::Source;

/// How the records of one file lie in it. A range is in bytes, unless the format has a unit of its own.
pub trait FileFormat: Send + Sync {
    /// Reads from one of the [`Self::bounds`] to a later one.
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>>;

    /// For a format whose reader can give references in the place of rests.
    fn rests<'f>(&'f self, _file: &'f InputFile) -> Result<Option<Box<dyn Rests + 'f>>> {
        Ok(None)
    }

    /// The least and the greatest value of a field in each unit of `range`, where the file tells them.
    fn extremes(&self, _field: usize, _range: Range<u64>) -> Option<[ArrayRef; 2]> {
        None
    }

    /// Where each split starts, and the last ends. They follow from the file and the split size alone.
    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>>;

    /// What corrects the bounds, if only all that precedes one can tell whether a record starts there.
    fn scanner(&self) -> Option<&dyn Scanner> {
        None
    }

    /// Where records end, if the format can be read from a stream.
    fn framing(&self) -> Option<Arc<dyn Framing>> {
        None
    }

    /// Sees each piece of a stream in turn, for what no one task can tell. `so_far` is its to keep.
    fn follow(&self, _piece: &InputFile, _so_far: &mut Scan, _is_last: bool) -> Result<()> {
        Ok(())
    }

    /// About how many bytes a range is.
    fn weight(&self, range: Range<u64>) -> u64 {
        range.end - range.start
    }

    fn numbering(&self) -> Numbering {
        Numbering::Offsets
    }

    /// What was learnt from the start of the file and decides the records of a later piece.
    fn context(&self) -> String {
        String::new()
    }
}

/// Finds where records start in two steps, so that any core or machine can take a share of the first.
pub trait Scanner {
    /// Reads the stretch between two neighbouring bounds, knowing nothing of the others.
    fn scan(&self, file: &InputFile, stretch: Range<u64>) -> Result<Scan>;

    /// The true bounds, from the scans of all stretches.
    fn settle(&self, file: &InputFile, bounds: &[u64], scans: &[Scan]) -> Result<Vec<u64>>;
}

/// What a stretch of a file showed. Each [`Scanner`] fills in the members that it needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scan {
    pub lines: u64,
    /// Whether it ends inside quotes, if it starts outside and if it starts inside.
    pub ends_inside: [bool; 2],
    /// Where the record starts that the scanner was looking for.
    pub found: Option<u64>,
    /// For each optional field of JSON.
    pub seen: Vec<Seen>,
}

/// Whether any record had a field. Of two, the later variant counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Seen {
    /// No record had the struct that the field is in.
    #[default]
    NoChance,
    Absent,
    /// There was only a name like its own.
    Alike,
    Present,
}

/// How a message names a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    Lines,
    /// A record's offset is the number of its row, from 0.
    Rows,
    Offsets,
    /// The file is the record.
    None,
}

/// The start of a line.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub line: u64,
}

impl Position {
    pub const FIRST: Self = Self { offset: 0, line: 1 };
}

pub struct InputFile {
    pub input: Arc<Input>,
    pub source: Source,
    pub(super) format: Arc<dyn FileFormat>,
    /// What is still to be undone in the source's bytes.
    pub(super) coding: Coding,
    /// The encoding that the text was written in, for messages.
    pub(super) encoding: Option<&'static encoding_rs::Encoding>,
    /// Where the source starts, which is past the first line for a later piece of a stream.
    pub(super) start: Position,
    /// The compressed or encoded file of whose content this is a piece.
    pub(super) packed: Option<Source>,
    /// Whether it is a piece that [`FileFormat::follow`] has seen.
    pub(super) is_followed: bool,
    /// The line numbers of the offsets that were asked for last.
    counted: Mutex<BTreeMap<u64, u64>>,
}

impl InputFile {
    pub(super) fn new(input: &Arc<Input>, source: Source, format: Arc<dyn FileFormat>) -> Self {
        Self {
            input: input.clone(),
            source,
            format,
            coding: Coding::NONE,
            encoding: None,
            start: Position::FIRST,
            packed: None,
            is_followed: false,
            counted: Mutex::default(),
        }
    }

    /// Whether the reader of `range` sees all records, and so may warn of what none of them has.
    pub(super) fn is_all_in(&self, range: &Range<u64>) -> bool {
        !self.is_followed && *range == (0..self.source.size)
    }

    /// A piece of this file's content, which `source` holds with no coding.
    pub(super) fn piece(&self, source: Source, start: Position) -> Self {
        let packed = (!self.source.is_generated()).then(|| self.source.clone());
        Self { encoding: self.encoding, start, packed, ..Self::new(&self.input, source, self.format.clone()) }
    }

    /// The same piece, read from `source`.
    pub(super) fn with_source(&self, source: Source) -> Self {
        Self { packed: self.packed.clone(), is_followed: self.is_followed, ..self.piece(source, self.start) }
    }

    /// Writes out the bytes of its source.
    pub fn copy_to(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        let copied = std::io::copy(&mut self.source.read(0..self.source.size)?, out);
        copied.map(drop).or_error(ErrorKind::System, || format!("cannot copy {}", self.source.name))
    }

    /// What decides this file's records besides its own bytes: for a piece of a stream, the pieces before it.
    pub fn context(&self) -> String {
        format!("{:?} {} {:?}", self.start, self.format.context(), self.input.options.common)
    }

    /// The content of `range`. A file with a coding can only be read whole.
    pub(super) fn content(&self, range: Range<u64>) -> Result<Bytes> {
        self.coding.reader(self.source.read(range)?).map_err(|cause| self.source.unreadable(cause))
    }

    pub(super) fn blocks(&self, range: Range<u64>, framing: Arc<dyn Framing>) -> Result<Blocks<'static>> {
        let offset = self.start.offset + range.start;
        Ok(Blocks::new(self.content(range)?, offset, framing, self.input.limits.record_size()))
    }

    pub(super) fn stopped(&self, stop: Stop) -> Error {
        match stop {
            Stop::Io(cause) => self.source.unreadable(cause),
            Stop::Oversized(offset, error) => error.within(self.place(offset)),
        }
    }

    /// The file and the line of the record at `offset`, for a message.
    pub fn place(&self, offset: u64) -> String {
        let name = &self.source.name;
        let line = self.line_numbers(&[offset]).ok().and_then(|lines| lines.first().copied());
        match (line, self.format.numbering()) {
            (Some(line), _) => format!("{name}, line {line}"),
            (None, Numbering::Rows) => format!("{name}, row {}", offset + 1),
            (None, Numbering::None) => name.clone(),
            (None, _) => format!("{name}, offset {offset}"),
        }
    }

    /// The line numbers of rising `offsets`; none for a format without lines. They are needed only when something
    /// is wrong, so they are counted then, from the nearest place that was counted before.
    pub fn line_numbers(&self, offsets: &[u64]) -> Result<Vec<u64>> {
        if offsets.is_empty() || self.format.numbering() != Numbering::Lines {
            return Ok(Vec::new());
        }
        let mut at = match self.counted.lock().range(..=offsets[0]).next_back() {
            Some((&offset, &line)) => Position { offset, line },
            None => self.start,
        };
        let mut counter = LineCounter::new(self.content(at.offset - self.start.offset..self.source.size)?);
        let mut numbers = Vec::new();
        for &target in offsets {
            while at.offset < target {
                self.input.stop.check()?;
                let size = (target - at.offset).min(1 << 20);
                at.line += counter.breaks_in(size as usize).map_err(|cause| self.source.unreadable(cause))?;
                at.offset += size;
            }
            numbers.push(at.line);
        }
        if self.coding.is_none() {
            self.counted.lock().insert(at.offset, at.line);
        }
        Ok(numbers)
    }

    /// Whether `bytes` are valid text. What was not valid in the file's own encoding is not valid UTF-8 either.
    #[inline]
    pub(super) fn is_text(&self, bytes: &[u8]) -> bool {
        simdutf8::basic::from_utf8(bytes).is_ok()
    }

    /// Replaces what is invalid in `bytes`, if the user asked for that.
    pub(super) fn repair(&self, bytes: &[u8]) -> Result<String, String> {
        if self.input.options.replace_invalid {
            return Ok(String::from_utf8_lossy(bytes).into());
        }
        let name = self.encoding.unwrap_or(UTF_8).name();
        Err(format!(
            "the text is not valid {name}; name its encoding with --encoding (windows-1252, gbk, …), or use --replace-invalid"
        ))
    }
}
