//! Takes the columns of `--partition-by` out of each pair, and names a folder after them.

use mrhost_wire::batch::each_pair;
use mrhost_wire::{Buffer, Decoded, Decoder, ValueDecoder};

use super::partition::{Level, Partitioning};
use super::{Layout, Renderer};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::parallel::Chunks;
use mrhost_base::types::rest::RestEditor;
use mrhost_base::types::{Type, skip, write_cell};
use mrhost_storage::write_folder_name;

/// The longest name that file systems allow.
const MOST_BYTES: usize = 255;

/// Renders pairs as [`Renderer`] does, and tells for each chunk which file it belongs in: its folders, then the
/// name of its output.
pub struct Router<'r> {
    partitioning: &'r Partitioning,
    control: &'r Control,
    renderer: Renderer<'r>,
    /// Where what the renderer holds belongs.
    path: String,
    cutter: Cutter,
}

impl<'r> Router<'r> {
    /// None if `layout` has no partitions.
    pub fn new(layout: &'r Layout, control: &'r Control) -> Option<Self> {
        let partitioning = layout.partitioning.as_ref()?;
        let renderer = Renderer::new(layout, control);
        Some(Self { partitioning, control, renderer, path: String::new(), cutter: Cutter::default() })
    }

    pub fn pair(&mut self, output: &str, key: &[u8], value: &[u8], sink: &mut Chunks) -> Result<()> {
        if self.cutter.cut(self.partitioning, key, value)? {
            self.cutter.name_folder(self.partitioning, self.control)?;
        }
        if self.path.strip_prefix(&self.cutter.path) != Some(output) {
            self.flush(sink)?;
            self.path = [&self.cutter.path, output].concat();
        }
        self.renderer.batch(&self.cutter.pair, &mut |chunk| sink(&self.path, chunk))
    }

    pub fn batch(&mut self, output: &str, pairs: &[u8], sink: &mut Chunks) -> Result<()> {
        each_pair(pairs, |key, value| self.pair(output, key, value, sink))
    }

    pub fn flush(&mut self, sink: &mut Chunks) -> Result<()> {
        self.renderer.flush(&mut |chunk| sink(&self.path, chunk))
    }

    /// How many pairs were flushed.
    pub fn records(&self) -> u64 {
        self.renderer.records
    }
}

/// What one row has for one level.
#[derive(Default)]
struct Cell {
    text: Buffer,
    /// The value as the row has it, for a declared column.
    encoded: Vec<u8>,
    is_found: bool,
    is_null: bool,
}

/// Cuts pair after pair into its folder and what is left.
#[derive(Default)]
struct Cutter {
    path: String,
    /// A batch of one pair.
    pair: Buffer,
    cells: Vec<Cell>,
    row: Buffer,
    left: Buffer,
    scratch: Buffer,
    editor: RestEditor,
    has_warned: bool,
}

fn take_value<'r>(of: &Type, input: &mut ValueDecoder<'r>) -> Decoded<&'r [u8]> {
    let start = input.0;
    skip(of, input)?;
    Ok(&start[..start.len() - input.remaining()])
}

impl Cutter {
    /// Says whether the folder may differ from that of the last pair.
    fn cut(&mut self, partitioning: &Partitioning, key: &[u8], value: &[u8]) -> Decoded<bool> {
        let Partitioning { whole, columns, levels, left } = partitioning;
        self.cells.resize_with(levels.len(), Cell::default);
        let mut may_differ = false;
        for (cell, _) in self.cells.iter_mut().zip(levels).filter(|(_, level)| level.column.is_none()) {
            cell.text.clear();
            cell.is_found = false;
            may_differ = true;
        }
        self.row.clear();
        self.left.clear();
        whole.write_unchecked_row(key, value, &mut self.scratch, &mut self.row)?;
        let mut input = ValueDecoder(&self.row);
        for (index, column) in columns.iter().enumerate() {
            if let Some(level) = levels.iter().position(|level| level.column == Some(index)) {
                let cell = &mut self.cells[level];
                let encoded = take_value(&column.of, &mut input)?;
                if !cell.is_found || cell.encoded != encoded {
                    may_differ = true;
                    cell.is_found = true;
                    cell.is_null = matches!(column.of, Type::Option(_)) && encoded.starts_with(&[0]);
                    encoded.clone_into(&mut cell.encoded);
                    cell.text.clear();
                    write_cell(&column.of, &mut ValueDecoder(encoded), &mut cell.text)?;
                }
            } else if column.of == Type::Rest {
                let rest = self.editor.copy(input.bytes()?, |name, kind, value| {
                    let is_wanted =
                        |level: &Level| level.column.is_none() && level.name.eq_ignore_ascii_case(name);
                    let Some(level) = levels.iter().position(is_wanted) else { return Ok(true) };
                    let cell = &mut self.cells[level];
                    // Of two fields with one name, the second stays in the row.
                    if std::mem::replace(&mut cell.is_found, true) {
                        return Ok(true);
                    }
                    cell.is_null = kind.is_null(value);
                    kind.write_cell(value, &mut cell.text).map(|()| false)
                })?;
                rest.finish(&mut self.left);
            } else {
                self.left.put(take_value(&column.of, &mut input)?);
            }
        }
        input.finish()?;
        self.pair.clear();
        left.write_pair(&self.left, &mut self.scratch, &mut self.pair).map(|()| may_differ)
    }

    fn name_folder(&mut self, partitioning: &Partitioning, control: &Control) -> Result<()> {
        self.path.clear();
        for (Level { name, .. }, cell) in partitioning.levels.iter().zip(&self.cells) {
            let Ok(text) = str::from_utf8(&cell.text) else {
                fail!(Input, "--partition-by {name}: the value `{}` is not text", excerpt(&cell.text[..]))
            };
            if !cell.is_found && !std::mem::replace(&mut self.has_warned, true) {
                control.events.warn(&format!(
                    "some rows have no `{name}` for --partition-by, so their folder stands for null"
                ));
            }
            let start = self.path.len();
            write_folder_name(name, (cell.is_found && !cell.is_null).then_some(text), &mut self.path);
            if self.path.len() - start > MOST_BYTES {
                fail!(
                    Limit,
                    "--partition-by {name}: `{}` is too long for a folder, whose name has at most {MOST_BYTES} bytes",
                    excerpt(text)
                );
            }
            self.path.push('/');
        }
        Ok(())
    }
}
