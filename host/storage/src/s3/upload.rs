//! Writes files as multipart uploads, and leaves those open, so that nothing can be seen yet.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::multipart::PartId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::object::Object;
use crate::network;
use crate::staged::Staged;
use mrhost_base::error::Result;

/// The size of an upload's first parts. S3 wants at least 5 MiB, and at most 10,000 parts, so they grow.
const PART: usize = 8 << 20;
/// How many uploads are completed or aborted at once. Each takes a file descriptor.
const AT_ONCE: usize = 16;

/// The uploads of one job below one prefix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Uploads {
    pub(super) prefix: Object,
    /// The name of each that is open, by its ticket.
    #[serde(skip)]
    open: Arc<Mutex<HashMap<String, String>>>,
}

impl Uploads {
    pub(super) fn new(prefix: Object) -> Self {
        Self { prefix, open: Arc::default() }
    }

    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<Staged> {
        let object = self.prefix.child(name);
        let ticket =
            object.request("write", async |client, path| client.uploads.create_multipart(path).await)?;
        self.open.lock().insert(ticket.clone(), name.into());
        let staged = Staged { name: name.into(), ticket, parts: Vec::new() };
        let mut upload = Upload { object, staged, pending: Vec::new() };
        content(&mut upload)?;
        if !upload.pending.is_empty() {
            upload.send()?;
        }
        Ok(upload.staged)
    }

    /// Makes this process answer for uploads that another one started.
    pub fn adopt(&self, files: &[Staged]) {
        self.open.lock().extend(files.iter().map(|file| (file.ticket.clone(), file.name.clone())));
    }

    /// Makes `files` appear.
    pub(super) fn complete(&self, files: &[Staged]) -> Result<()> {
        let complete = async |file: &Staged| {
            let parts = file.parts.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
            let object = self.prefix.child(&file.name);
            object
                .send("write", async |client, path| {
                    client.uploads.complete_multipart(path, &file.ticket, parts).await
                })
                .await?;
            self.open.lock().remove(&file.ticket);
            Ok(())
        };
        network::wait(stream::iter(files).map(Ok).try_for_each_concurrent(AT_ONCE, complete))
    }

    /// Discards all that are still open. It ends at the first failure, which means that S3 is out of reach.
    pub(super) fn abort(&self) -> Result<()> {
        let abort = async |(ticket, name): (String, String)| {
            let object = self.prefix.child(&name);
            let aborted = object.send("abort", async |client, path| {
                match client.uploads.abort_multipart(path, &ticket).await {
                    Err(object_store::Error::NotFound { .. }) => Ok(()),
                    other => other,
                }
            });
            aborted.await
        };
        let open = std::mem::take(&mut *self.open.lock());
        network::wait(stream::iter(open).map(Ok).try_for_each_concurrent(AT_ONCE, abort))
    }
}

struct Upload {
    object: Object,
    staged: Staged,
    pending: Vec<u8>,
}

impl Upload {
    fn send(&mut self) -> Result<()> {
        let Staged { ticket, parts, .. } = &mut self.staged;
        let bytes = std::mem::take(&mut self.pending);
        let part = self.object.request("write", async |client, path| {
            client.uploads.put_part(path, ticket, parts.len(), bytes.into()).await
        })?;
        parts.push(part.content_id);
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.pending.extend(bytes);
        if self.pending.len() >= PART * (1 + self.staged.parts.len() / 500) {
            self.send().map_err(std::io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
