//! Goes through the stages and loops of a plan, and keeps each dataset until its last reader has run.

use std::collections::BTreeMap;

use super::Finished;
use super::inputs::Inputs;
use super::publish::{Publisher, Target};
use crate::dataset::Dataset;
use crate::engine::{Engine, LoadedPlan, WorkDir};
use crate::plan::{Data, Loop};
use crate::report::{Report, StageReport};
use crate::task::BadRecord;
use mrhost_base::error::{Result, excerpt, fail, is_misspelling};

pub struct Walker<'w, 't> {
    pub loaded: &'w LoadedPlan,
    pub engine: &'w mut dyn Engine,
    pub inputs: Inputs,
    pub work_dir: Option<&'w WorkDir>,
    pub publisher: Publisher<'w, 't>,
    pub report: &'w mut Report,
    pub bad: Vec<BadRecord>,
    /// What stages have made. A loop is here once it has had a round.
    datasets: BTreeMap<Data, Dataset>,
}

/// What an edge of the plan stands for at one time.
pub enum Resolved<'r> {
    Input(usize),
    Dataset(&'r Dataset),
}

impl<'w, 't> Walker<'w, 't> {
    pub fn new(
        loaded: &'w LoadedPlan,
        engine: &'w mut dyn Engine,
        inputs: Inputs,
        work_dir: Option<&'w WorkDir>,
        target: Target<'w, 't>,
        report: &'w mut Report,
    ) -> Self {
        let publisher = Publisher::new(loaded, target);
        Self {
            loaded,
            engine,
            inputs,
            work_dir,
            publisher,
            report,
            bad: Vec::new(),
            datasets: BTreeMap::new(),
        }
    }

    pub fn walk(mut self) -> Result<Finished> {
        let plan = &self.loaded.plan;
        self.inputs.copy_streams(self.loaded, self.engine)?;
        let mut node = 0;
        while node < plan.nodes.len() {
            match plan.loops.iter().position(|each| *each.nodes.start() == node) {
                Some(number) => {
                    self.run_loop(number)?;
                    node = *plan.loops[number].nodes.end();
                }
                None => self.run_stage(node, 1, true)?,
            }
            self.free_after(node, None);
            node += 1;
        }
        for output in &plan.outputs {
            if let Some(dataset) = self.datasets.get(&output.data) {
                self.publisher.add(output, dataset);
            }
        }
        Ok(Finished { staged: self.publisher.finish()?, bad: self.bad })
    }

    pub fn is_rehearsal(&self) -> bool {
        matches!(self.publisher.target, Target::Nowhere)
    }

    pub fn resolve(&self, data: &Data) -> Result<Resolved<'_>> {
        match (self.datasets.get(data), data) {
            (Some(dataset), _) => Ok(Resolved::Dataset(dataset)),
            (None, Data::Input(input)) => Ok(Resolved::Input(*input)),
            (None, Data::Loop(number)) => self.resolve(&self.loaded.plan.loops[*number].start),
            (None, Data::Stage { node, .. }) => fail!(System, "the output of stage {} has gone", node + 1),
        }
    }

    fn run_loop(&mut self, number: usize) -> Result<()> {
        let around = &self.loaded.plan.loops[number];
        for round in 1..=around.most_rounds {
            let is_known_last = round == around.most_rounds && around.until_zero.is_none();
            for node in around.nodes.clone() {
                self.run_stage(node, round, is_known_last)?;
                self.free_after(node, Some(around));
            }
            match self.datasets.get(&around.next).cloned() {
                Some(next) => self.datasets.insert(Data::Loop(number), next),
                None => self.datasets.remove(&Data::Loop(number)),
            };
            if self.is_rehearsal() || self.has_settled(around, round)? {
                break;
            }
        }
        Ok(())
    }

    /// Whether the loop's counter was zero in the round that has just run.
    fn has_settled(&self, around: &Loop, round: u32) -> Result<bool> {
        let Some(counter) = &around.until_zero else { return Ok(false) };
        let count =
            around.nodes.clone().filter_map(|node| self.counter(node, counter)).reduce(i64::saturating_add);
        let plugin = &self.loaded.plan.nodes[*around.nodes.start()].stage.plugin;
        let events = &self.loaded.control.events;
        let name = excerpt(counter);
        match count {
            None if round == 1 && !around.must_settle => {
                events.warn(&format!("{plugin} did not count `{name}`, so it ran once"));
            }
            None if round == 1 => around.nodes.clone().for_each(|node| self.warn_if_misspelt(node, counter)),
            None | Some(0) => {}
            Some(_) if round < around.most_rounds => return Ok(false),
            Some(count) if around.must_settle => {
                fail!(
                    Plugin,
                    "a loop of {plugin} has not settled: `{name}` is still {count} after {round} rounds, which is its bound"
                )
            }
            Some(count) => {
                events.warn(&format!("`{name}` is still {count} after {round} rounds; --repeat allows more"))
            }
        }
        Ok(true)
    }

    /// A counter of the latest round of a stage.
    pub fn counter(&self, node: usize, name: &str) -> Option<i64> {
        self.latest_report(node)?.counter(name)
    }

    /// A counter that a stage never counted is zero, which may well be right, unless it counted one named much alike.
    pub fn warn_if_misspelt(&self, node: usize, name: &str) {
        let Some(report) = self.latest_report(node) else { return };
        if let Some(other) = report.plugin_counters.keys().find(|other| is_misspelling(name, other)) {
            let warning = format!(
                "the pipeline asks for the counter `{}`, which is 0, while stage `{}` counted `{}`",
                excerpt(name),
                report.name,
                excerpt(other)
            );
            self.loaded.control.events.warn(&warning);
        }
    }

    fn latest_report(&self, node: usize) -> Option<&StageReport> {
        self.report.stages().iter().rfind(|report| report.stage == node + 1)
    }

    /// Runs a round of a stage. If that `is_last`, its tasks may write the job's output themselves.
    fn run_stage(&mut self, node: usize, round: u32, is_last: bool) -> Result<()> {
        let plan = &self.loaded.plan;
        self.datasets.retain(|data, _| !matches!(data, Data::Stage { node: maker, .. } if *maker == node));
        let writes_output = is_last && self.publisher.can_be_written_by(node, self.engine.is_local());
        let Some(made) = self.run_round(node, round, writes_output)? else { return Ok(()) };
        let names_read = plan.names_read(node);
        if plan.publishes_names(node) {
            self.publisher.add_named(&made, &names_read);
        }
        for output in names_read.into_iter().chain([String::new()]) {
            let dataset = made.output(&output);
            self.datasets.insert(Data::Stage { node, output }, dataset);
        }
        Ok(())
    }

    fn free_after(&mut self, node: usize, repeating: Option<&Loop>) {
        let plan = &self.loaded.plan;
        self.datasets.retain(|data, _| plan.is_needed_after(data, node, repeating));
        self.inputs.free(|input| plan.is_needed_after(&Data::Input(input), node, repeating));
    }
}
