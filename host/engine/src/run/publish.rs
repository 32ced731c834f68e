//! Makes the job's output. The last stage's tasks write it where they can; other datasets are converted at the end.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::dataset::{Dataset, Home, Lease, Part, PartId};
use crate::engine::LoadedPlan;
use crate::plan::{Data, Output};
use crate::task::{Destination, Emitted, TaskFiles};
use mrhost_base::control::Event;
use mrhost_base::error::{Result, fail};
use mrhost_base::parallel;
use mrhost_formats::output::{Writer, convert};
use mrhost_storage::{Source, Staged};

#[derive(Clone, Copy)]
pub enum Target<'t, 'w> {
    Folder(&'t Home),
    Stream(&'t Mutex<Writer<'w>>),
    /// As in `mrhost check`.
    Nowhere,
}

pub struct Publisher<'p, 'w> {
    loaded: &'p LoadedPlan,
    pub target: Target<'p, 'w>,
    /// The files that tasks have written themselves.
    written: Vec<Part>,
    waiting: BTreeMap<PartId, Waiting<'p>>,
    leases: Vec<Lease>,
}

/// The record files that become one file of the output. A repeated stage adds one in each round.
struct Waiting<'p> {
    /// The output whose types and format it has.
    like: &'p Output,
    sources: Vec<Source>,
}

impl<'p, 'w> Publisher<'p, 'w> {
    pub fn new(loaded: &'p LoadedPlan, target: Target<'p, 'w>) -> Self {
        Self { loaded, target, written: Vec::new(), waiting: BTreeMap::new(), leases: Vec::new() }
    }

    /// Whether the tasks of a stage's last round can write the main output, as nothing else needs what they make.
    pub fn can_be_written_by(&self, node: usize, tasks_are_local: bool) -> bool {
        let plan = &self.loaded.plan;
        let data = Data::main_output(node);
        let is_reachable = match self.target {
            Target::Folder(_) => true,
            Target::Stream(_) => tasks_are_local,
            Target::Nowhere => false,
        };
        let mut its_outputs = plan.outputs.iter().filter(|output| plan.maker(&output.data) == Some(node));
        is_reachable
            && node + 1 == plan.nodes.len()
            && its_outputs.next().is_some_and(|output| output.name.is_empty() && output.data == data)
            && its_outputs.next().is_none()
            && plan.names_read(node).is_empty()
            && self.waiting.is_empty()
    }

    /// Has `tasks` write the main output.
    pub fn have_written(&mut self, tasks: impl FnOnce(Destination) -> Result<Vec<Part>>) -> Result<()> {
        let plan = &self.loaded.plan;
        let Some(output) = plan.main_output() else { return Ok(()) };
        let layout = plan.layout(output)?;
        self.written = match self.target {
            Target::Folder(home) => tasks(Destination::Files(&layout, home))?,
            Target::Stream(writer) => tasks(Destination::Stream(&layout, writer))?,
            Target::Nowhere => Vec::new(),
        };
        Ok(())
    }

    /// Takes the dataset of one of the plan's outputs.
    pub fn add(&mut self, output: &'p Output, dataset: &Dataset) {
        self.leases.push(dataset.lease.clone());
        for part in &dataset.parts {
            self.wait(PartId { output: output.name.clone(), ..part.id.clone() }, output, &part.file);
        }
    }

    /// Takes the named outputs that the main output's stage made in a round, but for those that the plan reads.
    pub fn add_named(&mut self, made: &Dataset, names_read: &[String]) {
        let Some(main) = self.loaded.plan.main_output() else { return };
        for Part { id, file } in &made.parts {
            if !id.output.is_empty() && !names_read.contains(&id.output) {
                self.leases.push(made.lease.clone());
                self.wait(id.clone(), main, file);
            }
        }
    }

    fn wait(&mut self, id: PartId, like: &'p Output, source: &Source) {
        self.waiting.entry(id).or_insert(Waiting { like, sources: Vec::new() }).sources.push(source.clone());
    }

    /// Converts what waits, and returns all files of the output.
    pub fn finish(self) -> Result<Vec<Staged>> {
        let LoadedPlan { plan, control, resources, .. } = self.loaded;
        if !self.waiting.is_empty() {
            control.events.tell(Event::Phase("writing the output", None));
            control.quotas.begin_stage();
        }
        let mut parts = self.written.clone();
        match self.target {
            Target::Nowhere => {}
            Target::Stream(writer) => {
                for waiting in self.waiting.values() {
                    let layout = plan.layout(waiting.like)?;
                    for source in &waiting.sources {
                        convert(source, &layout, control, &mut writer.lock())?;
                    }
                }
            }
            Target::Folder(home) => {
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
    fn write_files(&self, id: &PartId, waiting: &Waiting, home: &Home) -> Result<Vec<Part>> {
        let LoadedPlan { plan, control, resources, store, .. } = self.loaded;
        let layout = plan.layout(waiting.like)?;
        let files = TaskFiles {
            control,
            store,
            room: resources.memory as usize / 4 / resources.threads,
            layout: &layout,
            home,
            main: id.clone(),
            has_old_names: plan.settings.old_part_names,
            is_lazy: plan.settings.lazy_output,
        };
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
        let by_roles =
            self.waiting.iter().filter(|(id, waiting)| id.output != waiting.like.name).map(|(id, _)| id);
        for id in self.written.iter().map(|part| &part.id).chain(by_roles).filter(|id| !id.output.is_empty())
        {
            if self.loaded.plan.outputs.iter().any(|output| output.name == id.output) {
                fail!(Plugin, "two outputs are called `{}`", id.output);
            }
        }
        Ok(())
    }
}
