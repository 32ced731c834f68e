//! Finds the field for a member's name, and remembers it for the next object.

use foldhash::HashMap;

use crate::input::InputOptions;
use crate::input::columns::{header_of, same_name};
use mrhost_base::types::{Field, Type};

/// Some files use data for names, so only so many short ones are remembered.
const MOST_REMEMBERED: usize = 2048;
const LONGEST_REMEMBERED: usize = 128;

/// What a member's name is to a struct.
#[derive(Clone, Copy)]
pub enum Role {
    Unwanted,
    Exact(usize),
    Alike(usize),
    /// More than one field is named like it.
    Shared,
}

pub struct Roles<'t> {
    fields: &'t [Field],
    options: Option<&'t InputOptions>,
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

impl<'t> Roles<'t> {
    pub fn new(fields: &'t [Field], options: Option<&'t InputOptions>) -> Self {
        Self { fields, options, by_name: HashMap::default(), by_position: Vec::new() }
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
        let role = match self.sharers(name)[..] {
            [] => Role::Unwanted,
            [(index, true)] => Role::Exact(index),
            [(index, false)] => Role::Alike(index),
            _ => Role::Shared,
        };
        if self.by_name.len() < MOST_REMEMBERED && name.len() <= LONGEST_REMEMBERED {
            self.by_name.insert(name.into(), role);
        }
        role
    }

    /// Each field that is named like `name`, and whether exactly so.
    pub fn sharers(&self, name: &str) -> Vec<(usize, bool)> {
        let is_like =
            |&index: &usize| self.fields[index].of != Type::Rest && same_name(self.name_of(index), name);
        (0..self.fields.len()).filter(is_like).map(|index| (index, self.name_of(index) == name)).collect()
    }

    /// The name that a field has in the file.
    pub fn name_of(&self, index: usize) -> &'t str {
        let field = &self.fields[index];
        self.options.map_or(&field.name, |options| header_of(field, options))
    }
}
