//! Where tables end: as the records of a mapper, or of an output.

use std::collections::{BTreeMap, BTreeSet};

use arrow::datatypes::{DataType, TimeUnit};

use super::bind::{Binder, Table};
use super::functions::check_fit;
use super::node::Taken;
use super::program::Sink;
use mrhost_base::error::{Result, error, fail};
use mrhost_base::types::arrow::{children, declared};
use mrhost_base::types::{Field, Type};
use mrhost_formats::input::{Conversion, Input, InputOptions};
use mrhost_guests::guest::graph::Edge;
use mrhost_tables::Column;

/// The columns past so many parts travel in a rest, since a type has a limit.
const MOST_PARTS: usize = 2000;

/// For each column that a mapper names, the name of its field.
type Named = BTreeMap<String, String>;

impl Binder<'_> {
    fn table_at(&self, place: usize) -> Result<Table> {
        self.tables
            .get(place)
            .cloned()
            .ok_or_else(|| error!(Plugin, "a stage or an output takes a table that is made after it"))
    }

    fn take(&mut self, node: usize, sink: Sink) -> usize {
        self.nodes.taken.push(Taken { node, sink });
        self.nodes.taken.len() - 1
    }

    /// Has the mapper's input `read` of a stage take a table. Mappers that take it alike share that. Returns its number.
    pub fn take_for_mapper(&mut self, place: usize, stage: usize, read: usize) -> Result<usize> {
        let table = self.table_at(place)?;
        let (of, renamed) = self.wanted_by(stage, read)?;
        let is_same = |taken: &Taken| {
            let Sink::Records { columns, of: other, renamed: theirs } = &taken.sink else { return false };
            let is_listed = |own: &Column| {
                table.columns.iter().any(|column| column.id == own.id && column.name() == own.name())
            };
            taken.node == table.node
                && *other == of
                && *theirs == renamed
                && columns.len() == table.columns.len()
                && columns.iter().all(is_listed)
        };
        if let Some(number) = self.nodes.taken.iter().position(is_same) {
            return Ok(number);
        }
        let conversion = self.conversion(&table, stage, read)?;
        if of.holds_rest() {
            self.use_whole_rows(&table);
        }
        let read: BTreeSet<usize> = conversion.columns_read().collect();
        let columns = read.into_iter().map(|place| table.columns[place].clone()).collect();
        Ok(self.take(table.node, Sink::Records { columns, of, renamed }))
    }

    /// The type that a mapper takes, and the columns that its fields are read from where those have other names.
    fn wanted_by(&self, stage: usize, read: usize) -> Result<(Type, Vec<(String, String)>)> {
        let Some(mapper) = &self.context.stages[stage].mapper else {
            fail!(Plugin, "a stage that reads a table needs a mapper")
        };
        let of = mapper.role.description.inputs[read].of.clone();
        let expanded = self.context.expanded;
        let table = expanded.table_read_by(stage, read);
        let column = expanded.stage_owners[stage].column.clone().filter(|(own, _)| Some(*own) == table);
        let first = mrhost_formats::input::fields_of(&of)
            .into_iter()
            .find(|field| field.of.without_options().is_bare());
        let renamed = first.zip(column).map(|(field, (_, column))| (field.name, column));
        Ok((of, renamed.into_iter().collect()))
    }

    fn conversion(&self, table: &Table, stage: usize, read: usize) -> Result<Conversion> {
        let (of, columns) = self.wanted_by(stage, read)?;
        let input = Input::new(of, InputOptions { columns, ..InputOptions::default() }, self.context.control);
        let title = format!("the table for {}", self.context.stages[stage].title());
        let conversion = Conversion::new(
            table.columns.iter().map(|column| column.field.clone()).collect(),
            input,
            &title,
        )?;
        let fits =
            conversion.matched().try_for_each(|(field, place)| check_fit(&table.columns[place], &field.of));
        fits.map(|()| conversion).map_err(|error| error.within(title))
    }

    /// The table whose columns are in the rest of a dataset's rows.
    pub(super) fn origin_of_rest(&self, edge: &Edge) -> Result<Option<(Table, Named)>> {
        let expanded = self.context.expanded;
        let mut waiting: BTreeSet<usize> = expanded.maker(edge).into_iter().collect();
        while let Some(stage) = waiting.pop_last() {
            for (read, edge) in expanded.graph.stages[stage].reads.iter().enumerate() {
                match expanded.table_read_by(stage, read) {
                    Some(place) if self.wanted_by(stage, read)?.0.holds_rest() => {
                        let table = self.table_at(place)?;
                        let conversion = self.conversion(&table, stage, read)?;
                        let named = conversion
                            .matched()
                            .map(|(field, place)| (table.columns[place].name().into(), field.name.clone()));
                        let named = named.collect();
                        return Ok(Some((table, named)));
                    }
                    _ => waiting.extend(expanded.maker(edge).filter(|&earlier| earlier < stage)),
                }
            }
        }
        Ok(None)
    }

    /// Has an output take a table. Its format `states_types` if it is Parquet or Avro. Returns its number.
    pub fn take_for_output(&mut self, place: usize, states_types: bool) -> Result<usize> {
        self.output(self.table_at(place)?, states_types)
    }

    /// The name of each output of rejects, and its number.
    pub fn take_rejects(&mut self, states_types: bool) -> Result<Vec<(String, usize)>> {
        let rejects = std::mem::take(&mut self.rejects).into_iter();
        rejects.map(|(name, table)| Ok((name, self.output(table, states_types)?))).collect()
    }

    /// The number of the table of types that is being sampled.
    pub fn take_sample(&mut self) -> Result<Option<usize>> {
        let table = self.sampling.as_ref().map(|sampling| sampling.table.clone());
        table.map(|table| self.output(table, false)).transpose()
    }

    /// A column is a field if the contract has its type, and otherwise goes in a rest, which keeps any.
    fn output(&mut self, table: Table, states_types: bool) -> Result<usize> {
        if table.columns.is_empty() {
            fail!(Call, "the table for an output has no columns");
        }
        self.use_whole_rows(&table);
        let mut names = BTreeSet::new();
        let mut parts = 0;
        let mut fields = Vec::new();
        for column in &table.columns {
            // Only rows can show a column of a rest, and one of no known type often has none.
            let unknown = column.held().is_null().then(|| Type::Option(Type::Text.into()));
            let of =
                unknown.or_else(|| declared(&column.field).filter(|_| is_plain(&column.field, states_types)));
            parts += of.as_ref().map_or(0, Type::count_parts);
            // A row numbers the fields whose names differ only in case.
            if let Some(of) = of.filter(|_| parts <= MOST_PARTS && names.insert(column.name().to_lowercase()))
            {
                fields.push(Field::new(column.name(), of));
            }
        }
        if fields.len() < table.columns.len() {
            let name = (0..).map(|number| format!("rest {number}")).find(|name| !names.contains(name));
            fields.push(Field::new(name.unwrap_or_default(), Type::Rest));
        }
        let of = Type::Struct { name: "Row".into(), fields };
        Ok(self.take(table.node, Sink::Records { columns: table.columns, of, renamed: Vec::new() }))
    }
}

/// Whether a field of the declared type is written just as the column would be.
fn is_plain(column: &arrow::datatypes::Field, states_types: bool) -> bool {
    let is_plain_type = match mrhost_tables::held_type(column.data_type()) {
        DataType::Timestamp(unit, zone) => unit != TimeUnit::Nanosecond && (states_types || zone.is_none()),
        DataType::Date32 => true,
        // A field of the contract has its entries in the order of their keys.
        DataType::Map(..) | DataType::Decimal256(..) | DataType::Null => false,
        other => !other.is_temporal(),
    };
    let parts = children(column.data_type());
    is_plain_type
        && column.extension_type_name().is_none()
        && parts.iter().all(|part| is_plain(part, states_types))
}
