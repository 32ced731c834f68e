//! The columns of a table whose rows bring their own.

use std::io::{Error, Result};

use foldhash::HashMap;

use super::typed::Content;
use mrhost_base::error::{error, excerpt};
use mrhost_base::size;
use mrhost_base::types::rest::{Member, Spread};
use mrhost_base::types::{Field, Type};

/// Past this, the names are data, as in objects that are keyed by an ID. Each row would then pay for all of them.
const MOST_COLUMNS: usize = 20_000;

pub struct Column {
    pub name: String,
    pub content: Content,
}

pub struct Columns {
    pub all: Vec<Column>,
    by_name: HashMap<String, usize>,
    /// The fields that the job names.
    declared: Vec<Field>,
    /// For each column, which member of the last row it is.
    pub places: Vec<Option<usize>>,
}

impl Columns {
    pub fn new(fields: &[Field]) -> Self {
        let declared = fields.iter().filter(|field| field.of != Type::Rest).cloned().collect();
        Self { all: Vec::new(), by_name: HashMap::default(), declared, places: Vec::new() }
    }

    fn add(&mut self, name: &str) {
        if !self.by_name.contains_key(name) {
            let declared = self.declared.iter().find(|field| field.name == name);
            let content = declared.map_or(Content::Unknown, |field| Content::Declared(field.of.clone()));
            self.by_name.insert(name.into(), self.all.len());
            self.all.push(Column { name: name.into(), content });
        }
    }

    /// Adds those of a row's members that are new.
    pub fn widen(&mut self, members: &[Member]) -> Result<()> {
        members.iter().for_each(|member| self.add(&member.name));
        if self.all.len() > MOST_COLUMNS {
            let advice = "--output-format jsonl needs no columns";
            return Err(Error::other(error!(
                Input,
                "the rows have more than {MOST_COLUMNS} fields among them; {advice}"
            )));
        }
        self.place(members)
    }

    /// Has each column take note of its value in a row.
    pub fn observe(&mut self, spread: &Spread, row: &[u8]) {
        for (column, place) in self.all.iter_mut().zip(&self.places) {
            if let Some((kind, value)) = place.map(|member| spread.get(member, row)) {
                column.content.admit(kind, value);
            }
        }
    }

    /// With no rows at all, only the job's own fields are known.
    pub fn settle(&mut self) {
        for field in self.declared.clone() {
            self.add(&field.name);
        }
    }

    pub fn place(&mut self, members: &[Member]) -> Result<()> {
        self.places.clear();
        self.places.resize(self.all.len(), None);
        for (index, member) in members.iter().enumerate() {
            let column =
                self.by_name.get(&member.name).ok_or_else(|| too_late(&member.name, "a new field"))?;
            self.places[*column] = Some(index);
        }
        Ok(())
    }
}

/// The error for a row that does not fit the columns.
pub fn too_late(name: &str, what: &str) -> Error {
    Error::other(error!(
        Input,
        "a row has {what}, `{}`, after the first {} of rows have settled the columns of the output; \
         name that field in the job, or use --output-format jsonl",
        excerpt(name),
        size::show(super::HELD_BACK as u64)
    ))
}
