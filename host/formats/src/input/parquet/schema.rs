//! The columns of a Parquet file, and the type that each has if no mapper asks for another.

use std::ops::Range;

use arrow_schema::{DataType, FieldRef, TimeUnit as ArrowUnit};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use mrhost_base::types::rest::{Stored, TimeUnit};
use mrhost_base::types::{Field, Type};

/// A column, or a part of one.
pub struct Column {
    /// Its name, and the array that the library is to make of it.
    pub field: FieldRef,
    /// The file's leaf columns that hold it.
    pub leaves: Range<usize>,
    pub stored: Stored,
    /// A list's item, a map's key and value, or a struct's members.
    pub parts: Vec<Column>,
}

/// The columns of a file, from the fields that the library would read them as.
pub fn columns(fields: &[FieldRef], schema: &SchemaDescriptor) -> Vec<Column> {
    let mut next_leaf = 0;
    fields.iter().map(|field| Column::new(field, schema, &mut next_leaf)).collect()
}

impl Column {
    fn new(field: &FieldRef, schema: &SchemaDescriptor, next_leaf: &mut usize) -> Self {
        let first_leaf = *next_leaf;
        let inside: &[FieldRef] = match field.data_type() {
            DataType::List(item) => std::slice::from_ref(item),
            DataType::Map(entry, _) if let DataType::Struct(sides) = entry.data_type() => sides,
            DataType::Struct(members) => members,
            _ => &[],
        };
        let parts: Vec<Self> = inside.iter().map(|part| Self::new(part, schema, next_leaf)).collect();
        let members = || DataType::Struct(parts.iter().map(|part| part.field.clone()).collect());
        let mut stored = Stored::Plain;
        let array = match field.data_type() {
            DataType::List(_) => DataType::List(parts[0].field.clone()),
            DataType::Map(entry, sorted) => DataType::Map(retyped(entry, members()), *sorted),
            DataType::Struct(_) => members(),
            scalar => {
                let leaf = schema.column(first_leaf);
                let array = scalar_array(scalar, &leaf);
                stored = storage(&array, &leaf);
                *next_leaf += 1;
                array
            }
        };
        Self { field: retyped(field, array), leaves: first_leaf..*next_leaf, stored, parts }
    }

    pub fn name(&self) -> &str {
        self.field.name()
    }

    /// The type that holds any of its values. Adds to `stored` what that leaves unsaid.
    pub fn natural_type(&self, stored: &mut Vec<Stored>) -> Result<Type, String> {
        let mut parts = self.parts.iter().map(|part| Ok(Field::new(part.name(), part.natural_type(stored)?)));
        let mut next_part = || parts.next().unwrap_or_else(|| Err(String::new())).map(|part| part.of);
        let of = match self.field.data_type() {
            DataType::List(_) => Type::List(named(next_part()?, self.name()).into()),
            DataType::Map(..) => Type::Map([next_part()?, named(next_part()?, self.name())].into()),
            DataType::Struct(_) => {
                Type::Struct { name: self.name().into(), fields: parts.collect::<Result<_, _>>()? }
            }
            scalar => {
                stored.push(self.stored);
                scalar_type(scalar, self.stored).ok_or_else(|| {
                    format!("the column `{}` is {scalar}, which cannot be read", self.name())
                })?
            }
        };
        let nullable = self.field.is_nullable() || *self.field.data_type() == DataType::Null;
        Ok(if nullable { Type::Option(of.into()) } else { of })
    }
}

/// Gives the struct of a list's items the list's name, which says more than `element`.
fn named(of: Type, name: &str) -> Type {
    match of {
        Type::Option(inside) => Type::Option(named(*inside, name).into()),
        Type::Struct { fields, .. } => Type::Struct { name: name.into(), fields },
        other => other,
    }
}

fn retyped(field: &FieldRef, of: DataType) -> FieldRef {
    field.as_ref().clone().with_data_type(of).into()
}

fn scalar_array(default: &DataType, leaf: &ColumnDescriptor) -> DataType {
    match (default, leaf.physical_type()) {
        // With views, rows share a dictionary's value and do not copy it.
        (DataType::Utf8, _) => DataType::Utf8View,
        (DataType::Binary, _) if leaf.converted_type() == ConvertedType::ENUM => DataType::Utf8View,
        (DataType::Binary, _) => DataType::BinaryView,
        (&DataType::Decimal128(precision, scale), Physical::INT64) => DataType::Decimal64(precision, scale),
        // Nanoseconds would wrap around outside the years 1677 to 2262.
        (_, Physical::INT96) => DataType::Timestamp(ArrowUnit::Microsecond, Some("UTC".into())),
        _ => default.clone(),
    }
}

fn storage(array: &DataType, leaf: &ColumnDescriptor) -> Stored {
    let unit = |unit: &ArrowUnit| match unit {
        ArrowUnit::Second | ArrowUnit::Millisecond => TimeUnit::Millis,
        ArrowUnit::Microsecond => TimeUnit::Micros,
        ArrowUnit::Nanosecond => TimeUnit::Nanos,
    };
    match array {
        DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale) => {
            Stored::Decimal { precision: *precision, scale: *scale as u8 }
        }
        DataType::Timestamp(ArrowUnit::Microsecond, Some(_)) => Stored::Plain,
        DataType::Timestamp(tick, zone) => Stored::Timestamp { unit: unit(tick), utc: zone.is_some() },
        DataType::Time32(tick) | DataType::Time64(tick) => Stored::Time(unit(tick)),
        DataType::FixedSizeBinary(16) if leaf.logical_type_ref() == Some(&LogicalType::Uuid) => Stored::Uuid,
        DataType::FixedSizeBinary(length) => Stored::Fixed(*length as u32),
        _ if leaf.converted_type() == ConvertedType::JSON => Stored::Json,
        _ => Stored::Plain,
    }
}

fn scalar_type(array: &DataType, stored: Stored) -> Option<Type> {
    Some(match (array, stored) {
        (_, Stored::Decimal { precision: ..=38, scale: scale @ ..=38 }) => Type::Decimal(scale),
        (_, Stored::Decimal { .. } | Stored::Time(_) | Stored::Uuid) => Type::Text,
        (DataType::Timestamp(ArrowUnit::Nanosecond, _), _) => Type::Text,
        (DataType::Timestamp(..), _) => Type::Timestamp,
        (DataType::Null, _) => Type::Unit,
        (DataType::Boolean, _) => Type::Bool,
        (DataType::Int8, _) => Type::I8,
        (DataType::Int16, _) => Type::I16,
        (DataType::Int32, _) => Type::I32,
        (DataType::Int64, _) => Type::I64,
        (DataType::UInt8, _) => Type::U8,
        (DataType::UInt16, _) => Type::U16,
        (DataType::UInt32, _) => Type::U32,
        (DataType::UInt64, _) => Type::U64,
        (DataType::Float16 | DataType::Float32, _) => Type::F32,
        (DataType::Float64, _) => Type::F64,
        (DataType::Date32, _) => Type::Date,
        (DataType::Utf8View, _) => Type::Text,
        (DataType::BinaryView | DataType::FixedSizeBinary(_), _) => Type::Bytes,
        _ => return None,
    })
}
