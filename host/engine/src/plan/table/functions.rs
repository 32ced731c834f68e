//! Binds the functions of a plugin: which columns each takes, and which it gives.

use std::collections::BTreeSet;

use arrow::datatypes::{DataType, Field as ArrowField};

use super::bind::{Binder, Table};
use super::node::{Operator, ids};
use super::program::{Action, Call, CallKind};
use mrhost_base::error::{Error, Result, error, excerpt, fail};
use mrhost_base::types::arrow::{JSON, declared, json_column};
use mrhost_base::types::{Field, Type};
use mrhost_guests::guest::Batches;
use mrhost_guests::guest::steps::Function;
use mrhost_tables::order::Order;
use mrhost_tables::{Column, find, show_type};

const MOST_BATCH_ROWS: u64 = 1 << 20;

impl Binder<'_> {
    /// Has `table` call a function for each row, as a column called `name` that it does not yet list.
    pub(super) fn call_for_column(
        &mut self,
        table: &mut Table,
        name: &str,
        function: &Function,
        columns: &[Column],
    ) -> Result<Column> {
        let scope = Table { columns: columns.to_vec(), ..table.clone() };
        let call = self.call(&scope, function, CallKind::Column, Some(name), None)?;
        let result = call.results[0].clone();
        self.narrow(table, Action::Call(call), Some(excerpt(format!("call {}", function.name))));
        Ok(result)
    }

    pub(super) fn map(&mut self, table: Table, function: &Function, size: Option<u64>) -> Result<Table> {
        let is_arrow = function.batches == Some(Batches::Arrow);
        if is_arrow && !self.owner().is_unsandboxed {
            fail!(
                Call,
                "`map_batches` needs pyarrow, which the sandbox cannot load; add --unsandboxed if you trust the job"
            );
        }
        let kind = match size {
            None => CallKind::Rows,
            Some(size @ 1..=MOST_BATCH_ROWS) => CallKind::Batches { size: size as usize, is_arrow },
            Some(_) => fail!(Call, "a batch has 1 to {MOST_BATCH_ROWS} rows"),
        };
        let call = self.call(&table, function, kind, None, None)?;
        let table = Table { columns: call.results.clone(), open: BTreeSet::new(), ..table };
        Ok(self.labelled(table, Operator::Narrow(Action::Call(call))))
    }

    /// With a `name`, the function folds each group into that column.
    pub(super) fn call_for_groups(
        &mut self,
        table: Table,
        order: Order,
        function: &Function,
        name: Option<&str>,
    ) -> Result<Table> {
        let keys = order.group.clone().unwrap_or_default();
        let kind = CallKind::Groups { keys: keys.clone(), folds: name.is_some() };
        let call = self.call(&table, function, kind, name, Some(&order))?;
        let columns = [name.map_or(Vec::new(), |_| keys), call.results.clone()].concat();
        Ok(self.labelled(Table { columns, open: BTreeSet::new(), ..table }, Operator::Groups(order, call)))
    }

    /// Its result is one column if that has a `name`, and otherwise rows.
    fn call(
        &mut self,
        table: &Table,
        function: &Function,
        kind: CallKind,
        name: Option<&str>,
        order: Option<&Order>,
    ) -> Result<Box<Call>> {
        let within = |error: Error| error.within(format_args!("`{}`", excerpt(&function.name)));
        let depth = self.context.control.limits.max_type_depth;
        [&function.takes, &function.key, &function.gives]
            .into_iter()
            .flatten()
            .try_for_each(|of| of.validate(depth))?;
        let (inputs, mut takes) = self.inputs(table, function).map_err(within)?;
        if let CallKind::Groups { keys, .. } = &kind {
            let fields =
                [("first", Type::Bool), ("key", key_type(keys, function).map_err(within)?), ("row", takes)];
            takes = Type::Struct {
                name: "Member".into(),
                fields: fields.map(|(name, of)| Field::new(name, of)).into(),
            };
        }
        let owner = self.owner();
        let mut call = Box::new(Call {
            code: owner.flags.plugin.clone(),
            number: function.number,
            name: excerpt(&function.name),
            fingerprint: function.fingerprint.clone().filter(|_| owner.is_unsandboxed),
            at_hand: if matches!(kind, CallKind::Column) { ids(&table.columns) } else { BTreeSet::new() },
            kind,
            inputs,
            takes,
            takes_columns: function.batches == Some(Batches::Columns),
            gives: function
                .gives
                .clone()
                .or_else(|| self.known.types.get(&(self.tables.len(), function.number)).cloned()),
            is_guessed: function.gives.is_none(),
            results: Vec::new(),
        });
        let fields = match (&call.gives, name) {
            (None, _) => return Err(self.begin_sampling(table.clone(), call, order, name.is_none())),
            (Some(gives), _) if gives.holds_rest() || gives.leaves().is_empty() => {
                return Err(within(error!(Call, "it gives {gives}, which a table cannot hold")));
            }
            (Some(gives), Some(name)) => vec![Field::new(name, gives.clone())],
            (Some(gives), None) if gives.is_row() && !gives.is_json() => gives.columns("value"),
            (Some(gives), None) => {
                return Err(within(error!(Call, "it must give rows with named columns, not {gives}")));
            }
        };
        call.results = fields.iter().map(|field| self.column(column_of(field))).collect();
        Ok(call)
    }

    /// The columns that a function takes, under the names of its fields, and the type of its rows.
    fn inputs(&mut self, table: &Table, function: &Function) -> Result<(Vec<Column>, Type)> {
        match (&function.takes, &function.columns) {
            (Some(takes @ Type::Struct { fields, .. }), _) if !takes.holds_rest() => {
                let mut inputs = Vec::new();
                for field in fields {
                    match find(&table.columns, &field.name) {
                        Ok(column) => {
                            inputs.push(check_fit(column, &field.of).map(|()| column.named(&field.name))?)
                        }
                        Err(_) if field.default.is_some() => {}
                        Err(error) => return Err(error),
                    }
                }
                Ok((inputs, takes.clone()))
            }
            (Some(takes), _) => {
                fail!(Call, "it must take a struct with no rest, whose fields name its columns, not {takes}")
            }
            (None, names) => {
                if names.is_none() {
                    self.use_whole_rows(table);
                }
                let inputs = names.as_ref().map_or(Ok(table.columns.clone()), |names| table.find_all(names));
                let inputs = inputs.map_err(|error| {
                    error.note("a function's arguments name its columns; `**row` takes all")
                })?;
                let fields = inputs.iter().map(|column| Ok(Field::new(column.name(), type_of(column)?)));
                let takes = Type::Struct { name: "Row".into(), fields: fields.collect::<Result<_>>()? };
                Ok((inputs, takes))
            }
        }
    }
}

