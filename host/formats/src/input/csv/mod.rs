//! Reads CSV and TSV into a mapper's type.

mod advice;
mod cut;
mod dialect;
mod layout;
mod parse;
mod reader;
mod rows;
mod sample;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use layout::CsvLayout;
use reader::CsvReader;
pub use sample::{HEAD, find_layout};

use super::batch::Reader;
use super::blocks::Framing;
use super::cut::at_lines;
use super::file::{FileFormat, InputFile, Numbering, Scanner};
use mrhost_base::error::Result;

impl FileFormat for CsvLayout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        let blocks = file.blocks(range, Arc::new(self.dialect.clone()))?;
        Ok(Box::new(CsvReader::new(file, self, blocks)))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        at_lines(file, split_size)
    }

    fn scanner(&self) -> Option<&dyn Scanner> {
        self.dialect.quote.map(|_| &self.dialect as &dyn Scanner)
    }

    fn framing(&self) -> Option<Arc<dyn Framing>> {
        Some(Arc::new(self.dialect.clone()))
    }

    fn numbering(&self) -> Numbering {
        Numbering::Lines
    }

    fn context(&self) -> String {
        format!("{self:?}")
    }
}
