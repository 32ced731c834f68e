//! Gives the paths of the job's arguments to the mappers that read them.

use super::graph::{Edge, InputPart, Origin, Plan, Read, Reading};
use super::roles::Chosen;
use super::settings::InputPath;
use super::stage::Stage;
use mrhost_base::error::{Result, error, excerpt, fail, nearest};
use mrhost_base::types::Type;
use mrhost_formats::input::{Delimiter, Division, InputOptions, fields_of, same_name};
use mrhost_formats::{Format, FormatName};
use mrhost_guests::guest::MapperInput;

/// The inputs of a stage's mapper. A stage without one takes each of its `reads` as rows of the pairs that it shuffles.
pub fn declared(stage: &Stage<Chosen>, reads: usize) -> Vec<MapperInput> {
    match &stage.mapper {
        Some(mapper) => mapper.role.description.inputs.clone(),
        None => vec![MapperInput::plain(stage.shuffled.row(), stage.shuffled.clone()); reads],
    }
}

/// Has the mapper's input number `mapper` read `edge`.
pub fn read(plan: &mut Plan, edge: Edge, mapper: usize, declared: &[MapperInput]) -> Read {
    read_dataset(plan, edge, mapper, declared[mapper].of.clone(), Division::BySize)
}

/// The same for records of the type `of`.
pub fn read_dataset(plan: &mut Plan, edge: Edge, mapper: usize, of: Type, division: Division) -> Read {
    let format = FormatName { format: Some(Format::Records), codec: None };
    let options = InputOptions { format, division, ..InputOptions::default() };
    plan.readings.push(Reading { of, options, is_users: false });
    Read { edge, mapper, reading: plan.readings.len() - 1 }
}

/// The reads of a mapper with several inputs: the arguments in order, each to the input of its name.
pub fn read_arguments(plan: &mut Plan, stage: &Stage<Chosen>, declared: &[MapperInput]) -> Result<Vec<Read>> {
    let settings = plan.settings.clone();
    let mapper_of = |given: &InputPath| {
        let name = settings.inputs[given.input].name.as_deref().unwrap_or_default();
        declared.iter().position(|input| input.name == name).unwrap_or(0)
    };
    let mut reads = Vec::new();
    for paths in settings.paths.chunk_by(|one, next| mapper_of(one) == mapper_of(next)) {
        let mapper = mapper_of(&paths[0]);
        let edge = add_input(plan, stage, &declared[mapper], paths)?;
        reads.push(read(plan, edge, mapper, declared));
    }
    Ok(reads)
}

/// Checks that the arguments give each input in `names`, and no other.
pub fn check_names(plan: &Plan, plugin: &str, names: &[&str]) -> Result<()> {
    // An only input takes the plain arguments too, whatever its name.
    let takes_plain = names.len() == 1 || names.contains(&"");
    let given: Vec<&str> = plan.settings.inputs.iter().filter_map(|input| input.name.as_deref()).collect();
    let named = || names.iter().copied().filter(|name| !name.is_empty());
    if let Some(unknown) = given.iter().find(|name| !names.contains(name)) {
        fail!(Call, "{plugin} has no input `{unknown}`; {}", nearest(unknown, named()));
    }
    let has_plain = plan.settings.paths.iter().any(|given| given.input == 0);
    let lacks_one = names.len() > 1 && named().any(|name| !given.contains(&name));
    if lacks_one || (has_plain && !takes_plain) {
        let flags: Vec<String> = named().map(|name| format!("--input {name}=PATH")).collect();
        fail!(Call, "{plugin} takes its inputs by name: {}", flags.join(" "));
    }
    Ok(())
}

