//! The names of part files.

use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use mrhost_base::error::{Result, fail};
use mrhost_formats::output::Layout;

/// With `_` before them, these mean something to mrhost, Hadoop, Spark or a table format.
const RESERVED: [&str; 7] = [
    "SUCCESS",
    "bad-records.jsonl",
    "temporary",
    "metadata",
    "common_metadata",
    "spark_metadata",
    "delta_log",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    Map,
    Reduce,
}

/// Which output a file belongs to, and which task wrote it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartId {
    /// Its folders, each with a slash, and then the name that a role emitted to, if any.
    pub output: String,
    pub phase: Phase,
    pub task: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Naming {
    /// `part-r-00000.csv` and `NAME-r-00000.csv`.
    Hadoop,
    /// `part-00000`: Hadoop's old API names neither phase nor format.
    Streaming,
    /// `part-r-00000.csv` and `_NAME/part-r-00000.csv`.
    Pipeline,
}

impl Naming {
    pub fn of_output(plan: &Plan) -> Self {
        match plan.main_output().and_then(|output| plan.maker(&output.edge)) {
            _ if plan.settings.old_part_names => Self::Streaming,
            Some(stage) if !plan.stages[stage].is_of_pipeline => Self::Hadoop,
            _ => Self::Pipeline,
        }
    }
}

/// The folder of an output of a pipeline, with its slash. Readers of the main output skip it.
pub fn output_folder(name: &str) -> Result<String> {
    // Those readers would take `_a=b` for a partition.
    if name.contains('=') || RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        fail!(Plugin, "`{name}` cannot name an output of a pipeline, since readers give `_{name}` a meaning");
    }
    Ok(if name.is_empty() { String::new() } else { format!("_{name}/") })
}

impl PartId {
    /// What a role emitted to. It is empty for the main output.
    pub fn name(&self) -> &str {
        self.output.rsplit('/').next().unwrap_or_default()
    }

    pub fn file_name(&self, layout: &Layout, naming: Naming) -> Result<String> {
        let name = self.name();
        let folders = &self.output[..self.output.len() - name.len()];
        let stem = match naming {
            Naming::Pipeline => format!("{}{folders}part", output_folder(name)?),
            _ if name.is_empty() => format!("{folders}part"),
            _ => self.output.clone(),
        };
        let (phase, suffix) = match (naming, self.phase) {
            (Naming::Streaming, _) => ("", layout.suffix().replacen(layout.format.suffix(), "", 1)),
            (_, Phase::Map) => ("-m", layout.suffix()),
            (_, Phase::Reduce) => ("-r", layout.suffix()),
        };
        Ok(format!("{stem}{phase}-{:05}{suffix}", self.task))
    }
}
