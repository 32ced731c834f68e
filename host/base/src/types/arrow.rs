//! Arrow's types beside those of the contract.

use std::sync::Arc;

use arrow_schema::{DataType, Field as Column, FieldRef, TimeUnit};

use super::{Field, Type};

/// The names of Arrow's extension types for Parquet's JSON and UUID.
pub const JSON: &str = "arrow.json";
pub const UUID: &str = "arrow.uuid";

/// A list's item, a map's key and value, or a struct's members.
pub fn children(of: &DataType) -> &[FieldRef] {
    match of {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => std::slice::from_ref(item),
        DataType::Map(entry, _) => children(entry.data_type()),
        DataType::Struct(members) => members,
        _ => &[],
    }
}

/// `of` with as many other children.
pub fn with_children(of: &DataType, children: Vec<FieldRef>) -> DataType {
    match of {
        DataType::List(_) | DataType::ListView(_) => DataType::List(children[0].clone()),
        DataType::LargeList(_) | DataType::LargeListView(_) => DataType::LargeList(children[0].clone()),
        DataType::FixedSizeList(_, length) => DataType::FixedSizeList(children[0].clone(), *length),
        DataType::Map(entry, is_sorted) => {
            DataType::Map(retyped(entry, DataType::Struct(children.into())), *is_sorted)
        }
        DataType::Struct(_) => DataType::Struct(children.into()),
        leaf => leaf.clone(),
    }
}

pub fn retyped(column: &Column, of: DataType) -> FieldRef {
    Arc::new(column.clone().with_data_type(of))
}

