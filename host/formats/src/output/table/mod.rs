//! Writes rows that have a rest as CSV or Parquet.
//!
//! Both name their columns once, while each row brings its own. So the first rows are held back, and the table gets
//! all the columns that those have.

mod columns;
mod typed;

use std::io::{Result, Write};

use columns::Columns;
use mrhost_wire::Buffer;
use mrhost_wire::batch::{take_sized, write_sized};

use super::writer::malformed;
use super::{Layout, csv, parquet};
use crate::{Codec, Compressor, Format};
use mrhost_base::types::rest::Spread;

/// How many bytes of rows settle the columns.
const HELD_BACK: usize = 4 << 20;

pub struct Writer<'l, W: Write + Send> {
    layout: &'l Layout,
    spread: Spread,
    columns: Columns,
    /// Until the columns are settled: the rows so far, and where they will go.
    held: Buffer,
    out: Option<W>,
    sink: Option<Sink<W>>,
    rendered: Buffer,
    scratch: Buffer,
}

enum Sink<W: Write + Send> {
    Csv(Compressor<W>),
    Parquet(parquet::Writer<W>),
}

impl<'l, W: Write + Send> Writer<'l, W> {
    pub fn new(out: W, layout: &'l Layout) -> Self {
        Self {
            layout,
            spread: Spread::default(),
            columns: Columns::new(&layout.columns),
            held: Buffer::new(),
            out: Some(out),
            sink: None,
            rendered: Buffer::new(),
            scratch: Buffer::new(),
        }
    }

    /// Appends rows, each after its length.
    pub fn write(&mut self, mut rows: &[u8]) -> Result<()> {
        while !rows.is_empty() {
            let row = take_sized(&mut rows).map_err(malformed)?;
            if self.sink.is_some() { self.pass(row)? } else { self.hold(row)? }
        }
        Ok(())
    }

    /// About the most that it has held at once.
    pub fn memory(&self) -> usize {
        match &self.sink {
            Some(Sink::Parquet(writer)) => writer.memory(),
            _ => self.held.len(),
        }
    }

    fn hold(&mut self, row: &[u8]) -> Result<()> {
        if self.spread.open(&self.layout.columns, row).map_err(malformed)? {
            self.columns.widen(self.spread.members())?;
        }
        self.columns.observe(&self.spread, row);
        write_sized(&mut self.held, |out| out.put(row));
        if self.held.len() >= HELD_BACK { self.settle() } else { Ok(()) }
    }

    fn settle(&mut self) -> Result<()> {
        let Some(out) = self.out.take() else { return Ok(()) };
        self.columns.settle();
        let Layout { format, codec, .. } = *self.layout;
        self.sink = Some(if format == Format::Parquet {
            Sink::Parquet(parquet::Writer::new(out, &typed::columns(&self.columns.all), codec)?)
        } else {
            if !self.columns.all.is_empty() {
                csv::write_header(
                    format,
                    self.columns.all.iter().map(|column| &*column.name),
                    &mut self.rendered,
                );
            }
            Sink::Csv(Compressor::new(codec.unwrap_or(Codec::None), out)?)
        });
        self.spread = Spread::default();
        let held = std::mem::take(&mut self.held);
        self.write(&held)
    }

    fn pass(&mut self, row: &[u8]) -> Result<()> {
        let Self { layout, spread, columns, rendered, scratch, .. } = self;
        if spread.open(&layout.columns, row).map_err(malformed)? {
            columns.place(spread.members())?;
        }
        let cells = columns.places.iter().map(|place| place.map(|member| spread.get(member, row)));
        match &mut self.sink {
            Some(Sink::Parquet(writer)) => {
                rendered.clear();
                for (column, cell) in columns.all.iter().zip(cells) {
                    typed::write(column, cell, scratch, rendered)?;
                }
                writer.row(rendered)
            }
            Some(Sink::Csv(out)) => {
                let mut line = csv::Line::new(layout.format, rendered);
                for cell in cells {
                    match cell {
                        Some((kind, value)) => line.member(kind, value, scratch).map_err(malformed)?,
                        None => line.end_cell(),
                    }
                }
                line.finish();
                if rendered.len() >= 256 << 10 {
                    out.write(rendered)?;
                    rendered.clear();
                }
                Ok(())
            }
            None => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.settle()?;
        match self.sink {
            Some(Sink::Csv(mut out)) => out.write(&self.rendered).and_then(|()| out.finish()),
            Some(Sink::Parquet(writer)) => writer.finish(),
            None => Ok(()),
        }
    }
}
