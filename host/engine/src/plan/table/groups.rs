//! Binds the steps that group or order the rows of one table.

use std::collections::BTreeSet;

use arrow::datatypes::{DataType, Field};

use super::bind::{Binder, Table};
use super::node::Operator;
use super::program::Action;
use mrhost_base::error::{Result, excerpt, fail};
use mrhost_guests::guest::steps::{Function, Value};
use mrhost_tables::Column;
use mrhost_tables::aggregate::{Aggregate, Aggregation, Kind as Folded};
use mrhost_tables::expression::{Part, aggregate_calls, direction, result_name};
use mrhost_tables::join::Kind;
use mrhost_tables::order::{Order, Term};

const MOST_AGGREGATES: usize = 4096;

/// Its payload is settled once it is known what later steps need.
fn order(group: Option<Vec<Column>>, terms: Vec<Term>, most: Option<u64>) -> Order {
    Order { group, terms, most, columns: Vec::new() }
}

fn ascending(column: Column) -> Vec<Term> {
    vec![Term { column, descending: false, nulls_first: false }]
}

impl Binder<'_> {
    fn terms(&mut self, table: &mut Table, texts: &[String]) -> Result<Vec<Term>> {
        let columns = table.columns.clone();
        let term = |text: &String| {
            let (name, descending) =
                text.strip_suffix(" desc").map_or((&text[..], false), |name| (name, true));
            if let Some(column) = columns.iter().find(|column| column.name() == name) {
                return Ok(Term { column: column.clone(), descending, nulls_first: false });
            }
            let (descending, nulls_first) = direction(text)?;
            Ok(Term {
                column: self.compute(table, text, text, Part::Term, &columns)?,
                descending,
                nulls_first,
            })
        };
        let terms: Vec<Term> = texts.iter().map(term).collect::<Result<_>>()?;
        terms.iter().try_for_each(|term| term.column.check_order())?;
        Ok(terms)
    }

    fn number(&mut self, table: &mut Table, seed: Option<u64>) -> Column {
        let column = self.column(Field::new("place", DataType::UInt64, false));
        self.narrow(table, Action::Number(column.clone(), seed), None);
        column
    }

    pub(super) fn sort(&mut self, mut table: Table, texts: &[String]) -> Result<Table> {
        if texts.is_empty() {
            fail!(Call, "name what to sort by");
        }
        let terms = self.terms(&mut table, texts)?;
        Ok(self.labelled(table, Operator::Order(order(None, terms, None))))
    }

    pub(super) fn shuffle(&mut self, mut table: Table, seed: u64) -> Table {
        let drawn = self.number(&mut table, Some(seed));
        self.labelled(table, Operator::Order(order(None, ascending(drawn), None)))
    }

    /// After a sort it takes the place of that, so that each task sends only its best rows.
    pub(super) fn limit(&mut self, mut table: Table, rows: u64) -> Table {
        let before = &self.nodes.all[table.node];
        let mut terms = Vec::new();
        if let Operator::Order(Order { group: None, terms: sorted_by, .. }) = &before.operator {
            terms = sorted_by.clone();
            table.node = before.from[0];
            self.label = format!("{}, {}", before.label.as_deref().unwrap_or("in order"), self.label);
        }
        self.labelled(table, Operator::Order(order(Some(Vec::new()), terms, Some(rows))))
    }

    pub(super) fn top(
        &mut self,
        mut table: Table,
        keys: &[String],
        rows: u64,
        texts: &[String],
    ) -> Result<Table> {
        let order = order(Some(table.find_all(keys)?), self.terms(&mut table, texts)?, Some(rows));
        Ok(self.labelled(table, Operator::Order(order)))
    }

    pub(super) fn distinct(&mut self, mut table: Table, names: &[String]) -> Result<Table> {
        if names.is_empty() {
            self.use_whole_rows(&table);
        }
        let group = if names.is_empty() { table.columns.clone() } else { table.find_all(names)? };
        let place = self.number(&mut table, None);
        let firsts = self.labelled(table, Operator::Order(order(Some(group), Vec::new(), Some(1))));
        self.label.push_str(": back in order");
        Ok(self.labelled(firsts, Operator::Order(order(None, ascending(place), None))))
    }

    pub(super) fn map_groups(
        &mut self,
        mut table: Table,
        keys: &[String],
        texts: &[String],
        function: &Function,
    ) -> Result<Table> {
        let order = order(Some(table.find_all(keys)?), self.terms(&mut table, texts)?, None);
        self.call_for_groups(table, order, function, None)
    }

    pub(super) fn aggregate(
        &mut self,
        table: Table,
        keys: &[String],
        values: &[(String, Value)],
    ) -> Result<Table> {
        let keys = table.find_all(keys)?;
        let mut rows = table.clone();
        let mut aggregates = Vec::new();
        let mut scopes = Vec::new();
        for (name, value) in values {
            let Value::Sql(text) = value else { continue };
            let mut scope = Vec::new();
            for (call, found) in aggregate_calls(text)?.into_iter().enumerate() {
                let parts = (0..found.argument_count()).map(|argument| Part::Argument { call, argument });
                let arguments: Vec<Column> = parts
                    .map(|part| self.compute(&mut rows, name, text, part, &table.columns))
                    .collect::<Result<_>>()?;
                if !matches!(
                    found.kind,
                    Folded::Count | Folded::CountDistinct | Folded::First | Folded::Last | Folded::List
                ) {
                    arguments.iter().try_for_each(Column::check_order)?;
                }
                let field = found
                    .kind
                    .result(&found.name, &arguments)
                    .map_err(|error| error.within(format_args!("in `{}`", excerpt(text))))?;
                let result = self.column(field.with_name(name));
                scope.push(result.named(&result_name(call)));
                aggregates.push(Aggregate { kind: found.kind, arguments, result });
            }
            if aggregates.len() > MOST_AGGREGATES {
                fail!(Limit, "a step may have {MOST_AGGREGATES} aggregates");
            }
            scopes.push([scope, keys.clone()].concat());
        }
        let has_sql = !scopes.is_empty();
        let mut grouped =
            self.labelled(rows, Operator::Aggregate(Aggregation { keys: keys.clone(), aggregates }));
        grouped.columns = keys.clone();
        grouped.open = BTreeSet::new();

        let mut scopes = scopes.into_iter();
        for (name, value) in values {
            let column = match value {
                Value::Sql(text) => self
                    .compute(&mut grouped, name, text, Part::Results, &scopes.next().unwrap_or_default())
                    .map_err(|error| {
                        error.note("a column that is no key can stand only inside an aggregate")
                    })?,
                // An accumulator of the job's own folds in a shuffle of its own, which makes the same groups.
                Value::Function(function) => {
                    let mut folded = self.call_for_groups(
                        table.clone(),
                        order(Some(keys.clone()), vec![], None),
                        function,
                        Some(name),
                    )?;
                    if !has_sql && values.len() == 1 && !keys.is_empty() {
                        return Ok(folded);
                    }
                    let pairs: Vec<[Column; 2]> = keys.iter().map(|key| [key.clone(), key.clone()]).collect();
                    (grouped, folded.columns) =
                        self.match_rows(grouped, folded.clone(), &pairs, Kind::Left, true)?;
                    folded.columns.remove(keys.len())
                }
            };
            grouped.columns.push(column);
        }
        Ok(grouped)
    }
}
