//! An output folder. It changes only when its job has succeeded.

use std::path::Path;

use rayon::prelude::*;

use super::commit::{commit, settled};
use super::mode::{Mode, check_partitioning};
use super::names::{is_data, new_tag};
use super::staging::{Location, Staged, Staging};
use super::table::{Listing, Table};
use crate::address::Address;
use crate::partition::folder_columns;
use crate::remote::{self, Service};
use crate::source::Source;
use crate::{cloud, hdfs, local, tables};
use mrhost_base::control::Stop;
use mrhost_base::error::{Result, fail};

pub struct Folder {
    store: Store,
    staging: Staging,
}

enum Store {
    /// A folder on a disk that is replaced in one step.
    Whole(local::Folder),
    Local(local::Directory),
    Cloud(cloud::Prefix),
    Hdfs(hdfs::Directory),
}

impl Store {
    fn table(&self) -> Option<&dyn Table> {
        match self {
            Self::Whole(_) => None,
            Self::Local(table) => Some(table),
            Self::Cloud(table) => Some(table),
            Self::Hdfs(table) => Some(table),
        }
    }

    fn prepare(address: Address, mode: Mode) -> Result<Self> {
        Ok(match address {
            Address::Local(path) if mode.grows() => {
                let absolute = std::path::absolute(path).unwrap_or_default();
                tables::refuse_output(absolute.to_string_lossy().trim_end_matches('/'), local::names_in)?;
                Self::Local(local::Directory::prepare(path)?)
            }
            Address::Local(path) => {
                // A killed job may have set `_SUCCESS` aside, by which a folder is known as a job's.
                if mode == Mode::Overwrite && path.join(super::JOURNAL).exists() {
                    settled(&local::Directory::prepare(path)?)?;
                }
                Self::Whole(local::Folder::prepare(path, mode == Mode::Overwrite)?)
            }
            Address::Remote(folder) if !matches!(folder.store.service, Service::Google | Service::Hub) => {
                if mode.grows() {
                    tables::refuse_output(&folder.to_string(), |log| remote::names_in(&folder, log))?;
                }
                match folder.store.service {
                    Service::Hdfs => Self::Hdfs(hdfs::Directory::prepare(folder, mode != Mode::Create)?),
                    _ => Self::Cloud(cloud::Prefix::new(folder)),
                }
            }
            Address::Remote(folder) => return read_only(folder),
            Address::Web(resource) => return read_only(resource),
        })
    }
}

fn read_only<T>(address: impl std::fmt::Display) -> Result<T> {
    fail!(
        Call,
        "{address} can only be read; the output must be a path, or an s3://, az:// or hdfs:// address"
    )
}

impl Folder {
    /// Checks that the job may write `path`, and makes room for its files out of sight.
    pub fn prepare(path: &Path, mode: Mode, inputs: &[Source]) -> Result<Self> {
        let address = output_address(path)?;
        if mode == Mode::Overwrite
            && let Some(input) = inputs.iter().find(|input| input.is_inside(&address))
        {
            fail!(
                Call,
                "--overwrite will not replace {}, which holds the input {}",
                path.display(),
                input.name
            );
        }
        let store = Store::prepare(address, mode)?;
        if let Some(table) = store.table().filter(|_| !mode.grows()) {
            mode.replaced(&table.name(), &settled(table)?, &[])?;
        }
        let location = match &store {
            Store::Whole(folder) => Location::Local(folder.staging().into()),
            Store::Local(table) => Location::Local(table.staging().into()),
            Store::Cloud(table) => Location::Cloud(table.uploads.clone()),
            Store::Hdfs(table) => Location::Hdfs(table.staging.clone()),
        };
        Ok(Self {
            store,
            staging: Staging { location, mode, tag: new_tag(), max_file_size: None, file: None },
        })
    }

    pub fn staging(&self) -> Staging {
        self.staging.clone()
    }

    /// For a table that grows, checks that it is partitioned by `columns`, and returns one of its files.
    pub fn sample(&self, columns: &[String]) -> Result<Option<Source>> {
        let Some(table) = self.store.table().filter(|_| self.staging.mode.grows()) else { return Ok(None) };
        let old = settled(table)?;
        check_partitioning(&table.name(), &old, columns)?;
        Ok(sample(&old).cloned())
    }

    /// Publishes `files` and `_SUCCESS`.
    pub fn commit(self, files: &[Staged], stop: &Stop) -> Result<()> {
        self.commit_if(files, stop, |_, _| Ok(()))
    }

    /// Commits, unless the table grows and `fits` fails for one of its files and a new one.
    pub fn commit_if(
        self,
        files: &[Staged],
        stop: &Stop,
        fits: impl Fn(&Source, &Source) -> Result<()> + Sync,
    ) -> Result<()> {
        stop.check()?;
        let table: &dyn Table = match &self.store {
            Store::Whole(folder) => return folder.commit(files, || stop.check()),
            Store::Hdfs(table) if !table.existed && table.create(files)? => return Ok(()),
            Store::Hdfs(table) => table,
            Store::Local(table) => table,
            Store::Cloud(table) => table,
        };
        let mode = self.staging.mode;
        let added: Vec<&Staged> = files.iter().filter(|file| mode.grows() && is_data(&file.name)).collect();
        let choose = |old: &Listing| {
            stop.check()?;
            if let Some(file) = added.first() {
                let columns: Vec<_> =
                    folder_columns(&file.name).into_iter().map(|column| column.name).collect();
                check_partitioning(&table.name(), old, &columns)?;
            }
            mode.replaced(&table.name(), old, files)
        };
        let check = |kept: &Listing| {
            let Some(old) = sample(kept) else { return Ok(()) };
            let outcomes = added.par_iter().map(|file| {
                let mut new = table.open(file)?;
                new.name = file.name.clone();
                if new.size == 0 { Ok(()) } else { fits(old, &new) }
            });
            outcomes.find_first(Result::is_err).unwrap_or(Ok(()))
        };
        commit(table, files, choose, check)
    }
}

/// The file that stands for a table's columns. The largest is the most likely to have rows.
fn sample(files: &Listing) -> Option<&Source> {
    let with_rows = files.iter().filter(|(name, file)| is_data(name) && file.size > 0);
    with_rows.map(|(_, file)| file).max_by_key(|file| file.size)
}

/// An output's key gets no `//`, which Hadoop and Spark could not read.
pub fn output_address(path: &Path) -> Result<Address<'_>> {
    Ok(match Address::parse(path)? {
        Address::Remote(folder) => Address::Remote(folder.with_single_slashes()),
        other => other,
    })
}
