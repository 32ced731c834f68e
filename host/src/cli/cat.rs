//! `mrhost cat`.

use std::path::PathBuf;

use super::console::Console;
use crate::control::{Canceller, Control};
use crate::error::{Result, fail};
use crate::formats::{FormatName, records};
use crate::limits::Limits;
use crate::output::{Layout, Writer, convert};
use crate::storage::{Found, SideFile, find};

pub fn cat(mut inputs: Vec<PathBuf>, format: FormatName, console: &Console) -> Result<()> {
    if inputs.is_empty() {
        inputs.push("-".into());
    }
    let mut sources = Vec::new();
    for found in inputs.iter().map(|path| find(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        sources.push(match found {
            Found::File(source) => source,
            Found::Stream(path) => SideFile::open(&path, &std::env::temp_dir())?.0,
        });
    }
    let Some(first) = sources.first() else { return Ok(()) };
    let pair = records::open(first)?.0.pair;
    for source in &sources[1..] {
        let other = records::open(source)?.0.pair;
        if pair.difference(&other).is_some() {
            fail!(
                Input,
                "{} holds {pair}, but {} holds {other}; print them one at a time",
                first.name,
                source.name
            );
        }
    }
    let limits = Limits { max_record_size: Some(1 << 30), ..Limits::default() };
    let (layout, control) =
        (Layout::new(format, &pair)?, Control::new(limits, Canceller::default(), Some(console.listener())));
    let mut out = super::run::results(console)?;
    let mut writer = Writer::new(&layout, "the output", &mut out)?;
    sources.iter().try_for_each(|source| convert(source, &layout, &control, &mut writer))?;
    writer.finish()
}
