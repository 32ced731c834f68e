//! The contract's side of a Streaming role: the pairs that it is given, and those that it emits.

use mrhost_wire::batch::{self, put_pair, take_group_entry, take_records, take_sized};
use mrhost_wire::{Buffer, Decoded};

use super::fields::KeyFields;
use super::order::{put_ranked, unranked};
use super::protocol::{InputFormat, OutputFormat, Protocol};
use crate::guest::{Fault, Io, Session};
use mrhost_base::types::{Pair, Type};

/// Calls `each` with the key and value that Hadoop's input format makes of each record of a mapper's batch.
#[inline]
pub fn each_record(
    protocol: &Protocol,
    batch: &[u8],
    mut each: impl FnMut(&[u8], &[u8]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let (base, data, entries) = take_records(batch)?;
    let mut digits = itoa::Buffer::new();
    for entry in entries {
        let mut record = &data[entry.range()];
        let (key, value) = match &protocol.input_format {
            InputFormat::Text if protocol.ignores_key => (&[][..], record),
            InputFormat::Text | InputFormat::NLine(_) => {
                (digits.format(base + u64::from(entry.offset)).as_bytes(), record)
            }
            InputFormat::Whole => (&[][..], record),
            InputFormat::KeyValue(cut) => cut.apply(record),
            InputFormat::Sequence => (take_sized(&mut record)?, take_sized(&mut record)?),
        };
        each(key, value)?;
    }
    Ok(())
}

pub enum GroupEntry<'b> {
    Start,
    Value(&'b [u8]),
    End,
}

/// Reads a reducer's batches.
pub struct Groups {
    is_ranked: bool,
    is_open: bool,
    key: Vec<u8>,
}

impl Groups {
    pub fn new(protocol: &Protocol) -> Self {
        Self { is_ranked: protocol.comparator.is_some(), is_open: false, key: Vec::new() }
    }

    /// The key of the group that was opened last.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// Takes an entry off the front of a batch.
    #[inline]
    pub fn take<'b>(&mut self, batch: &mut &'b [u8]) -> Decoded<GroupEntry<'b>> {
        let entry = take_group_entry(batch)?;
        let was_open = std::mem::replace(&mut self.is_open, entry.is_some());
        Ok(match entry {
            None => GroupEntry::End,
            Some(value) if was_open => GroupEntry::Value(value),
            Some(key) => {
                self.key.clear();
                self.key.extend(if self.is_ranked { unranked(key) } else { key });
                GroupEntry::Start
            }
        })
    }
}

/// What an emitted pair looks like.
#[derive(Clone, Copy)]
pub enum Form<'p> {
    Bytes,
    Text,
    /// With the comparator's order in its key.
    Ranked(&'p KeyFields),
    /// One line, with this separator.
    Joined(&'p str),
}

impl<'p> Form<'p> {
    pub fn shuffled(protocol: &'p Protocol) -> Self {
        protocol.comparator.as_ref().map_or(Self::Bytes, Self::Ranked)
    }

    pub fn written(protocol: &'p Protocol) -> Self {
        match &protocol.output_format {
            OutputFormat::Text(separator) if separator == "\t" => Self::Bytes,
            OutputFormat::Text(separator) => Self::Joined(separator),
            OutputFormat::Sequence => Self::Text,
        }
    }

    pub fn types(self) -> Pair {
        match self {
            Self::Bytes | Self::Ranked(_) => Pair { key: Type::Bytes, value: Type::Bytes },
            Self::Text => Pair { key: Type::Text, value: Type::Text },
            Self::Joined(_) => Pair { key: Type::Bytes, value: Type::Unit },
        }
    }
}

/// Gathers pairs into batches.
pub struct Emitter<'p> {
    form: Form<'p>,
    batch: Buffer,
    key: Buffer,
    rank: Buffer,
}

impl<'p> Emitter<'p> {
    pub fn new(form: Form<'p>) -> Self {
        Self { form, batch: Buffer::new(), key: Buffer::new(), rank: Buffer::new() }
    }

    /// Adds a pair, and emits the batch if that fills it.
    #[inline]
    pub fn emit(
        &mut self,
        session: &mut Session,
        io: &mut dyn Io,
        key: &[u8],
        value: &[u8],
    ) -> Result<(), Fault> {
        self.key.clear();
        match self.form {
            Form::Bytes | Form::Text => put_pair(&mut self.batch, key, value),
            Form::Ranked(comparator) => {
                put_ranked(comparator, key, &mut self.rank, &mut self.key);
                put_pair(&mut self.batch, &self.key, value);
            }
            Form::Joined(separator) => {
                [key, separator.as_bytes(), value].iter().for_each(|part| self.key.put(part));
                put_pair(&mut self.batch, &self.key, &[]);
            }
        }
        if self.batch.len() < batch::SIZE { Ok(()) } else { self.flush(session, io) }
    }

    pub fn flush(&mut self, session: &mut Session, io: &mut dyn Io) -> Result<(), Fault> {
        session.emit(io, "", &self.batch)?;
        self.batch.clear();
        Ok(())
    }
}
