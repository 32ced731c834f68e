//! A dataset: typed pairs, in one part for each task that made them.

use mrhost_wire::Buffer;
use mrhost_wire::batch::take_sized;
use serde::{Deserialize, Serialize};

use super::area::{Area, Lease};
use super::home::Stored;
use mrhost_base::control::Stop;
use mrhost_base::error::Result;
use mrhost_base::limits::Limits;
use mrhost_base::types::Pair;
use mrhost_formats::output::Layout;
use mrhost_formats::records::{self, Frames};
use mrhost_formats::{Codec, Format, FormatName};
use mrhost_storage::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    Map,
    Reduce,
}

/// Which output a file belongs to, and which task wrote it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PartId {
    /// Empty for the main output. The folders of a partition come before it, each with a slash.
    pub output: String,
    pub phase: Phase,
    pub task: usize,
}

impl PartId {
    /// Such as `part-r-00000.csv.gz`. Hadoop's old API, which Streaming uses, names neither phase nor format.
    pub fn file_name(&self, layout: &Layout, is_old: bool) -> String {
        let is_main = self.output.is_empty() || self.output.ends_with('/');
        let output = [self.output.as_str(), if is_main { "part" } else { "" }].concat();
        if is_old {
            let suffix = layout.suffix().replacen(layout.format.suffix(), "", 1);
            return format!("{output}-{:05}{suffix}", self.task);
        }
        let phase = match self.phase {
            Phase::Map => "-m",
            Phase::Reduce => "-r",
        };
        format!("{output}{phase}-{:05}{}", self.task, layout.suffix())
    }
}

/// A file as a task has written it, or as a dataset holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part<File = Stored> {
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
    /// Ends the writing of `parts` to `area`.
    pub fn seal(area: Area, parts: Vec<Part>, stop: &Stop) -> Result<Self> {
        let (ids, files): (Vec<PartId>, Vec<Stored>) =
            parts.into_iter().map(|part| (part.id, part.file)).unzip();
        let (sources, lease) = area.seal(files, stop)?;
        let parts = ids.into_iter().zip(sources).map(|(id, file)| Part { id, file }).collect();
        Ok(Self { parts, lease })
    }

    /// Those of its parts that belong to one output.
    pub fn output(&self, name: &str) -> Self {
        let parts = self.parts.iter().filter(|part| part.id.output == name).cloned().collect();
        Self { parts, lease: self.lease.clone() }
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
