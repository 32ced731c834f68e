//! Turns a record file into any format of output.

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;

use super::{Layout, Renderer, Writer};
use crate::records::{self, Frames};
use mrhost_base::control::Control;
use mrhost_base::error::Result;
use mrhost_storage::Source;

/// Writes the rows of a record file in another format.
pub fn convert(source: &Source, layout: &Layout, control: &Control, writer: &mut Writer) -> Result<()> {
    let (header, bounds) = records::open(source)?;
    let mut frames = Frames::new(source, bounds[0]..bounds[bounds.len() - 1])?;
    let (mut renderer, mut pairs, mut scratch) =
        (Renderer::new(layout, control), Buffer::new(), Buffer::new());
    let sink = &mut |rendered: &[u8]| writer.write(rendered);
    let mut copy = || {
        while let Some((_, rows)) = frames.block(&header, control.limits.record_size())? {
            let mut rows = &rows[..];
            pairs.clear();
            while !rows.is_empty() {
                header.pair.write_pair(take_sized(&mut rows)?, &mut scratch, &mut pairs)?;
            }
            renderer.batch(&pairs, sink)?;
        }
        renderer.flush(sink)
    };
    copy().map_err(|error| if error.is_malformed() { records::damaged(source) } else { error })
}
