//! Runs a pipeline natively: each input as one split, and each stage as one partition.

use std::collections::BTreeMap;
use std::ops::Range;

use mrhost_wire::{Buffer, batch};

use super::emitted::{Emitted, Records};
use super::{Job, Outcome, play, play_mapper};
use crate::combiner::CombinerCalls;
use crate::host::Host;
use crate::pipeline::graph::{Graph, Read, SideSource, Source, Stage};
use crate::{Context, Result, bail, ensure};

struct Run<'r> {
    job: &'r Job,
    graph: &'r Graph,
    /// The latest result of each stage, by its index.
    results: BTreeMap<usize, Outcome>,
    /// The dataset of each loop that has begun.
    loops: Vec<Emitted>,
    /// The counters and the log of all stages and rounds.
    totals: Host,
}

pub fn run(job: &Job, graph: &Graph) -> Result<Outcome> {
    ensure!(graph.steps.is_empty(), "the host makes tables, so test this pipeline with `mrhost run`");
    let mut run = Run { job, graph, results: BTreeMap::new(), loops: Vec::new(), totals: Host::default() };
    let mut next = 0;
    for (index, repeated) in graph.loops.iter().enumerate() {
        run.stages(next..repeated.stages.start, 1)?;
        run.repeat(index)?;
        next = repeated.stages.end;
    }
    run.stages(next..graph.stages.len(), 1)?;
    let outputs = graph.outputs.iter().map(|(name, source)| (name.clone(), run.dataset(source))).collect();
    Ok(Outcome { host: run.totals, outputs, other_outputs: None })
}

impl Run<'_> {
    fn repeat(&mut self, index: usize) -> Result<()> {
        let repeated = &self.graph.loops[index];
        self.loops.push(self.dataset(&repeated.start));
        for round in 1..=repeated.most_rounds {
            self.stages(repeated.stages.clone(), round)?;
            self.loops[index] = self.dataset(&repeated.next);
            let counts =
                repeated.stages.clone().map(|stage| self.results[&stage].counter(&repeated.until_zero));
            if counts.sum::<i64>() == 0 {
                return Ok(());
            }
        }
        bail!("the counter `{}` is not zero after {} rounds", repeated.until_zero, repeated.most_rounds)
    }

    fn stages(&mut self, indices: Range<usize>, round: u32) -> Result<()> {
        for index in indices {
            let stage = &self.graph.stages[index];
            let result = self.stage(stage, round).with_context(|| format!("in stage `{}`", stage.name))?;
            for (name, amount) in &result.host.counters {
                *self.totals.counters.entry(name.clone()).or_default() += amount;
            }
            self.totals.log.extend_from_slice(result.log());
            self.results.insert(index, result);
        }
        Ok(())
    }

    fn stage(&self, stage: &Stage, round: u32) -> Result<Outcome> {
        let mut host = self.job.host_with(&stage.parameters)?;
        host.properties.insert("round".into(), round.to_string());
        for (name, source) in &stage.files {
            host.files.insert(name.to_string(), self.side_file(source));
        }
        for read in &stage.reads {
            play_mapper(&mut host, &self.records(read)?, || (read.mapper.run)(None, read.tags.clone()))?;
        }
        let Some(reducer) = &stage.reducer else { return Ok(Outcome::new(host, stage.mapped.clone())) };
        let mut mapped = Emitted { of: stage.mapped.clone(), batch: take_output(&mut host) };
        if let Some(start) = stage.combiner {
            mapped.batch = combine(&mut host, &mapped, start())?;
        }
        play(&mut host, &mapped.groups()?, reducer.run)?;
        Ok(Outcome::new(host, reducer.output.clone()))
    }

    fn records(&self, read: &Read) -> Result<Records> {
        let Source::Input(name) = &read.source else {
            return Ok(self.dataset(&read.source).records(read.input.clone())?);
        };
        let call = if name.is_empty() { "input(…)".into() } else { format!("named_input({name:?}, …)") };
        let records = self.job.inputs.get(name).with_context(|| format!("the job needs `{call}`"))?;
        let (given, taken) = (records.of.shape(), read.input.shape());
        ensure!(given == taken, "`{call}` gives records of {given}, and the mapper takes {taken}");
        Ok(records.clone())
    }

    fn dataset(&self, source: &Source) -> Emitted {
        match source {
            Source::Stage { stage, output } => {
                self.results[stage].output(output).expect("a stage has any output")
            }
            Source::Loop(index) => self.loops[*index].clone(),
            Source::Input(_) | Source::Table(_) => unreachable!("that is no dataset"),
        }
    }

    fn side_file(&self, source: &SideSource) -> Vec<u8> {
        match source {
            SideSource::Dataset(source) => self.dataset(source).batch,
            SideSource::Counter { stage, counter } => self.results[stage].counter(counter).to_string().into(),
        }
    }
}

fn take_output(host: &mut Host) -> Vec<u8> {
    host.outputs.remove("").unwrap_or_default()
}

/// Folds all the values of each key.
fn combine(host: &mut Host, mapped: &Emitted, mut combiner: Box<dyn CombinerCalls>) -> Result<Vec<u8>> {
    let mut keys = Vec::new();
    let mut slots = Vec::new();
    let mut values = Buffer::new();
    for (key, value) in mapped.sorted()? {
        if keys.last() != Some(&key) {
            keys.push(key);
        }
        slots.push(keys.len() as u32 - 1);
        batch::write_sized(&mut values, |out| out.put(value));
    }
    play(host, &[], || {
        combiner.fold(&slots, &values)?;
        combiner.drain()?;
        combiner.finish()
    })?;
    let totals = take_output(host);
    let mut totals = &totals[..];
    let mut combined = Buffer::new();
    for key in keys {
        batch::put_pair(&mut combined, key, batch::take_sized(&mut totals)?);
    }
    Ok(combined.to_vec())
}
