//! Puts the graph of each plugin that a table applies in the place of that step. Each stage keeps its own code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags;
use super::settings::{Settings, StageSettings};
use mrhost_base::error::{Result, error, excerpt, fail, nearest};
use mrhost_guests::guest::graph::{Edge, Graph, Loop, Output, SideData, Stage};
use mrhost_guests::guest::steps::{MOST_STEPS, Operation, Step};
use mrhost_guests::plugin::{Code, Loader, Plugin, standard};
use mrhost_guests::python::Script;

const MOST_DEPTH: usize = 4;
const MOST_STAGES: usize = 1024;

/// The plugin that a stage or a step comes from.
pub struct Owner {
    pub flags: StageSettings,
    pub is_pipeline: bool,
    pub is_unsandboxed: bool,
    /// What sets the names of its stages apart.
    pub prefix: String,
    /// Those of `apply`. The job's own plugin has those of `-D`.
    pub parameters: Option<Vec<(String, String)>>,
    pub defaults: Vec<(String, String)>,
    /// The table that it is applied to, and the column that its first field of text is to read.
    pub column: Option<(usize, String)>,
}

pub struct Expanded {
    pub graph: Graph,
    pub stage_owners: Vec<Arc<Owner>>,
    pub step_owners: Vec<Arc<Owner>>,
}

impl Owner {
    pub fn name(&self) -> String {
        self.flags.plugin.name()
    }
}

impl Expanded {
    /// The stage whose pairs an edge carries, after any loop.
    pub fn maker(&self, edge: &Edge) -> Option<usize> {
        let edge = if let Edge::Loop { index } = edge { &self.graph.loops.get(*index)?.next } else { edge };
        let Edge::Stage { stage, .. } = edge else { return None };
        self.graph.stages.iter().position(|other| other.name == *stage)
    }

    /// The table that a stage reads, at least in its first round.
    pub fn table_read_by(&self, stage: usize, read: usize) -> Option<usize> {
        let edge = match &self.graph.stages[stage].reads[read] {
            edge @ Edge::Loop { index } if self.maker(edge)? >= stage => &self.graph.loops[*index].start,
            edge => edge,
        };
        if let Edge::Table { table } = edge { Some(*table) } else { None }
    }
}

pub fn expand(flags: &StageSettings, settings: &Settings, loader: &mut Loader) -> Result<Expanded> {
    let pipeline = loader.load(&flags.plugin)?.pipeline.clone();
    let owner = Arc::new(Owner {
        flags: flags.clone(),
        is_pipeline: pipeline.is_some(),
        is_unsandboxed: settings.unsandboxed && is_script(&flags.plugin),
        prefix: String::new(),
        parameters: None,
        defaults: pipeline.iter().flat_map(|graph| graph.defaults.clone()).collect(),
        column: None,
    });
    let mut graph = pipeline.unwrap_or_else(|| flags::single_stage(flags.plugin.name()));
    if flags::is_repeated(flags) {
        flags::repeat(&mut graph, flags)?;
    }
    if graph.steps.is_empty() {
        return Ok(Expanded {
            stage_owners: vec![owner; graph.stages.len()],
            step_owners: Vec::new(),
            graph,
        });
    }
    let main_format =
        graph.outputs.iter().find(|output| output.name.is_empty()).and_then(|output| output.format.clone());
    let mut all = Expanded { graph: Graph::default(), stage_owners: Vec::new(), step_owners: Vec::new() };
    let copier =
        Copier { graph: &graph, owner, inputs: Vec::new(), tables: Vec::new(), loops: Vec::new(), depth: 0 };
    let main = copier.copy(&mut all, settings, loader)?;
    all.graph.outputs.extend(main.map(|dataset| Output {
        name: String::new(),
        dataset,
        format: main_format,
    }));
    Ok(all)
}

fn path_of(code: &Code) -> Option<&Path> {
    match code {
        Code::File(path) | Code::WithPythonPath(path, _) | Code::Sandboxed(path) => Some(path),
        Code::Streaming(_) | Code::Steps(_) => None,
    }
}

fn is_script(code: &Code) -> bool {
    path_of(code).is_some_and(Script::is_named_by)
}

/// Copies one plugin's graph.
struct Copier<'c> {
    graph: &'c Graph,
    owner: Arc<Owner>,
    /// The tables that stand for its inputs, if it is applied.
    inputs: Vec<(String, usize)>,
    /// The new place of each of its steps and loops so far.
    tables: Vec<usize>,
    loops: Vec<usize>,
    depth: usize,
}

