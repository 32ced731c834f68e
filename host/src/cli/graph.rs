//! Shows the graph of a pipeline, for `mrhost inspect`.

use mrhost_guests::guest::graph::{Edge, Graph, Loop, SideData, Stage};

/// The lines that tell where a stage's data comes from, with the name of each.
pub fn sources(stage: &Stage) -> Vec<(&'static str, String)> {
    let reads = stage.reads.iter().map(|edge| ("reads", show(edge)));
    let side = stage.files.iter().map(|side| match side {
        SideData::Dataset { dataset, .. } => ("side data", show(dataset)),
        SideData::Counter { stage, counter, .. } => {
            ("side data", format!("the counter `{counter}` of {stage}"))
        }
    });
    let mut all: Vec<_> = reads.chain(side).collect();
    // A mapper and a reducer may each be given the same.
    all.dedup();
    all
}

/// The line before the first stage of a loop.
pub fn loop_heading(number: usize, around: &Loop) -> String {
    let Loop { first, last, until_zero, most_rounds, .. } = around;
    let stages = if first == last { first.clone() } else { format!("{first} to {last}") };
    let start = show(&around.start);
    let next = show(&around.next);
    let until =
        until_zero.as_ref().map(|counter| format!("until `{counter}` is zero, at most ")).unwrap_or_default();
    format!(
        "loop {}: repeats {stages} {until}{most_rounds} times\n  its dataset is first {start}, then {next}",
        number + 1
    )
}

pub fn steps(graph: &Graph) -> impl Iterator<Item = String> {
    graph.steps.iter().enumerate().map(|(place, step)| {
        let from: Vec<String> = step.from.iter().map(|&table| show(&Edge::Table { table })).collect();
        let from = if from.is_empty() { String::new() } else { format!("  (of {})", from.join(" and ")) };
        format!("table {}: {}{from}", place + 1, step.operation.label())
    })
}

pub fn outputs(graph: &Graph) -> impl Iterator<Item = String> {
    graph.outputs.iter().map(|output| {
        let title = format!("output {}", output.name);
        format!("{}: {}", title.trim(), show(&output.dataset))
    })
}

fn show(edge: &Edge) -> String {
    match edge {
        Edge::Input { input } if input.is_empty() => "the input".into(),
        Edge::Input { input } => format!("--input {input}"),
        Edge::Stage { stage, output } if output.is_empty() => stage.clone(),
        Edge::Stage { stage, output } => format!("the output `{output}` of {stage}"),
        Edge::Table { table } => format!("table {}", table.saturating_add(1)),
        Edge::Loop { index } => format!("the dataset of loop {}", index.saturating_add(1)),
    }
}
