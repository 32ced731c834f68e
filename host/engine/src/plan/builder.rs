//! Adds the graph of one plugin to a plan. An edge can only point back, so there is no cycle.

use std::ops::RangeInclusive;

use super::expand::{Expanded, Owner, expand};
use super::graph::{Edge, Loop, Output, Plan, Read, Side};
use super::parameters::Parameters;
use super::roles::{self, Chosen};
use super::settings::{MOST_REDUCERS, StageSettings};
use super::stage::Stage;
use super::table::{self, Known, Sampling};
use super::tables::Tables;
use super::{flags, inputs};
use mrhost_base::error::{Error, Result, error, excerpt, fail};
use mrhost_base::types::Pair;
use mrhost_formats::output::check_name;
use mrhost_guests::guest::MapperInput;
use mrhost_guests::guest::graph::{self, Graph, SideData};
use mrhost_guests::plugin::Loader;

pub(super) struct Builder<'b> {
    pub plan: &'b mut Plan,
    pub expanded: &'b Expanded,
    graph: &'b Graph,
    pub flags: &'b StageSettings,
    /// The plan's index of each of the graph's stages so far, and of its first loop.
    placed: Vec<usize>,
    first_loop: usize,
    /// The stages of each loop, by their indexes in the graph.
    pub loop_ranges: Vec<RangeInclusive<usize>>,
    /// The output of the plugin before, which stands in for the input.
    pub before: Option<Edge>,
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
    let expanded = expand(flags, &plan.settings, loader)?;
    let mut known = Known::default();
    if loader.load(&flags.plugin)?.pipeline.is_some() {
        Builder::new(plan, &expanded, flags, before.clone()).check_pipeline_flags()?;
    }
    if !expanded.graph.steps.is_empty() {
        table::find_files(plan, &loader.control)?;
    }
    // Each function that declares no type first needs a plan that ends with it.
    loop {
        let mut trial = plan.clone();
        let builder = Builder::new(&mut trial, &expanded, flags, before.clone());
        let Some(sampling) = builder.add_all(loader, parameters, &mut known)? else {
            *plan = trial;
            return Ok(());
        };
        sampling.run(trial, loader, &mut known)?;
    }
}

impl<'b> Builder<'b> {
    fn new(
        plan: &'b mut Plan,
        expanded: &'b Expanded,
        flags: &'b StageSettings,
        before: Option<Edge>,
    ) -> Self {
        Self {
            first_loop: plan.loops.len(),
            plan,
            expanded,
            graph: &expanded.graph,
            flags,
            placed: Vec::new(),
            loop_ranges: Vec::new(),
            before,
            known_inputs: Vec::new(),
        }
    }

    /// Adds the graph, or else what it takes to find the type of the function that is returned.
    fn add_all(
        mut self,
        loader: &mut Loader,
        parameters: &mut Parameters,
        known: &mut Known,
    ) -> Result<Option<Sampling>> {
        self.find_loops()?;
        let mut stages = Vec::new();
        for index in 0..self.graph.stages.len() {
            stages.push(self.choose_roles(index, &stages, loader, parameters)?);
        }
        let mut tables = Tables::bind(&self, &stages, &loader.control, parameters, known)?;
        for (index, stage) in stages.into_iter().enumerate().take(tables.stage_count) {
            // Nothing may come between the stages of a loop.
            let last = self
                .loop_ranges
                .iter()
                .find(|range| range.contains(&index))
                .map_or(index, |range| *range.end());
            (index..=last).try_for_each(|reader| tables.make_for_stage(reader, &mut self))?;
            self.add_stage(index, stage, &tables)?;
        }
        self.add_loops()?;
        if tables.sampling.is_some() {
            self.plan.outputs.clear();
        } else {
            self.add_outputs()?;
        }
        tables.add_outputs(&mut self)?;
        Ok(tables.sampling)
    }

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
    fn stage_settings(&self, declared: &graph::Stage, owner: &Owner) -> Result<StageSettings> {
        let flags = &owner.flags;
        if !owner.is_pipeline {
            return Ok(flags.clone());
        }
        let most = self.plan.settings.limits.max_reducers.min(MOST_REDUCERS);
        if let Some(count) = declared.reducers.filter(|count| *count > most) {
            let name = &declared.name;
            fail!(Limit, "stage `{name}` asks for {count} reducers, more than {most}; see --max-reducers");
        }
        let main = graph::Edge::Stage { stage: declared.name.clone(), output: String::new() };
        let is_last =
            self.graph.outputs.iter().any(|output| output.name.is_empty() && output.dataset == main);
        let total_order = declared.total_order || (flags.total_order && is_last);
        let shuffles = declared.reducer || declared.combiner || declared.partitioner || total_order;
        let reducers = declared.reducers.or(if shuffles { flags.reducers } else { Some(0) });
        Ok(StageSettings { reducers, total_order, ..flags.clone() })
    }