/// The type of the values of a dictionary, and any other type itself.
pub fn decoded(of: &DataType) -> &DataType {
    match of {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}

/// The precision and scale of a decimal.
pub fn decimal(of: &DataType) -> Option<(u8, i8)> {
    match *of {
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}

/// The bytes that even a null of this type takes in an array.
pub fn fixed_size(of: &DataType) -> usize {
    let parts =
        || children(of).iter().map(|part| fixed_size(part.data_type())).fold(1, usize::saturating_add);
    match of {
        DataType::FixedSizeBinary(length) => *length as usize,
        DataType::FixedSizeList(_, length) => parts().saturating_mul(*length as usize),
        DataType::Struct(_) => parts(),
        other => other.primitive_width().unwrap_or(8),
    }
}

/// The type whose value encoding carries any value of `column` unchanged. Times are their counts of ticks.
pub fn carrier(column: &Column) -> Option<Type> {
    let parts = children(column.data_type());
    let part = |index: usize| carrier(parts.get(index)?);
    let of = match decoded(column.data_type()) {
        DataType::Null => return Some(Type::Option(Type::Unit.into())),
        DataType::Boolean => Type::Bool,
        DataType::Int8 => Type::I8,
        DataType::Int16 => Type::I16,
        DataType::Int32 | DataType::Time32(TimeUnit::Second | TimeUnit::Millisecond) => Type::I32,
        DataType::Int64 | DataType::Timestamp(..) | DataType::Duration(_) | DataType::Date64 => Type::I64,
        DataType::Time64(TimeUnit::Microsecond | TimeUnit::Nanosecond) => Type::I64,
        DataType::UInt8 => Type::U8,
        DataType::UInt16 => Type::U16,
        DataType::UInt32 => Type::U32,
        DataType::UInt64 => Type::U64,
        DataType::Float16 | DataType::Float32 => Type::F32,
        DataType::Float64 => Type::F64,
        DataType::Date32 => Type::Date,
        DataType::Decimal256(..) => Type::Text,
        number if let Some((_, scale @ 0..=38)) = decimal(number) => Type::Decimal(scale as u8),
        text if text.is_string() => Type::Text,
        DataType::FixedSizeBinary(..0) | DataType::FixedSizeList(_, ..0) => return None,
        bytes if bytes.is_binary() => Type::Bytes,
        list if list.is_list() => Type::List(part(0)?.into()),
        DataType::Map(..) if parts.len() == 2 => Type::Map([part(0)?, part(1)?].into()),
        DataType::Struct(members) if members.len() == parts.len() => {
            let field = |member: &FieldRef| Some(Field::new(member.name(), carrier(member)?));
            Type::Struct {
                name: column.name().clone(),
                fields: parts.iter().map(field).collect::<Option<_>>()?,
            }
        }
        _ => return None,
    };
    Some(if column.is_nullable() { Type::Option(of.into()) } else { of })
}

/// The type that a job should declare for a column.
pub fn declared(column: &Column) -> Option<Type> {
    declared_as(column, column.name())
}

/// A struct is called `name`, which says more than `element`.
fn declared_as(column: &Column, name: &str) -> Option<Type> {
    let parts = children(column.data_type());
    let part = |index: usize| declared_as(&parts[index], name);
    let of = match (decoded(column.data_type()), carrier(column)?.without_options()) {
        (DataType::Timestamp(TimeUnit::Nanosecond, _) | DataType::Time32(_) | DataType::Time64(_), _) => {
            Type::Text
        }
        (DataType::Timestamp(..), _) => Type::Timestamp,
        (DataType::Date64, _) => Type::Date,
        _ if column.extension_type_name() == Some(UUID) => Type::Text,
        (_, Type::List(_)) => Type::List(part(0)?.into()),
        (_, Type::Map(_)) => Type::Map([part(0)?, part(1)?].into()),
        (_, Type::Struct { .. }) => {
            let fields = parts.iter().map(|member| Some(Field::new(member.name(), declared(member)?)));
            Type::Struct { name: name.into(), fields: fields.collect::<Option<_>>()? }
        }
        (_, carrier) => carrier.clone(),
    };
    Some(if column.is_nullable() { Type::Option(of.into()) } else { of })
}

/// A column of JSON's text.
pub fn json_column(name: &str) -> Column {
    Column::new(name, DataType::Utf8, true)
        .with_metadata([("ARROW:extension:name", JSON), ("ARROW:extension:metadata", "")])
}

impl Type {
    /// What stands for any JSON value in a table. It is encoded as its text.
    pub fn json() -> Self {
        Self::Struct { name: JSON.into(), fields: vec![Field::new("text", Self::Text)] }
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Struct { name, fields } if name == JSON && fields.len() == 1 && fields[0].of == Self::Text)
    }

    /// The column for values of this type. What Arrow has no type for is text, as in a cell of CSV.
    pub fn column(&self, name: &str) -> Column {
        let of = match self.without_options() {
            Self::Unit => DataType::Null,
            Self::Bool => DataType::Boolean,
            Self::I8 => DataType::Int8,
            Self::I16 => DataType::Int16,
            Self::I32 => DataType::Int32,
            Self::I64 => DataType::Int64,
            Self::U8 => DataType::UInt8,
            Self::U16 => DataType::UInt16,
            Self::U32 => DataType::UInt32,
            Self::U64 => DataType::UInt64,
            Self::F32 => DataType::Float32,
            Self::F64 => DataType::Float64,
            Self::Decimal(scale) => DataType::Decimal128(38, *scale as i8),
            Self::Bytes | Self::Rest => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::List(item) => DataType::List(item.column("element").into()),
            Self::Map(entry) if !entry[0].column("key").is_nullable() => {
                let sides = vec![entry[0].column("key"), entry[1].column("value")];
                DataType::Map(Column::new_struct("key_value", sides, false).into(), false)
            }
            row if row.is_row() && row.parts().count() > 0 && row.fields_with_rest().is_none() => {
                DataType::Struct(row.columns("item").iter().map(|part| part.of.column(&part.name)).collect())
            }
            _ => DataType::Utf8,
        };
        let is_nullable = matches!(self, Self::Option(_) | Self::Unit);
        Column::new(name, of, is_nullable)
    }
}
