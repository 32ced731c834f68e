//! A prefix in an object store as an output. There is no rename: a file appears when its upload is completed.

use object_store::{Error as StoreError, ObjectStoreExt, PutMode};

use super::request::{delete, path, request, send};
use super::upload::{Uploads, each_to_its_end};
use crate::output::{CLAIM, Claim, Listing, Staged, Table, listing, open};
use crate::remote::Object;
use crate::source::Source;
use mrhost_base::error::Result;

/// S3 copies no larger object in one request.
const LARGEST_COPY: u64 = 5_000_000_000;

pub struct Prefix {
    pub uploads: Uploads,
}

impl Prefix {
    pub fn new(prefix: Object) -> Self {
        Self { uploads: Uploads::new(prefix) }
    }

    fn object(&self, name: &str) -> Object {
        self.uploads.prefix.child(name)
    }
}

impl Table for Prefix {
    fn name(&self) -> String {
        self.uploads.prefix.to_string()
    }

    fn list(&self) -> Result<Listing> {
        listing(&self.uploads.prefix)
    }

    fn try_claim(&self) -> Result<Option<Claim<'_>>> {
        let token = fastrand::u128(..).to_string();
        let is_ours = request("write", &self.object(CLAIM), async |client, path| {
            match client.quick.put_opts(path, token.clone().into(), PutMode::Create.into()).await {
                // A retried request finds its own claim.
                Err(StoreError::AlreadyExists { .. }) => match client.quick.get(path).await {
                    Err(StoreError::NotFound { .. }) => Ok(false),
                    found => Ok(found?.bytes().await? == token),
                },
                other => other.map(|_| true),
            }
        })?;
        Ok(is_ours.then(|| Claim::new(|| _ = self.remove(&[CLAIM]))))
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        request("write", &self.object(name), async |client, path| {
            client.patient.put(path, content.to_vec().into()).await.map(drop)
        })
    }

    fn can_read_staged(&self) -> bool {
        false
    }

    fn open(&self, file: &Staged) -> Result<Source> {
        open(&self.object(&file.name))
    }

    fn publish(&self, files: &[Staged]) -> Result<()> {
        self.uploads.complete(files)
    }

    fn transfer(&self, files: &Listing, pairs: &[(String, String)]) -> Result<()> {
        let (small, large): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|(from, _)| files[from].size <= LARGEST_COPY);
        each_to_its_end(&small, async |(from, to)| {
            let to = path(&self.object(to))?;
            send("copy", &self.object(from), async |client, from| client.patient.copy(from, &to).await).await
        })?;
        for (from, to) in large {
            self.publish(&[self.uploads.write(to, |out| files[from].copy_to(out))?])?;
        }
        Ok(())
    }

    fn remove(&self, names: &[&str]) -> Result<()> {
        delete(&self.uploads.prefix, names.iter().map(|name| self.object(name)))
    }
}

impl Drop for Prefix {
    fn drop(&mut self) {
        _ = self.uploads.abort();
    }
}
