//! What an output holds, and in which format.

use arrow_schema::{Field as Column, FieldRef, Metadata};
use mrhost_base::error::{Result, fail};
use mrhost_base::types::rest::Member;
use mrhost_base::types::{Checker, Field, Pair, Type, write_string};
use mrhost_wire::Buffer;

use super::parquet::is_flat;
use super::partition::Partitioning;
use crate::columns::without_zones;
use crate::input::Input;
use crate::{Codec, Format, FormatName, WRITTEN_CODECS};

pub struct Layout {
    pub format: Format,
    /// None leaves the choice to the format.
    pub(super) codec: Option<Codec>,
    pub(super) pair: Pair,
    pub(super) columns: Vec<Field>,
    /// Whether a column is a rest.
    pub(crate) has_rest: bool,
    /// What precedes each column's value in a line of JSON.
    pub(super) json_names: Vec<Buffer>,
    /// For rows that are written as they are.
    pub(super) checker: Checker,
    /// With this, `pair` is what is left of the job's pairs.
    pub(super) partitioning: Option<Partitioning>,
    /// As in [`Self::empty_row_mark`], for rows with no rest.
    pub(super) mark: Option<usize>,
    /// Whether the job's own timestamps have no zone, as those that it read had none.
    pub has_local_times: bool,
    /// The columns of a table, which say more than the types of its rows.
    pub stated: Vec<FieldRef>,
    /// What `cat` knows of its inputs: whether all rows have the same columns, and which those are if there are no rows.
    pub(crate) has_same_columns: bool,
    pub(crate) columns_if_empty: Vec<Member>,
    pub(crate) about: Metadata,
    /// How the input spells its values, if their types are to be guessed.
    pub(crate) guessing: Option<Input>,
}

impl Format {
    /// Whether its writer takes Arrow batches, in which each column has one type.
    pub fn takes_batches(self) -> bool {
        matches!(self, Self::Parquet | Self::Avro)
    }

    /// Whether a file of it names its columns once, for all rows.
    pub(crate) fn has_columns(self) -> bool {
        self.takes_batches() || matches!(self, Self::Csv | Self::Tsv | Self::Excel)
    }
}

impl Layout {
    pub fn new(FormatName { format, codec }: FormatName, pair: &Pair) -> Result<Self> {
        let (format, columns) = (format.unwrap_or(Format::Text), pair.columns());
        match format {
            _ if !format.is_written() => {
                fail!(Call, "`whole`, `lines:N` and `warc` are formats of input only")
            }
            _ if codec.is_some_and(|codec| !codec.is_written()) => fail!(Call, "{WRITTEN_CODECS}"),
            Format::Fixed(_)
                if [&pair.key, &pair.value].iter().any(|of| !of.is_bare() && **of != Type::Unit) =>
            {
                fail!(Call, "fixed-length output needs text or bytes, but the job emits {pair}")
            }
            Format::Parquet if matches!(codec, Some(Codec::Bzip2 | Codec::Deflate)) => {
                fail!(Call, "Parquet has no bzip2 or deflate; use --compress gzip or zstd")
            }
            Format::Avro if codec == Some(Codec::Lz4) => {
                fail!(Call, "Avro has no lz4; use --compress snappy or zstd")
            }
            _ if format.has_columns() && columns.is_empty() => {
                fail!(Call, "a table needs a column, but the job emits {pair}")
            }
            _ => Ok(Self {
                format,
                codec,
                pair: pair.clone(),
                has_rest: columns.iter().any(|column| column.of == Type::Rest),
                json_names: columns.iter().enumerate().map(json_name).collect(),
                mark: columns.iter().position(|column| !is_text(&column.of)).or(Some(0)),
                columns,
                checker: Checker::new(&pair.row()),
                partitioning: None,
                has_local_times: false,
                stated: Vec::new(),
                has_same_columns: false,
                columns_if_empty: Vec::new(),
                about: Metadata::default(),
                guessing: None,
            }),
        }
    }

    /// Files in folders that are named after the columns `by`, if there are any.
    pub fn partitioned(format: FormatName, pair: &Pair, by: &[String]) -> Result<Self> {
        if by.is_empty() {
            return Self::new(format, pair);
        }
        let partitioning = Partitioning::new(by, pair)?;
        let of_files = Self::new(format, &partitioning.left)?;
        let mut layout = Self { partitioning: Some(partitioning), ..of_files };
        layout.mark = layout.empty_row_mark(layout.columns.iter().map(|column| is_text(&column.of)));
        Ok(layout)
    }

    pub fn is_partitioned(&self) -> bool {
        self.partitioning.is_some()
    }

    /// Whether a table's columns can be written as they are, to the same bytes as its rows would be.
    pub fn takes_columns(&self) -> bool {
        let stated = self.stated.iter().map(|column| column.name());
        self.format == Format::Parquet
            && !self.is_partitioned()
            && stated.eq(self.columns.iter().map(|field| &field.name))
            && self.stated.iter().all(is_flat)
            && !self.has_rest
    }

    /// Whether a file learns its columns from its rows. One with no rows would disagree with the others.
    pub fn learns_columns(&self) -> bool {
        self.has_rest && self.format.has_columns()
    }

    /// Readers skip a line of CSV that has only delimiters, so a row of nulls has `""` in this column: one in which
    /// that cannot be empty text, if there is one. A partition, which is often left with just text, goes without.
    pub(super) fn empty_row_mark(&self, mut is_text: impl Iterator<Item = bool>) -> Option<usize> {
        is_text.position(|is_text| !is_text).or((!self.is_partitioned()).then_some(0))
    }

    /// The column for a field of the job's own.
    pub(super) fn column(&self, name: &str, of: &Type) -> Column {
        if let Some(stated) = self.stated.iter().find(|column| column.name() == name) {
            return Column::clone(stated);
        }
        let column = of.column(name);
        let data_type = without_zones(column.data_type());
        if self.has_local_times { column.with_data_type(data_type) } else { column }
    }

    pub fn name(&self) -> FormatName {
        FormatName { format: Some(self.format), codec: self.codec }
    }

    pub fn suffix(&self) -> String {
        [self.format.suffix(), self.codec.filter(|_| !self.format.is_container()).map_or("", Codec::suffix)]
            .concat()
    }
}

fn is_text(of: &Type) -> bool {
    let of = of.without_options();
    !(of.is_number() || matches!(of, Type::Bool | Type::Date | Type::Timestamp))
}

fn json_name((index, column): (usize, &Field)) -> Buffer {
    let mut name = Buffer::new();
    name.put_first([b','], index.min(1));
    write_string(&column.name, &mut name);
    name.push(b':');
    name
}
