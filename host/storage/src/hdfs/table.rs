//! A folder in HDFS as an output. A file appears when it is renamed.

use hdfs_native::{Client, HdfsError, WriteOptions};

use super::request::{delete_all, if_found, path, request, status};
use crate::output::{
    CLAIM, Claim, Listing, SUCCESS, Staged, Table, already_exists, listing, open, temporary_name,
};
use crate::remote::Object;
use crate::source::Source;
use mrhost_base::error::{ErrorKind, OrError, Result, fail};

pub struct Directory {
    folder: Object,
    pub staging: Object,
    pub existed: bool,
}

impl Directory {
    /// New files wait inside the folder, if it exists, where they are as private as the old ones.
    pub fn prepare(folder: Object, may_exist: bool) -> Result<Self> {
        let existed = match status(&folder)? {
            Some(_) if !may_exist => return Err(already_exists(folder)),
            Some(found) if !found.isdir => fail!(Call, "the output {folder} is not a folder"),
            found => found.is_some(),
        };
        let staging = if existed { folder.clone() } else { folder.parent() }.child(&temporary_name());
        request("write in", &staging.parent(), async |client, _| {
            client.mkdirs(&path(&staging), 0o777, true).await
        })?;
        Ok(Self { folder, staging, existed })
    }

    /// Where a job can keep other files for the output `folder`.
    pub fn temporary(folder: &Object) -> Result<Object> {
        Ok(if status(folder)?.is_some() { folder.clone() } else { folder.parent() }.child(&temporary_name()))
    }

    /// Makes a new folder appear in one step. Returns false, and can be committed otherwise, if there is one by now.
    pub fn create(&self, files: &[Staged]) -> Result<bool> {
        let ready = self.staging.child("ready");
        let success = super::write(&self.staging, SUCCESS, |_| Ok(()))?;
        let places = |file: &Staged| (self.staging.child(&file.ticket), ready.child(&file.name));
        self.move_all(files.iter().chain([&success]).map(places))?;
        let is_created = request("write", &self.folder, async |client, folder| {
            match client.rename(&path(&ready), folder, false).await {
                Err(HdfsError::AlreadyExists(_)) => Ok(false),
                other => other.map(|()| true),
            }
        })?;
        if !is_created {
            self.move_all(files.iter().map(places).map(|(staged, ready)| (ready, staged)))?;
        }
        Ok(is_created)
    }

    fn move_all(&self, moves: impl Iterator<Item = (Object, Object)>) -> Result<()> {
        request("write", &self.folder, async |client, _| {
            let mut made = String::new();
            for (from, to) in moves {
                let folder = path(&to.parent());
                if folder != made {
                    client.mkdirs(&folder, 0o777, true).await?;
                    made = folder;
                }
                client.rename(&path(&from), &path(&to), true).await?;
            }
            Ok(())
        })
    }

    /// Removes the folders of `name` that are empty. The NameNode refuses to remove any other.
    async fn prune(&self, client: &Client, mut name: &str) {
        while let Some((folder, _)) = name.rsplit_once('/')
            && client.delete(&path(&self.folder.child(folder)), false).await.is_ok()
        {
            name = folder;
        }
    }
}

impl Table for Directory {
    fn name(&self) -> String {
        self.folder.to_string()
    }

    fn list(&self) -> Result<Listing> {
        listing(&self.folder)
    }

    fn try_claim(&self) -> Result<Option<Claim<'_>>> {
        let is_ours = request("write", &self.folder.child(CLAIM), async |client, path| {
            match client.create(path, WriteOptions::default()).await {
                Err(HdfsError::AlreadyExists(_)) => Ok(false),
                created => created?.close().await.map(|()| true),
            }
        })?;
        Ok(is_ours.then(|| Claim::new(|| _ = self.remove(&[CLAIM]))))
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        let file = super::write(&self.staging, name, |out| {
            out.write_all(content).or_error(ErrorKind::System, || format!("cannot write {name}"))
        })?;
        self.publish(&[file])
    }

    fn open(&self, file: &Staged) -> Result<Source> {
        open(&self.staging.child(&file.ticket))
    }

    fn publish(&self, files: &[Staged]) -> Result<()> {
        self.move_all(
            files.iter().map(|file| (self.staging.child(&file.ticket), self.folder.child(&file.name))),
        )
    }

    fn transfer(&self, _: &Listing, pairs: &[(String, String)]) -> Result<()> {
        self.move_all(pairs.iter().map(|(from, to)| (self.folder.child(from), self.folder.child(to))))
    }

    fn remove(&self, names: &[&str]) -> Result<()> {
        request("delete in", &self.folder, async |client, _| {
            for name in names {
                if_found(client.delete(&path(&self.folder.child(name)), false).await)?;
                self.prune(client, name).await;
            }
            Ok(())
        })
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        _ = delete_all(&self.staging);
    }
}
