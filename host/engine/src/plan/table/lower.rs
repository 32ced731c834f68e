//! Packs nodes into stages. A stage stays open for further steps until it needs a second shuffle, or has two takers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bind::Binder;
use super::node::{Node, Nodes, Operator, ids};
use super::program::{Action, Branch, HeldJoin, Merged, Merging, Scan, Sink, Step, TableStage};
use super::sources::{Place, Source};
use crate::plan::stage::RoleName;
use crate::plan::{Edge, Plan, Read, Stage, inputs};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, error};
use mrhost_base::types::Type;
use mrhost_formats::input::Division;
use mrhost_guests::guest::graph;
use mrhost_tables::join::Join;
use mrhost_tables::order::Order;
use mrhost_tables::{Column, Id};

/// A union of more reads than this is made in steps.
const MOST_BRANCHES: usize = 32;

/// Finds a stage of roles in the plan.
pub type Locate<'l> = dyn Fn(&graph::Edge) -> Result<Edge> + 'l;

pub struct Lowering {
    nodes: Nodes,
    /// What each node that has been lowered is, until its last taker has had it.
    lowered: Vec<Option<Lowered>>,
    /// The datasets of the tables that outputs and mappers take, by their numbers.
    taken: BTreeMap<usize, Edge>,
    plugin: String,
    reducers: u32,
    control: Control,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each step")]
enum Lowered {
    Open(Open),
    Stored(Edge, Vec<Column>),
    Gone,
}

/// A stage that is not yet in the plan.
#[derive(Default)]
struct Open {
    /// The stages before it that end at a join. They enter the plan with it, so that nothing comes between them.
    lefts: Vec<(Vec<Draft>, HeldJoin)>,
    /// After a join, there is one, which reads that.
    drafts: Vec<Draft>,
    shuffle: Option<(Sink, Merged, Vec<Step>)>,
}

struct Draft {
    /// None for the join before it.
    read: Option<(Edge, Type)>,
    scan: Scan,
    steps: Vec<Step>,
}

impl Open {
    fn reading(edge: Edge, of: Type, scan: Scan) -> Self {
        Self { drafts: vec![Draft { read: Some((edge, of)), scan, steps: Vec::new() }], ..Self::default() }
    }

    fn push(&mut self, action: Action, keeps: BTreeSet<Id>, label: Option<String>) {
        let step = Step { action, keeps, label };
        match &mut self.shuffle {
            Some((.., steps)) => steps.push(step),
            None => self.drafts.iter_mut().for_each(|draft| draft.steps.push(step.clone())),
        }
    }
}

impl Binder<'_> {
    /// Ends the binding. Each shuffle has `reducers`, where it can have more than one.
    pub fn into_lowering(self, plugin: String, reducers: u32) -> Lowering {
        let mut nodes = self.nodes;
        nodes.optimize(self.context.plan.settings.work_dir.is_some());
        let lowered = nodes.all.iter().map(|_| None).collect();
        Lowering {
            nodes,
            lowered,
            taken: BTreeMap::new(),
            plugin,
            reducers,
            control: self.context.control.clone(),
        }
    }
}

impl Lowering {
    /// Adds the stages that make a table which is taken, unless the plan has them, and returns its dataset.
    pub fn dataset(&mut self, number: usize, plan: &mut Plan, locate: &Locate) -> Result<Edge> {
        if let Some(edge) = self.taken.get(&number) {
            return Ok(edge.clone());
        }
        let last = self.nodes.taken[number].node;
        let mut wanted = BTreeSet::from([last]);
        for index in (0..=last).rev() {
            if wanted.contains(&index) && self.lowered[index].is_none() {
                wanted.extend(&self.nodes.all[index].from);
            }
        }
        for index in wanted {
            if self.lowered[index].is_none() {
                self.lowered[index] = Some(self.lower(index, plan, locate)?);
            }
        }
        let open = self.take(last)?;
        let edge = self.close(open, self.nodes.taken[number].sink.clone(), plan);
        self.taken.insert(number, edge.clone());
        Ok(edge)
    }

