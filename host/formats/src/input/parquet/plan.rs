//! Decides once for a file how each field is made of its columns, and which of those need be read at all.

use arrow_schema::DataType;
use mrhost_wire::Buffer;

use super::schema::Column;
use crate::input::columns;
use mrhost_base::types::rest::Stored;
use mrhost_base::types::{Field, RestBuilder, Type};

/// How the values of a column become those of a type.
pub struct Conversion {
    /// The type inside any options, and how many of those there are.
    pub of: Type,
    pub options: usize,
    /// What a null becomes, if anything.
    pub null: Option<Vec<u8>>,
    pub form: Form,
}

pub enum Form {
    Scalar(Stored),
    List(Box<Conversion>),
    /// A map for a mapper has its keys in order. One that is only passed on stays as it is.
    Map {
        sides: Box<[Conversion; 2]>,
        sorted: bool,
    },
    Row(Vec<Part>),
    /// Only nulls can be read.
    Unfit(String),
}

/// Where a field of a row comes from.
pub enum Part {
    Member(Member),
    Constant(Vec<u8>),
    /// There is no column, and the field cannot do without.
    Absent(String),
    /// The values of the members follow `head`.
    Rest {
        head: Vec<u8>,
        members: Vec<Member>,
    },
}

pub struct Member {
    pub name: String,
    /// Its place among the columns that are read.
    pub array: usize,
    pub conversion: Conversion,
}

#[derive(Default)]
pub struct Planner {
    /// The leaf columns that are read.
    pub leaves: Vec<usize>,
    /// Whether the column at hand goes into a rest.
    passing_on: bool,
}

impl Planner {
    /// Plans a row in which each field has the column that `matched` says.
    pub fn row(
        &mut self,
        fields: &[Field],
        columns: &[Column],
        matched: &[Option<usize>],
    ) -> Result<Vec<Part>, String> {
        let mut read: Vec<usize> = matched.iter().flatten().copied().collect();
        if fields.iter().any(|field| field.of == Type::Rest) {
            read.extend(0..columns.len());
        }
        read.sort_unstable();
        read.dedup();
        let part = |(field, column): (&Field, &Option<usize>)| {
            Ok(match (*column, field.when_missing()) {
                _ if field.of == Type::Rest => self.rest(fields, columns, matched)?,
                (Some(column), null) => Part::Member(Member {
                    name: field.name.clone(),
                    array: read.partition_point(|&other| other < column),
                    conversion: Conversion {
                        null: null.map(Vec::from),
                        ..self.value(&columns[column], &field.of)?
                    },
                }),
                (None, Some(missing)) => Part::Constant(missing.into()),
                (None, None) => Part::Absent(missing_or_null(&field.name, &field.of)),
            })
        };
        fields.iter().zip(matched).map(part).collect()
    }

    fn rest(
        &mut self,
        fields: &[Field],
        columns: &[Column],
        matched: &[Option<usize>],
    ) -> Result<Part, String> {
        let mut rest = RestBuilder::default();
        let mut members = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            if let Some(field) = matched.iter().position(|&other| other == Some(index)) {
                rest.declared(&fields[field].name);
                continue;
            }
            let mut stored = Vec::new();
            let of = column.natural_type(&mut stored)?;
            of.validate(64)
                .map_err(|_| format!("the column `{}` is too intricate to pass on", column.name()))?;
            rest.column(column.name(), &of, &stored);
            self.passing_on = true;
            members.push(Member {
                name: column.name().into(),
                array: index,
                conversion: self.value(column, &of)?,
            });
            self.passing_on = false;
        }
        let mut head = Buffer::new();
        rest.write_head(&mut head);
        Ok(Part::Rest { head: head.to_vec(), members })
    }

    fn value(&mut self, column: &Column, declared: &Type) -> Result<Conversion, String> {
        let mut of = declared;
        let mut options = 0;
        while let Type::Option(inside) = of {
            of = inside;
            options += 1;
        }
        let known_leaves = self.leaves.len();
        let form = match (of, column.field.data_type(), &column.parts[..]) {
            (_, _, []) => Form::Scalar(column.stored),
            (Type::List(item), DataType::List(_), [items]) => Form::List(self.value(items, item)?.into()),
            (Type::Map(entry), DataType::Map(..), [keys, values]) => {
                let sides = [self.value(keys, &entry[0])?, self.value(values, &entry[1])?];
                Form::Map { sides: sides.into(), sorted: !self.passing_on }
            }
            (Type::Struct { fields, .. }, DataType::Struct(_), members) if !self.passing_on => {
                let names: Vec<&str> = members.iter().map(Column::name).collect();
                let member =
                    |field: &Field| columns::find(&field.name, &names).filter(|_| field.of != Type::Rest);
                Form::Row(self.row(fields, members, &fields.iter().map(member).collect::<Vec<_>>())?)
            }
            (row, DataType::Struct(_), members) if row.is_row() && row.parts().count() == members.len() => {
                let in_order: Vec<_> = (0..members.len()).map(Some).collect();
                Form::Row(self.row(&row.columns("item"), members, &in_order)?)
            }
            _ => {
                self.leaves.extend(column.leaves.clone());
                let found = column.natural_type(&mut Vec::new())?;
                Form::Unfit(format!("{} cannot be read as {of}", found.without_options()))
            }
        };
        // A scalar is its leaf. A struct of which no member is wanted needs one to tell where it is null.
        if self.leaves.len() == known_leaves {
            self.leaves.extend(column.any_leaves());
        }
        Ok(Conversion { of: of.clone(), options, null: (options > 0).then(|| vec![0]), form })
    }
}

impl Column {
    /// The fewest leaves of which the library can make an array.
    fn any_leaves(&self) -> std::ops::Range<usize> {
        match (self.field.data_type(), self.parts.first()) {
            (DataType::Struct(_) | DataType::List(_), Some(first)) => first.any_leaves(),
            _ => self.leaves.clone(),
        }
    }
}

pub fn missing_or_null(name: &str, of: &Type) -> String {
    format!("column `{name}` is missing or null, but the field is {of} and has no default")
}
