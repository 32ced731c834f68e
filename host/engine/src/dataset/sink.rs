//! Where a task puts the files that it writes.

use std::io::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::held::HeldWriter;
use super::naming::{Naming, PartId};
use mrhost_base::error::Result;
use mrhost_formats::output::{Layout, Workspace, Writer};
use mrhost_shuffle::Store;
use mrhost_storage::{Source, Staged, Staging};

#[derive(Clone, Serialize, Deserialize)]
pub enum FileSink {
    /// A folder that is not yet committed.
    Folder(Staging, Naming),
    #[serde(skip)]
    Store(Arc<Store>),
}

/// A file that was written to a [`FileSink`].
#[derive(Clone, Serialize, Deserialize)]
pub enum WrittenFile {
    Staged(Staged),
    #[serde(skip)]
    Held(Source),
}

impl FileSink {
    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<WrittenFile> {
        match self {
            Self::Folder(staging, _) => staging.write(name, content).map(WrittenFile::Staged),
            Self::Store(store) => {
                let mut writer = HeldWriter::new(store);
                content(&mut writer)?;
                writer.finish(name).map(WrittenFile::Held)
            }
        }
    }

    pub fn max_file_size(&self) -> Option<u64> {
        if let Self::Folder(staging, _) = self { staging.max_file_size } else { None }
    }

    /// Takes charge of files that another process wrote here.
    pub fn adopt(&self, files: impl Iterator<Item = Staged>) {
        if let Self::Folder(staging, _) = self {
            staging.adopt(&files.collect::<Vec<_>>());
        }
    }

    /// Writes a part in the format of `layout`.
    pub fn write_part(
        &self,
        layout: &Layout,
        id: &PartId,
        workspace: &Workspace,
        content: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<WrittenFile> {
        let naming = if let Self::Folder(_, naming) = self { *naming } else { Naming::Hadoop };
        let name = &id.file_name(layout, naming)?;
        self.write(name, |out| {
            let mut writer = Writer::new(layout, name, out, workspace)?;
            content(&mut writer)?;
            writer.finish()
        })
    }
}

impl WrittenFile {
    pub fn staged(&self) -> Option<Staged> {
        match self {
            Self::Staged(staged) => Some(staged.clone()),
            Self::Held(_) => None,
        }
    }
}
