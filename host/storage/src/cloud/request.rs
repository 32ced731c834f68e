//! The requests about objects.

use std::collections::HashSet;
use std::ops::Range;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::{Path, PathPart};
use object_store::{Error as StoreError, GetOptions, ObjectMeta, ObjectStoreExt};

use super::client::Client;
use super::transport::listed_key;
use crate::network;
use crate::remote::{Listed, Object, Service, redacted};
use mrhost_base::error::{ErrorKind, OrError, Result, error, fail};

/// How many objects are completed, copied or aborted at once. Each takes a file descriptor.
pub const AT_ONCE: usize = 16;
/// One page of a listing.
const PAGE: usize = 1000;

/// The key as the library takes it. Parsing would refuse a `//`, which joining keeps.
pub fn path(object: &Object) -> Result<Path> {
    if object.key.starts_with('/') {
        fail!(Input, "cannot use {object}, whose key starts with a slash");
    }
    let join = |path: Path, name| PathPart::parse(name).map(|name| path.join(name));
    object
        .key
        .split('/')
        .try_fold(Path::ROOT, join)
        .or_error(ErrorKind::Call, || format!("cannot use {object}"))
}

/// Makes a request about `object`. `verb` is for the message, should it fail.
pub async fn send<T>(
    verb: &str,
    object: &Object,
    request: impl AsyncFnOnce(&Client, &Path) -> object_store::Result<T>,
) -> Result<T> {
    let failure = |cause| match cause {
        StoreError::Precondition { .. } => object.changed(),
        StoreError::Generic { source, .. } => {
            error!(System, "cannot {verb} {object}: {}", redacted(&source.to_string()))
        }
        _ => error!(System, "cannot {verb} {object}: {}", redacted(&cause.to_string())),
    };
    let client = Client::of(&object.store).await.map_err(failure)?;
    request(&client, &path(object)?).await.map_err(failure)
}

/// Sends a request, and waits for it.
pub fn request<T>(
    verb: &str,
    object: &Object,
    request: impl AsyncFnOnce(&Client, &Path) -> object_store::Result<T>,
) -> Result<T> {
    network::wait(send(verb, object, request))
}

/// Credentials that are limited to a prefix are denied the prefix's own name.
pub fn head(object: &Object) -> Result<Option<Listed>> {
    let found = request("read", object, async |client, path| match client.quick.head(path).await {
        Err(StoreError::NotFound { .. } | StoreError::PermissionDenied { .. }) => Ok(None),
        other => other.map(Some),
    })?;
    Ok(found.map(|found| Listed { object: object.clone(), size: found.size, tag: found.e_tag }))
}

/// Leaves out the empty objects that only mark folders, as consoles, Hadoop and EMR write them.
pub fn list(prefix: &Object) -> Result<Option<Vec<Listed>>> {
    let all: Vec<Listed> = request("list", prefix, async |client, path| {
        client.quick.list(Some(path)).map_ok(|found| listed(prefix, found)).try_collect().await
    })?;
    let folders: HashSet<&str> = all.iter().flat_map(|file| folders_of(&file.object.key)).collect();
    let is_marker = |file: &Listed| {
        let key = file.object.key.as_str();
        key.ends_with('/') || (file.size == 0 && (key.ends_with("_$folder$") || folders.contains(key)))
    };
    Ok((!all.is_empty()).then(|| all.iter().filter(|file| !is_marker(file)).cloned().collect()))
}

fn folders_of(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('/').map(|(at, _)| &key[..at])
}

pub fn peek(prefix: &Object) -> Result<Vec<Listed>> {
    request("list", prefix, async |client, path| {
        let page = client.quick.list(Some(path)).take(PAGE).map_ok(|found| listed(prefix, found));
        match page.try_collect().await {
            // The library gives a refused listing no kind of its own.
            Err(cause) if cause.to_string().contains("403 Forbidden") => Ok(Vec::new()),
            other => other,
        }
    })
}

fn listed(prefix: &Object, found: ObjectMeta) -> Listed {
    let key = match prefix.store.service {
        Service::Azure => found.location.into(),
        _ => listed_key(&found.location),
    };
    Listed { object: prefix.with_key(key), size: found.size, tag: found.e_tag }
}

pub fn fetch(file: &Listed, range: Range<u64>) -> Result<Vec<u8>> {
    let options =
        GetOptions { if_match: file.tag.clone(), range: Some(range.into()), ..GetOptions::default() };
    let bytes = request("read", &file.object, async |client, path| {
        client.quick.get_opts(path, options).await?.bytes().await
    })?;
    Ok(bytes.into())
}

/// Deletes those of `objects` that exist. They lie below `prefix`.
pub fn delete(prefix: &Object, objects: impl Iterator<Item = Object>) -> Result<()> {
    let paths: Vec<Path> = objects.map(|object| path(&object)).collect::<Result<_>>()?;
    request("delete in", prefix, async |client, _| {
        let mut outcomes = client.quick.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            if !matches!(outcome, Err(StoreError::NotFound { .. })) {
                outcome?;
            }
        }
        Ok(())
    })
}
