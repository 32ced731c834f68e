//! Makes side files of what earlier stages have counted and emitted.

use std::collections::BTreeMap;
use std::io::Write;

use super::counters;
use super::walk::{Resolved, Walker};
use crate::dataset::Lease;
use crate::plan::{Side, Stage};
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_storage::Source;

#[derive(Default)]
pub struct SideData {
    pub files: BTreeMap<String, Source>,
    leases: Vec<Lease>,
}

impl SideData {
    pub fn gather(walker: &Walker, stage: &Stage) -> Result<Self> {
        let mut data = Self::default();
        for (name, side) in &stage.side {
            if let Side::Parts(edge) = side
                && let Resolved::Dataset(dataset) = walker.resolve(edge)?
            {
                let parts = dataset.parts.iter().enumerate();
                data.files
                    .extend(parts.map(|(number, part)| (format!("{name}{number:09}"), part.file.clone())));
                continue;
            }
            let temp = walker.engine.new_temp_files()?;
            let (file, lease) =
                temp.keep(name, &walker.loaded.control.stop, |out| write(walker, name, side, out))?;
            data.files.insert(name.clone(), file);
            data.leases.push(lease);
        }
        Ok(data)
    }
}

/// Writes a counter as decimal text, or a dataset as pairs.
fn write(walker: &Walker, name: &str, side: &Side, out: &mut dyn Write) -> Result<()> {
    let name = excerpt(name);
    let mut put = |bytes: &[u8]| {
        walker.loaded.control.quotas.emit(bytes.len() as u64)?;
        out.write_all(bytes).or_error(ErrorKind::System, || format!("cannot keep `{name}`"))
    };
    match side {
        Side::Counter { stage, name } => {
            put(counters::value(walker.report.stages(), *stage..=*stage, name)?.to_string().as_bytes())
        }
        Side::Dataset(edge) | Side::Parts(edge) => {
            let Resolved::Dataset(dataset) = walker.resolve(edge)? else {
                fail!(Plugin, "the side data `{name}` must come from a stage, not from an input")
            };
            dataset.parts.iter().try_for_each(|part| part.each_batch(&walker.loaded.control.limits, &mut put))
        }
    }
}
