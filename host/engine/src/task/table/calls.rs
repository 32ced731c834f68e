//! Calls a function of a plugin, for a chunk of rows at a time. All functions of a plugin share one instance.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Seek, Write};

use arrow::array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use arrow::ipc::writer::StreamWriter;
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, shortened};
use mrhost_base::limits::oversized;
use mrhost_formats::columns::conform;
use mrhost_formats::input::{Batch, Conversion, Input, InputOptions};
use mrhost_guests::guest::{Assignment, Blame, Call as Export, Fault, Guest, Io, Role, RoleKind};
use mrhost_tables::Frame;
use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;
use tempfile::SpooledTempFile;

use super::results::Results;
use crate::plan::table::{Call, CallKind, stored_type};
use crate::task::{BadRecord, MapSplit, Round, Tally, deliver, random};

/// A function of rows gets so many at a time, or fewer if they are large.
const CHUNK_ROWS: usize = 4096;
/// So many bytes of what a call emits stay in memory.
const IN_MEMORY: usize = 4 << 20;

/// The running instances of a task.
pub struct Guests<'g> {
    round: &'g Round<'g>,
    running: Vec<Option<Guest<'g>>>,
    file: String,
    part: u64,
    /// Counts the rows of the split that functions have been given.
    given: u64,
}

impl<'g> Guests<'g> {
    pub fn new(round: &'g Round<'g>) -> Self {
        Self {
            round,
            running: round.stage.functions.iter().map(|_| None).collect(),
            file: String::new(),
            part: 0,
            given: 0,
        }
    }

    pub fn begin(&mut self, piece: &MapSplit) {
        let file = &piece.split.file;
        self.file = if file.input.earns_quota { file.source.name.clone() } else { "a table".into() };
        self.part = piece.part as u64;
    }

    /// What they have grown by since they started.
    pub fn memory(&self) -> usize {
        let all = self.running.iter().zip(&self.round.stage.functions);
        all.filter_map(|(guest, role)| Some(guest.as_ref()?.memory().saturating_sub(role.memory) as usize))
            .sum()
    }

    /// Has a function read all of `io`. An instance that fails is gone.
    pub fn run(&mut self, call: &Call, seed: u64, io: &mut dyn Io, tally: &mut Tally) -> Result<(), Fault> {
        let (place, role) = self.role_of(call)?;
        let mut assignment = Assignment::new(RoleKind::Mapper, seed)
            .with("function", call.number)
            .with("takes", serde_json::json!(call.takes));
        if let Some(gives) = &call.gives {
            assignment = assignment.with("gives", serde_json::json!(gives));
        }
        let mut guest = match self.running[place].take() {
            Some(guest) => guest.reassigned(assignment),
            None => Guest::start(role, &self.round.surroundings, assignment)?,
        };
        let outcome = guest.call(Export::Run, io);
        let mut notes = guest.take_notes();
        if outcome.is_err() {
            notes.counters.clear();
        }
        tally.note(RoleKind::Mapper, notes, self.round.control())?;
        self.running[place] = outcome.is_ok().then_some(guest);
        outcome
    }

    fn role_of(&self, call: &Call) -> Result<(usize, &'g Role)> {
        let mut roles = self.round.stage.functions.iter().enumerate();
        let found = roles.find(|(_, role)| role.path.as_os_str() == call.code.name().as_str());
        found.ok_or_else(|| error!(System, "the code of `{}` is not loaded", call.name))
    }
}

/// One step that calls a function.
pub struct Caller<'c> {
    call: &'c Call,
    round: &'c Round<'c>,
    conversion: Conversion,
    batch: Batch,
    /// The rows that wait for their chunk to fill, and their bytes.
    waiting: Vec<Frame>,
    rows: usize,
    bytes: usize,
    /// Follows from all rows so far.
    seed: u64,
}

