//! The kept output of a whole round of a stage, by which a job resumes at the stage that failed.

use serde::{Deserialize, Serialize};

use super::Folders;
use super::frames::{FrameReader, FrameWriter};
use crate::dataset::{Dataset, Home, Part, PartId};
use crate::engine::Totals;
use crate::task::{Tally, Work};
use mrhost_base::error::{ErrorKind, OrError, Result};

const MAGIC: &[u8] = b"MRSTAGE\x01";
const FRAME: u64 = 1 << 20;

pub struct StageEntry {
    pub(super) folders: Folders,
    pub(super) key: String,
    pub(super) map_tasks: u64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    tally: Tally,
    parts: Vec<PartHeader>,
}

#[derive(Serialize, Deserialize)]
struct PartHeader {
    id: PartId,
    name: String,
    size: u64,
}

/// What a round made and counted.
pub struct KeptStage {
    pub parts: Vec<Part>,
    pub tally: Tally,
}

impl StageEntry {
    /// Copies the kept parts to `home`, unless there are none or they are damaged.
    pub fn load(&self, work: &Work, home: &Home) -> Result<Option<KeptStage>> {
        let Some(mut input) = self.folders.open(&self.key) else { return Ok(None) };
        let Some(header) = input.header::<Header>(MAGIC) else { return super::damaged(work) };
        let mut parts = Vec::new();
        for part in header.parts {
            let Some(part) = copy(part, &mut input, home, work)? else { return super::damaged(work) };
            parts.push(part);
        }
        let tally = header.tally.reused(self.map_tasks);
        tally.admit(work.control())?;
        Ok(Some(KeptStage { parts, tally }))
    }

    pub fn save(&self, work: &Work, dataset: &Dataset, totals: &Totals) -> Result<()> {
        super::check_worth_keeping(work)?;
        let parts = dataset.parts.iter();
        let parts = parts.map(|Part { id, file }| PartHeader {
            id: id.clone(),
            name: file.name.clone(),
            size: file.size,
        });
        let header = Header { tally: totals.tally.clone(), parts: parts.collect() };
        let mut out = FrameWriter::create(self.folders.path(&self.key), MAGIC, &header)?;
        for Part { file, .. } in &dataset.parts {
            for start in (0..file.size).step_by(FRAME as usize) {
                work.control().stop.check()?;
                out.frame(&file.read_bytes(start..start + FRAME)?)?;
            }
        }
        out.finish()
    }
}

fn copy(part: PartHeader, input: &mut FrameReader, home: &Home, work: &Work) -> Result<Option<Part>> {
    let mut left = part.size;
    let file = home.write(&part.name, |out| {
        while left > 0
            && let Some(bytes) = input.frame(left)
        {
            work.control().stop.check()?;
            left -= bytes.len() as u64;
            out.write_all(&bytes).or_error(ErrorKind::System, || format!("cannot write {}", part.name))?;
        }
        Ok(())
    })?;
    Ok((left == 0).then_some(Part { id: part.id, file }))
}
