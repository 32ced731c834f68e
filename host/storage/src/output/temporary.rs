//! Room for a job's inner data that other machines can reach.

use std::path::{Path, PathBuf};

use super::folder::output_address;
use crate::address::Address;
use crate::local::{self, Scratch};
use crate::remote::{Object, Service};
use crate::{cloud, hdfs};
use mrhost_base::error::Result;

/// How the name of every temporary folder starts.
pub const TEMPORARY: &str = ".mrhost-tmp-";

pub fn temporary_name() -> String {
    format!("{TEMPORARY}{:x}", fastrand::u64(..))
}

/// A path or address at which a [`super::Folder`] can be made. What is there is removed when this is dropped.
pub struct Temporary {
    pub path: PathBuf,
    /// What removes it from a disk.
    scratch: Option<Scratch>,
}

impl Temporary {
    /// In the store of `output`, and as private as that is.
    pub fn beside(output: &Path) -> Result<Self> {
        let folder = match output_address(output)? {
            Address::Remote(folder) if folder.store.service == Service::Hdfs => {
                hdfs::Directory::temporary(&folder)?
            }
            // Credentials may be limited to the output's prefix.
            Address::Remote(prefix) => prefix.child(&temporary_name()),
            _ => return local::beside(&std::path::absolute(output).unwrap_or_default()).map(Self::on_disk),
        };
        Ok(Self { path: folder.to_string().into(), scratch: None })
    }

    pub fn inside(temp_dir: &Path) -> Result<Self> {
        Scratch::new(temp_dir, 0o700).map(Self::on_disk)
    }

    fn on_disk(scratch: Scratch) -> Self {
        Self { path: scratch.path().join(temporary_name()), scratch: Some(scratch) }
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if self.scratch.is_none()
            && let Ok(Address::Remote(folder)) = output_address(&self.path)
        {
            _ = remove_all(&folder);
        }
    }
}

fn remove_all(folder: &Object) -> Result<()> {
    match folder.store.service {
        Service::Hdfs => hdfs::delete_all(folder),
        _ => cloud::delete(folder, cloud::list(folder)?.into_iter().flatten().map(|file| file.object)),
    }
}
