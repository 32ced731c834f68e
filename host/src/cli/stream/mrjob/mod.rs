//! `mrhost mrjob`: all steps of an mrjob script, as the stages of one job.

mod description;
mod paths;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use clap::Args;

use self::description::{Answer, Argument, Description, Role, Step};
use self::paths::Paths;
use super::command::{CommandLine, player};
use super::job::{HadoopStage, Job, REDUCERS};
use super::shipped::local;
use crate::cli::console::Console;
use crate::cli::flags::SharedFlags;
use mrhost_base::error::{Result, fail};
use mrhost_guests::python::{self, Script, Search, Selection};
use mrhost_guests::streaming::{Classes, Configuration};

/// As many as a pipeline may have stages.
const MOST_STEPS: usize = 256;
const WHOLE_FILE: &str = "mrhost-whole-file.py";

#[derive(Args)]
pub struct MrjobFlags {
    #[command(flatten)]
    shared: SharedFlags,

    /// The script and its arguments, as they would follow `python`
    #[arg(value_name = "SCRIPT", required = true, trailing_var_arg = true)]
    words: Vec<String>,
}

pub fn mrjob(flags: &MrjobFlags, console: &Console) -> Result<()> {
    let unsandboxed = flags.shared.unsandboxed;
    let script = Script::find(Path::new(&flags.words[0]))?;
    let mut job = Job::new(&flags.shared);
    job.shipped.takes_programs = unsandboxed;
    let search = Search { python_path: &[], unsandboxed };
    let most = job.flagged_settings().limits.max_plugin_size;
    for (name, path) in Selection::find(Some(&script), &BTreeSet::new(), search, most)?.project_files() {
        job.shipped.insert(name.into(), path.clone())?;
    }
    let start = vec!["python".into(), script.file_name.clone()];
    // This refuses a script that the sandbox cannot run, such as one for Python 2.
    player("the command", &command_line(start.clone()), &mut job.shipped, unsandboxed)?;
    let words = [&start[1..], &flags.words[1..]].concat();
    let description = match description::ask(&job, &words, &flags.shared.python_path, console)? {
        Answer::Job(description) => description,
        Answer::Help(help) => {
            console.clear();
            return crate::cli::print(help);
        }
    };
    check(&description)?;

    let paths = Paths { folder: &script.folder, words: &flags.words[1..], unsandboxed };
    let Shipment { arguments, variables } = ship(&description, &paths, &mut job)?;
    for (number, step) in description.steps.iter().enumerate() {
        let command = |role: &Option<Role>, name: &str| {
            let task = [format!("--step-num={number}"), format!("--{name}")];
            role.as_ref().map(|role| role_command(role, [&start[..], &task, &arguments].concat()))
        };
        let mut combiner = command(&step.combiner, "combiner");
        // mrjob's own runners combine the output of a step that has no reducer.
        let reducer = command(&step.reducer, "reducer").or_else(|| combiner.take());
        // A stage has the name of its mapper.
        let identity = CommandLine {
            text: format!("{} --step-num={number}", start.join(" ")),
            words: vec!["cat".into()],
        };
        let mut mapper = command(&step.mapper, "mapper").unwrap_or(identity);
        if step.takes_whole_files {
            if number > 0 || !matches!(step.mapper, Some(Role::Script { filter: None })) {
                fail!(Call, "only the first step can have a `mapper_raw`, and with no filter");
            }
            job.shipped.add_text(WHOLE_FILE, include_str!("whole_file.py"))?;
            mapper.words.insert(1, WHOLE_FILE.into());
        }
        let is_last = number + 1 == description.steps.len();
        job.add_stage(HadoopStage {
            mapper: Some(mapper),
            combiner,
            configuration: configuration(step, reducer.is_some())?,
            reducer,
            classes: Classes {
                input_format: description.input_format.as_deref().filter(|_| number == 0),
                partitioner: description.partitioner.as_deref(),
                output_format: description.output_format.as_deref().filter(|_| is_last),
            },
            variables: &variables,
            is_mrjob: true,
            takes_whole_files: step.takes_whole_files,
        })?;
    }
    for input in &description.inputs {
        paths.check(input)?;
        job.settings.add_path(local(input));
    }
    description.output.iter().try_for_each(|output| paths.check(output))?;
    job.settings.output = description.output.as_deref().map(local);
    super::run(job, console)
}

fn check(description: &Description) -> Result<()> {
    if description.steps.is_empty() {
        fail!(Call, "the job has no steps");
    }
    if description.steps.len() > MOST_STEPS {
        fail!(Limit, "the job has more than {MOST_STEPS} steps");
    }
    let own = env::home_dir().map(|home| home.join(".mrjob.conf"));
    let places = [env::var_os("MRJOB_CONF").map(PathBuf::from), own, Some("/etc/mrjob.conf".into())];
    match places.into_iter().flatten().find(|path| description.reads_conf && path.is_file()) {
        Some(path) => fail!(
            Call,
            "mrhost does not read {}; give its settings as options, with --no-conf",
            path.display()
        ),
        None => Ok(()),
    }
}

/// What every task gets, once the files have their shipped names.
struct Shipment {
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

fn ship(description: &Description, paths: &Paths, job: &mut Job) -> Result<Shipment> {
    for file in &description.files {
        paths.ship(file, &mut job.shipped)?;
    }
    for archive in &description.archives {
        job.shipped.add_archive(&paths.locate(archive)?)?;
    }
    let mut arguments = Vec::new();
    for argument in &description.arguments {
        arguments.push(match argument {
            Argument::Word(word) => word.clone(),
            Argument::File(file) => paths.ship(file, &mut job.shipped)?,
        });
    }
    let mut variables = description.variables.clone();
    if !description.python_files.is_empty() {
        let names = description.python_files.iter().map(|file| paths.ship(file, &mut job.shipped));
        let mut folders = names.collect::<Result<Vec<String>>>()?;
        folders.extend(variables.extract_if(.., |(name, _)| name == "PYTHONPATH").map(|(_, value)| value));
        variables.push(("PYTHONPATH".into(), folders.join(":")));
    }
    Ok(Shipment { arguments, variables })
}

fn configuration(step: &Step, has_reducer: bool) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    step.jobconf.iter().try_for_each(|(name, value)| configuration.set(name, value))?;
    if !has_reducer {
        configuration.set(REDUCERS, "0")?;
    }
    Ok(configuration)
}

/// `own` is the command with which the script plays the role itself.
fn role_command(role: &Role, mut own: Vec<String>) -> CommandLine {
    match role {
        Role::Command(words) if words.is_empty() => command_line(vec!["cat".into()]),
        Role::Command(words) => command_line(words.clone()),
        Role::Script { filter: None } => command_line(own),
        Role::Script { filter: Some(filter) } => {
            own[0] = python::interpreter().display().to_string();
            let shell = ["sh".into(), "-c".into(), format!("{filter} | \"$@\""), "sh".into()];
            command_line([&shell[..], &own].concat())
        }
    }
}

fn command_line(words: Vec<String>) -> CommandLine {
    CommandLine { text: words.join(" "), words }
}
