//! Gives each declared step its columns, checks it against them, and makes nodes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use arrow::datatypes::{DataType, Field};

use super::guess::{Known, Sampling};
use super::node::{Filter, Node, Nodes, Operator};
use super::program::Action;
use super::sources::Place;
use crate::plan::expand::{Expanded, Owner};
use crate::plan::roles::Chosen;
use crate::plan::{Edge, Plan, Stage};
use mrhost_base::control::Control;
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_base::types::rest::Kind;
use mrhost_formats::view::TableKind;
use mrhost_guests::guest::steps::{Operation, Step, Value};
use mrhost_tables::expression::{Expression, Part, conjunct_count};
use mrhost_tables::{Column, find, show_type, stated_type};

/// The most columns of one table, and of all steps together.
const MOST_COLUMNS: usize = 20_000;
const MOST_CELLS: usize = 1_000_000;

/// What steps are bound against.
pub struct Context<'c> {
    pub expanded: &'c Expanded,
    /// The stages of roles, in the order of the graph.
    pub stages: &'c [Stage<Chosen>],
    /// The output of the plugin before, which stands in for the input.
    pub before: Option<&'c Edge>,
    pub plan: &'c Plan,
    pub control: &'c Control,
}

#[derive(Clone)]
pub struct Table {
    pub node: usize,
    pub columns: Vec<Column>,
    /// The sources whose every column it has, even one that their sample lacked.
    pub open: BTreeSet<usize>,
}

pub struct Binder<'b> {
    pub(super) context: Context<'b>,
    pub(super) known: &'b mut Known,
    pub(super) nodes: Nodes,
    /// One for each step so far.
    pub(super) tables: Vec<Table>,
    /// What filters have dropped, by the name of its output.
    pub(super) rejects: BTreeMap<String, Table>,
    /// Set when a function's type must be guessed. Binding then ends with that function.
    pub sampling: Option<Sampling>,
    /// The names of the parameters that expressions have used.
    pub parameters: BTreeSet<String>,
    /// Of the present step.
    pub(super) label: String,
    cells: usize,
    constants: usize,
    planning: std::time::Duration,
}

impl<'b> Binder<'b> {
    /// Binds all steps, or those up to the first function whose type is not known.
    pub fn bind(context: Context<'b>, known: &'b mut Known) -> Result<Self> {
        let steps = &context.expanded.graph.steps;
        let mut binder = Self {
            context,
            known,
            nodes: Nodes::default(),
            tables: Vec::new(),
            rejects: BTreeMap::new(),
            sampling: None,
            parameters: BTreeSet::new(),
            label: String::new(),
            cells: 0,
            constants: 0,
            planning: Default::default(),
        };
        for step in steps {
            binder.label = step.operation.label();
            match binder.step(step).and_then(|table| binder.checked(table)) {
                Ok(table) => binder.tables.push(table),
                Err(_) if binder.sampling.is_some() => break,
                Err(error) => {
                    return Err(error.note(format_args!(
                        "in the step `{}` of {}",
                        binder.label,
                        binder.owner().name()
                    )));
                }
            }
        }
        Ok(binder)
    }

