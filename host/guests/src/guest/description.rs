//! What a role says of itself, and the checks on that.

use std::num::NonZeroU64;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use mrhost_base::error::{ErrorKind, OrError, Result, error, excerpt, fail};
use mrhost_base::limits::Limits;
use mrhost_base::types::{Pair, Type};

pub const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoleKind {
    Mapper,
    Combiner,
    Partitioner,
    Reducer,
}

impl RoleKind {
    pub const ALL: [Self; 4] = [Self::Mapper, Self::Combiner, Self::Partitioner, Self::Reducer];

    pub fn name(self) -> &'static str {
        ["mapper", "combiner", "partitioner", "reducer"][self as usize]
    }
}

/// The members of all four kinds of description. Those that a kind lacks keep their defaults.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Description {
    pub parameters: Vec<Parameter>,
    pub reducers: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<MapperInput>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_key: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_value: Option<Type>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stateless: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub combines: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_format: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct MapperInput {
    #[serde(default)]
    pub name: String,
    #[serde(rename = "type")]
    pub of: Type,
    #[serde(flatten)]
    pub emits: Pair,
    pub input_format: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record_start: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record_delimiter: Option<String>,
    /// Whether one instance must get all records of a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_files: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines_per_task: Option<NonZeroU64>,
    pub output_format: Option<String>,
    pub generates: Option<String>,
    #[serde(default)]
    pub stateless: bool,
    /// Whether it carries nothing from record to record, so that one instance can map split after split.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reusable: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batches: Option<Batches>,
}

/// What a mapper takes other than batches of records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Batches {
    /// Column batches as well, where the host has columns.
    Columns,
    /// Only Arrow's streaming format.
    Arrow,
}

impl MapperInput {
    /// An input that declares only its types.
    pub fn plain(of: Type, emits: Pair) -> Self {
        Self {
            name: String::new(),
            of,
            emits,
            input_format: None,
            record_start: None,
            record_delimiter: None,
            whole_files: false,
            lines_per_task: None,
            output_format: None,
            generates: None,
            stateless: false,
            reusable: false,
            batches: None,
        }
    }

    /// Whether the two would make the same records of a file.
    pub fn reads_like(&self, other: &Self) -> bool {
        let Self { name, emits, output_format, stateless, reusable, batches, .. } = other.clone();
        Self { name, emits, output_format, stateless, reusable, batches, ..self.clone() } == *other
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ParameterKind,
    #[serde(default)]
    pub help: String,
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ParameterKind {
    Text,
    Integer,
    Float,
    Bool,
}

impl Parameter {
    pub fn type_name(&self) -> String {
        format!("{:?}", self.kind).to_lowercase()
    }

    /// `text` as a plugin gets it, if it is of this parameter's type.
    pub fn normalise(&self, text: &str) -> Option<String> {
        match self.kind {
            ParameterKind::Text => Some(text.into()),
            ParameterKind::Integer => text.trim().parse::<i64>().ok().map(|number| number.to_string()),
            ParameterKind::Float => text.trim().parse::<f64>().ok().map(|number| format!("{number:?}")),
            ParameterKind::Bool => {
                text.trim().to_lowercase().parse::<bool>().ok().map(|flag| flag.to_string())
            }
        }
    }
}

impl Description {
    /// The pairs that the role takes; a combiner's key is unit.
    pub fn takes(&self) -> Pair {
        pair(&self.key, &self.value)
    }

    /// The pairs that a reducer emits.
    pub fn emits(&self) -> Pair {
        pair(&self.output_key, &self.output_value)
    }
}

fn pair(key: &Option<Type>, value: &Option<Type>) -> Pair {
    Pair { key: key.clone().unwrap_or(Type::Unit), value: value.clone().unwrap_or(Type::Unit) }
}

const INVALID: &str = "its description is not valid";

/// Reads the description of a role or of a pipeline, if it is of a size and a format that this host takes.
pub(super) fn from_json<T: DeserializeOwned>(json: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    if json.len() > MOST_BYTES {
        fail!(Plugin, "its description is larger than 1M");
    }
    let Version { format } = serde_json::from_str(json).or_error(ErrorKind::Plugin, || INVALID)?;
    if !(mrhost_wire::FORMAT..=newest).contains(&format) {
        fail!(
            Plugin,
            "it speaks format {format} of the contract, which this mrhost does not; upgrade mrhost"
        );
    }
    serde_json::from_str(json).map_err(|cause| match cause.to_string() {
        deep if deep.starts_with("recursion limit") => {
            error!(Limit, "a type nests too deeply; see --max-type-depth")
        }
        cause => error!(Plugin, "{INVALID}: {}", excerpt(cause)),
    })
}

pub fn parse(json: &str, kind: RoleKind, limits: &Limits) -> Result<Description> {
    let description: Description = from_json(json, mrhost_wire::FORMAT)?;
    let Description { key, value, output_key, output_value, inputs, parameters, .. } = &description;
    let members = [value, key, output_key, output_value];
    let complete = match kind {
        RoleKind::Mapper => !inputs.is_empty(),
        RoleKind::Combiner => value.is_some(),
        RoleKind::Partitioner => value.is_some() && key.is_some(),
        RoleKind::Reducer => members.iter().all(|member| member.is_some()),
    };
    if !complete {
        fail!(Plugin, "{INVALID}: a type is missing");
    }
    let input_types = inputs.iter().flat_map(|input| [&input.of, &input.emits.key, &input.emits.value]);
    members.into_iter().flatten().chain(input_types).try_for_each(|of| of.validate(limits.max_type_depth))?;
    for parameter in parameters {
        if parameter.default.as_ref().is_some_and(|default| parameter.normalise(default).is_none()) {
            fail!(
                Plugin,
                "the default of its parameter `{}` is no {}",
                excerpt(&parameter.name),
                parameter.type_name()
            );
        }
    }
    Ok(description)
}