impl<'c> Caller<'c> {
    pub fn new(call: &'c Call, round: &'c Round<'c>) -> Result<Self> {
        let columns = call.inputs.iter().map(|column| column.field.clone()).collect();
        let input = Input::new(stored_type(&call.takes), InputOptions::default(), round.control());
        let conversion = Conversion::new(columns, input, &format!("a row for `{}`", call.name))?;
        let mut batch = Batch::default();
        batch.wishes.columns = call.takes_columns;
        Ok(Self { call, round, conversion, batch, waiting: Vec::new(), rows: 0, bytes: 0, seed: 0 })
    }

    fn chunk_rows(&self) -> usize {
        if let CallKind::Batches { size, .. } = self.call.kind { size } else { CHUNK_ROWS }
    }

    pub fn gather(&mut self, frame: Frame) -> Result<()> {
        self.rows += frame.rows;
        self.bytes += frame.size();
        // What a filter has left of many frames must not keep all of those in memory.
        self.waiting.push(if 4 * frame.rows < self.chunk_rows() && self.bytes < Frame::BYTES {
            frame.compacted()?
        } else {
            frame
        });
        Ok(())
    }

    /// The next rows for the function. Only at the end of a split, or if they are large, are those fewer than a chunk.
    pub fn next_chunk(&mut self, is_last: bool) -> Result<Option<Frame>> {
        let most = self.round.control().limits.expanded_size();
        let is_large = match self.call.kind {
            CallKind::Batches { .. } if self.bytes > most && self.rows <= self.chunk_rows() => {
                return Err(error!(
                    Limit,
                    "a batch for `{}` is too large; give it a smaller size", self.call.name
                ));
            }
            CallKind::Batches { .. } => false,
            _ => self.bytes >= Frame::BYTES,
        };
        if self.rows == 0 || (self.rows < self.chunk_rows() && !is_last && !is_large) {
            self.seed = if is_last { 0 } else { self.seed };
            return Ok(None);
        }
        let all = if self.waiting.len() == 1 {
            self.waiting.remove(0)
        } else {
            Frame::concat(&std::mem::take(&mut self.waiting))?
        };
        let mut chunk = all.slice(0, self.chunk_rows().min(all.rows));
        while is_large && chunk.rows > 1 && chunk.size() > 2 * Frame::BYTES {
            [chunk, _] = chunk.halves();
        }
        (self.rows, self.bytes) = (0, 0);
        if chunk.rows < all.rows {
            let left = all.slice(chunk.rows, all.rows - chunk.rows);
            (self.rows, self.bytes) = (left.rows, left.size());
            self.waiting.push(left);
        }
        Ok(Some(chunk))
    }

