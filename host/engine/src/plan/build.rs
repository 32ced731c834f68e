//! Makes the plan of a job's settings: a chain of plugins, each one stage or a pipeline, each perhaps repeated.

use std::path::Path;

use super::graph::{Data, Loop, Node, Output, Plan};
use super::inputs;
use super::parameters::Parameters;
use super::pipeline;
use super::roles;
use super::settings::{Settings, StageSettings};
use mrhost_base::error::{Result, fail};
use mrhost_formats::FormatName;
use mrhost_formats::input::{Fit, InputOptions};
use mrhost_guests::plugin::Loader;

/// The rounds of `--until-zero` without `--repeat`.
const MOST_ROUNDS: u32 = 100;

pub fn build(settings: Settings, loader: &mut Loader) -> Result<Plan> {
    let chain = settings.stages.clone();
    let mut parameters = Parameters::new(settings.parameters.clone());
    let mut plan = Plan {
        settings,
        readings: Vec::new(),
        inputs: Vec::new(),
        nodes: Vec::new(),
        loops: Vec::new(),
        outputs: Vec::new(),
    };
    for link in &chain {
        let before = take_main_output(&mut plan, link)?;
        let first = plan.nodes.len();
        match &loader.load(&link.plugin)?.pipeline {
            Some(graph) => pipeline::add(&mut plan, graph, link, before, loader, &mut parameters)?,
            None => add_stage(&mut plan, link, before, loader, &mut parameters)?,
        }
        repeat(&mut plan, first, link)?;
    }
    check_edges(&plan)?;
    parameters.check_all_are_declared()?;
    settle_outputs(&mut plan)?;
    Ok(plan)
}

/// What the next plugin of the chain reads in place of the user's inputs, if it is not the first.
fn take_main_output(plan: &mut Plan, next: &StageSettings) -> Result<Option<Data>> {
    match plan.outputs.iter().position(|output| output.name.is_empty()) {
        Some(place) => Ok(Some(plan.outputs.remove(place).data)),
        None if plan.nodes.is_empty() => Ok(None),
        None => fail!(
            Call,
            "the pipeline before {} has only named outputs, so nothing can follow it",
            next.plugin.name()
        ),
    }
}

fn add_stage(
    plan: &mut Plan,
    settings: &StageSettings,
    before: Option<Data>,
    loader: &mut Loader,
    parameters: &mut Parameters,
) -> Result<()> {
    let stage = roles::stage(settings, None, loader, parameters)?;
    let declared = inputs::declared(&stage);
    let is_chained = before.is_some() || rounds(settings) > 1;
    if is_chained && (declared.len() > 1 || declared[0].generates.is_some()) {
        fail!(
            Call,
            "{} has several inputs or is a generator, so it can only be the first stage, run once",
            stage.name
        );
    }
    let reads = match before {
        Some(data) => vec![inputs::read(plan, data, 0, &declared)],
        None => inputs::read_arguments(plan, &stage, &declared)?,
    };
    let data = Data::main_output(plan.nodes.len());
    plan.outputs.push(Output { name: String::new(), data, format: stage.output_format });
    plan.nodes.push(Node {
        stage: stage.with_roles(|chosen| Ok(chosen.name.clone()))?,
        reads,
        side: Vec::new(),
    });
    Ok(())
}

fn rounds(settings: &StageSettings) -> u32 {
    settings.repeat.unwrap_or(if settings.until_zero.is_some() { MOST_ROUNDS } else { 1 })
}

/// Puts the loop of `--repeat` and `--until-zero` around the stages from `first` on.
fn repeat(plan: &mut Plan, first: usize, settings: &StageSettings) -> Result<()> {
    if rounds(settings) == 1 && settings.until_zero.is_none() {
        return Ok(());
    }
    let start = plan.nodes[first].reads[0].data.clone();
    let has_loop = plan.loops.iter().any(|inner| *inner.nodes.start() >= first);
    let (Some(next), false) = (plan.main_output().map(|output| output.data.clone()), has_loop) else {
        fail!(
            Call,
            "{} has a loop of its own or no main output, so it cannot be repeated",
            settings.plugin.name()
        )
    };
    for read in
        plan.nodes[first..].iter_mut().flat_map(|node| &mut node.reads).filter(|read| read.data == start)
    {
        read.data = Data::Loop(plan.loops.len());
    }
    plan.loops.push(Loop {
        nodes: first..=plan.nodes.len() - 1,
        start,
        next,
        most_rounds: rounds(settings),
        until_zero: settings.until_zero.clone(),
        must_settle: false,
    });
    Ok(())
}

/// Checks that each stage can take what it reads from other stages.
fn check_edges(plan: &Plan) -> Result<()> {
    for node in &plan.nodes {
        for read in &node.reads {
            let sources = match &read.data {
                Data::Loop(number) => match &plan.loops[*number] {
                    once if once.most_rounds == 1 && !once.must_settle => vec![&once.start],
                    around => vec![&around.start, &around.next],
                },
                data => vec![data],
            };
            let takes = &plan.readings[read.reading].of;
            for before in
                sources.into_iter().filter_map(|data| plan.maker(data)).map(|maker| &plan.nodes[maker].stage)
            {
                if let Err(why) = Fit::new(&before.output, takes, &InputOptions::default()) {
                    fail!(
                        Call,
                        "the types do not fit: {} emits {}, but {} then takes {takes}: {why}",
                        before.title(),
                        before.output,
                        node.stage.title()
                    );
                }
            }
        }
    }
    Ok(())
}

/// Gives each output its format: by the flags, else by the folder's suffix, else as its stage declares.
fn settle_outputs(plan: &mut Plan) -> Result<()> {
    let settings = &plan.settings;
    let folder = settings.output.as_deref();
    let suffix = folder.and_then(Path::extension).unwrap_or_default();
    if ["xlsx", "xls", "ods"].iter().any(|workbook| suffix.eq_ignore_ascii_case(workbook)) {
        fail!(Call, "mrhost writes no workbooks; for a spreadsheet, use `--output-format excel > FILE.csv`");
    }
    if !settings.partition_by.is_empty() && folder.is_none() {
        fail!(Call, "--partition-by writes folders; add -o DIR");
    } else if !settings.partition_by.is_empty() && plan.main_output().is_none() {
        fail!(Call, "--partition-by is for the main output, and this pipeline has only named ones");
    }
    let by_suffix = folder.and_then(Path::file_name).map(|name| FormatName::of_path(&name.to_string_lossy()));
    let flagged =
        FormatName { format: None, codec: settings.compress }.or(settings.output_format.unwrap_or_default());
    for output in &mut plan.outputs {
        output.format = flagged.or(by_suffix.unwrap_or_default()).or(output.format);
    }
    for (index, output) in plan.outputs.iter().enumerate() {
        if plan.outputs[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&output.name)) {
            fail!(Plugin, "two outputs are called `{}`", output.name);
        }
        plan.layout(output)?;
    }
    Ok(())
}
