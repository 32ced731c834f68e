//! Whether a new file fits the table that it is added to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use crate::view::Viewer;
use crate::{Codec, Format};
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_base::types::Type;
use mrhost_storage::{Found, Source};

const LONGEST_HEADER: u64 = 1 << 20;

/// The type of each column, by its name.
type Types = BTreeMap<String, String>;

impl Viewer {
    /// Fails unless the file `new` has the format and columns of `old`.
    pub fn check_fit(&self, old: &Source, new: &Source) -> Result<()> {
        let misfit = |what: &str, theirs: &str, ours: &str| {
            let name = &old.name;
            fail!(
                Call,
                "the output does not fit the table: {name} has the {what} {theirs}, but the job writes {ours}"
            )
        };
        let (theirs, ours) = (self.open(alone(old))?, self.open(alone(new))?);
        if theirs.format != ours.format {
            let name = |format: Format| format!("{format:?}").to_lowercase();
            return misfit("format", &name(theirs.format), &name(ours.format));
        }
        if matches!(ours.format, Format::Csv | Format::Tsv) {
            let (theirs, ours) = (header(old, theirs.codec)?, header(new, ours.codec)?);
            return if theirs == ours { Ok(()) } else { misfit("header", &excerpt(theirs), &excerpt(ours)) };
        }
        let is_json = ours.format == Format::Jsonl;
        let (theirs, ours) = (self.column_types(old)?, self.column_types(new)?);
        // Rows of JSON state no types, and may leave members out.
        let has_all = |one: &Types, other: &Types| other.keys().all(|name| one.contains_key(name));
        if theirs == ours || (is_json && (has_all(&theirs, &ours) || has_all(&ours, &theirs))) {
            return Ok(());
        }
        misfit("columns", &differences(&theirs, &ours), &differences(&ours, &theirs))
    }

    /// The columns as `mrhost inspect --json` gives them.
    fn column_types(&self, file: &Source) -> Result<Types> {
        #[derive(Deserialize)]
        struct Column {
            name: String,
            r#type: Type,
        }
        let description = serde_json::to_value(self.describe(alone(file))?);
        let columns = description.and_then(|description| Vec::<Column>::deserialize(&description["columns"]));
        let columns =
            columns.or_error(ErrorKind::Input, || format!("cannot tell the columns of {}", file.name))?;
        Ok(columns.into_iter().map(|column| (column.name, shape(&column.r#type))).collect())
    }
}

/// A file without the columns of its folders.
fn alone(file: &Source) -> Found {
    let mut alone = file.clone();
    alone.name = file.name.rsplit('/').next().unwrap_or_default().into();
    Found::File(alone)
}

/// A type as text, without what may differ among the files of a table: where nulls are allowed, and names of types.
fn shape(of: &Type) -> String {
    match of.without_options() {
        Type::List(item) => format!("list<{}>", shape(item)),
        Type::Map(both) => format!("map<{}, {}>", shape(&both[0]), shape(&both[1])),
        Type::Struct { fields, .. } => {
            let members: Vec<_> =
                fields.iter().map(|field| format!("{}: {}", field.name, shape(&field.of))).collect();
            format!("{{{}}}", members.join(", "))
        }
        other => other.to_string(),
    }
}

/// The columns that only `one` has in that form.
fn differences(one: &Types, other: &Types) -> String {
    let own = one.iter().filter(|(name, of)| other.get(*name) != Some(of));
    let listed: String = own.map(|(name, of)| format!("{name}: {of}, ")).collect();
    format!("({}…)", excerpt(listed))
}

/// The first line, less what programs spell in different ways.
fn header(source: &Source, codec: Codec) -> Result<String> {
    let mut line = Vec::new();
    let content = codec.reader(source.read(0..source.size)?);
    let read =
        content.and_then(|content| BufReader::new(content.take(LONGEST_HEADER)).read_until(b'\n', &mut line));
    read.map_err(|cause| source.unreadable(cause))?;
    Ok(String::from_utf8_lossy(&line).replace(['\u{feff}', '"', '\r', '\n'], ""))
}
