//! Reads an address from start to end, where the server gives no ranges.

use std::io::{Cursor, Read};

use bytes::{Buf, Bytes};
use reqwest::Response;

use super::headers::encodings;
use super::request::{Failure, Resource};
use mrhost_base::error::{ErrorKind, OrError, Result, excerpt, fail};

const GZIP: &[u8] = b"\x1f\x8b";

/// The content, with its `Content-Encoding` undone.
pub fn download(resource: Resource) -> Result<Box<dyn Read + Send>> {
    let failed = || format!("cannot read {resource}");
    let (mut content, encodings) = Download::start(&resource)?;
    for encoding in encodings.iter().rev() {
        content = match encoding.as_str() {
            "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(content)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(content)),
            "br" => Box::new(brotli::Decompressor::new(content, 64 << 10)),
            "zstd" => Box::new(zstd::Decoder::new(content).or_error(ErrorKind::System, failed)?),
            _ => fail!(Input, "{}: its Content-Encoding `{}` is unknown", failed(), excerpt(encoding)),
        };
    }
    let name = resource.to_string().to_lowercase();
    if !matches!(&encodings[..], [only] if only.ends_with("gzip"))
        || !(name.ends_with(".gz") || name.ends_with(".tgz"))
    {
        return Ok(content);
    }
    // Some servers compress a `.gz` file again. Others give its own compression as the encoding.
    let mut mark = Vec::new();
    content.by_ref().take(GZIP.len() as u64).read_to_end(&mut mark).or_error(ErrorKind::Input, failed)?;
    Ok(if mark == GZIP {
        Box::new(Read::chain(Cursor::new(mark), content))
    } else {
        Download::start(&resource)?.0
    })
}

struct Download {
    resource: Resource,
    transfer: Transfer,
    unread: Bytes,
}

#[derive(Default)]
struct Transfer {
    response: Option<Response>,
    encodings: Vec<String>,
    /// All that was handed on, and all that the present response has given. After a broken connection the second
    /// starts again, and must come to equal the first.
    delivered: blake3::Hasher,
    repeated: Option<blake3::Hasher>,
}

impl Download {
    /// The bytes as they are sent, and their encodings.
    fn start(resource: &Resource) -> Result<(Box<dyn Read + Send>, Vec<String>)> {
        let response = resource.retry(async || resource.get(None).await)?;
        let encodings = encodings(response.headers());
        let transfer =
            Transfer { response: Some(response), encodings: encodings.clone(), ..Transfer::default() };
        Ok((Box::new(Self { resource: resource.clone(), transfer, unread: Bytes::new() }), encodings))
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
        if encodings(response.headers()) != self.encodings {
            return Err(resource.changed());
        }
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
