//! Writes files as multipart uploads, and leaves those open, so that nothing can be seen yet.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::multipart::PartId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::request::{AT_ONCE, request, send};
use crate::network;
use crate::output::Staged;
use crate::remote::Object;
use mrhost_base::error::{Result, fail};
use mrhost_base::size;

/// The size of every piece but the last. Cloudflare R2 refuses pieces that differ.
const PIECE: usize = 16 << 20;
/// S3 takes no more.
const MOST_PIECES: usize = 10_000;

/// The uploads of one job below one prefix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Uploads {
    pub(super) prefix: Object,
    /// The name and ticket of each that is open.
    #[serde(skip)]
    open: Arc<Mutex<HashSet<(String, String)>>>,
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
            request("write", &object, async |client, path| client.quick.create_multipart(path).await)?;
        let mut upload = Upload { object, staged: Staged::new(name, ticket), pending: Vec::new() };
        self.adopt(std::slice::from_ref(&upload.staged));
        content(&mut upload)?;
        if !upload.pending.is_empty() {
            upload.send()?;
        }
        Ok(upload.staged)
    }

    /// Makes this process answer for uploads, which another one may have started.
    pub fn adopt(&self, files: &[Staged]) {
        self.open.lock().extend(files.iter().map(|file| (file.name.clone(), file.ticket.clone())));
    }

    /// Makes `files` appear. After a failure no request is left under way, which could complete a file later.
    pub(super) fn complete(&self, files: &[Staged]) -> Result<()> {
        each_to_its_end(files, async |file| {
            let pieces = file.pieces.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
            send("write", &self.prefix.child(&file.name), async |client, path| {
                client.patient.complete_multipart(path, &file.ticket, pieces).await
            })
            .await?;
            self.open.lock().remove(&(file.name.clone(), file.ticket.clone()));
            Ok(())
        })
    }

    /// Discards all that are still open. It ends at the first failure, which means that the store is out of reach.
    pub(super) fn abort(&self) -> Result<()> {
        let open: Vec<_> = self.open.lock().drain().collect();
        each_to_its_end(&open, async |(name, ticket)| {
            send("abort", &self.prefix.child(name), async |client, path| {
                match client.quick.abort_multipart(path, ticket).await {
                    Err(object_store::Error::NotFound { .. }) => Ok(()),
                    other => other,
                }
            })
            .await
        })
    }
}

/// Makes a request for each of `items`, several at once. After a failure it starts no more.
pub(super) fn each_to_its_end<T>(items: &[T], request: impl AsyncFn(&T) -> Result<()>) -> Result<()> {
    let failure = std::sync::OnceLock::new();
    network::wait(stream::iter(items).map(Ok).try_for_each_concurrent(AT_ONCE, async |item| {
        if failure.get().is_none()
            && let Err(error) = request(item).await
        {
            _ = failure.set(error);
        }
        Ok(())
    }))?;
    failure.into_inner().map_or(Ok(()), Err)
}

struct Upload {
    object: Object,
    staged: Staged,
    pending: Vec<u8>,
}

impl Upload {
    fn send(&mut self) -> Result<()> {
        let Staged { ticket, pieces, .. } = &mut self.staged;
        if pieces.len() == MOST_PIECES {
            let most = size::show((MOST_PIECES * PIECE) as u64);
            fail!(Limit, "{} is larger than {most}; --max-file-size makes several files of it", self.object);
        }
        let bytes = std::mem::take(&mut self.pending);
        let piece = request("write", &self.object, async |client, path| {
            client.patient.put_part(path, ticket, pieces.len(), bytes.into()).await
        })?;
        pieces.push(piece.content_id);
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let length = bytes.len().min(PIECE - self.pending.len());
        self.pending.extend(&bytes[..length]);
        if self.pending.len() == PIECE {
            self.send().map_err(std::io::Error::other)?;
        }
        Ok(length)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
