//! Turns the frames at the end of a task's steps into pairs, or hands them to a writer.

use mrhost_base::error::{Result, fail};
use mrhost_formats::input::{Batch, Conversion, Input, InputOptions};
use mrhost_tables::{Column, Frame, Frames, Packer, Pairs, aggregate, join, order};
use mrhost_wire::Buffer;
use mrhost_wire::batch::put_pair;

use crate::plan::table::Sink;
use crate::task::{MapSplit, Round};

pub enum Ending<'e> {
    Frames(Packer<'e>),
    Records(Box<Recorder<'e>>),
    Writer(&'e mut Frames<'e>),
    Fold(Box<aggregate::Folder<'e>>),
    Order(Box<order::Sender<'e>>),
    JoinSide(Box<join::Sender<'e>>),
}

pub struct Recorder<'r> {
    columns: &'r [Column],
    conversion: Conversion,
    batch: Batch,
    pairs: Buffer,
}

impl<'e> Ending<'e> {
    /// A `writer` takes the place of the sink.
    pub fn new(sink: &'e Sink, writer: Option<&'e mut Frames>, round: &Round) -> Result<Self> {
        if let Some(writer) = writer {
            return Ok(Self::Writer(writer));
        }
        // A table grows by doubling, so for a moment it takes three times its size.
        let room = round.budget.task / 4;
        Ok(match sink {
            Sink::Frames(columns) => Self::Frames(Packer::new(columns)),
            Sink::Records { columns, of, renamed } => {
                let options = InputOptions { columns: renamed.clone(), ..InputOptions::default() };
                let fields = columns.iter().map(|column| column.field.clone()).collect();
                let conversion = Conversion::new(
                    fields,
                    Input::new(of.clone(), options, round.control()),
                    "a row of a table",
                )?;
                Self::Records(
                    Recorder { columns, conversion, batch: Batch::default(), pairs: Buffer::new() }.into(),
                )
            }
            Sink::Fold(aggregation) => Self::Fold(aggregate::Folder::new(aggregation, room)?.into()),
            Sink::Order(order) => Self::Order(order::Sender::new(order, room)?.into()),
            Sink::JoinSide { join, is_left } => Self::JoinSide(join::Sender::new(join, *is_left)?.into()),
            Sink::Joined => fail!(System, "joined rows are not frames"),
        })
    }

    /// What the report calls it.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Frames(_) => "keep for a later stage",
            Self::Records(_) => "make records",
            Self::Writer(_) => "write",
            Self::Fold(_) => "fold, and shuffle the groups",
            Self::Order(_) | Self::JoinSide(_) => "shuffle the rows",
        }
    }

    pub fn begin(&mut self, piece: &MapSplit) {
        if let Self::JoinSide(sender) = self {
            sender.begin_part(piece.file_number);
        }
    }

    pub fn add(&mut self, frame: Frame, out: &mut Pairs) -> Result<()> {
        match self {
            Self::Frames(packer) => packer.add(frame, out),
            Self::Records(recorder) => frame.each_piece(&mut |piece| recorder.add(&piece, out)),
            Self::Writer(write) => frame.each_piece(*write),
            Self::Fold(folder) => folder.add(frame, out),
            Self::Order(sender) => sender.add(frame, out),
            Self::JoinSide(sender) => sender.add(frame, out),
        }
    }

    pub fn has_enough(&self) -> bool {
        matches!(self, Self::Order(sender) if sender.has_enough())
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Fold(folder) => folder.memory(),
            Self::Order(sender) => sender.memory(),
            _ => 0,
        }
    }

    /// Sends all that belongs to the part of one split.
    pub fn end_split(&mut self, out: &mut Pairs) -> Result<()> {
        if let Self::Frames(packer) = self { packer.flush(out) } else { Ok(()) }
    }

    pub fn finish(&mut self, out: &mut Pairs) -> Result<()> {
        match self {
            Self::Frames(_) | Self::Records(_) | Self::Writer(_) => Ok(()),
            Self::Fold(folder) => folder.finish(out),
            Self::Order(sender) => sender.finish(out),
            Self::JoinSide(sender) => sender.finish(out),
        }
    }
}

impl Recorder<'_> {
    fn add(&mut self, frame: &Frame, out: &mut Pairs) -> Result<()> {
        let pairs = &mut self.pairs;
        self.conversion.convert(frame.select(self.columns), frame.rows, &mut self.batch, |batch| {
            pairs.clear();
            batch.entries.iter().for_each(|entry| put_pair(pairs, &[], &batch.data[entry.range()]));
            out(pairs)
        })
    }
}
