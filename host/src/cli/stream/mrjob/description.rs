//! Asks an mrjob script what it would run. `describe.py` is the other side, and its answer is the script's own word.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use crate::cli::console::Console;
use crate::cli::stream::job::Job;
use mrhost_base::control::Canceller;
use mrhost_base::error::{ErrorKind, OrError, Result, fail, shortened};
use mrhost_guests::plugin::Loader;
use mrhost_guests::streaming::{Imports, Runner};
use mrhost_storage::{SideFile, Source};

const DESCRIBER: &str = "mrhost-describe.py";
/// It stands before and after the description, since the script may print too.
const MARK: &str = "\0mrjob\0";

pub enum Answer {
    Job(Box<Description>),
    /// What it printed for `--help`.
    Help(String),
}

#[derive(Deserialize)]
pub struct Description {
    pub steps: Vec<Step>,
    /// What each task gets after its role.
    pub arguments: Vec<Argument>,
    pub inputs: Vec<String>,
    pub output: Option<String>,
    pub files: Vec<String>,
    pub archives: Vec<String>,
    /// What is shipped and put on `PYTHONPATH`.
    pub python_files: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub input_format: Option<String>,
    pub output_format: Option<String>,
    pub partitioner: Option<String>,
    /// Whether mrjob would look for an `mrjob.conf`.
    pub reads_conf: bool,
}

#[derive(Deserialize)]
pub struct Step {
    pub mapper: Option<Role>,
    pub combiner: Option<Role>,
    pub reducer: Option<Role>,
    pub jobconf: Vec<(String, String)>,
    /// Whether its mapper is a `mapper_raw`.
    pub takes_whole_files: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The script's own method, perhaps behind a line of shell.
    Script {
        filter: Option<String>,
    },
    Command(Vec<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Argument {
    Word(String),
    /// A file to ship, whose name there the task gets.
    File(String),
}

/// Runs the shipped script that `words` start with.
pub fn ask(job: &Job, words: &[String], python_path: &[PathBuf], console: &Console) -> Result<Answer> {
    let settings = job.flagged_settings();
    let temp_dir = settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
    let describer = Source::memory(DESCRIBER, include_str!("describe.py").into());
    let mut files = BTreeMap::from([(DESCRIBER.into(), Arc::new(SideFile(describer)))]);
    for (name, path) in &job.shipped.files {
        files.insert(name.clone(), Arc::new(SideFile::open(path, &temp_dir)?));
    }
    let runner = if settings.unsandboxed { Runner::UnsandboxedPython } else { Runner::SandboxedPython };
    let imports = Imports { names: job.shipped.imports()?, python_path: python_path.into() };
    let control = crate::job::new_control(&settings, Canceller::default(), Some(console.listener()));
    let failed = || format!("cannot load {}", words[0]);
    let printed =
        Loader::new(&control).run_once(&runner, [&[DESCRIBER.into()], words].concat(), &imports, files);
    let printed = printed.map_err(|error| error.within(failed()))?;
    match String::from_utf8_lossy(&printed).split(MARK).collect::<Vec<_>>()[..] {
        [_, json, _] => serde_json::from_str(json).map(Answer::Job).or_error(ErrorKind::Plugin, failed),
        [help] if words.iter().any(|word| word == "-h" || word == "--help") => Ok(Answer::Help(help.into())),
        _ => fail!(
            Call,
            "{} must start one job, as `MyJob.run()` under `if __name__ == \"__main__\":` does\n{}",
            words[0],
            shortened(&printed, 1000)
        ),
    }
}
