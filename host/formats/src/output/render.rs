//! Renders pairs in an output format.

use mrhost_wire::batch::each_pair;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::csv;
use super::partition::Partitioning;
use crate::{Codec, Format, FormatName, WRITTEN_CODECS};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, fail};
use mrhost_base::memory::LARGE_RECORD;
use mrhost_base::size;
use mrhost_base::types::rest::Spread;
use mrhost_base::types::{Checker, Field, Pair, Type, write_json, write_string};

/// Output may be so many times the size of its pairs. What names add beyond that counts as emitted.
const FREE_GROWTH: usize = 8;

/// What is written, and how.
pub struct Layout {
    pub format: Format,
    /// None leaves the choice to the format.
    pub(super) codec: Option<Codec>,
    pub(super) pair: Pair,
    pub(super) columns: Vec<Field>,
    /// Whether a column is a rest.
    has_rest: bool,
    /// What precedes each column's value in a line of JSON.
    json_names: Vec<Buffer>,
    /// For rows that are written as they are.
    checker: Checker,
    /// With this, `pair` is what is left of the job's pairs.
    pub(super) partitioning: Option<Partitioning>,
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
            Format::Parquet | Format::Csv | Format::Tsv | Format::Excel if columns.is_empty() => {
                fail!(Call, "a table needs a column, but the job emits {pair}")
            }
            _ => Ok(Self {
                format,
                codec,
                pair: pair.clone(),
                has_rest: columns.iter().any(|column| column.of == Type::Rest),
                json_names: columns.iter().enumerate().map(json_name).collect(),
                columns,
                checker: Checker::new(&pair.row()),
                partitioning: None,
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
        Ok(Self { partitioning: Some(partitioning), ..of_files })
    }

    pub fn is_partitioned(&self) -> bool {
        self.partitioning.is_some()
    }

    /// Whether a file learns its columns from its rows. One with no rows would disagree with the others.
    pub fn learns_columns(&self) -> bool {
        self.has_rest && matches!(self.format, Format::Parquet | Format::Csv | Format::Tsv | Format::Excel)
    }

    pub fn name(&self) -> FormatName {
        FormatName { format: Some(self.format), codec: self.codec }
    }

    pub fn suffix(&self) -> String {
        [self.format.suffix(), self.codec.filter(|_| !self.format.is_container()).map_or("", Codec::suffix)]
            .concat()
    }
}

fn json_name((index, column): (usize, &Field)) -> Buffer {
    let mut name = Buffer::new();
    name.put_first([b','], index.min(1));
    write_string(&column.name, &mut name);
    name.push(b':');
    name
}

pub struct Renderer<'l> {
    layout: &'l Layout,
    control: &'l Control,
    rendered: Buffer,
    /// The pairs in `rendered`, and all before them.
    pending: u64,
    pub records: u64,
    /// The bytes of the pairs in `rendered`.
    taken: usize,
    /// A pair up to this size cannot grow too large.
    harmless: usize,
    scratch: Buffer,
    row: Buffer,
    spread: Spread,
}

impl<'l> Renderer<'l> {
    pub fn new(layout: &'l Layout, control: &'l Control) -> Self {
        Self {
            layout,
            control,
            rendered: Buffer::new(),
            pending: 0,
            records: 0,
            taken: 0,
            harmless: control.limits.expanded_size()
                / (layout.pair.key.weight() + layout.pair.value.weight()).max(1),
            scratch: Buffer::new(),
            row: Buffer::new(),
            spread: Spread::default(),
        }
    }

    /// Renders a pair, and hands on what there is once that is worth a write.
    #[inline(always)]
    pub fn pair(
        &mut self,
        key: &[u8],
        value: &[u8],
        sink: &mut impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if key.len() + value.len() > self.harmless {
            self.weigh(key, value)?;
        }
        self.taken += key.len() + value.len() + 2;
        if self.layout.format == Format::Text {
            let start = self.rendered.len();
            if self.layout.has_rest {
                self.spread(key, value, Spread::write_text)?;
            } else {
                self.layout.pair.write_text(key, value, &mut self.scratch, &mut self.rendered)?;
            }
            match self.rendered[start..].last_mut() {
                Some(tab) => *tab = b'\n',
                None => self.rendered.push(b'\n'),
            }
        } else {
            self.other(key, value)?;
        }
        self.pending += 1;
        if self.rendered.len() >= 256 << 10 { self.flush(sink) } else { Ok(()) }
    }

