//! The address of an object, and the requests about one.

use std::fmt::{Display, Formatter};
use std::ops::Range;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::{Path, PathPart};
use object_store::{Error as StoreError, GetOptions, ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use super::client::{Client, redacted};
use super::transport::listed_key;
use crate::network;
use mrhost_base::error::{Error, ErrorKind, OrError, Result, error, fail};

/// An object, or a prefix of objects.
#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    pub(super) bucket: String,
    pub(super) key: String,
}

/// An object as it was found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listed {
    pub object: Object,
    pub size: u64,
    pub tag: Option<String>,
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

impl Object {
    /// Reads `BUCKET/KEY`.
    pub fn parse(text: &str) -> Result<Self> {
        let (bucket, key) = text.split_once('/').unwrap_or((text, ""));
        if bucket.is_empty()
            || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        {
            fail!(Call, "an S3 address is s3://BUCKET/KEY, with no credentials in it");
        }
        Ok(Self { bucket: bucket.into(), key: key.trim_matches('/').into() })
    }

    pub(super) fn with_key(&self, key: String) -> Self {
        Self { key, ..self.clone() }
    }

    pub fn with_single_slashes(&self) -> Self {
        self.with_key(self.key.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/"))
    }

    pub(super) fn child(&self, name: &str) -> Self {
        self.with_key(if self.key.is_empty() { name.into() } else { format!("{}/{name}", self.key) })
    }

    /// The rest of its key, if it lies below `prefix`.
    pub fn name_in(&self, prefix: &Self) -> Option<&str> {
        let rest = self.key.strip_prefix(&prefix.key).filter(|_| self.bucket == prefix.bucket)?;
        if prefix.key.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// The key as the library takes it. Parsing would refuse a `//`, which joining keeps.
    pub(super) fn path(&self) -> Result<Path> {
        if self.key.starts_with('/') {
            fail!(Input, "cannot use {self}, whose key starts with a slash");
        }
        let path = self
            .key
            .split('/')
            .try_fold(Path::ROOT, |path, name| PathPart::parse(name).map(|name| path.join(name)));
        path.or_error(ErrorKind::Call, || format!("cannot use {self}"))
    }

    /// Makes a request about this object. `verb` is for the message, should it fail.
    pub(super) async fn send<T>(
        &self,
        verb: &str,
        request: impl AsyncFnOnce(&Client, &Path) -> object_store::Result<T>,
    ) -> Result<T> {
        let client = Client::of(&self.bucket).map_err(|cause| self.failure(verb, cause))?;
        request(&client, &self.path()?).await.map_err(|cause| self.failure(verb, cause))
    }

    /// Sends a request, and waits for it.
    pub(super) fn request<T>(
        &self,
        verb: &str,
        request: impl AsyncFnOnce(&Client, &Path) -> object_store::Result<T>,
    ) -> Result<T> {
        network::wait(self.send(verb, request))
    }

    fn failure(&self, verb: &str, cause: StoreError) -> Error {
        if let StoreError::Precondition { .. } = cause {
            return error!(Input, "{self} changed while the job was reading it");
        }
        let cause = redacted(&cause.to_string());
        error!(System, "cannot {verb} {self}: {}", cause.replace("Generic S3 error: ", ""))
    }

    /// This very object, if there is one that we may see. Credentials that are limited to a prefix are denied the
    /// prefix's own name.
    pub(super) fn head(&self) -> Result<Option<Listed>> {
        let found = self.request("read", async |client, path| match client.objects.head(path).await {
            Err(StoreError::NotFound { .. } | StoreError::PermissionDenied { .. }) => Ok(None),
            other => other.map(Some),
        })?;
        Ok(found.map(|found| Listed { object: self.clone(), size: found.size, tag: found.e_tag }))
    }

    /// All objects below this prefix, with the empty ones that mark folders.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let listed = |found: ObjectMeta| Listed {
            object: self.with_key(listed_key(&found.location)),
            size: found.size,
            tag: found.e_tag,
        };
        self.request("list", async |client, path| {
            client.objects.list(Some(path)).map_ok(listed).try_collect().await
        })
    }

    /// Deletes `objects`, which lie below this prefix.
    pub fn delete(&self, objects: &[Self]) -> Result<()> {
        let paths: Vec<Path> = objects.iter().map(Self::path).collect::<Result<_>>()?;
        self.request("delete in", async |client, _| {
            client
                .objects
                .delete_stream(stream::iter(paths).map(Ok).boxed())
                .try_for_each(async |_| Ok(()))
                .await
        })
    }
}

impl Listed {
    /// Whether it only stands for a folder, as the console, Hadoop and EMR write them.
    pub(super) fn is_marker(&self) -> bool {
        self.object.key.ends_with('/') || (self.size == 0 && self.object.key.ends_with("_$folder$"))
    }

    pub fn fetch(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let options =
            GetOptions { if_match: self.tag.clone(), range: Some(range.into()), ..GetOptions::default() };
        let bytes = self.object.request("read", async |client, path| {
            client.objects.get_opts(path, options).await?.bytes().await
        })?;
        Ok(bytes.into())
    }
}
