//! Refuses tables whose log says which of their files count. Reading all of those would count too many rows.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use crate::output::{JOURNAL, UNDO};
use crate::pattern::is_hidden;
use mrhost_base::error::{Result, fail};

/// Each folder that holds a log, and what it makes of the folder that it is in.
const LOGS: [(&str, &str); 5] = [
    ("_delta_log", "a Delta table, whose files also hold deleted rows; export it as plain Parquet first"),
    ("metadata", "an Iceberg table, whose files also hold deleted rows; export it as plain Parquet first"),
    (".hoodie", "a Hudi table, whose files also hold deleted rows; export it as plain Parquet first"),
    (
        "_spark_metadata",
        "a Spark streaming table, whose files also hold uncommitted rows; export it as plain Parquet first",
    ),
    (UNDO, "in the middle of a commit; wait for the job that writes it, or if that was killed, run it again"),
];

pub fn is_log(folder_name: &str) -> bool {
    LOGS.iter().any(|(log, _)| *log == folder_name)
}

/// Whether `file` in the folder `log` shows a table. Any data set may have a folder called `metadata`.
fn is_evidence(log: &str, file: &str) -> bool {
    match log {
        "metadata" => file.trim_end_matches(".gz").ends_with(".metadata.json") || file.ends_with("-m0.avro"),
        UNDO => JOURNAL.strip_prefix(UNDO).and_then(|rest| rest.strip_prefix('/')) == Some(file),
        _ => true,
    }
}

/// Fails if one of `files` is part of such a table. `names_in` gives at least the first names in a folder.
pub fn refuse(
    files: impl Iterator<Item = String>,
    names_in: impl Fn(&str) -> Result<Vec<String>> + Sync,
) -> Result<()> {
    refuse_logs(&LOGS, files, names_in)
}

/// Fails if `output` lies in a table of another program, whose readers would not see new files.
pub fn refuse_output(output: &str, names_in: impl Fn(&str) -> Result<Vec<String>> + Sync) -> Result<()> {
    refuse_logs(&LOGS[..LOGS.len() - 1], [format!("{output}/part")].into_iter(), names_in)
}

fn refuse_logs(
    logs: &[(&str, &str)],
    files: impl Iterator<Item = String>,
    names_in: impl Fn(&str) -> Result<Vec<String>> + Sync,
) -> Result<()> {
    let mut folders = BTreeSet::new();
    for file in files {
        let mut path = file.as_str();
        while let Some((folder, name)) = path.rsplit_once('/') {
            // What is hidden is no part of the table above it, and a log itself may be read.
            if is_hidden(name.as_bytes()) || folder.ends_with(":/") {
                break;
            }
            if !is_log(name) && !folders.insert(folder.to_owned()) {
                break;
            }
            path = folder;
        }
    }
    let check = |folder: &String| {
        for (log, what) in logs {
            if names_in(&format!("{folder}/{log}"))?.iter().any(|file| is_evidence(log, file)) {
                fail!(Input, "{folder} is {what}");
            }
        }
        Ok(())
    };
    folders.par_iter().map(check).find_first(Result::is_err).unwrap_or(Ok(()))
}

/// The logs that a listing has shown, with one file of each.
#[derive(Default)]
pub struct Logs(HashMap<String, String>);

impl Logs {
    pub fn note(&mut self, path: &str) {
        if let Some((folder, file)) = path.rsplit_once('/')
            && let Some(log) = folder.rsplit('/').next().filter(|name| is_log(name))
            && is_evidence(log, file)
        {
            self.0.insert(folder.into(), file.into());
        }
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        self.0.get(folder).cloned().into_iter().collect()
    }
}
