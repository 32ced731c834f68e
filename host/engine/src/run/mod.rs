//! Runs a plan on an engine: stage after stage, and then the commit. It does not know which engine it has.

mod counters;
mod fit;
mod inputs;
mod limit;
mod publish;
mod round;
mod side_data;
mod spans;
mod splits;
mod splitter;
#[cfg(test)]
mod tests;
mod walk;

use std::io::Write;

use inputs::Inputs;
use parking_lot::Mutex;
use publish::JobOutput;
use walk::Walker;

use crate::LoadedPlan;
use crate::dataset::{FileSink, HeldWriter, Naming};
use crate::engine::{self, Engine};
use crate::report::Report;
use crate::task::{BadRecord, workspace};
use crate::work_dir::WorkDir;
use mrhost_base::control::Event;
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, fail};
use mrhost_formats::output::Writer;
use mrhost_storage::{BAD_RECORDS, Folder, Mode, Scratch, Source, Staged};

/// What a walk through the plan leaves.
struct Finished {
    staged: Vec<Staged>,
    bad: Vec<BadRecord>,
}

/// Runs a job. Unless it has an output folder, its output goes to `stream`.
pub fn run(loaded: &LoadedPlan, stream: &mut (dyn Write + Send), report: &mut Report) -> Result<()> {
    let settings = &loaded.plan.settings;
    let inputs = Inputs::find(loaded)?;
    report.note_inputs(inputs.found());
    let side_files = loaded.files.values().map(|file| file.0.clone());
    let sources: Vec<Source> = inputs.sources().cloned().chain(side_files).collect();
    Scratch::sweep(&loaded.temp_dir);
    let job = Job { loaded, inputs, sources: &sources, report };
    match &settings.output {
        Some(path) => job.write_folder(Folder::prepare(path, settings.mode, &sources)?),
        None if settings.limits.strict => job.write_stream_at_end(stream),
        None => job.write_stream(stream),
    }
}

/// Runs each stage once on `engine`, on a sample of the inputs, and keeps nothing.
pub(crate) fn rehearse(loaded: &LoadedPlan, engine: &mut dyn Engine) -> Result<()> {
    let mut report = Report::new();
    Walker::new(loaded, engine, Inputs::find(loaded)?, None, JobOutput::Nowhere, &mut report).walk()?;
    loaded.control.stop.check()
}

struct Job<'j> {
    loaded: &'j LoadedPlan,
    inputs: Inputs,
    /// The files that must not change under it.
    sources: &'j [Source],
    report: &'j mut Report,
}

impl Job<'_> {
    fn walk(&mut self, target: JobOutput) -> Result<Finished> {
        let loaded = self.loaded;
        let settings = &loaded.plan.settings;
        let work_dir = settings.work_dir.as_deref().filter(|_| settings.limit.is_none());
        let work_dir = work_dir.map(WorkDir::open).transpose()?;
        let mut engine = engine::start(loaded)?;
        let inputs = std::mem::take(&mut self.inputs);
        let has_files = inputs.sources().any(|source| !source.is_held());
        let finished =
            Walker::new(loaded, &mut *engine, inputs, work_dir.as_ref(), target, self.report).walk()?;
        self.sources.iter().try_for_each(Source::verify)?;
        // An unset variable or an empty folder must not cost the user the last good output.
        if settings.mode == Mode::Overwrite && !has_files && loaded.control.quotas.consumed() == 0 {
            fail!(
                Call,
                "there is no input file and nothing on standard input, so --overwrite leaves the output as it is"
            );
        }
        match finished.bad.first() {
            Some(bad) if settings.limits.strict => Err(refused_by_strict(bad)),
            _ => Ok(finished),
        }
    }

    fn write_folder(mut self, folder: Folder) -> Result<()> {
        let loaded = self.loaded;
        let control = &loaded.control;
        fit::check_plan(loaded, &folder)?;
        let mut staging = folder.staging();
        staging.max_file_size = loaded.plan.settings.max_file_size;
        let home = FileSink::Folder(staging, Naming::of_output(&loaded.plan));
        let Finished { mut staged, bad } = self.walk(JobOutput::Folder(&home))?;
        control.events.tell(Event::Phase("committing", None));
        if !bad.is_empty() {
            staged.push(folder.staging().write(BAD_RECORDS, |out| {
                let written =
                    bad.iter().try_for_each(|bad| out.write_all(format!("{}\n", bad.to_json()).as_bytes()));
                written.or_error(ErrorKind::System, || format!("cannot write {BAD_RECORDS}"))
            })?);
            let (count, name) = (bad.len(), &staged[staged.len() - 1].name);
            control
                .events
                .warn(&format!("bad records skipped: {count}; they are in {name} beside the parts"));
        }
        folder.commit_if(&staged, &control.stop, |old, new| fit::check_file(loaded, old, new))
    }

    fn write_stream(mut self, stream: &mut (dyn Write + Send)) -> Result<()> {
        let LoadedPlan { plan, control, .. } = self.loaded;
        if let Some(named) = plan.outputs.iter().find(|output| !output.name.is_empty()) {
            fail!(Call, "the job has the named output `{}`, which needs a folder; add -o DIR", named.name);
        }
        let layout = self.loaded.layout(&plan.outputs[0])?;
        let workspace = workspace(control, &self.loaded.store);
        let writer = Mutex::new(Writer::new(&layout, "the output", stream, &workspace)?);
        let Finished { bad, .. } = self.walk(JobOutput::Stream(&writer))?;
        for record in &bad {
            control.events.tell(Event::Warning(&format!("skipped {}", record.error(&record.place()))));
        }
        self.report.bad_records = bad.iter().map(BadRecord::to_json).collect();
        control.stop.check()?;
        writer.into_inner().finish()
    }

    /// Holds the output back until the job has succeeded, since a failure under `--strict` leaves none.
    fn write_stream_at_end(self, stream: &mut (dyn Write + Send)) -> Result<()> {
        let mut held = HeldWriter::new(&self.loaded.store);
        self.write_stream(&mut held)?;
        let output = held.finish("the output")?;
        match std::io::copy(&mut output.read(0..output.size)?, stream).and_then(|_| stream.flush()) {
            Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Err(Error::broken_pipe()),
            outcome => outcome.map_err(|cause| error!(System, "cannot write the output: {cause}")),
        }
    }
}

fn refused_by_strict(bad: &BadRecord) -> Error {
    bad.error(&bad.place()).note("--strict makes the warning of a skipped record a failure")
}
