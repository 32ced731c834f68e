//! Lets a file that waits for its task forget its header or footer, so that a long list of files stays small.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::batch::{Reader, Rests};
use super::file::{FileFormat, InputFile, Numbering};
use super::split::Split;
use mrhost_base::error::Result;

/// The format of a file of one split, which is found again when the file is read.
struct Closed {
    weight: u64,
    numbering: Numbering,
    opened: OnceLock<Arc<dyn FileFormat>>,
}

impl Split {
    /// Frees what was learnt of its file, if it is the file's only split.
    pub fn close(&mut self) {
        let weight = self.weight();
        if let Some(file) = Arc::get_mut(&mut self.file) {
            file.format =
                Arc::new(Closed { weight, numbering: file.format.numbering(), opened: OnceLock::new() });
        }
    }
}

impl Closed {
    fn format(&self, file: &InputFile) -> Result<&dyn FileFormat> {
        if let Some(format) = self.opened.get() {
            return Ok(&**format);
        }
        let format = file.find_format()?;
        Ok(&**self.opened.get_or_init(|| format))
    }
}

impl FileFormat for Closed {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        self.format(file)?.reader(file, range)
    }

    fn rests<'f>(&'f self, file: &'f InputFile) -> Result<Option<Box<dyn Rests + 'f>>> {
        self.format(file)?.rests(file)
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        self.format(file)?.bounds(file, split_size)
    }

    fn weight(&self, _: Range<u64>) -> u64 {
        self.weight
    }

    fn numbering(&self) -> Numbering {
        self.numbering
    }
}
