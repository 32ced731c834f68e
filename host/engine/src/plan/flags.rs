//! Writes a plugin and its `--repeat` and `--until-zero` as a graph, like any that a pipeline declares.

use super::settings::StageSettings;
use mrhost_base::error::{Result, fail};
use mrhost_guests::guest::graph::{Edge, Graph, Loop, Output, Stage};

/// The rounds of `--until-zero` without `--repeat`.
const MOST_ROUNDS: u32 = 100;

/// The graph of a plugin that is no pipeline: one stage, from the input to the output.
pub fn single_stage(name: String) -> Graph {
    let dataset = Edge::Stage { stage: name.clone(), output: String::new() };
    Graph {
        stages: vec![Stage { name, reads: vec![Edge::Input { input: String::new() }], ..Stage::default() }],
        outputs: vec![Output { name: String::new(), dataset, format: None }],
        ..Graph::default()
    }
}

pub fn is_repeated(flags: &StageSettings) -> bool {
    flags.repeat > Some(1) || flags.until_zero.is_some()
}

/// Puts a loop around all of `graph`, in which its main output takes the place of its input.
pub fn repeat(graph: &mut Graph, flags: &StageSettings) -> Result<()> {
    let plugin = flags.plugin.name();
    if !graph.loops.is_empty() {
        fail!(Call, "{plugin} has a loop of its own, so it cannot be repeated");
    } else if !graph.steps.is_empty() {
        fail!(Call, "{plugin} has tables, which only their own `repeat` can repeat");
    }
    let Some(main) = graph.outputs.iter().find(|output| output.name.is_empty()) else {
        fail!(Call, "{plugin} has no main output, so it cannot be repeated");
    };
    let start = match graph.input_names()[..] {
        [only] => Edge::Input { input: only.into() },
        ref names if names.contains(&"") => Edge::Input { input: String::new() },
        _ => fail!(Call, "{plugin} has several named inputs, so it cannot be repeated"),
    };
    for read in graph.stages.iter_mut().flat_map(|stage| &mut stage.reads) {
        if *read == start {
            *read = Edge::Loop { index: 0 };
        }
    }
    graph.loops.push(Loop {
        first: graph.stages[0].name.clone(),
        last: graph.stages[graph.stages.len() - 1].name.clone(),
        start,
        next: main.dataset.clone(),
        until_zero: flags.until_zero.clone(),
        most_rounds: flags.repeat.unwrap_or(MOST_ROUNDS),
    });
    Ok(())
}
