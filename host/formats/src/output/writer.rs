//! Writes rendered pairs to one file.

use std::io::Write;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use mrhost_wire::{Buffer, Malformed};

use super::batches::BatchWriter;
use super::{Layout, Workspace, csv, sequence, table};
use crate::columns::Builders;
use crate::{Codec, Compressor, Format, records};
use mrhost_base::error::{Error, Result, error, fail};
use mrhost_base::memory::Reservation;

type Out<'w> = &'w mut (dyn Write + Send);

pub struct Writer<'w> {
    name: &'w str,
    kind: Kind<'w>,
    reserved: Option<Reservation>,
}

enum Kind<'w> {
    Stream(Box<Compressor<Out<'w>>>),
    Batches(Box<(BatchWriter<Out<'w>>, Builders)>),
    Table(Box<table::Writer<'w, Out<'w>>>),
    Sequence(sequence::Writer<'w, Out<'w>>),
    Records(records::Writer<Out<'w>>),
}

pub(super) fn unwritable(name: &str, cause: std::io::Error) -> Error {
    if cause.kind() == std::io::ErrorKind::BrokenPipe {
        return Error::broken_pipe();
    }
    cause.downcast().unwrap_or_else(|cause| error!(System, "cannot write {name}: {cause}"))
}

/// A row that a writer cannot decode, as the error of a write.
pub(super) fn malformed(cause: Malformed) -> std::io::Error {
    std::io::Error::other(Error::from(cause))
}

fn reserve(reserved: &mut Option<Reservation>, memory: usize) -> Result<()> {
    reserved.as_mut().map_or(Ok(()), |reserved| reserved.resize(memory).map(drop))
}

impl<'w> Writer<'w> {
    /// Starts a file that messages call `name`.
    pub fn new(layout: &'w Layout, name: &'w str, out: Out<'w>, workspace: &Workspace) -> Result<Self> {
        let codec = layout.codec.unwrap_or(Codec::None);
        let kind = match layout.format {
            format if layout.has_rest && (format.has_columns() || format == Format::Text) => {
                Ok(Kind::Table(table::Writer::new(out, layout, workspace.clone()).into()))
            }
            format if format.takes_batches() => {
                let columns: Vec<_> =
                    layout.columns.iter().map(|field| layout.column(&field.name, &field.of)).collect();
                let writer = BatchWriter::new(out, Schema::new(columns).into(), layout);
                writer.map(|writer| Kind::Batches((writer, Builders::new(&layout.columns)).into()))
            }
            Format::Sequence => sequence::Writer::new(out, &layout.pair, codec).map(Kind::Sequence),
            Format::Records => records::Writer::new(out, &layout.pair, codec).map(Kind::Records),
            _ => Compressor::new(codec, out).map(Box::new).map(Kind::Stream),
        };
        let kind = kind.map_err(|cause| unwritable(name, cause))?;
        let mut writer = Self { name, kind, reserved: workspace.pool.as_ref().map(Reservation::empty) };
        if matches!(layout.format, Format::Csv | Format::Tsv | Format::Excel) && !layout.learns_columns() {
            let mut header = Buffer::new();
            csv::write_header(layout.format, layout.columns.iter().map(|column| &*column.name), &mut header);
            writer.write(&header)?;
        }
        Ok(writer)
    }

    pub fn write(&mut self, rendered: &[u8]) -> Result<()> {
        match &mut self.kind {
            Kind::Stream(writer) => writer.write(rendered),
            Kind::Batches(both) => both.0.write_rows(&mut both.1, rendered),
            Kind::Table(writer) => writer.write(rendered),
            Kind::Sequence(writer) => writer.write(rendered),
            Kind::Records(writer) => writer.write(rendered),
        }
        .map_err(|cause| unwritable(self.name, cause))?;
        let memory = match &self.kind {
            Kind::Batches(both) => both.0.memory(),
            Kind::Table(writer) => writer.memory(),
            _ => return Ok(()),
        };
        reserve(&mut self.reserved, memory)
    }

    /// Appends an array for each column of a layout that [`Layout::takes_columns`].
    pub fn write_columns(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        let Kind::Batches(both) = &mut self.kind else { fail!(System, "{} takes no columns", self.name) };
        both.0.write_conformed(arrays).map_err(|cause| unwritable(self.name, cause))?;
        reserve(&mut self.reserved, both.0.memory())
    }

    pub fn finish(mut self) -> Result<()> {
        match self.kind {
            Kind::Stream(writer) => writer.finish(),
            Kind::Batches(mut both) => both.0.flush(&mut both.1).and_then(|()| both.0.finish()),
            Kind::Table(writer) => {
                writer.finish(|memory| reserve(&mut self.reserved, memory).map_err(std::io::Error::other))
            }
            Kind::Sequence(writer) => writer.finish(),
            Kind::Records(writer) => writer.finish(),
        }
        .map_err(|cause| unwritable(self.name, cause))
    }
}
