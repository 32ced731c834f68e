//! One round of one stage: gathers what it reads, has the engine run it, and reports.

use super::cutter::Cutter;
use super::limit::{self, Allowances};
use super::pieces::Pieces;
use super::side_data::SideData;
use super::walk::{Resolved, Walker};
use crate::dataset::{Dataset, records_layout};
use crate::engine::{Ledger, MapTask, Round, StageEntry, Step, Tasks, bundle, bundle_size};
use crate::report::StageReport;
use crate::task::{Destination, Work};
use mrhost_base::control::Event;
use mrhost_base::error::{ErrorKind, Result};

impl<'w> Walker<'w, '_> {
    /// Returns what the round made, unless it `writes_output`.
    pub fn run_round(&mut self, node: usize, number: u32, writes_output: bool) -> Result<Option<Dataset>> {
        let loaded = self.loaded;
        let control = &loaded.control;
        let stage = loaded.stage(node)?;
        let is_only = loaded.plan.nodes.len() == 1 && loaded.plan.loops.is_empty();
        control.events.tell(Event::stage(&stage.name, number, is_only));
        control.quotas.begin_stage();
        let started = control.stop.elapsed();

        let side = SideData::gather(self, node)?;
        let round = Round { node, number, side_files: side.files.clone() };
        let work = loaded.work(&stage, &round);
        let ledger = Ledger::default();
        let outcome = self.run_step(&Step { round: &round, work: &work, ledger: &ledger }, writes_output);

        let mut totals = ledger.0.into_inner();
        totals.tally.bad.sort_by_key(|bad| bad.task);
        self.bad.append(&mut totals.tally.bad);
        self.report.add(StageReport::new(&loaded.plan, &round, totals, control.stop.elapsed() - started));
        outcome.map_err(|error| match number {
            1 if is_only && stage.mapper.is_none() && error.kind() == ErrorKind::Input => {
                error.note(format_args!("{} has no mapper, so its input must hold pairs", stage.plugin))
            }
            1 if is_only || error.to_string().contains(&stage.title()) => error,
            1 => error.note(format_args!("in {}", stage.title())),
            _ => error.note(format_args!("in round {number} of {}", stage.title())),
        })
    }

    fn run_step(&mut self, step: &Step, writes_output: bool) -> Result<Option<Dataset>> {
        let pieces = self.pieces(step)?;
        let mut tasks = self.tasks(step.work, pieces);
        if writes_output {
            self.publisher.have_written(|destination| self.engine.run(step, tasks, destination))?;
            return Ok(None);
        }
        let Some(entry) = self.stage_entry(step.work, &mut tasks)? else {
            return self.make(step, tasks).map(Some);
        };
        if let Some(dataset) = self.resume(step, &entry)? {
            return Ok(Some(dataset));
        }
        // What was counted so far, in parsing, is counted anew by every job.
        let ledger = Ledger::default();
        let made = self.make(&Step { ledger: &ledger, ..*step }, tasks);
        let totals = ledger.0.into_inner();
        let saved = made.and_then(|dataset| entry.save(step.work, &dataset, &totals).map(|()| dataset));
        step.ledger.append(totals, step.work.control())?;
        saved.map(Some)
    }

    /// All that the stage reads, in order.
    fn pieces(&mut self, step: &Step) -> Result<Pieces<'w>> {
        let loaded = self.loaded;
        let mut allowances =
            loaded.plan.settings.limit.map(|limit| Allowances::new(limit, self.is_rehearsal()));
        let mut all = Pieces::default();
        for read in &loaded.plan.nodes[step.round.node].reads {
            let pieces = match self.resolve(&read.data)? {
                Resolved::Dataset(dataset) => {
                    let dataset = dataset.clone();
                    Cutter::new(loaded, step, self.engine).dataset(&dataset, read.reading)?
                }
                Resolved::Input(input) if self.inputs.is_parsed(input) => {
                    self.inputs.pieces(Cutter::new(loaded, step, self.engine), input)?
                }
                Resolved::Input(input) => {
                    let pieces = self.inputs.pieces(Cutter::new(loaded, step, self.engine), input)?;
                    let parsed = match &mut allowances {
                        Some(allowances) => {
                            limit::parse(pieces, allowances.of(read.mapper), step, self.engine)?
                        }
                        None if loaded.plan.is_read_again(input) => pieces.parse(step, self.engine)?,
                        None => {
                            all.append(pieces, read.mapper);
                            continue;
                        }
                    };
                    self.inputs.keep_parsed(input, parsed);
                    self.inputs.pieces(Cutter::new(loaded, step, self.engine), input)?
                }
            };
            all.append(pieces, read.mapper);
        }
        Ok(all)
    }

    fn tasks<'t>(&self, work: &'t Work, pieces: Pieces<'t>) -> Tasks<'t>
    where
        'w: 't,
    {
        let work_dir = self.work_dir;
        // A kept task must not depend on its neighbours.
        let most = if work_dir.is_some() { 0 } else { bundle_size(work, pieces.size) };
        let list = bundle(pieces.list, most).map(move |pieces| {
            let pieces = pieces?;
            let entry = work_dir.map(|work_dir| work_dir.map_entry(work, &pieces[0])).transpose()?;
            Ok(MapTask { pieces, entry })
        });
        Tasks { list: Box::new(list), size: pieces.size }
    }

    /// The round's entry in the work folder. One that reads a stream has none, as its tasks are not known yet.
    fn stage_entry(&self, work: &Work, tasks: &mut Tasks) -> Result<Option<StageEntry>> {
        let (Some(work_dir), Some(_)) = (self.work_dir, tasks.size) else { return Ok(None) };
        let list: Vec<MapTask> = tasks.list.by_ref().collect::<Result<_>>()?;
        let map_entries: Vec<_> = list.iter().filter_map(|task| task.entry.as_ref()).collect();
        let entry = work_dir.stage_entry(work, &map_entries)?;
        *tasks = Tasks::of_list(list);
        Ok(Some(entry))
    }

    fn resume(&self, step: &Step, entry: &StageEntry) -> Result<Option<Dataset>> {
        let control = step.work.control();
        let area = self.engine.new_area()?;
        let Some(kept) = entry.load(step.work, &area.home())? else { return Ok(None) };
        step.ledger.add_untimed(kept.tally, control)?;
        Dataset::seal(area, kept.parts, &control.stop).map(Some)
    }

    fn make(&mut self, step: &Step, tasks: Tasks) -> Result<Dataset> {
        let area = self.engine.new_area()?;
        let layout = records_layout(&step.work.stage.output)?;
        let parts = self.engine.run(step, tasks, Destination::Files(&layout, &area.home()))?;
        Dataset::seal(area, parts, &step.work.control().stop)
    }
}
