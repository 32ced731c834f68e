//! Adds the graph of one plugin to a plan. An edge can only point back, so there is no cycle.

use std::ops::RangeInclusive;

use super::graph::{Edge, Loop, Output, Plan, Read, Side};
use super::parameters::Parameters;
use super::roles::{self, Chosen};
use super::settings::{InputPath, MOST_REDUCERS, StageSettings};
use super::stage::Stage;
use super::{flags, inputs};
use mrhost_base::error::{Error, Result, error, excerpt, fail};
use mrhost_formats::output::check_name;
use mrhost_guests::guest::MapperInput;
use mrhost_guests::guest::graph::{self, Graph, SideData};
use mrhost_guests::plugin::Loader;

struct Builder<'b> {
    plan: &'b mut Plan,
    graph: &'b Graph,
    flags: &'b StageSettings,
    is_pipeline: bool,
    /// The plan's indexes of the graph's first stage and first loop.
    first_stage: usize,
    first_loop: usize,
    /// The stages of each loop, by their indexes in the graph.
    loop_ranges: Vec<RangeInclusive<usize>>,
    /// The output of the plugin before, which stands in for the input.
    before: Option<Edge>,
    /// Each input as some mapper reads it. Mappers that read it alike share it, so that it is parsed once.
    known_inputs: Vec<(String, MapperInput, Edge)>,
}

pub fn add(
    plan: &mut Plan,
    flags: &StageSettings,
    before: Option<Edge>,
    loader: &mut Loader,
    parameters: &mut Parameters,
) -> Result<()> {
    let pipeline = loader.load(&flags.plugin)?.pipeline.clone();
    let is_pipeline = pipeline.is_some();
    let mut graph = pipeline.unwrap_or_else(|| flags::single_stage(flags.plugin.name()));
    if flags::is_repeated(flags) {
        flags::repeat(&mut graph, flags)?;
    }
    let mut builder = Builder {
        first_stage: plan.stages.len(),
        first_loop: plan.loops.len(),
        plan,
        graph: &graph,
        flags,
        is_pipeline,
        loop_ranges: Vec::new(),
        before,
        known_inputs: Vec::new(),
    };
    if is_pipeline {
        builder.check_pipeline_flags()?;
    }
    builder.find_loops()?;
    for index in 0..graph.stages.len() {
        builder.add_stage(index, loader, parameters)?;
    }
    builder.add_loops()?;
    builder.add_outputs()
}

