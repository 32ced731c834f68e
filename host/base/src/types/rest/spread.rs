//! Spreads a struct that has a rest out into the row that it came from.

use std::ops::Range;

use foldhash::HashMap;
use mrhost_wire::batch::take_sized;
use mrhost_wire::{Decoded, Decoder, Malformed, ValueDecoder};

use super::kind::{Entry, read_entry};
use super::{BROKEN, Kind, Member, split};
use crate::types::{Field, Type, skip};

/// Far above any real table, and it bounds what a decoded shape takes.
pub(super) const MOST_MEMBERS: usize = 100_000;

/// The fields of one row after another, all of one struct.
///
/// They are in the order of the input. A field that the input lacked comes first if the struct has it before all
/// that the input had, and otherwise last. The struct's fields have the names of the columns that they were read from,
/// and a second column of any name gets a number, as in `score_2`.
#[derive(Default)]
pub struct Spread {
    /// The shapes of the last row's rests.
    shapes: Vec<Vec<u8>>,
    members: Vec<Member>,
    /// For each member, which of `values` it is.
    sources: Vec<usize>,
    /// Where the last row's values lie, in the order in which it holds them.
    values: Vec<Range<usize>>,
}

/// A member, and which value of the row it is.
struct Placed {
    member: Member,
    source: usize,
    declared: bool,
}

/// An entry of a shape.
enum Marked<'s> {
    Carried(Placed),
    /// The struct's `field` was read from the column `name`.
    Declared {
        name: &'s str,
        field: &'s str,
    },
}

impl Spread {
    /// Takes up a row: the value encoding of `fields`. Returns whether its members differ from the last row's.
    pub fn open(&mut self, fields: &[Field], row: &[u8]) -> Decoded<bool> {
        let outcome = self.measure(fields, row).and_then(|changed| {
            if changed {
                self.arrange(fields)?;
            }
            if self.values.len() == self.members.len() { Ok(changed) } else { Err(BROKEN) }
        });
        outcome.inspect_err(|_| *self = Self::default())
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The value of each member, in the row that was opened last.
    pub fn values<'r>(&self, row: &'r [u8]) -> impl Iterator<Item = &'r [u8]> {
        self.sources.iter().map(move |&source| &row[self.values[source].clone()])
    }

    /// The kind and value of one member, in the row that was opened last.
    #[inline]
    pub fn get<'r>(&self, member: usize, row: &'r [u8]) -> (&Kind, &'r [u8]) {
        (&self.members[member].kind, &row[self.values[self.sources[member]].clone()])
    }

    /// Finds the values and shapes of a row, and returns whether a shape is new.
    fn measure(&mut self, fields: &[Field], row: &[u8]) -> Decoded<bool> {
        let mut input = ValueDecoder(row);
        let mut changed = self.members.is_empty();
        let mut rests = 0;
        self.values.clear();
        for field in fields {
            if field.of != Type::Rest {
                let start = row.len() - input.remaining();
                skip(&field.of, &mut input)?;
                self.values.push(start..row.len() - input.remaining());
                continue;
            }
            let rest = input.bytes()?;
            let (shape, mut values) = split(rest)?;
            while !values.is_empty() && self.values.len() <= MOST_MEMBERS {
                let length = take_sized(&mut values)?.len();
                let end = row.len() - input.remaining() - values.len();
                self.values.push(end - length..end);
            }
            self.shapes.resize(self.shapes.len().max(rests + 1), Vec::new());
            if self.shapes[rests] != rest[shape.clone()] {
                rest[shape].clone_into(&mut self.shapes[rests]);
                changed = true;
            }
            rests += 1;
        }
        input.finish().map(|()| changed)
    }

    fn arrange(&mut self, fields: &[Field]) -> Decoded<()> {
        // The struct's own fields, each taken from here when a shape says where it stood.
        let mut declared: Vec<Option<Placed>> = Vec::new();
        let mut entries = Vec::new();
        let mut shapes = self.shapes.iter();
        let mut before_rest = None;
        let mut sources = 0..;
        let mut place = |name: &str, kind, declared| {
            let source = sources.next().unwrap_or_default();
            Placed { member: Member { name: name.into(), kind }, source, declared }
        };
        for field in fields {
            if field.of != Type::Rest {
                declared.push(Some(place(&field.name, Kind::Declared(field.of.clone()), true)));
                continue;
            }
            before_rest.get_or_insert(declared.len());
            let mut shape = shapes.next().map_or(&[][..], |shape| shape);
            while !shape.is_empty() {
                if entries.len() == MOST_MEMBERS {
                    return Err(Malformed("a row has more than 100,000 fields"));
                }
                entries.push(match read_entry(&mut shape)? {
                    (name, Entry::Carried(kind)) => Marked::Carried(place(name, kind, false)),
                    (name, Entry::Declared(field)) => Marked::Declared { name, field },
                });
            }
        }
        let names = fields.iter().filter(|field| field.of != Type::Rest).map(|field| field.name.as_str());
        let positions: HashMap<&str, usize> = names.zip(0..).collect();
        let placed = |entry| match entry {
            Marked::Carried(placed) => Some(placed),
            Marked::Declared { name, field } => {
                let mut placed = declared[*positions.get(field)?].take()?;
                placed.member.name = String::from(name);
                Some(placed)
            }
        };
        let from_input: Vec<Placed> = entries.into_iter().filter_map(placed).collect();
        let leading =
            declared.iter().take(before_rest.unwrap_or(0)).take_while(|field| field.is_some()).count();
        let trailing = declared.split_off(leading);
        let mut all: Vec<Placed> =
            declared.into_iter().flatten().chain(from_input).chain(trailing.into_iter().flatten()).collect();
        number_twins(&mut all);
        (self.members, self.sources) = all.into_iter().map(|placed| (placed.member, placed.source)).unzip();
        Ok(())
    }
}

fn number_twins(all: &mut [Placed]) {
    // For each name that is taken, the last number that was tried after it.
    let mut taken: HashMap<String, u32> = HashMap::default();
    let (declared, carried): (Vec<_>, Vec<_>) = all.iter_mut().partition(|placed| placed.declared);
    for Placed { member, .. } in declared.into_iter().chain(carried) {
        let mut name = member.name.clone();
        while taken.contains_key(&name) {
            let number = taken.entry(member.name.clone()).and_modify(|number| *number += 1).or_default();
            name = format!("{}_{number}", member.name);
        }
        taken.insert(name.clone(), 1);
        member.name = name;
    }
}
