//! Writes rows that have a rest in a format that has the same columns for all.
//!
//! Each row brings its own, so rows wait in a temporary file until all columns are known. Text has no header, and
//! needs no wait: a column keeps the place that it got in its first row.

mod columns;
mod typed;

use std::io::{BufReader, Error, Read, Result, Seek, Write};

use columns::{Column, Columns};
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use mrhost_base::error::error;
use mrhost_base::types::Type;
use mrhost_base::types::rest::{Kind, Member, Spread};
use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;
use tempfile::SpooledTempFile;
use typed::TypedRows;

use super::render::warn_of_line_breaks;
use super::writer::malformed;
use super::{Layout, Workspace, csv};
use crate::input::Guessed;
use crate::{Codec, Compressor, Format};

/// So many bytes of waiting rows stay in memory.
const IN_MEMORY: usize = 2 << 20;

pub struct Writer<'l, W: Write + Send> {
    table: Table<'l>,
    /// Until the columns are settled: where the rows will go.
    out: Option<W>,
    /// Compressed, since each row has the names of its columns.
    waiting: Option<FrameEncoder<SpooledTempFile>>,
    sink: Option<Sink<'l, W>>,
}

struct Table<'l> {
    layout: &'l Layout,
    workspace: Workspace,
    spread: Spread,
    columns: Columns,
}

enum Sink<'t, W: Write + Send> {
    Lines(Box<Lines<W>>),
    Typed(Box<TypedRows<'t, W>>),
}

struct Lines<W: Write> {
    out: Compressor<W>,
    rendered: Buffer,
    /// How many rows that is.
    pending: u64,
    /// As in [`csv::Line::finish`].
    mark: Option<usize>,
    scratch: Buffer,
}

impl<'l, W: Write + Send> Writer<'l, W> {
    pub fn new(out: W, layout: &'l Layout, workspace: Workspace) -> Self {
        let table = Table { layout, workspace, spread: Spread::default(), columns: Columns::default() };
        Self { table, out: Some(out), waiting: None, sink: None }
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> Result<()> {
        let Self { table, out, waiting, sink } = self;
        let layout = table.layout;
        while !rows.is_empty() {
            let row = take_sized(&mut rows).map_err(malformed)?;
            let is_new = table.spread.open(&layout.columns, row).map_err(malformed)?;
            if is_new && sink.is_some() && layout.format != Format::Text {
                table.columns.place(table.spread.members())?;
            } else if is_new {
                table.columns.widen(table.spread.members(), layout)?;
            }
            table.columns.observe(&table.spread, row, layout);
            if layout.format == Format::Text || layout.has_same_columns {
                if let Some(out) = out.take() {
                    *sink = Some(table.start(out, &[])?);
                }
                sink.as_mut().map_or(Ok(()), |sink| table.pass(sink, row, is_new))?;
            } else {
                let waiting = waiting.get_or_insert_with(|| {
                    let file = tempfile::spooled_tempfile_in(IN_MEMORY, &table.workspace.temp_dir);
                    FrameEncoder::with_frame_info(FrameInfo::new().block_size(BlockSize::Max256KB), file)
                });
                waiting.write_all(&(row.len() as u64).to_le_bytes())?;
                waiting.write_all(row)?;
            }
        }
        Ok(())
    }

    /// About the most that it has held at once.
    pub fn memory(&self) -> usize {
        match &self.sink {
            Some(Sink::Typed(rows)) => rows.out.memory(),
            _ => IN_MEMORY,
        }
    }

    /// `reserve` is told of the memory that the waiting rows take as they are written.
    pub fn finish(self, mut reserve: impl FnMut(usize) -> Result<()>) -> Result<()> {
        let Self { mut table, out, waiting, sink } = self;
        let Some(out) = out else { return sink.map_or(Ok(()), |sink| table.finish(sink)) };
        let layout = table.layout;
        if table.columns.rows == 0 {
            let declared = layout.columns.iter().filter(|field| field.of != Type::Rest);
            let declared = declared
                .map(|field| Member { name: field.name.clone(), kind: Kind::Declared(field.of.clone()) });
            table
                .columns
                .widen(&declared.chain(layout.columns_if_empty.clone()).collect::<Vec<_>>(), layout)?;
        }
        let guessed: Vec<_> = table.columns.all.iter().map(|column| table.guess(column)).collect();
        let mut sink = table.start(out, &guessed)?;
        if let Some(waiting) = waiting {
            let mut file = waiting.finish()?;
            file.rewind()?;
            let mut rows = FrameDecoder::new(BufReader::new(file));
            let (mut length, mut row) = ([0; 8], Vec::new());
            table.spread = Spread::default();
            for number in 0..table.columns.rows {
                rows.read_exact(&mut length)?;
                row.resize(u64::from_le_bytes(length) as usize, 0);
                rows.read_exact(&mut row)?;
                let is_new = table.spread.open(&layout.columns, &row).map_err(malformed)?;
                if is_new {
                    table.columns.place(table.spread.members())?;
                }
                table.pass(&mut sink, &row, is_new)?;
                if number % 256 == 0 {
                    table.workspace.control.stop.check().map_err(Error::other)?;
                    reserve(if let Sink::Typed(rows) = &sink { rows.out.memory() } else { 0 })?;
                }
            }
        }
        table.finish(sink)
    }
}

impl<'l> Table<'l> {
    /// The guessed type of a column, if it is not just text.
    fn guess(&self, column: &Column) -> Option<Guessed> {
        self.layout.guessing.as_ref().filter(|_| column.is_untyped())?;
        let guessed = column.guess.fitting(&column.name, self.columns.rows, None)?;
        (!guessed.column.data_type().is_string()).then_some(guessed)
    }

