//! What all files of one input have in common.

use std::sync::Arc;

use mrhost_base::control::{Control, Events, Stop};
use mrhost_base::limits::Limits;
use mrhost_base::memory::Pool;
use mrhost_base::types::{Field, Type};

use super::census::Census;
use super::options::InputOptions;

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
    /// The job's memory budget, if there is a job.
    pub pool: Option<Arc<Pool>>,
    pub census: Arc<Census>,
}

impl Input {
    /// An input that is no part of a job.
    pub fn new(of: Type, options: InputOptions, control: &Control) -> Self {
        let Control { limits, stop, events, .. } = control.clone();
        Self {
            number: 0,
            of,
            options,
            earns_quota: false,
            limits,
            stop,
            events,
            pool: None,
            census: Arc::default(),
        }
    }

    pub fn fields(&self) -> Vec<Field> {
        fields_of(&self.of)
    }

    pub fn has_timestamps(&self) -> bool {
        fn has(of: &Type) -> bool {
            *of == Type::Timestamp || of.parts().any(|(part, _)| has(part))
        }
        has(&self.of)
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