    /// `earlier` are the stages before it.
    fn choose_roles(
        &self,
        index: usize,
        earlier: &[Stage<Chosen>],
        loader: &mut Loader,
        parameters: &mut Parameters,
    ) -> Result<Stage<Chosen>> {
        let (declared, owner) = (&self.graph.stages[index], &self.expanded.stage_owners[index]);
        let name = owner.is_pipeline.then(|| &declared.name[owner.prefix.len()..]);
        let mut applied = owner.parameters.clone().map(Parameters::new);
        let incoming = self.pairs_of(&declared.reads[0], earlier);
        let settings = self.stage_settings(declared, owner)?;
        let mut stage =
            roles::stage(&settings, name, incoming, loader, applied.as_mut().unwrap_or(parameters))?;
        if applied.is_some() {
            stage.name = declared.name.clone();
            stage.is_of_pipeline = true;
        }
        Ok(stage)
    }

    /// The types of what a stage first gets by `edge`, if one of the `earlier` ones or the plugin before has made it.
    fn pairs_of<'p>(&'p self, edge: &graph::Edge, earlier: &'p [Stage<Chosen>]) -> Option<&'p Pair> {
        match self.at_start(edge, earlier.len()) {
            graph::Edge::Input { .. } => Some(self.plan.shape(self.before.as_ref()?)?.schema),
            edge => Some(&earlier.get(self.expanded.maker(edge)?)?.output),
        }
    }

    fn add_stage(&mut self, index: usize, mut stage: Stage<Chosen>, tables: &Tables) -> Result<()> {
        stage.reads = self.reads(index, &stage, tables)?;
        let files = &self.graph.stages[index].files;
        stage.side = files.iter().map(|file| self.side_file(file, index)).collect::<Result<_>>()?;
        self.placed.push(self.plan.stages.len());
        self.plan.stages.push(stage.with_roles(|chosen| Ok(chosen.name.clone()))?);
        Ok(())
    }

    fn reads(&mut self, index: usize, stage: &Stage<Chosen>, tables: &Tables) -> Result<Vec<Read>> {
        let edges = &self.graph.stages[index].reads;
        let declared = inputs::declared(stage, edges.len());
        if !stage.is_of_pipeline {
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
            let input = match self.at_start(edge, index) {
                graph::Edge::Input { input } if self.before.is_none() => {
                    Some(self.add_input(input.clone(), stage, &declared[mapper])?)
                }
                graph::Edge::Table { .. } => tables.dataset_for(index, mapper),
                _ => None,
            };
            let edge = self.edge(edge, index, input.as_ref().or(self.before.as_ref()))?;
            reads.push(inputs::read(self.plan, edge, mapper, &declared));
        }
        Ok(reads)
    }

    /// What stage `reader` gets by `edge` in its first round.
    fn at_start<'e>(&self, edge: &'e graph::Edge, reader: usize) -> &'e graph::Edge
    where
        'b: 'e,
    {
        match edge {
            graph::Edge::Loop { index }
                if self.loop_ranges.get(*index).is_some_and(|range| range.contains(&reader)) =>
            {
                &self.graph.loops[*index].start
            }
            _ => edge,
        }
    }

    fn add_input(&mut self, name: String, stage: &Stage<Chosen>, declared: &MapperInput) -> Result<Edge> {
        let mut known = self.known_inputs.iter();
        if let Some((.., edge)) = known.find(|(other, alike, _)| *other == name && alike.reads_like(declared))
        {
            return Ok(edge.clone());
        }
        let paths = self.plan.settings.paths_of(&name, self.graph.input_names().len() == 1);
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
            graph::Edge::Table { .. } => {
                input.cloned().ok_or_else(|| self.invalid("only a mapper or an output can take a table"))
            }
            graph::Edge::Stage { stage, output } => {
                check_name(output).map_err(|why| self.invalid(why))?;
                let stage = self.placed[self.earlier_stage(stage, reader)?];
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

    /// What a table reads by `edge`, once the stages so far have run.
    pub fn dataset(&self, edge: &graph::Edge) -> Result<Edge> {
        match self.edge(edge, self.placed.len(), self.before.as_ref())? {
            Edge::Loop { .. } => Err(self.invalid("a table cannot be made inside a loop of stages")),
            edge => Ok(edge),
        }
    }

    fn side_file(&self, file: &SideData, reader: usize) -> Result<(String, Side)> {
        match file {
            SideData::Counter { name, stage, counter } => {
                let stage = self.placed[self.earlier_stage(stage, reader)?];
                Ok((name.clone(), Side::Counter { stage, name: counter.clone() }))
            }
            SideData::Dataset { name, dataset } => {
                Ok((name.clone(), Side::Dataset(self.edge(dataset, reader, None)?)))
            }
        }
    }

    fn add_loops(&mut self) -> Result<()> {
        for (declared, range) in self
            .graph
            .loops
            .iter()
            .zip(&self.loop_ranges)
            .filter(|(_, range)| *range.end() < self.placed.len())
        {
            self.plan.loops.push(Loop {
                stages: self.placed[*range.start()]..=self.placed[*range.end()],
                next: self.edge(&declared.next, range.end() + 1, None)?,
                rounds: declared.most_rounds,
                until_zero: declared.until_zero.clone(),
                is_from_flags: flags::is_repeated(self.flags),
            });
        }
        Ok(())
    }

    fn add_outputs(&mut self) -> Result<()> {
        for graph::Output { name, dataset, .. } in &self.graph.outputs {
            check_name(name).map_err(|why| self.invalid(why))?;
            if matches!(dataset, graph::Edge::Table { .. }) {
                continue;
            }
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
