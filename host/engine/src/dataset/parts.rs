//! A dataset: typed pairs, in one part for each task that made them.

use std::collections::BTreeMap;

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;
use serde::{Deserialize, Serialize};

use super::naming::PartId;
use super::sink::WrittenFile;
use super::temp::{Lease, TempFiles};
use mrhost_base::control::Stop;
use mrhost_base::error::Result;
use mrhost_base::limits::Limits;
use mrhost_base::types::Pair;
use mrhost_formats::output::Layout;
use mrhost_formats::records::{self, Frames};
use mrhost_formats::{Codec, Format, FormatName};
use mrhost_storage::Source;

/// A file as a task has written it, or as a dataset holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part<File = WrittenFile> {
    pub id: PartId,
    pub file: File,
}

#[derive(Clone, Default)]
pub struct Dataset {
    /// In order.
    pub parts: Vec<Part<Source>>,
    pub lease: Lease,
}

/// How the pairs of a dataset are written.
pub fn records_layout(pair: &Pair) -> Result<Layout> {
    Layout::new(FormatName { format: Some(Format::Records), codec: Some(Codec::None) }, pair)
}

impl Dataset {
    /// Ends the writing of `parts` to `temp`.
    pub fn seal(temp: TempFiles, parts: Vec<Part>, stop: &Stop) -> Result<Self> {
        let (ids, files): (Vec<PartId>, Vec<WrittenFile>) =
            parts.into_iter().map(|part| (part.id, part.file)).unzip();
        let (sources, lease) = temp.seal(files, stop)?;
        let parts = ids.into_iter().zip(sources).map(|(id, file)| Part { id, file }).collect();
        Ok(Self { parts, lease })
    }

    pub fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.file.size).sum()
    }

    /// A dataset for each output that has parts here, for the main one, and for each of `expected`.
    pub fn by_output(self, expected: Vec<String>) -> BTreeMap<String, Self> {
        let empty = || Self { parts: Vec::new(), lease: self.lease.clone() };
        let names = expected.into_iter().chain([String::new()]);
        let mut outputs: BTreeMap<String, Self> = names.map(|name| (name, empty())).collect();
        for part in self.parts {
            outputs.entry(part.id.output.clone()).or_insert_with(empty).parts.push(part);
        }
        outputs
    }
}

impl Part<Source> {
    /// Calls `each` with batch after batch of its pairs.
    pub fn each_batch(&self, limits: &Limits, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (header, bounds) = records::open(&self.file)?;
        let mut frames = Frames::new(&self.file, bounds[0]..bounds[bounds.len() - 1])?;
        let mut pairs = Buffer::new();
        let mut scratch = Buffer::new();
        while let Some((_, rows)) = frames.block(&header, limits.record_size())? {
            let mut rows = &rows[..];
            pairs.clear();
            while !rows.is_empty() {
                header.pair.write_pair(take_sized(&mut rows)?, &mut scratch, &mut pairs)?;
            }
            each(&pairs)?;
        }
        Ok(())
    }
}
