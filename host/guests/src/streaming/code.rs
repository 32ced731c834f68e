//! One role of a Streaming job, as plain data that travels in the plan.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pairs::Form;
use super::protocol::{InputFormat, OutputFormat, Protocol};
use crate::guest::RoleKind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StreamingCode {
    /// The command or class, as the user wrote it.
    pub name: String,
    pub step: Step,
    pub player: Player,
    pub protocol: Protocol,
    pub imports: Imports,
    /// Whether its results are kept. The files that an unsandboxed command names must then stay as they are.
    pub is_kept: bool,
}

/// What the job's Python scripts import, beyond the shipped files.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Imports {
    pub names: BTreeSet<String>,
    /// The folders of `--python-path`.
    pub python_path: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Map,
    /// The mapper of a job with no reducers.
    MapOnly,
    Combine,
    Partition,
    Reduce,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Player {
    /// What Hadoop does where a job names no command.
    Default,
    Aggregate,
    /// With its arguments, of which the first names the program or script.
    Command(Runner, Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Runner {
    /// The identity, which the host plays itself.
    Cat,
    Wasi(PathBuf),
    SandboxedPython,
    UnsandboxedPython,
    UnsandboxedProgram,
}

impl Step {
    /// A combiner of lines is a reducer that serves as one.
    pub fn role(self) -> RoleKind {
        match self {
            Self::Map | Self::MapOnly => RoleKind::Mapper,
            Self::Combine | Self::Reduce => RoleKind::Reducer,
            Self::Partition => RoleKind::Partitioner,
        }
    }

    pub(super) fn name(self) -> &'static str {
        if self == Self::Combine { RoleKind::Combiner } else { self.role() }.name()
    }
}

impl StreamingCode {
    /// The form of the pairs that it emits.
    pub(super) fn form(&self) -> Form<'_> {
        match self.step {
            Step::MapOnly | Step::Reduce => Form::written(&self.protocol),
            Step::Map | Step::Combine | Step::Partition => Form::shuffled(&self.protocol),
        }
    }

    /// What a plugin's `describe` would return.
    pub(super) fn description(&self) -> Value {
        let Protocol { input_format, output_format, record_delimiter, .. } = &self.protocol;
        let emits = self.form().types();
        let output_format = if *output_format == OutputFormat::Sequence { "sequence" } else { "text" };
        if self.step.role() != RoleKind::Mapper {
            return json!({
                "format": mrhost_wire::FORMAT,
                "key": "bytes",
                "value": "bytes",
                "output_key": emits.key,
                "output_value": emits.value,
                "output_format": output_format,
            });
        }
        let mut input = json!({
            "type": "bytes",
            "key": emits.key,
            "value": emits.value,
            "input_format": "text",
            "output_format": output_format,
            "record_delimiter": record_delimiter,
        });
        match input_format {
            InputFormat::Text | InputFormat::KeyValue(_) => {}
            InputFormat::Whole => input["input_format"] = json!("whole"),
            InputFormat::NLine(lines) => input["lines_per_task"] = json!(lines),
            InputFormat::Sequence => {
                input["type"] = json!({ "tuple": ["text", "text"] });
                input["input_format"] = json!("sequence");
            }
        }
        json!({ "format": mrhost_wire::FORMAT, "inputs": [input] })
    }
}
