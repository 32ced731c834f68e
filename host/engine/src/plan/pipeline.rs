//! Adds the graph that a plugin declares to a plan. An edge can only point back, so there is no cycle.

use std::ops::RangeInclusive;

use super::graph::{Data, Loop, Node, Output, Plan, Read, Side};
use super::inputs;
use super::parameters::Parameters;
use super::roles::{self, Chosen};
use super::settings::{InputPath, MOST_REDUCERS, StageSettings};
use super::stage::Stage;
use mrhost_base::error::{Error, Result, error, excerpt, fail};
use mrhost_formats::output::check_name;
use mrhost_guests::guest::description::MapperInput;
use mrhost_guests::guest::graph::{self, Edge, Graph, SideData};
use mrhost_guests::plugin::Loader;

struct Builder<'b> {
    plan: &'b mut Plan,
    graph: &'b Graph,
    plugin: String,
    /// Where the graph's first stage and first loop are in the plan.
    first_node: usize,
    first_loop: usize,
    /// The stages of each loop, by their places in the graph.
    loop_ranges: Vec<RangeInclusive<usize>>,
    /// The output of the plugin before, which stands in for the plain input.
    before: Option<Data>,
    known_inputs: Vec<KnownInput>,
}

/// An input as some mapper reads it. Mappers that read it alike share it, so that it is parsed once.
struct KnownInput {
    name: String,
    declared: MapperInput,
    data: Data,
}

pub fn add(
    plan: &mut Plan,
    graph: &Graph,
    settings: &StageSettings,
    before: Option<Data>,
    loader: &mut Loader,
    parameters: &mut Parameters,
) -> Result<()> {
    let plugin = settings.plugin.name();
    if let Some((kind, _)) = settings.roles.first() {
        fail!(Call, "{plugin} is a pipeline, so --{} cannot say which stage it means", kind.name());
    }
    let mut builder = Builder {
        first_node: plan.nodes.len(),
        first_loop: plan.loops.len(),
        plan,
        graph,
        plugin,
        loop_ranges: Vec::new(),
        before,
        known_inputs: Vec::new(),
    };
    builder.check_input_names()?;
    builder.find_loops()?;
    for node in &graph.stages {
        let settings = builder.stage_settings(node, settings)?;
        builder.add_node(node, &roles::stage(&settings, Some(&node.name), loader, parameters)?)?;
    }
    builder.add_loops()?;
    builder.add_outputs()?;
    inputs::check_columns(builder.plan)
}

