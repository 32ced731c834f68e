//! What the three processes of a job on Spark tell each other, as lines of JSON. All are the same version.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::dataset::FileSink;
use crate::plan::Plan;
use crate::task::{MapSplit, MapTask, Portion, RoundId, Shuffled, TaskTime, Written};
use crate::work_dir::MapEntry;
use mrhost_base::error::{Error, Result};
use mrhost_formats::FormatName;
use mrhost_formats::input::{Input, Scan, Split, Unopened};
use mrhost_storage::Source;

/// The time by which the machines of a job tell when their tasks ran.
pub fn seconds_since_1970() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// What all tasks of a round are told.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub plan: Plan,
    /// For each plugin and side file of the arguments, the name under which Spark ships it.
    pub shipped: BTreeMap<PathBuf, PathBuf>,
    pub id: RoundId,
    /// Where tasks write, and how.
    pub home: FileSink,
    pub format: FormatName,
    pub is_partitioned: bool,
    pub has_local_times: bool,
    pub cuts: Vec<Vec<u8>>,
    pub shuffled: Shuffled,
    /// What one task may send to the driver: of its sample, and in bytes of its log.
    pub portion: Portion,
    pub log_share: u64,
    /// The bytes of input so far, from which the quota of output follows.
    pub consumed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub number: usize,
    splits: Vec<UnopenedSplit>,
    versions: BTreeMap<String, u64>,
    entry: Option<MapEntry>,
}

#[derive(Serialize, Deserialize)]
struct UnopenedSplit {
    /// Its place in [`Plan::readings`].
    reading: usize,
    file: Unopened,
    range: Range<u64>,
    mapper: usize,
    file_number: usize,
    number: usize,
    part: usize,
    parsed: Option<Source>,
}

impl Task {
    pub fn new(number: usize, task: MapTask) -> Self {
        let unopened = |piece: &MapSplit| UnopenedSplit {
            reading: piece.split.file.input.number,
            file: piece.split.file.unopened(),
            range: piece.split.range.clone(),
            mapper: piece.mapper,
            file_number: piece.file_number,
            number: piece.number,
            part: piece.part,
            parsed: piece.parsed.clone(),
        };
        Self {
            number,
            splits: task.splits.iter().map(unopened).collect(),
            versions: task.versions,
            entry: task.entry,
        }
    }

    pub fn open(&self, inputs: &[Arc<Input>]) -> Result<MapTask> {
        let open = |piece: &UnopenedSplit| {
            let file = Arc::new(piece.file.open(&inputs[piece.reading])?);
            let split = Split { file, range: piece.range.clone() };
            Ok(MapSplit {
                split,
                mapper: piece.mapper,
                file_number: piece.file_number,
                number: piece.number,
                part: piece.part,
                parsed: piece.parsed.clone(),
            })
        };
        Ok(MapTask {
            splits: self.splits.iter().map(open).collect::<Result<_>>()?,
            versions: self.versions.clone(),
            entry: self.entry.clone(),
        })
    }
}

/// From this process to `driver.py`.
#[derive(Serialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub enum Command<'c> {
    /// Scans each task's one split.
    Scan {
        job: &'c Job,
        tasks: &'c [Task],
    },
    /// Keeps the records of each task's one split.
    Parse {
        job: &'c Job,
        tasks: &'c [Task],
    },
    /// Maps, for the sample alone.
    Survey {
        job: &'c Job,
        tasks: &'c [Task],
    },
    Map {
        job: &'c Job,
        tasks: &'c [Task],
        reducers: u32,
    },
    /// Reduces what the last `Map` shuffled.
    Reduce {
        job: &'c Job,
    },
}

/// From `driver.py` to this process.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Outcome(Box<Outcome>),
    Done,
    Failed(String),
}

/// From `driver.py` to an executor's process.
#[derive(Deserialize)]
pub struct Order {
    pub job: Job,
    pub what: What,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    Scan(Task),
    Parse(Task),
    Survey(Task),
    Map(Task),
    Reduce(u32),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub error: Option<Error>,
    pub written: Written,
    pub scan: Scan,
    pub warnings: Vec<String>,
    /// In seconds since 1970.
    pub time: TaskTime,
}
