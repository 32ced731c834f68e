//! Finds the type of a function that declares none, by running the job up to it on the first rows of the inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field as Column};

use super::bind::{Binder, Table};
use super::node::Operator;
use super::program::{Action, Call};
use crate::LoadedPlan;
use crate::plan::{Plan, Resources};
use crate::report::Report;
use crate::work_dir::WorkDir;
use mrhost_base::control::{Control, Quotas};
use mrhost_base::error::{Error, Result, error, fail};
use mrhost_base::limits::Limits;
use mrhost_base::types::{Field, Type};
use mrhost_formats::view::TableSchema;
use mrhost_guests::plugin::Loader;
use mrhost_tables::order::Order;

/// How many rows of each input, and how many rows for the function, are tried in turn until it has shown a whole type.
const TRIES: [(Option<u64>, u64); 3] = [(Some(1000), 1000), (Some(100_000), 20_000), (None, 1_000_000)];
/// An object with more names than this is taken to be keyed by data.
const MOST_MEMBERS: usize = 200;

/// What has been found out from the data, and is kept while the steps are bound again.
#[derive(Default)]
pub struct Known {
    /// By step.
    pub(super) schemas: BTreeMap<usize, Arc<TableSchema>>,
    /// By step and function.
    pub(super) types: BTreeMap<(usize, u32), Type>,
    /// For the function that is being guessed.
    tries: usize,
}

/// A function whose type is wanted, and the table of the types that it shows.
pub struct Sampling {
    pub step: usize,
    pub(super) table: Table,
    number: u32,
    name: String,
    gives_rows: bool,
}

impl Binder<'_> {
    /// Returns the error that ends the binding.
    pub(super) fn begin_sampling(
        &mut self,
        table: Table,
        mut call: Box<Call>,
        order: Option<&Order>,
        gives_rows: bool,
    ) -> Error {
        let shown = self.column(Column::new("type", DataType::Utf8, false));
        call.results = vec![shown.clone()];
        call.at_hand.clear();
        let (number, name) = (call.number, call.name.clone());
        let first = self.limit(table, TRIES[self.known.tries].1);
        let operator = match order {
            Some(order) => Operator::Groups(order.clone(), call),
            None => Operator::Narrow(Action::Call(call)),
        };
        let table =
            Table { columns: vec![shown], open: Default::default(), ..self.labelled(first, operator) };
        self.sampling = Some(Sampling { step: self.tables.len(), table, number, name, gives_rows });
        Error::given_up()
    }
}

impl Sampling {
    /// Runs `plan`, whose output is this table, and notes the type unless more rows should be tried.
    pub fn run(&self, mut plan: Plan, loader: &Loader, known: &mut Known) -> Result<()> {
        let settings = &mut plan.settings;
        let (rows, _) = TRIES[known.tries];
        settings.limit = [rows, settings.limit].into_iter().flatten().min();
        (settings.output, settings.spark) = (None, None);
        let name = format!("guess-{}-{}-{}", self.step, self.number, known.tries);
        settings.work_dir =
            settings.work_dir.as_deref().map(|path| WorkDir::inner(path, &name)).transpose()?;
        settings.partition_by.clear();
        settings.mode = mrhost_storage::Mode::Create;
        settings.limits.strict = false;
        let most_bad = settings.limits.max_bad_records;
        let hint = |error: Error| {
            error.note(format_args!("while the type of `{}` was guessed from the first rows", self.name))
        };

        // The job itself reports or skips a bad record. Only if there is nothing else is the first the error here.
        let (shown, has_bad) = show(plan.clone(), loader, u64::MAX).map_err(hint)?;
        if shown.is_none() && has_bad {
            show(plan, loader, most_bad).map_err(hint)?;
        }
        let is_last = known.tries + 1 == TRIES.len() || (known.tries > 0 && shown.is_some());
        let of = match shown {
            Some(shown) if is_last || !has_unknown(&shown) => self.settle(shown)?,
            None if is_last && self.gives_rows => {
                fail!(
                    Input,
                    "`{}` gave no row, so its columns are not known; declare the type that it returns",
                    self.name
                )
            }
            None if is_last => Type::Option(Type::Unit.into()),
            _ => {
                known.tries += 1;
                return Ok(());
            }
        };
        known.types.insert((self.step, self.number), of);
        known.tries = 0;
        Ok(())
    }

