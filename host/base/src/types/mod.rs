//! The types that plugins declare, and what the host does with records knowing only those.

pub mod arrow;
mod checker;
mod json;
mod pair;
mod print;
pub mod rest;
mod scalar;
mod text;
mod walk;
mod weight;

use std::fmt::{Display, Formatter};

pub use checker::Checker;
pub use json::{write_json, write_string};
pub use pair::Pair;
pub use rest::RestBuilder;
pub use scalar::Scalar;
use serde::{Deserialize, Serialize};

pub use text::{show, write_cell, write_text};
pub use walk::{replace_rests, skip, transcode};

use crate::error::{Result, fail};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Unit,
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Decimal(u8),
    Text,
    Bytes,
    Date,
    Timestamp,
    /// The fields of a row that its struct does not name; see [`rest`].
    Rest,
    Option(Box<Type>),
    List(Box<Type>),
    Map(Box<[Type; 2]>),
    Tuple(Vec<Type>),
    Struct {
        name: String,
        fields: Vec<Field>,
    },
    Enum {
        name: String,
        variants: Vec<Field>,
    },
}

/// A field of a struct, a variant of an enum, or a column of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub of: Type,
    #[serde(default)]
    pub descending: bool,
    #[serde(default)]
    pub secondary: bool,
    /// The value encoding of the default.
    #[serde(default)]
    pub default: Option<Vec<u8>>,
}

impl Field {
    pub fn new(name: impl Into<String>, of: Type) -> Self {
        Self { name: name.into(), of, descending: false, secondary: false, default: None }
    }

    /// What stands for an empty cell or a missing column, in the value encoding.
    pub fn when_missing(&self) -> Option<&[u8]> {
        match (&self.default, &self.of) {
            (Some(default), _) => Some(default),
            (None, Type::Option(_) | Type::Rest) => Some(&[0]),
            (None, Type::Unit) => Some(&[]),
            (None, _) => None,
        }
    }
}

/// The most parts that one type may have, which bounds the host's work for each byte of a record.
const MOST_PARTS: usize = 4096;
const LOOSE_REST: &str = "a rest can only be a field of a struct";

impl Type {
    /// A row of any columns.
    pub fn whole_row() -> Self {
        Self::Struct { name: "Row".into(), fields: vec![Field::new("rest", Self::Rest)] }
    }

    /// Whether a whole key, value or record of this type is just its bytes.
    pub fn is_bare(&self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }

    /// Whether its values can be of any size.
    pub fn can_grow(&self) -> bool {
        matches!(self, Self::Text | Self::Bytes | Self::Rest | Self::List(_) | Self::Map(_))
            || self.parts().any(|(part, _)| part.can_grow())
    }

    /// For an integer: whether it is signed, and its width in bytes.
    #[inline]
    pub fn integer(&self) -> Option<(bool, usize)> {
        Some(match self {
            Self::I8 => (true, 1),
            Self::I16 => (true, 2),
            Self::I32 => (true, 4),
            Self::I64 => (true, 8),
            Self::U8 => (false, 1),
            Self::U16 => (false, 2),
            Self::U32 => (false, 4),
            Self::U64 => (false, 8),
            _ => return None,
        })
    }

    pub fn is_number(&self) -> bool {
        self.integer().is_some() || matches!(self, Self::F32 | Self::F64 | Self::Decimal(_))
    }

    pub fn without_options(&self) -> &Type {
        match self {
            Self::Option(inside) => inside.without_options(),
            other => other,
        }
    }

    /// The fields of a struct, if one of them is a rest.
    #[inline]
    pub fn fields_with_rest(&self) -> Option<&[Field]> {
        match self {
            Self::Struct { fields, .. } if fields.iter().any(|field| matches!(field.of, Self::Rest)) => {
                Some(fields)
            }
            _ => None,
        }
    }

    /// Whether there is a rest anywhere in it.
    pub fn holds_rest(&self) -> bool {
        matches!(self, Self::Rest) || self.parts().any(|(part, _)| part.holds_rest())
    }

    pub fn is_row(&self) -> bool {
        matches!(self, Self::Tuple(_) | Self::Struct { .. })
    }

    /// The types directly inside this one, each with its field if it has one.
    #[inline]
    pub fn parts(&self) -> impl Iterator<Item = (&Type, Option<&Field>)> {
        let (plain, named): (&[Type], &[Field]) = match self {
            Self::Option(inside) | Self::List(inside) => (std::slice::from_ref(inside), &[]),
            Self::Map(entry) => (&entry[..], &[]),
            Self::Tuple(items) => (items, &[]),
            Self::Struct { fields, .. } | Self::Enum { variants: fields, .. } => (&[], fields),
            _ => (&[], &[]),
        };
        plain.iter().map(|of| (of, None)).chain(named.iter().map(|field| (&field.of, Some(field))))
    }

