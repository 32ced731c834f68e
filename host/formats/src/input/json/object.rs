//! Reads a JSON object into a struct, by the names of its fields.
//! Of two members with one name, the last counts.

use std::ops::Range;
use std::sync::Arc;

use mrhost_wire::Buffer;

use super::cursor::{Cursor, member_names};
use super::names::Names;
use super::node::Node;
use super::roles::{Role, Roles};
use crate::input::InputOptions;
use crate::input::file::Seen;
use crate::input::{TableScan, names, scan};
use mrhost_base::types::{Field, RestBuilder, Type};

pub struct Object<'t> {
    fields: &'t [Field],
    /// Whether it is the record itself.
    is_outermost: bool,
    /// Whether its fields are all the members that a sample had.
    is_guessed: bool,
    /// For the record of a table that needs whole rows.
    scan: Option<Arc<TableScan>>,
    roles: Roles,
    pub rival_names: Option<[String; 2]>,
    /// For each field.
    seen: Vec<Seen>,
    /// For each field, what the present object has for it.
    slots: Vec<Slot>,
    /// The values that were read out of order.
    unordered: Buffer,
    /// If a field takes the rest.
    others: Option<Others>,
}

#[derive(Clone, Copy)]
enum Slot {
    Absent,
    /// The member whose value is at `place` has been encoded, from `start` to `end` of the struct's output.
    Read {
        place: usize,
        start: usize,
        end: usize,
    },
    Unread {
        place: usize,
    },
}

/// All members of the present object.
#[derive(Default)]
struct Others {
    names: String,
    members: Vec<Member>,
    builder: RestBuilder,
}

struct Member {
    name: Range<usize>,
    value: Range<usize>,
    is_wanted: bool,
}

/// Whether a field that records can do without was in any of them.
pub struct Sighting {
    pub path: String,
    pub seen: Seen,
}

impl<'t> Object<'t> {
    pub fn new(fields: &'t [Field], names: &Names, options: Option<&InputOptions>, is_guessed: bool) -> Self {
        let exact = InputOptions { table: Some(Arc::default()), ..InputOptions::default() };
        Self {
            is_guessed,
            scan: options.and_then(|options| options.table.clone()).filter(|scan| scan.known.is_some()),
            fields,
            is_outermost: options.is_some(),
            roles: Roles::new(
                fields,
                names,
                options.unwrap_or(if is_guessed { &exact } else { &names.inner }),
            ),
            rival_names: None,
            seen: vec![Seen::NoChance; fields.len()],
            slots: vec![Slot::Absent; fields.len()],
            unordered: Buffer::new(),
            others: fields.iter().any(|field| field.of == Type::Rest).then(Others::default),
        }
    }

    /// Appends the value encoding of the object at `json`. `nodes` read the fields.
    pub fn read(&mut self, nodes: &mut [Node], json: &mut Cursor, out: &mut Buffer) -> Result<(), String> {
        let object = json.place();
        let base = out.len();
        self.slots.fill(Slot::Absent);
        if let Some(others) = &mut self.others {
            others.names.clear();
            others.members.clear();
        }
        // How many fields have been read, if they came in order.
        let mut in_order = Some(0);
        let mut position = 0;
        let mut key = json.first_key()?;
        while let Some(name) = key {
            let role = self.roles.of(name, position);
            let mut readers = Vec::new();
            match role {
                Role::Read(_) => {}
                Role::Unwanted if self.is_guessed => return Err(scan::not_sampled(name)),
                Role::Unwanted => self.scan.as_ref().map_or(Ok(()), |scan| scan.check_known(name))?,
                Role::Shared => readers = self.roles.readers(name),
                Role::Alike(index) => self.seen[index] = self.seen[index].max(Seen::Alike),
                Role::Rival(index) => {
                    self.rival_names =
                        Some([self.roles.name_of(index).unwrap_or_default().into(), name.into()])
                }
            }
            let name = self.others.as_mut().map(|others| others.keep_name(name));
            let kind = json.peek()?;
            let place = json.place();
            if let Role::Read(index) = role {
                let start = out.len() - base;
                self.seen[index] = Seen::Present;
                nodes[index].read_field(&self.fields[index], json, kind, out)?;
                self.slots[index] = Slot::Read { place, start, end: out.len() - base };
                in_order = (in_order == Some(index)).then_some(index + 1);
            } else {
                json.skip(kind)?;
                for index in readers {
                    self.seen[index] = Seen::Present;
                    self.slots[index] = Slot::Unread { place };
                }
            }
            if let Some((others, name)) = self.others.as_mut().zip(name) {
                let is_wanted = matches!(role, Role::Read(_) | Role::Shared);
                others.members.push(Member { name, value: place..json.place(), is_wanted });
            }
            position += 1;
            key = json.next_key()?;
        }
        if in_order.is_none() {
            self.unordered.clear();
            self.unordered.put(&out[base..]);
            out.truncate(base);
        }
        for (index, node) in nodes.iter_mut().enumerate().skip(in_order.unwrap_or(0)) {
            self.write_field(index, node, json.text, object, out)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn write_field(
        &mut self,
        index: usize,
        node: &mut Node,
        text: &[u8],
        object: usize,
        out: &mut Buffer,
    ) -> Result<(), String> {
        let field = &self.fields[index];
        match self.slots[index] {
            Slot::Read { start, end, .. } => out.put(&self.unordered[start..end]),
            Slot::Unread { place } => {
                let mut json = Cursor::new(text, place);
                let kind = json.peek()?;
                node.read_field(field, &mut json, kind, out)?;
            }
            Slot::Absent if matches!(field.of, Type::Rest) => self.write_rest(text, out),
            Slot::Absent => {
                self.seen[index] = self.seen[index].max(Seen::Absent);
                out.put(field.when_missing().ok_or_else(|| self.lacks(index, text, object))?);
            }
        }
        Ok(())
    }

    fn write_rest(&mut self, text: &[u8], out: &mut Buffer) {
        let Some(Others { names, members, builder }) = &mut self.others else { return };
        for member in members {
            let has_it = |slot: &Slot| match *slot {
                Slot::Read { place, .. } | Slot::Unread { place } => place == member.value.start,
                Slot::Absent => false,
            };
            match member.is_wanted.then(|| self.slots.iter().position(has_it)).flatten() {
                Some(index) => builder.declared(&names[member.name.clone()], &self.fields[index].name),
                None => builder.json(&names[member.name.clone()], &text[member.value.clone()]),
            }
        }
        builder.finish(out);
    }

    #[cold]
    fn lacks(&self, index: usize, text: &[u8], object: usize) -> String {
        let there = names::listed(&member_names(text, object));
        let lack = format!(
            "the field `{}` is missing (there are: {there})",
            self.roles.name_of(index).unwrap_or_default()
        );
        if self.is_outermost { format!("{lack}; --column FIELD=NAME reads it from another") } else { lack }
    }

    pub fn sightings(&self, prefix: &str, all: &mut Vec<Sighting>) {
        for (index, field) in self.fields.iter().enumerate() {
            if let Some(name) = self.roles.name_of(index)
                && field.when_missing().is_some()
                && field.of != Type::Unit
            {
                all.push(Sighting { path: format!("{prefix}{name}"), seen: self.seen[index] });
            }
        }
    }
}

impl Others {
    fn keep_name(&mut self, name: &str) -> Range<usize> {
        self.names.push_str(name);
        self.names.len() - name.len()..self.names.len()
    }
}