    /// The plugin that declares the present step.
    pub(super) fn owner(&self) -> &'b Owner {
        &self.context.expanded.step_owners[self.tables.len()]
    }

    fn step(&mut self, step: &Step) -> Result<Table> {
        if let Operation::Read { dataset, types, sample } = &step.operation {
            return self.read(dataset, types, *sample);
        }
        let table = self.tables[step.from[0]].clone();
        match &step.operation {
            Operation::Select { columns } => {
                self.select(table, columns.iter().map(|(name, value)| (name, value.as_ref())), false)
            }
            Operation::WithColumns { columns } => {
                self.select(table, columns.iter().map(|(name, value)| (name, Some(value))), true)
            }
            Operation::Drop { names } => {
                let dropped = table.find_all(names)?;
                let is_kept = |column: &Column| dropped.iter().all(|other| other.name() != column.name());
                Ok(Table {
                    columns: table.columns.iter().filter(|column| is_kept(column)).cloned().collect(),
                    ..table
                })
            }
            Operation::Filter { condition, rejects: None } => self.filter(table, condition),
            Operation::Filter { condition, rejects: Some(name) } => {
                self.filter_with_rejects(table, condition, name)
            }
            Operation::Map { function, size } => self.map(table, function, *size),
            Operation::Explode { name } => self.explode(table, name),
            Operation::Union => self.union(table, self.tables[step.from[1]].clone()),
            Operation::Limit { rows } => Ok(self.limit(table, *rows)),
            &Operation::Sample { fraction, seed } => {
                if !(0.0..=1.0).contains(&fraction) {
                    fail!(Call, "the fraction must be from 0 to 1");
                }
                Ok(self.labelled(table, Operator::Narrow(Action::Sample { fraction, seed })))
            }
            Operation::Join { on, how } => self.join(table, self.tables[step.from[1]].clone(), on, *how),
            Operation::Aggregate { keys, columns } => self.aggregate(table, keys, columns),
            Operation::Top { keys, rows, terms } => self.top(table, keys, *rows, terms),
            Operation::MapGroups { keys, terms, function } => self.map_groups(table, keys, terms, function),
            Operation::Distinct { names } => self.distinct(table, names),
            Operation::Sort { terms } => self.sort(table, terms),
            Operation::Shuffle { seed } => Ok(self.shuffle(table, *seed)),
            Operation::Read { .. } | Operation::Apply { .. } => fail!(System, "a step was not expanded"),
        }
    }

    fn checked(&mut self, table: Table) -> Result<Table> {
        self.cells += table.columns.len();
        if table.columns.len() > MOST_COLUMNS || self.cells.max(self.nodes.columns.len()) > MOST_CELLS {
            fail!(
                Limit,
                "a table may have {MOST_COLUMNS} columns, and all steps together {MOST_CELLS}; select fewer"
            );
        }
        let mut names = BTreeSet::new();
        if let Some(twin) = table.columns.iter().find(|column| !names.insert(column.name())) {
            fail!(Call, "two columns are called `{}`", excerpt(twin.name()));
        }
        Ok(table)
    }

    pub(super) fn column(&mut self, field: impl Into<Arc<Field>>) -> Column {
        let column = Column { id: self.nodes.columns.len() as u32, field: field.into() };
        self.nodes.columns.push(column.clone());
        column
    }

    pub(super) fn add(&mut self, mut from: Vec<usize>, operator: Operator, label: Option<String>) -> usize {
        // To read some columns of Parquet again costs less than to keep those that any reader needs.
        for taken in &mut from {
            let node = &self.nodes.all[*taken];
            if let Operator::Source(source) = &node.operator
                && matches!(source.place, Place::Files { kind: TableKind::Stated, .. })
                && self.nodes.all[*taken..].iter().any(|later| later.from.contains(taken))
            {
                *taken = self.add(Vec::new(), Operator::Source(source.clone()), node.label.clone());
            }
        }
        self.nodes.all.push(Node {
            from,
            operator,
            label,
            filters: Vec::new(),
            takers: 0,
            needed: BTreeSet::new(),
            is_swapped: false,
        });
        self.nodes.all.len() - 1
    }

    /// The table after an operator that the report shows as the present step.
    pub(super) fn labelled(&mut self, table: Table, operator: Operator) -> Table {
        Table { node: self.add(vec![table.node], operator, Some(self.label.clone())), ..table }
    }

    pub(super) fn narrow(&mut self, table: &mut Table, action: Action, label: Option<String>) {
        table.node = self.add(vec![table.node], Operator::Narrow(action), label);
    }

    pub(super) fn expression(&mut self, text: &str, part: Part, columns: &[Column]) -> Result<Expression> {
        let control = self.context.control;
        let started = Instant::now();
        let given = self.owner().parameters.as_ref().unwrap_or(&self.context.plan.settings.parameters);
        let parameters = self.owner().defaults.iter().chain(given).cloned().collect();
        let expression = Expression::new(text, part, columns, &parameters, control)?;
        self.parameters.extend(expression.formula.parameters.keys().cloned());
        self.constants += expression.memory;
        self.planning += started.elapsed();
        if self.constants > Expression::MOST_CONSTANTS {
            fail!(Limit, "the constants and patterns of all expressions may take 32M");
        } else if self.planning > control.limits.timeout {
            fail!(
                Limit,
                "the expressions took more than {:?} to plan; --timeout raises that",
                control.limits.timeout
            );
        }
        Ok(expression)
    }

    /// Has `table` compute an expression of `columns`, as a column called `name` that it does not yet list.
    pub(super) fn compute(
        &mut self,
        table: &mut Table,
        name: &str,
        text: &str,
        part: Part,
        columns: &[Column],
    ) -> Result<Column> {
        let expression = self.expression(text, part, columns)?;
        if let Some(column) = expression.as_column() {
            return Ok(column.named(name));
        }
        let column = self.column(Field::new(name, stated_type(expression.data_type()), true));
        if Kind::of_column(column.field.clone()).is_none() {
            fail!(Call, "`{}` is {}, which a column cannot be", excerpt(text), show_type(&column.held()));
        }
        let label = matches!(part, Part::Whole).then(|| excerpt(format!("compute {name}")));
        self.narrow(table, Action::Compute(expression.formula, column.clone()), label);
        Ok(column)
    }

    fn value(&mut self, table: &mut Table, name: &str, value: &Value, columns: &[Column]) -> Result<Column> {
        match value {
            // A name with spaces needs no quotes where it is all the text.
            Value::Sql(text)
                if let Some(column) =
                    columns.iter().find(|column| column.name() == text && is_name(text)) =>
            {
                Ok(column.named(name))
            }
            Value::Sql(text) => self.compute(table, name, text, Part::Whole, columns),
            Value::Function(function) => self.call_for_column(table, name, function, columns),
        }
    }

    /// Each value sees the table's own columns, and those of the values before it that have new names.
    fn select<'v>(
        &mut self,
        mut table: Table,
        values: impl Iterator<Item = (&'v String, Option<&'v Value>)>,
        keeps_others: bool,
    ) -> Result<Table> {
        let mut visible = table.columns.clone();
        let mut columns = if keeps_others { visible.clone() } else { Vec::new() };
        for (name, value) in values {
            let column = match value {
                Some(value) => self.value(&mut table, name, value, &visible)?,
                None => find(&visible, name)?.clone(),
            };
            if visible.iter().all(|other| other.name() != column.name()) {
                visible.push(column.clone());
            }
            match columns.iter_mut().find(|other| keeps_others && other.name() == name) {
                Some(replaced) => *replaced = column,
                None => columns.push(column),
            }
        }
        Ok(Table { columns, open: if keeps_others { table.open } else { BTreeSet::new() }, ..table })
    }

    fn filter(&mut self, mut table: Table, condition: &Value) -> Result<Table> {
        let Value::Sql(text) = condition else {
            let verdict = self.verdict(&mut table, condition)?;
            self.filter_by(&mut table, "verdict", Part::Whole, &[verdict], Some(self.label.clone()))?;
            return Ok(table);
        };
        let count = conjunct_count(text)?;
        let columns = table.columns.clone();
        for number in 0..count {
            let label = if count == 1 {
                self.label.clone()
            } else {
                format!("{} ({} of {count})", self.label, number + 1)
            };
            self.filter_by(&mut table, text, Part::Conjunct(number), &columns, Some(label))?;
        }
        Ok(table)
    }

    fn filter_by(
        &mut self,
        table: &mut Table,
        text: &str,
        part: Part,
        columns: &[Column],
        label: Option<String>,
    ) -> Result<()> {
        let expression = self.expression(text, part, columns)?;
        check_condition(expression.data_type())?;
        if expression.cannot_fail() {
            self.narrow(table, Action::Pass, None);
            self.nodes.all[table.node].filters.push(Filter { formula: expression.formula, label });
        } else {
            self.narrow(table, Action::Filter(expression.formula), label);
        }
        Ok(())
    }

    fn verdict(&mut self, table: &mut Table, condition: &Value) -> Result<Column> {
        let verdict = self.value(table, "verdict", condition, &table.columns.clone())?;
        check_condition(&verdict.held()).map(|()| verdict)
    }

    fn filter_with_rejects(&mut self, mut table: Table, condition: &Value, name: &str) -> Result<Table> {
        let verdict = [self.verdict(&mut table, condition)?];
        let mut rejected = table.clone();
        self.filter_by(&mut table, "verdict", Part::Whole, &verdict, Some(self.label.clone()))?;
        self.filter_by(&mut rejected, "verdict is not true", Part::Whole, &verdict, None)?;
        let reason = BTreeMap::from([("reason".into(), condition.to_string())]);
        let reason = Expression::new("$reason", Part::Whole, &[], &reason, self.context.control)?.formula;
        let column = self.column(Field::new("reject_reason", DataType::Utf8, false));
        self.narrow(&mut rejected, Action::Compute(reason, column.clone()), None);
        rejected.columns.retain(|other| other.name() != column.name());
        rejected.columns.push(column);
        if let Some(earlier) = self.rejects.remove(name) {
            rejected = self.union_by_name(earlier, rejected)?;
        }
        self.rejects.insert(name.into(), rejected);
        Ok(table)
    }

    fn explode(&mut self, mut table: Table, name: &str) -> Result<Table> {
        let list = find(&table.columns, name)?.clone();
        let DataType::List(item) = list.held() else {
            fail!(
                Call,
                "`{}` is {}, not a list; `split` and `words` make one of text",
                excerpt(name),
                show_type(&list.held())
            )
        };
        let item = self.column(Field::new(list.name(), stated_type(item.data_type()), true));
        table
            .columns
            .iter_mut()
            .filter(|column| column.name() == list.name())
            .for_each(|column| *column = item.clone());
        Ok(self.labelled(table, Operator::Narrow(Action::Explode { list, item })))
    }

    /// Says that all columns of `table` are used, so that one which a sample lacked would be lost.
    pub(super) fn use_whole_rows(&mut self, table: &Table) {
        for &node in &table.open {
            if let Operator::Source(source) = &mut self.nodes.all[node].operator {
                source.is_used_whole = true;
            }
        }
    }
}

impl Table {
    pub fn find_all(&self, names: &[String]) -> Result<Vec<Column>> {
        names.iter().map(|name| find(&self.columns, name).cloned()).collect()
    }
}

/// Whether `text` is words, and so could not also be meant as arithmetic or as a number.
fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.chars().all(|character| character.is_alphanumeric() || " _".contains(character))
}

fn check_condition(of: &DataType) -> Result<()> {
    if !matches!(of, DataType::Boolean | DataType::Null) {
        fail!(Call, "a condition is true or false, and this is {}", show_type(of));
    }
    Ok(())
}
