//! Takes fields out of a rest, or adds some to it.

use std::ops::Range;

use mrhost_wire::batch::take_sized;
use mrhost_wire::{Decoded, Encoder, ValueEncoder};

use super::kind::{self, read_entry};
use super::{Kind, RestBuilder, split};

/// Copies the rest of one row after another.
#[derive(Default)]
pub struct RestEditor {
    /// The last shape, and its fields.
    shape: Vec<u8>,
    entries: Vec<Entry>,
    copy: RestBuilder,
}

struct Entry {
    name: String,
    /// None for a field that the struct names.
    kind: Option<Kind>,
    spelled: Range<usize>,
}

impl RestEditor {
    /// Copies the fields of `rest` that `keep` accepts, by name, kind and value. More can be added to the copy.
    pub fn copy(
        &mut self,
        rest: &[u8],
        mut keep: impl FnMut(&str, &Kind, &[u8]) -> Decoded<bool>,
    ) -> Decoded<&mut RestBuilder> {
        let (shape, mut values) = split(rest)?;
        if self.shape != rest[shape.clone()] {
            self.entries = entries(&rest[shape.clone()])?;
            rest[shape].clone_into(&mut self.shape);
        }
        self.copy.clear();
        for entry in &self.entries {
            if let Some(kind) = &entry.kind {
                let value = take_sized(&mut values)?;
                if !keep(&entry.name, kind, value)? {
                    continue;
                }
                ValueEncoder(&mut self.copy.values).bytes(value);
            }
            self.copy.shape.put(&self.shape[entry.spelled.clone()]);
        }
        Ok(&mut self.copy)
    }
}

fn entries(shape: &[u8]) -> Decoded<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut unread = shape;
    while !unread.is_empty() {
        if entries.len() == super::spread::MOST_MEMBERS {
            return Err(super::BROKEN);
        }
        let start = shape.len() - unread.len();
        let (name, entry) = read_entry(&mut unread)?;
        let kind = match entry {
            kind::Entry::Carried(kind) => Some(kind),
            kind::Entry::Declared(_) => None,
        };
        entries.push(Entry { name: name.into(), kind, spelled: start..shape.len() - unread.len() });
    }
    Ok(entries)
}
