//! The kept output of a whole round of a stage, by which a job resumes at the stage that failed.

use serde::{Deserialize, Serialize};

use super::Folders;
use super::frames::{FrameReader, FrameWriter};
use crate::dataset::{Dataset, FileSink, Part, PartId};
use crate::task::{Round, Sample, Tally};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_storage::Source;

const MAGIC: &[u8] = b"MRSTAGE\x01";
const FRAME: u64 = 1 << 20;

pub struct StageEntry {
    pub(super) folders: Folders,
    pub(super) key: String,
    /// Where the counters and the parts of the job's output are kept as well, to outlast the other parts.
    pub(super) summary_key: Option<String>,
    /// Whether the round cannot run, since the job has skipped the data that it reads.
    pub(super) is_required: bool,
    pub(super) map_tasks: u64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    tally: Tally,
    map_tasks: u64,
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
    /// Whether the entry `key` exists and is not damaged.
    pub(super) fn is_whole(folders: &Folders, key: &str) -> bool {
        let read_all = |mut input: FrameReader| {
            let mut left: u64 = input.header::<Header>(MAGIC)?.parts.iter().map(|part| part.size).sum();
            while left > 0 {
                left -= input.frame(left)?.len() as u64;
            }
            Some(())
        };
        folders.open(key).and_then(read_all).is_some()
    }

    /// Copies the kept parts to `home`, unless there are none or they are damaged.
    pub fn load(&self, round: &Round, home: &FileSink) -> Result<Option<KeptStage>> {
        let kept = self.read(round, home)?;
        if kept.is_none() && self.is_required {
            fail!(System, "the work folder changed while the job was using it");
        }
        Ok(kept)
    }

    fn read(&self, round: &Round, home: &FileSink) -> Result<Option<KeptStage>> {
        let Some(mut input) = self.folders.open(&self.key) else { return Ok(None) };
        let Some(header) = input.header::<Header>(MAGIC) else { return super::damaged(round) };
        let mut parts = Vec::new();
        for part in header.parts {
            let Some(part) = copy(part, &mut input, home, round)? else { return super::damaged(round) };
            parts.push(part);
        }
        let tally = header.tally.reused(header.map_tasks);
        tally.admit(round.control())?;
        Ok(Some(KeptStage { parts, tally }))
    }

    pub fn save(
        &self,
        round: &Round,
        made: &Dataset,
        tally: &Tally,
        is_published: impl Fn(&str) -> bool,
    ) -> Result<()> {
        super::check_worth_keeping(round)?;
        // Only this round's reducers needed those.
        let tally = Tally { marks: Sample::default(), ..tally.clone() };
        if let Some(key) = &self.summary_key {
            let published: Vec<_> =
                made.parts.iter().filter(|part| is_published(&part.id.output)).cloned().collect();
            self.write(key, round, &published, Tally { sample: Sample::default(), ..tally.clone() })?;
        }
        self.write(&self.key, round, &made.parts, tally)
    }

    fn write(&self, key: &str, round: &Round, parts: &[Part<Source>], tally: Tally) -> Result<()> {
        let describe = |Part { id, file }: &Part<Source>| PartHeader {
            id: id.clone(),
            name: file.name.clone(),
            size: file.size,
        };
        let header = Header { tally, map_tasks: self.map_tasks, parts: parts.iter().map(describe).collect() };
        let mut out = FrameWriter::create(self.folders.path(key), MAGIC, &header)?;
        for Part { file, .. } in parts {
            for start in (0..file.size).step_by(FRAME as usize) {
                round.control().stop.check()?;
                out.frame(&file.read_bytes(start..start + FRAME)?)?;
            }
        }
        out.finish()
    }
}

fn copy(part: PartHeader, input: &mut FrameReader, home: &FileSink, round: &Round) -> Result<Option<Part>> {
    let mut left = part.size;
    let file = home.write(&part.name, |out| {
        while left > 0
            && let Some(bytes) = input.frame(left)
        {
            round.control().stop.check()?;
            left -= bytes.len() as u64;
            out.write_all(&bytes).or_error(ErrorKind::System, || format!("cannot write {}", part.name))?;
        }
        Ok(())
    })?;
    Ok((left == 0).then_some(Part { id: part.id, file }))
}
