//! Names an entry by a hash of all that decides its content.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plan::Stage;
use crate::task::{MapSplit, Round};
use mrhost_base::error::{ErrorKind, OrError, Result};
use mrhost_guests::guest::Role;

/// The names that the output of one map task may have.
#[derive(Clone, Serialize, Deserialize)]
pub struct MapKeys {
    /// For a mapper that did not ask for the number of its file or split, which change as files are added.
    pub unnumbered: String,
    pub numbered: String,
}

/// A hash of the running program. Any change to mrhost or to a library of its may change what a task makes.
static HOST: LazyLock<Result<String>> = LazyLock::new(|| {
    // Unlike the program's path, this still leads to it after an upgrade.
    let program = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?));
    let hash =
        program.and_then(|program| Ok(blake3::Hasher::new().update_reader(program)?.finalize().to_string()));
    hash.or_error(ErrorKind::System, || "--work-dir cannot read mrhost's own file")
});

fn hash(causes: &Value) -> String {
    blake3::hash(causes.to_string().as_bytes()).to_hex().to_string()
}

fn role(role: &Option<Role>) -> Value {
    json!(role.as_ref().map(|role| json!([role.kind, role.stage, role.digest.to_hex().as_str()])))
}

/// What the host does in a stage of a table, and the code of the functions that it calls.
fn of_table(stage: &Stage) -> Value {
    let Some(table) = &stage.table else { return Value::Null };
    let has_own_prints = table.calls().iter().all(|call| call.fingerprint.is_some());
    let code: Vec<String> =
        stage.functions.iter().filter(|_| !has_own_prints).map(|role| role.digest.to_string()).collect();
    let mut causes = json!([json!(table.branches), json!(table.merging), json!(code)]);
    if has_own_prints {
        forget_scripts(&mut causes);
    }
    causes
}

/// A program writes its functions to a new script for each job.
fn forget_scripts(part: &mut Value) {
    match part {
        Value::Object(call) if call.contains_key("fingerprint") && call.contains_key("takes") => {
            _ = call.remove("code")
        }
        Value::Object(members) => members.values_mut().for_each(forget_scripts),
        Value::Array(items) => items.iter_mut().for_each(forget_scripts),
        _ => {}
    }
}

/// A mapper can see the whole name of its file, and a table only the columns of its folders and its suffix.
fn visible_name<'n>(stage: &Stage, name: &'n str) -> Vec<&'n str> {
    let Some((folders, file)) = name.rsplit_once('/').filter(|_| stage.table.is_some()) else {
        return vec![name];
    };
    folders.split('/').filter(|folder| folder.contains('=')).chain([file]).collect()
}

/// What decides the output of all map tasks of a round.
fn of_round(round: &Round) -> Result<Value> {
    let stage = round.stage;
    let mut side_files = BTreeMap::new();
    for (name, file) in &round.surroundings.files {
        side_files.insert(name, file.0.digest()?.to_string());
    }
    Ok(json!({
        "host": HOST.clone()?,
        "roles": [role(&stage.mapper), role(&stage.combiner), role(&stage.partitioner)],
        "shuffled": stage.shuffled,
        "table": of_table(stage),
        // Both decide what a map task notes for the reducers.
        "reducer": [stage.reducer.is_some(), stage.draws_random],
        // Only a total order's sample is part of the result.
        "sample": stage.cuts_by_sample().then_some(round.sample_size),
        "parameters": stage.parameters,
        "properties": round.surroundings.properties,
        "seed": round.surroundings.seed,
        "side_files": side_files,
        "names": [json!(round.names_read), json!(round.refuses_names)],
        // Warnings are not kept, so a job that must have none cannot trust the work of one that may.
        "strict": round.control().limits.strict,
    }))
}

pub fn of_map_task(round: &Round, piece: &MapSplit) -> Result<MapKeys> {
    let split = &piece.split;
    let source = &split.file.source;
    let unnumbered = hash(&json!({
        "part": round.stage.table.as_ref().map(|_| piece.part),
        "round": of_round(round)?,
        "file": [json!(visible_name(round.stage, &source.name)), json!(source.digest()?.to_string()), json!(source.size)],
        "split": [split.start(), split.range.start, split.range.end],
        "context": split.file.context(),
        "options": split.file.input.options,
        "mapper": piece.mapper,
        // The bad records of a parsed piece are counted where it is parsed.
        "parsed": piece.parsed.is_some(),
    }));
    let numbered = hash(&json!([json!(unnumbered), json!([piece.file_number, piece.number])]));
    Ok(MapKeys { unnumbered, numbered })
}

pub fn of_stage(round: &Round, map_tasks: &[&str]) -> Result<String> {
    Ok(hash(&json!({
        "round": of_round(round)?,
        "map_tasks": map_tasks,
        "reducer": role(&round.stage.reducer),
        "lazy": round.lazy_output,
    })))
}
