//! Refuses tables whose log says which of their files count. Reading all of those would count deleted rows.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;

use mrhost_base::error::{Error, Result, error};

/// Each format, and the folder in a table that holds its log.
const LOGS: [(&str, &str); 3] =
    [("a Delta", "_delta_log"), ("an Iceberg", "metadata"), ("a Hudi", ".hoodie")];

/// Whether `file` in the folder `log` shows a table. Any data set may have a folder called `metadata`.
fn is_evidence(log: &str, file: &str) -> bool {
    log != "metadata" || file.trim_end_matches(".gz").ends_with(".metadata.json")
}

fn refusal(table: impl Display, format: &str) -> Error {
    error!(
        Input,
        "{table} is {format} table, whose files also hold deleted and replaced rows; export it as plain Parquet first"
    )
}

/// Fails if one of `files` is part of a table on disk. The log itself may be read.
pub fn refuse_on_disk<'f>(files: impl Iterator<Item = &'f Path>) -> Result<()> {
    let mut seen = HashSet::new();
    for file in files {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
        for (inner, folder) in file.ancestors().zip(file.ancestors().skip(1)) {
            if inner.ends_with("..") {
                break;
            }
            if LOGS.iter().any(|(_, log)| inner.ends_with(log)) {
                continue;
            }
            if !seen.insert(folder.to_owned()) {
                break;
            }
            for (format, log) in LOGS {
                let mut entries = folder.join(log).read_dir().into_iter().flatten().flatten();
                if entries.any(|entry| is_evidence(log, &entry.file_name().to_string_lossy())) {
                    return Err(refusal(folder.display(), format));
                }
            }
        }
    }
    Ok(())
}

/// Fails if one of the `chosen` keys is part of a table that the `listed` ones show.
pub fn refuse_in_bucket<'k>(
    bucket: &str,
    listed: impl Iterator<Item = &'k str>,
    chosen: &[&str],
) -> Result<()> {
    let mut seen = HashSet::new();
    for (folder, file) in listed.filter_map(|key| key.rsplit_once('/')) {
        let (table, name) = folder.split_at(folder.rfind('/').map_or(0, |slash| slash + 1));
        let found = LOGS.iter().find(|(_, log)| *log == name && is_evidence(log, file));
        if let Some((format, _)) = found
            && seen.insert(table)
            && chosen.iter().any(|key| key.starts_with(table) && !key.starts_with(folder))
        {
            return Err(refusal(format_args!("s3://{bucket}/{}", table.trim_end_matches('/')), format));
        }
    }
    Ok(())
}
