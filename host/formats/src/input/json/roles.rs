//! Finds the field for a member's name, and remembers it for the next object.

use foldhash::HashMap;

use super::names::Names;
use crate::input::InputOptions;
use crate::input::names::{header_of, may_stand_in, same_name, wants_column};
use mrhost_base::types::Field;

/// Some files use data for names, so only so many short ones are remembered.
const MOST_REMEMBERED: usize = 2048;
const LONGEST_REMEMBERED: usize = 128;

/// What a member's name is to a struct.
#[derive(Clone, Copy)]
pub enum Role {
    Unwanted,
    Read(usize),
    /// More than one field reads it.
    Shared,
    /// It is only like the name of this field, and came too late to be taken for it.
    Alike(usize),
    /// It is another spelling of the name that was taken for this field's.
    Rival(usize),
}

/// The member that a field reads.
struct Wanted {
    /// None if a folder gives the field.
    name: Option<String>,
    /// What another spelling of that name is to it.
    alike: Role,
}

pub struct Roles {
    wanted: Vec<Wanted>,
    by_name: HashMap<Box<str>, Role>,
    /// The short name that each position had last. Most files keep to one order.
    by_position: Vec<(ShortName, Role)>,
}

/// A name of up to 16 bytes as its length and its two ends, which overlap, so that comparing takes no loop.
#[derive(Clone, Copy, PartialEq)]
struct ShortName {
    length: usize,
    first: u64,
    last: u64,
}

impl ShortName {
    #[inline(always)]
    fn new(name: &[u8]) -> Option<Self> {
        let length = name.len();
        let (first, last) = match length {
            1..4 => (u64::from(name[0]) << 8 | u64::from(name[length / 2]), name[length - 1].into()),
            4..8 => (
                u32::from_le_bytes(*name.first_chunk()?).into(),
                u32::from_le_bytes(*name.last_chunk()?).into(),
            ),
            8..=16 => (u64::from_le_bytes(*name.first_chunk()?), u64::from_le_bytes(*name.last_chunk()?)),
            _ => return None,
        };
        Some(Self { length, first, last })
    }
}

impl Roles {
    pub fn new(fields: &[Field], names: &Names, options: &InputOptions) -> Self {
        let wanted = |(index, field): (usize, &Field)| {
            let name = names.member(field, fields, options);
            let alike = if name != header_of(field, options) {
                Role::Rival(index)
            } else if !names.known.contains(&name)
                && may_stand_in(&name.to_uppercase(), field, fields, options)
            {
                Role::Alike(index)
            } else {
                Role::Unwanted
            };
            Wanted { name: wants_column(field, options).then_some(name), alike }
        };
        let wanted = fields.iter().enumerate().map(wanted).collect();
        Self { wanted, by_name: HashMap::default(), by_position: Vec::new() }
    }

    /// The role of the member that has this name and this position in its object.
    #[inline(always)]
    pub fn of(&mut self, name: &str, position: usize) -> Role {
        match self.by_position.get(position) {
            Some(&(known, role)) if ShortName::new(name.as_bytes()) == Some(known) => role,
            _ => self.look_up(name, position),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, name: &str, position: usize) -> Role {
        let role = self.by_name.get(name).copied().unwrap_or_else(|| self.work_out(name));
        if let Some(short) = ShortName::new(name.as_bytes()).filter(|_| position < MOST_REMEMBERED) {
            self.by_position.resize(self.by_position.len().max(position + 1), (short, role));
            self.by_position[position] = (short, role);
        }
        role
    }

    fn work_out(&mut self, name: &str) -> Role {
        let is_alike = |wanted: &&Wanted| wanted.name.as_ref().is_some_and(|own| same_name(own, name));
        let role = match self.readers(name)[..] {
            [] => self.wanted.iter().find(is_alike).map_or(Role::Unwanted, |wanted| wanted.alike),
            [index] => Role::Read(index),
            _ => Role::Shared,
        };
        if self.by_name.len() < MOST_REMEMBERED && name.len() <= LONGEST_REMEMBERED {
            self.by_name.insert(name.into(), role);
        }
        role
    }

    /// The fields that read the member `name`.
    pub fn readers(&self, name: &str) -> Vec<usize> {
        (0..self.wanted.len()).filter(|&index| self.name_of(index) == Some(name)).collect()
    }

    /// The name that a field has in the file.
    pub fn name_of(&self, index: usize) -> Option<&str> {
        self.wanted[index].name.as_deref()
    }
}
