//! Reads an address whose server gives any range of it, so that it can be split like a file.

use std::ops::Range;
use std::time::Duration;

use reqwest::header::CONTENT_RANGE;
use reqwest::{Response, StatusCode};
use serde::{Deserialize, Serialize};

use super::headers::{encodings, header, version};
use super::request::{Failure, Resource};
use mrhost_base::error::{ErrorKind, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub resource: Resource,
    pub size: u64,
    version: Option<String>,
    /// Whether the address itself names one version.
    is_unchanging: bool,
}

impl File {
    /// Asks for the first byte, and returns `None` if the server gives no ranges. Servers that do give them need
    /// not say so, and a signed address allows no `HEAD`.
    pub fn probe(resource: Resource) -> Result<Option<Self>> {
        let response = resource.retry(async || resource.get(Some(0..1)).await)?;
        let version = version(response.headers());
        let given = ContentRange::of(&response);
        Ok(given.map(|given| Self { resource, size: given.size, version, is_unchanging: false }))
    }

    pub fn unchanging(resource: Resource, size: u64) -> Self {
        Self { resource, size, version: None, is_unchanging: true }
    }

    /// A text that changes whenever the content does, if the server gives a strong entity tag.
    pub fn identity(&self) -> Option<String> {
        if self.is_unchanging {
            return Some(self.resource.url.clone());
        }
        let tag = self.version.as_ref().filter(|tag| tag.starts_with('"'))?;
        Some(format!("{} {} {tag}", self.resource.url, self.size))
    }

    pub fn fetch(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let length = (range.end - range.start) as usize;
        let mut bytes = Vec::new();
        // A server may give less than it is asked for.
        while bytes.len() < length {
            self.resource.retry(async || self.fetch_more(&range, &mut bytes).await)?;
        }
        Ok(bytes)
    }

    /// Adds to `bytes`, which hold the start of `range`. It succeeds if it has added any.
    async fn fetch_more(&self, range: &Range<u64>, bytes: &mut Vec<u8>) -> Result<(), Failure> {
        let resource = &self.resource;
        let before = bytes.len();
        let start = range.start + before as u64;
        let mut response = resource.get(Some(start..range.end)).await?;
        let given = ContentRange::of(&response).or_else(|| ContentRange::whole(&response));
        let is_same_version = self.is_unchanging || version(response.headers()) == self.version;
        if !is_same_version || given.is_some_and(|given| given.size != self.size) {
            return Err(resource.changed());
        }
        if given.is_none_or(|given| given.start != start) {
            return Err(resource.lasting(ErrorKind::System, "the server did not give the range asked for"));
        }
        let length = (range.end - range.start) as usize;
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if bytes.len() + chunk.len() > length => {
                    bytes.extend_from_slice(&chunk[..length - bytes.len()]);
                    return Ok(());
                }
                Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
                _ if bytes.len() > before => return Ok(()),
                Ok(None) => return Err(Failure::Passing("the answer is empty".into(), Duration::ZERO)),
                Err(cause) => return Err(resource.broken(cause)),
            }
        }
    }
}

/// The header `Content-Range: bytes START-LAST/SIZE` of a partial answer.
#[derive(Clone, Copy)]
struct ContentRange {
    start: u64,
    size: u64,
}

impl ContentRange {
    /// A range of content that the server has compressed is of no use.
    fn of(response: &Response) -> Option<Self> {
        let text = header(response.headers(), CONTENT_RANGE)
            .filter(|_| is_plain(response, StatusCode::PARTIAL_CONTENT))?;
        let (range, size) = text.strip_prefix("bytes ")?.split_once('/')?;
        Some(Self { start: range.split_once('-')?.0.parse().ok()?, size: size.parse().ok()? })
    }

    /// A server may give all when it is asked for a range.
    fn whole(response: &Response) -> Option<Self> {
        let size = response.content_length().filter(|_| is_plain(response, StatusCode::OK))?;
        Some(Self { start: 0, size })
    }
}

fn is_plain(response: &Response, status: StatusCode) -> bool {
    response.status() == status && encodings(response.headers()).is_empty()
}
