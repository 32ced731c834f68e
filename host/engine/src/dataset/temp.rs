//! Room for files that one job writes and later reads.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::naming::Naming;
use super::sink::{FileSink, WrittenFile};
use mrhost_base::control::Stop;
use mrhost_base::error::{ErrorKind, OrError, Result, error};
use mrhost_formats::input::Split;
use mrhost_shuffle::Store;
use mrhost_storage::{self as storage, Folder, Found, Mode, Source, Staged, Temporary};

/// The splits of one file, each made when it is asked for.
pub type SplitStream = Box<dyn Iterator<Item = Result<Split>> + Send>;

pub enum TempFiles {
    Store(Arc<Store>),
    /// A temporary folder that other machines can reach, on a disk or in a store.
    Shared(Folder, Lease),
}

/// Keeps temporary files for as long as a clone of it lives.
#[derive(Clone, Default)]
pub struct Lease(Option<Arc<Temporary>>);

impl TempFiles {
    /// Makes room beside the job's `output`, which Spark's executors must be able to reach, or else in `temp_dir`.
    pub fn shared(output: Option<&Path>, temp_dir: &Path) -> Result<Self> {
        let temporary = output.map_or_else(|| Temporary::inside(temp_dir), Temporary::beside)?;
        Ok(Self::Shared(
            Folder::prepare(&temporary.path, Mode::Create, &[])?,
            Lease(Some(Arc::new(temporary))),
        ))
    }

    pub fn home(&self) -> FileSink {
        match self {
            Self::Store(store) => FileSink::Store(store.clone()),
            Self::Shared(folder, _) => FileSink::Folder(folder.staging(), Naming::Hadoop),
        }
    }

    /// Ends the writing, and returns `files` to be read. Each is named as it was written.
    pub fn seal(self, files: Vec<WrittenFile>, stop: &Stop) -> Result<(Vec<Source>, Lease)> {
        let (mut listed, lease) = match self {
            Self::Store(_) => (HashMap::new(), Lease::default()),
            Self::Shared(folder, lease) => {
                let staged: Vec<Staged> = files.iter().filter_map(WrittenFile::staged).collect();
                folder.commit(&staged, stop)?;
                (if staged.is_empty() { HashMap::new() } else { lease.list()? }, lease)
            }
        };
        let source = |file| match file {
            WrittenFile::Held(source) => Ok(source),
            WrittenFile::Staged(Staged { name, .. }) => {
                listed.remove(&name).ok_or_else(|| error!(System, "the temporary file {name} has gone"))
            }
        };
        Ok((files.into_iter().map(source).collect::<Result<_>>()?, lease))
    }

    /// Keeps one file, which messages call `name`.
    pub fn keep(
        self,
        name: &str,
        stop: &Stop,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<(Source, Lease)> {
        let file = self.home().write("file", content)?;
        let (mut sources, lease) = self.seal(vec![file], stop)?;
        let mut source = sources.remove(0);
        source.name = name.into();
        Ok((source, lease))
    }

    /// Keeps all that standard input or a pipe gives.
    pub fn copy_stream(self, path: &Path, stop: &Stop) -> Result<(Source, Lease)> {
        let name = storage::stream_name(path);
        self.keep(&name, stop, |out| {
            let copied = std::io::copy(&mut storage::open_stream(path)?, out);
            copied.map(drop).or_error(ErrorKind::System, || format!("cannot copy {name}"))
        })
    }

    /// Keeps the content of a compressed file, and returns the same splits, which then read that.
    pub fn copy_splits(self, splits: SplitStream, stop: &Stop) -> Result<(SplitStream, Lease)> {
        let home = self.home();
        let mut files = Vec::new();
        let mut detached = Vec::new();
        for split in splits {
            let split = split?;
            // Splits that start further on share the content of the one before.
            if split.range.start == 0 {
                files.push(home.write(&format!("content-{}", files.len()), |out| split.file.copy_to(out))?);
            }
            detached.push((files.len() - 1, split.detached()));
        }
        let (copies, lease) = self.seal(files, stop)?;
        Ok((
            Box::new(detached.into_iter().map(move |(file, split)| Ok(split.read_from(&copies[file])))),
            lease,
        ))
    }
}

impl Lease {
    /// The committed files, by their names alone.
    fn list(&self) -> Result<HashMap<String, Source>> {
        let mut files = HashMap::new();
        if let Some(folder) = &self.0 {
            for found in storage::find(&folder.path)? {
                if let Found::File(mut source) = found {
                    source.name = source.name.rsplit('/').next().unwrap_or_default().into();
                    files.insert(source.name.clone(), source);
                }
            }
        }
        Ok(files)
    }
}
