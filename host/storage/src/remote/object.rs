//! The address of a file in a store, and what every store can tell of one.

use std::fmt::{Display, Formatter};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{cloud, hdfs, hub};
use mrhost_base::error::{Error, Result, error, fail};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    S3,
    Azure,
    Google,
    Hdfs,
    Hub,
}

/// A bucket, container, file system or data set.
#[derive(Clone, Serialize, Deserialize)]
pub struct Store {
    pub service: Service,
    pub scheme: String,
    /// What stands between the scheme and a key.
    pub name: String,
    /// The commit of a data set that is read.
    pub commit: String,
}

/// A file or a folder in a store. The key has no slash at either end.
#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    pub store: Arc<Store>,
    pub key: String,
}

/// A file as it was found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listed {
    pub object: Object,
    pub size: u64,
    /// Changes when the content does.
    pub tag: Option<String>,
}

impl Display for Store {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}://{}", self.scheme, self.name)
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.store, self.key)
    }
}

impl Store {
    /// An address can leave out Azure's account and HDFS's NameNode, which may then be any.
    fn may_be(&self, other: &Self) -> bool {
        let is_part_of = |one: &Self, other: &Self| match one.service {
            Service::Azure => other.name.split('@').next() == Some(&one.name),
            Service::Hdfs => one.name.is_empty(),
            _ => false,
        };
        self.service == other.service
            && (self.name == other.name || is_part_of(self, other) || is_part_of(other, self))
    }
}

impl Object {
    /// Reads what follows `scheme://`.
    pub fn parse(service: Service, scheme: &str, text: &str) -> Result<Self> {
        let (name, key) = match service {
            Service::Hub => hub::split(text)?,
            _ => text.split_once('/').unwrap_or((text, "")),
        };
        let has_only =
            |marks: &str| name.chars().all(|next| next.is_ascii_alphanumeric() || marks.contains(next));
        let (is_valid, form) = match service {
            Service::S3 | Service::Google => (!name.is_empty() && has_only(".-_"), "BUCKET/KEY"),
            Service::Azure => (!name.is_empty() && has_only(".-_@$"), "CONTAINER/KEY"),
            Service::Hdfs => (has_only(".-_:[]"), "NAMENODE:PORT/PATH"),
            Service::Hub => (true, ""),
        };
        let scheme = if service == Service::S3 { "s3" } else { scheme };
        if !is_valid {
            fail!(Call, "write the address as {scheme}://{form}, with no credentials in it");
        }
        super::note_use(service);
        let store = Store { service, scheme: scheme.into(), name: name.into(), commit: String::new() };
        let object = Self { store: store.into(), key: key.trim_matches('/').into() };
        // Only in an object store can `//` be part of a name.
        Ok(if matches!(service, Service::Hdfs | Service::Hub) {
            object.with_single_slashes()
        } else {
            object
        })
    }

    pub fn with_key(&self, key: impl Into<String>) -> Self {
        Self { store: self.store.clone(), key: key.into() }
    }

    pub fn with_single_slashes(&self) -> Self {
        self.with_key(self.key.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/"))
    }

    pub fn child(&self, name: &str) -> Self {
        self.with_key(if self.key.is_empty() { name.into() } else { format!("{}/{name}", self.key) })
    }

    pub fn parent(&self) -> Self {
        self.with_key(self.key.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// The rest of its key, if it lies below `folder`.
    pub fn name_in(&self, folder: &Self) -> Option<&str> {
        let rest = self.key.strip_prefix(&folder.key).filter(|_| self.store.may_be(&folder.store))?;
        if folder.key.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub fn changed(&self) -> Error {
        error!(Input, "{self} changed while the job was reading it")
    }

    /// This very file, if there is one that we may see.
    pub fn head(&self) -> Result<Option<Listed>> {
        match self.store.service {
            Service::Hdfs => hdfs::head(self),
            Service::Hub => hub::head(self),
            _ => cloud::head(self),
        }
    }

    /// All files below this folder, or `None` if there is no such folder. A store with real folders leaves out
    /// those whose path from here is not wanted.
    pub fn list(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Vec<Listed>>> {
        match self.store.service {
            Service::Hdfs => hdfs::list(self, is_wanted),
            Service::Hub => hub::list(self, true),
            _ => cloud::list(self),
        }
    }

    /// Some of the first files in this folder, if there is one that we may see.
    pub fn peek(&self) -> Result<Vec<Listed>> {
        match self.store.service {
            Service::Hdfs => hdfs::peek(self),
            Service::Hub => hub::list(self, false).map(Option::unwrap_or_default),
            _ => cloud::peek(self),
        }
    }
}

impl Listed {
    pub fn fetch(&self, range: Range<u64>) -> Result<Vec<u8>> {
        match self.object.store.service {
            Service::Hdfs => hdfs::fetch(self, range),
            Service::Hub => hub::file(self).fetch(range),
            _ => cloud::fetch(self, range),
        }
    }
}
