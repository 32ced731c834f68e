//! The names of what an output folder holds.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;

use super::commit::UNDO;
use super::table::CLAIM;
use super::temporary::TEMPORARY;
use crate::partition::is_partition;
use crate::pattern::is_hidden;
use mrhost_base::error::{Result, excerpt, fail};

pub const SUCCESS: &str = "_SUCCESS";
pub const BAD_RECORDS: &str = "_bad-records.jsonl";

/// A name like `part-r-00000`, Streaming's `part-00000`, or `errors-m-00012.csv.gz`. The task's number may be followed
/// by the tag of a job that appended, and by the number of a file among those of its part.
static TASK_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let name = concat!(
        r"^(?:(?<output>.*)(?<phase>-[mr])|part)-(?<number>[0-9]{5,})(?<tag>_[0-9]{8}T[0-9]{9}Z-[0-9a-f]{8})?(?:-c[0-9]{5})?",
        r"(?:\.(?:csv|tsv|jsonl|parquet|avro|seq|mrr|gz|zst|bz2|xz|lz4|snappy|deflate))*$"
    );
    Regex::new(name).expect("it is valid")
});

/// Tags sort by their time.
pub fn new_tag() -> String {
    let now = jiff::Timestamp::now();
    format!("{}{:03}Z-{:08x}", now.strftime("%Y%m%dT%H%M%S"), now.subsec_millisecond(), fastrand::u32(..))
}

/// `path` with a job's `tag`. It sorts after the name without one.
pub fn tagged(path: &str, tag: &str) -> String {
    after_number(path, &format!("_{tag}"))
}

/// The name of the file `number` among those that the part `path` is cut into.
pub fn numbered(path: &str, number: usize) -> Result<String> {
    if number > 99_999 {
        fail!(Limit, "{path} would be cut into more than 100000 files; raise --max-file-size");
    }
    Ok(after_number(path, &format!("-c{number:05}")))
}

/// Puts `text` after the number of a file's task, or else before its suffix.
fn after_number(path: &str, text: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    let number = TASK_FILE.captures(name).and_then(|parts| parts.name("number"));
    let in_name = number.map(|number| number.end()).or(name.find('.')).unwrap_or(name.len());
    let (start, end) = path.split_at(path.len() - name.len() + in_name);
    format!("{start}{text}{end}")
}

/// Whether a path in an output folder is only there while a job runs.
pub fn is_bookkeeping(path: &str) -> bool {
    path == CLAIM || path.starts_with(UNDO) || path.starts_with(TEMPORARY)
}

/// Whether readers of an output folder take a path in it.
pub fn is_data(path: &str) -> bool {
    !path.split('/').any(|name| is_hidden(name.as_bytes()))
}

/// Whether a job may have made a folder of this name: a partition, or that of a pipeline's other output.
pub fn is_output_folder(name: &str) -> bool {
    is_partition(name) || name.starts_with('_')
}

/// Checks that a folder which holds the files `paths` is the output of earlier jobs and nothing else.
pub fn check_replaceable(folder: impl Display, paths: &[String]) -> Result<()> {
    let parts = paths.iter().filter_map(|path| TaskFile::parse(path)).filter(|file| file.is_part);
    let tasks: HashSet<_> = parts.map(|part| part.task).collect();
    // A named output need have no part beside it. But six digits with no part to vouch for them are more likely a
    // month, as in `sales-m-202401.csv`.
    let has_succeeded = paths.iter().any(|path| path == SUCCESS);
    let is_vouched = |file: TaskFile| {
        tasks.contains(&file.task) || (file.task.1.len() == 5 && (has_succeeded || file.is_in_folder))
    };
    let is_ours = |path: &str| {
        path == SUCCESS
            || (path.starts_with("_bad-records") && path.ends_with(".jsonl"))
            || TaskFile::parse(path).is_some_and(is_vouched)
    };
    if let Some(other) = paths.iter().find(|path| !is_ours(path)) {
        fail!(
            Call,
            "--overwrite will not replace {folder}: it holds `{}`, which no job wrote",
            excerpt(other)
        );
    }
    Ok(())
}

struct TaskFile<'p> {
    /// Whether it belongs to the main output.
    is_part: bool,
    /// Its phase and number.
    task: (&'p str, &'p str),
    is_in_folder: bool,
}

impl<'p> TaskFile<'p> {
    fn parse(path: &'p str) -> Option<Self> {
        let mut names = path.rsplit('/');
        let parts = TASK_FILE.captures(names.next()?)?;
        let text = |name| parts.name(name).map(|part| part.as_str());
        let task = (text("phase").unwrap_or_default(), text("number")?);
        let is_part = text("output").is_none_or(|output| output == "part");
        names.all(is_output_folder).then_some(Self { is_part, task, is_in_folder: path.contains('/') })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tagged_name_sorts_after_the_plain_one_and_is_known_as_a_jobs() {
        let tag = new_tag();
        for (plain, expected) in [
            ("part-00000", "part-00000_TAG"),
            ("v=1.5/part-r-00003.csv.gz", "v=1.5/part-r-00003_TAG.csv.gz"),
            ("_bad/a.b-m-00000-c00001.avro", "_bad/a.b-m-00000_TAG-c00001.avro"),
            (BAD_RECORDS, "_bad-records_TAG.jsonl"),
        ] {
            let name = tagged(plain, &tag);
            assert_eq!(name, expected.replace("TAG", &tag));
            assert!(name.as_str() > plain);
            check_replaceable("t", &[name, plain.into()]).unwrap();
        }
    }
}