    /// How many types it is made of, itself included.
    pub fn count_parts(&self) -> usize {
        1 + self.parts().map(|(part, _)| part.count_parts()).sum::<usize>()
    }

    /// This type as the columns of a table. Those with no name of their own are called after `stem`.
    pub fn columns(&self, stem: &str) -> Vec<Field> {
        match self {
            Self::Unit => Vec::new(),
            Self::Struct { fields, .. } => fields.clone(),
            Self::Tuple(items) => {
                (1..).zip(items).map(|(n, of)| Field::new(format!("{stem}_{n}"), of.clone())).collect()
            }
            _ => vec![Field::new(stem, self.clone())],
        }
    }

    /// What is left when structs and tuples are opened up. Equal leaves mean equal value encodings.
    pub fn leaves(&self) -> Vec<&Type> {
        match self {
            Self::Unit => Vec::new(),
            row if row.is_row() => row.parts().flat_map(|(part, _)| part.leaves()).collect(),
            leaf => vec![leaf],
        }
    }

    /// Whether what one role emits as this type can be read by another as `other`.
    pub fn fits(&self, other: &Type) -> bool {
        let order =
            |field: Option<&Field>| field.map_or((false, false), |field| (field.descending, field.secondary));
        let same_kind = match (self, other) {
            (Self::Decimal(scale), Self::Decimal(other)) => scale == other,
            _ => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
                    || (self.is_row() && other.is_row())
            }
        };
        same_kind
            && self.parts().count() == other.parts().count()
            && self.parts().zip(other.parts()).all(|((mine, my_field), (theirs, their_field))| {
                let named_alike = my_field.zip(their_field).is_none_or(|(one, other)| one.name == other.name);
                mine.fits(theirs) && named_alike && order(my_field) == order(their_field)
            })
    }

    fn holds_map(&self) -> bool {
        matches!(self, Self::Map(_)) || self.parts().any(|(part, _)| part.holds_map())
    }

    /// Refuses a type that the host could not handle safely.
    pub fn validate(&self, most_depth: u32) -> Result<()> {
        if *self == Self::Rest {
            fail!(Plugin, "{LOOSE_REST}");
        }
        self.validate_parts(most_depth, most_depth, &mut 0)
    }

    fn validate_parts(&self, depth: u32, most_depth: u32, parts: &mut usize) -> Result<()> {
        *parts += 1;
        if depth == 0 {
            fail!(Limit, "a type nests more than {most_depth} deep; --max-type-depth raises that");
        } else if *parts > MOST_PARTS {
            fail!(Plugin, "a type has more than {MOST_PARTS} parts");
        }
        for (part, field) in self.parts() {
            if *part == Self::Rest && !matches!(self, Self::Struct { .. }) {
                fail!(Plugin, "{LOOSE_REST}");
            }
            part.validate_parts(depth - 1, most_depth, parts)?;
            if let Some(Field { name, default: Some(default), .. }) = field
                && !walk::is_value(part, default)
            {
                fail!(Plugin, "the default of the field `{name}` is not of its type");
            }
        }
        match self {
            Self::Decimal(39..) => fail!(Plugin, "a decimal has more than 38 digits after the point"),
            Self::List(_) | Self::Map(_) if self.parts().all(|(part, _)| part.leaves().is_empty()) => {
                fail!(Plugin, "the items of {self} hold nothing")
            }
            // JSON spells a key as a string, so each level would double the escapes.
            Self::Map(entry) if entry[0].holds_map() => fail!(Plugin, "the key of {self} holds another map"),
            Self::Map(entry) if entry[0].holds_rest() => fail!(Plugin, "the key of {self} holds a rest"),
            Self::Struct { name, fields } if !fields.is_sorted_by_key(|field| field.secondary) => {
                fail!(Plugin, "the secondary fields of {name} do not come last")
            }
            _ => Ok(()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<_> =
            self.parts().map(|(of, field)| field.map_or_else(|| of.to_string(), Field::to_string)).collect();
        let parts = parts.join(", ");
        match self {
            Self::Decimal(scale) => write!(f, "decimal<{scale}>"),
            Self::Option(_) => write!(f, "option<{parts}>"),
            Self::List(_) => write!(f, "list<{parts}>"),
            Self::Map(_) => write!(f, "map<{parts}>"),
            Self::Tuple(_) => write!(f, "({parts})"),
            Self::Struct { name, .. } => write!(f, "{name} {{ {parts} }}"),
            Self::Enum { name, .. } => write!(f, "enum {name} {{ {parts} }}"),
            simple => f.write_str(&format!("{simple:?}").to_lowercase()),
        }
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let mark = |on: bool, word: &'static str| if on { word } else { "" };
        let (descending, secondary) =
            (mark(self.descending, " descending"), mark(self.secondary, " secondary"));
        write!(f, "{}: {}{descending}{secondary}", self.name, self.of)
    }
}
