//! The requests about files in HDFS.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use parking_lot::Mutex;

use crate::network;
use crate::remote::{Listed, Object, Store};
use mrhost_base::error::{Error, Result, error};

/// One page of a listing.
const PAGE: usize = 1000;

fn client(store: &Store) -> hdfs_native::Result<Client> {
    static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::new(BTreeMap::new());
    let mut clients = CLIENTS.lock();
    if let Some(client) = clients.get(&store.name) {
        return Ok(client.clone());
    }
    let client = ClientBuilder::new().with_url(format!("{store}/")).build()?;
    Ok(clients.entry(store.name.clone()).or_insert(client).clone())
}

pub fn path(object: &Object) -> String {
    format!("/{}", object.key)
}

/// Makes a request about `object`, and waits for it. `verb` is for the message, should it fail.
pub fn request<T>(
    verb: &str,
    object: &Object,
    request: impl AsyncFnOnce(&Client, &str) -> hdfs_native::Result<T>,
) -> Result<T> {
    network::wait(async {
        let client = client(&object.store).map_err(|cause| {
            failure(verb, object, &cause).note("give hdfs://NAMENODE:PORT/PATH, or set HADOOP_CONF_DIR")
        })?;
        request(&client, &path(object)).await.map_err(|cause| failure(verb, object, &cause))
    })
}

/// The NameNode's message ends in a stack trace.
pub fn failure(verb: &str, object: &Object, cause: &HdfsError) -> Error {
    error!(System, "cannot {verb} {object}: {}", cause.to_string().lines().next().unwrap_or_default())
}

pub fn if_found<T>(outcome: hdfs_native::Result<T>) -> hdfs_native::Result<Option<T>> {
    match outcome {
        Err(HdfsError::FileNotFound(_)) => Ok(None),
        other => other.map(Some),
    }
}

pub fn status(object: &Object) -> Result<Option<FileStatus>> {
    request("read", object, async |client, path| if_found(client.get_file_info(path).await))
}

fn listed(beside: &Object, status: &FileStatus) -> Listed {
    let object = beside.with_key(status.path.trim_start_matches('/'));
    Listed { object, size: status.length as u64, tag: Some(status.modification_time.to_string()) }
}

pub fn head(object: &Object) -> Result<Option<Listed>> {
    Ok(status(object)?.filter(|status| !status.isdir).map(|status| listed(object, &status)))
}

pub fn list(top: &Object, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Vec<Listed>>> {
    if status(top)?.is_none() {
        return Ok(None);
    }
    let mut files = Vec::new();
    let mut folders = vec![top.clone()];
    while let Some(folder) = folders.pop() {
        let entries =
            request("list", &folder, async |client, path| if_found(client.list_status(path, false).await))?;
        for entry in entries.into_iter().flatten() {
            let found = listed(top, &entry);
            if !entry.isdir {
                files.push(found);
            } else if found.object.name_in(top).is_some_and(&is_wanted) {
                folders.push(found.object);
            }
        }
    }
    Ok(Some(files))
}

pub fn peek(folder: &Object) -> Result<Vec<Listed>> {
    request("list", folder, async |client, path| {
        let page = client.list_status_iter(path, false).into_stream().take(PAGE);
        match page.map_ok(|entry| listed(folder, &entry)).try_collect().await {
            Err(HdfsError::FileNotFound(_) | HdfsError::PermissionDenied(_)) => Ok(Vec::new()),
            other => other,
        }
    })
}

/// The library turns to another replica if a DataNode fails.
pub fn fetch(file: &Listed, range: Range<u64>) -> Result<Vec<u8>> {
    let bytes = request("read", &file.object, async |client, path| {
        let reader = client.read(path).await?;
        let now = listed(&file.object, &client.get_file_info(path).await?);
        if (now.size, &now.tag) != (file.size, &file.tag) || (reader.file_length() as u64) < range.end {
            return Ok(None);
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        reader.read_range_buf(&mut bytes, range.start as usize).await?;
        Ok(Some(bytes))
    })?;
    bytes.ok_or_else(|| file.object.changed())
}

pub fn delete_all(folder: &Object) -> Result<()> {
    request("delete", folder, async |client, path| client.delete(path, true).await.map(drop))
}
