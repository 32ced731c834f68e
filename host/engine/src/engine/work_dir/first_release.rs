//! The names that the first release gave to entries, which were hashes of Rust's `Debug` text.
//!
//! They are looked for only where a file is plain lines and no flag says how to read it. The readers of the other
//! formats have been corrected since, so what they made must be made again.

use serde_json::json;

use crate::task::{Piece, Work};
use mrhost_base::error::Result;
use mrhost_formats::input::InputOptions;

const VERSION: &str = "0.1.0";
const NO_FLAGS: &str = "InputOptions { format: FormatName { format: None, codec: None }, \
    default_format: FormatName { format: None, codec: None }, encoding: None, replace_invalid: false, \
    delimiter: None, header: None, columns: [], nulls: [], date_order: None, decimal_mark: None }";
const START_OF_FILE: &str = "Some((0, 1)) None";

pub fn key(work: &Work, piece: &Piece) -> Result<Option<String>> {
    let Work { stage, surroundings, refuses_names, .. } = work;
    let split = &piece.split;
    let file = &split.file;
    let is_alike = file.is_plain_lines()
        && json!(file.input.options) == json!(InputOptions::default())
        && piece.parsed.is_none()
        && surroundings.seed == 0
        && !work.control().limits.strict;
    if !is_alike {
        return Ok(None);
    }
    let roles = [&stage.mapper, &stage.combiner, &stage.partitioner];
    let roles = roles.map(|role| role.as_ref().map(|role| (role.kind, role.digest)));
    let side_files = surroundings.files.iter().map(|(name, file)| Ok((name, file.0.digest()?)));
    let side_files: Vec<_> = side_files.collect::<Result<_>>()?;
    let sample = stage.total_order.then_some(work.sample_size);
    let job =
        (VERSION, roles, &stage.shuffled, sample, &stage.parameters, &surroundings.properties, side_files);
    let data = (&file.source.name, file.source.digest()?, file.source.size, split.start(), &split.range);
    let text =
        format!("({job:?}, {data:?}, ({}, {NO_FLAGS}, {START_OF_FILE:?}, {refuses_names:?}))", piece.mapper);
    Ok(Some(blake3::hash(text.as_bytes()).to_hex().to_string()))
}