    fn lower(&mut self, index: usize, plan: &mut Plan, locate: &Locate) -> Result<Lowered> {
        let from = self.nodes.all[index].from.clone();
        let operator = std::mem::replace(&mut self.nodes.all[index].operator, Operator::Union);
        let is_call = matches!(operator, Operator::Narrow(Action::Call(_)));
        let mut action = Action::Pass;
        let mut open = match operator {
            Operator::Source(source) => self.source(&source, &self.nodes.all[index], plan, locate)?,
            // These must see the same splits whatever else the stage does.
            Operator::Narrow(own @ (Action::Number(..) | Action::Sample { .. } | Action::Call(_))) => {
                action = own;
                self.take_unshuffled(from[0], plan)?
            }
            Operator::Narrow(own) => {
                action = own;
                self.take(from[0])?
            }
            Operator::Union => {
                let mut open = self.take_plain(from[0], plan)?;
                open.drafts.extend(self.take_plain(from[1], plan)?.drafts);
                open
            }
            Operator::Join(join, _) => self.join(join, &from, plan)?,
            Operator::Aggregate(own) => {
                self.shuffle(from[0], Sink::Fold(own.clone()), Merged::Aggregate(own), plan)?
            }
            Operator::Order(own) => {
                self.shuffle(from[0], Sink::Order(own.clone()), Merged::Order(own), plan)?
            }
            Operator::Groups(own, call) => {
                self.shuffle(from[0], Sink::Order(own.clone()), Merged::Groups(own, call), plan)?
            }
        };
        let node = &self.nodes.all[index];
        open.push(action, node.made(), node.label.clone());
        let mut filters = &node.filters[..];
        let mut push_filters = |open: &mut Open| {
            while let [filter, later @ ..] = filters {
                let keeps = &node.needed | &ids(later.iter().flat_map(|filter| &filter.formula.inputs));
                open.push(Action::Filter(filter.formula.clone()), keeps, filter.label.clone());
                filters = later;
            }
        };
        // A work folder keeps stages, so there what follows a function is not part of its stage.
        if is_call && plan.settings.work_dir.is_some() {
            let columns = self.nodes.columns_of(&node.made());
            open = Open::reading(
                self.close(open, Sink::Frames(columns.clone()), plan),
                Type::Bytes,
                Scan::Frames(columns),
            );
        }
        push_filters(&mut open);
        if node.takers == 1 {
            return Ok(Lowered::Open(open));
        }
        let columns = self.nodes.columns_of(&node.needed);
        Ok(Lowered::Stored(self.close(open, Sink::Frames(columns.clone()), plan), columns))
    }

    fn source(&self, source: &Source, node: &Node, plan: &mut Plan, locate: &Locate) -> Result<Open> {
        let (read, of, scan) = source.scan(&node.made());
        Ok(match &source.place {
            Place::Dataset(edge, _) => Open::reading(locate(edge)?, of, scan),
            Place::Files { .. } => Open::reading(
                source.add_input(plan, &read, of, &node.filters, &self.control)?,
                Type::Unit,
                scan,
            ),
        })
    }

    fn take(&mut self, node: usize) -> Result<Open> {
        match self.lowered[node].replace(Lowered::Gone) {
            Some(Lowered::Open(open)) => Ok(open),
            Some(Lowered::Stored(edge, columns)) => {
                self.lowered[node] = Some(Lowered::Stored(edge.clone(), columns.clone()));
                Ok(Open::reading(edge, Type::Bytes, Scan::Frames(columns)))
            }
            Some(Lowered::Gone) | None => Err(error!(System, "a table was planned out of turn")),
        }
    }

    /// A node as a dataset.
    fn store(&mut self, node: usize, plan: &mut Plan) -> Result<(Edge, Vec<Column>)> {
        if let Some(Lowered::Stored(edge, columns)) = &self.lowered[node] {
            return Ok((edge.clone(), columns.clone()));
        }
        let open = self.take(node)?;
        let columns = self.nodes.columns_of(&self.nodes.all[node].needed);
        Ok((self.close(open, Sink::Frames(columns.clone()), plan), columns))
    }

    /// A node as a stage that `fits`, which is a new one if its own does not.
    fn take_if(&mut self, node: usize, plan: &mut Plan, fits: impl Fn(&Open) -> bool) -> Result<Open> {
        if !matches!(&self.lowered[node], Some(Lowered::Open(open)) if !fits(open)) {
            return self.take(node);
        }
        let (edge, columns) = self.store(node, plan)?;
        Ok(Open::reading(edge, Type::Bytes, Scan::Frames(columns)))
    }

    fn take_unshuffled(&mut self, node: usize, plan: &mut Plan) -> Result<Open> {
        self.take_if(node, plan, |open| open.shuffle.is_none())
    }

    /// With no join either, so that it can be one of several reads.
    fn take_plain(&mut self, node: usize, plan: &mut Plan) -> Result<Open> {
        self.take_if(node, plan, |open| {
            open.shuffle.is_none() && open.lefts.is_empty() && open.drafts.len() < MOST_BRANCHES
        })
    }

    fn shuffle(&mut self, node: usize, sink: Sink, merged: Merged, plan: &mut Plan) -> Result<Open> {
        Ok(Open { shuffle: Some((sink, merged, Vec::new())), ..self.take_unshuffled(node, plan)? })
    }

    fn join(&mut self, join: Box<Join>, from: &[usize], plan: &mut Plan) -> Result<Open> {
        let (right, right_columns) = self.store(from[1], plan)?;
        let Open { mut lefts, drafts, .. } = self.take_unshuffled(from[0], plan)?;
        let scan = Scan::Joined([&join.left[..], &join.right].concat());
        lefts.push((drafts, HeldJoin { join, right, right_columns }));
        Ok(Open { lefts, drafts: vec![Draft { read: None, scan, steps: Vec::new() }], shuffle: None })
    }

