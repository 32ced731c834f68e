//! Finds the objects of a key, prefix or glob.

use glob::{MatchOptions, Pattern};

use super::object::{Listed, Object};
use crate::pattern::{alternatives, is_hidden};
use crate::tables;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

/// The objects in the order of their keys.
pub fn find(address: &Object) -> Result<Vec<Listed>> {
    let mut matches = Vec::new();
    for key in alternatives(&address.key)? {
        let pattern = address.with_key(key);
        let mut found = find_pattern(&pattern)?;
        // A script that joins `dir/` and `/file` means one slash, as it does on a disk.
        if found.is_none() && pattern.key.contains("//") {
            found = find_pattern(&pattern.with_single_slashes())?;
        }
        matches.extend(found);
    }
    if matches.is_empty() {
        fail!(Call, "no object matches {address}");
    }
    let mut objects: Vec<Listed> = matches.into_iter().flatten().collect();
    objects.sort_by(|one, other| one.object.key.cmp(&other.object.key));
    objects.dedup_by(|one, other| one.object.key == other.object.key);
    Ok(objects)
}

/// `None` if nothing matches. An empty folder matches, and has no objects.
fn find_pattern(pattern: &Object) -> Result<Option<Vec<Listed>>> {
    let names: Vec<&str> = pattern.key.split('/').collect();
    let first_wild = names.iter().position(|name| name.contains(['*', '?', '[']));
    let (fixed, wild) = names.split_at(first_wild.unwrap_or(names.len()));
    let prefix = pattern.with_key(fixed.join("/"));
    let itself = if wild.is_empty() && !prefix.key.is_empty() { prefix.head()? } else { None };
    // An empty object may only mark a folder.
    if let Some(object) = itself.as_ref().filter(|object| object.size > 0) {
        return Ok(Some(vec![object.clone()]));
    }
    let glob = Pattern::new(&wild.join("/"))
        .or_error(ErrorKind::Call, || format!("{pattern} is not a valid glob"))?;
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let is_chosen = |path: &str| {
        let is_visible = path.split('/').all(|name| !is_hidden(name.as_bytes()) || wild.contains(&name));
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
        is_visible && (wild.is_empty() || folders.any(|folder| glob.matches_with(folder, options)))
    };

    let listed = prefix.list()?;
    let chosen: Vec<&Listed> = listed
        .iter()
        .filter(|found| !found.is_marker() && found.object.name_in(&prefix).is_some_and(is_chosen))
        .collect();
    let keys: Vec<&str> = chosen.iter().map(|found| found.object.key.as_str()).collect();
    tables::refuse_in_bucket(&prefix.bucket, listed.iter().map(|found| found.object.key.as_str()), &keys)?;
    let is_folder = wild.is_empty() && (itself.is_some() || !listed.is_empty());
    Ok((is_folder || !chosen.is_empty()).then(|| chosen.into_iter().cloned().collect()))
}
