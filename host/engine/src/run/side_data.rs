//! Makes side files of what earlier stages have counted and emitted.

use std::collections::BTreeMap;
use std::io::Write;

use super::walk::{Resolved, Walker};
use crate::dataset::Lease;
use crate::plan::Side;
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};
use mrhost_storage::Source;

#[derive(Default)]
pub struct SideData {
    pub files: BTreeMap<String, Source>,
    leases: Vec<Lease>,
}

impl SideData {
    pub fn gather(walker: &Walker, node: usize) -> Result<Self> {
        let mut data = Self::default();
        for (name, side) in &walker.loaded.plan.nodes[node].side {
            let area = walker.engine.new_area()?;
            let (file, lease) =
                area.keep(name, &walker.loaded.control.stop, |out| write(walker, name, side, out))?;
            data.files.insert(name.clone(), file);
            data.leases.push(lease);
        }
        Ok(data)
    }
}

/// Writes a counter as decimal text, or a dataset as pairs.
fn write(walker: &Walker, name: &str, side: &Side, out: &mut dyn Write) -> Result<()> {
    let name = excerpt(name);
    let mut put =
        |bytes: &[u8]| out.write_all(bytes).or_error(ErrorKind::System, || format!("cannot keep `{name}`"));
    match side {
        Side::Counter { node, name } => {
            let count = walker.counter(*node, name);
            if count.is_none() {
                walker.warn_if_misspelt(*node, name);
            }
            put(count.unwrap_or(0).to_string().as_bytes())
        }
        Side::Dataset(data) => {
            let Resolved::Dataset(dataset) = walker.resolve(data)? else {
                fail!(Plugin, "the side data `{name}` must come from a stage, not from an input")
            };
            dataset.parts.iter().try_for_each(|part| part.each_batch(&walker.loaded.control.limits, &mut put))
        }
    }
}
