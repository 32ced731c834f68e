//! Finds the files that an argument names.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::address::Address;
use super::pattern::alternatives;
use super::source::Source;
use super::stream::stream_name;
use super::{local, remote, web};
use mrhost_base::error::Result;

#[derive(Clone)]
pub enum Found {
    File(Source),
    /// Standard input, `-`, a pipe, or an address that serves no ranges: it can only be read from start to end.
    Stream(PathBuf),
}

impl Found {
    pub fn name(&self) -> String {
        match self {
            Self::File(source) => source.name.clone(),
            Self::Stream(path) => stream_name(path),
        }
    }
}

/// The files that a path, folder, glob or address names. Those of a folder or glob are in the order of their names.
pub fn find(argument: &Path) -> Result<Vec<Found>> {
    match Address::parse(argument)? {
        Address::Local(path) if local::is_stream(path) => Ok(vec![Found::Stream(path.into())]),
        Address::Local(path) => {
            let files = local::find(path)?;
            Ok(files.iter().map(|(path, metadata)| Found::File(Source::file(path, metadata))).collect())
        }
        Address::Remote(pattern) => {
            let objects = remote::find(pattern)?;
            Ok(objects.into_iter().map(|object| Found::File(Source::object(object))).collect())
        }
        Address::Web(_) => {
            let urls = alternatives(&argument.to_string_lossy())?;
            urls.into_par_iter().map(find_on_web).collect()
        }
    }
}

fn find_on_web(url: String) -> Result<Found> {
    Ok(match web::File::probe(web::Resource::parse(&url)?)? {
        Some(file) => Found::File(Source::web(file)),
        None => Found::Stream(url.into()),
    })
}