    pub fn call(&mut self, chunk: Frame, guests: &mut Guests<'c>, tally: &mut Tally) -> Result<Answers<'c>> {
        let mut emitted = tempfile::spooled_tempfile_in(IN_MEMORY, self.round.store.folder());
        let mut rejected = BTreeMap::new();
        self.try_rows(&chunk, 0, (&mut emitted, &mut rejected), guests, tally)?;
        let mut is_kept = vec![true; chunk.rows];
        for (row, cause) in rejected {
            is_kept[row] = false;
            let (record, offset) = (self.shown(&chunk.slice(row, 1))?, guests.given + row as u64);
            let bad = BadRecord { task: 0, file: guests.file.clone(), line: None, offset, cause, record };
            self.round.control().quotas.skip_bad_record(|| bad.error(&format!("a row of {}", bad.file)))?;
            tally.counters.bad_records += 1;
            tally.bad.push(bad);
        }
        guests.given += chunk.rows as u64;
        let is_beside = matches!(self.call.kind, CallKind::Column) && self.call.gives.is_some();
        let beside = is_beside.then(|| chunk.filter(&BooleanArray::from(is_kept))).transpose()?;
        emitted.rewind().or_error(ErrorKind::System, cannot_keep)?;
        let results = Results::new(self.call, self.round.control());
        Ok(Answers {
            call: self.call,
            emitted: BufReader::new(emitted),
            batch: Vec::new(),
            done: 0,
            results,
            beside,
        })
    }

    /// Calls the function for `rows`, which start at `first` in their chunk. A trap does not say which row caused it,
    /// so then each half is tried, and after a timeout each row.
    fn try_rows(
        &mut self,
        rows: &Frame,
        first: usize,
        (emitted, rejected): (&mut SpooledTempFile, &mut BTreeMap<usize, Error>),
        guests: &mut Guests<'c>,
        tally: &mut Tally,
    ) -> Result<()> {
        let batches = self.batches(rows)?;
        if guests.role_of(self.call)?.1.draws_random {
            let hashes = batches.iter().map(|(bytes, _)| random::number(blake3::hash(bytes)));
            self.seed = random::mix(
                &hashes.chain([self.seed, guests.part, self.call.number.into()]).collect::<Vec<_>>(),
            );
        }
        let start = emitted.stream_position().or_error(ErrorKind::System, cannot_keep)?;
        let most = self.round.control().limits.record_size();
        let mut io = ChunkIo { batches, current: (Buffer::new(), 0..0), emitted, rejected: Vec::new(), most };
        let outcome = guests.run(self.call, self.seed, &mut io, tally);
        let name = &self.call.name;
        let Err(Fault { error, blame }) = outcome else {
            rejected.extend(
                io.rejected
                    .into_iter()
                    .map(|(row, why)| (first + row, error!(Plugin, "`{name}` failed: {why}"))),
            );
            return Ok(());
        };
        let step = match (blame, rows.rows) {
            (Blame::Elsewhere, _) => return Err(error),
            _ if matches!(self.call.kind, CallKind::Batches { .. }) => {
                return Err(error.note(format_args!("in `{name}`")));
            }
            (Blame::Trap, 1) => 0,
            (Blame::Trap, count) => count.div_ceil(2),
            (Blame::Timeout, 2..) => 1,
            _ => {
                return Err(error.note(format_args!(
                    "in `{name}`, at the row {}",
                    mrhost_base::error::excerpt(self.shown(rows)?)
                )));
            }
        };
        emitted
            .set_len(start)
            .and_then(|()| emitted.seek(std::io::SeekFrom::Start(start)))
            .or_error(ErrorKind::System, cannot_keep)?;
        if step == 0 {
            rejected.insert(first, error.note(format_args!("in `{name}`")));
            return Ok(());
        }
        for start in (0..rows.rows).step_by(step) {
            // The job ends at these, so there is no need to find the others.
            if rejected.len() as u64 <= self.round.control().limits.max_bad_records {
                self.try_rows(
                    &rows.slice(start, step.min(rows.rows - start)),
                    first + start,
                    (emitted, rejected),
                    guests,
                    tally,
                )?;
            }
        }
        Ok(())
    }

    /// `rows` as the function reads them, each batch with the places of its rows.
    fn batches(&mut self, rows: &Frame) -> Result<VecDeque<(Buffer, std::ops::Range<usize>)>> {
        let mut batches = VecDeque::new();
        if let CallKind::Batches { is_arrow: true, .. } = self.call.kind {
            let stream =
                self.arrow_stream(rows).or_error(ErrorKind::Input, || "cannot make an Arrow batch")?;
            return Ok([(stream, 0..rows.rows)].into());
        }
        self.conversion.convert(rows.select(&self.call.inputs), rows.rows, &mut self.batch, |batch| {
            let mut bytes = Buffer::new();
            deliver::batch(None, batch, 0..batch.len(), &mut bytes)?;
            batches.push_back((bytes, batch.base as usize..batch.base as usize + batch.len()));
            Ok(())
        })?;
        Ok(batches)
    }

    fn arrow_stream(&self, rows: &Frame) -> arrow::error::Result<Buffer> {
        let columns = &self.call.inputs;
        let schema = Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>());
        let arrays = columns.iter().map(|column| conform(&rows.arrays[&column.id], column.field.data_type()));
        let options = RecordBatchOptions::new().with_row_count(Some(rows.rows));
        let mut stream = StreamWriter::try_new(Buffer::new(), &schema)?;
        stream.write(&RecordBatch::try_new_with_options(
            schema.into(),
            arrays.collect::<Result<_, _>>()?,
            &options,
        )?)?;
        stream.into_inner()
    }

