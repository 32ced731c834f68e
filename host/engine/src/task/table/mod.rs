//! The tasks of a stage of a table. The host runs its steps, and a plugin only the functions among them.

mod calls;
mod chain;
mod clock;
mod groups;
mod prepared;
mod results;
mod sampler;
mod scan;
mod sinks;

use chain::Chain;
use mrhost_base::error::Result;
use mrhost_formats::input::{Batch, Wishes};
use mrhost_shuffle::Merge;
use mrhost_tables::{Frames, Pairs, aggregate, join, order};
pub use prepared::Prepared;
pub use sampler::{GroupSampler, instance_starts};
use scan::Scanner;
use sinks::Ending;

use super::collect::{Collector, MapBuffers};
use super::records::{Findings, Records};
use super::{MapTask, Mapped, Round, Tally};
use crate::plan::table::{Merged, Merging, Sink, TableStage};

/// Runs a map task. Its splits are all of one of the stage's reads.
pub fn map(
    round: &Round,
    table: &TableStage,
    task: &MapTask,
    buffers: &mut MapBuffers,
    batch: &mut Batch,
    writer: Option<&mut Frames>,
) -> Result<Mapped> {
    let control = round.control();
    let number = task.splits[0].mapper;
    let branch = &table.branches[number];
    let ready = round.prepared.branch(round, table, number)?;
    let mut collector = Collector::new(round, buffers, 0)?;
    let ending = Ending::new(&branch.sink, writer, round)?;
    let mut chain = Chain::new(round, &branch.steps, ready, ending, number as u32)?;
    batch.seek(scan::sought(branch, ready));
    let mut scanner = Scanner::new(&branch.scan)?;
    let mut mapped = Mapped { runs: Vec::new(), run_counts: Vec::new(), tally: Tally::default() };
    let mut map_all = || -> Result<()> {
        for piece in &task.splits {
            chain.begin(piece);
            for stretch in scan::stretches(piece, branch, ready) {
                let mut findings = Findings::default();
                let wishes = Wishes { columns: true, references: false };
                let mut records = Records::new(&stretch, control, batch, &mut findings, wishes)?;
                while !chain.has_enough() && records.refill(&mut chain.tally)? {
                    collector.expect(records.batch.data.len())?;
                    chain.count_unread(records.batch.unsought);
                    for frame in scanner
                        .frames(records.batch)
                        .map_err(|error| error.within(&piece.split.file.source.name))?
                    {
                        chain.push(frame, &mut |pairs| collector.add(pairs))?;
                    }
                }
                drop(records);
                findings.report(&piece.split.file, &mut chain.tally)?;
            }
            chain.end_split(&mut |pairs| collector.add(pairs))?;
            if round.stage.reducers == 0 {
                let own = collector.take_runs()?;
                mapped.run_counts.push(own.len());
                mapped.runs.extend(own);
            }
        }
        chain.finish(&mut |pairs| collector.add(pairs))?;
        mapped.runs.extend(collector.finish()?);
        Ok(())
    };
    let outcome = map_all();
    let (rows_in, rows_out, written) = (chain.rows_in, chain.rows_out, chain.written);
    let mut own = chain.into_tally();
    outcome.inspect_err(|_| own.flush_log(control))?;
    let Tally { counters, sample, marks, .. } = collector.into_tally();
    mapped.tally = Tally { sample, marks, ..own };
    let total = &mut mapped.tally.counters;
    (total.map_input_records, total.map_output_records, total.map_output_bytes) =
        (rows_in, rows_out, counters.map_output_bytes + written);
    mapped.tally.note_spills(&mapped.runs);
    Ok(mapped)
}

/// Reduces what `merge` has, which is whole groups.
pub fn reduce(
    round: &Round,
    merging: &Merging,
    merge: &mut Merge,
    writer: Option<&mut Frames>,
    out: &mut Pairs,
) -> Result<Tally> {
    let control = round.control();
    let temp_dir = round.store.folder();
    if let (Merged::Join(join), Sink::Joined) = (&merging.merged, &merging.sink) {
        let mut tally = Tally::default();
        let mut charged = |pairs: &[u8]| {
            tally.emitted += pairs.len() as u64;
            control.quotas.emit(pairs.len() as u64).and_then(|()| out(pairs))
        };
        let rows = join::match_groups(join, merge, temp_dir, &control.stop, &mut charged)?;
        tally.counters.reduce_output_records = rows;
        return Ok(tally);
    }
    let ready = round.prepared.merging(round, merging)?;
    let ending = Ending::new(&merging.sink, writer, round)?;
    let mut chain = Chain::new(round, &merging.steps, ready, ending, clock::AFTER_SHUFFLE)?;
    let mut reduce_all = || {
        match &merging.merged {
            Merged::Aggregate(aggregation) => {
                let mut merger = aggregate::Merger::new(aggregation, temp_dir, control.limits.record_size())?;
                while let Some(frame) = merger.next(merge)? {
                    chain.push(frame, out)?;
                }
            }
            Merged::Order(order) => {
                let mut receiver = order::Receiver::new(order)?;
                while let Some(frame) = receiver.next(merge)? {
                    chain.push(frame, out)?;
                }
            }
            Merged::Groups(order, call) => groups::run(round, order, call, merge, &mut chain, out)?,
            Merged::Join(_) => {}
        }
        chain.end_split(out)
    };
    let outcome = reduce_all();
    let rows = chain.rows_out;
    let mut tally = chain.into_tally();
    tally.counters.reduce_output_records = rows;
    outcome.inspect_err(|_| tally.flush_log(control))?;
    Ok(tally)
}
