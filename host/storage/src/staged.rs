//! What an output folder holds, wherever it is kept.

use std::collections::HashSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::partition::is_partition;
use mrhost_base::error::{Error, Result, error, excerpt, fail};

pub const SUCCESS: &str = "_SUCCESS";
pub const BAD_RECORDS: &str = "_bad-records.jsonl";

/// The suffixes of the formats and codecs that a job can write.
const SUFFIXES: [&str; 13] =
    ["csv", "tsv", "jsonl", "parquet", "seq", "mrr", "gz", "zst", "bz2", "xz", "lz4", "snappy", "deflate"];

/// A file that is written but not published.
#[derive(Clone, Serialize, Deserialize)]
pub struct Staged {
    /// Its path in the output folder.
    pub name: String,
    /// The name that it has until then, or the number of its upload.
    pub(super) ticket: String,
    /// The entity tags of an upload's parts.
    pub(super) parts: Vec<String>,
}

pub fn already_exists(folder: impl Display) -> Error {
    error!(Call, "the output {folder} already exists; --overwrite replaces an earlier job's output")
}

/// Checks that a folder which holds the files `names` is an earlier job's output and nothing else.
pub fn check_replaceable(folder: impl Display, names: &[String]) -> Result<()> {
    let parts = names.iter().filter_map(|name| TaskFile::parse(name)).filter(|file| file.output == "part");
    let tasks: HashSet<&str> = parts.map(|part| part.task).collect();
    // A named output need have no part beside it. But six digits with no part to vouch for them are more likely a
    // month, as in `sales-m-202401.csv`.
    let has_succeeded = names.iter().any(|name| name == SUCCESS);
    let is_vouched = |file: TaskFile| {
        tasks.contains(file.task) || (file.digits == 5 && (has_succeeded || file.is_partitioned))
    };
    let is_ours =
        |name: &str| matches!(name, SUCCESS | BAD_RECORDS) || TaskFile::parse(name).is_some_and(is_vouched);
    if let Some(other) = names.iter().find(|name| !is_ours(name)) {
        fail!(
            Call,
            "--overwrite will not replace {folder}: it holds `{}`, which no job wrote",
            excerpt(other)
        );
    }
    Ok(())
}

/// A path like `part-r-00000`, Streaming's `part-00000`, or `day=1/errors-m-00012.csv.gz`.
struct TaskFile<'n> {
    output: &'n str,
    /// All that follows the output's name.
    task: &'n str,
    digits: usize,
    is_partitioned: bool,
}

impl<'n> TaskFile<'n> {
    fn parse(path: &'n str) -> Option<Self> {
        let mut names = path.rsplit('/');
        let name = names.next()?;
        let (stem, last) = name.rsplit_once('-')?;
        let output =
            stem.strip_suffix("-r").or(stem.strip_suffix("-m")).or((stem == "part").then_some(stem))?;
        let mut pieces = last.split('.');
        let number = pieces.next()?;
        let fits = number.len() >= 5
            && number.bytes().all(|byte| byte.is_ascii_digit())
            && pieces.all(|suffix| SUFFIXES.contains(&suffix))
            && names.all(is_partition);
        let task = &name[output.len()..];
        fits.then_some(Self { output, task, digits: number.len(), is_partitioned: name != path })
    }
}
