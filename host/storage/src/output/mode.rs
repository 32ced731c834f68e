//! What a job does with the files that its output already has.

use std::collections::HashSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::names::{check_replaceable, is_bookkeeping, is_data};
use super::staging::Staged;
use super::table::Listing;
use crate::partition::{FolderColumn, folder_columns};
use mrhost_base::error::{Error, Result, error, fail};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// The output must be new.
    #[default]
    Create,
    Overwrite,
    Append,
    /// Replaces the partitions that the job writes.
    OverwritePartitions,
}

pub fn already_exists(folder: impl Display) -> Error {
    error!(Call, "the output {folder} already exists")
        .note("--append adds files to it, and --overwrite-partitions replaces only the partitions that this job writes")
        .note("--overwrite deletes all that an earlier job wrote there")
}

/// The partition of a row's file, however its folders are spelled.
fn partition(name: &str) -> Option<Vec<FolderColumn>> {
    let folder = name.rsplit_once('/')?.0;
    Some(folder_columns(name)).filter(|columns| !columns.is_empty() && is_data(folder))
}

impl Mode {
    /// Whether old files stay.
    pub fn grows(self) -> bool {
        matches!(self, Self::Append | Self::OverwritePartitions)
    }

    /// Whether the file `name` joins old files, and so needs a name that no other job gives.
    pub(super) fn adds(self, name: &str) -> bool {
        self == Self::Append || (self == Self::OverwritePartitions && partition(name).is_none())
    }

    /// The files of `folder` that must go for `new`; an error if that is not allowed.
    pub(super) fn replaced(self, folder: &str, old: &Listing, new: &[Staged]) -> Result<Vec<String>> {
        let mut names: Vec<String> = old.keys().filter(|name| !is_bookkeeping(name)).cloned().collect();
        match self {
            Self::Create if !names.is_empty() => return Err(already_exists(folder)),
            Self::Create | Self::Overwrite => check_replaceable(folder, &names)?,
            Self::Append => names.clear(),
            Self::OverwritePartitions => {
                let written: HashSet<_> = new.iter().filter_map(|file| partition(&file.name)).collect();
                names.retain(|name| partition(name).is_some_and(|columns| written.contains(&columns)));
            }
        }
        Ok(names)
    }
}

/// Fails unless all rows of the table lie in folders of `columns`, from the outside in.
pub fn check_partitioning(folder: &str, old: &Listing, columns: &[String]) -> Result<()> {
    if old.contains_key("_metadata") {
        fail!(
            Call,
            "cannot add to {folder}: readers that go by its file _metadata would miss new files; delete that"
        );
    }
    let describe = |columns: &[String]| match columns {
        [] => "not partitioned".into(),
        _ => format!("partitioned by {}", columns.join(",")),
    };
    for name in old.keys().filter(|name| is_data(name)) {
        let theirs: Vec<String> = folder_columns(name).into_iter().map(|column| column.name).collect();
        if theirs != columns {
            fail!(
                Call,
                "cannot add to {folder}: its file {name} is {}, but the job's output is {}",
                describe(&theirs),
                describe(columns)
            );
        }
    }
    Ok(())
}
