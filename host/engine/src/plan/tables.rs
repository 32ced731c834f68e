//! Fits a pipeline's tables in among its stages of roles.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::graph::{Edge, Output};
use super::parameters::Parameters;
use super::roles::Chosen;
use super::stage::Stage;
use super::table::{Binder, Context, Known, Lowering, Sampling};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, error, excerpt};
use mrhost_formats::output::check_name;
use mrhost_formats::{Format, FormatName};
use mrhost_guests::guest::graph;
use mrhost_guests::guest::steps::Operation;

pub struct Tables {
    lowering: Lowering,
    /// Set if the plan is only to show the type of a function.
    pub sampling: Option<Sampling>,
    /// How many of the graph's stages the plan needs.
    pub stage_count: usize,
    /// By stage and read: the number of the table that is taken, and its dataset once that is in the plan.
    reads: BTreeMap<(usize, usize), (usize, Option<Edge>)>,
    /// The name of each output that is a table, its number and its format.
    outputs: Vec<(String, usize, FormatName)>,
}

impl Tables {
    pub fn bind(
        builder: &Builder,
        stages: &[Stage<Chosen>],
        control: &Control,
        parameters: &mut Parameters,
        known: &mut Known,
    ) -> Result<Self> {
        let (expanded, plan) = (builder.expanded, &*builder.plan);
        let mut binder = Binder::bind(
            Context { expanded, stages, before: builder.before.as_ref(), plan, control },
            known,
        )?;
        parameters.declared.extend(binder.parameters.iter().cloned());
        let stage_count =
            binder.sampling.as_ref().map_or(stages.len(), |sampling| stages_before(builder, sampling.step));
        let mut reads = BTreeMap::new();
        for stage in 0..stage_count {
            for read in 0..expanded.graph.stages[stage].reads.len() {
                if let Some(table) = expanded.table_read_by(stage, read) {
                    reads.insert((stage, read), (binder.take_for_mapper(table, stage, read)?, None));
                }
            }
        }
        let outputs = match binder.take_sample()? {
            Some(number) => vec![(String::new(), number, FormatName::default())],
            None => take_outputs(&mut binder, builder)?,
        };
        let sampling = binder.sampling.take();
        let lowering = binder.into_lowering(builder.flags.plugin.name(), builder.flags.reducers.unwrap_or(1));
        Ok(Self { lowering, sampling, stage_count, reads, outputs })
    }

    /// Adds the stages that make the tables which a stage reads.
    pub fn make_for_stage(&mut self, stage: usize, builder: &mut Builder) -> Result<()> {
        for (number, dataset) in self.reads.range_mut((stage, 0)..(stage + 1, 0)).map(|(_, read)| read) {
            *dataset = Some(make(&mut self.lowering, *number, builder)?);
        }
        Ok(())
    }

    pub fn dataset_for(&self, stage: usize, read: usize) -> Option<Edge> {
        self.reads.get(&(stage, read))?.1.clone()
    }

    /// The main output comes last, so that its tasks can write it themselves.
    pub fn add_outputs(&mut self, builder: &mut Builder) -> Result<()> {
        self.outputs.sort_by_key(|(name, ..)| name.is_empty());
        for (name, number, format) in self.outputs.drain(..) {
            let edge = make(&mut self.lowering, number, builder)?;
            builder.plan.outputs.push(Output { name, edge, format, of_every_round: false });
        }
        Ok(())
    }
}

fn make(lowering: &mut Lowering, number: usize, builder: &mut Builder) -> Result<Edge> {
    let steps = builder.expanded.graph.steps.iter();
    let datasets = steps.filter_map(|step| {
        if let Operation::Read { dataset, .. } = &step.operation { Some(dataset) } else { None }
    });
    let located: Vec<_> = datasets.map(|edge| (edge, builder.dataset(edge))).collect();
    lowering.dataset(number, builder.plan, &|wanted| {
        let found = located.iter().find(|(edge, _)| *edge == wanted);
        found.map_or_else(|| Err(error!(System, "a table reads no dataset")), |(_, edge)| edge.clone())
    })
}

/// How many stages the steps before `step` need, with all of a loop.
fn stages_before(builder: &Builder, step: usize) -> usize {
    let expanded = builder.expanded;
    let makers = expanded.graph.steps[..step].iter().filter_map(|step| match &step.operation {
        Operation::Read { dataset, .. } => expanded.maker(dataset),
        _ => None,
    });
    let end_of = |stage| {
        builder.loop_ranges.iter().find(|range| range.contains(&stage)).map_or(stage, |range| *range.end())
    };
    makers.map(|stage| end_of(stage) + 1).max().unwrap_or(0)
}

fn take_outputs(binder: &mut Binder, builder: &Builder) -> Result<Vec<(String, usize, FormatName)>> {
    let settings = &builder.plan.settings;
    let is_last = settings.stages.last().is_some_and(|last| last.plugin == builder.flags.plugin);
    let states_types = |own: FormatName| {
        is_last && settings.asked_format().or(own).format.is_some_and(Format::takes_batches)
    };
    let mut outputs = Vec::new();
    for graph::Output { name, dataset, format } in &builder.expanded.graph.outputs {
        if let &graph::Edge::Table { table } = dataset {
            let format = format.as_deref().map(str::parse).transpose();
            let format = format
                .map_err(|why: String| error!(Call, "an output has an unknown format: {}", excerpt(why)))?
                .unwrap_or_default();
            outputs.push((name.clone(), binder.take_for_output(table, states_types(format))?, format));
        }
    }
    let format = FormatName { format: Some(Format::Jsonl), codec: None };
    for (name, number) in binder.take_rejects(states_types(format))? {
        check_name(&name).map_err(|why| error!(Call, "{why}"))?;
        outputs.push((name, number, format));
    }
    Ok(outputs)
}