    /// Adds an open stage to the plan, with its rows going to `sink`.
    fn close(&self, open: Open, sink: Sink, plan: &mut Plan) -> Edge {
        for (drafts, held) in open.lefts {
            let HeldJoin { join, right, right_columns } = held.clone();
            let columns = self.nodes.columns_of(&ids(join.left.iter().chain(&join.left_keys)));
            let left = self.add(drafts, Sink::Frames(columns.clone()), None, Some(held), plan);
            let side = |edge, columns, is_left| {
                let branch = Branch {
                    scan: Scan::Frames(columns),
                    steps: Vec::new(),
                    sink: Sink::JoinSide { join: join.clone(), is_left },
                };
                (Some((edge, Type::Bytes)), branch)
            };
            let sides = vec![side(right, right_columns, false), side(left, columns, true)];
            let merging = Merging { merged: Merged::Join(join), steps: Vec::new(), sink: Sink::Joined };
            let matched = self.add_branches(sides, Some(merging), None, plan);
            let pair = Sink::Joined.pair();
            let read = inputs::read_dataset(plan, matched, 0, pair.row(), Division::BySize);
            plan.stages.push(Stage {
                reads: vec![read],
                reducers: 1,
                ..Stage::bare("order the joined rows".into(), self.plugin.clone(), pair.clone(), pair)
            });
        }
        match open.shuffle {
            Some((before, merged, steps)) => {
                self.add(open.drafts, before, Some(Merging { merged, steps, sink }), None, plan)
            }
            None => self.add(open.drafts, sink, None, None, plan),
        }
    }

    fn add(
        &self,
        drafts: Vec<Draft>,
        sink: Sink,
        merging: Option<Merging>,
        left_of: Option<HeldJoin>,
        plan: &mut Plan,
    ) -> Edge {
        let branch = |Draft { read, scan, steps }| (read, Branch { scan, steps, sink: sink.clone() });
        self.add_branches(drafts.into_iter().map(branch).collect(), merging, left_of, plan)
    }

    fn add_branches(
        &self,
        branches: Vec<(Option<(Edge, Type)>, Branch)>,
        merging: Option<Merging>,
        left_of: Option<HeldJoin>,
        plan: &mut Plan,
    ) -> Edge {
        let (reads, branches): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        let reads: Vec<Read> =
            reads.into_iter().enumerate().map(|(branch, read)| read_for(branch, read, plan)).collect();
        let reducers = match merging.as_ref().map(|merging| &merging.merged) {
            None => 0,
            Some(Merged::Aggregate(aggregation)) if aggregation.keys.is_empty() => 1,
            Some(
                Merged::Order(Order { group: Some(keys), .. })
                | Merged::Groups(Order { group: Some(keys), .. }, _),
            ) if keys.is_empty() => 1,
            Some(_) => self.reducers,
        };
        let table = TableStage { branches, merging, left_of };
        let codes: BTreeSet<_> = table.calls().into_iter().map(|call| call.code.clone()).collect();
        let stage = Stage::bare(
            name_of(&table),
            self.plugin.clone(),
            table.branches[0].sink.pair(),
            table.last_sink().pair(),
        );
        plan.stages.push(Stage {
            reads,
            reducers,
            total_order: reducers > 1,
            functions: codes.into_iter().map(RoleName::of_functions).collect(),
            table: Some(Arc::new(table)),
            ..stage
        });
        Edge::main_output(plan.stages.len() - 1)
    }
}

/// How the frames of a map-only stage are cut depends on which way its joins went, so each of its parts is one split.
fn read_for(branch: usize, read: Option<(Edge, Type)>, plan: &mut Plan) -> Read {
    let Some((edge, of)) = read else {
        let joined = Edge::main_output(plan.stages.len() - 1);
        return inputs::read_dataset(plan, joined, branch, Sink::Joined.pair().row(), Division::WholeFiles);
    };
    let maker = plan.maker(&edge).map(|stage| &plan.stages[stage]);
    let is_whole = maker.is_some_and(|stage| stage.table.is_some() && stage.reducers == 0);
    inputs::read_dataset(
        plan,
        edge,
        branch,
        of,
        if is_whole { Division::WholeFiles } else { Division::BySize },
    )
}

/// A stage is called after its shuffle, or else after its last step.
fn name_of(table: &TableStage) -> String {
    let shuffle = table.merging.as_ref().and_then(|merging| merging.steps.first());
    let steps = shuffle.into_iter().chain(table.branches[0].steps.iter().rev());
    let label = steps.filter_map(|step| step.label.clone()).next();
    label.unwrap_or_else(|| if table.is_join() { "join by the shuffle" } else { "copy" }.into())
}
