//! Commits an output folder in S3, which has no rename: it completes the uploads of the attempts that were chosen,
//! and then writes `_SUCCESS`.

use object_store::{ObjectStoreExt, PutMode};

use super::object::Object;
use super::upload::Uploads;
use crate::staged::{SUCCESS, Staged, already_exists, check_replaceable};
use mrhost_base::error::{Result, fail};

/// Held by the job that is committing, so that of two jobs one wins whole.
const CLAIM: &str = "_COMMITTING";

pub struct Folder {
    pub uploads: Uploads,
    overwrite: bool,
}

impl Folder {
    pub fn prepare(prefix: Object, overwrite: bool) -> Result<Self> {
        let folder = Self { uploads: Uploads::new(prefix), overwrite };
        folder.replaced()?;
        Ok(folder)
    }

    /// The names of the objects to replace; an error if that is not allowed.
    fn replaced(&self) -> Result<Vec<String>> {
        let prefix = &self.uploads.prefix;
        let listed = prefix.list()?;
        let names: Vec<String> = listed
            .iter()
            .filter(|found| !found.is_marker())
            .filter_map(|found| found.object.name_in(prefix))
            .filter(|name| *name != CLAIM && !name.starts_with(".mrhost-tmp-"))
            .map(str::to_owned)
            .collect();
        if !names.is_empty() && !self.overwrite {
            return Err(already_exists(prefix));
        }
        check_replaceable(prefix, &names)?;
        Ok(names)
    }

    pub fn commit(self, files: &[Staged]) -> Result<()> {
        let prefix = &self.uploads.prefix;
        let claim = prefix.child(CLAIM);
        let token = fastrand::u128(..).to_string();
        let claimed = claim.request("write", async |client, path| {
            match client.objects.put_opts(path, token.clone().into(), PutMode::Create.into()).await {
                // A retried request finds its own claim.
                Err(object_store::Error::AlreadyExists { .. }) => {
                    Ok(client.objects.get(path).await?.bytes().await? == token)
                }
                other => other.map(|_| true),
            }
        })?;
        if !claimed {
            fail!(Call, "another job is committing to {prefix}; if none is running, delete {claim}");
        }
        let published = self.publish(files);
        _ = claim.request("delete", async |client, path| client.objects.delete(path).await);
        published
    }

    fn publish(&self, files: &[Staged]) -> Result<()> {
        let prefix = &self.uploads.prefix;
        let success = prefix.child(SUCCESS);
        let old = self.replaced()?;
        let (marks, parts): (Vec<_>, Vec<_>) =
            old.iter().map(|name| prefix.child(name)).partition(|object| object.key == success.key);
        prefix.delete(&marks)?;
        prefix.delete(&parts)?;
        self.uploads.complete(files)?;
        success.request("write", async |client, path| client.objects.put(path, "".into()).await).map(drop)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = self.uploads.abort();
    }
}
