//! What all files of one input have in common.

use super::options::InputOptions;
use mrhost_base::control::{Events, Stop};
use mrhost_base::limits::Limits;
use mrhost_base::types::{Field, Type};

#[derive(Clone)]
pub struct Input {
    /// Its place among the plan's readings.
    pub number: usize,
    /// The type of its records.
    pub of: Type,
    pub options: InputOptions,
    /// Whether reading it raises the quota of output, as the output of an earlier stage does not.
    pub earns_quota: bool,
    pub limits: Limits,
    pub stop: Stop,
    pub events: Events,
}

impl Input {
    pub fn fields(&self) -> Vec<Field> {
        fields_of(&self.of)
    }
}

/// The fields of a record. Those of a pair are named as a job's output names them.
pub fn fields_of(of: &Type) -> Vec<Field> {
    match of {
        Type::Tuple(items) if let [key, value] = &items[..] => {
            vec![Field::new("key", key.clone()), Field::new("value", value.clone())]
        }
        other => other.columns("value"),
    }
}
