//! Reads JSON files, and JSON in a cell, by the names of fields.

mod cursor;
mod names;
mod node;
mod object;
mod reader;
mod roles;
mod shape;
mod values;

use std::ops::Range;
use std::sync::Arc;

pub use names::Names;
pub use node::Node;
use object::Sighting;
use reader::JsonReader;
pub use shape::{HEAD, starts_with_object};
use shape::{Head, Shape};
use values::Walk;

use super::batch::{Batch, Reader};
use super::blocks::{Framing, Lines};
use super::cell::Spelling;
use super::census::Contents;
use super::cut;
use super::file::{FileFormat, InputFile, Numbering, Scan, Scanner, Seen};
use super::names::{has_rest, listed, wants_column};
use super::spec::Input;
use mrhost_base::error::{Result, fail};

pub struct JsonLayout {
    shape: Shape,
    /// The names in the first record.
    first_names: Vec<String>,
    has_optional_fields: bool,
    names: Names,
}

impl JsonLayout {
    /// The layout of the file `name`, whose first [`HEAD`] bytes are `head`.
    pub fn find(head: &[u8], input: &Input, name: &str) -> Result<Self> {
        let mut names = if input.of.is_bare() { Names::default() } else { Names::within(head) };
        let contents = Contents::named(names.known.iter().map(String::as_str), input);
        names.known.clone_from(&contents.spellings);
        names.inner.common = input.options.common.clone();
        input.census.note(name, contents);
        let head = Head::new(head, input);
        if head.holds_columns() {
            fail!(
                Input,
                "{name} holds columns, not records; write an object for each row, as pandas does with orient=\"records\""
            );
        }
        let shape = head.shape();
        let has_optional_fields = !optional_fields(input, &names).is_empty();
        let first_names = if has_optional_fields { head.first_names(shape) } else { Vec::new() };
        Ok(Self { shape, first_names, has_optional_fields, names })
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

    /// Tells of the optional fields that no record of a file had.
    fn check_absence(&self, file: &InputFile, sightings: &[Sighting]) -> Result<()> {
        if !self.has_optional_fields {
            return Ok(());
        }
        let (name, first) = (&file.source.name, listed(&self.first_names));
        let paths = |seen| -> Vec<&str> {
            sightings
                .iter()
                .filter(|sighting| sighting.seen == seen)
                .map(|sighting| sighting.path.as_str())
                .collect()
        };
        if let [path, ..] = paths(Seen::Alike)[..] {
            fail!(
                Input,
                "no record of {name} has `{path}`, but some have a name like it; choose that with --column FIELD=NAME"
            );
        }
        let absent = paths(Seen::Absent);
        let fields = file.input.fields();
        let wanted = fields.iter().filter(|field| wants_column(field, &file.input.options)).count();
        let none_match = absent.len() == wanted
            && absent.iter().all(|path| fields.iter().any(|field| field.name == *path));
        let absent = absent.join("`, `");
        if absent.is_empty() {
            return Ok(());
        } else if none_match && !has_rest(&fields) && !self.first_names.is_empty() {
            fail!(
                Input,
                "no record of {name} has any of the fields `{absent}` (the first has: {first}); match them with --column FIELD=NAME"
            );
        }
        file.input.events.warn(&format!(
            "no record of {name} has `{absent}`, so it is none or its default (the first has: {first})"
        ));
        Ok(())
    }
}

/// The fields that a record can do without, none of them seen yet.
fn optional_fields(input: &Input, names: &Names) -> Vec<Sighting> {
    let mut all = Vec::new();
    if input.options.table.is_none() {
        Node::new(&input.of, Spelling::MACHINE, names, Some(&input.options)).sightings("", &mut all);
    }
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
        let has_seen_all = !so_far.seen.is_empty() && so_far.seen.iter().all(|&seen| seen == Seen::Present);
        if !self.has_optional_fields || has_seen_all {
            return Ok(());
        }
        let scan = self.scan(piece, 0..piece.source.size)?;
        so_far.seen.resize(scan.seen.len(), Seen::NoChance);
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
        format!("{:?} {:?}", self.shape, self.names.known)
    }
}

/// No task sees all of a file that is cut, so each stretch is read until it has shown every optional field. As a rule
/// its first block does.
impl Scanner for JsonLayout {
    fn scan(&self, file: &InputFile, stretch: Range<u64>) -> Result<Scan> {
        let mut reader = JsonReader::new(file, self, stretch)?;
        let mut batch = Batch::default();
        batch.most = file.input.limits.expanded_size();
        while reader.sightings().iter().any(|sighting| sighting.seen != Seen::Present)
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
        let mut sightings = optional_fields(&file.input, &self.names);
        for scan in scans {
            for (sighting, &seen) in sightings.iter_mut().zip(&scan.seen) {
                sighting.seen = sighting.seen.max(seen);
            }
        }
        self.check_absence(file, &sightings)?;
        Ok(bounds.into())
    }
}