impl Builder<'_> {
    fn invalid(&self, why: impl std::fmt::Display) -> Error {
        error!(Plugin, "the pipeline of {} is not valid: {why}", self.plugin)
    }

    fn input_names(&self) -> Vec<&str> {
        let reads = self.graph.stages.iter().flat_map(|node| &node.reads);
        let mut names = Vec::new();
        for edge in reads.chain(self.graph.loops.iter().map(|each| &each.start)) {
            if let Edge::Input { input } = edge
                && !names.contains(&input.as_str())
            {
                names.push(input.as_str());
            }
        }
        names
    }

    fn check_input_names(&self) -> Result<()> {
        let names = self.input_names();
        if self.before.is_none() {
            return inputs::check_names(
                self.plan,
                &self.plugin,
                &names,
                names.len() == 1 || names.contains(&""),
            );
        }
        if names.len() > 1 {
            fail!(Call, "{} has several inputs, so it can only be the first plugin", self.plugin);
        }
        Ok(())
    }

    /// The place in the graph of a stage that runs before place `reader`.
    fn earlier_stage(&self, name: &str, reader: usize) -> Result<usize> {
        let place = self.graph.stages[..reader].iter().position(|node| node.name == name);
        place.ok_or_else(|| {
            self.invalid(format_args!("it uses stage `{}` before any of that name has run", excerpt(name)))
        })
    }

    fn find_loops(&mut self) -> Result<()> {
        for declared in &self.graph.loops {
            let end = self.graph.stages.len();
            let range =
                self.earlier_stage(&declared.first, end)?..=self.earlier_stage(&declared.last, end)?;
            if range.is_empty() || self.loop_ranges.last().is_some_and(|before| before.end() >= range.start())
            {
                return Err(self.invalid("its loops must follow each other, and cannot nest"));
            }
            self.loop_ranges.push(range);
        }
        Ok(())
    }

    /// What the job's flags and the graph together say of one stage.
    fn stage_settings(&self, node: &graph::Node, flags: &StageSettings) -> Result<StageSettings> {
        let most = self.plan.settings.limits.max_reducers.min(MOST_REDUCERS);
        if let Some(count) = node.reducers.filter(|count| *count > most) {
            fail!(
                Limit,
                "stage `{}` asks for {count} reducers, more than {most}; see --max-reducers",
                node.name
            );
        }
        let main = Edge::Stage { stage: node.name.clone(), output: String::new() };
        let is_last =
            self.graph.outputs.iter().any(|output| output.name.is_empty() && output.dataset == main);
        let total_order = node.total_order || (flags.total_order && is_last);
        let shuffles = node.reducer || node.combiner || node.partitioner || total_order;
        if flags.reducers == Some(0) {
            fail!(Call, "{} is a pipeline, which -r 0 cannot make map-only", self.plugin);
        }
        Ok(StageSettings {
            reducers: node.reducers.or(if shuffles { flags.reducers } else { Some(0) }),
            total_order,
            ..flags.clone()
        })
    }

    fn add_node(&mut self, node: &graph::Node, stage: &Stage<Chosen>) -> Result<()> {
        let place = self.plan.nodes.len() - self.first_node;
        let declared = inputs::declared(stage);
        let mut reads: Vec<Read> = Vec::new();
        for (mapper, edge) in node.reads.iter().enumerate() {
            let data = match edge {
                Edge::Input { input } => self.input(input, stage, &declared[mapper])?,
                _ => self.dataset(edge, place)?,
            };
            if let Edge::Loop { index } = edge
                && let Edge::Input { input } = &self.graph.loops[*index].start
            {
                self.input(input, stage, &declared[mapper])?;
            }
            reads.push(inputs::read(self.plan, data, mapper, &declared));
        }
        let side = node.files.iter().map(|file| self.side_file(file, place)).collect::<Result<_>>()?;
        self.plan.nodes.push(Node {
            stage: stage.with_roles(|chosen| Ok(chosen.name.clone()))?,
            reads,
            side,
        });
        Ok(())
    }

    fn input(&mut self, name: &str, stage: &Stage<Chosen>, declared: &MapperInput) -> Result<Data> {
        if let Some(before) = &self.before {
            return Ok(before.clone());
        }
        let is_same = |known: &&KnownInput| known.name == name && known.declared.reads_like(declared);
        if let Some(known) = self.known_inputs.iter().find(is_same) {
            return Ok(known.data.clone());
        }
        let settings = &self.plan.settings;
        let takes_plain = name.is_empty() || self.input_names().len() == 1;
        let is_mine = |given: &&InputPath| {
            settings.inputs[given.input].name.as_ref().map_or(takes_plain, |given| given == name)
        };
        let paths: Vec<InputPath> = settings.paths.iter().filter(is_mine).cloned().collect();
        let data = inputs::add_input(self.plan, stage, declared, &paths)?;
        self.known_inputs.push(KnownInput {
            name: name.into(),
            declared: declared.clone(),
            data: data.clone(),
        });
        Ok(data)
    }

    /// The records that a stage has made by the time that the one at place `reader` runs.
    fn dataset(&self, edge: &Edge, reader: usize) -> Result<Data> {
        match edge {
            Edge::Input { .. } => Err(self.invalid("only a mapper can read an input")),
            Edge::Stage { stage, output } => {
                check_name(output).map_err(|why| self.invalid(why))?;
                Ok(Data::Stage {
                    node: self.first_node + self.earlier_stage(stage, reader)?,
                    output: output.clone(),
                })
            }
            Edge::Loop { index } => match self.loop_ranges.get(*index) {
                Some(range) if *range.start() <= reader => Ok(Data::Loop(self.first_loop + index)),
                _ => Err(self.invalid("it uses a loop before that has begun")),
            },
        }
    }

    fn side_file(&self, file: &SideData, reader: usize) -> Result<(String, Side)> {
        match file {
            SideData::Counter { name, stage, counter } => {
                let node = self.first_node + self.earlier_stage(stage, reader)?;
                Ok((name.clone(), Side::Counter { node, name: counter.clone() }))
            }
            SideData::Dataset { name, dataset } => {
                let data = self.dataset(dataset, reader)?;
                if let Edge::Loop { index } = dataset
                    && self.loop_ranges[*index].contains(&reader)
                {
                    self.dataset(&self.graph.loops[*index].start, reader)?;
                }
                Ok((name.clone(), Side::Dataset(data)))
            }
        }
    }

    fn add_loops(&mut self) -> Result<()> {
        for (index, declared) in self.graph.loops.iter().enumerate() {
            let (first, last) = self.loop_ranges[index].clone().into_inner();
            let start = match &declared.start {
                Edge::Input { input } => self.only_reading_of(input)?,
                Edge::Loop { index: other } if *other >= index => {
                    return Err(self.invalid("a loop starts from itself"));
                }
                edge => self.dataset(edge, first)?,
            };
            let nodes = self.first_node + first..=self.first_node + last;
            let next = self.dataset(&declared.next, last + 1)?;
            if !matches!(&next, Data::Stage { node, .. } if nodes.contains(node)) {
                return Err(self.invalid("a loop must go on with the output of one of its stages"));
            }
            let until_zero = Some(declared.until_zero.clone());
            self.plan.loops.push(Loop {
                nodes,
                start,
                next,
                most_rounds: declared.most_rounds,
                until_zero,
                must_settle: true,
            });
        }
        Ok(())
    }

    fn only_reading_of(&self, input: &str) -> Result<Data> {
        let readings: Vec<&KnownInput> =
            self.known_inputs.iter().filter(|known| known.name == input).collect();
        match (&self.before, &readings[..]) {
            (Some(data), _) | (None, [KnownInput { data, .. }]) => Ok(data.clone()),
            _ => Err(self.invalid("the input that a loop starts from must be read as one type")),
        }
    }

    fn add_outputs(&mut self) -> Result<()> {
        for output in &self.graph.outputs {
            check_name(&output.name).map_err(|why| self.invalid(why))?;
            let data = self.dataset(&output.dataset, self.graph.stages.len())?;
            let format = self.plan.maker(&data).map(|node| self.plan.nodes[node].stage.output_format);
            self.plan.outputs.push(Output {
                name: output.name.clone(),
                data,
                format: format.unwrap_or_default(),
            });
        }
        Ok(())
    }
}
