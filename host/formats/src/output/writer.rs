//! Writes rendered pairs to one file.

use std::io::Write;
use std::sync::Arc;

use mrhost_wire::{Buffer, Malformed};

use super::{Layout, csv, parquet, sequence, table};
use crate::{Codec, Compressor, Format, records};
use mrhost_base::error::{Error, Result, error};
use mrhost_base::memory::{Pool, Reservation};
use mrhost_base::types::Field;

type Out<'w> = &'w mut (dyn Write + Send);

pub struct Writer<'w> {
    name: &'w str,
    kind: Kind<'w>,
    reserved: Option<Reservation>,
}

enum Kind<'w> {
    Stream(Box<Compressor<Out<'w>>>),
    Parquet(Box<parquet::Writer<Out<'w>>>),
    Table(Box<table::Writer<'w, Out<'w>>>),
    Sequence(sequence::Writer<'w, Out<'w>>),
    Records(records::Writer<Out<'w>>),
}

fn unwritable(name: &str, cause: std::io::Error) -> Error {
    if cause.kind() == std::io::ErrorKind::BrokenPipe {
        return Error::broken_pipe();
    }
    cause.downcast().unwrap_or_else(|cause| error!(System, "cannot write {name}: {cause}"))
}

/// A row that a writer cannot decode, as the error of a write.
pub(super) fn malformed(cause: Malformed) -> std::io::Error {
    std::io::Error::other(Error::from(cause))
}

impl<'w> Writer<'w> {
    /// Starts a file that messages call `name`.
    pub fn new(layout: &'w Layout, name: &'w str, out: Out<'w>) -> Result<Self> {
        let codec = layout.codec.unwrap_or(Codec::None);
        let kind = match layout.format {
            _ if layout.learns_columns() => Ok(Kind::Table(table::Writer::new(out, layout).into())),
            Format::Parquet => {
                let plain = |field: &Field| parquet::Column {
                    name: field.name.clone(),
                    of: field.of.clone(),
                    stored: Vec::new(),
                };
                let columns: Vec<_> = layout.columns.iter().map(plain).collect();
                parquet::Writer::new(out, &columns, layout.codec).map(Box::new).map(Kind::Parquet)
            }
            Format::Sequence => sequence::Writer::new(out, &layout.pair, codec).map(Kind::Sequence),
            Format::Records => records::Writer::new(out, &layout.pair, codec).map(Kind::Records),
            _ => Compressor::new(codec, out).map(Box::new).map(Kind::Stream),
        };
        let kind = kind.map_err(|cause| unwritable(name, cause))?;
        let mut writer = Self { name, kind, reserved: None };
        if matches!(layout.format, Format::Csv | Format::Tsv | Format::Excel) && !layout.learns_columns() {
            let mut header = Buffer::new();
            csv::write_header(layout.format, layout.columns.iter().map(|column| &*column.name), &mut header);
            writer.write(&header)?;
        }
        Ok(writer)
    }

    /// From now on, what it holds back counts against `pool`.
    pub fn reserve_from(&mut self, pool: &Arc<Pool>) {
        self.reserved = Some(Reservation::empty(pool));
    }

    pub fn write(&mut self, rendered: &[u8]) -> Result<()> {
        match &mut self.kind {
            Kind::Stream(writer) => writer.write(rendered),
            Kind::Parquet(writer) => writer.write(rendered),
            Kind::Table(writer) => writer.write(rendered),
            Kind::Sequence(writer) => writer.write(rendered),
            Kind::Records(writer) => writer.write(rendered),
        }
        .map_err(|cause| unwritable(self.name, cause))?;
        let memory = match &self.kind {
            Kind::Parquet(writer) => writer.memory(),
            Kind::Table(writer) => writer.memory(),
            _ => return Ok(()),
        };
        if let Some(reserved) = &mut self.reserved {
            reserved.resize(memory)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.kind {
            Kind::Stream(writer) => writer.finish(),
            Kind::Parquet(writer) => writer.finish(),
            Kind::Table(writer) => writer.finish(),
            Kind::Sequence(writer) => writer.finish(),
            Kind::Records(writer) => writer.finish(),
        }
        .map_err(|cause| unwritable(self.name, cause))
    }
}
