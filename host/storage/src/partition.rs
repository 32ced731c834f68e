//! Hive's folders, named `column=value`, which give that column to every row below them.

use std::fmt::Write;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

/// Stands for none. Hive and Spark also write it for empty text.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FolderColumn {
    pub name: String,
    pub value: Option<String>,
}

/// Whether a folder is named `column=value`.
pub fn is_partition(folder: &str) -> bool {
    folder.find('=').is_some_and(|at| at > 0)
}

/// The columns that the folders in a file's path or address give. Of two with one name, the inner counts.
pub fn folder_columns(file: &str) -> Vec<FolderColumn> {
    let is_on_web = file.starts_with("http://") || file.starts_with("https://");
    let mut folders: Vec<&str> = Vec::new();
    for folder in file.rsplit_once('/').map_or("", |(folders, _)| folders).split('/') {
        match folder {
            ".." => _ = folders.pop(),
            "." | "" => {}
            _ => folders.push(folder),
        }
    }
    let mut columns: Vec<FolderColumn> = Vec::new();
    for folder in folders {
        // A web address has escapes of its own.
        let folder = if is_on_web { unescape(folder) } else { folder.into() };
        if let Some((name, value)) = folder.split_once('=').filter(|_| is_partition(&folder)) {
            let name = unescape(name);
            columns.retain(|outer| outer.name != name);
            // DuckDB up to 1.4 writes `NULL`.
            let is_null = value == NULL || value == "NULL";
            columns.push(FolderColumn { name, value: (!is_null).then(|| unescape(value)) });
        }
    }
    columns
}

/// Leaves as it is what spells no UTF-8, as `100%de` does.
fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into()
}

/// Appends the name of the folder for a value.
pub fn write_folder_name(column: &str, value: Option<&str>, out: &mut String) {
    escape(column, column.starts_with('.'), out);
    out.push('=');
    let Some(value) = value else { return out.push_str(NULL) };
    match value {
        // Such a name would be hidden.
        _ if let Some(start) = value.strip_suffix("._COPYING_") => {
            escape(start, false, out);
            out.push_str("%2E_COPYING_");
        }
        // DuckDB also takes the word `null` for none.
        _ => escape(value, value == NULL || value.eq_ignore_ascii_case("null"), out),
    }
}

/// Escapes what Hive does, and what Windows cannot have in a name. Spark would misread escapes beyond ASCII.
fn escape(text: &str, also_first: bool, out: &mut String) {
    for (at, character) in text.char_indices() {
        if character.is_ascii_control()
            || "\"#%'*/:=?\\{[]^<>|".contains(character)
            || (also_first && at == 0)
        {
            _ = write!(out, "%{:02X}", u32::from(character));
        } else {
            out.push(character);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(name: &str, value: &str) -> FolderColumn {
        FolderColumn { name: name.into(), value: Some(value.into()) }
    }

    #[test]
    fn any_text_makes_one_visible_folder_and_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces =
            ["..", ".", "/", "%", "2F", "=", "é", " ", "\0", "\n", "null", "NULL", NULL, "_", "._COPYING_"];
        for _ in 0..5000 {
            let mut text =
                || -> String { (0..random.usize(1..4)).filter_map(|_| random.choice(pieces)).collect() };
            let (name, value) = (text(), text());
            let mut folder = String::new();
            write_folder_name(&name, Some(&value), &mut folder);
            assert!(!folder.contains(['/', '\0']) && !super::super::pattern::is_hidden(folder.as_bytes()));
            assert_eq!(folder_columns(&format!("t/{folder}/part")), [column(&name, &value)]);
        }
    }

    #[test]
    fn null_is_spelled_as_hive_or_an_older_duckdb_does() {
        let values = |path| folder_columns(path).into_iter().map(|column| column.value).collect::<Vec<_>>();
        assert_eq!(values("a=NULL/b=__HIVE_DEFAULT_PARTITION__/c=null/f"), [None, None, Some("null".into())]);
    }

    #[test]
    fn only_folders_that_hold_the_file_count() {
        assert_eq!(folder_columns("a=1/b=2/../a=3/=4/c=5"), [column("a", "3")]);
        assert_eq!(folder_columns("https://example.org/a%3Dx%252Fy%20z/part"), [column("a", "x/y z")]);
    }
}
