//! Chooses the member that each field reads, from the names at the start of a file.

use std::collections::BTreeSet;

use jiter::Jiter;
use mrhost_base::types::Field;

use crate::input::InputOptions;
use crate::input::names::{header_of, may_stand_in, same_name};

/// With none, every field reads just its own name.
#[derive(Debug, Default)]
pub struct Names {
    /// The names of members, at any depth.
    pub known: BTreeSet<String>,
    /// For the structs inside a record, which `--column` does not reach.
    pub inner: InputOptions,
}

impl Names {
    /// Those of `text`, which may be cut short.
    pub fn within(mut text: &[u8]) -> Self {
        let mut known = BTreeSet::new();
        while let Some(start) = memchr::memchr(b'"', text) {
            let mut parser = Jiter::new(&text[start..]);
            let name = parser.next_str().map(String::from);
            text = &text[start + parser.current_index().max(1)..];
            known.extend(name.ok().filter(|_| text.trim_ascii_start().starts_with(b":")));
        }
        Self { known, ..Self::default() }
    }

    /// The name of the member for one of a struct's `fields`: its own, or else the only one like it.
    pub fn member(&self, field: &Field, fields: &[Field], options: &InputOptions) -> String {
        let own = header_of(field, options);
        let mut alike = self.known.iter().filter(|name| same_name(name, own));
        match (alike.next(), alike.next()) {
            (Some(only), None) if may_stand_in(only, field, fields, options) => only.clone(),
            _ => own.into(),
        }
    }
}
