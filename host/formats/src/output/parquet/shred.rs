//! Makes the schema of a column, and takes its values apart into leaves with the levels that Parquet defines.

use mrhost_wire::{Decoded, Decoder, ValueDecoder};
use parquet::basic::{LogicalType, Repetition};
use parquet::errors::Result;
use parquet::schema::types::{Type as Schema, TypePtr};

use super::Column;
use super::leaf::Leaf;
use super::scalar::Spelling;
use mrhost_base::types::Type;
use mrhost_base::types::rest::Stored;

#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// Which of the lists around a value it continues, counted from the outermost. 0 starts a row.
    pub repetition: u8,
    /// How many of the options and lists around it are not empty.
    pub definition: u8,
}

/// A column, or a part of one.
pub struct Node {
    options: usize,
    leaves: std::ops::Range<usize>,
    shape: Shape,
}

enum Shape {
    Leaf,
    Row(Vec<Node>),
    /// A list or a map, the parts of each of its items, and the repetition level of all items but the first.
    Items(Vec<Node>, u8),
}

impl Node {
    /// Takes a value off `input`, and returns about how many bytes the leaves grew by.
    #[inline(always)]
    pub fn push(&self, input: &mut ValueDecoder, mut levels: Levels, leaves: &mut [Leaf]) -> Decoded<usize> {
        for _ in 0..self.options {
            if !input.flag()? {
                return Ok(self.push_nothing(levels, leaves));
            }
        }
        levels.definition += u8::from(self.options > 0);
        match &self.shape {
            Shape::Leaf => leaves[self.leaves.start].push(input, levels),
            _ => self.push_parts(input, levels, leaves),
        }
    }

    fn push_parts(
        &self,
        input: &mut ValueDecoder,
        mut levels: Levels,
        leaves: &mut [Leaf],
    ) -> Decoded<usize> {
        let (parts, count, repetition) = match &self.shape {
            Shape::Items(parts, repetition) => match input.list()? {
                0 => return Ok(self.push_nothing(levels, leaves)),
                count => {
                    levels.definition += 1;
                    (parts, count, *repetition)
                }
            },
            Shape::Row(parts) => (parts, 1, 0),
            Shape::Leaf => return Ok(0),
        };
        let mut size = 0;
        for _ in 0..count {
            for part in parts {
                size += part.push(input, levels, leaves)?;
            }
            levels.repetition = repetition;
        }
        Ok(size)
    }

    fn push_nothing(&self, levels: Levels, leaves: &mut [Leaf]) -> usize {
        leaves[self.leaves.clone()].iter_mut().map(|leaf| leaf.push_levels(levels)).sum()
    }
}

#[derive(Default)]
pub struct Builder {
    pub leaves: Vec<Leaf>,
    /// For the scalars of the column that are still to come.
    stored: std::vec::IntoIter<Stored>,
}

impl Builder {
    pub fn column(&mut self, column: &Column) -> Result<(Node, TypePtr)> {
        self.stored = column.stored.clone().into_iter();
        self.node(&column.name, &column.of, Levels::default())
    }

    /// `greatest` has the levels of a value where nothing around it is empty.
    fn node(&mut self, name: &str, mut of: &Type, mut greatest: Levels) -> Result<(Node, TypePtr)> {
        let mut options = 0;
        while let Type::Option(inside) = of {
            of = inside;
            options += 1;
        }
        greatest.definition += u8::from(options > 0);
        let repetition = if options > 0 { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let group = Schema::group_type_builder(name).with_repetition(repetition);
        let first_leaf = self.leaves.len();
        let (shape, schema) = match of {
            Type::List(item) => {
                let (shape, items) = self.items("list", &[("element", item)], greatest)?;
                (shape, group.with_logical_type(Some(LogicalType::List)).with_fields(vec![items]).build()?)
            }
            // Parquet has no map whose key can be null.
            Type::Map(entry) if !matches!(entry[0], Type::Option(_)) => {
                let (shape, items) =
                    self.items("key_value", &[("key", &entry[0]), ("value", &entry[1])], greatest)?;
                (shape, group.with_logical_type(Some(LogicalType::Map)).with_fields(vec![items]).build()?)
            }
            row if row.is_row() && row.parts().next().is_some() && row.fields_with_rest().is_none() => {
                let fields = row.columns("item");
                let parts: Vec<_> = fields.iter().map(|field| (field.name.as_str(), &field.of)).collect();
                let (nodes, schemas) = self.parts(&parts, greatest)?;
                (Shape::Row(nodes), group.with_fields(schemas).build()?)
            }
            _ => {
                let spelling = Spelling::new(of, self.stored.next().unwrap_or(Stored::Plain));
                let schema = spelling.schema(name).with_repetition(repetition).build()?;
                self.leaves.push(Leaf::new(of, spelling, greatest));
                (Shape::Leaf, schema)
            }
        };
        Ok((Node { options, leaves: first_leaf..self.leaves.len(), shape }, schema.into()))
    }

    fn items(&mut self, name: &str, parts: &[(&str, &Type)], outer: Levels) -> Result<(Shape, TypePtr)> {
        let inner = Levels { repetition: outer.repetition + 1, definition: outer.definition + 1 };
        let (nodes, schemas) = self.parts(parts, inner)?;
        let schema =
            Schema::group_type_builder(name).with_repetition(Repetition::REPEATED).with_fields(schemas);
        Ok((Shape::Items(nodes, inner.repetition), schema.build()?.into()))
    }

    fn parts(&mut self, parts: &[(&str, &Type)], greatest: Levels) -> Result<(Vec<Node>, Vec<TypePtr>)> {
        parts.iter().map(|(name, of)| self.node(name, of, greatest)).collect()
    }
}
