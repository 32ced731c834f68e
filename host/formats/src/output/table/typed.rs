//! Gives the fields of a rest the types of Parquet's columns.

use std::io::Result;

use mrhost_wire::{Buffer, Encoder, ValueEncoder};

use super::columns::{Column, too_late};
use crate::output::parquet;
use crate::output::writer::malformed;
use mrhost_base::types::Type;
use mrhost_base::types::rest::{Kind, Stored};

/// What a column holds. Any that the job does not name can also be null.
pub enum Content {
    Declared(Type),
    /// Only nulls so far.
    Unknown,
    /// The type is inside any options.
    Typed(Type, Vec<Stored>),
    /// Cells of CSV and strings of JSON. Any other value is printed.
    Text,
    Json,
}

impl Content {
    fn holds(&self, kind: &Kind) -> bool {
        match (self, kind) {
            (Self::Typed(own, own_stored), Kind::Typed { of, stored }) => {
                own == of.without_options() && own_stored == stored
            }
            _ => false,
        }
    }

    /// Widens to hold one more value.
    pub fn admit(&mut self, kind: &Kind, value: &[u8]) {
        *self = match (&*self, kind) {
            (Self::Declared(_) | Self::Json, _) => return,
            (Self::Unknown, Kind::Typed { of, stored }) => {
                Self::Typed(of.without_options().clone(), stored.clone())
            }
            _ if kind.is_null(value) || self.holds(kind) => return,
            (_, Kind::Json) if !value.starts_with(b"\"") => Self::Json,
            _ => Self::Text,
        };
    }
}

pub fn columns(all: &[Column]) -> Vec<parquet::Column> {
    let optional = |of: &Type| Type::Option(of.clone().into());
    let typed = |column: &Column| {
        let (of, stored) = match &column.content {
            Content::Declared(of) => (of.clone(), Vec::new()),
            Content::Typed(of, stored) => (optional(of), stored.clone()),
            Content::Unknown | Content::Text => (optional(&Type::Text), Vec::new()),
            Content::Json => (optional(&Type::Text), vec![Stored::Json]),
        };
        parquet::Column { name: column.name.clone(), of, stored }
    };
    all.iter().map(typed).collect()
}

/// Appends a row's value for a column, in the value encoding of the type that [`columns`] gave it.
pub fn write(
    column: &Column,
    cell: Option<(&Kind, &[u8])>,
    scratch: &mut Buffer,
    out: &mut Buffer,
) -> Result<()> {
    let Some((kind, value)) = cell else {
        out.push(0);
        return Ok(());
    };
    match (&column.content, kind) {
        (Content::Declared(_), _) => out.put(value),
        _ if kind.is_null(value) => out.push(0),
        (Content::Typed(..), Kind::Typed { of, .. }) if column.content.holds(kind) => {
            let options = std::iter::successors(Some(of), |of| {
                if let Type::Option(inside) = of { Some(inside) } else { None }
            });
            let (flags, inside) = value.split_at(value.len().min(options.count() - 1));
            out.push((!flags.contains(&0)).into());
            out.put(if flags.contains(&0) { &[] } else { inside });
        }
        (Content::Typed(..), _) => return Err(too_late(&column.name, "a field of another type")),
        (content, _) => {
            scratch.clear();
            let print = if let Content::Json = content { Kind::write_json } else { Kind::write_cell };
            print(kind, value, scratch).map_err(malformed)?;
            out.push(1);
            ValueEncoder(out).bytes(scratch);
        }
    }
    Ok(())
}
