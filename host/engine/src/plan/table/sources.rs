//! Where tables begin: the columns of an input or of a stage's dataset, and how a stage reads those that it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::datatypes::Field as ArrowField;

use super::bind::{Binder, Table};
use super::functions::column_of;
use super::node::{Filter, Operator};
use super::program::{Scan, stored_type};
use crate::plan::graph::{InputPart, Origin, Reading};
use crate::plan::settings::InputPath;
use crate::plan::{Edge, Plan, Resources};
use mrhost_base::control::Control;
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_base::types::arrow::{carrier, json_column};
use mrhost_base::types::{Field, Pair, Type};
use mrhost_formats::columns::{Builder, conform};
use mrhost_formats::input::{Input, InputOptions, TableScan, folder_values};
use mrhost_formats::view::{TableKind, TableSchema, Viewer};
use mrhost_guests::guest::graph;
use mrhost_storage::{self as storage, Found};
use mrhost_tables::expression::parse_type;
use mrhost_tables::{Column, Frame, Id, stated_type};
use mrhost_wire::ValueDecoder;

/// How many rows of CSV or JSON the types are guessed from, by default.
const SAMPLE: u64 = 10_000;

#[derive(Clone)]
pub struct Source {
    /// Each with the type in which it is read.
    pub columns: Vec<(Column, Type)>,
    pub place: Place,
    pub is_used_whole: bool,
}

#[derive(Clone)]
pub enum Place {
    Files { paths: Vec<InputPath>, kind: TableKind, stated: BTreeSet<String>, bytes: u64 },
    Dataset(graph::Edge, Pair),
}

/// Lists the files of all arguments once, for the plan and for the job. A stream is kept, to be read more than once.
pub fn find_files(plan: &mut Plan, control: &Control) -> Result<()> {
    let settings = &plan.settings;
    let temp_dir = settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
    let standard_input = [InputPath::standard_input()];
    for given in if settings.paths.is_empty() { &standard_input[..] } else { &settings.paths } {
        if plan.found.contains_key(&given.path) {
            continue;
        }
        let options = &settings.inputs[given.input].options;
        let unpacker = mrhost_formats::unpacker(options, control, &temp_dir, Resources::of(settings).memory);
        let keep = |found| {
            let Found::Stream(path) = found else { return Ok(found) };
            let name = storage::stream_name(&path);
            let mut stream = storage::open_stream(&path)?;
            let copy = tempfile::tempfile_in(&temp_dir)
                .and_then(|mut file| Ok((std::io::copy(&mut stream, &mut file)?, file)));
            let (size, file) = copy.or_error(ErrorKind::System, || format!("cannot copy {name}"))?;
            Ok(Found::File(storage::Source::spool(&name, file, size)))
        };
        let files = unpacker.find(&given.path)?.into_iter().map(keep).collect::<Result<_>>()?;
        plan.found.insert(given.path.clone(), files);
    }
    Ok(())
}

fn files_of<'p>(plan: &'p Plan, paths: &'p [InputPath]) -> impl Iterator<Item = &'p storage::Source> {
    let found = paths.iter().filter_map(|given| plan.found.get(&given.path)).flatten();
    found.filter_map(|found| if let Found::File(source) = found { Some(source) } else { None })
}

