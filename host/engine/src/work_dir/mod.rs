//! Keeps the output of finished map tasks and stages, so that no later job has to make it again.
//!
//! The folder has a numbered sub-folder for each recent job. An entry moves to the current one when it is used,
//! and old sub-folders are removed, so the whole never holds more than a few jobs' worth. `docs/stored-files.md` gives
//! the layout of an entry.

mod frames;
mod keys;
mod loops;
mod map_entry;
mod stage_entry;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use frames::FrameReader;
pub use map_entry::MapEntry;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stage_entry::StageEntry;

use crate::task::{MapSplit, MapTask, Round, RoundId};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

/// Names the version of the layout, and is the file that a job locks.
const MARKER: &str = "mrhost-work-1";
/// An entry that none of so many jobs used, the current one aside, is removed.
const KEPT_JOBS: usize = 2;

pub struct WorkDir {
    folders: Folders,
    history: Mutex<loops::History>,
    /// The bytes that this job has kept: by stage, of its first round and of its latest.
    sizes: Mutex<BTreeMap<(usize, bool), u64>>,
    _lock: File,
}

/// The sub-folders of this job and of those before it.
#[derive(Clone, Serialize, Deserialize)]
struct Folders {
    current: PathBuf,
    earlier: Vec<PathBuf>,
}

fn cannot_use(path: &Path) -> String {
    format!("cannot use {} as the work folder", path.display())
}

impl WorkDir {
    pub fn open(path: &Path) -> Result<Self> {
        let (folder, lock) = Self::lock(path)?;
        let folders = Folders::add_job(&folder).or_error(ErrorKind::System, || cannot_use(path))?;
        Ok(Self { folders, history: Mutex::default(), sizes: Mutex::default(), _lock: lock })
    }

    /// The path of a work folder inside this one, for the trial runs that must not age the job's own entries.
    pub fn inner(path: &Path, name: &str) -> Result<PathBuf> {
        Ok(Self::lock(path)?.0.join(name))
    }

    /// Makes the folder if need be, and gives its absolute path.
    fn lock(path: &Path) -> Result<(PathBuf, File)> {
        let name = path.display();
        let failed = || cannot_use(path);
        let folder = std::path::absolute(path).or_error(ErrorKind::Call, failed)?;
        std::fs::create_dir_all(&folder).or_error(ErrorKind::System, failed)?;
        let names = list(&folder).or_error(ErrorKind::System, failed)?;
        if !names.is_empty() && !names.iter().any(|name| name == MARKER) {
            fail!(Call, "{name} holds other files than this version's work; give --work-dir a new folder");
        }
        let lock = File::options().append(true).create(true).open(folder.join(MARKER));
        let lock = lock.or_error(ErrorKind::System, failed)?;
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            fail!(Call, "another job is using the work folder {name}");
        }
        Ok((folder, lock))
    }

    pub fn begin_round(&self, round: &Round) -> Result<()> {
        if round.id.number == 1 {
            self.history.lock().hasher.update(keys::of_stage(round, &[])?.as_bytes());
        }
        Ok(())
    }

    pub fn map_entry(&self, round: &Round, piece: &MapSplit) -> Result<MapEntry> {
        let keys = keys::of_map_task(round, piece)?;
        self.history.lock().hasher.update(keys.numbered.as_bytes());
        Ok(MapEntry { folders: self.folders.clone(), keys })
    }

    /// The entry of the round that has these map tasks. Theirs are kept too, for a job in which only some change.
    pub fn stage_entry(&self, round: &Round, tasks: &[MapTask]) -> Result<StageEntry> {
        let map_tasks = tasks.len() as u64;
        if round.id.number > 1 {
            return Ok(self.entry_of_later_round(round.id.stage, round.id.number, map_tasks));
        }
        let mut map_keys = Vec::new();
        for entry in tasks.iter().filter_map(|task| task.entry.as_ref()) {
            entry.open();
            map_keys.push(entry.keys.numbered.as_str());
        }
        let key = keys::of_stage(round, &map_keys)?;
        Ok(StageEntry {
            folders: self.folders.clone(),
            key,
            summary_key: None,
            is_required: false,
            map_tasks,
        })
    }

    pub fn note_size(&self, id: &RoundId, emitted: u64) {
        self.sizes.lock().insert((id.stage, id.number == 1), emitted);
    }

    /// About how many bytes this job has kept, whether it made or reused them.
    pub fn size(&self) -> u64 {
        self.sizes.lock().values().sum()
    }
}

fn list(folder: &Path) -> std::io::Result<Vec<OsString>> {
    folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
}

impl Folders {
    /// Makes the sub-folder of a new job, and removes those that are now too old.
    fn add_job(path: &Path) -> std::io::Result<Self> {
        let number = |name: &OsString| name.to_str()?.strip_prefix("job-")?.parse::<u32>().ok();
        let mut jobs: Vec<u64> = list(path)?.iter().filter_map(number).map(u64::from).collect();
        jobs.sort_unstable_by_key(|job| Reverse(*job));
        let folder = |job: u64| path.join(format!("job-{job}"));
        let current = folder(jobs.first().map_or(1, |last| last + 1));
        // A job that kept nothing does not count.
        let mut earlier: Vec<PathBuf> =
            jobs.into_iter().map(folder).filter(|job| std::fs::remove_dir(job).is_err()).collect();
        earlier.split_off(earlier.len().min(KEPT_JOBS)).iter().try_for_each(std::fs::remove_dir_all)?;
        std::fs::create_dir(&current)?;
        Ok(Self { current, earlier })
    }

    fn path(&self, key: &str) -> PathBuf {
        self.current.join(key)
    }

    /// Opens an entry, after moving it to this job's folder.
    fn open(&self, key: &str) -> Option<FrameReader> {
        for earlier in &self.earlier {
            if std::fs::rename(earlier.join(key), self.path(key)).is_ok() {
                break;
            }
        }
        FrameReader::open(&self.path(key))
    }
}

fn damaged<T>(round: &Round) -> Result<Option<T>> {
    round.control().events.warn("an entry of the work folder is damaged, and is made again");
    Ok(None)
}

/// Fails if what was just made may not be what its key says.
fn check_worth_keeping(round: &Round) -> Result<()> {
    round.control().stop.check()?;
    round.surroundings.files.values().try_for_each(|file| file.0.verify())
}
