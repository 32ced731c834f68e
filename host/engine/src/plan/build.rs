//! Makes the plan of a job's settings: a chain of graphs, one for the first plugin and one for each `--then`.

use std::path::Path;

use super::builder;
use super::graph::{Edge, Output, Plan};
use super::inputs;
use super::parameters::Parameters;
use super::settings::{Settings, StageSettings};
use mrhost_base::error::{Result, fail};
use mrhost_formats::input::{Fit, InputOptions};
use mrhost_guests::plugin::Loader;

pub fn build(settings: Settings, loader: &mut Loader) -> Result<Plan> {
    let chain = settings.stages.clone();
    let mut parameters = Parameters::new(settings.parameters.clone());
    let mut plan = Plan::empty(settings);
    for flags in &chain {
        let before = take_main_output(&mut plan, flags)?;
        builder::add(&mut plan, flags, before, loader, &mut parameters)?;
    }
    inputs::check_columns(&plan)?;
    check_edges(&plan)?;
    parameters.check_all_are_declared()?;
    settle_outputs(&mut plan)?;
    if plan.settings.output.is_none() {
        expect_empty_outputs(&mut plan);
    }
    Ok(plan)
}

/// What the next plugin of the chain reads in place of the user's inputs, if it is not the first.
fn take_main_output(plan: &mut Plan, next: &StageSettings) -> Result<Option<Edge>> {
    match plan.outputs.iter().position(|output| output.name.is_empty()) {
        Some(index) => Ok(Some(plan.outputs.remove(index).edge)),
        None if plan.stages.is_empty() => Ok(None),
        None => fail!(
            Call,
            "the pipeline before {} has only named outputs, so nothing can follow it",
            next.plugin.name()
        ),
    }
}

/// Checks that each stage can take what it reads from other stages.
fn check_edges(plan: &Plan) -> Result<()> {
    for stage in &plan.stages {
        for read in &stage.reads {
            let takes = &plan.readings[read.reading].of;
            for before in plan.makers(&read.edge).into_iter().flatten().map(|maker| &plan.stages[maker]) {
                if let Err(why) = Fit::new(&before.output, takes, &InputOptions::default()) {
                    fail!(
                        Call,
                        "the types do not fit: {} emits {}, but {} then takes {takes}: {why}",
                        before.title(),
                        before.output,
                        stage.title()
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
    let asked = settings.asked_format();
    for output in &mut plan.outputs {
        output.format = asked.or(output.format);
    }
    for (index, output) in plan.outputs.iter().enumerate() {
        if plan.outputs[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(&output.name)) {
            fail!(Plugin, "two outputs are called `{}`", output.name);
        }
        crate::dataset::output_folder(&output.name)?;
        plan.layout(output)?;
    }
    Ok(())
}

/// A map-only stage with no rows makes no file, so a job that prints can have one as a further output.
fn expect_empty_outputs(plan: &mut Plan) {
    let Some(main) = plan.main_output() else { return };
    let may_be_empty = |output: &Output| match &output.edge {
        Edge::Stage { stage, output: name } => {
            name.is_empty() && plan.stages[*stage].reducers == 0 && plan.maker(&main.edge) != Some(*stage)
        }
        _ => false,
    };
    let (empty, written) = plan.outputs.iter().cloned().partition(may_be_empty);
    plan.empty_outputs = empty;
    plan.outputs = written;
}
