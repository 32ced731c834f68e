//! Gives a mapper the Arrow batches of a file that states its types: as columns where it can, and otherwise as rows.

mod conversion;
mod plain;
mod reader;
mod rest;
mod rows;
mod scanned;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, FieldRef};
pub use conversion::Conversion;
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_base::types::arrow::{children, decoded, retyped, with_children};
use mrhost_base::types::{Field, Type};
pub use reader::TableReader;
pub use rest::Rest;

use super::census::{Contents, distinct};
use super::names::{has_rest, match_columns};
use super::{Input, InputOptions};

/// Some rows of a file.
pub struct Decoded {
    /// The offset of the first.
    pub base: u64,
    pub rows: usize,
    /// For each column of the file, its values if it is read.
    pub arrays: Vec<Option<ArrayRef>>,
}

/// How the columns of one file become a mapper's fields.
pub struct Table {
    /// As the file states them.
    pub columns: Vec<FieldRef>,
    pub fields: Vec<Field>,
    /// For each field, its column.
    pub matched: Vec<Option<usize>>,
    pub rest: Option<Rest>,
}

impl Table {
    pub fn new(columns: Vec<FieldRef>, input: &Input, file: &str) -> Result<Self> {
        let names: Vec<&str> = columns.iter().map(|column| column.name().as_str()).collect();
        let matched = input.match_columns(&names).or_error(ErrorKind::Input, || file)?;
        let fields = input.fields();
        let mut all_names = Vec::new();
        add_names(&columns, &mut all_names);
        let mut contents = Contents::named(all_names, input);
        let mut rest = None;
        if has_rest(&fields) {
            let names = distinct(names.into_iter());
            let own = columns.iter().zip(names).enumerate().map(|(index, (column, name))| {
                // A field converts its column by itself, so that need not agree with other files.
                let of =
                    if matched.contains(&Some(index)) { DataType::Null } else { column.data_type().clone() };
                retyped(&column.as_ref().clone().with_name(name), of)
            });
            contents.columns = own.collect();
            let united = Some(&input.options.common.columns).filter(|united| !united.is_empty());
            let planned =
                Rest::new(&contents.columns, united.unwrap_or(&contents.columns), &fields, &matched);
            rest = Some(planned.or_error(ErrorKind::Input, || file)?);
        }
        input.census.note(file, contents);
        for (field, column) in fields.iter().zip(&matched) {
            if let Some(column) = column {
                note_timestamps(&columns[*column], &field.of, input);
            }
        }
        Ok(Self { columns, fields, matched, rest })
    }
}

fn add_names<'c>(columns: &'c [FieldRef], names: &mut Vec<&'c str>) {
    for column in columns {
        names.push(column.name());
        add_names(children(column.data_type()), names);
    }
}

fn note_timestamps(column: &FieldRef, of: &Type, input: &Input) {
    if *of.without_options() == Type::Timestamp {
        let is_local = matches!(decoded(column.data_type()), DataType::Timestamp(_, None));
        input.census.note_timestamps(!is_local);
    }
    for (part, of) in parts_read(column.data_type(), of, &input.options) {
        note_timestamps(&children(column.data_type())[part], of, input);
    }
}

/// Which children of a column the parts of `of` are read from.
pub fn parts_read<'t>(column: &DataType, of: &'t Type, options: &InputOptions) -> Vec<(usize, &'t Type)> {
    let of = of.without_options();
    let parts = of.parts().map(|(part, _)| part);
    match (of, column) {
        (Type::Struct { fields, .. }, DataType::Struct(members)) => {
            let matched = match_members(fields, members, options).unwrap_or_default();
            matched.into_iter().zip(parts).filter_map(|(member, part)| Some((member?, part))).collect()
        }
        _ => parts.take(children(column).len()).enumerate().collect(),
    }
}

/// For each field of a struct inside a record, its member. The flags that name columns do not reach these.
fn match_members(
    fields: &[Field],
    members: &[FieldRef],
    options: &InputOptions,
) -> Result<Vec<Option<usize>>, String> {
    let names: Vec<&str> = members.iter().map(|member| member.name().as_str()).collect();
    let options = InputOptions { common: options.common.clone(), ..InputOptions::default() };
    match_columns(fields, &names, &options).map(|matched| matched.columns)
}

/// The type in which a column is held. With views, rows share the values of a dictionary and do not copy them.
pub fn held_type(of: &DataType) -> DataType {
    let parts: Vec<FieldRef> =
        children(of).iter().map(|part| retyped(part, held_type(part.data_type()))).collect();
    match decoded(of) {
        text if text.is_string() => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        list if list.is_list() && !parts.is_empty() => DataType::List(parts[0].clone()),
        other if parts.is_empty() => other.clone(),
        other => with_children(other, parts),
    }
}
