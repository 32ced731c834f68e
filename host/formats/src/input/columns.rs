//! The one rule that matches a mapper's fields to the columns of CSV, Parquet, record files and earlier stages.
//!
//! Names come first. If some match, a field that has no column must be able to do without. If none match and the
//! counts agree, fields take the columns in order.

use super::{Input, InputOptions};
use mrhost_base::error::excerpt;
use mrhost_base::types::{Field, Type};
use mrhost_storage::FolderColumn;

/// Where each field's values come from.
pub struct Matched {
    /// For each field, its column. A field with none gets [`Field::when_missing`].
    pub columns: Vec<Option<usize>>,
    pub warning: Option<String>,
}

pub fn match_columns(
    fields: &[Field],
    names: &[impl AsRef<str>],
    options: &InputOptions,
) -> Result<Matched, String> {
    let columns = by_name(fields, names, options);
    let none_match = columns.iter().all(Option::is_none) && options.columns.is_empty();
    let positions = by_position(fields, names.len(), options);
    if none_match && positions.iter().flatten().count() == names.len() {
        return Ok(Matched { columns: positions, warning: position_warning(fields, names, options) });
    }
    let warning = check(fields, &columns, names, options)?;
    Ok(Matched { columns, warning })
}

impl Input {
    /// The column of each of [`Self::fields`], in a file whose columns have these names.
    pub fn match_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<Option<usize>>, String> {
        let matched = match_columns(&self.fields(), names, &self.options)?;
        if let Some(warning) = matched.warning {
            self.events.warn(&warning);
        }
        Ok(matched.columns)
    }
}

/// Whether a file is expected to have a column for `field`.
pub fn wants_column(field: &Field, options: &InputOptions) -> bool {
    field.of != Type::Rest && !options.folders.iter().any(|column| is_from_folder(field, column, options))
}

/// Whether `field` takes its value from this folder.
pub fn is_from_folder(field: &Field, column: &FolderColumn, options: &InputOptions) -> bool {
    field.of != Type::Rest && same_name(&column.name, header_of(field, options))
}

/// For each field, the column of its name.
pub fn by_name(fields: &[Field], names: &[impl AsRef<str>], options: &InputOptions) -> Vec<Option<usize>> {
    let column = |field: &Field| find(header_of(field, options), names).filter(|_| field.of != Type::Rest);
    fields.iter().map(column).collect()
}

/// For each field, the column that it has where `width` columns go by position. A field that a folder gives has one
/// only if there is one for every field.
pub fn by_position(fields: &[Field], width: usize, options: &InputOptions) -> Vec<Option<usize>> {
    let is_column = |field: &Field| field.of != Type::Rest;
    let has_all = width == fields.iter().filter(|field| is_column(field)).count();
    let has_place = |field| if has_all { is_column(field) } else { wants_column(field, options) };
    let mut positions = 0..;
    fields.iter().map(|field| if has_place(field) { positions.next() } else { None }).collect()
}

/// Where `name` is among `names`: spelled just so, or else alike.
pub fn find(name: &str, names: &[impl AsRef<str>]) -> Option<usize> {
    let exact = names.iter().position(|other| other.as_ref() == name);
    exact.or_else(|| names.iter().position(|other| same_name(other.as_ref(), name)))
}

/// Whether two names differ only in case, spaces, `_` and `-`.
pub fn same_name(one: &str, other: &str) -> bool {
    one == other || plain(one).eq(plain(other))
}

/// A name less its case, spaces and the marks that stand for spaces.
pub fn plain(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|character| !character.is_whitespace() && !matches!(character, '_' | '-'))
        .flat_map(char::to_lowercase)
}

/// The name of the column that `field` is read from.
pub fn header_of<'a>(field: &'a Field, options: &'a InputOptions) -> &'a str {
    let renamed = options.columns.iter().rfind(|(name, _)| same_name(name, &field.name));
    renamed.map_or(&field.name, |(_, header)| header)
}

/// Names for a message.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    excerpt(names.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "))
}

/// Checks that each field has one column, or can do without. Returns a warning for those that do without.
pub fn check(
    fields: &[Field],
    columns: &[Option<usize>],
    names: &[impl AsRef<str>],
    options: &InputOptions,
) -> Result<Option<String>, String> {
    let mut absent = Vec::new();
    for (field, column) in fields.iter().zip(columns) {
        let header = header_of(field, options);
        match column {
            Some(_) if is_ambiguous(header, names) => {
                return Err(format!("more than one column is named `{header}`"));
            }
            Some(_) => {}
            None if !wants_column(field, options) => {}
            None if field.when_missing().is_some() && header == field.name => absent.push(header),
            None => {
                return Err(format!(
                    "no column is named `{header}` (there are: {}); choose one with --column {}=HEADER",
                    listed(names),
                    shell_word(&field.name)
                ));
            }
        }
    }
    let warning = || {
        let absent = absent.join("`, `");
        format!(
            "an input has no column for `{absent}`, so it is none or its default (there are: {})",
            listed(names)
        )
    };
    Ok((!absent.is_empty()).then(warning))
}

fn is_ambiguous(header: &str, names: &[impl AsRef<str>]) -> bool {
    let alike = names.iter().filter(|name| same_name(name.as_ref(), header)).count();
    let exact = names.iter().filter(|name| name.as_ref() == header).count();
    alike > 1 && exact != 1
}

/// What to say where columns go by position. Nothing, unless somebody chose the names on both sides.
pub fn position_warning(
    fields: &[Field],
    names: &[impl AsRef<str>],
    options: &InputOptions,
) -> Option<String> {
    let wanting = fields.iter().filter(|field| wants_column(field, options));
    let fields: Vec<&str> = wanting.map(|field| field.name.as_str()).collect();
    if fields.iter().all(|name| is_stand_in(name)) || names.iter().all(|name| is_stand_in(name.as_ref())) {
        return None;
    }
    Some(format!(
        "the columns of an input ({}) are read by position as the fields ({}), as no name matches; \
         --column FIELD=HEADER matches them by name",
        listed(names),
        listed(&fields)
    ))
}

/// Whether `name` is one that mrhost gives to what has none, such as `key` or `value_2`.
pub fn is_stand_in(name: &str) -> bool {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    matches!(stem, "" | "key" | "value" | "record")
}

/// A field's name is the plugin's, and advice that has it may be pasted into a shell.
fn shell_word(name: &str) -> String {
    if name.chars().all(|character| character.is_alphanumeric() || character == '_') {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}