    /// What the function got of the first row of `rows`, as JSON.
    fn shown(&self, rows: &Frame) -> Result<Vec<u8>> {
        let mut shown = Vec::new();
        self.conversion.convert(
            rows.slice(0, 1).select(&self.call.inputs),
            1,
            &mut Batch::default(),
            |batch| {
                shown = batch.original(0, &stored_type(&self.call.takes));
                Ok(())
            },
        )?;
        Ok(shown)
    }
}

/// A function's only named output is for its SDK to say that a result is of the wrong type, which is no row's fault.
pub fn check_output(output: &str, message: &[u8]) -> Result<(), Fault> {
    match output {
        "" => Ok(()),
        "misfit" => Err(error!(Plugin, "{}", shortened(message, 1000)).into()),
        _ => Err(Fault::rule("a function has no named outputs")),
    }
}

fn cannot_keep() -> &'static str {
    "cannot keep the results of a function"
}

struct ChunkIo<'i> {
    batches: VecDeque<(Buffer, std::ops::Range<usize>)>,
    current: (Buffer, std::ops::Range<usize>),
    /// Each batch after its length.
    emitted: &'i mut SpooledTempFile,
    rejected: Vec<(usize, String)>,
    most: usize,
}

impl Io for ChunkIo<'_> {
    fn read(&mut self) -> Result<&[u8], Fault> {
        self.current = self.batches.pop_front().unwrap_or_default();
        Ok(&self.current.0)
    }

    fn emit(&mut self, output: &str, batch: &[u8]) -> Result<(), Fault> {
        check_output(output, batch)?;
        if batch.len() > self.most + (1 << 20) {
            return Err(Fault::broke(oversized(self.most)));
        }
        let written =
            self.emitted.write_all(&batch.len().to_le_bytes()).and_then(|()| self.emitted.write_all(batch));
        Ok(written.or_error(ErrorKind::System, cannot_keep)?)
    }

    fn stores(&self) -> bool {
        false
    }

    fn reject(&mut self, index: u32, message: String) -> Result<(), Fault> {
        let row = self
            .current
            .1
            .clone()
            .nth(index as usize)
            .filter(|&row| self.rejected.last().is_none_or(|(last, _)| *last < row));
        self.rejected.push((
            row.ok_or_else(|| Fault::rule("it rejected a row that is not next in its batch"))?,
            message,
        ));
        Ok(())
    }
}

/// What a function has emitted for a chunk.
pub struct Answers<'a> {
    call: &'a Call,
    emitted: BufReader<SpooledTempFile>,
    /// The batch that is being taken apart, and how much of it is done.
    batch: Vec<u8>,
    done: usize,
    results: Results<'a>,
    /// The rows that still wait for their results, if it makes a column.
    beside: Option<Frame>,
}

impl Answers<'_> {
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        let is_arrow =
            matches!(self.call.kind, CallKind::Batches { is_arrow: true, .. }) && self.call.gives.is_some();
        while !self.results.is_full()
            && (self.done < self.batch.len() || self.next_batch().or_error(ErrorKind::System, cannot_keep)?)
        {
            let mut values = &self.batch[self.done..];
            let value = take_sized(&mut values)?;
            self.done = self.batch.len() - values.len();
            if is_arrow {
                return self.results.of_stream(value).map(Some);
            }
            self.results.push(value)?;
        }
        let mut frame = self.results.take()?;
        if let Some(rows) = &mut self.beside {
            if frame.rows > rows.rows || (frame.rows == 0 && rows.rows > 0) {
                return Err(error!(Plugin, "`{}` did not give one result for each row", self.call.name));
            }
            frame.arrays.extend(rows.slice(0, frame.rows).arrays);
            *rows = rows.slice(frame.rows, rows.rows - frame.rows);
        }
        Ok(Some(frame).filter(|frame| frame.rows > 0))
    }

    fn next_batch(&mut self) -> std::io::Result<bool> {
        if self.emitted.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let mut length = [0; size_of::<usize>()];
        self.emitted.read_exact(&mut length)?;
        self.batch.resize(usize::from_le_bytes(length), 0);
        self.done = 0;
        self.emitted.read_exact(&mut self.batch).map(|()| true)
    }
}