impl Builder<'_> {
    fn invalid(&self, why: impl std::fmt::Display) -> Error {
        error!(Plugin, "the pipeline of {} is not valid: {why}", self.flags.plugin.name())
    }

    fn check_pipeline_flags(&self) -> Result<()> {
        let plugin = self.flags.plugin.name();
        if let Some((kind, _)) = self.flags.roles.first() {
            fail!(Call, "{plugin} is a pipeline, so --{} cannot say which stage it means", kind.name());
        }
        if self.flags.reducers == Some(0) {
            fail!(Call, "{plugin} is a pipeline, which -r 0 cannot make map-only");
        }
        self.check_input_names(&self.graph.input_names())
    }

    fn check_input_names(&self, names: &[&str]) -> Result<()> {
        let plugin = self.flags.plugin.name();
        match self.before {
            None => inputs::check_names(self.plan, &plugin, names),
            Some(_) if names.len() == 1 => Ok(()),
            Some(_) => fail!(Call, "{plugin} has several inputs, so it can only be the first plugin"),
        }
    }

    /// The index in the graph of a stage that runs before stage `reader`.
    fn earlier_stage(&self, name: &str, reader: usize) -> Result<usize> {
        let index = self.graph.stages[..reader].iter().position(|stage| stage.name == name);
        index.ok_or_else(|| {
            self.invalid(format_args!("it uses stage `{}` before any of that name has run", excerpt(name)))
        })
    }

    fn find_loops(&mut self) -> Result<()> {
        let end = self.graph.stages.len();
        for (number, declared) in self.graph.loops.iter().enumerate() {
            let first = self.earlier_stage(&declared.first, end)?;
            let last = self.earlier_stage(&declared.last, end)?;
            if first > last || self.loop_ranges.last().is_some_and(|before| *before.end() >= first) {
                return Err(self.invalid("its loops must follow each other, and cannot nest"));
            }
            if matches!(declared.start, graph::Edge::Loop { index } if index >= number) {
                return Err(self.invalid("a loop starts from itself"));
            }
            match &declared.next {
                graph::Edge::Stage { stage, .. } if self.earlier_stage(stage, last + 1)? >= first => {}
                _ => return Err(self.invalid("a loop must go on with the output of one of its stages")),
            }
            self.loop_ranges.push(first..=last);
        }
        Ok(())
    }

    /// What the job's flags and the graph together say of one stage.
    fn stage_settings(&self, declared: &graph::Stage) -> Result<StageSettings> {
        if !self.is_pipeline {
            return Ok(self.flags.clone());
        }
        let most = self.plan.settings.limits.max_reducers.min(MOST_REDUCERS);
        if let Some(count) = declared.reducers.filter(|count| *count > most) {
            let name = &declared.name;
            fail!(Limit, "stage `{name}` asks for {count} reducers, more than {most}; see --max-reducers");
        }
        let main = graph::Edge::Stage { stage: declared.name.clone(), output: String::new() };
        let is_last =
            self.graph.outputs.iter().any(|output| output.name.is_empty() && output.dataset == main);
        let total_order = declared.total_order || (self.flags.total_order && is_last);
        let shuffles = declared.reducer || declared.combiner || declared.partitioner || total_order;
        let reducers = declared.reducers.or(if shuffles { self.flags.reducers } else { Some(0) });
        Ok(StageSettings { reducers, total_order, ..self.flags.clone() })
    }

    fn add_stage(&mut self, index: usize, loader: &mut Loader, parameters: &mut Parameters) -> Result<()> {
        let declared = &self.graph.stages[index];
        let name = self.is_pipeline.then_some(declared.name.as_str());
        let first_read = self.dataset(&declared.reads[0], index).ok();
        let incoming = first_read.and_then(|edge| self.plan.shape(edge.at_start()));
        let settings = self.stage_settings(declared)?;
        let mut stage =
            roles::stage(&settings, name, incoming.map(|shape| shape.schema), loader, parameters)?;
        stage.reads = self.reads(index, &stage)?;
        stage.side = declared.files.iter().map(|file| self.side_file(file, index)).collect::<Result<_>>()?;
        self.plan.stages.push(stage.with_roles(|chosen| Ok(chosen.name.clone()))?);
        Ok(())
    }

    fn reads(&mut self, index: usize, stage: &Stage<Chosen>) -> Result<Vec<Read>> {
        let edges = &self.graph.stages[index].reads;
        let declared = inputs::declared(stage, edges.len());
        if !self.is_pipeline {
            let is_chained = self.before.is_some() || flags::is_repeated(self.flags);
            if is_chained && (declared.len() > 1 || declared[0].generates.is_some()) {
                let name = &stage.name;
                fail!(
                    Call,
                    "{name} has several inputs or is a generator, so it can only be the first stage, run once"
                );
            }
            self.check_input_names(&declared.iter().map(|input| input.name.as_str()).collect::<Vec<_>>())?;
            if declared.len() > 1 {
                return inputs::read_arguments(self.plan, stage, &declared);
            }
        }
        let mut reads = Vec::new();
        for (mapper, edge) in edges.iter().enumerate() {
            let input = self.input_at_start(edge, index).filter(|_| self.before.is_none());
            let input = input.map(|name| self.add_input(name, stage, &declared[mapper])).transpose()?;
            let edge = self.edge(edge, index, input.as_ref().or(self.before.as_ref()))?;
            reads.push(inputs::read(self.plan, edge, mapper, &declared));
        }
        Ok(reads)
    }

    /// The name of the input that stage `reader` gets by `edge`, at least in its first round.
    fn input_at_start(&self, edge: &graph::Edge, reader: usize) -> Option<String> {
        match edge {
            graph::Edge::Input { input } => Some(input.clone()),
            graph::Edge::Loop { index } if self.loop_ranges.get(*index)?.contains(&reader) => {
                self.input_at_start(&self.graph.loops[*index].start, reader)
            }
            _ => None,
        }
    }

    fn add_input(&mut self, name: String, stage: &Stage<Chosen>, declared: &MapperInput) -> Result<Edge> {
        let mut known = self.known_inputs.iter();
        if let Some((.., edge)) = known.find(|(other, alike, _)| *other == name && alike.reads_like(declared))
        {
            return Ok(edge.clone());
        }
        let settings = &self.plan.settings;
        let is_only = self.graph.input_names().len() == 1;
        let is_mine = |given: &&InputPath| {
            is_only || settings.inputs[given.input].name.as_deref().unwrap_or_default() == name
        };
        let paths: Vec<InputPath> = settings.paths.iter().filter(is_mine).cloned().collect();
        let edge = inputs::add_input(self.plan, stage, declared, &paths)?;
        self.known_inputs.push((name, declared.clone(), edge.clone()));
        Ok(edge)
    }

    /// What stage `reader` gets by `edge`, if `input` stands for the graph's input.
    fn edge(&self, edge: &graph::Edge, reader: usize, input: Option<&Edge>) -> Result<Edge> {
        match edge {
            graph::Edge::Input { .. } => {
                input.cloned().ok_or_else(|| self.invalid("only a mapper can read an input"))
            }
            graph::Edge::Stage { stage, output } => {
                check_name(output).map_err(|why| self.invalid(why))?;
                let stage = self.first_stage + self.earlier_stage(stage, reader)?;
                Ok(Edge::Stage { stage, output: output.clone() })
            }
            graph::Edge::Loop { index } => match self.loop_ranges.get(*index) {
                Some(range) if range.contains(&reader) => {
                    let start = self.edge(&self.graph.loops[*index].start, *range.start(), input)?;
                    Ok(Edge::Loop { index: self.first_loop + index, start: Box::new(start) })
                }
                Some(range) if *range.end() < reader => {
                    self.edge(&self.graph.loops[*index].next, reader, None)
                }
                _ => Err(self.invalid("it uses a loop before that has begun")),
            },
        }
    }

    /// An edge that is not one of the user's inputs.
    fn dataset(&self, edge: &graph::Edge, reader: usize) -> Result<Edge> {
        self.edge(edge, reader, self.before.as_ref())
    }

    fn side_file(&self, file: &SideData, reader: usize) -> Result<(String, Side)> {
        match file {
            SideData::Counter { name, stage, counter } => {
                let stage = self.first_stage + self.earlier_stage(stage, reader)?;
                Ok((name.clone(), Side::Counter { stage, name: counter.clone() }))
            }
            SideData::Dataset { name, dataset } => {
                Ok((name.clone(), Side::Dataset(self.edge(dataset, reader, None)?)))
            }
        }
    }

    fn add_loops(&mut self) -> Result<()> {
        for (declared, range) in self.graph.loops.iter().zip(&self.loop_ranges) {
            self.plan.loops.push(Loop {
                stages: self.first_stage + range.start()..=self.first_stage + range.end(),
                next: self.edge(&declared.next, range.end() + 1, None)?,
                rounds: declared.most_rounds,
                until_zero: declared.until_zero.clone(),
                is_from_flags: flags::is_repeated(self.flags),
            });
        }
        Ok(())
    }

    fn add_outputs(&mut self) -> Result<()> {
        for graph::Output { name, dataset } in &self.graph.outputs {
            check_name(name).map_err(|why| self.invalid(why))?;
            let edge = self.edge(dataset, self.graph.stages.len(), None)?;
            let format = self.plan.maker(&edge).map(|stage| self.plan.stages[stage].output_format);
            // What a repeated pipeline sets aside in one round, the next round does not see.
            let of_every_round = flags::is_repeated(self.flags) && !name.is_empty();
            let format = format.unwrap_or_default();
            self.plan.outputs.push(Output { name: name.clone(), edge, format, of_every_round });
        }
        Ok(())
    }
}
