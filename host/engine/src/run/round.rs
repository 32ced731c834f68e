//! One round of one stage: gathers what it reads, has the engine run it, and reports.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::limit::{self, Allowances};
use super::side_data::SideData;
use super::splits::Splits;
use super::splitter::{self, Splitter};
use super::walk::{Resolved, Walker};
use crate::dataset::Dataset;
use crate::plan::{Edge, Read, Stage};
use crate::report::StageReport;
use crate::task::{Feeder, MapTask, Round, RoundId, Tasks, bundle, bundle_size, random};
use mrhost_base::control::Event;
use mrhost_base::error::{Error, ErrorKind, Result};

/// The last stage that has run, and what it made unless it wrote the job's output.
type Made = (usize, Option<Dataset>);

impl<'w> Walker<'w, '_> {
    /// Runs round `number` of a stage, on what `feeder` makes if there is one, and then the stages that it feeds.
    pub fn run_round(
        &mut self,
        first: usize,
        number: u32,
        is_last: bool,
        feeder: Option<&Feeder>,
    ) -> Result<Made> {
        let loaded = self.loaded;
        let control = &loaded.control;
        let span = self.span_from(first)?;
        let index = span.last();
        let stage = loaded.stage(&span)?;
        let is_only = loaded.plan.stages.len() == 1 && loaded.plan.loops.is_empty();
        control.events.tell(Event::stage(&stage.name, number, is_only));
        let started = control.stop.elapsed();
        let first_report = self.report.stages().len();
        let first_bad = self.bad.len();

        let side = SideData::gather(self, &stage)?;
        let side_files = loaded.files.values().map(|file| &file.0).chain(side.files.values());
        let seed = random::round_seed(&stage, index, number, side_files)?;
        let mut round = loaded
            .round(&stage, RoundId { stage: index, span, number, seed, side_files: side.files.clone() });
        // Any of its threads may run a task of the feeder, whose guests may be larger.
        if let Some(feeder) = feeder {
            round.budget.threads = round.budget.threads.min(feeder.threads);
        }
        let outcome = self.run_tasks(&round, is_last, feeder);

        // The stages that this one fed have reported already.
        let mut totals = round.ledger.take();
        totals.tally.bad.sort_by_key(|bad| bad.task);
        self.bad.splice(first_bad..first_bad, totals.tally.bad.drain(..));
        if let Some(work_dir) = self.work_dir {
            work_dir.note_size(&round.id, totals.tally.emitted);
        }
        let report =
            StageReport::new(&loaded.plan, &stage, &round.id, totals, control.stop.elapsed() - started);
        self.rows_made.insert(Edge::main_output(index), report.output_records());
        self.report.insert(first_report, report);
        outcome.map_err(|error| {
            // Of stages that run together, the first that has failed is to blame.
            if feeder.is_some_and(Feeder::has_failed) || self.is_failure_named {
                return error;
            }
            self.is_failure_named = true;
            name_round(error, &stage, number, is_only)
        })
    }

    fn run_tasks(&mut self, round: &Round, is_last: bool, feeder: Option<&Feeder>) -> Result<Made> {
        let plan = &self.loaded.plan;
        let index = round.id.stage;
        if let Some(edge) = plan.already_shuffled(index)
            && let Resolved::Dataset(dataset) = self.resolve(edge)?
        {
            return Ok((index, Some(Dataset::clone(&dataset))));
        }
        let splits = match feeder {
            Some(feeder) => splitter::split_as_made(self.loaded, feeder, round.stage.reads[0].reading),
            None => self.splits(round)?,
        };
        let mut tasks = self.tasks(round, splits, feeder);
        if plan.only_feeds_next(index)
            && self.work_dir.is_none()
            && let Some(feeder) = self.engine.defer(round, &mut tasks)
        {
            return self.run_round(index + 1, round.id.number, is_last, Some(&feeder));
        }
        if let Some(work_dir) = self.work_dir {
            work_dir.begin_round(round)?;
        }
        if is_last && self.publisher.can_be_written_by(index) {
            self.publisher.have_written(|destination| self.engine.run(round, tasks, destination))?;
            return Ok((index, None));
        }
        Ok((index, Some(self.make_or_reuse(round, tasks)?)))
    }

    /// All that the stage reads, in order.
    fn splits(&mut self, round: &Round) -> Result<Splits<'w>> {
        let limit = self.loaded.plan.settings.limit;
        let mut allowances = limit.map(|limit| Allowances::new(limit, self.is_rehearsal()));
        let mut all = Splits::default();
        for read in &round.stage.reads {
            let splits = match self.resolve(&read.edge)? {
                Resolved::Dataset(dataset) => {
                    Splitter::new(self.loaded, round, self.engine).dataset(&dataset, read.reading)?
                }
                Resolved::Input(input) => self.input_splits(round, input, read, allowances.as_mut())?,
            };
            all.append(splits, read.mapper);
        }
        Ok(all)
    }

    /// An input that is limited or read again is parsed first, and only once.
    fn input_splits(
        &mut self,
        round: &Round,
        input: usize,
        read: &Read,
        allowances: Option<&mut Allowances>,
    ) -> Result<Splits<'w>> {
        if let Some(parsed) = self.inputs.parsed.get(&input) {
            return Ok(parsed.splits());
        }
        let splits = self.inputs.splits(Splitter::new(self.loaded, round, self.engine), input)?;
        let parsed = match allowances {
            Some(allowances) => limit::parse(splits, allowances.of(read.mapper), round, self.engine)?,
            None if self.loaded.plan.is_read_again(input) => splits.parse(round, self.engine)?,
            None => return Ok(splits),
        };
        Ok(self.inputs.parsed.entry(input).or_insert(parsed).splits())
    }

    fn tasks<'t>(&self, round: &'t Round, splits: Splits<'t>, feeder: Option<&'t Feeder>) -> Tasks<'t>
    where
        'w: 't,
    {
        // A later round of a loop is kept whole or not at all.
        let work_dir = self.work_dir.filter(|_| round.id.number == 1);
        let expected_size = feeder.map_or(splits.size, |feeder| feeder.input_size);
        // A kept task must not depend on its neighbours.
        let most = if work_dir.is_some() { 0 } else { bundle_size(round, expected_size) };
        let remote_files = Arc::clone(&self.inputs.remote_files);
        let list = bundle(splits.list, most).map(move |splits| {
            let splits = splits?;
            let mut versions = BTreeMap::new();
            for split in splits.iter().filter(|_| round.stage.draws_random) {
                if let Some(file) = remote_files.get(&split.split.file.source.name) {
                    versions.insert(file.name.clone(), random::number(file.digest()?));
                }
            }
            let entry = work_dir.map(|work_dir| work_dir.map_entry(round, &splits[0])).transpose()?;
            Ok(MapTask { splits, versions, entry })
        });
        let help = feeder.map(|feeder| -> Box<dyn Fn() -> bool + Send + Sync> { Box::new(|| feeder.help()) });
        Tasks { list: Box::new(list), size: splits.size, expected_size, help }
    }

    fn make_or_reuse(&mut self, round: &Round, tasks: Tasks) -> Result<Dataset> {
        // A round that reads a stream has no entry in the work folder, as its tasks are not known yet.
        let (Some(work_dir), Some(_)) = (self.work_dir, tasks.size) else {
            return self.engine.make_dataset(round, tasks);
        };
        let list: Vec<MapTask> = tasks.list.collect::<Result<_>>()?;
        let entry = work_dir.stage_entry(round, &list)?;
        let control = round.control();
        let temp = self.engine.new_temp_files()?;
        if let Some(kept) = entry.load(round, &temp.home())? {
            round.ledger.add_untimed(kept.tally, control)?;
            return Dataset::seal(temp, kept.parts, &control.stop);
        }
        // What was counted so far, in parsing, is counted anew by every job.
        let alone = Round { ledger: Arc::default(), ..round.clone() };
        let made = self.engine.make_dataset(&alone, Tasks::of_list(list));
        let totals = alone.ledger.take();
        let is_published = |name: &str| !self.loaded.plan.published_as(round.id.stage, name).is_empty();
        let saved =
            made.and_then(|made| entry.save(round, &made, &totals.tally, is_published).map(|()| made));
        round.ledger.append(totals, control)?;
        saved
    }
}

/// Adds to an error the stage and round in which it happened, unless that is plain.
fn name_round(error: Error, stage: &Stage, number: u32, is_only: bool) -> Error {
    match number {
        1 if stage.table.is_some() => error,
        1 if is_only && stage.mapper.is_none() && error.kind() == ErrorKind::Input => {
            error.note(format_args!("{} has no mapper, so its input must hold pairs", stage.plugin))
        }
        1 if is_only || error.to_string().contains(&stage.title()) => error,
        1 => error.note(format_args!("in {}", stage.title())),
        _ => error.note(format_args!("in round {number} of {}", stage.title())),
    }
}
