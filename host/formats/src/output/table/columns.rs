//! The columns of a table whose rows bring their own.

use std::io::{Error, Result};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use foldhash::HashMap;
use mrhost_base::error::error;
use mrhost_base::types::arrow::{decoded, json_column};
use mrhost_base::types::rest::{Kind, Member, Spread};

use crate::Format;
use crate::columns::unite;
use crate::input::Guess;
use crate::output::Layout;

/// Past this, the names are data, as in objects that are keyed by an ID. Each row would then pay for all of them.
const MOST_COLUMNS: usize = 20_000;

pub struct Column {
    pub name: String,
    /// What holds those of its values that have a type.
    typed: Option<FieldRef>,
    /// Whether it has cells of CSV or strings of JSON, and whether it has other values of JSON.
    has_text: bool,
    has_json: bool,
    /// Whether some row lacks it.
    has_gaps: bool,
    pub guess: Guess,
}

/// How a column's values are written where it must have one type.
pub enum Content {
    Typed(FieldRef),
    /// Any value is printed as a cell.
    Text,
    Json,
}

impl Column {
    pub fn content(&self) -> Content {
        match &self.typed {
            _ if self.has_json => Content::Json,
            Some(typed) if !self.has_text => Content::Typed(Arc::new(
                Field::clone(typed).with_nullable(typed.is_nullable() || self.has_gaps),
            )),
            _ => Content::Text,
        }
    }

    pub fn is_untyped(&self) -> bool {
        self.typed.is_none()
    }

    /// Whether an empty cell of it could be taken for empty text.
    pub fn is_text(&self) -> bool {
        let is_text = |of: &DataType| of.is_string() || of.is_binary() || of.is_nested() || of.is_null();
        self.has_text
            || self.typed.as_ref().map_or(!self.has_json, |typed| is_text(decoded(typed.data_type())))
    }
}

impl Content {
    pub fn column(&self, name: &str) -> FieldRef {
        match self {
            Self::Typed(typed) => typed.clone(),
            Self::Text => Field::new(name, DataType::Utf8, true).into(),
            Self::Json => json_column(name).into(),
        }
    }
}

#[derive(Default)]
pub struct Columns {
    pub all: Vec<Column>,
    by_name: HashMap<String, usize>,
    /// For each column, which member of the last row it is.
    pub places: Vec<Option<usize>>,
    pub rows: u64,
}

impl Columns {
    /// Adds those of a row's members that are new, and widens the types of the others.
    pub fn widen(&mut self, members: &[Member], layout: &Layout) -> Result<()> {
        for Member { name, kind } in members {
            let index = *self.by_name.entry(name.clone()).or_insert_with(|| {
                let (name, has_gaps) = (name.clone(), self.rows > 0);
                self.all.push(Column {
                    name,
                    typed: None,
                    has_text: false,
                    has_json: false,
                    has_gaps,
                    guess: Guess::default(),
                });
                self.all.len() - 1
            });
            let own = match kind {
                Kind::Column(column, _) => Field::clone(column).with_name(name),
                Kind::Declared(of) => layout.column(name, of),
                Kind::Json | Kind::Cell => continue,
            };
            let column = &mut self.all[index];
            match column.typed.as_ref().map(|typed| unite(typed, &own)) {
                None => column.typed = Some(own.into()),
                Some(Ok(united)) => column.typed = Some(united),
                Some(Err(_)) if !layout.format.takes_batches() => column.has_text = true,
                Some(Err(why)) => {
                    return Err(Error::other(error!(
                        Input,
                        "the rows of the output do not fit together: {why}"
                    )));
                }
            }
        }
        if self.all.len() > MOST_COLUMNS {
            let advice = "--output-format jsonl needs no columns";
            return Err(Error::other(error!(
                Input,
                "the rows have more than {MOST_COLUMNS} fields among them; {advice}"
            )));
        }
        self.place(members)?;
        for (column, place) in self.all.iter_mut().zip(&self.places) {
            column.has_gaps |= place.is_none();
        }
        Ok(())
    }

    /// Has each column take note of its value in a row.
    pub fn observe(&mut self, spread: &Spread, row: &[u8], layout: &Layout) {
        self.rows += 1;
        if layout.format == Format::Text {
            return;
        }
        for (column, place) in self.all.iter_mut().zip(&self.places) {
            let Some((kind @ (Kind::Json | Kind::Cell), value)) = place.map(|member| spread.get(member, row))
            else {
                continue;
            };
            match kind {
                _ if kind.is_null(value) => column.has_gaps = true,
                Kind::Json if !value.starts_with(b"\"") => column.has_json = true,
                _ => column.has_text = true,
            }
            if let Some(input) = &layout.guessing {
                column.guess.observe(kind, value, input);
            }
        }
    }

    pub fn place(&mut self, members: &[Member]) -> Result<()> {
        self.places.clear();
        self.places.resize(self.all.len(), None);
        for (index, member) in members.iter().enumerate() {
            let column =
                self.by_name.get(&member.name).ok_or_else(|| Error::other("its columns have changed"))?;
            self.places[*column] = Some(index);
        }
        Ok(())
    }
}
