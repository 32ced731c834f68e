//! Lists and reads objects in S3. The client takes its settings from the usual `AWS_` variables.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Source;
use super::list::{alternatives, is_hidden};
use crate::error::{Error, ErrorKind, OrError, Result, fail};

/// The most that one request reads. The first reads less, since many readers want only a file's first lines.
const MOST_READ: u64 = 8 << 20;

pub fn is_url(text: &str) -> bool {
    text.starts_with("s3://") || text.starts_with("s3a://")
}

/// An object, or a prefix of objects.
#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    bucket: String,
    pub(super) key: String,
    pub(super) tag: Option<String>,
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

impl Object {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty()
            || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        {
            fail!(Call, "an S3 address is s3://BUCKET/KEY, with no credentials in it");
        }
        Ok(Self { bucket: bucket.into(), key: key.trim_end_matches('/').into(), tag: None })
    }

    pub(super) fn child(&self, name: &str) -> Self {
        let key = format!("{}/{name}", self.key).trim_start_matches('/').into();
        Self { bucket: self.bucket.clone(), key, tag: None }
    }

    /// Makes a request about this object, and waits for it.
    pub(super) fn request<T>(
        &self,
        verb: &str,
        request: impl AsyncFnOnce(&AmazonS3, &Key) -> object_store::Result<T>,
    ) -> Result<T> {
        static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()
        });
        let runtime = RUNTIME.as_ref().or_error(ErrorKind::System, || "cannot start the S3 client")?;
        let key = Key::parse(&self.key).or_error(ErrorKind::Call, || format!("cannot use {self}"))?;
        let outcome = client(&self.bucket).and_then(|client| runtime.block_on(request(&client, &key)));
        outcome.map_err(|cause| match cause {
            object_store::Error::Precondition { .. } => {
                Error::new(ErrorKind::Input, &format!("{self} changed while the job was reading it"))
            }
            cause => Error::new(ErrorKind::System, &redacted(format!("cannot {verb} {self}: {cause}"))),
        })
    }

    /// All objects below this prefix, each with its key from there on.
    pub(super) fn list(&self) -> Result<Vec<(String, ObjectMeta)>> {
        let objects: Vec<ObjectMeta> =
            self.request("list", async |client, key| client.list(Some(key)).try_collect().await)?;
        let below = |object: ObjectMeta| {
            let rest = object.location.as_ref().strip_prefix(&self.key)?.trim_start_matches('/');
            (!rest.is_empty()).then(|| rest.to_owned()).map(|rest| (rest, object))
        };
        Ok(objects.into_iter().filter_map(below).collect())
    }

    pub(super) fn read(&self, range: Range<u64>) -> impl Read + Send + use<> {
        Reader { object: self.clone(), range, step: 256 << 10, bytes: Bytes::new() }
    }

    fn source(&self, found: ObjectMeta) -> Source {
        let object = Self { bucket: self.bucket.clone(), key: found.location.into(), tag: found.e_tag };
        Source::object(object.to_string(), found.size, object)
    }
}

fn client(bucket: &str) -> object_store::Result<Arc<AmazonS3>> {
    static CLIENTS: Mutex<BTreeMap<String, Arc<AmazonS3>>> = Mutex::new(BTreeMap::new());
    let mut clients = CLIENTS.lock();
    if let Some(client) = clients.get(bucket) {
        return Ok(client.clone());
    }
    let retry =
        RetryConfig { max_retries: 12, retry_timeout: Duration::from_secs(90), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
    let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
        .iter()
        .find_map(|key| builder.get_config_value(key));
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    Ok(clients.entry(bucket.into()).or_insert(Arc::new(builder.build()?)).clone())
}

/// S3's answer to a bad signature repeats the key and the token that it was sent.
fn redacted(message: String) -> String {
    let message = message.split_once("<AWSAccessKeyId>").map_or(&*message, |(before, _)| before);
    let message = message.split_once("<Token-0>").map_or(message, |(before, _)| before);
    let secrets = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID"].map(std::env::var);
    secrets
        .iter()
        .flatten()
        .filter(|secret| secret.len() > 3)
        .fold(message.into(), |message: String, secret| message.replace(secret, "…"))
}

/// The objects that a key, prefix or glob names, in the order of their keys.
pub(super) fn find(url: &str) -> Result<Vec<Source>> {
    let (address, mut found) = (Object::parse(url)?, BTreeMap::new());
    let mut matched = false;
    for pattern in alternatives(&address.key)? {
        let parts: Vec<&str> = pattern.split('/').collect();
        let (fixed, wild) = parts
            .split_at(parts.iter().position(|part| part.contains(['*', '?', '['])).unwrap_or(parts.len()));
        let prefix = Object { key: fixed.join("/"), ..address.clone() };
        if wild.is_empty() && !prefix.key.is_empty() {
            let head = async |client: &AmazonS3, key: &Key| match client.head(key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                other => other.map(Some),
            };
            // An empty object may only mark a folder.
            if let Some(object) = prefix.request("read", head)? {
                matched = true;
                if object.size > 0 {
                    found.insert(object.location.clone(), object);
                    continue;
                }
            }
        }
        let glob = glob::Pattern::new(&wild.join("/"))
            .or_error(ErrorKind::Call, || format!("{url} is not a valid glob"))?;
        let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        for (rest, object) in prefix.list()? {
            let mut folders = rest.match_indices('/').map(|(at, _)| &rest[..at]).chain([&*rest]);
            let visible = rest.split('/').all(|name| !is_hidden(name.as_bytes()) || wild.contains(&name));
            matched |= wild.is_empty();
            if visible && (wild.is_empty() || folders.any(|folder| glob.matches_with(folder, options))) {
                found.insert(object.location.clone(), object);
            }
        }
    }
    if found.is_empty() && !matched {
        fail!(Call, "no object matches {url}");
    }
    Ok(found.into_values().map(|object| address.source(object)).collect())
}

struct Reader {
    object: Object,
    range: Range<u64>,
    step: u64,
    bytes: Bytes,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.bytes.is_empty() && !self.range.is_empty() {
            let range = self.range.start..self.range.end.min(self.range.start + self.step);
            let options = GetOptions {
                if_match: self.object.tag.clone(),
                range: Some(range.clone().into()),
                ..GetOptions::default()
            };
            let bytes = self
                .object
                .request("read", async |client, key| client.get_opts(key, options).await?.bytes().await);
            (self.bytes, self.range.start, self.step) =
                (bytes.map_err(std::io::Error::other)?, range.end, MOST_READ);
        }
        (&mut self.bytes).reader().read(buffer)
    }
}