/// One key is itself, and several are a tuple or a struct.
fn key_type(keys: &[Column], function: &Function) -> Result<Type> {
    let own: Vec<Type> = keys.iter().map(type_of).collect::<Result<_>>()?;
    let of = match (&function.key, &own[..]) {
        (Some(declared), _) => declared.clone(),
        (None, []) => Type::Unit,
        (None, [only]) => only.clone(),
        (None, _) => Type::Tuple(own),
    };
    match (&of, keys) {
        (Type::Unit, _) => {}
        (Type::Struct { fields, .. }, [_, _, ..]) => {
            fields.iter().try_for_each(|field| check_fit(find(keys, &field.name)?, &field.of))?
        }
        (Type::Tuple(items), [_, _, ..]) if items.len() == keys.len() => {
            keys.iter().zip(items).try_for_each(|(key, of)| check_fit(key, of))?
        }
        (_, [only]) => check_fit(only, &of)?,
        _ => fail!(Call, "its key is {of}, but the groups have {} keys", keys.len()),
    }
    Ok(of)
}

/// The type in which a function that declares none gets a column.
fn type_of(column: &Column) -> Result<Type> {
    if column.field.extension_type_name() == Some(JSON) {
        return Ok(Type::Option(Type::json().into()));
    }
    declared(&column.field)
        .ok_or_else(|| error!(Call, "a function cannot take {}", show_type(&column.held())))
}

pub fn column_of(field: &Field) -> ArrowField {
    if field.of.without_options().is_json() { json_column(&field.name) } else { field.of.column(&field.name) }
}

/// Fails where no value of a column could be read as `of`. Text may spell anything.
pub fn check_fit(column: &Column, of: &Type) -> Result<()> {
    let fits = match (column.held(), of.without_options()) {
        (DataType::Null | DataType::Utf8View | DataType::BinaryView, _) | (_, Type::Unit) => true,
        (DataType::List(_), wanted) => matches!(wanted, Type::List(_)),
        (DataType::Map(..), wanted) => matches!(wanted, Type::Map(_)),
        (DataType::Struct(_), wanted) => wanted.is_row(),
        (_, Type::Text) | (DataType::Boolean, Type::Bool) | (DataType::Duration(_), Type::I64) => true,
        (DataType::Date32 | DataType::Date64, Type::Date | Type::Timestamp)
        | (DataType::Timestamp(..), Type::Timestamp) => true,
        (held, wanted) => held.is_numeric() && wanted.is_number(),
    };
    if !fits {
        fail!(
            Call,
            "the column `{}` is {}, not {}",
            excerpt(column.name()),
            show_type(&column.held()),
            of.without_options()
        );
    }
    Ok(())
}
