//! A stage: what it reads, roles that were checked to fit, and their types.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::graph::{Edge, Read, Side};
use super::table::TableStage;
use mrhost_base::error::{Error, Result, error};
use mrhost_base::types::Pair;
use mrhost_formats::FormatName;
use mrhost_formats::output::Layout;
use mrhost_guests::guest::{Role, RoleKind};
use mrhost_guests::plugin::{Code, Loader};

/// A plan holds the names of its roles, and a task holds them loaded.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage<R = Role> {
    /// Its name in its pipeline, or else its plugin.
    pub name: String,
    /// Its main plugin, as the job named it.
    pub plugin: String,
    pub is_of_pipeline: bool,
    /// In the order in which their values reach the reducer.
    pub reads: Vec<Read>,
    /// The side files that earlier stages make, by name.
    pub side: Vec<(String, Side)>,
    pub mapper: Option<R>,
    /// A combiner, or a reducer that serves as one.
    pub combiner: Option<R>,
    pub partitioner: Option<R>,
    pub reducer: Option<R>,
    /// What the mapper emits, and what the stage does.
    pub shuffled: Pair,
    pub output: Pair,
    pub output_format: FormatName,
    pub reducers: u32,
    pub total_order: bool,
    pub parameters: BTreeMap<String, String>,
    /// Whether one of its roles is able to ask for random bytes.
    pub draws_random: bool,
    /// What the host does in the place of roles, and the mapper of each plugin whose functions that calls.
    pub table: Option<Arc<TableStage>>,
    pub functions: Vec<R>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RoleName {
    pub code: Code,
    /// Its stage, if the code is a pipeline.
    pub stage: Option<String>,
    pub kind: RoleKind,
}

impl RoleName {
    pub fn of_functions(code: Code) -> Self {
        Self { code, stage: Some(Role::FUNCTIONS.into()), kind: RoleKind::Mapper }
    }

    pub fn find(&self, loader: &mut Loader) -> Result<Option<Role>> {
        Ok(loader.load(&self.code)?.role(self.stage.as_deref(), self.kind).cloned())
    }

    pub fn load(&self, loader: &mut Loader) -> Result<Role> {
        self.find(loader)?.ok_or_else(|| error!(Plugin, "{} has no {}", self.code.name(), self.kind.name()))
    }
}

impl<R> Stage<R> {
    /// A map-only stage of a pipeline that has no roles, and reads nothing yet.
    pub fn bare(name: String, plugin: String, shuffled: Pair, output: Pair) -> Self {
        Self {
            name,
            plugin,
            is_of_pipeline: true,
            reads: Vec::new(),
            side: Vec::new(),
            mapper: None,
            combiner: None,
            partitioner: None,
            reducer: None,
            shuffled,
            output,
            output_format: FormatName::default(),
            reducers: 0,
            total_order: false,
            parameters: BTreeMap::new(),
            draws_random: false,
            table: None,
            functions: Vec::new(),
        }
    }

    /// How its output is written.
    pub fn layout(&self, format: FormatName, partition_by: &[String]) -> Result<Layout> {
        let mut layout = Layout::partitioned(format, &self.output, partition_by)?;
        layout.stated = self.table.as_ref().map(|table| table.stated()).unwrap_or_default();
        Ok(layout)
    }

    pub fn roles(&self) -> impl Iterator<Item = &R> {
        [&self.mapper, &self.combiner, &self.partitioner, &self.reducer]
            .into_iter()
            .flatten()
            .chain(&self.functions)
    }

    /// All that it reads, as input or as side files.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let side = self.side.iter().filter_map(|(_, side)| match side {
            Side::Dataset(edge) | Side::Parts(edge) => Some(edge),
            Side::Counter { .. } => None,
        });
        self.reads.iter().map(|read| &read.edge).chain(side)
    }

    /// The same stage with something else in the place of each role.
    pub fn with_roles<T>(&self, mut convert: impl FnMut(&R) -> Result<T>) -> Result<Stage<T>> {
        let functions = self.functions.iter().map(&mut convert).collect::<Result<_>>()?;
        let mut role = |role: &Option<R>| role.as_ref().map(&mut convert).transpose();
        Ok(Stage {
            name: self.name.clone(),
            plugin: self.plugin.clone(),
            is_of_pipeline: self.is_of_pipeline,
            reads: self.reads.clone(),
            side: self.side.clone(),
            mapper: role(&self.mapper)?,
            combiner: role(&self.combiner)?,
            partitioner: role(&self.partitioner)?,
            reducer: role(&self.reducer)?,
            shuffled: self.shuffled.clone(),
            output: self.output.clone(),
            output_format: self.output_format,
            reducers: self.reducers,
            total_order: self.total_order,
            parameters: self.parameters.clone(),
            draws_random: self.draws_random,
            table: self.table.clone(),
            functions,
        })
    }

    /// What messages call it.
    pub fn title(&self) -> String {
        if self.is_of_pipeline {
            format!("stage `{}` of {}", self.name, self.plugin)
        } else {
            self.plugin.clone()
        }
    }

    /// Whether its partitions are ranges that follow from a sample of the keys.
    pub fn cuts_by_sample(&self) -> bool {
        self.total_order && self.reducers > 1
    }

    /// How many bytes before each shuffled key hold its partition.
    pub fn prefix(&self) -> usize {
        if self.reducers <= 1 || self.total_order { 0 } else { (self.reducers - 1).ilog2() as usize / 8 + 1 }
    }
}

impl Stage {
    /// Says whose data an error is about, where the host found it malformed only after the shuffle.
    pub fn blame_malformed(&self, error: Error) -> Error {
        if !error.is_malformed() {
            return error;
        }
        let authors: Vec<String> =
            self.mapper.iter().chain(&self.combiner).chain(&self.functions).map(Role::to_string).collect();
        error.within(format_args!("{} failed", authors.join(" or ")))
    }
}