impl Copier<'_> {
    /// Returns its main output. A stage comes after the steps that it reads, which may bring stages of their own.
    fn copy(mut self, all: &mut Expanded, settings: &Settings, loader: &mut Loader) -> Result<Option<Edge>> {
        let graph = self.graph;
        for (index, stage) in graph.stages.iter().enumerate() {
            let begun = graph.loops.get(self.loops.len()).filter(|around| around.first == stage.name);
            // Nothing may come between the stages of a loop.
            let last = begun
                .and_then(|around| graph.stages.iter().position(|other| other.name == around.last))
                .unwrap_or(index);
            let reads = graph.stages[index..=last.max(index)].iter().flat_map(|stage| &stage.reads);
            let tables = reads
                .chain(begun.map(|around| &around.start))
                .filter_map(|edge| if let Edge::Table { table } = edge { Some(table + 1) } else { None });
            self.copy_steps(tables.max().unwrap_or(0), all, settings, loader)?;
            if let Some(around) = begun {
                self.loops.push(all.graph.loops.len());
                let (start, next) = (self.edge(&around.start)?, self.edge(&around.next)?);
                all.graph.loops.push(Loop {
                    first: self.name(&around.first),
                    last: self.name(&around.last),
                    start,
                    next,
                    ..around.clone()
                });
            }
            let reads = stage.reads.iter().map(|edge| self.edge(edge)).collect::<Result<_>>()?;
            let files = stage.files.iter().map(|file| self.side_data(file)).collect::<Result<_>>()?;
            all.graph.stages.push(Stage { name: self.name(&stage.name), reads, files, ..stage.clone() });
            all.stage_owners.push(self.owner.clone());
        }
        self.copy_steps(graph.steps.len(), all, settings, loader)?;
        let mut main = None;
        for Output { name, dataset, format } in &graph.outputs {
            let dataset = self.edge(dataset)?;
            if name.is_empty() && main.is_none() {
                main = Some(dataset);
                continue;
            }
            // A plugin that is applied twice has its other outputs twice.
            let is_free =
                |name: &String| self.depth == 0 || all.graph.outputs.iter().all(|other| other.name != *name);
            let name = std::iter::once(name.clone())
                .chain((2..).map(|number| format!("{name}-{number}")))
                .find(is_free);
            all.graph.outputs.push(Output {
                name: name.unwrap_or_default(),
                dataset,
                format: format.clone(),
            });
        }
        Ok(main)
    }

    fn name(&self, stage: &str) -> String {
        format!("{}{stage}", self.owner.prefix)
    }

    fn edge(&self, edge: &Edge) -> Result<Edge> {
        let out_of_turn = || {
            error!(Plugin, "the pipeline of {} uses a table or a loop before that is made", self.owner.name())
        };
        Ok(match edge {
            Edge::Input { input } => match self.inputs.iter().find(|(name, _)| name == input) {
                Some(&(_, table)) => Edge::Table { table },
                None if self.depth == 0 => edge.clone(),
                None => fail!(
                    Plugin,
                    "{} uses the input `{}`, which it was not given",
                    self.owner.name(),
                    excerpt(input)
                ),
            },
            Edge::Stage { stage, output } => Edge::Stage { stage: self.name(stage), output: output.clone() },
            Edge::Loop { index } => Edge::Loop { index: *self.loops.get(*index).ok_or_else(out_of_turn)? },
            Edge::Table { table } => Edge::Table { table: *self.tables.get(*table).ok_or_else(out_of_turn)? },
        })
    }

    fn side_data(&self, file: &SideData) -> Result<SideData> {
        Ok(match file.clone() {
            SideData::Dataset { name, dataset } => SideData::Dataset { name, dataset: self.edge(&dataset)? },
            SideData::Counter { name, stage, counter } => {
                SideData::Counter { name, stage: self.name(&stage), counter }
            }
        })
    }

    /// Copies those of the first `count` steps that are not yet copied.
    fn copy_steps(
        &mut self,
        count: usize,
        all: &mut Expanded,
        settings: &Settings,
        loader: &mut Loader,
    ) -> Result<()> {
        for step in self.graph.steps.iter().take(count).skip(self.tables.len()) {
            let from: Vec<usize> = step.from.iter().map(|&from| self.tables[from]).collect();
            let step = match step.operation.clone() {
                Operation::Read { dataset, types, sample } => {
                    Step { from, operation: Operation::Read { dataset: self.edge(&dataset)?, types, sample } }
                }
                Operation::Apply { plugin, parameters, inputs } => {
                    let applied = self.apply(
                        &plugin,
                        parameters,
                        inputs.into_iter().zip(from[1..].to_vec()).collect(),
                        from[0],
                        (all, settings, loader),
                    );
                    let dataset = applied.map_err(|error| {
                        error.note(format_args!(
                            "in the step `{}` of {}",
                            step.operation.label(),
                            self.owner.name()
                        ))
                    })?;
                    Step {
                        from: Vec::new(),
                        operation: Operation::Read { dataset, types: Vec::new(), sample: None },
                    }
                }
                operation => Step { from, operation },
            };
            if all.graph.steps.len() == MOST_STEPS || all.graph.stages.len() > MOST_STAGES {
                fail!(
                    Limit,
                    "with the plugins that it applies, a job may have {MOST_STEPS} steps and {MOST_STAGES} stages"
                );
            }
            self.tables.push(all.graph.steps.len());
            all.graph.steps.push(step);
            all.step_owners.push(self.owner.clone());
        }
        Ok(())
    }

    /// Copies the graph of the plugin `name`, which reads `table` and the other `inputs`, and returns its output.
    fn apply(
        &self,
        name: &str,
        mut parameters: Vec<(String, String)>,
        mut inputs: Vec<(String, usize)>,
        table: usize,
        (all, settings, loader): (&mut Expanded, &Settings, &mut Loader),
    ) -> Result<Edge> {
        if self.depth == MOST_DEPTH {
            fail!(Limit, "plugins may apply each other {MOST_DEPTH} deep");
        }
        let code = Code::Sandboxed(self.locate(name, settings)?);
        let plugin = loader.load(&code)?;
        let graph = plugin.pipeline.clone().unwrap_or_else(|| flags::single_stage("roles".into()));
        let names = graph.input_names();
        if let Some((unknown, _)) = inputs.iter().find(|(given, _)| !names.contains(&given.as_str())) {
            fail!(
                Call,
                "it has no input `{}`; {}",
                excerpt(unknown),
                nearest(unknown, names.iter().copied())
            );
        }
        match names.iter().filter(|name| inputs.iter().all(|(given, _)| given != **name)).collect::<Vec<_>>()
            [..]
        {
            [&only]
                if plugin
                    .roles
                    .iter()
                    .all(|role| role.stage.is_some() || role.description.inputs.len() <= 1) =>
            {
                inputs.push((only.into(), table))
            }
            _ => fail!(
                Call,
                "give it a table for each of its inputs but one: {}",
                excerpt(names.join(", ").trim_matches([',', ' ']))
            ),
        }
        let column =
            parameters.iter().position(|(name, _)| name == "column" && !has_parameter(&plugin, name));
        let column = column.map(|place| (table, parameters.remove(place).1));
        let is_unknown =
            |(given, _): &&(String, String)| !has_parameter(&plugin, given) && graph.steps.is_empty();
        if let Some((unknown, _)) = parameters.iter().find(is_unknown) {
            let known = plugin
                .roles
                .iter()
                .flat_map(|role| &role.description.parameters)
                .map(|parameter| parameter.name.as_str());
            let known: std::collections::BTreeSet<&str> = known.chain(["column"]).collect();
            fail!(Call, "it has no parameter `{}`; {}", excerpt(unknown), nearest(unknown, known));
        }
        let stem = excerpt(Path::new(name).file_stem().unwrap_or_default().as_encoded_bytes());
        let is_free = |prefix: &String| all.graph.stages.iter().all(|stage| !stage.name.starts_with(prefix));
        let prefix = std::iter::once(format!("{stem}/"))
            .chain((2..).map(|number| format!("{stem}-{number}/")))
            .find(is_free);
        let owner = Owner {
            flags: StageSettings { reducers: self.owner.flags.reducers, ..StageSettings::new(code) },
            is_pipeline: plugin.pipeline.is_some(),
            is_unsandboxed: false,
            prefix: prefix.unwrap_or_default(),
            parameters: Some(parameters),
            defaults: graph.defaults.clone(),
            column,
        };
        let copier = Copier {
            graph: &graph,
            owner: owner.into(),
            inputs,
            tables: Vec::new(),
            loops: Vec::new(),
            depth: self.depth + 1,
        };
        copier.copy(all, settings, loader)?.ok_or_else(|| error!(Call, "it has no main output"))
    }

    /// A sandboxed job must not learn what files there are, so it can name only those that it was meant to have.
    fn locate(&self, name: &str, settings: &Settings) -> Result<PathBuf> {
        if let Some((_, path)) = settings.files.iter().rfind(|(given, _)| given == name) {
            return Ok(path.clone());
        }
        let standard = standard::all();
        if let Some(path) = standard.get(name) {
            return Ok(path.clone());
        }
        let own = path_of(&self.owner.flags.plugin).unwrap_or(Path::new(""));
        let beside = if own.is_dir() { own } else { own.parent().unwrap_or(own) }.join(name);
        let is_plain = !name.contains(['/', '\0'])
            && !name.starts_with('.')
            && (name.ends_with(".wasm") || name.ends_with(".py"));
        if is_plain && beside.symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Ok(beside);
        } else if self.owner.is_unsandboxed && Path::new(name).exists() {
            return Ok(name.into());
        }
        fail!(
            Call,
            "`{}` is no standard plugin, no .wasm or .py beside the job, and no name of --file NAME=PATH; {}",
            excerpt(name),
            nearest(&excerpt(name), standard.keys().map(String::as_str))
        )
    }
}

fn has_parameter(plugin: &Plugin, name: &str) -> bool {
    plugin.roles.iter().flat_map(|role| &role.description.parameters).any(|parameter| parameter.name == name)
}
