//! Reads an address from start to end, where the server gives no ranges.

use std::io::Read;

use bytes::{Buf, Bytes};
use reqwest::Response;

use super::request::{Failure, Resource};
use mrhost_base::error::ErrorKind;

pub struct Download {
    resource: Resource,
    transfer: Transfer,
    unread: Bytes,
}

#[derive(Default)]
struct Transfer {
    response: Option<Response>,
    /// All that was handed on, and all that the present response has given. After a broken connection the second
    /// starts again, and must come to equal the first.
    delivered: blake3::Hasher,
    repeated: Option<blake3::Hasher>,
}

impl Download {
    pub fn new(resource: Resource) -> Self {
        Self { resource, transfer: Transfer::default(), unread: Bytes::new() }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.unread.is_empty() {
            let next = self.resource.retry(async || self.transfer.next(&self.resource).await);
            self.unread = next.map_err(std::io::Error::other)?;
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Transfer {
    /// The next new bytes; none at the end.
    async fn next(&mut self, resource: &Resource) -> Result<Bytes, Failure> {
        let mut response = match self.response.take() {
            Some(response) => response,
            None => {
                self.repeated = (self.delivered.count() > 0).then(blake3::Hasher::new);
                resource.get(None).await?
            }
        };
        let mut fresh = Bytes::new();
        while fresh.is_empty() {
            match response.chunk().await.map_err(|cause| resource.broken(cause))? {
                Some(chunk) => fresh = self.skip_repeated(chunk).ok_or_else(|| resource.changed())?,
                None if self.repeated.is_some() => {
                    return Err(resource.lasting(ErrorKind::Input, "it was shorter when it was read again"));
                }
                None => break,
            }
        }
        self.delivered.update(&fresh);
        self.response = Some(response);
        Ok(fresh)
    }

    /// What `chunk` has beyond the bytes already handed on; `None` if those have changed.
    fn skip_repeated(&mut self, mut chunk: Bytes) -> Option<Bytes> {
        let Some(repeated) = &mut self.repeated else { return Some(chunk) };
        let behind = self.delivered.count() - repeated.count();
        repeated.update(&chunk.split_to(behind.min(chunk.len() as u64) as usize));
        if repeated.count() < self.delivered.count() {
            return Some(chunk);
        }
        let is_same = repeated.finalize() == self.delivered.finalize();
        self.repeated = None;
        is_same.then_some(chunk)
    }
}