impl Binder<'_> {
    pub(super) fn read(
        &mut self,
        dataset: &graph::Edge,
        types: &[(String, String)],
        sample: Option<u64>,
    ) -> Result<Table> {
        let (fields, place) = match (dataset, self.context.before) {
            (graph::Edge::Input { input }, None) => self.files(input, types, sample)?,
            _ if !types.is_empty() => fail!(Call, "`types` is for the files of an input"),
            (&graph::Edge::Table { table }, _) => return Ok(self.tables[table].clone()),
            _ => self.dataset(dataset)?,
        };
        let columns: Vec<(Column, Type)> =
            fields.into_iter().map(|(field, of)| (self.column(field), of)).collect();
        let listed = columns.iter().map(|(column, _)| column.clone()).collect();
        let source = Source { columns, place, is_used_whole: false };
        let node = self.add(Vec::new(), Operator::Source(source.into()), Some(self.label.clone()));
        Ok(Table { node, columns: listed, open: BTreeSet::from([node]) })
    }

    fn files(
        &mut self,
        name: &str,
        types: &[(String, String)],
        sample: Option<u64>,
    ) -> Result<(Vec<(ArrowField, Type)>, Place)> {
        let plan = self.context.plan;
        let mut paths = plan.settings.paths_of(name, self.context.expanded.graph.input_names().len() == 1);
        if paths.is_empty() {
            paths.push(InputPath::standard_input());
        }
        let files: Vec<storage::Source> = files_of(plan, &paths).cloned().collect();
        if let std::collections::btree_map::Entry::Vacant(entry) = self.known.schemas.entry(self.tables.len())
        {
            let options = plan.settings.inputs[paths[0].input].options.clone();
            let viewer = Viewer {
                control: self.context.control.clone(),
                options,
                limit: None,
                census: Default::default(),
            };
            let stated: Vec<_> = types
                .iter()
                .map(|(name, of)| stated_column(name, of).map(Arc::new))
                .collect::<Result<_>>()?;
            entry.insert(viewer.table_schema(&files, &stated, sample.unwrap_or(SAMPLE))?.into());
        }
        let TableSchema { columns, kind } = &*self.known.schemas[&self.tables.len()];
        let stated = types.iter().map(|(name, _)| name.clone()).collect();
        let place =
            Place::Files { paths, kind: *kind, stated, bytes: files.iter().map(|file| file.size).sum() };
        Ok((columns.iter().map(|own| (own.column.clone(), own.of.clone())).collect(), place))
    }

    fn dataset(&mut self, edge: &graph::Edge) -> Result<(Vec<(ArrowField, Type)>, Place)> {
        let context = &self.context;
        let pair = match context.expanded.maker(edge) {
            Some(stage) => Some(&context.stages[stage].output),
            None => context.before.and_then(|before| context.plan.shape(before)).map(|shape| shape.schema),
        };
        let Some(pair) = pair.cloned() else {
            fail!(Plugin, "it reads a stage that the pipeline does not have")
        };
        let own = |field: &Field| (column_of(field), field.of.clone());
        let fields = pair.columns();
        let place = Place::Dataset(edge.clone(), pair);
        if fields.iter().all(|field| field.of != Type::Rest) {
            return Ok((fields.iter().map(own).collect(), place));
        }

        // The rest holds the columns of the table that the stage's mapper, or one before it, did not name.
        let Some((table, named)) = self.origin_of_rest(edge)? else {
            fail!(Call, "its rows have a rest that no table gave them, so their columns are not known")
        };
        let mut declared: Vec<&Field> = fields.iter().filter(|field| field.of != Type::Rest).collect();
        let mut columns = Vec::new();
        for column in &table.columns {
            let name = named.get(column.name()).map_or(column.name(), String::as_str);
            match declared.iter().position(|field| field.name == name) {
                Some(place) => {
                    columns.push(own(&Field::new(column.name(), declared.remove(place).of.clone())))
                }
                None if named.contains_key(column.name()) => {}
                None => {
                    columns.extend(carrier(&column.field).map(|of| (ArrowField::clone(&column.field), of)))
                }
            }
        }
        columns.extend(declared.into_iter().map(own));
        Ok((columns, place))
    }
}

fn stated_column(name: &str, of: &str) -> Result<ArrowField> {
    if of.eq_ignore_ascii_case("json") {
        return Ok(json_column(name));
    }
    let of = parse_type(of).map_err(|error| error.within(format_args!("the type of `{}`", excerpt(name))))?;
    Ok(ArrowField::new(name, stated_type(&of), true))
}

impl Source {
    /// The columns that are read for those that are `needed`, the type of a record, and how that becomes them.
    pub fn scan(&self, needed: &BTreeSet<Id>) -> (Vec<(Column, Type)>, Type, Scan) {
        let mut read: Vec<(Column, Type)> =
            self.columns.iter().filter(|(column, _)| needed.contains(&column.id)).cloned().collect();
        match &self.place {
            Place::Files { kind: TableKind::Bare, .. } => {
                let (column, of) = self.columns[0].clone();
                return (Vec::new(), of, Scan::Bare(column));
            }
            Place::Dataset(_, pair) if pair.row().holds_rest() => {
                return (Vec::new(), pair.row(), Scan::Spread(pair.columns(), read));
            }
            Place::Files { kind: TableKind::Guessed | TableKind::Stated, .. } => {}
            // These are matched to a record by at least one name.
            _ if read.is_empty() => read.extend(self.columns.first().cloned()),
            _ => {}
        }
        let fields = read.iter().map(|(column, of)| Field::new(column.name(), of.clone())).collect();
        let stored = read.iter().map(|(column, of)| (column.clone(), stored_type(of))).collect();
        (read, Type::Struct { name: "Row".into(), fields }, Scan::Fields(stored))
    }