    pub fn batch(&mut self, pairs: &[u8], sink: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        each_pair(pairs, |key, value| self.pair(key, value, sink))
    }

    #[cold]
    fn weigh(&self, key: &[u8], value: &[u8]) -> Result<()> {
        let (pair, most) = (&self.layout.pair, self.control.limits.expanded_size());
        if self.layout.format != Format::Records
            && (pair.key.outweighs(key, true, most) || pair.value.outweighs(value, false, most))
        {
            fail!(
                Limit,
                "a record would take more than {} when written; --max-record-size raises that",
                size::show(most as u64)
            );
        }
        Ok(())
    }

    /// Has `print` render a pair that has a rest.
    fn spread(
        &mut self,
        key: &[u8],
        value: &[u8],
        print: fn(&Spread, &[u8], &mut Buffer) -> Decoded<()>,
    ) -> Decoded<()> {
        self.row.clear();
        self.layout.pair.write_unchecked_row(key, value, &mut self.scratch, &mut self.row)?;
        self.spread.open(&self.layout.columns, &self.row)?;
        print(&self.spread, &self.row, &mut self.rendered)
    }

    #[inline(never)]
    fn other(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Self { layout, rendered, scratch, row, .. } = self;
        row.clear();
        match layout.format {
            Format::Jsonl if layout.has_rest => {
                self.spread(key, value, Spread::write_json)?;
                self.rendered.push(b'\n');
            }
            Format::Jsonl => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                write_json_line(layout, row, rendered)?;
            }
            Format::Csv | Format::Tsv | Format::Excel if !layout.has_rest => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                csv::write_row(layout.format, &layout.columns, row, scratch, rendered)?;
            }
            Format::Csv | Format::Tsv | Format::Excel | Format::Parquet => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                ValueEncoder(rendered).bytes(row);
            }
            Format::Fixed(size) => {
                layout.pair.write_row(key, value, scratch, row)?;
                if key.len() + value.len() != size {
                    fail!(
                        Plugin,
                        "a pair of {} bytes cannot be written as a record of {size}",
                        key.len() + value.len()
                    );
                }
                rendered.put(key);
                rendered.put(value);
            }
            _ => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                let mut input = ValueDecoder(row);
                layout.checker.check(&mut input)?;
                input.finish()?;
                ValueEncoder(rendered).bytes(row);
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, sink: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.control.stop.check()?;
        let free = FREE_GROWTH * std::mem::take(&mut self.taken);
        if self.rendered.len() > free {
            self.control.quotas.emit((self.rendered.len() - free) as u64)?;
        }
        if self.layout.format == Format::Text
            && (memchr::memchr_iter(b'\n', &self.rendered).count() as u64 > self.pending
                || memchr::memchr(b'\r', &self.rendered).is_some())
        {
            self.control.events.warn("a field holds a line break, so a line of the output is not a record; --output-format csv or jsonl keeps it apart");
        }
        if !self.rendered.is_empty() {
            sink(&self.rendered)?;
        }
        self.records += std::mem::take(&mut self.pending);
        if self.rendered.len() > LARGE_RECORD {
            self.rendered = Buffer::new();
            self.row = Buffer::new();
        }
        self.rendered.clear();
        Ok(())
    }
}

fn write_json_line(layout: &Layout, row: &[u8], out: &mut Buffer) -> Decoded<()> {
    let mut input = ValueDecoder(row);
    out.push(b'{');
    for (column, name) in layout.columns.iter().zip(&layout.json_names) {
        out.put(name);
        write_json(&column.of, &mut input, out)?;
    }
    out.put(b"}\n");
    input.finish()
}
