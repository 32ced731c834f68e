//! Goes through the stages and loops of a plan, and keeps each dataset until its last reader has run.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::inputs::Inputs;
use super::publish::{JobOutput, Publisher};
use super::{Finished, counters};
use crate::LoadedPlan;
use crate::dataset::Dataset;
use crate::engine::Engine;
use crate::plan::Edge;
use crate::report::Report;
use crate::task::BadRecord;
use crate::work_dir::WorkDir;
use mrhost_base::error::{Result, fail};

pub struct Walker<'w, 't> {
    pub loaded: &'w LoadedPlan,
    pub engine: &'w mut dyn Engine,
    pub inputs: Inputs,
    pub work_dir: Option<&'w WorkDir>,
    pub publisher: Publisher<'w, 't>,
    pub report: &'w mut Report,
    pub bad: Vec<BadRecord>,
    /// Whether the error that ends the walk says in which stage it happened.
    pub is_failure_named: bool,
    /// How many rows each stage has made.
    pub rows_made: BTreeMap<Edge, u64>,
    /// Between the two shuffles of a join, the parts of its left side.
    pub left_parts: Option<u32>,
    /// What stages have made.
    datasets: BTreeMap<Edge, Arc<Dataset>>,
    /// What the last round of the running loop hands to the next.
    carried: Option<Arc<Dataset>>,
    /// Every dataset that something still holds.
    living: Vec<Weak<Dataset>>,
}

/// What an edge of the plan stands for at one time.
pub enum Resolved {
    Input(usize),
    Dataset(Arc<Dataset>),
}

impl<'w, 't> Walker<'w, 't> {
    pub fn new(
        loaded: &'w LoadedPlan,
        engine: &'w mut dyn Engine,
        inputs: Inputs,
        work_dir: Option<&'w WorkDir>,
        target: JobOutput<'w, 't>,
        report: &'w mut Report,
    ) -> Self {
        Self {
            loaded,
            engine,
            inputs,
            work_dir,
            publisher: Publisher::new(loaded, target),
            report,
            bad: Vec::new(),
            is_failure_named: false,
            rows_made: BTreeMap::new(),
            left_parts: None,
            datasets: BTreeMap::new(),
            carried: None,
            living: Vec::new(),
        }
    }

    pub fn walk(mut self) -> Result<Finished> {
        let plan = &self.loaded.plan;
        self.inputs.share(self.loaded, self.engine)?;
        let mut next = 0;
        while next < plan.stages.len() {
            next = match plan.loops.iter().position(|each| *each.stages.start() == next) {
                Some(index) => self.run_loop(index)?,
                None => self.run_stages(next, 1, true)?,
            };
        }
        for output in plan.outputs.iter().filter(|output| !output.of_every_round) {
            if let Some(dataset) = self.datasets.get(&output.edge) {
                self.publisher.add(output, dataset)?;
            }
        }
        self.renew_quotas();
        Ok(Finished { staged: self.publisher.finish()?, bad: self.bad })
    }

    pub fn is_rehearsal(&self) -> bool {
        matches!(self.publisher.target, JobOutput::Nowhere)
    }

    pub fn resolve(&self, edge: &Edge) -> Result<Resolved> {
        match (edge, &self.carried) {
            (Edge::Input(input), _) => Ok(Resolved::Input(*input)),
            (Edge::Loop { .. }, Some(carried)) => Ok(Resolved::Dataset(carried.clone())),
            (Edge::Loop { start, .. }, None) => self.resolve(start),
            (Edge::Stage { stage, .. }, _) => match self.datasets.get(edge) {
                Some(dataset) => Ok(Resolved::Dataset(dataset.clone())),
                None => fail!(System, "the output of stage {} has gone", stage + 1),
            },
        }
    }

    /// Returns the index of the stage after the loop.
    fn run_loop(&mut self, index: usize) -> Result<usize> {
        let plan = &self.loaded.plan;
        let around = &plan.loops[index];
        let (first, last) = around.stages.clone().into_inner();
        if let Some(work_dir) = self.work_dir {
            work_dir.begin_loop(around);
        }
        for number in 1..=around.rounds {
            let is_known_last = number == around.rounds && around.until_zero.is_none();
            let mut next = first;
            while next <= last {
                next = self.run_stages(next, number, is_known_last)?;
            }
            self.carried = self.datasets.get(&around.next).cloned();
            if let Some(work_dir) = self.work_dir {
                work_dir.end_round(around, number);
            }
            if self.is_rehearsal() || counters::has_settled(self.report.stages(), around, number)? {
                break;
            }
        }
        self.carried = None;
        Ok(last + 1)
    }

    /// Runs round `number` of a stage, and of those that it feeds as it goes. If that `is_last`, its tasks may write
    /// the job's output themselves. Returns the index of the next stage to run.
    fn run_stages(&mut self, first: usize, number: u32, is_last: bool) -> Result<usize> {
        let plan = &self.loaded.plan;
        self.renew_quotas();
        let (stage, made) = self.run_round(first, number, is_last, None)?;
        self.datasets.retain(|edge, _| plan.maker(edge) != Some(stage));
        for (output, dataset) in made.map(|made| made.by_output(plan.names_read(stage))).unwrap_or_default() {
            let dataset = Arc::new(dataset);
            self.living.push(Arc::downgrade(&dataset));
            self.publisher.add_round(stage, &output, &dataset)?;
            let edge = Edge::Stage { stage, output };
            if !dataset.parts.is_empty()
                && let Some(named) = plan.empty_outputs.iter().find(|output| output.edge == edge)
            {
                fail!(
                    Call,
                    "the job has rows for the output `{}`, which needs a folder; add -o DIR",
                    named.name
                );
            }
            self.datasets.insert(edge, dataset);
        }
        self.datasets.retain(|edge, _| plan.is_needed_after(edge, stage, number));
        self.inputs.parsed.retain(|input, _| plan.is_needed_after(&Edge::Input(*input), stage, number));
        Ok(stage + 1)
    }

    /// What the job still holds counts against `--max-emit`, with all that it emits from now on.
    fn renew_quotas(&mut self) {
        self.living.retain(|dataset| dataset.strong_count() > 0);
        let held: u64 = self.living.iter().filter_map(Weak::upgrade).map(|dataset| dataset.size()).sum();
        self.loaded.control.quotas.begin_stage(held + self.work_dir.map_or(0, WorkDir::size));
    }
}