    /// Adds the input that reads the columns `read` of its files as `of`, less the folders that `filters` rule out.
    pub fn add_input(
        &self,
        plan: &mut Plan,
        read: &[(Column, Type)],
        of: Type,
        filters: &[Filter],
        control: &Control,
    ) -> Result<Edge> {
        let Place::Files { paths, kind, stated, .. } = &self.place else {
            fail!(System, "a dataset is no input")
        };
        let scan = TableScan {
            columns: read.iter().map(|(column, _)| column.field.clone()).collect(),
            stated: stated.clone(),
            known: self
                .is_used_whole
                .then(|| self.columns.iter().map(|(column, _)| column.name().to_owned()).collect()),
        };
        let table = matches!(kind, TableKind::Guessed | TableKind::Stated).then(|| Arc::new(scan));
        let mut parts = Vec::new();
        for alike in paths.chunk_by(|one, next| one.input == next.input) {
            let options =
                InputOptions { table: table.clone(), ..plan.settings.inputs[alike[0].input].options.clone() };
            let input = Arc::new(Input::new(of.clone(), options.clone(), control));
            let skipped = Arc::new(ruled_out(files_of(plan, alike), &input, read, filters, control)?);
            plan.readings.push(Reading { of: of.clone(), options, is_users: true });
            let reading = plan.readings.len() - 1;
            let part = |given: &InputPath| InputPart {
                origin: Origin::Path(given.path.clone()),
                reading,
                skipped: skipped.clone(),
            };
            parts.extend(alike.iter().map(part));
        }
        plan.inputs.push(parts);
        Ok(Edge::Input(plan.inputs.len() - 1))
    }
}

/// The names of the files whose folders make a filter false. One file is left, so that an output has its columns.
fn ruled_out<'f>(
    files: impl Iterator<Item = &'f storage::Source>,
    input: &Arc<Input>,
    read: &[(Column, Type)],
    filters: &[Filter],
    control: &Control,
) -> Result<BTreeSet<String>> {
    let files: Vec<&storage::Source> = files.collect();
    if files.iter().all(|file| !file.name.contains('=')) {
        return Ok(BTreeSet::new());
    }
    let conditions: Vec<_> =
        filters.iter().map(|filter| filter.formula.compile(control)).collect::<Result<_>>()?;
    let mut verdicts: BTreeMap<Vec<Option<Vec<u8>>>, bool> = BTreeMap::new();
    let mut skipped = BTreeSet::new();
    for file in &files {
        let values = folder_values(input, &file.name)?;
        if !verdicts.contains_key(&values) {
            let frame = frame_of(read, &values)?;
            let mut is_ruled_out = false;
            for condition in conditions
                .iter()
                .filter(|own| own.formula.inputs.iter().all(|input| frame.arrays.contains_key(&input.id)))
            {
                is_ruled_out |=
                    condition.holds(&frame, control)?.is_some_and(|holds| holds.true_count() == 0);
            }
            verdicts.insert(values.clone(), is_ruled_out);
        }
        skipped.extend(verdicts[&values].then(|| file.name.clone()));
    }
    if skipped.len() == files.len() {
        skipped.pop_first();
    }
    Ok(skipped)
}

/// One row, of the columns that have a value.
fn frame_of(read: &[(Column, Type)], values: &[Option<Vec<u8>>]) -> Result<Frame> {
    let mut frame = Frame { rows: 1, ..Frame::default() };
    for ((column, of), value) in read.iter().zip(values) {
        if let Some(value) = value {
            let mut builder = Builder::new(&stored_type(of));
            builder.push(&mut ValueDecoder(value))?;
            let array = builder.take().and_then(|array| conform(&array, &column.held()));
            frame.arrays.insert(column.id, array.or_error(ErrorKind::Input, || column.name())?);
        }
    }
    Ok(frame)
}
