//! What a job did, for programs and for people.

mod graph;
mod hints;
mod html;
mod path;
mod stage;

use std::collections::BTreeMap;
use std::path::Path;

pub use path::check_path;
use serde::Serialize;
pub use stage::StageReport;

use crate::task::Counters;
use mrhost_base::control::Control;
use mrhost_base::error::{Error, ErrorKind, OrError, Result};
use mrhost_storage::Found;

/// The counters, timings and log of a job. `docs/reports.md` describes its JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    version: u32,
    succeeded: bool,
    #[doc(hidden)]
    pub error: Option<Error>,
    #[doc(hidden)]
    pub seconds: f64,
    inputs: Vec<InputReport>,
    counters: Counters,
    plugin_counters: BTreeMap<String, i64>,
    #[doc(hidden)]
    pub stages: Vec<StageReport>,
    log: Vec<String>,
    warnings: Vec<String>,
    #[doc(hidden)]
    pub hints: Vec<String>,
    /// Those of a job with no output folder to save them in.
    #[doc(hidden)]
    pub bad_records: Vec<serde_json::Value>,
}

#[derive(Clone, Debug, Serialize)]
struct InputReport {
    name: String,
    bytes: Option<u64>,
}

impl Report {
    /// One of Hadoop's counters, such as `MAP_INPUT_RECORDS`, or else one of the plugins', summed over all stages.
    pub fn counter(&self, name: &str) -> Option<i64> {
        stage::counter(&self.counters, &self.plugin_counters, name)
    }

    /// Hadoop's counters, summed over all stages.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// The plugins' counters, summed over all stages.
    pub fn plugin_counters(&self) -> &BTreeMap<String, i64> {
        &self.plugin_counters
    }

    /// Each round of each stage, in running order.
    pub fn stages(&self) -> &[StageReport] {
        &self.stages
    }

    /// The time of the whole job.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Advice on what would make the job faster.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    /// The lines that the plugins logged.
    pub fn log(&self) -> &[String] {
        &self.log
    }

    /// What the host warned of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// All of it, as `--report job.json` writes it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    #[doc(hidden)]
    pub fn new() -> Self {
        Self {
            version: 1,
            succeeded: false,
            error: None,
            seconds: 0.0,
            inputs: Vec::new(),
            counters: Counters::default(),
            plugin_counters: BTreeMap::new(),
            stages: Vec::new(),
            log: Vec::new(),
            warnings: Vec::new(),
            hints: Vec::new(),
            bad_records: Vec::new(),
        }
    }

    pub(crate) fn note_inputs<'f>(&mut self, files: impl Iterator<Item = &'f Found>) {
        let size = |found: &Found| match found {
            Found::File(source) if !source.is_generated() => Some(source.size),
            _ => None,
        };
        self.inputs = files.map(|found| InputReport { name: found.name(), bytes: size(found) }).collect();
    }

    pub(crate) fn insert(&mut self, index: usize, stage: StageReport) {
        self.counters.add(&stage.counters);
        for (name, amount) in &stage.plugin_counters {
            let total = self.plugin_counters.entry(name.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
        self.stages.insert(index, stage);
    }

    #[doc(hidden)]
    pub fn finish(&mut self, error: Option<Error>, control: &Control) {
        self.succeeded = error.is_none();
        self.error = error;
        self.seconds = control.stop.elapsed().as_secs_f64();
        let messages = control.events.take_messages();
        self.log = messages.log;
        self.warnings = messages.warnings;
        self.hints = self.stages.iter().filter(|stage| stage.round == 1).flat_map(hints::about).collect();
    }

    #[doc(hidden)]
    pub fn save(&self, path: &Path) -> Result<()> {
        let content = if path::is_html(path) == Some(true) { html::page(self) } else { self.to_json() };
        std::fs::write(path, content)
            .or_error(ErrorKind::System, || format!("cannot write the report {}", path.display()))
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    format!("{}{}", if number < 0 { "-" } else { "" }, indicatif::HumanCount(number.unsigned_abs() as u64))
}
