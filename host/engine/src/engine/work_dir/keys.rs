//! Names an entry by a hash of all that decides its content.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::task::{Piece, Work};
use mrhost_base::error::Result;
use mrhost_guests::guest::Role;

/// The names that the output of one map task may have.
#[derive(Clone, Serialize, Deserialize)]
pub struct MapKeys {
    /// For a mapper that did not ask for the number of its file or split, which change as files are added.
    pub unnumbered: String,
    pub numbered: String,
    pub first_release: Option<String>,
}

fn hash(causes: &Value) -> String {
    blake3::hash(causes.to_string().as_bytes()).to_hex().to_string()
}

fn role(role: &Option<Role>) -> Value {
    json!(role.as_ref().map(|role| json!([role.kind, role.stage, role.digest.to_hex().as_str()])))
}

/// What decides the output of all map tasks of a round.
fn round(work: &Work) -> Result<Value> {
    let stage = work.stage;
    let mut side_files = BTreeMap::new();
    for (name, file) in &work.surroundings.files {
        side_files.insert(name, file.0.digest()?.to_string());
    }
    Ok(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "roles": [role(&stage.mapper), role(&stage.combiner), role(&stage.partitioner)],
        "shuffled": stage.shuffled,
        // Only a total order's sample is part of the result.
        "sample": stage.total_order.then_some(work.sample_size),
        "parameters": stage.parameters,
        "properties": work.surroundings.properties,
        "seed": work.surroundings.seed,
        "side_files": side_files,
        "names": [json!(work.names_read), json!(work.refuses_names)],
        // Warnings are not kept, so a job that must have none cannot trust the work of one that may.
        "strict": work.control().limits.strict,
    }))
}

pub fn of_map_task(work: &Work, piece: &Piece) -> Result<MapKeys> {
    let split = &piece.split;
    let source = &split.file.source;
    let unnumbered = hash(&json!({
        "round": round(work)?,
        "file": [json!(source.name), json!(source.digest()?.to_string()), json!(source.size)],
        "split": [split.start(), split.range.start, split.range.end],
        "context": split.file.context(),
        "options": split.file.input.options,
        "mapper": piece.mapper,
        // The bad records of a parsed piece are counted where it is parsed.
        "parsed": piece.parsed.is_some(),
    }));
    let numbered = hash(&json!([json!(unnumbered), json!([piece.file_number, piece.number])]));
    Ok(MapKeys { unnumbered, numbered, first_release: super::first_release::key(work, piece)? })
}

pub fn of_stage<'k>(work: &Work, map_tasks: impl Iterator<Item = &'k MapKeys>) -> Result<String> {
    Ok(hash(&json!({
        "round": round(work)?,
        "map_tasks": map_tasks.map(|keys| &keys.numbered).collect::<Vec<_>>(),
        "reducer": role(&work.stage.reducer),
        "lazy": work.lazy_output,
    })))
}