    fn settle(&self, shown: Type) -> Result<Type> {
        match shown {
            _ if !self.gives_rows => Ok(column_type(&shown)),
            Type::Struct { name, fields } if !shown.is_json() && !fields.is_empty() => {
                let fields = fields.iter().map(|field| Field::new(&field.name, column_type(&field.of)));
                Ok(Type::Struct { name, fields: fields.collect() })
            }
            _ => fail!(Plugin, "`{}` must give dicts or dataclasses, which name the columns", self.name),
        }
    }
}

/// The type that holds all that the function has shown, and whether there were bad records.
fn show(plan: Plan, loader: &Loader, max_bad_records: u64) -> Result<(Option<Type>, bool)> {
    let limits = Limits { max_bad_records, ..plan.settings.limits.clone() };
    let control = Control {
        quotas: Quotas::new(&limits),
        limits,
        stop: loader.control.stop.clone(),
        events: Default::default(),
    };
    let resources = Resources::of(&plan.settings);
    let mut lines = Shown::default();
    let mut report = Report::new();
    crate::run::run(&LoadedPlan::new(plan, loader.share(&control), resources)?, &mut lines, &mut report)?;
    let mut all: Option<Type> = None;
    for line in lines.0.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        let one: Type = serde_json::from_slice(line)
            .map_err(|cause| error!(Plugin, "it showed a type that is not valid: {cause}"))?;
        all = Some(unite(all.unwrap_or(Type::Unit), one));
    }
    Ok((all, !report.bad_records.is_empty()))
}

/// The lines of types, of which a hostile plugin could show any number.
#[derive(Default)]
struct Shown(Vec<u8>);

impl std::io::Write for Shown {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > 16 << 20 {
            return Err(std::io::Error::other(error!(
                Limit,
                "its results are of too many types; declare one"
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Unit is what only null has been, a tuple is a choice of types, and JSON holds what no one type does.
fn unite(known: Type, shown: Type) -> Type {
    match (known, shown) {
        (known, Type::Tuple(choices)) => choices.into_iter().fold(known, unite),
        (known, Type::Unit) => known,
        (known, shown) if known.is_json() || shown.is_json() => Type::json(),
        (Type::Unit, Type::List(item)) => Type::List(unite(Type::Unit, *item).into()),
        (Type::List(known), Type::List(item)) => Type::List(unite(*known, *item).into()),
        (Type::Unit, shown @ Type::Struct { .. }) => {
            unite(Type::Struct { name: "Row".into(), fields: Vec::new() }, shown)
        }
        (Type::Struct { name, mut fields }, Type::Struct { fields: more, .. }) => {
            for field in more.into_iter().take(4096) {
                match fields.iter().position(|known| known.name == field.name) {
                    Some(place) => {
                        fields[place].of =
                            unite(std::mem::replace(&mut fields[place].of, Type::Unit), field.of)
                    }
                    None if fields.len() == 4096 => return Type::json(),
                    None => fields.push(Field::new(field.name, unite(Type::Unit, field.of))),
                }
            }
            Type::Struct { name, fields }
        }
        (Type::Unit, shown) => shown,
        (Type::Decimal(known), Type::Decimal(shown)) => Type::Decimal(known.max(shown)),
        (Type::I64, wider @ (Type::F64 | Type::Decimal(_)))
        | (wider @ (Type::F64 | Type::Decimal(_)), Type::I64) => wider,
        (known, shown) if known == shown => known,
        _ => Type::json(),
    }
}

fn has_unknown(of: &Type) -> bool {
    *of == Type::Unit || of.parts().any(|(part, _)| has_unknown(part))
}

/// A later value may lack any part.
fn column_type(shown: &Type) -> Type {
    fn optional(of: &Type, depth: usize) -> Option<Type> {
        let inside = match of {
            _ if of.is_json() || depth == 0 => return None,
            Type::List(item) => Type::List(optional(item, depth - 1)?.into()),
            Type::Struct { fields, .. } if !(1..=MOST_MEMBERS).contains(&fields.len()) => return None,
            Type::Struct { name, fields } => {
                let fields =
                    fields.iter().map(|field| Some(Field::new(&field.name, optional(&field.of, depth - 1)?)));
                Type::Struct { name: name.clone(), fields: fields.collect::<Option<_>>()? }
            }
            scalar => scalar.clone(),
        };
        Some(Type::Option(inside.into()))
    }
    let is_sound = |of: &Type| of.count_parts() <= 2 * MOST_MEMBERS + 2 && of.validate(16).is_ok();
    optional(shown, 6).filter(is_sound).unwrap_or(Type::Option(Type::json().into()))
}
