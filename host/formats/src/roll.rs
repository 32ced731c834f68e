//! `--max-file-size`: decides, row by row, where a part goes on in another file.

use mrhost_base::error::Result;
use mrhost_storage::Meter;
use mrhost_wire::batch::take_sized;

use crate::Format;
use crate::output::{Layout, Writer};

/// Fills one file. A writer's bytes follow from its rows alone, and so does the place where this stops.
pub struct Filler {
    most: u64,
    meter: Meter,
    /// The bytes of the rows since the file last grew. The writer holds those back, and may yet compress them.
    held: u64,
    has_rows: bool,
}

impl Filler {
    pub fn new(most: u64, meter: Meter) -> Self {
        Self { most, meter, held: 0, has_rows: false }
    }

    /// Writes as many of the `rendered` rows as fit, and returns their length. A file gets at least one row.
    pub fn write(&mut self, layout: &Layout, writer: &mut Writer, rendered: &[u8]) -> Result<usize> {
        let mut done = 0;
        while done < rendered.len() {
            let length = first_row(layout, &rendered[done..])?;
            let size = self.meter.size();
            if self.has_rows && size + self.held + length as u64 > self.most {
                break;
            }
            writer.write(&rendered[done..done + length])?;
            self.held = if self.meter.size() == size { self.held + length as u64 } else { 0 };
            self.has_rows = true;
            done += length;
        }
        Ok(done)
    }
}

/// The length of the first of some rows, as a renderer makes them.
fn first_row(layout: &Layout, rendered: &[u8]) -> Result<usize> {
    let through = |end: Option<usize>| end.map_or(rendered.len(), |end| end + 1);
    Ok(match layout.format {
        Format::Fixed(size) => size,
        Format::Text if !layout.has_rest => through(memchr::memchr(b'\n', rendered)),
        Format::Jsonl => through(memchr::memchr(b'\n', rendered)),
        Format::Csv | Format::Tsv | Format::Excel if !layout.learns_columns() => {
            let mut is_quoted = false;
            through(memchr::memchr2_iter(b'"', b'\n', rendered).find(|at| {
                is_quoted ^= rendered[*at] == b'"';
                rendered[*at] == b'\n' && !is_quoted
            }))
        }
        _ => {
            let mut rest = rendered;
            take_sized(&mut rest)?;
            rendered.len() - rest.len()
        }
    })
}
