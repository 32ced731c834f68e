//! Reads JSON files, and JSON in a cell, by the names of fields.

mod cursor;
mod node;
mod object;
mod reader;
mod roles;
mod shape;
mod values;

use std::ops::Range;
use std::sync::Arc;

pub use node::Node;
use object::Sighting;
use reader::JsonReader;
pub use shape::{HEAD, starts_with_object};
use shape::{Head, Shape};
use values::Walk;

use super::batch::{Batch, Reader};
use super::blocks::{Framing, Lines};
use super::cell::Spelling;
use super::file::{FileFormat, InputFile, Numbering, Scan, Scanner};
use super::spec::Input;
use super::{columns, cut};
use mrhost_base::error::{Result, fail};

pub struct JsonLayout {
    shape: Shape,
    /// The names in the first record.
    first_names: Vec<String>,
    has_optional_fields: bool,
}

impl JsonLayout {
    /// The layout of the file `name`, whose first [`HEAD`] bytes are `head`.
    pub fn find(head: &[u8], input: &Input, name: &str) -> Result<Self> {
        let head = Head::new(head, input);
        if head.holds_columns() {
            fail!(
                Input,
                "{name} holds columns, not records; write an object for each row, as pandas does with orient=\"records\""
            );
        }
        let shape = head.shape();
        let has_optional_fields = !optional_fields(input).is_empty();
        let first_names = if has_optional_fields { head.first_names(shape) } else { Vec::new() };
        Ok(Self { shape, first_names, has_optional_fields })
    }

    fn walk(&self) -> Option<Walk> {
        match self.shape {
            Shape::Lines => None,
            Shape::Values => Some(Walk::VALUES),
            Shape::Array => Some(Walk::ITEMS),
        }
    }

    fn block_framing(&self) -> Arc<dyn Framing> {
        match self.walk() {
            Some(walk) => Arc::new(walk),
            None => Arc::new(Lines),
        }
    }

    fn warn_of_absence(&self, file: &InputFile, sightings: &[Sighting]) {
        let absent = sightings.iter().filter(|sighting| sighting.seen == Some(false));
        let paths: Vec<&str> = absent.map(|sighting| sighting.path.as_str()).collect();
        if !paths.is_empty() {
            file.input.events.warn(&format!(
                "no record of {} has `{}`, so it is none or its default (the first has: {})",
                file.source.name,
                paths.join("`, `"),
                columns::listed(&self.first_names)
            ));
        }
    }
}

/// The fields that a record can do without, none of them seen yet.
fn optional_fields(input: &Input) -> Vec<Sighting> {
    let mut all = Vec::new();
    Node::new(&input.of, Spelling::MACHINE, Some(&input.options)).sightings("", &mut all);
    all
}

impl FileFormat for JsonLayout {
    fn reader<'f>(&'f self, file: &'f InputFile, range: Range<u64>) -> Result<Box<dyn Reader + 'f>> {
        Ok(Box::new(JsonReader::new(file, self, range)?))
    }

    fn bounds(&self, file: &InputFile, split_size: Option<u64>) -> Result<Vec<u64>> {
        match self.shape {
            Shape::Lines => cut::at_lines(file, split_size),
            Shape::Values | Shape::Array => Ok(vec![0, file.source.size]),
        }
    }

    fn scanner(&self) -> Option<&dyn Scanner> {
        self.has_optional_fields.then_some(self)
    }

    /// Only a reader of all of an array can tell whether it ends.
    fn framing(&self) -> Option<Arc<dyn Framing>> {
        (self.shape != Shape::Array).then(|| self.block_framing())
    }

    fn follow(&self, piece: &InputFile, so_far: &mut Scan, is_last: bool) -> Result<()> {
        let has_seen_all = !so_far.seen.is_empty() && so_far.seen.iter().all(|&seen| seen == Some(true));
        if !self.has_optional_fields || has_seen_all {
            return Ok(());
        }
        let scan = self.scan(piece, 0..piece.source.size)?;
        so_far.seen.resize(scan.seen.len(), None);
        for (known, seen) in so_far.seen.iter_mut().zip(scan.seen) {
            *known = seen.max(*known);
        }
        if is_last {
            self.settle(piece, &[], std::slice::from_ref(so_far))?;
        }
        Ok(())
    }

    fn numbering(&self) -> Numbering {
        Numbering::Lines
    }

    fn context(&self) -> String {
        format!("{:?}", self.shape)
    }
}

/// No task sees all of a file that is cut, so each stretch is read until it has shown every optional field. As a rule
/// its first block does.
impl Scanner for JsonLayout {
    fn scan(&self, file: &InputFile, stretch: Range<u64>) -> Result<Scan> {
        let mut reader = JsonReader::new(file, self, stretch)?;
        let mut batch = Batch::default();
        batch.most = file.input.limits.expanded_size();
        while reader.sightings().iter().any(|sighting| sighting.seen != Some(true))
            && reader.read(&mut batch)?
        {
            file.input.stop.check()?;
            batch.clear();
        }
        Ok(Scan {
            seen: reader.sightings().iter().map(|sighting| sighting.seen).collect(),
            ..Scan::default()
        })
    }

    fn settle(&self, file: &InputFile, bounds: &[u64], scans: &[Scan]) -> Result<Vec<u64>> {
        let mut sightings = optional_fields(&file.input);
        for scan in scans {
            for (sighting, &seen) in sightings.iter_mut().zip(&scan.seen) {
                sighting.seen = sighting.seen.max(seen);
            }
        }
        self.warn_of_absence(file, &sightings);
        Ok(bounds.into())
    }
}