    fn start<'t, W: Write + Send>(&self, out: W, guessed: &'t [Option<Guessed>]) -> Result<Sink<'t, W>>
    where
        'l: 't,
    {
        let Self { layout, columns, .. } = self;
        if columns.all.is_empty() && columns.rows > 0 && layout.format != Format::Text {
            let cause = if layout.is_partitioned() {
                "--partition-by must leave a column for the files"
            } else {
                "a table needs a column"
            };
            return Err(Error::other(error!(
                Input,
                "{cause}, but the rows have none; --output-format jsonl needs none"
            )));
        }
        if layout.format.takes_batches() {
            return Ok(Sink::Typed(TypedRows::new(out, columns, guessed, layout)?.into()));
        }
        let mut rendered = Buffer::new();
        if layout.format != Format::Text && !columns.all.is_empty() {
            csv::write_header(layout.format, columns.all.iter().map(|column| &*column.name), &mut rendered);
        }
        let out = Compressor::new(layout.codec.unwrap_or(Codec::None), out)?;
        let mark = layout.empty_row_mark(columns.all.iter().map(Column::is_text));
        Ok(Sink::Lines(Lines { out, rendered, pending: 0, mark, scratch: Buffer::new() }.into()))
    }

    /// Writes the row that was opened last. It `is_new` if its members differ from those of the row before.
    fn pass<W: Write + Send>(&self, sink: &mut Sink<W>, row: &[u8], is_new: bool) -> Result<()> {
        let Self { layout, spread, columns, workspace } = self;
        // A column that the row lacks takes room too.
        let gaps = columns.all.len() - spread.members().len();
        if gaps > row.len() {
            workspace.control.quotas.emit(gaps as u64).map_err(Error::other)?;
        }
        let lines = match sink {
            Sink::Lines(lines) => lines,
            Sink::Typed(rows) => {
                if is_new {
                    rows.expect(spread, &columns.places)?;
                }
                return rows.row(spread, &columns.places, row);
            }
        };
        let Lines { rendered, scratch, mark, .. } = &mut **lines;
        let cells = columns.places.iter().map(|place| place.map(|member| spread.get(member, row)));
        if layout.format == Format::Text {
            for (number, cell) in cells.enumerate() {
                rendered.put_first([b'\t'], number.min(1));
                cell.map_or(Ok(()), |(kind, value)| kind.write_cell(value, rendered)).map_err(malformed)?;
            }
            rendered.push(b'\n');
        } else {
            let mut line = csv::Line::new(layout.format, rendered);
            for cell in cells {
                match cell {
                    Some((kind, value)) => line.member(kind, value, scratch).map_err(malformed)?,
                    None => line.end_cell(),
                }
            }
            line.finish(*mark);
        }
        lines.pending += 1;
        if lines.rendered.len() >= 256 << 10 { self.flush(lines) } else { Ok(()) }
    }

    fn flush<W: Write>(&self, lines: &mut Lines<W>) -> Result<()> {
        if self.layout.format == Format::Text {
            warn_of_line_breaks(&lines.rendered, lines.pending, &self.workspace.control);
        }
        lines.out.write(&lines.rendered)?;
        lines.rendered.clear();
        lines.pending = 0;
        Ok(())
    }

    fn finish<W: Write + Send>(&self, sink: Sink<W>) -> Result<()> {
        match sink {
            Sink::Lines(mut lines) => self.flush(&mut lines).and_then(|()| lines.out.finish()),
            Sink::Typed(mut rows) => rows.flush().and_then(|()| rows.out.finish()),
        }
    }
}
