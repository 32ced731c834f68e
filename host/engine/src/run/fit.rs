//! Keeps a job from adding files to a table that they do not fit.

use crate::LoadedPlan;
use crate::dataset::{FileSink, PartId, Phase, WrittenFile};
use crate::task::workspace;
use mrhost_base::control::Control;
use mrhost_base::error::Result;
use mrhost_formats::view::Viewer;
use mrhost_storage::{Folder, Source};

/// How many rows of JSON stand for a file.
const SAMPLE: u64 = 1000;

/// Compares the table with a part of no rows, so that most misfits fail before any work.
pub fn check_plan(loaded: &LoadedPlan, folder: &Folder) -> Result<()> {
    let Some(old) = folder.sample(&loaded.plan.settings.partition_by)? else { return Ok(()) };
    let Some(output) = loaded.plan.main_output() else { return Ok(()) };
    let layout = loaded.layout(output)?;
    let id = PartId { output: String::new(), phase: Phase::Map, task: 0 };
    match FileSink::Store(loaded.store.clone()).write_part(
        &layout,
        &id,
        &workspace(&loaded.control, &loaded.store),
        |_| Ok(()),
    )? {
        WrittenFile::Held(empty) if !layout.learns_columns() => check_file(loaded, &old, &empty),
        _ => Ok(()),
    }
}

pub fn check_file(loaded: &LoadedPlan, old: &Source, new: &Source) -> Result<()> {
    // The table's files are no input, so what they would warn of is not the job's concern.
    let control = Control { events: Default::default(), ..loaded.control.clone() };
    Viewer { control, options: Default::default(), limit: Some(SAMPLE), census: Default::default() }
        .check_fit(old, new)
}
