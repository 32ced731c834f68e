//! A pipeline with its types erased: its stages, and the roles that the host calls.

use std::cell::OnceCell;
use std::ops::Range;

use super::Pipeline;
use crate::combiner::CombinerCalls;
use crate::describe::PairType;
use crate::fold::Folder;
use crate::mapper::NamedMapper;
use crate::output::Tags;
use crate::partitioner::PartitionerCalls;
use crate::reducer::{describe_reducer, run_reducer};
use crate::table::Function;
use crate::{Context, Parameter, Reducer, Result, host};

/// Where a dataset comes from. Stages and loops are named by their index.
#[derive(Clone, PartialEq)]
pub enum Source {
    Input(String),
    Stage { stage: usize, output: String },
    Loop(usize),
    Table(usize),
}

#[derive(Clone, PartialEq)]
pub enum SideSource {
    Dataset(Source),
    Counter { stage: usize, counter: String },
}

/// One dataset of a stage, and its mapper.
pub(crate) struct Read {
    pub source: Source,
    pub mapper: NamedMapper,
    #[cfg(not(target_family = "wasm"))]
    pub input: crate::describe::Type,
    pub tags: Tags,
}

pub(crate) struct ReducerRole {
    describe: fn() -> String,
    pub run: fn() -> Result<()>,
    #[cfg(not(target_family = "wasm"))]
    pub output: PairType,
}

impl ReducerRole {
    pub fn of<R: Reducer>() -> Self {
        Self {
            describe: describe_reducer::<R>,
            run: run_reducer::<R>,
            #[cfg(not(target_family = "wasm"))]
            output: PairType::of_reducer::<R>(),
        }
    }
}

pub(crate) struct Stage {
    pub name: String,
    pub reads: Vec<Read>,
    /// The pairs that the mappers emit.
    pub mapped: PairType,
    pub combiner: Option<fn() -> Box<dyn CombinerCalls>>,
    pub folder: Option<Folder>,
    pub partitioner: Option<fn() -> Box<dyn PartitionerCalls>>,
    pub reducer: Option<ReducerRole>,
    pub reducers: Option<u32>,
    pub total_order: bool,
    pub files: Vec<(&'static str, SideSource)>,
    /// Those of all its roles.
    pub parameters: Vec<Parameter>,
}

impl Stage {
    pub fn new(name: String, read: Read, mapped: PairType) -> Self {
        Self {
            name,
            parameters: read.mapper.parameters.into(),
            reads: vec![read],
            mapped,
            combiner: None,
            folder: None,
            partitioner: None,
            reducer: None,
            reducers: None,
            total_order: false,
            files: Vec::new(),
        }
    }

    pub fn only_maps(&self) -> bool {
        self.combiner.is_none() && self.partitioner.is_none() && self.reducers.is_none() && !self.total_order
    }

    #[track_caller]
    pub fn add_reads(&mut self, other: Stage) {
        assert!(
            self.only_maps() && other.only_maps(),
            "`combine`, `partition`, `reducers` and `total_order` come after `merge` and `join`"
        );
        self.reads.extend(other.reads);
        self.parameters.extend(other.parameters);
        for (name, source) in other.files {
            self.add_file(name, source);
        }
    }

    pub fn add_file(&mut self, name: &'static str, source: SideSource) {
        match self.files.iter().find(|(other, _)| *other == name) {
            Some((_, known)) => {
                assert!(*known == source, "one stage has two kinds of side data named `{name}`; rename one")
            }
            None => self.files.push((name, source)),
        }
    }
}

pub(crate) struct Loop {
    pub stages: Range<usize>,
    pub start: Source,
    pub next: Source,
    pub until_zero: String,
    pub most_rounds: u32,
}

/// The stages of a pipeline, in running order.
#[derive(Default)]
pub struct Graph {
    pub(crate) stages: Vec<Stage>,
    pub(crate) loops: Vec<Loop>,
    pub(crate) outputs: Vec<(String, Source)>,
    /// The steps that make its tables, as JSON.
    pub(crate) steps: Vec<String>,
    pub(crate) defaults: Vec<(String, String)>,
    pub(crate) functions: Vec<Function>,
}

impl Graph {
    /// As [`Self::of`], made once for an instance, which the host may call very often.
    pub fn once(build: impl FnOnce(&Pipeline)) -> &'static Self {
        thread_local!(static MADE: OnceCell<&'static Graph> = const { OnceCell::new() });
        MADE.with(|made| *made.get_or_init(|| Box::leak(Box::new(Self::of(build)))))
    }

    #[track_caller]
    pub(crate) fn add_output(&mut self, name: &str, source: Source) {
        let is_new = self.outputs.iter().all(|(other, _)| other != name);
        assert!(is_new, "two datasets are the output `{name}`; give each its own name with `output_as`");
        self.outputs.push((name.into(), source));
    }

    /// The graph that `build` describes.
    pub fn of(build: impl FnOnce(&Pipeline)) -> Self {
        let job = Pipeline { graph: Default::default() };
        build(&job);
        let graph = job.graph.take();
        assert!(!graph.outputs.is_empty(), "the pipeline has no output; call `output()` on its last dataset");
        graph
    }

    /// Adds a stage, under a name that no other has, and returns its index.
    pub(crate) fn add(&mut self, mut stage: Stage) -> usize {
        let stem = stage.name.clone();
        let mut number = 1;
        while self.stages.iter().any(|other| other.name == stage.name) {
            number += 1;
            stage.name = format!("{stem}-{number}");
        }
        self.stages.push(stage);
        self.stages.len() - 1
    }
}

/// The roles of the stage that the host names.
#[allow(missing_docs)]
impl Graph {
    fn stage(&self) -> Result<&Stage> {
        let name =
            host::property("stage").context("this plugin is a pipeline; its roles do not run alone")?;
        self.stages.iter().find(|stage| stage.name == name).context("the pipeline has no such stage")
    }

    fn read(&self) -> Result<&Read> {
        let index: usize = host::property("read").map_or(Ok(0), |index| index.parse())?;
        self.stage()?.reads.get(index).context("the stage has no such read")
    }

    pub fn describe_mapper(&self) -> Result<String> {
        Ok(self.read()?.mapper.describe_alone(&self.stage()?.mapped.value))
    }

    pub fn run_mapper(&self) -> Result<()> {
        if let Some(number) = host::property("function") {
            return (self
                .functions
                .get(number.parse::<usize>()?)
                .context("the pipeline has no such function")?
                .run)();
        }
        let read = self.read()?;
        let folder = self.stage()?.folder.filter(|_| read.tags.is_empty());
        (read.mapper.run)(folder, read.tags.clone())
    }

    pub fn start_combiner(&self) -> Result<Box<dyn CombinerCalls>> {
        Ok(self.stage()?.combiner.context("the stage has no combiner")?())
    }

    pub fn start_partitioner(&self) -> Result<Box<dyn PartitionerCalls>> {
        Ok(self.stage()?.partitioner.context("the stage has no partitioner")?())
    }

    fn reducer(&self) -> Result<&ReducerRole> {
        self.stage()?.reducer.as_ref().context("the stage has no reducer")
    }

    pub fn describe_reducer(&self) -> Result<String> {
        Ok((self.reducer()?.describe)())
    }

    pub fn run_reducer(&self) -> Result<()> {
        (self.reducer()?.run)()
    }
}
