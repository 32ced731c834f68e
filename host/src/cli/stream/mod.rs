//! `mrhost stream` and `mrhost mrjob`: runs of Hadoop Streaming, made into the settings of an ordinary job.

mod archive;
mod arguments;
mod command;
mod conf;
mod flags;
mod interpreter;
mod job;
mod mrjob;
mod shipped;

pub use arguments::with_two_dashes;
pub use flags::StreamFlags;
pub use mrjob::{MrjobFlags, mrjob};

use self::command::CommandLine;
use self::job::{HadoopStage, Job, REDUCERS};
use self::shipped::local;
use super::console::Console;
use mrhost_base::control::Event;
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt};
use mrhost_guests::streaming::{Classes, Configuration};

pub fn stream(flags: &StreamFlags, console: &Console) -> Result<()> {
    let mut job = Job::new(&flags.shared);
    for given in listed(&flags.files) {
        job.shipped.add(given)?;
    }
    for given in listed(&flags.archives) {
        job.shipped.add_archive(given)?;
    }
    let command = |text: &Option<String>| text.as_deref().map(CommandLine::parse).transpose();
    job.add_stage(HadoopStage {
        mapper: command(&flags.mapper)?,
        combiner: command(&flags.combiner)?,
        reducer: command(&flags.reducer)?,
        classes: Classes {
            input_format: flags.inputformat.as_deref(),
            partitioner: flags.partitioner.as_deref(),
            output_format: flags.outputformat.as_deref(),
        },
        variables: &flags.cmdenv,
        configuration: configuration(flags)?,
        is_mrjob: false,
        takes_whole_files: false,
    })?;
    flags.input.iter().for_each(|list| job.add_input(list));
    job.settings.output = flags.output.as_ref().map(|path| path.to_str().map_or(path.clone(), local));
    job.settings.lazy_output = flags.lazy_output;
    job.ignored.extend(flags.jt.iter().map(|value| format!("the flag with the value {}", excerpt(value))));
    run(job, console)
}

fn listed(paths: &[String]) -> impl Iterator<Item = &str> {
    paths.iter().map(|path| path.trim()).filter(|path| !path.is_empty())
}

fn configuration(flags: &StreamFlags) -> Result<Configuration> {
    let mut configuration = Configuration::default();
    for file in &flags.conf {
        let settings =
            conf::read(&local(file)).or_error(ErrorKind::Call, || format!("cannot read -conf {file}"))?;
        settings.iter().try_for_each(|(name, value)| configuration.set(name, value))?;
    }
    for (name, value) in &flags.jobconf {
        configuration.set(name, value)?;
    }
    if let Some(reducers) = &flags.reducers {
        configuration.set(REDUCERS, reducers)?;
    }
    if flags.reducer.as_deref() == Some("NONE") {
        configuration.set(REDUCERS, "0")?;
    }
    Ok(configuration)
}

fn run(mut job: Job, console: &Console) -> Result<()> {
    let settings = job.finish()?;
    for name in &job.ignored {
        console.listener()(Event::Detail(&format!("{name} has no effect on mrhost, and is ignored")));
    }
    super::run::run(settings, console)
}
