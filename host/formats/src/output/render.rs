//! Renders pairs in an output format.

use mrhost_wire::batch::each_pair;
use mrhost_wire::{Buffer, Decoded, Decoder, Encoder, ValueDecoder, ValueEncoder};

use super::{Layout, csv};
use crate::Format;
use mrhost_base::control::Control;
use mrhost_base::error::{Result, fail};
use mrhost_base::memory::LARGE_RECORD;
use mrhost_base::size;
use mrhost_base::types::rest::Spread;
use mrhost_base::types::write_json;

/// Output may be so many times the size of its pairs. What names add beyond that counts as emitted.
const FREE_GROWTH: usize = 8;

pub struct Renderer<'l> {
    layout: &'l Layout,
    control: &'l Control,
    /// Whether it makes lines of text. With a rest, the writer does.
    is_text: bool,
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
            is_text: layout.format == Format::Text && !layout.has_rest,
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
        if self.is_text {
            let start = self.rendered.len();
            self.layout.pair.write_text(key, value, &mut self.scratch, &mut self.rendered)?;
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

    #[inline(never)]
    fn other(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Self { layout, rendered, scratch, row, .. } = self;
        row.clear();
        match layout.format {
            Format::Jsonl if layout.has_rest => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                self.spread.open(&layout.columns, row)?;
                self.spread.write_json(row, rendered)?;
                rendered.push(b'\n');
            }
            Format::Jsonl => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                write_json_line(layout, row, rendered)?;
            }
            Format::Csv | Format::Tsv | Format::Excel if !layout.has_rest => {
                layout.pair.write_unchecked_row(key, value, scratch, row)?;
                csv::write_row(layout, row, scratch, rendered)?;
            }
            format if format.has_columns() || format == Format::Text => {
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
        if self.is_text {
            warn_of_line_breaks(&self.rendered, self.pending, self.control);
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

/// Hadoop's text has no escapes.
pub(super) fn warn_of_line_breaks(text: &[u8], records: u64, control: &Control) {
    if memchr::memchr_iter(b'\n', text).count() as u64 > records || memchr::memchr(b'\r', text).is_some() {
        control.events.warn(
            "a field holds a line break, so a line of the output is not a record; --output-format csv or jsonl keeps it apart",
        );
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
