//! `mrhost inspect`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args};
use serde_json::{Value, json};

use super::console::Console;
use super::flags::{LimitFlags, ViewFlags};
use super::graph;
use mrhost_base::control::{Canceller, Control};
use mrhost_base::error::{Result, fail};
use mrhost_base::limits::Limits;
use mrhost_guests::guest::graph::Graph;
use mrhost_guests::guest::{Role, RoleKind};
use mrhost_guests::plugin::{Code, Loader, Plugin, standard};
use mrhost_guests::python::Script;
use mrhost_storage::Found;

#[derive(Args)]
pub struct InspectFlags {
    /// A plugin, or a data file; of a folder or glob, the first file. With none, the standard plugins are listed
    #[arg(value_name = "FILE")]
    path: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Load a Python job in your own interpreter, with all your rights
    #[arg(long)]
    unsandboxed: bool,

    /// Let Python import from this folder, and read all its files
    #[arg(long, value_name = "DIR")]
    python_path: Vec<PathBuf>,

    /// Guess the types of CSV or JSON from the first N rows [default: 10000]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    view: ViewFlags,

    #[command(flatten)]
    limits: LimitFlags,
}

pub fn inspect(flags: &InspectFlags, matches: &ArgMatches, console: &Console) -> Result<String> {
    let Some(path) = &flags.path else { return list_standard(flags.json) };
    // Data of the same name comes first.
    let path = standard::locate(path).filter(|_| !path.exists()).unwrap_or(path.clone());
    if is_plugin(&path) {
        return inspect_plugin(&path, flags, console);
    }
    let viewer = flags.view.viewer(matches, flags.limit, console);
    mrhost_storage::watch(&viewer.control);
    let mut files = viewer.find(std::slice::from_ref(&path))?;
    // An empty part says nothing of the others.
    files.sort_by_key(|file| matches!(file, Found::File(source) if source.size == 0));
    let Some(first) = files.into_iter().next() else { fail!(Call, "{} has no file", path.display()) };
    let description = viewer.describe(first)?;
    Ok(if flags.json { printable_json(&json!(description)) } else { description.to_string() })
}

fn is_plugin(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.extension().is_some_and(|suffix| suffix == "wasm")
        || Script::is_named_by(path)
        || (path.is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\0asm")
}

/// Escapes the characters that would steer a terminal, and that JSON leaves as they are.
fn printable_json(json: &Value) -> String {
    let escape = |character: char| match mrhost_base::error::steers(character) {
        true => format!("\\u{:04x}", character as u32),
        false => character.into(),
    };
    format!("{json:#}\n").chars().map(escape).collect()
}

fn list_standard(as_json: bool) -> Result<String> {
    let plugins = standard::all();
    if as_json {
        return Ok(printable_json(&json!({ "version": 1, "standard_plugins": plugins })));
    } else if plugins.is_empty() {
        fail!(Call, "name a plugin or a data file; this mrhost was installed without the standard plugins");
    }
    let names: String = plugins.keys().map(|name| format!("  {name}\n")).collect();
    Ok(format!("standard plugins; `mrhost inspect NAME` shows what each takes\n{names}"))
}

fn inspect_plugin(path: &Path, flags: &InspectFlags, console: &Console) -> Result<String> {
    let mut limits = Limits::default();
    flags.limits.apply(&mut limits);
    let control = Control::new(limits, Canceller::default(), Some(console.listener()));
    let mut loader = Loader::new(&control);
    loader.unsandboxed = flags.unsandboxed;
    let mut code = Code::File(path.into());
    flags.python_path.iter().for_each(|folder| code.add_python_path(folder));
    let plugin = loader.load(&code)?;
    console.clear();
    let contract = &plugin.contract;
    if flags.json {
        return Ok(printable_json(&to_json(&plugin)));
    }
    let mut lines = vec![format!("{}: contract {contract}", path.display())];
    match &plugin.pipeline {
        Some(graph) => describe_pipeline(&plugin, graph, &mut lines),
        None => plugin.roles.iter().for_each(|role| describe(role, &mut lines)),
    }
    lines.push("imports".into());
    lines.extend(plugin.imports.iter().map(|import| format!("  {import}")));
    Ok(lines.join("\n") + "\n")
}

fn roles_of<'p>(plugin: &'p Plugin, stage: Option<&'p str>) -> impl Iterator<Item = &'p Role> {
    plugin.roles.iter().filter(move |role| role.stage.as_deref() == stage)
}

fn to_json(plugin: &Plugin) -> Value {
    let roles = |stage| {
        let roles = roles_of(plugin, stage).map(|role| (role.kind.name(), &role.description));
        json!(roles.collect::<BTreeMap<_, _>>())
    };
    let mut all =
        json!({ "version": 1, "contract": plugin.contract, "roles": roles(None), "imports": plugin.imports });
    if let Some(graph) = &plugin.pipeline {
        all["pipeline"] = json!(graph);
        for (index, stage) in graph.stages.iter().enumerate() {
            all["pipeline"]["stages"][index]["roles"] = roles(Some(&stage.name));
        }
    }
    all
}

fn describe_pipeline(plugin: &Plugin, graph: &Graph, lines: &mut Vec<String>) {
    for stage in &graph.stages {
        let loops = graph.loops.iter().enumerate().filter(|(_, around)| around.first == stage.name);
        lines.extend(loops.map(|(number, around)| graph::loop_heading(number, around)));
        lines.push(format!("stage {}", stage.name));
        lines.extend(graph::sources(stage).iter().map(|(name, source)| format!("  {name:<16}{source}")));
        let mut of_roles = Vec::new();
        roles_of(plugin, Some(&stage.name)).for_each(|role| describe(role, &mut of_roles));
        lines.extend(of_roles.iter().map(|line| format!("  {line}")));
    }
    lines.extend(graph::steps(graph));
    lines.extend(graph::outputs(graph));
}

fn describe(role: &Role, lines: &mut Vec<String>) {
    let description = &role.description;
    lines.push(role.kind.name().into());
    let mut fact = |name: &str, value: &dyn std::fmt::Display| lines.push(format!("  {name:<14}{value}"));
    for input in &description.inputs {
        fact(format!("input {}", input.name).trim(), &input.of);
        input
            .generates
            .iter()
            .for_each(|parameter| fact("generates", &format_args!("the numbers below -D {parameter}")));
        input.input_format.iter().for_each(|format| fact("input format", format));
    }
    let pair = description.inputs.first().map_or_else(|| description.takes(), |input| input.emits.clone());
    if role.kind != RoleKind::Combiner {
        fact("key", &pair.key);
    }
    fact("value", &pair.value);
    if role.kind == RoleKind::Reducer {
        fact("output key", &description.emits().key);
        fact("output value", &description.emits().value);
        fact("stateless", &description.stateless);
        fact("combines", &description.combines);
    }
    let formats = description
        .output_format
        .iter()
        .chain(description.inputs.first().and_then(|input| input.output_format.as_ref()));
    formats.for_each(|format| fact("output format", format));
    description.reducers.iter().for_each(|count| fact("reducers", count));
    for parameter in &description.parameters {
        let default =
            parameter.default.as_ref().map_or("required".into(), |default| format!("default {default}"));
        fact(
            "parameter",
            &format_args!("{} ({}, {default}): {}", parameter.name, parameter.type_name(), parameter.help),
        );
    }
}
