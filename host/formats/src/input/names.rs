//! The one rule that matches a mapper's fields to the columns of CSV, Parquet, record files and earlier stages.
//!
//! Names come first. If some match, a field that has no column must be able to do without. If none match, fields take
//! the columns in order only where one side has no names of its own, or where the user asks for it.

use mrhost_base::error::excerpt;
use mrhost_base::types::{Field, Type};
use mrhost_storage::FolderColumn;

use super::{Input, InputOptions};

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
    let mut columns = by_name(fields, names, options);
    if options.table.is_some() {
        return Ok(Matched { columns: without_folders(fields, columns, options), warning: None });
    }
    let none_match = columns.iter().all(Option::is_none) && options.columns.is_empty();
    let positions = by_position(fields, names.len(), options);
    if options.by_position {
        if positions.iter().flatten().any(|&column| column >= names.len()) {
            return Err(format!(
                "--by-position needs a column for each field (there are: {})",
                listed(names)
            ));
        }
        columns = positions;
    } else if none_match && !has_rest(fields) && fields.iter().any(|field| wants_column(field, options)) {
        check_unnamed(fields, names, options)?;
        if positions.iter().flatten().count() == names.len() {
            columns = positions;
        }
    }
    let warning = check(fields, &columns, names, options)?;
    Ok(Matched { columns: without_folders(fields, columns, options), warning })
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

pub fn has_rest(fields: &[Field]) -> bool {
    fields.iter().any(|field| field.of == Type::Rest)
}

/// Whether a file is expected to have a column for `field`.
pub fn wants_column(field: &Field, options: &InputOptions) -> bool {
    field.of != Type::Rest && !options.folders.iter().any(|column| is_from_folder(field, column, options))
}

/// Whether `field` takes its value from this folder.
pub fn is_from_folder(field: &Field, column: &FolderColumn, options: &InputOptions) -> bool {
    field.of != Type::Rest && same_name(&column.name, header_of(field, options))
}

/// Where a file and its folder both have a column, the folder's value counts, as in Spark and DuckDB.
pub fn without_folders(
    fields: &[Field],
    columns: Vec<Option<usize>>,
    options: &InputOptions,
) -> Vec<Option<usize>> {
    fields
        .iter()
        .zip(columns)
        .map(|(field, column)| column.filter(|_| wants_column(field, options)))
        .collect()
}

/// For each field, the column of its name or number.
pub fn by_name(fields: &[Field], names: &[impl AsRef<str>], options: &InputOptions) -> Vec<Option<usize>> {
    let column = |field: &Field| {
        let header = header_of(field, options);
        let exact = names.iter().position(|name| name.as_ref() == header);
        let alike = || {
            let is_alike = |name: &str| same_name(name, header) && may_stand_in(name, field, fields, options);
            names.iter().position(|name| is_alike(name.as_ref()))
        };
        let numbered = || number_of(field, options).filter(|&column| column < names.len());
        exact.or_else(numbered).or_else(alike).filter(|_| field.of != Type::Rest)
    };
    fields.iter().map(column).collect()
}

/// Whether `name`, which is only like that of `field`, may fill it. It may not in a row that is passed on, where the
/// input has both spellings, or where another field has just that name. `--column` overrules those.
pub fn may_stand_in(name: &str, field: &Field, fields: &[Field], options: &InputOptions) -> bool {
    let is_twin = || options.common.twins.contains(&plain(name).collect::<String>());
    let is_taken = || fields.iter().any(|other| other.name == name);
    renaming(field, options).is_some()
        || !(has_rest(fields) || options.table.is_some() || is_twin() || is_taken())
}

/// The column, from 0, that `--column FIELD=#N` gives a field.
pub fn number_of(field: &Field, options: &InputOptions) -> Option<usize> {
    renaming(field, options)?.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)
}

/// For each field, the column that it has where `width` columns go by position. A field that a folder gives has one
/// only if there is one for every field.
pub fn by_position(fields: &[Field], width: usize, options: &InputOptions) -> Vec<Option<usize>> {
    let is_column = |field: &Field| field.of != Type::Rest;
    let has_all = width == fields.iter().filter(|field| is_column(field)).count();
    let has_place = |field| if has_all { is_column(field) } else { wants_column(field, options) };
    let mut positions = 0..;
    let column = |field| if has_place(field) { number_of(field, options).or(positions.next()) } else { None };
    fields.iter().map(column).collect()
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

/// What `--column` says of `field`. One that spells its name exactly comes first.
fn renaming<'o>(field: &Field, options: &'o InputOptions) -> Option<&'o str> {
    let exact = options.columns.iter().rfind(|(name, _)| *name == field.name);
    let alike = || options.columns.iter().rfind(|(name, _)| same_name(name, &field.name));
    exact.or_else(alike).map(|(_, header)| header.as_str())
}

/// The name of the column that `field` is read from.
pub fn header_of<'a>(field: &'a Field, options: &'a InputOptions) -> &'a str {
    renaming(field, options).unwrap_or(&field.name)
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
        let choose = || format!("choose one with --column {}=HEADER or =#NUMBER", shell_word(&field.name));
        match column {
            Some(_) if is_ambiguous(header, names) && !options.by_position => {
                return Err(format!("more than one column is named `{header}`; {}", choose()));
            }
            Some(_) => {}
            None if !wants_column(field, options) => {}
            None if field.when_missing().is_some() && header == field.name => absent.push(header),
            None => {
                return Err(format!(
                    "no column is named `{header}` (there are: {}); {}",
                    listed(names),
                    choose()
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

/// Where no name matches, checks that position is all there is to go by: nobody chose the names of one side.
pub fn check_unnamed(
    fields: &[Field],
    names: &[impl AsRef<str>],
    options: &InputOptions,
) -> Result<(), String> {
    let wanting =
        fields.iter().filter(|field| wants_column(field, options) && number_of(field, options).is_none());
    let fields: Vec<&str> = wanting.map(|field| field.name.as_str()).collect();
    if fields.iter().all(|name| is_placeholder(name))
        || names.iter().all(|name| is_placeholder(name.as_ref()))
    {
        return Ok(());
    }
    Err(format!(
        "no column ({}) has the name of a field ({}); match them with --column FIELD=HEADER, \
         or take them in order with --by-position",
        listed(names),
        listed(&fields)
    ))
}

/// Whether `name` is one that mrhost gives to what has none, such as `key` or `value_2`.
pub fn is_placeholder(name: &str) -> bool {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '_');
    matches!(stem, "" | "key" | "value" | "record" | "column" | "item")
        && (!matches!(stem, "column" | "item") || stem != name)
}

/// A field's name is the plugin's, and advice that has it may be pasted into a shell.
pub fn shell_word(name: &str) -> String {
    if name.chars().all(|character| character.is_alphanumeric() || character == '_') {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}