/// Adds the input that `paths` are, read as a mapper has `declared`. With no path it is standard input.
pub fn add_input(
    plan: &mut Plan,
    stage: &Stage<Chosen>,
    declared: &MapperInput,
    paths: &[InputPath],
) -> Result<Edge> {
    let standard_input = [InputPath::standard_input()];
    let mut parts: Vec<InputPart> = Vec::new();
    let given = if paths.is_empty() { &standard_input } else { paths };
    for alike in given.chunk_by(|one, next| one.input == next.input) {
        let options = options(plan.settings.inputs[alike[0].input].options.clone(), declared, stage)?;
        plan.readings.push(Reading { of: declared.of.clone(), options, is_users: true });
        let reading = plan.readings.len() - 1;
        let part = |given: &InputPath| InputPart {
            origin: Origin::Path(given.path.clone()),
            reading,
            skipped: Default::default(),
        };
        parts.extend(alike.iter().map(part));
    }
    if let Some(parameter) = &declared.generates {
        parts[0].origin = Origin::Numbers(generated(stage, declared, parameter, paths)?);
    }
    plan.inputs.push(parts);
    Ok(Edge::Input(plan.inputs.len() - 1))
}

/// Adds to the user's `options` what the mapper declares, which yields to them.
fn options(mut options: InputOptions, declared: &MapperInput, stage: &Stage<Chosen>) -> Result<InputOptions> {
    let own = declared_options(declared)
        .map_err(|why| error!(Plugin, "{} declares {}", stage.title(), excerpt(why)))?;
    options.default_format = own.format;
    options.division = own.division;
    if options.format.format.is_none() && !options.has_boundary() {
        options.record_start = own.record_start;
        options.record_delimiter = own.record_delimiter;
    }
    options.check_boundary().map_err(|why| error!(Call, "{why}"))?;
    Ok(options)
}

fn declared_options(declared: &MapperInput) -> Result<InputOptions, String> {
    let format = declared.input_format.as_deref().map(str::parse).transpose();
    let start = declared.record_start.as_deref().map(str::parse).transpose();
    let delimiter =
        declared.record_delimiter.as_ref().map(|text| Delimiter::new(text.as_bytes())).transpose();
    let options = InputOptions {
        format: format.map_err(|why| format!("an unknown format: {why}"))?.unwrap_or_default(),
        record_start: start.map_err(|why| format!("a `record_start` that is not valid: {why}"))?,
        record_delimiter: delimiter
            .map_err(|why| format!("a `record_delimiter` that is not valid: {why}"))?,
        division: match (declared.whole_files, declared.lines_per_task) {
            (false, None) => Division::BySize,
            (true, None) => Division::WholeFiles,
            (false, Some(count)) => Division::Records(count),
            (true, Some(_)) => return Err("both `whole_files` and `lines_per_task`".into()),
        },
        ..InputOptions::default()
    };
    options
        .check_boundary()
        .map_err(|_| "more than one of `input_format`, `record_start` and `record_delimiter`")?;
    Ok(options)
}

/// How many numbers a generator gets.
fn generated(
    stage: &Stage<Chosen>,
    declared: &MapperInput,
    parameter: &str,
    paths: &[InputPath],
) -> Result<u64> {
    let title = stage.title();
    if !paths.is_empty() {
        fail!(Call, "{title} is a generator, and takes no input");
    }
    if declared.of != Type::U64 {
        fail!(Plugin, "{title} is a generator, so its input must be u64");
    }
    match stage.parameters.get(parameter).and_then(|count| count.parse().ok()) {
        Some(count) => Ok(count),
        None => fail!(Call, "{title} needs -D {parameter}=N, with N from 0 up"),
    }
}

/// Fails for a `--column` whose field no mapper has.
pub fn check_columns(plan: &Plan) -> Result<()> {
    let readings = || plan.readings.iter().filter(|reading| reading.is_users);
    let fields: Vec<_> = readings().flat_map(|reading| fields_of(&reading.of)).collect();
    for (name, _) in readings().flat_map(|reading| &reading.options.columns) {
        if !fields.iter().any(|field| same_name(&field.name, name)) {
            let hint = nearest(name, fields.iter().map(|field| &*field.name));
            fail!(Call, "--column names the field `{name}`, which the mapper does not have; {hint}");
        }
    }
    Ok(())
}
