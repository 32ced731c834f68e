//! A column of a table, and the type in which its values are held.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use mrhost_base::error::{Result, excerpt, fail, nearest};
use mrhost_base::types::arrow::{children, decimal, decoded, retyped, with_children};
use serde::{Deserialize, Serialize};

/// Tells a column from all others of a plan, whatever it is called. So renaming or dropping one costs nothing.
pub type Id = u32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub id: Id,
    /// As an output states it.
    pub field: FieldRef,
}

impl Column {
    /// Fails for text that spells dates or amounts, whose order is not that of the text.
    pub fn check_order(&self) -> Result<()> {
        if self.field.metadata().contains_key(mrhost_formats::input::SPELLED) {
            let advice = "state its type, such as date, decimal(12, 2) or text, in `types`";
            fail!(
                Call,
                "`{}` looks like dates or amounts, but was read as text; {advice}",
                excerpt(self.name())
            );
        }
        Ok(())
    }

    pub fn name(&self) -> &str {
        self.field.name()
    }

    pub fn held(&self) -> DataType {
        held_type(self.field.data_type())
    }

    pub fn named(&self, name: &str) -> Self {
        Self { id: self.id, field: Arc::new(Field::clone(&self.field).with_name(name)) }
    }
}

/// The column of just this name, or else the only one that has it in another case.
pub fn find<'c>(columns: &'c [Column], name: &str) -> Result<&'c Column> {
    if let Some(exact) = columns.iter().find(|column| column.name() == name) {
        return Ok(exact);
    }
    let lower = name.to_lowercase();
    let alike: Vec<&Column> = columns.iter().filter(|column| column.name().to_lowercase() == lower).collect();
    match alike[..] {
        [only] => Ok(only),
        _ if name
            .split_once('.')
            .is_some_and(|(outer, _)| columns.iter().any(|column| column.name() == outer)) =>
        {
            fail!(Call, "`{}` is a member; make a column of it with `with_columns`", excerpt(name))
        }
        _ => fail!(
            Call,
            "there is no column `{}`; {}",
            excerpt(name),
            nearest(name, columns.iter().map(Column::name))
        ),
    }
}

/// One type for each kind of value, so that kernels meet few. Any part may be null but the key of a map.
pub fn held_type(of: &DataType) -> DataType {
    let part = |part: &FieldRef| Field::new(part.name(), held_type(part.data_type()), true);
    match (decoded(of), children(of)) {
        (text, _) if text.is_string() => DataType::Utf8View,
        (DataType::Binary | DataType::LargeBinary, _) => DataType::BinaryView,
        (DataType::Float16, _) => DataType::Float32,
        (number, _) if let Some((precision @ ..=38, scale)) = decimal(number) => {
            DataType::Decimal128(precision, scale)
        }
        (list, [item]) if list.is_list() => DataType::List(part(item).with_name("item").into()),
        (DataType::Map(..), [key, value]) => {
            with_children(of, vec![part(key).with_nullable(false).into(), part(value).into()])
        }
        (DataType::Struct(_), members) => DataType::Struct(members.iter().map(part).collect()),
        (other, _) => other.clone(),
    }
}

/// The type that an output states for values that were computed as `held`.
pub fn stated_type(held: &DataType) -> DataType {
    match held {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        _ => with_children(
            held,
            children(held).iter().map(|part| retyped(part, stated_type(part.data_type()))).collect(),
        ),
    }
}

/// A type in SQL's words.
pub fn show_type(of: &DataType) -> String {
    match held_type(of) {
        DataType::Utf8View => "text".into(),
        DataType::BinaryView => "bytes".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "bigint".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Date32 => "date".into(),
        DataType::Decimal128(precision, scale) => format!("decimal({precision}, {scale})"),
        DataType::Timestamp(_, None) => "timestamp".into(),
        DataType::Timestamp(_, Some(_)) => "timestamptz".into(),
        DataType::List(item) => format!("{}[]", show_type(item.data_type())),
        DataType::Struct(_) => "struct".into(),
        other => excerpt(other.to_string().to_lowercase()),
    }
}
