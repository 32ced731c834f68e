//! Reads record files into a mapper's type, with no parsing.

use std::ops::Range;

use mrhost_wire::batch::take_sized;

use super::cut;
use super::file::{FileFormat, Numbering};
use super::{Batch, Fit, FitScratch, Input, InputFile, Reader};
use crate::records::{self, Frames, Header};
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_storage::Source;

pub struct Layout {
    header: Header,
    bounds: Vec<u64>,
    fit: Fit,
}

impl Layout {
    pub fn find(source: &Source, input: &Input) -> Result<Self> {
        let (header, bounds) = records::open(source)?;
        let fit = Fit::new(&header.pair, &input.of, &input.options).or_error(ErrorKind::Call, || {
            format!(
                "the types do not fit: {} holds {}, but the job takes {}",
                source.name, header.pair, input.of
            )
        })?;
        if let Some(warning) = &fit.warning {
            input.events.warn(warning);
        }
        Ok(Self { header, bounds, fit })
    }
}

impl FileFormat for Layout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(Rows::new(file, self, range)?))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        let blocks = &self.bounds;
        let next_block = |cut| blocks.get(blocks.partition_point(|&start| start < cut)).copied();
        let cuts = cut::even(file, split_size).into_iter().filter_map(next_block);
        Ok(cut::within(blocks[0]..blocks[blocks.len() - 1], cuts))
    }

    fn numbering(&self) -> Numbering {
        Numbering::Rows
    }
}

pub struct Rows<'f> {
    file: &'f InputFile,
    layout: &'f Layout,
    frames: Frames<'f>,
}

impl<'f> Rows<'f> {
    pub fn new(file: &'f InputFile, layout: &'f Layout, range: Range<u64>) -> Result<Self> {
        Ok(Self { file, layout, frames: Frames::new(&file.source, range)? })
    }
}

impl Reader for Rows<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let (input, damaged) = (&self.file.input, |_| records::damaged(&self.file.source));
        let Some((first_row, rows)) = self.frames.block(&self.layout.header, input.limits.record_size())?
        else {
            return Ok(false);
        };
        let mut rest = &rows[..];
        let mut scratch = FitScratch::default();
        batch.base = first_row.min(1 << 62);
        while !rest.is_empty() {
            let row = take_sized(&mut rest).map_err(damaged)?;
            let mut checked = Ok(());
            batch.push(batch.entries.len() as u32, input.of.is_bare(), |_, out| {
                checked = self.layout.fit.write(row, &mut scratch, out);
                Ok(())
            });
            checked.map_err(damaged)?;
        }
        Ok(true)
    }
}
