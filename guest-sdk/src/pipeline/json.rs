//! What the host is told of a pipeline.

use super::graph::{Graph, Loop, SideSource, Source, Stage};
use crate::describe::{array, optional, quoted};

impl Graph {
    /// The JSON of `pipeline.describe`.
    pub fn describe(&self) -> String {
        let stages = array(self.stages.iter().map(|stage| self.stage_json(stage)));
        let loops = array(self.loops.iter().map(|repeated| self.loop_json(repeated)));
        let outputs = array(self.outputs.iter().map(|(name, source)| {
            format!(r#"{{"name":{},"dataset":{}}}"#, quoted(name), self.source_json(source))
        }));
        let steps = array(self.steps.iter().cloned());
        let defaults = crate::table::pairs(self.defaults.iter().cloned());
        let format = if self.steps.is_empty() { mrhost_wire::FORMAT } else { mrhost_wire::FORMAT_WITH_STEPS };
        format!(
            r#"{{"format":{format},"stages":{stages},"steps":{steps},"defaults":{defaults},"loops":{loops},"outputs":{outputs}}}"#
        )
    }

    fn name_json(&self, stage: usize) -> String {
        quoted(&self.stages[stage].name)
    }

    pub(crate) fn source_json(&self, source: &Source) -> String {
        match source {
            Source::Input(name) => format!(r#"{{"input":{}}}"#, quoted(name)),
            Source::Stage { stage, output } if output.is_empty() => {
                format!(r#"{{"stage":{}}}"#, self.name_json(*stage))
            }
            Source::Stage { stage, output } => {
                format!(r#"{{"stage":{},"output":{}}}"#, self.name_json(*stage), quoted(output))
            }
            Source::Loop(index) => format!(r#"{{"loop":{index}}}"#),
            Source::Table(step) => format!(r#"{{"table":{step}}}"#),
        }
    }

    fn file_json(&self, name: &str, side: &SideSource) -> String {
        let members = match side {
            SideSource::Dataset(source) => format!(r#""dataset":{}"#, self.source_json(source)),
            SideSource::Counter { stage, counter } => {
                format!(r#""stage":{},"counter":{}"#, self.name_json(*stage), quoted(counter))
            }
        };
        format!(r#"{{"name":{},{members}}}"#, quoted(name))
    }

    fn stage_json(&self, stage: &Stage) -> String {
        format!(
            r#"{{"name":{},"reads":{},"mapper":true,"combiner":{},"partitioner":{},"reducer":{},"reducers":{},"total_order":{},"files":{}}}"#,
            quoted(&stage.name),
            array(stage.reads.iter().map(|read| self.source_json(&read.source))),
            stage.combiner.is_some(),
            stage.partitioner.is_some(),
            stage.reducer.is_some(),
            optional(stage.reducers),
            stage.total_order,
            array(stage.files.iter().map(|(name, side)| self.file_json(name, side))),
        )
    }

    fn loop_json(&self, repeated: &Loop) -> String {
        format!(
            r#"{{"first":{},"last":{},"start":{},"next":{},"until_zero":{},"most_rounds":{}}}"#,
            self.name_json(repeated.stages.start),
            self.name_json(repeated.stages.end - 1),
            self.source_json(&repeated.start),
            self.source_json(&repeated.next),
            quoted(&repeated.until_zero),
            repeated.most_rounds,
        )
    }
}
