//! Gathers the rows of a table into Arrow batches, where each column has one type.

use std::io::{Error, Result, Write};

use arrow_array::{Array, ArrayRef};
use arrow_schema::{Field, Schema};
use mrhost_base::types::Type;
use mrhost_base::types::rest::{Kind, Spread};
use mrhost_wire::{Buffer, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::columns::{Columns, Content};
use crate::columns::Builder;
use crate::input::{GuessReader, Guessed};
use crate::output::Layout;
use crate::output::batches::{BatchWriter, conform_to};
use crate::output::writer::malformed;

pub struct TypedRows<'t, W: Write + Send> {
    pub out: BatchWriter<W>,
    columns: Vec<Gathering<'t>>,
    rows: usize,
    scratch: [Buffer; 2],
}

struct Gathering<'t> {
    way: Way<'t>,
    builder: Builder,
    /// The arrays of the present batch, before those of `builder`.
    done: Vec<ArrayRef>,
}

/// How a member's value gets into a column.
enum Way<'t> {
    /// As it is. The builder is made for members of this kind, and is replaced when another comes.
    Typed(Option<Kind>),
    Printed(fn(&Kind, &[u8], &mut Buffer) -> mrhost_wire::Decoded<()>),
    Parsed(Box<GuessReader<'t>>),
}

impl<'t, W: Write + Send> TypedRows<'t, W> {
    /// `guessed` is empty, or has the guessed type of each column that has one.
    pub fn new(
        out: W,
        columns: &Columns,
        guessed: &'t [Option<Guessed>],
        layout: &'t Layout,
    ) -> Result<Self> {
        let mut fields = Vec::new();
        let mut gatherings = Vec::new();
        for (index, column) in columns.all.iter().enumerate() {
            let content = column.content();
            let guessed = guessed.get(index).and_then(Option::as_ref).zip(layout.guessing.as_ref());
            fields.push(
                guessed.map_or_else(
                    || content.column(&column.name),
                    |(guessed, _)| guessed.column.clone().into(),
                ),
            );
            let (way, of) = match (guessed, content) {
                (Some((guessed, input)), _) => {
                    (Way::Parsed(GuessReader::new(&guessed.of, input).into()), &guessed.of)
                }
                (None, Content::Typed(_)) => (Way::Typed(None), &Type::Unit),
                (None, Content::Text) => (Way::Printed(Kind::write_cell), &Type::Text),
                (None, Content::Json) => (Way::Printed(Kind::write_json), &Type::Text),
            };
            gatherings.push(Gathering { way, builder: Builder::new(of), done: Vec::new() });
        }
        let schema = Schema::new_with_metadata(fields, layout.about.clone());
        Ok(Self {
            out: BatchWriter::new(out, schema.into(), layout)?,
            columns: gatherings,
            rows: 0,
            scratch: Default::default(),
        })
    }

    /// Gets ready for rows with the members of `spread`, at these `places`.
    pub fn expect(&mut self, spread: &Spread, places: &[Option<usize>]) -> Result<()> {
        for (index, (column, place)) in self.columns.iter_mut().zip(places).enumerate() {
            if let Way::Typed(current) = &column.way
                && let Some(kind @ (Kind::Column(_, of) | Kind::Declared(of))) =
                    place.map(|place| &spread.members()[place].kind)
                && current.as_ref() != Some(kind)
            {
                column.close(self.out.schema.field(index))?;
                column.way = Way::Typed(Some(kind.clone()));
                column.builder = Builder::new(of);
            }
        }
        Ok(())
    }

    pub fn row(&mut self, spread: &Spread, places: &[Option<usize>], row: &[u8]) -> Result<()> {
        let [text, encoded] = &mut self.scratch;
        for (column, place) in self.columns.iter_mut().zip(places) {
            let member = place.map(|member| spread.get(member, row));
            let Some((kind, mut value)) = member.filter(|(kind, value)| !kind.is_null(value)) else {
                column.builder.push_null();
                continue;
            };
            text.clear();
            encoded.clear();
            match &mut column.way {
                Way::Typed(_) => {}
                Way::Printed(print) => {
                    print(kind, value, text).map_err(malformed)?;
                    ValueEncoder(encoded).bytes(text);
                    value = encoded;
                }
                Way::Parsed(reader) => {
                    reader.read(kind, value, encoded).map_err(Error::other)?;
                    value = encoded;
                }
            }
            let mut input = ValueDecoder(value);
            column.builder.push(&mut input).and_then(|()| input.finish()).map_err(malformed)?;
        }
        self.rows += 1;
        let memory = || self.columns.iter().map(Gathering::memory).sum();
        if self.out.is_full(row.len(), self.rows, memory) { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let mut arrays = Vec::new();
        for (index, column) in self.columns.iter_mut().enumerate() {
            column.close(self.out.schema.field(index))?;
            let done = std::mem::take(&mut column.done);
            let pieces: Vec<&dyn Array> = done.iter().map(AsRef::as_ref).collect();
            arrays.push(arrow_select::concat::concat(&pieces).map_err(Error::other)?);
        }
        self.out.write(arrays)
    }
}

impl Gathering<'_> {
    fn close(&mut self, column: &Field) -> Result<()> {
        if self.builder.len() == 0 {
            return Ok(());
        }
        let mut array = self.builder.take().map_err(Error::other)?;
        // A carrier has only the counts of a time, whose unit the column's own type gives.
        if let Way::Typed(Some(Kind::Column(own, _))) = &self.way {
            array = conform_to(&array, own)?;
        }
        self.done.push(conform_to(&array, column)?);
        Ok(())
    }

    fn memory(&self) -> usize {
        self.builder.memory() + self.done.iter().map(|array| array.get_array_memory_size()).sum::<usize>()
    }
}
