//! Makes the job's output. The last stage's tasks write it where they can; other datasets are converted at the end.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::LoadedPlan;
use crate::dataset::{Dataset, FileSink, Part, PartId, output_folder};
use crate::plan::{Edge, Output};
use crate::task::{Emitted, TaskFiles, TaskOutput};
use mrhost_base::control::Event;
use mrhost_base::error::{Result, fail};
use mrhost_base::parallel;
use mrhost_formats::output::{Writer, convert};
use mrhost_storage::{Source, Staged};

#[derive(Clone, Copy)]
pub enum JobOutput<'t, 'w> {
    Folder(&'t FileSink),
    Stream(&'t Mutex<Writer<'w>>),
    /// As in `mrhost check`.
    Nowhere,
}

pub struct Publisher<'p, 'w> {
    loaded: &'p LoadedPlan,
    pub target: JobOutput<'p, 'w>,
    /// The files that tasks have written themselves.
    written: Vec<Part>,
    waiting: BTreeMap<PartId, Waiting<'p>>,
    /// Keeps the files that wait.
    datasets: Vec<Arc<Dataset>>,
}

/// The record files that become one file of the output. A repeated stage adds one in each round.
struct Waiting<'p> {
    /// The output whose types and format it has.
    like: &'p Output,
    sources: Vec<Source>,
}

impl<'p, 'w> Publisher<'p, 'w> {
    pub fn new(loaded: &'p LoadedPlan, target: JobOutput<'p, 'w>) -> Self {
        Self { loaded, target, written: Vec::new(), waiting: BTreeMap::new(), datasets: Vec::new() }
    }

    /// Whether the tasks of a stage's last round can write the main output, as nothing else needs what they make.
    pub fn can_be_written_by(&self, stage: usize) -> bool {
        let plan = &self.loaded.plan;
        let its_outputs = plan.outputs.iter().filter(|output| plan.maker(&output.edge) == Some(stage));
        !matches!(self.target, JobOutput::Nowhere)
            && stage + 1 == plan.stages.len()
            && plan.main_output().is_some_and(|output| output.edge == Edge::main_output(stage))
            && its_outputs.count() == 1
            && plan.names_read(stage).is_empty()
            && self.waiting.is_empty()
    }

    /// Has `tasks` write the main output.
    pub fn have_written(&mut self, tasks: impl FnOnce(TaskOutput) -> Result<Vec<Part>>) -> Result<()> {
        let plan = &self.loaded.plan;
        let Some(output) = plan.main_output() else { return Ok(()) };
        let layout = self.loaded.layout(output)?;
        self.written = match self.target {
            JobOutput::Folder(home) => tasks(TaskOutput::Files(&layout, home))?,
            JobOutput::Stream(writer) => tasks(TaskOutput::Stream(&layout, writer))?,
            JobOutput::Nowhere => Vec::new(),
        };
        Ok(())
    }

    /// Takes the dataset of one of the plan's outputs.
    pub fn add(&mut self, output: &'p Output, dataset: &Arc<Dataset>) -> Result<()> {
        self.wait(&output_folder(&output.name)?, output, dataset);
        Ok(())
    }

    /// Takes what a round of `stage` has emitted to `name`, if that goes into the job's output round by round.
    pub fn add_round(&mut self, stage: usize, name: &str, dataset: &Arc<Dataset>) -> Result<()> {
        for output in self.loaded.plan.published_as(stage, name) {
            if output.of_every_round {
                self.add(output, dataset)?;
            } else {
                self.wait(name, output, dataset);
            }
        }
        Ok(())
    }

    fn wait(&mut self, name: &str, like: &'p Output, dataset: &Arc<Dataset>) {
        self.datasets.push(dataset.clone());
        for Part { id, file } in &dataset.parts {
            let id = PartId { output: name.into(), ..id.clone() };
            self.waiting
                .entry(id)
                .or_insert(Waiting { like, sources: Vec::new() })
                .sources
                .push(file.clone());
        }
    }

    /// Converts what waits, and returns all files of the output.
    pub fn finish(self) -> Result<Vec<Staged>> {
        let LoadedPlan { control, resources, .. } = self.loaded;
        if !self.waiting.is_empty() {
            control.events.tell(Event::Phase("writing the output", None));
        }
        let mut parts = self.written.clone();
        match self.target {
            JobOutput::Nowhere => {}
            JobOutput::Stream(writer) => {
                for waiting in self.waiting.values() {
                    let layout = self.loaded.layout(waiting.like)?;
                    for source in &waiting.sources {
                        convert(source, &layout, control, &mut writer.lock())?;
                    }
                }
            }
            JobOutput::Folder(home) => {
                self.check_names()?;
                let write = |(): &mut (), _, (id, waiting)| self.write_files(id, waiting, home);
                parts.extend(
                    parallel::map(&control.stop, resources.threads, self.waiting.iter().map(Ok), write)?
                        .concat(),
                );
            }
        }
        Ok(parts.iter().filter_map(|part| part.file.staged()).collect())
    }

    /// Converts what waits for one part, as its task would have written it.
    fn write_files(&self, id: &PartId, waiting: &Waiting, home: &FileSink) -> Result<Vec<Part>> {
        let LoadedPlan { plan, control, resources, store, .. } = self.loaded;
        let layout = self.loaded.layout(waiting.like)?;
        let files = TaskFiles {
            control,
            store,
            room: resources.memory as usize / 4 / resources.threads,
            layout: &layout,
            home,
            main: id.clone(),
            is_lazy: plan.settings.lazy_output,
        };
        // Any number of outputs can have the same dataset, and each is a copy on the disk.
        control.quotas.emit(waiting.sources.iter().map(|source| source.size).sum())?;
        if !waiting.like.name.is_empty() {
            control.quotas.add_output_file()?;
        }
        let name = if layout.is_partitioned() { &id.output } else { "" };
        files.write(|sink| {
            let mut emitted = Emitted::new(control, &layout, sink);
            for source in &waiting.sources {
                let part = Part { id: id.clone(), file: source.clone() };
                part.each_batch(&control.limits, |pairs| emitted.batch(name, pairs))?;
            }
            emitted.finish().map(drop)
        })
    }

    /// Fails where a role has written to a name that the pipeline gives to another dataset.
    fn check_names(&self) -> Result<()> {
        let outputs = &self.loaded.plan.outputs;
        for id in self.written.iter().map(|part| &part.id).chain(self.waiting.keys()) {
            let name = id.name();
            if !name.is_empty() && outputs.iter().any(|output| output.name.eq_ignore_ascii_case(name)) {
                fail!(Plugin, "two outputs are called `{name}`");
            }
        }
        Ok(())
    }
}
